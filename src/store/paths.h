#ifndef ISOFEED_SRC_STORE_PATHS_H_
#define ISOFEED_SRC_STORE_PATHS_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace isofeed::internal {

// A file that a pattern names.
struct FoundPath {
  // Absolute.
  std::string path;
  // As the pattern would spell it.
  std::string name;
  // If a pattern named a folder: the subfolder of that which holds the file.
  std::string subfolder;
};

struct FoundPaths {
  std::vector<FoundPath> files;
  // Of the folders that patterns named, with or without files.
  std::vector<std::string> subfolders;
  // While this is held, the statuses that remote listings gave are answered
  // from memory. Let go of it once the source is open.
  std::shared_ptr<const void> listings = {};
};

// Patterns keep their order, as do the choices in braces. The matches of a glob
// and the files under a folder are sorted by their bytes. Each pattern, and
// each choice in braces, must find a file. An empty `root` is the current
// folder.
absl::StatusOr<FoundPaths> FindPaths(const std::vector<std::string>& patterns,
                                     const std::string& root);

// Looks up many remote names by a few listings, so that asking for the status
// of each costs no request. It needs an http::ListingScope on this thread.
void SurveyPaths(const std::vector<std::string>& names,
                 const std::string& root);

// What file managers and archivers leave beside data.
bool IsDesktopLitter(std::string_view name);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_PATHS_H_
