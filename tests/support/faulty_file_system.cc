#include "tests/support/faulty_file_system.h"

#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "src/base/descriptor.h"
#include "src/base/status.h"
#include "src/store/posix/posix_file_system.h"

namespace isofeed {
namespace {

using Operation = FaultyFileSystem::Operation;

std::atomic<FaultyFileSystem*> current_faults = nullptr;

absl::Status Announce(Operation operation, const std::string& path,
                      size_t bytes = 0) {
  FaultyFileSystem* const faults = current_faults;
  return faults == nullptr ? absl::OkStatus()
                           : faults->Before(operation, path, bytes);
}

std::string LocalPath(const std::string& path) {
  return path.substr(FaultyFileSystem::PathTo("").size());
}

// It cannot be mapped, so that every read passes through it.
class FaultyReader final : public internal::ReadableFile {
 public:
  explicit FaultyReader(const internal::FileVersion& local)
      : path_(local.path), file_(internal::PosixFileSystem().Open(local)) {}

  absl::Status ReadAt(uint64_t offset, size_t size, void* out) const override {
    ISOFEED_RETURN_IF_ERROR(Announce(Operation::kRead, path_, size));
    return file_->ReadAt(offset, size, out);
  }

 private:
  std::string path_;
  std::unique_ptr<internal::ReadableFile> file_;
};

class FaultyWriter final : public internal::WritableFile {
 public:
  FaultyWriter(std::string path, std::unique_ptr<internal::WritableFile> file)
      : path_(std::move(path)), file_(std::move(file)) {}

  absl::Status Append(std::string_view bytes) override {
    ISOFEED_RETURN_IF_ERROR(Announce(Operation::kWrite, path_, bytes.size()));
    return file_->Append(bytes);
  }
  absl::Status OverwriteStart(std::string_view bytes) override {
    return file_->OverwriteStart(bytes);
  }
  absl::Status Commit() override {
    ISOFEED_RETURN_IF_ERROR(Announce(Operation::kCommit, path_));
    return file_->Commit();
  }

 private:
  std::string path_;
  std::unique_ptr<internal::WritableFile> file_;
};

class FaultyScheme final : public internal::FileSystem {
 public:
  absl::StatusOr<internal::FileStatus> Stat(const std::string& path) override {
    ISOFEED_RETURN_IF_ERROR(Announce(Operation::kStat, LocalPath(path)));
    return local_.Stat(LocalPath(path));
  }
  absl::StatusOr<std::vector<internal::FolderEntry>> List(
      const std::string& folder) override {
    ISOFEED_RETURN_IF_ERROR(Announce(Operation::kList, LocalPath(folder)));
    return local_.List(LocalPath(folder));
  }
  std::unique_ptr<internal::ReadableFile> Open(
      internal::FileVersion version) override {
    version.path = LocalPath(version.path);
    return std::make_unique<FaultyReader>(version);
  }
  absl::StatusOr<std::unique_ptr<internal::WritableFile>> Replace(
      const std::string& path) override {
    ISOFEED_ASSIGN_OR_RETURN(auto file, local_.Replace(LocalPath(path)));
    return std::make_unique<FaultyWriter>(LocalPath(path), std::move(file));
  }
  void Remove(const std::string& path) override {
    local_.Remove(LocalPath(path));
  }
  std::unique_ptr<internal::FileLock> TryLock(
      const std::string& path) override {
    return local_.TryLock(LocalPath(path));
  }

 private:
  internal::FileSystem& local_ = internal::PosixFileSystem();
};

}  // namespace

FaultyFileSystem::FaultyFileSystem() {
  static auto* const scheme = new FaultyScheme;
  internal::RegisterFileSystem("faulty", scheme);
  current_faults = this;
}

FaultyFileSystem::~FaultyFileSystem() { current_faults = nullptr; }

void FaultyFileSystem::SetHook(Hook hook) {
  const std::lock_guard lock(mutex_);
  hook_ = std::move(hook);
}

void FaultyFileSystem::SetDelay(std::chrono::microseconds delay) {
  const std::lock_guard lock(mutex_);
  delay_ = delay;
}

void FaultyFileSystem::SetRoom(uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  room_ = bytes;
}

std::map<std::string, uint64_t> FaultyFileSystem::TakeReads() {
  const std::lock_guard lock(mutex_);
  return std::exchange(reads_, {});
}

absl::Status FaultyFileSystem::Before(Operation operation,
                                      const std::string& path, size_t bytes) {
  std::unique_lock lock(mutex_);
  if (hook_) ISOFEED_RETURN_IF_ERROR(hook_(operation, path, bytes));
  if (operation == Operation::kWrite) {
    if (bytes > room_) {
      errno = ENOSPC;
      return internal::FileError(path, "write it");
    }
    room_ -= bytes;
  }
  if (operation != Operation::kRead || bytes == 0) return absl::OkStatus();
  reads_[path] += bytes;
  const std::chrono::microseconds delay = delay_;
  lock.unlock();
  std::this_thread::sleep_for(delay);
  return absl::OkStatus();
}

}  // namespace isofeed
