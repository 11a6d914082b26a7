#ifndef ISOFEED_TESTS_MEDIA_FIXTURE_H_
#define ISOFEED_TESTS_MEDIA_FIXTURE_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "isofeed/isofeed.h"
#include "src/store/file_system.h"
#include "tests/support/batches.h"
#include "tests/support/status.h"
#include "tests/support/temp_dir.h"

namespace isofeed {

using Strings = std::vector<std::string>;

// The local files, as "watched://PATH". It counts what is read, and can fail.
class WatchedFiles final : public internal::FileSystem {
 public:
  static constexpr char kPrefix[] = "watched://";

  static WatchedFiles& Get() {
    static auto& files = *new WatchedFiles;
    return files;
  }

  absl::StatusOr<internal::FileStatus> Stat(const std::string& path) override {
    auto status = Local().Stat(LocalPath(path));
    if (status.ok()) status->tag = TagOf(path);
    return status;
  }
  absl::StatusOr<std::vector<internal::FolderEntry>> List(
      const std::string& folder) override {
    return Local().List(LocalPath(folder));
  }
  std::unique_ptr<internal::ReadableFile> Open(
      internal::FileVersion version) override {
    EXPECT_EQ(std::exchange(version.status.tag, ""), TagOf(version.path));
    version.path = LocalPath(version.path);
    return std::make_unique<File>(Local().Open(std::move(version)));
  }
  absl::StatusOr<std::unique_ptr<internal::WritableFile>> Replace(
      const std::string& /*path*/) override {
    return absl::UnimplementedError("it only reads");
  }
  void Remove(const std::string& /*path*/) override {}

  std::atomic<uint64_t> bytes_read = 0;
  std::atomic<bool> fails = false;

 private:
  class File final : public internal::ReadableFile {
   public:
    explicit File(std::unique_ptr<internal::ReadableFile> local)
        : local_(std::move(local)) {}

    absl::Status ReadAt(uint64_t offset, size_t size,
                        void* out) const override {
      if (Get().fails) return absl::UnavailableError("the disk is away");
      Get().bytes_read += size;
      return local_->ReadAt(offset, size, out);
    }

   private:
    std::unique_ptr<internal::ReadableFile> local_;
  };

  WatchedFiles() { internal::RegisterFileSystem("watched", this); }

  static internal::FileSystem& Local() { return internal::FileSystemOf("/"); }
  // A server would refuse a read that names another version.
  static std::string TagOf(const std::string& path) { return "of " + path; }
  static std::string LocalPath(const std::string& path) {
    return path.substr(sizeof(kPrefix) - 1);
  }
};

class MediaTest : public testing::Test {
 protected:
  MediaTest() {
    watched_.bytes_read = 0;
    watched_.fails = false;
  }

  // Writes files that hold their own names.
  void Put(const Strings& names) const {
    for (const std::string& name : names) dir_.Write(name, name);
  }

  std::string Watched(const std::string& name) const {
    return WatchedFiles::kPrefix + dir_ / name;
  }

  // Keeps what it derives out of the user's own cache.
  Dataset Open(const Paths& paths, FilesOptions options = {}) const {
    options.io.cache_dir = cache_.path();
    return Files(paths, options);
  }

  // A source of these lines, as the feature "path".
  Dataset Manifest(const Strings& lines) const {
    std::string text;
    for (const std::string& line : lines) text += line + "\n";
    return Open(dir_.Write(absl::StrCat("list", ++manifests_, ".txt"), text),
                {.feature = "path", .format = FileFormat::kLines});
  }

  // The bytes of one feature in each valid row.
  static Strings Column(const Dataset& dataset, const std::string& feature) {
    Strings cells;
    for (const SeenStep& step : Drain(dataset.Select({feature}))) {
      for (const SeenRow& row : step.rows) {
        if (row.valid) cells.push_back(row.cells[0]);
      }
    }
    return cells;
  }

  static std::string WarningsOf(const Dataset& dataset) {
    testing::internal::CaptureStderr();
    const absl::Status status = dataset.schema().status();
    const std::string warnings = testing::internal::GetCapturedStderr();
    EXPECT_OK(status);
    return warnings;
  }

  TempDir dir_;
  TempDir cache_;
  WatchedFiles& watched_ = WatchedFiles::Get();

 private:
  mutable int manifests_ = 0;
};

}  // namespace isofeed

#endif  // ISOFEED_TESTS_MEDIA_FIXTURE_H_
