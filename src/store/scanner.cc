#include "src/store/scanner.h"

#include <algorithm>

#include "src/base/interrupt.h"
#include "src/base/status.h"

namespace isofeed::internal {

absl::Status Scanner::Fill(uint64_t offset, size_t least, const char* what,
                           std::string_view& bytes) {
  // A block stays in the CPU's cache between the copy and the scan.
  constexpr size_t kBlockBytes = 128 << 10;
  constexpr size_t kProbeBytes = 4096;
  constexpr uint64_t kLongJump = 32 << 10;
  ISOFEED_RETURN_IF_ERROR(file_.CheckHolds(offset, least, what));
  if (progress_ != nullptr) ISOFEED_RETURN_IF_ERROR(CheckInterrupt());
  const bool jumped =
      offset != start_ + held_ && offset > previous_ + kLongJump;
  const size_t size =
      std::min<uint64_t>(file_.size() - offset,
                         std::max(least, jumped ? kProbeBytes : kBlockBytes));
  if (buffer_.size() < size) buffer_.resize(size);
  held_ = 0;
  ISOFEED_RETURN_IF_ERROR(file_.ReadAt(offset, size, buffer_.data()));
  start_ = offset;
  held_ = size;
  bytes = {buffer_.data(), size};
  Report(offset);
  return absl::OkStatus();
}

void Scanner::Report(uint64_t offset) {
  if (progress_ != nullptr && offset > reported_)
    progress_->Advance(offset - std::exchange(reported_, offset));
}

}  // namespace isofeed::internal
