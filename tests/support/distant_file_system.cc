#include "tests/support/distant_file_system.h"

#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <filesystem>
#include <thread>
#include <utility>

#include "src/base/interrupt.h"
#include "src/base/status.h"
#include "src/rng/hash.h"
#include "src/store/fetch/fetcher.h"
#include "src/store/posix/posix_file_system.h"

namespace isofeed {

namespace {

constexpr std::string_view kDistantPrefix = "distant://";

std::atomic<DistantFileSystem*> current_distant = nullptr;

std::string BehindDistant(const std::string& path) {
  return path.substr(kDistantPrefix.size());
}

class DistantReader final : public internal::ReadableFile {
 public:
  explicit DistantReader(const internal::FileVersion& version)
      : path_(version.path), file_(internal::PosixFileSystem().Open(version)) {}

  absl::Status ReadAt(uint64_t offset, size_t size, void* out) const override {
    if (DistantFileSystem* distant = current_distant)
      ISOFEED_RETURN_IF_ERROR(distant->Request(path_, {offset, offset + size}));
    return file_->ReadAt(offset, size, out);
  }

 private:
  std::string path_;
  std::unique_ptr<internal::ReadableFile> file_;
};

class DistantScheme final : public internal::FileSystem {
 public:
  bool is_remote() const override { return true; }
  absl::StatusOr<internal::FileStatus> Stat(const std::string& path) override {
    return local_.Stat(BehindDistant(path));
  }
  absl::StatusOr<std::vector<internal::FolderEntry>> List(
      const std::string& folder) override {
    return local_.List(BehindDistant(folder));
  }
  std::unique_ptr<internal::ReadableFile> Open(
      internal::FileVersion version) override {
    version.path = BehindDistant(version.path);
    return std::make_unique<DistantReader>(version);
  }
  absl::StatusOr<std::unique_ptr<internal::WritableFile>> Replace(
      const std::string& path) override {
    return local_.Replace(BehindDistant(path));
  }
  void Remove(const std::string& path) override {
    local_.Remove(BehindDistant(path));
  }

 private:
  internal::FileSystem& local_ = internal::PosixFileSystem();
};

}  // namespace

std::string DistantFileSystem::PathTo(const std::string& local_path) {
  [[maybe_unused]] static auto* const registered = [] {
    auto* const scheme = new DistantScheme;
    internal::RegisterFileSystem("distant", scheme);
    return scheme;
  }();
  return absl::StrCat(std::string(kDistantPrefix), local_path);
}

DistantFileSystem::DistantFileSystem()
    : usual_(internal::Fetcher::Get().settings()),
      settings_{.folder = cache_ / "fetched", .disk_bytes = 1 << 30} {
  Restart();
  current_distant = this;
}

DistantFileSystem::~DistantFileSystem() {
  internal::Fetcher::Get().Reset(usual_);
  current_distant = nullptr;
}

void DistantFileSystem::Restart() { internal::Fetcher::Get().Reset(settings_); }

void DistantFileSystem::RestartCold() {
  Restart();
  std::filesystem::remove_all(cache_ / "fetched");
}

void DistantFileSystem::SetHook(Hook hook) {
  const std::lock_guard lock(mutex_);
  hook_ = std::move(hook);
}

void DistantFileSystem::SetDelay(std::chrono::milliseconds delay) {
  SetHook([delay](const std::string&, internal::OffsetRange) {
    std::this_thread::sleep_for(delay);
    return absl::OkStatus();
  });
}

absl::Status DistantFileSystem::StallUntil(
    const std::function<bool()>& released) {
  while (!released()) {
    ISOFEED_RETURN_IF_ERROR(internal::CheckInterrupt());
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return absl::OkStatus();
}

uint64_t DistantFileSystem::in_flight() {
  const std::lock_guard lock(mutex_);
  return in_flight_;
}

DistantFileSystem::Traffic DistantFileSystem::TakeTraffic() {
  internal::Fetcher::Get().WaitUntilIdle();
  const std::lock_guard lock(mutex_);
  return std::exchange(traffic_, {});
}

absl::Status DistantFileSystem::Request(const std::string& path,
                                        internal::OffsetRange range) {
  std::unique_lock lock(mutex_);
  ++traffic_.requests;
  traffic_.bytes += range.size();
  traffic_.most_in_flight = std::max(traffic_.most_in_flight, ++in_flight_);
  const Hook hook = hook_;
  lock.unlock();
  absl::Status status = hook ? hook(path, range) : absl::OkStatus();
  lock.lock();
  --in_flight_;
  return status;
}

uint64_t BytesOnDisk(const std::string& folder) {
  uint64_t bytes = 0;
  for (const internal::FolderEntry& entry :
       internal::PosixFileSystem().List(folder).value_or(
           std::vector<internal::FolderEntry>())) {
    const std::string path = folder + "/" + entry.name;
    if (struct stat info = {}; lstat(path.c_str(), &info) == 0)
      bytes += std::max<uint64_t>(info.st_size, 512 * info.st_blocks);
    if (entry.is_folder) bytes += BytesOnDisk(path);
  }
  return bytes;
}

std::string NoiseBytes(size_t size, uint64_t seed) {
  std::string bytes(size + 8, '\0');
  uint64_t word = internal::Mix64(seed + 1);
  for (size_t at = 0; at < size; at += 8) {
    word = word * 6364136223846793005 + 1442695040888963407;
    std::memcpy(&bytes[at], &word, 8);
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace isofeed
