#include "src/store/cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <optional>

#include "src/base/log.h"
#include "src/base/status.h"
#include "src/store/bytes.h"

namespace isofeed::internal {

namespace {

// Ends each entry, so that the payload starts on a page.
struct EntryTrailer {
  char magic[8] = "isofeed";
  // Raise it whenever any entry's payload changes meaning.
  uint64_t version = 1;
  uint64_t source_fingerprint = 0;
  int64_t source_modified_ns = 0;
  int64_t source_changed_ns = 0;
  uint64_t payload_bytes = 0;
};

using EntryBuilder = std::function<absl::Status(const ByteSink&)>;

std::string FolderFromEnvironment(const char* variable, const char* suffix) {
  const char* value = std::getenv(variable);
  return value == nullptr || *value == '\0' ? "" : absl::StrCat(value, suffix);
}

bool MakeCacheFolder(const std::string& folder) {
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  return access(folder.c_str(), W_OK | X_OK) == 0;
}

absl::StatusOr<std::string> ChooseCacheFolder(std::string chosen) {
  if (chosen.empty()) chosen = FolderFromEnvironment("ISOFEED_CACHE_DIR", "");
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

absl::Status WithCacheAdvice(const absl::Status& status) {
  if (status.ok()) return status;
  return Refused(status.message(),
                 "; set ISOFEED_CACHE_DIR to a writable folder with room");
}

absl::Status CacheWriteError(const std::string& path) {
  return WithCacheAdvice(FileError(path, "write it"));
}

// Null unless the entry is whole and was made from the source as it is now.
FilePtr OpenEntry(const std::string& path, const File& source,
                  EntryTrailer expected) {
  const absl::StatusOr<FilePtr> entry = File::Open(path, source.name());
  if (!entry.ok() || (*entry)->size() < sizeof(expected)) return nullptr;
  expected.payload_bytes = (*entry)->size() - sizeof(expected);
  const auto found =
      (*entry)->Read(expected.payload_bytes, sizeof(expected), "the trailer");
  if (!found.ok() || *found != BytesOf(expected)) return nullptr;
  (*entry)->DropSuffix(sizeof(expected));
  return *entry;
}

absl::Status WriteEntry(const std::string& path, EntryTrailer trailer,
                        bool sync, const EntryBuilder& build) {
  unlink(path.c_str());
  const OwnedDescriptor fd = OpenMakingRoom(path, O_WRONLY | O_CREAT | O_EXCL);
  if (fd.get() < 0) return CacheWriteError(path);
  uint64_t written = 0;
  const ByteSink append = [&](std::string_view bytes) {
    written += bytes.size();
    return WithCacheAdvice(
        WriteAll(fd.get(), {bytes.data(), bytes.size()}, path));
  };
  ISOFEED_RETURN_IF_ERROR(build(append));
  trailer.payload_bytes = written;
  ISOFEED_RETURN_IF_ERROR(append(BytesOf(trailer)));
  if (sync && fdatasync(fd.get()) != 0) return CacheWriteError(path);
  // With its source's time, an entry that another process has built again
  // looks unchanged to a job that is reading it.
  const timespec times[2] = {{0, UTIME_OMIT},
                             {trailer.source_modified_ns / 1'000'000'000, 0}};
  futimens(fd.get(), times);
  return absl::OkStatus();
}

absl::StatusOr<FilePtr> FindOrBuildEntry(const std::string& path,
                                         const File& source, bool sync,
                                         const EntryBuilder& build) {
  EntryTrailer trailer;
  ISOFEED_ASSIGN_OR_RETURN(trailer.source_fingerprint, source.Fingerprint());
  trailer.source_modified_ns = source.modified_ns();
  trailer.source_changed_ns = source.changed_ns();
  if (FilePtr entry = OpenEntry(path, source, trailer)) return entry;

  // The lock only saves work: the rename is what keeps entries whole.
  const std::string lock_path = path + ".lock";
  const OwnedDescriptor lock = OpenMakingRoom(lock_path, O_RDWR | O_CREAT);
  bool locked = false;
  do {
    locked = flock(lock.get(), LOCK_EX) == 0;
  } while (!locked && errno == EINTR);

  absl::Status status;
  FilePtr entry = OpenEntry(path, source, trailer);
  if (entry == nullptr) {
    // Under the lock the name is reused, which clears what a killed job left.
    // Some file systems lock only within a host.
    char host[256] = {};
    gethostname(host, sizeof(host) - 1);
    const std::string partial = absl::StrCat(
        path, ".", host, locked ? "" : absl::StrCat(".", gettid()), ".partial");
    status = WriteEntry(partial, trailer, sync, build);
    if (status.ok() && std::rename(partial.c_str(), path.c_str()) != 0)
      status = CacheWriteError(path);
    if (!status.ok()) unlink(partial.c_str());
    entry = OpenEntry(path, source, trailer);
  }
  if (entry != nullptr) unlink(lock_path.c_str());
  // Closing is not enough if a fork has copied the descriptor.
  flock(lock.get(), LOCK_UN);
  if (entry != nullptr) return entry;
  if (!status.ok()) return status;
  return Refused(source.name(),
                 ": changed while it was being opened; try again");
}

// An index's payload is its words and then their hash.
uint64_t HashOfIndex(const IndexWords& words) {
  return XXH3_64bits(words.data(), words.size() * 8);
}

std::optional<IndexWords> ReadIndexEntry(const File& entry) {
  IndexWords words(entry.size() / 8);
  if (words.empty() || !entry.ReadAt(0, words.size() * 8, words.data()).ok())
    return std::nullopt;
  const uint64_t hash = words.back();
  words.pop_back();
  if (hash != HashOfIndex(words)) return std::nullopt;
  return words;
}

}  // namespace

absl::StatusOr<std::string> FileCache::EntryPath(const File& source,
                                                 const std::string& kind) {
  std::call_once(prepared_, [&] {
    const absl::StatusOr<std::string> folder = ChooseCacheFolder(folder_);
    folder_status_ = folder.status();
    folder_ = folder.value_or("");
  });
  ISOFEED_RETURN_IF_ERROR(folder_status_);
  std::error_code error;
  std::string real = std::filesystem::canonical(source.path(), error).string();
  if (error) real = source.path();
  const XXH128_hash_t hash = XXH3_128bits(real.data(), real.size());
  return absl::StrCat(folder_, "/", absl::Hex(hash.high64, absl::kZeroPad16),
                      absl::Hex(hash.low64, absl::kZeroPad16), ".", kind);
}

absl::StatusOr<FilePtr> FileCache::Copy(const File& source,
                                        const std::string& kind,
                                        const EntryBuilder& build) {
  if (source.path().empty()) {
    std::string copy;
    ISOFEED_RETURN_IF_ERROR(build([&](std::string_view bytes) {
      copy += bytes;
      return absl::OkStatus();
    }));
    return File::FromBytes(source.name(), copy);
  }
  ISOFEED_ASSIGN_OR_RETURN(const std::string path, EntryPath(source, kind));
  // A copy has no hash to reveal that a power cut left it incomplete.
  return FindOrBuildEntry(path, source, /*sync=*/true, build);
}

absl::StatusOr<IndexWords> FileCache::Index(
    const File& source, const std::string& kind,
    const std::function<absl::StatusOr<IndexWords>()>& build) {
  std::optional<absl::StatusOr<IndexWords>> built;
  const auto build_once = [&]() -> absl::StatusOr<IndexWords>& {
    if (!built.has_value()) built = build();
    if (built->ok()) (*built)->shrink_to_fit();
    return *built;
  };
  if (source.path().empty() || source.size() < kMinIndexedBytes)
    return std::move(build_once());

  const absl::StatusOr<std::string> path = EntryPath(source, kind);
  absl::Status status = path.status();
  for (int attempt = 0; attempt < 2 && status.ok(); ++attempt) {
    const absl::StatusOr<FilePtr> entry = FindOrBuildEntry(
        *path, source, /*sync=*/false, [&](const ByteSink& append) {
          const absl::StatusOr<IndexWords>& words = build_once();
          if (!words.ok()) return words.status();
          ISOFEED_RETURN_IF_ERROR(
              append({reinterpret_cast<const char*>(words->data()),
                      words->size() * 8}));
          return append(BytesOf(HashOfIndex(*words)));
        });
    status = entry.status();
    if (!status.ok() || built.has_value()) break;
    if (std::optional<IndexWords> words = ReadIndexEntry(**entry))
      return *std::move(words);
    unlink(path->c_str());
  }
  if (build_once().ok() && !status.ok()) {
    std::call_once(warned_, [&] {
      LogWarning(absl::StrCat("indexes will be built again in each run: ",
                              status.message()));
    });
  }
  return std::move(build_once());
}

}  // namespace isofeed::internal
