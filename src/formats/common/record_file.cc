#include "src/formats/common/record_file.h"

#include <algorithm>

#include "src/base/status.h"

namespace isofeed::internal {

void ReadHints::Add(const ByteRange& range) {
  const auto [file, offset, size] = range;
  constexpr uint64_t kGapBytes = 4096;
  if (file != file_ || offset < begin_ || offset > end_ + kGapBytes) {
    Flush();
    file_ = file;
    begin_ = end_ = offset;
  }
  end_ = std::max(end_, offset + size);
}

void ReadHints::Flush() {
  if (file_ != nullptr) file_->WillNeed(begin_, end_ - begin_);
}

absl::StatusOr<uint64_t> RecordFile::Fingerprint() const {
  uint64_t fingerprint = 0;
  for (const FilePtr& file : files_) {
    ISOFEED_ASSIGN_OR_RETURN(fingerprint, file->Fingerprint(fingerprint));
  }
  return fingerprint;
}

std::string RecordFile::Locate(uint64_t record) const {
  return absl::StrCat(name_, ": record ", record);
}

absl::StatusOr<Stamp> RecordFile::HashOfContent() const {
  Stamp hash;
  for (const FilePtr& file : files_) {
    ISOFEED_ASSIGN_OR_RETURN(const Stamp own, file->HashOfContent());
    hash = hash.With(own);
  }
  return hash;
}

absl::Status AtRecord(const absl::Status& status, const File& file,
                      uint64_t record, uint64_t offset) {
  if (!absl::IsDataLoss(status)) return status;
  return At(status, file.name(), ": record ", record, " at offset ", offset);
}

absl::Status CheckRecordBytes(const std::string& file, uint64_t record,
                              uint64_t bytes) {
  if (bytes <= kMaxRecordBytes) return absl::OkStatus();
  return Refused(
      file, ": record ", record, " has ", bytes,
      " bytes, over the limit of 1 GiB; split it into smaller records");
}

}  // namespace isofeed::internal
