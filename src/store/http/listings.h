#ifndef ISOFEED_SRC_STORE_HTTP_LISTINGS_H_
#define ISOFEED_SRC_STORE_HTTP_LISTINGS_H_

// What listings have shown while a source is being opened. Opening asks for the
// status of each file, and of others that may lie beside it, and none of that
// should cost a request.

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "src/store/file_system.h"

namespace isofeed::internal::http {

// Paths are normal, with no slash at the end. Thread-safe.
class Listings {
 public:
  // What is known of a path: its status, or an empty one if nothing is there.
  using Knowledge = std::optional<FileStatus>;

  // Empty if only a request can tell.
  std::optional<Knowledge> Find(const std::string& path) const;
  // The entries whose names start with `prefix`, if all of them are known.
  std::optional<std::vector<FolderEntry>> Entries(
      const std::string& folder, const std::string& prefix) const;

  void Add(const std::string& path, const Knowledge& knowledge);
  // Notes that all entries whose names start with `prefix` have been added.
  void MarkComplete(const std::string& folder, const std::string& prefix);
  // Forgets the path, and all that is above or below it.
  void Forget(const std::string& path);

  // True on the first call with this key.
  bool IsFirstUse(const std::string& key);

 private:
  struct Folder {
    bool Covers(const std::string& name) const;

    std::map<std::string, FileStatus> files;
    std::set<std::string> folders;
    std::set<std::string> missing;
    std::vector<std::string> complete_prefixes;
  };

  mutable std::mutex mutex_;
  std::map<std::string, Folder> folders_ ABSL_GUARDED_BY(mutex_);
  std::set<std::string> used_keys_ ABSL_GUARDED_BY(mutex_);
};

// While it lives, this thread's requests for statuses and listings are made
// once, and remembered. The outermost scope starts with nothing, so each
// opening of a source sees what has changed.
class ListingScope {
 public:
  ListingScope();
  ListingScope(const ListingScope&) = delete;
  ListingScope& operator=(const ListingScope&) = delete;
  ~ListingScope();

  // As long as this is held, threads that have no scope are answered from it.
  const std::shared_ptr<Listings>& listings() const { return listings_; }

  // Those of this thread's scope, or null.
  static std::shared_ptr<Listings> Current();
  // All that are still held, the newest first.
  static std::vector<std::shared_ptr<Listings>> Held();

 private:
  std::shared_ptr<Listings> listings_;
  const ListingScope* outer_;
};

}  // namespace isofeed::internal::http

#endif  // ISOFEED_SRC_STORE_HTTP_LISTINGS_H_
