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

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "src/base/thresholds.h"
#include "src/store/derived_file.h"
#include "src/store/words.h"

namespace isofeed::internal {

// Names one derived file.
struct DerivedName {
  // A hash of everything that the file's bytes depend on.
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
    // Set for an explicit Prepare, whose purpose is to store. Even what is
    // quick to work out again is then stored, and a failure to write is an
    // error.
    bool keep_all = false;
    bool may_map = true;
  };
  using WordsBuilder = std::function<absl::StatusOr<IndexWords>()>;

  explicit DerivedStore(Options options) : options_(std::move(options)) {}

  const Options& options() const { return options_; }

  // Looks in `prepared_dir`, and then in the cache unless `publish` is set.
  // Returns null if the file is missing or is found to be damaged.
  FilePtr Find(const DerivedName& name);

  // Whether each of these files is in `prepared_dir` or in the cache. It lists
  // each folder once, and opens none of the files.
  bool HasAll(const std::vector<DerivedName>& names);

  // Gives the stored words, and first calls `build` and stores its result if
  // they are missing. If they cannot be written, they are kept on the heap,
  // unless `keep_all` is set.
  absl::StatusOr<Words> FindOrBuild(const DerivedName& name,
                                    const WordsBuilder& build);
  // FindOrBuild for an index of `source`. `kind` tells the indexes of one data
  // file apart. Nothing is stored if `source` has no stamp, or if it is small
  // and `publish` is not set.
  absl::StatusOr<Words> Index(const File& source, const std::string& kind,
                              const WordsBuilder& build);

  // Finds or builds a file of bytes that are derived from `source`, such as its
  // decompressed copy. Messages call the result by the name of `source`. If
  // `source` has no stamp, the bytes are kept on the heap.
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
  // True on the first call with this path.
  bool IsFirstSight(const std::string& path);
  FilePtr FindIn(const std::string& folder, const DerivedName& name);
  // Sets `write_error` if the failure was in storing the file, and not in
  // `build`.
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
  // The paths of the large files that `keep_all` has caused to be checked.
  std::set<std::string> seen_ ABSL_GUARDED_BY(mutex_);
  // The files that could not be written and are on the heap, by their names.
  std::map<std::string, FilePtr> unwritten_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_DERIVED_STORE_H_
