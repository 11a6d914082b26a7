#include "src/formats/tables/arrow_module/arrow_io.h"

#include <algorithm>

#include "arrow/util/future.h"
#include "src/formats/tables/arrow_module/spare_buffers.h"

namespace isofeed::internal {

namespace {

// Parquet's reader passes some errors on as text alone, so a pool's own are
// known by these words.
constexpr char kOverLimit[] = "over the memory limit";
constexpr char kNoMemory[] = "no memory is left";

class InputFile final : public arrow::io::RandomAccessFile {
 public:
  InputFile(TableInput& input, LimitedPool& pool, bool may_lend,
            Table::Range range)
      : input_(input), pool_(pool), may_lend_(may_lend), range_(range) {}

  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }
  arrow::Result<int64_t> GetSize() override { return range_.size; }
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Seek(int64_t position) override {
    position_ = position;
    return arrow::Status::OK();
  }

  // RandomAccessFile's ReadAt is a Seek and one of these.
  arrow::Result<int64_t> Read(int64_t size, void* out) override {
    ARROW_ASSIGN_OR_RAISE(size, Available(size));
    if (!input_.Read(range_.offset + position_, size, out))
      return arrow::Status::IOError("the file cannot be read");
    position_ += size;
    return size;
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t size) override {
    ARROW_ASSIGN_OR_RAISE(size, Available(size));
    const uint64_t offset = range_.offset + position_;
    // Arrow reads a buffer's numbers in place, so they must be aligned.
    if (const std::byte* lent = may_lend_ && offset % 8 == 0
                                    ? input_.Lend(offset, size)
                                    : nullptr) {
      position_ += size;
      return std::make_shared<arrow::Buffer>(
          reinterpret_cast<const uint8_t*>(lent), size);
    }
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> buffer,
                          arrow::AllocateBuffer(size, &pool_));
    ARROW_RETURN_NOT_OK(Read(size, buffer->mutable_data()));
    return buffer;
  }

  // Arrow would pass this to a thread of its own, which may outlive the input
  // and the pool, and would not survive a fork.
  using arrow::io::RandomAccessFile::ReadAsync;
  arrow::Future<std::shared_ptr<arrow::Buffer>> ReadAsync(
      const arrow::io::IOContext&, int64_t position, int64_t size,
      bool allow_short_read) override {
    return arrow::Future<std::shared_ptr<arrow::Buffer>>::MakeFinished(
        ReadAt(position, size, allow_short_read));
  }
  arrow::Future<std::shared_ptr<arrow::Buffer>> ReadAsync(
      const arrow::io::IOContext& context, int64_t position,
      int64_t size) override {
    return ReadAsync(context, position, size, /*allow_short_read=*/true);
  }

 private:
  arrow::Result<int64_t> Available(int64_t size) const {
    if (size < 0 || static_cast<uint64_t>(position_) > range_.size)
      return arrow::Status::Invalid("it refers to bytes past its end");
    return std::min<int64_t>(size, range_.size - position_);
  }

  TableInput& input_;
  LimitedPool& pool_;
  const bool may_lend_;
  const Table::Range range_;
  int64_t position_ = 0;
};

}  // namespace

void Check(const arrow::Status& status) {
  using Kind = TableError::Kind;
  if (status.ok()) return;
  const std::string& message = status.message();
  Kind kind = status.IsNotImplemented() ? Kind::kUnsupported : Kind::kDamaged;
  if (status.IsOutOfMemory() || message.find(kNoMemory) != std::string::npos ||
      message.find("bad_alloc") != std::string::npos)
    kind = Kind::kOutOfMemory;
  if (message.find(kOverLimit) != std::string::npos) kind = Kind::kOverLimit;
  throw TableError(kind, message);
}

void Require(bool holds, const char* otherwise) {
  if (!holds) throw TableError(TableError::Kind::kDamaged, otherwise);
}

void LimitedPool::CheckRoom(uint64_t count, uint64_t item_bytes) const {
  if (count > (limit_ - held_) / item_bytes)
    throw TableError(TableError::Kind::kOverLimit, kOverLimit);
}

arrow::Status LimitedPool::Admit(int64_t more) const {
  return more > 0 && static_cast<uint64_t>(more) > limit_ - held_
             ? arrow::Status::OutOfMemory(kOverLimit)
             : arrow::Status::OK();
}

arrow::Status LimitedPool::Allocate(int64_t size, int64_t alignment,
                                    uint8_t** out) {
  ARROW_RETURN_NOT_OK(Admit(size));
  if (!AllocateFromSpares(size, alignment, out).ok())
    return arrow::Status::OutOfMemory(kNoMemory);
  held_ += size;
  return arrow::Status::OK();
}

arrow::Status LimitedPool::Reallocate(int64_t old_size, int64_t new_size,
                                      int64_t alignment, uint8_t** bytes) {
  ARROW_RETURN_NOT_OK(Admit(new_size - old_size));
  if (!ReallocateFromSpares(old_size, new_size, alignment, bytes).ok())
    return arrow::Status::OutOfMemory(kNoMemory);
  held_ += new_size - old_size;
  return arrow::Status::OK();
}

void LimitedPool::Free(uint8_t* bytes, int64_t size, int64_t alignment) {
  FreeToSpares(bytes, alignment);
  held_ -= size;
}

std::shared_ptr<arrow::io::RandomAccessFile> ArrowFileOf(TableInput& input,
                                                         LimitedPool& pool,
                                                         bool may_lend,
                                                         Table::Range range) {
  return std::make_shared<InputFile>(input, pool, may_lend, range);
}

}  // namespace isofeed::internal
