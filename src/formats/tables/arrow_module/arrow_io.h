#ifndef ISOFEED_SRC_FORMATS_TABLES_ARROW_MODULE_ARROW_IO_H_
#define ISOFEED_SRC_FORMATS_TABLES_ARROW_MODULE_ARROW_IO_H_

// Gives Arrow its input and its memory, and turns its errors into TableErrors.

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "arrow/buffer.h"
#include "arrow/io/interfaces.h"
#include "arrow/memory_pool.h"
#include "arrow/result.h"
#include "src/formats/tables/table.h"

namespace isofeed::internal {

// Throws the TableError for a status that is not OK.
void Check(const arrow::Status& status);

template <typename T>
T ValueOf(arrow::Result<T> result) {
  Check(result.status());
  return std::move(result).ValueUnsafe();
}

// Throws unless a claim of the file's holds.
void Require(bool holds, const char* otherwise);

// The memory of one call, which may not pass a limit. It must outlive its
// buffers, and only one thread may use it at a time.
class LimitedPool final : public arrow::MemoryPool {
 public:
  explicit LimitedPool(uint64_t limit) : limit_(limit) {}

  // Throws unless `count` more items would be within the limit. It is for
  // memory that does not come from here.
  void CheckRoom(uint64_t count, uint64_t item_bytes) const;

  arrow::Status Allocate(int64_t size, int64_t alignment,
                         uint8_t** out) override;
  arrow::Status Reallocate(int64_t old_size, int64_t new_size,
                           int64_t alignment, uint8_t** bytes) override;
  void Free(uint8_t* bytes, int64_t size, int64_t alignment) override;
  int64_t bytes_allocated() const override { return held_; }
  int64_t total_bytes_allocated() const override { return held_; }
  int64_t num_allocations() const override { return 0; }
  std::string backend_name() const override { return "isofeed"; }

 private:
  arrow::Status Admit(int64_t more) const;

  const uint64_t limit_;
  int64_t held_ = 0;
};

// What the cells of a decoded group point into.
struct GroupMemory {
  explicit GroupMemory(uint64_t limit) : pool(limit) {}
  LimitedPool pool;
  std::vector<std::shared_ptr<arrow::Buffer>> buffers;
};

// With `may_lend`, the buffers that it gives can point into a mapped file.
std::shared_ptr<arrow::io::RandomAccessFile> ArrowFileOf(TableInput& input,
                                                         LimitedPool& pool,
                                                         bool may_lend,
                                                         Table::Range range);
inline std::shared_ptr<arrow::io::RandomAccessFile> ArrowFileOf(
    TableInput& input, LimitedPool& pool, bool may_lend = false) {
  return ArrowFileOf(input, pool, may_lend, {0, input.size()});
}

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TABLES_ARROW_MODULE_ARROW_IO_H_
