#include "src/store/file_system.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <thread>

#include "absl/strings/str_cat.h"
#include "src/base/interrupt.h"
#include "src/base/log.h"
#include "src/base/status.h"
#include "src/store/posix/posix_file_system.h"

namespace isofeed::internal {

namespace {

using FileSystems = std::map<std::string, FileSystem*, std::less<>>;

FileSystems& FileSystemsByScheme() {
  static auto& by_scheme = *new FileSystems;
  return by_scheme;
}

FileSystem* FindByScheme(std::string_view path) {
  if (path.starts_with('/')) return nullptr;
  const size_t end = path.find("://");
  if (end == std::string_view::npos) return nullptr;
  const auto found = FileSystemsByScheme().find(path.substr(0, end));
  return found == FileSystemsByScheme().end() ? nullptr : found->second;
}

}  // namespace

FileSystem& FileSystemOf(std::string_view path) {
  FileSystem* const found = FindByScheme(path);
  return found != nullptr ? *found : PosixFileSystem();
}

bool HasKnownScheme(std::string_view path) {
  return FindByScheme(path) != nullptr;
}

void RegisterFileSystem(const std::string& scheme, FileSystem* file_system) {
  FileSystemsByScheme()[scheme] = file_system;
}

std::string JoinPath(const std::string& folder, const std::string& name) {
  if (folder.empty() || name.starts_with('/') || HasKnownScheme(name))
    return name;
  return absl::StrCat(folder, folder.ends_with('/') ? "" : "/", name);
}

absl::StatusOr<std::unique_ptr<FileLock>> WaitForLock(const std::string& path,
                                                      const std::string& what) {
  using std::chrono::milliseconds;
  constexpr milliseconds kLongestPause(20);
  constexpr milliseconds kPatience(3000);
  const auto start = std::chrono::steady_clock::now();
  bool told = false;
  for (milliseconds pause(1);; pause = std::min(2 * pause, kLongestPause)) {
    if (auto lock = FileSystemOf(path).TryLock(path)) return lock;
    ISOFEED_RETURN_IF_ERROR(CheckInterrupt());
    if (!told && std::chrono::steady_clock::now() - start > kPatience) {
      LogWarning(absl::StrCat("waiting for another process, which is making ",
                              what, " at ", path));
      told = true;
    }
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace isofeed::internal
