#ifndef ISOFEED_SRC_STORE_DERIVED_STORE_H_
#define ISOFEED_SRC_STORE_DERIVED_STORE_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "src/base/thresholds.h"
#include "src/store/derived_file.h"
#include "src/store/words.h"

namespace isofeed::internal {

// Names one derived file.
struct DerivedName {
  // Of all that its bytes depend on.
  Stamp stamp;
  // The extension of its file, such as "lines".
  std::string kind;
  // What it is derived from, for messages.
  std::string source;
};

// Where the files that are derived from one source's data are kept: indexes,
// decompressed copies, lengths, verdicts and catalogs. Each is named by a
// stamp, so other data gives another file, and a valid one is never replaced.
// Each is built once however many processes ask. Thread-safe.
class DerivedStore {
 public:
  struct Options {
    // Empty means the default folder. None is made until it is needed.
    std::string cache_dir = {};
    // A folder that is searched first, or empty.
    std::string prepared_dir = {};
    // Whether new files go to `prepared_dir` in place of the cache.
    bool publish = false;
    // Whether even what is quick to work out again is stored.
    bool keep_all = false;
    bool may_map = true;
  };
  using WordsBuilder = std::function<absl::StatusOr<IndexWords>()>;

  explicit DerivedStore(Options options) : options_(std::move(options)) {}

  const Options& options() const { return options_; }

  // Null if there is no such file that is whole.
  FilePtr Find(const DerivedName& name);

  // Whether all of these are there, by one listing of each folder. It opens
  // none of them.
  bool HasAll(const std::vector<DerivedName>& names);

  // These work without a usable cache too, by keeping the words on the heap.
  absl::StatusOr<Words> FindOrBuild(const DerivedName& name,
                                    const WordsBuilder& build);
  // `kind` tells the derived files of one data file apart.
  absl::StatusOr<Words> Index(const File& source, const std::string& kind,
                              const WordsBuilder& build);

  // Bytes that are derived from `source`, as a file of the same name.
  absl::StatusOr<FilePtr> Copy(const File& source, const std::string& kind,
                               const DerivedBuilder& build);

  // Makes look-ups in a derived file quick: by mapping it, or else, if it is
  // small, by copying it to the heap.
  void BringNear(File& file);

  // The folder that new files go to.
  absl::StatusOr<std::string> WritingFolder();

  void Remove(const DerivedName& name);

 private:
  const absl::StatusOr<std::string>& CacheFolder();
  bool IsFirstSight(const std::string& path);
  FilePtr FindIn(const std::string& folder, const DerivedName& name);
  absl::StatusOr<FilePtr> FindOrWrite(const DerivedName& name,
                                      const DerivedBuilder& build,
                                      bool& write_error);

  const Options options_;
  std::once_flag folder_chosen_;
  absl::StatusOr<std::string> cache_folder_;
  // What is left of the budgets for checking and for copying whole files.
  std::atomic<int64_t> bytes_to_check_ =
      CurrentThresholds().checked_at_once_bytes;
  std::atomic<int64_t> bytes_to_load_ = bytes_to_check_.load();

  std::mutex mutex_;
  // The large files that Prepare has checked.
  std::set<std::string> seen_;
  // What could not be written, by its file's name.
  std::map<std::string, FilePtr> unwritten_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_DERIVED_STORE_H_
