#ifndef ISOFEED_SRC_STORE_HTTP_REMOTE_FILE_SYSTEM_H_
#define ISOFEED_SRC_STORE_HTTP_REMOTE_FILE_SYSTEM_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/store/file_system.h"
#include "src/store/http/listings.h"

namespace isofeed::internal::http {

// What all remote file systems share: a tree of folders over a service's flat
// names, and the memory of listings. The paths that it hands to a service are
// normal, and have no slash at the end.
class RemoteFileSystem : public FileSystem {
 public:
  bool is_remote() const final { return true; }
  absl::StatusOr<FileStatus> Stat(const std::string& path) final;
  void WillStat(const std::vector<std::string>& paths) final;
  absl::StatusOr<std::vector<FolderEntry>> List(
      const std::string& folder) final;
  absl::StatusOr<std::vector<FolderEntry>> ListSome(
      const std::string& folder, const ListingHint& hint) final;

  // These are for a service that can only be read.
  absl::StatusOr<std::unique_ptr<WritableFile>> Replace(
      const std::string& path) override;
  void Remove(const std::string& /*path*/) override {}

  // Call it after writing or removing a path.
  static void NoteChange(const std::string& path);

 protected:
  struct ListedEntry {
    // Below the folder that was listed.
    std::string path;
    FileStatus status;
  };
  struct ListingPage {
    std::vector<ListedEntry> entries;
    // What asks for the next page, or empty after the last.
    std::string next;
    // Whether the pages come in the order of their paths' bytes.
    bool sorted = false;
  };

  virtual absl::StatusOr<FileStatus> FetchStatus(const std::string& path) = 0;
  // A page of the entries whose names start with `prefix`, and with `deep` of
  // all that is below them. It may give others too. `token` is empty at first.
  virtual absl::StatusOr<ListingPage> FetchPage(const std::string& folder,
                                                const std::string& prefix,
                                                bool deep,
                                                const std::string& token) = 0;

 private:
  absl::StatusOr<FileStatus> StatInto(Listings* listings,
                                      const std::string& path);
  absl::Status ListInto(Listings& listings, const std::string& folder,
                        const ListingHint& hint);
};

}  // namespace isofeed::internal::http

#endif  // ISOFEED_SRC_STORE_HTTP_REMOTE_FILE_SYSTEM_H_
