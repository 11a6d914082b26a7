#include "src/store/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cerrno>

#include "src/base/clock.h"
#include "src/base/status.h"
#include "src/store/bytes.h"

namespace isofeed::internal {

namespace {

// Opening a pipe would otherwise wait for its writer.
constexpr int kFileOpenFlags = O_RDONLY | O_NONBLOCK;

}  // namespace

absl::StatusOr<FilePtr> File::Open(std::string path, std::string name) {
  OwnedDescriptor fd = OpenMakingRoom(path, kFileOpenFlags);
  struct stat info = {};
  if (fd.get() < 0 || fstat(fd.get(), &info) != 0)
    return FileError(name, "open it");
  if (!S_ISREG(info.st_mode)) {
    return Invalid(name,
                   ": is not a regular file, so it has no random access; "
                   "save its content to a file");
  }
  FilePtr file(new File(std::move(path), std::move(name)));
  file->size_ = file->size_on_disk_ = info.st_size;
  file->modified_ns_ = NanosecondsOf(info.st_mtim);
  file->changed_ns_ = NanosecondsOf(info.st_ctim);
  file->fd_.AdoptAndPin(std::move(fd));
  file->fd_.Unpin();
  return file;
}

FilePtr File::FromBytes(std::string name, std::string_view bytes) {
  FilePtr file(new File("", std::move(name)));
  const auto* begin = reinterpret_cast<const std::byte*>(bytes.data());
  file->owned_.assign(begin, begin + bytes.size());
  file->data_ = file->owned_.data();
  file->size_ = bytes.size();
  return file;
}

absl::StatusOr<int> File::Pin() const {
  if (const int fd = fd_.Pin(); fd >= 0) return fd;
  OwnedDescriptor fd = OpenMakingRoom(path_, kFileOpenFlags);
  struct stat info = {};
  if (fd.get() < 0 || fstat(fd.get(), &info) != 0) {
    return errno == ENOENT ? Lost() : FileError(name_, "open it");
  }
  if (static_cast<uint64_t>(info.st_size) != size_on_disk_ ||
      NanosecondsOf(info.st_mtim) != modified_ns_) {
    return Lost();
  }
  return fd_.AdoptAndPin(std::move(fd));
}

absl::Status File::CheckPresent() const {
  if (path_.empty()) return absl::OkStatus();
  struct stat info = {};
  if (stat(path_.c_str(), &info) != 0) {
    // A passing fault of the file system is no reason to end a run.
    if (errno != ENOENT) return absl::OkStatus();
    return Refused(name_, ": vanished while in use; restore ", path_,
                   " and resume");
  }
  if (static_cast<uint64_t>(info.st_size) >= size_on_disk_)
    return absl::OkStatus();
  return Refused(name_, ": shrank from ", size_on_disk_, " to ", info.st_size,
                 " bytes while in use; restore ", path_, " and resume");
}

absl::Status File::Lost() const {
  ISOFEED_RETURN_IF_ERROR(CheckPresent());
  return Refused(name_, ": changed or became unreadable while in use; check ",
                 path_, " and resume");
}

void File::Map() {
  if (data_ != nullptr || size_ == 0) return;
  const absl::StatusOr<int> fd = Pin();
  if (!fd.ok()) return;  // The first read will report it.
  mapping_ = Mapping::Create(*fd, size_);
  fd_.Unpin();
  if (mapping_ == nullptr) return;
  data_ = mapping_->data();
  fd_.Close();
}

absl::Status File::CheckHolds(uint64_t offset, uint64_t size,
                              const char* what) const {
  if (offset <= size_ && size <= size_ - offset) return absl::OkStatus();
  return Damaged(name_, ": is truncated or damaged: ", what, " needs ",
                 size == UINT64_MAX ? "over 2^64" : absl::StrCat(size),
                 " bytes at offset ", offset, ", but the file has ", size_,
                 " in all; copy or write it again");
}

absl::Status File::ReadAt(uint64_t offset, size_t size, void* out) const {
  ISOFEED_RETURN_IF_ERROR(CheckHolds(offset, size, "a read"));
  if (size == 0) return absl::OkStatus();
  if (path_.empty()) {
    std::memcpy(out, data_ + offset, size);
    return absl::OkStatus();
  }
  ISOFEED_ASSIGN_OR_RETURN(const int fd, Pin());
  absl::Status status;
  for (size_t done = 0; done < size && status.ok();) {
    const ssize_t count =
        pread(fd, static_cast<char*>(out) + done, size - done, offset + done);
    if (count > 0) {
      done += count;
    } else if (count == 0) {
      status = Lost();
    } else if (errno != EINTR) {
      status = FileError(name_, "read it");
    }
  }
  fd_.Unpin();
  return status;
}

absl::StatusOr<std::string> File::Read(uint64_t offset, uint64_t size,
                                       const char* what) const {
  ISOFEED_RETURN_IF_ERROR(CheckHolds(offset, size, what));
  std::string bytes(size, '\0');
  ISOFEED_RETURN_IF_ERROR(ReadAt(offset, size, bytes.data()));
  return bytes;
}

absl::StatusOr<std::string> File::Head() const {
  return Read(0, std::min<uint64_t>(size_, 4096), "the start");
}

void File::WillNeed(uint64_t offset, uint64_t size) const {
  // The kernel cuts each hint to the device's window, by default of this size.
  constexpr uint64_t kHintBytes = 128 << 10;
  if (size == 0 || path_.empty()) return;
  const int fd = data_ != nullptr ? -1 : Pin().value_or(-1);
  const uint64_t end = offset + size;
  for (uint64_t at = offset - offset % PageBytes(); at < end;
       at += kHintBytes) {
    const uint64_t bytes = std::min(kHintBytes, end - at);
    if (data_ != nullptr) {
      madvise(const_cast<std::byte*>(data_) + at, bytes, MADV_WILLNEED);
    } else if (fd >= 0) {
      posix_fadvise(fd, at, bytes, POSIX_FADV_WILLNEED);
    }
  }
  if (fd >= 0) fd_.Unpin();
}

absl::StatusOr<uint64_t> File::Fingerprint(uint64_t seed) const {
  constexpr uint64_t kSamples = 8;
  constexpr uint64_t kSampleBytes = 4096;
  std::string bytes(BytesOf(size_));
  bytes.resize(8 + std::min(size_, kSamples * kSampleBytes));
  if (size_ <= kSamples * kSampleBytes) {
    ISOFEED_RETURN_IF_ERROR(ReadAt(0, size_, bytes.data() + 8));
  } else {
    for (uint64_t i = 0; i < kSamples; ++i) {
      ISOFEED_RETURN_IF_ERROR(
          ReadAt(i * (size_ - kSampleBytes) / (kSamples - 1), kSampleBytes,
                 &bytes[8 + i * kSampleBytes]));
    }
  }
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace isofeed::internal
