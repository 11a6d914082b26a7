#ifndef ISOFEED_SRC_STORE_CACHE_H_
#define ISOFEED_SRC_STORE_CACHE_H_

#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "src/store/bytes.h"
#include "src/store/file.h"

namespace isofeed::internal {

// The words of an index. Each format says what they mean.
using IndexWords = std::vector<uint64_t>;

// What is derived from data files, kept in a folder of its own. An entry is
// built once however many processes ask, and again when its file changes.
// docs/formats.md has the layout. Thread-safe.
class FileCache {
 public:
  // Smaller files are quicker to index again than to look up.
  static constexpr uint64_t kMinIndexedBytes = 1 << 20;

  // Empty means the default folder. None is created until it is needed.
  explicit FileCache(std::string folder) : folder_(std::move(folder)) {}

  // The bytes that `build` derives from `source`, as a file of the same name.
  // `kind` tells a file's entries apart.
  absl::StatusOr<FilePtr> Copy(
      const File& source, const std::string& kind,
      const std::function<absl::Status(const ByteSink&)>& build);

  // Works without a usable folder too, by building the index each time.
  absl::StatusOr<IndexWords> Index(
      const File& source, const std::string& kind,
      const std::function<absl::StatusOr<IndexWords>()>& build);

 private:
  absl::StatusOr<std::string> EntryPath(const File& source,
                                        const std::string& kind);

  std::once_flag prepared_;
  std::once_flag warned_;
  std::string folder_;
  absl::Status folder_status_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_CACHE_H_
