#ifndef ISOFEED_SRC_BASE_DESCRIPTOR_H_
#define ISOFEED_SRC_BASE_DESCRIPTOR_H_

#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace isofeed::internal {

// "path: cannot ACTION: what errno says". It is never a maskable error.
absl::Status FileError(const std::string& path, absl::string_view action);

// Closes a file descriptor when it goes.
class OwnedDescriptor {
 public:
  explicit OwnedDescriptor(int descriptor = -1) : descriptor_(descriptor) {}
  OwnedDescriptor(OwnedDescriptor&& other) noexcept
      : descriptor_(std::exchange(other.descriptor_, -1)),
        locked_(std::exchange(other.locked_, false)) {}
  OwnedDescriptor& operator=(OwnedDescriptor&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    std::swap(locked_, other.locked_);
    return *this;
  }
  ~OwnedDescriptor();

  int get() const { return descriptor_; }
  // Requires that TryLock was not called.
  int Release() { return std::exchange(descriptor_, -1); }

  // Locks the file for as long as this object lives, or returns false if it is
  // locked already. A child of fork inherits neither the lock nor the open
  // file. Some network file systems have no locks, and there it returns true.
  bool TryLock();

  // Whether `path` still leads to this file.
  bool IsAt(const std::string& path) const;

 private:
  int descriptor_;
  bool locked_ = false;
};

// Opens with the flags of open(2).
absl::StatusOr<OwnedDescriptor> OpenDescriptor(const std::string& path,
                                               int flags);

// Opens or creates a file to read and append to, and fails if another process
// has it open in this way.
absl::StatusOr<OwnedDescriptor> OpenForOneWriter(const std::string& path);

// Writes all of `bytes` at the descriptor's position.
absl::Status WriteAll(int descriptor, absl::string_view bytes,
                      const std::string& path);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_BASE_DESCRIPTOR_H_
