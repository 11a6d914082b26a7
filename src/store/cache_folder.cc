#include "src/store/cache_folder.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "src/base/status.h"
#include "src/store/file_system.h"

namespace isofeed::internal {

namespace {

std::string FolderFromEnvironment(const char* variable, const char* suffix) {
  const char* value = std::getenv(variable);
  return value == nullptr || *value == '\0' ? "" : absl::StrCat(value, suffix);
}

bool MakeCacheFolder(const std::string& folder) {
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  return access(folder.c_str(), W_OK | X_OK) == 0;
}

}  // namespace

absl::StatusOr<std::string> ChooseCacheFolder(std::string chosen) {
  if (chosen.empty()) chosen = FolderFromEnvironment("ISOFEED_CACHE_DIR", "");
  if (HasKnownScheme(chosen)) return chosen;
  if (!chosen.empty()) {
    // One that is read-only may still hold entries.
    MakeCacheFolder(chosen);
    std::error_code ignored;
    return std::filesystem::absolute(chosen, ignored).string();
  }
  for (const std::string& folder :
       {FolderFromEnvironment("XDG_CACHE_HOME", "/isofeed"),
        FolderFromEnvironment("HOME", "/.cache/isofeed")}) {
    if (folder.starts_with('/') && MakeCacheFolder(folder)) return folder;
  }
  // Others can write to the parent, so the folder must be this user's own.
  const std::string parent = FolderFromEnvironment("TMPDIR", "");
  const std::string folder =
      absl::StrCat(parent.empty() ? "/tmp" : parent, "/isofeed-", geteuid());
  mkdir(folder.c_str(), 0700);
  struct stat info = {};
  if (lstat(folder.c_str(), &info) == 0 && S_ISDIR(info.st_mode) &&
      info.st_uid == geteuid()) {
    return folder;
  }
  return Refused(
      "there is no cache folder that can be written; set ISOFEED_CACHE_DIR to "
      "one");
}

}  // namespace isofeed::internal
