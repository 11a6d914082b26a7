#include "src/base/descriptor.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <mutex>
#include <set>
#include <system_error>

#include "absl/base/thread_annotations.h"
#include "src/base/status.h"

namespace isofeed::internal {

namespace {

// The descriptors through which this process holds locks. A lock belongs to the
// open file, which fork shares, so a child would keep it after its parent died.
struct LockHolders {
  static LockHolders& Get() {
    static LockHolders& holders = *new LockHolders;
    [[maybe_unused]] static const int registered = pthread_atfork(
        [] { holders.mutex.lock(); }, [] { holders.mutex.unlock(); },
        [] {
          holders.LetGoInChild();
          holders.mutex.unlock();
        });
    return holders;
  }

  // The numbers stay taken, because their owners will still close them.
  void LetGoInChild() {
    if (descriptors.empty()) return;
    const OwnedDescriptor inert(open("/", O_PATH | O_CLOEXEC));
    for (const int descriptor : descriptors)
      dup3(inert.get(), descriptor, O_CLOEXEC);
    descriptors.clear();
  }

  std::mutex mutex;
  std::set<int> descriptors ABSL_GUARDED_BY(mutex);
};

}  // namespace

absl::Status FileError(const std::string& path, absl::string_view action) {
  const int error = errno;
  return {error == ENOENT ? absl::StatusCode::kNotFound
                          : absl::StatusCode::kFailedPrecondition,
          absl::StrCat(path, ": cannot ", action, ": ",
                       std::generic_category().message(error))};
}

OwnedDescriptor::~OwnedDescriptor() {
  if (locked_) {
    LockHolders& holders = LockHolders::Get();
    const std::lock_guard lock(holders.mutex);
    // Closing is not enough while a child that has yet to run shares the file.
    if (holders.descriptors.erase(descriptor_) > 0) flock(descriptor_, LOCK_UN);
  }
  if (descriptor_ >= 0) close(descriptor_);
}

bool OwnedDescriptor::TryLock() {
  LockHolders& holders = LockHolders::Get();
  const std::lock_guard lock(holders.mutex);
  if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    return false;
  holders.descriptors.insert(descriptor_);
  return locked_ = true;
}

bool OwnedDescriptor::IsAt(const std::string& path) const {
  struct stat own = {};
  struct stat named = {};
  return fstat(descriptor_, &own) == 0 && stat(path.c_str(), &named) == 0 &&
         own.st_dev == named.st_dev && own.st_ino == named.st_ino;
}

absl::StatusOr<OwnedDescriptor> OpenDescriptor(const std::string& path,
                                               int flags) {
  const int descriptor = open(path.c_str(), flags | O_CLOEXEC, 0666);
  if (descriptor < 0) return FileError(path, "open it");
  return OwnedDescriptor(descriptor);
}

absl::StatusOr<OwnedDescriptor> OpenForOneWriter(const std::string& path) {
  if (std::error_code ignored; std::filesystem::is_other(path, ignored))
    return Invalid(path, ": it is not a regular file; write to one");
  ISOFEED_ASSIGN_OR_RETURN(OwnedDescriptor file,
                           OpenDescriptor(path, O_RDWR | O_CREAT | O_APPEND));
  // Another writer may have replaced the file just before it was locked.
  if (!file.TryLock() || !file.IsAt(path))
    return Refused(path,
                   ": it is being written already; give each replica its own "
                   "file, and check that no two processes have one rank");
  return file;
}

absl::Status WriteAll(int descriptor, absl::string_view bytes,
                      const std::string& path) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return FileError(path, "write it");
    if (count > 0) bytes.remove_prefix(count);
  }
  return absl::OkStatus();
}

}  // namespace isofeed::internal
