#ifndef ISOFEED_SRC_STORE_POSIX_MAPPING_H_
#define ISOFEED_SRC_STORE_POSIX_MAPPING_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>

#include "absl/status/status.h"
#include "src/store/file_system.h"

namespace isofeed::internal {

struct MappedRange;

// A read-only mapping of a file, which notices when the file changes under it.
//
// Touching a page that the file no longer has raises SIGBUS. A handler puts
// zeros there and marks the mapping as lost, so that the reader can report an
// error. Every other SIGBUS goes on to the handler that was there before. A
// write in place raises nothing, so LookForChanges asks the file system.
class Mapping {
 public:
  // Null if the process's budget of mappings or of bytes is spent, or if the
  // file cannot be mapped.
  static std::unique_ptr<Mapping> Create(int fd, FileVersion version);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  const std::byte* data() const { return data_; }

  // False once the file is known to have changed. A cut inside a page raises no
  // signal but zeroes the page's rest, so this also looks at the file's end.
  bool intact() const {
    const bool same = *canary_ == canary_value_;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    return same && !lost_->load(std::memory_order_relaxed);
  }

  // What to report once it is not intact.
  absl::Status Error() const;

  // Asks after the process's mapped files in turn, and returns a count that
  // rises whenever a mapping is lost. Unless `all` is set, it spends at most 2%
  // of the time since the last call.
  static uint64_t LookForChanges(bool all);

  // The most bytes that the process maps at once.
  static uint64_t ByteBudget();

 private:
  Mapping(const std::byte* data, FileVersion version, MappedRange* range);

  const std::byte* data_;
  std::atomic<bool>* lost_;
  // The last byte of the last page that is not zero, if there is one.
  const volatile uint8_t* canary_ = nullptr;
  uint8_t canary_value_ = 0;
  MappedRange* range_;
  FileVersion version_;
  // Its place among all the process's mappings.
  std::list<Mapping*>::iterator place_;
};

size_t PageBytes();

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_POSIX_MAPPING_H_
