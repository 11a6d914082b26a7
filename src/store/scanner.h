#ifndef ISOFEED_SRC_STORE_SCANNER_H_
#define ISOFEED_SRC_STORE_SCANNER_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "src/store/file.h"
#include "src/store/progress.h"

namespace isofeed::internal {

// Reads a file front to back for an index, through a small buffer. It follows
// long jumps with short reads, so large payloads are never fetched.
class Scanner {
 public:
  explicit Scanner(const File& file) : file_(file) {}
  Scanner(const File& file, Progress& progress)
      : file_(file), progress_(&progress) {}
  Scanner(const Scanner&) = delete;
  Scanner& operator=(const Scanner&) = delete;
  ~Scanner() { Report(file_.size()); }

  // Points `bytes` at `least` or more bytes from `offset`, until the next call.
  // It is an error if the file has fewer; `what` says who claims them.
  absl::Status Peek(uint64_t offset, size_t least, const char* what,
                    std::string_view& bytes) {
    previous_ = std::exchange(latest_, offset);
    const uint64_t skip = offset - start_;
    if (offset < start_ || skip > held_ || least > held_ - skip)
      return Fill(offset, least, what, bytes);
    bytes = {buffer_.data() + skip, held_ - skip};
    return absl::OkStatus();
  }

 private:
  absl::Status Fill(uint64_t offset, size_t least, const char* what,
                    std::string_view& bytes);

  void Report(uint64_t offset);

  const File& file_;
  Progress* progress_ = nullptr;
  std::string buffer_;
  // The range of the file that the buffer holds.
  uint64_t start_ = 0;
  size_t held_ = 0;
  // The offsets of the last two calls.
  uint64_t previous_ = 0;
  uint64_t latest_ = 0;
  uint64_t reported_ = 0;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_SCANNER_H_
