#include "src/store/derived_store.h"

#include <memory>
#include <optional>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "src/base/interrupt.h"
#include "src/base/log.h"
#include "src/base/status.h"
#include "src/store/block_sums.h"
#include "src/store/cache_folder.h"
#include "src/store/cache_version_1.h"

namespace isofeed::internal {

namespace {

std::string FileNameOf(const DerivedName& name) {
  return absl::StrCat(name.stamp.ToHex(), ".", name.kind);
}

bool TakeBytes(std::atomic<int64_t>& left, uint64_t bytes) {
  const auto wanted = static_cast<int64_t>(bytes);
  if (left.fetch_sub(wanted) >= wanted) return true;
  left += wanted;
  return false;
}

}  // namespace

const absl::StatusOr<std::string>& DerivedStore::CacheFolder() {
  std::call_once(folder_chosen_, [&] {
    cache_folder_ = ChooseCacheFolder(options_.cache_dir);
  });
  return cache_folder_;
}

absl::StatusOr<std::string> DerivedStore::WritingFolder() {
  return options_.publish ? options_.prepared_dir : CacheFolder();
}

bool DerivedStore::IsFirstSight(const std::string& path) {
  const std::lock_guard lock(mutex_);
  return seen_.insert(path).second;
}

FilePtr DerivedStore::FindIn(const std::string& folder,
                             const DerivedName& name) {
  FilePtr file = OpenDerivedFile(JoinPath(folder, FileNameOf(name)), name.stamp,
                                 name.source);
  if (file == nullptr) return nullptr;
  // Prepare checks all, because it is the run that can mend a published file.
  // Otherwise a large remote file is fetched only as far as it is used.
  const bool is_near = !file->is_remote() || file->size() <= kWholeDerivedBytes;
  const bool check_now =
      file->size() <= kSumBlockBytes ||
      (is_near && TakeBytes(bytes_to_check_, file->size())) ||
      (options_.keep_all && IsFirstSight(file->path()));
  return !check_now || file->CheckAll().ok() ? file : nullptr;
}

FilePtr DerivedStore::Find(const DerivedName& name) {
  if (!options_.prepared_dir.empty()) {
    FilePtr published = FindIn(options_.prepared_dir, name);
    if (published != nullptr || options_.publish) return published;
  }
  if (CacheFolder().ok()) {
    if (FilePtr cached = FindIn(*CacheFolder(), name)) return cached;
  }
  const std::lock_guard lock(mutex_);
  const auto found = unwritten_.find(FileNameOf(name));
  return found == unwritten_.end() ? nullptr : found->second;
}

bool DerivedStore::HasAll(const std::vector<DerivedName>& names) {
  std::set<std::string> missing;
  for (const DerivedName& name : names) missing.insert(FileNameOf(name));
  const auto strike_off = [&](const std::string& folder) {
    for (const FolderEntry& entry :
         FileSystemOf(folder).List(folder).value_or(std::vector<FolderEntry>()))
      missing.erase(entry.name);
  };
  if (!options_.prepared_dir.empty()) strike_off(options_.prepared_dir);
  // As in Find, a file that is only in the cache does not count as published.
  if (!missing.empty() && !options_.publish && CacheFolder().ok())
    strike_off(*CacheFolder());
  return missing.empty();
}

void DerivedStore::Remove(const DerivedName& name) {
  if (const absl::StatusOr<std::string> folder = WritingFolder(); folder.ok())
    FileSystemOf(*folder).Remove(JoinPath(*folder, FileNameOf(name)));
}

absl::StatusOr<FilePtr> DerivedStore::FindOrWrite(const DerivedName& name,
                                                  const DerivedBuilder& build,
                                                  bool& write_error) {
  if (FilePtr file = Find(name)) return file;
  const absl::StatusOr<std::string> folder = WritingFolder();
  write_error = !folder.ok();
  ISOFEED_RETURN_IF_ERROR(folder.status());
  const std::string path = JoinPath(*folder, FileNameOf(name));
  ISOFEED_ASSIGN_OR_RETURN(
      const std::unique_ptr<FileLock> lock,
      WaitForLock(path, absl::StrCat("a derived file of ", name.source)));
  if (FilePtr file = FindIn(*folder, name)) return file;

  absl::Status status = WriteDerivedFile(path, name.stamp, build, write_error);
  if (status.ok()) {
    if (FilePtr file = FindIn(*folder, name)) return file;
    ISOFEED_RETURN_IF_ERROR(CheckInterrupt());
    write_error = true;
    status = Refused(path, ": it does not read back as it was written");
  }
  if (!write_error) return status;
  return Refused(status.message(), "; set ",
                 options_.publish ? "io.prepared_dir"
                 : options_.cache_dir.empty()
                     ? "ISOFEED_CACHE_DIR"
                     : "io.cache_dir, or in its place ISOFEED_CACHE_DIR,",
                 " to a writable folder with room");
}

absl::StatusOr<Words> DerivedStore::FindOrBuild(const DerivedName& name,
                                                const WordsBuilder& build) {
  std::optional<IndexWords> built;
  bool write_error = false;
  absl::StatusOr<FilePtr> file = FindOrWrite(
      name,
      [&](const ByteSink& sink) -> absl::Status {
        ISOFEED_ASSIGN_OR_RETURN(built, build());
        return sink(BytesOfWords(*built));
      },
      write_error);
  if (file.ok()) return Words(*std::move(file));
  // Storing is the whole purpose of Prepare.
  if (!write_error || options_.keep_all) return file.status();

  if (!built.has_value()) {
    ISOFEED_ASSIGN_OR_RETURN(built, build());
  }
  const std::lock_guard lock(mutex_);
  if (unwritten_.empty())
    LogWarning(absl::StrCat("indexes will be built again in each run: ",
                            file.status().message()));
  return Words(unwritten_[FileNameOf(name)] =
                   File::FromWords(name.source, *std::move(built)));
}

absl::StatusOr<Words> DerivedStore::Index(const File& source,
                                          const std::string& kind,
                                          const WordsBuilder& build) {
  const bool small = source.size() < CurrentThresholds().stored_index_bytes;
  if (source.stamp().has_value()) {
    const DerivedName name = {*source.stamp(), kind, source.name()};
    if (!small || options_.publish) {
      return FindOrBuild(name, [&]() -> absl::StatusOr<IndexWords> {
        if (CacheFolder().ok()) {
          if (auto words = ReadVersion1Index(*CacheFolder(), source, kind))
            return *std::move(words);
        }
        return build();
      });
    }
    if (!options_.prepared_dir.empty()) {
      if (FilePtr published = FindIn(options_.prepared_dir, name))
        return Words(std::move(published));
    }
  }
  ISOFEED_ASSIGN_OR_RETURN(IndexWords words, build());
  return Words(File::FromWords(source.name(), std::move(words)));
}

absl::StatusOr<FilePtr> DerivedStore::Copy(const File& source,
                                           const std::string& kind,
                                           const DerivedBuilder& build) {
  if (!source.stamp().has_value()) {
    std::string copy;
    ISOFEED_RETURN_IF_ERROR(build([&](std::string_view bytes) {
      copy += bytes;
      return absl::OkStatus();
    }));
    return File::FromBytes(source.name(), copy);
  }
  bool write_error = false;
  absl::StatusOr<FilePtr> copy = FindOrWrite(
      {source.stamp()->With(kind), kind, source.name()}, build, write_error);
  if (write_error && !options_.publish && CacheFolder().ok()) {
    if (FilePtr old = OpenVersion1Copy(*CacheFolder(), source, kind, build))
      return old;
  }
  return copy;
}

void DerivedStore::BringNear(File& file) {
  // A mapping of less than a page would only use up the process's count of
  // them.
  constexpr uint64_t kTinyBytes = 512;
  if (options_.may_map && file.size() > kTinyBytes) file.Map();
  // Once the budget for mapping is spent, the source is so large that copies of
  // a few of its indexes would not help.
  constexpr uint64_t kSmallBytes = 16 << 10;
  if (file.is_remote() ? file.size() > kWholeDerivedBytes
                       : options_.may_map && file.size() > kSmallBytes)
    return;
  // If this fails, so will the first look-up, which can report it.
  if (file.data() == nullptr && TakeBytes(bytes_to_load_, file.size()))
    file.Load().IgnoreError();
}

}  // namespace isofeed::internal
