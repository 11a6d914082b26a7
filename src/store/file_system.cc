#include "src/store/file_system.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <thread>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "src/base/interrupt.h"
#include "src/base/log.h"
#include "src/base/status.h"
#include "src/store/http/file_systems.h"
#include "src/store/posix/posix_file_system.h"

namespace isofeed::internal {

namespace {

using FileSystems = std::map<std::string, FileSystem*, std::less<>>;

FileSystems& FileSystemsByScheme() {
  static auto& by_scheme = *new FileSystems{{"gs", &http::GcsFileSystem()},
                                            {"hf", &http::HubFileSystem()},
                                            {"http", &http::WebFileSystem()},
                                            {"https", &http::WebFileSystem()},
                                            {"s3", &http::S3FileSystem()}};
  return by_scheme;
}

FileSystem* FindByScheme(std::string_view path) {
  if (path.starts_with('/')) return nullptr;
  const size_t end = path.find("://");
  if (end == std::string_view::npos) return nullptr;
  const auto found = FileSystemsByScheme().find(path.substr(0, end));
  return found == FileSystemsByScheme().end() ? nullptr : found->second;
}

// Without it, a snapshot at "az://a/b" would go to a local folder called "az:".
class UnknownScheme final : public FileSystem {
 public:
  absl::StatusOr<FileStatus> Stat(const std::string& path) override {
    return Error(path);
  }
  absl::StatusOr<std::vector<FolderEntry>> List(
      const std::string& folder) override {
    return Error(folder);
  }
  // Nothing is opened without a status.
  std::unique_ptr<ReadableFile> Open(FileVersion /*version*/) override {
    return nullptr;
  }
  absl::StatusOr<std::unique_ptr<WritableFile>> Replace(
      const std::string& path) override {
    return Error(path);
  }
  void Remove(const std::string& /*path*/) override {}

 private:
  static absl::Status Error(const std::string& path) {
    return Invalid(path, ": the scheme ", path.substr(0, path.find("://") + 3),
                   " is not known; use s3://, gs://, hf://, https:// or "
                   "http://, or mount or copy the data and give its path");
  }
};

}  // namespace

FileSystem& FileSystemOf(std::string_view path) {
  FileSystem* const found = FindByScheme(path);
  if (found != nullptr) return *found;
  static auto& unknown = *new UnknownScheme;
  return HasScheme(path) ? unknown : PosixFileSystem();
}

bool HasScheme(std::string_view path) {
  const std::string_view scheme = path.substr(0, path.find_first_of(":/"));
  return !scheme.empty() && path.substr(scheme.size()).starts_with("://") &&
         std::ranges::all_of(scheme, [](char c) {
           return absl::ascii_isalnum(c) || c == '+' || c == '-';
         });
}

std::string NormalRemotePath(std::string_view path) {
  const size_t start = path.find("://") + 3;
  const bool keeps_empty = path.starts_with("http");
  std::vector<absl::string_view> parts;
  for (const absl::string_view part : absl::StrSplit(
           absl::string_view(path.data(), path.size()).substr(start), '/')) {
    if (part == "..") {
      if (parts.size() > 1) parts.pop_back();
    } else if (part != "." && (!part.empty() || parts.empty() || keeps_empty)) {
      parts.push_back(part);
    }
  }
  while (parts.size() > 1 && parts.back().empty()) parts.pop_back();
  return std::string(path.substr(0, start)) + absl::StrJoin(parts, "/");
}

bool HasKnownScheme(std::string_view path) {
  return FindByScheme(path) != nullptr;
}

void RegisterFileSystem(const std::string& scheme, FileSystem* file_system) {
  FileSystemsByScheme()[scheme] = file_system;
}

std::string JoinPath(const std::string& folder, const std::string& name) {
  if (folder.empty() || name.starts_with('/') || HasScheme(name)) return name;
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
