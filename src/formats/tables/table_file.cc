#include "src/formats/tables/table_file.h"

#include <algorithm>
#include <exception>
#include <new>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "src/base/interrupt.h"
#include "src/base/machine.h"
#include "src/base/status.h"

namespace isofeed::internal {

namespace {

class FileAsTableInput final : public TableInput {
 public:
  FileAsTableInput(const File& file, uint64_t memory_limit)
      : file_(file), memory_limit_(memory_limit) {}

  const absl::Status& status() const { return status_; }

  uint64_t size() const override { return file_.size(); }
  uint64_t memory_limit() const override { return memory_limit_; }

  bool Read(uint64_t offset, size_t size, void* out) override {
    status_.Update(CheckInterrupt());
    if (status_.ok())
      status_ = Guarded([&] { return file_.ReadAt(offset, size, out); });
    return status_.ok();
  }

  const std::byte* Lend(uint64_t offset, size_t size) override {
    if (file_.data() == nullptr) return nullptr;
    status_.Update(file_.CheckLent(offset, size));
    return status_.ok() ? file_.data() + offset : nullptr;
  }

 private:
  const File& file_;
  const uint64_t memory_limit_;
  absl::Status status_;
};

// Arrow's messages can span lines, and quote the file's bytes.
std::string OneLine(const char* message) {
  constexpr size_t kLongest = 300;
  const absl::string_view text = message;
  const absl::string_view line =
      text.substr(0, std::min(kLongest, text.find('\n')));
  return absl::CHexEscape(absl::StripTrailingAsciiWhitespace(line));
}

absl::Status StatusOfTableError(TableError::Kind kind, const char* message,
                                const std::string& part,
                                uint64_t memory_limit) {
  switch (kind) {
    case TableError::Kind::kDamaged:
      return Damaged(part, " is truncated or damaged (", OneLine(message),
                     "); copy or write the file again");
    case TableError::Kind::kUnsupported:
      return Refused(part, " cannot be read by Apache Arrow (",
                     OneLine(message),
                     "); write the file again with pyarrow's defaults");
    case TableError::Kind::kOverLimit:
      return absl::ResourceExhaustedError(absl::StrCat(
          part, " needs more than the limit of ", memory_limit >> 20,
          " MiB of memory; if the file is not damaged, write it again in "
          "smaller row groups, or "
          "raise `io.block_cache_bytes` above that"));
    case TableError::Kind::kOutOfMemory:
      break;
  }
  return absl::ResourceExhaustedError(absl::StrCat(
      part,
      " does not fit in the memory that is left; if the file is not damaged, "
      "write it "
      "again in smaller row groups, or lower `io.block_cache_bytes`"));
}

}  // namespace

absl::Status ReadTableFile(const File& file, const FileIo& io,
                           const std::string& part,
                           const std::function<void(TableInput&)>& read) {
  const uint64_t limit = std::max(AvailableMemory() / 4, io.block_cache_bytes);
  FileAsTableInput input(file, limit);
  absl::Status status;
  try {
    read(input);
  } catch (const StatusException& error) {
    return error.status;
  } catch (const TableError& error) {
    status = StatusOfTableError(error.kind, error.what(), part, limit);
  } catch (const std::bad_alloc& error) {
    status =
        StatusOfTableError(TableError::Kind::kOutOfMemory, "", part, limit);
  } catch (const std::exception& error) {
    // Arrow's Parquet reader throws its own.
    status = StatusOfTableError(TableError::Kind::kDamaged, error.what(), part,
                                limit);
  }
  ISOFEED_RETURN_IF_ERROR(input.status());
  // A file that changes during a read looks damaged, but must not be masked.
  if (!status.ok()) ISOFEED_RETURN_IF_ERROR(file.CheckUnchanged());
  return At(status, file.name());
}

}  // namespace isofeed::internal
