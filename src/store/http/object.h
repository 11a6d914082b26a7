#ifndef ISOFEED_SRC_STORE_HTTP_OBJECT_H_
#define ISOFEED_SRC_STORE_HTTP_OBJECT_H_

// The versions of remote objects.

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "src/store/file_system.h"
#include "src/store/http/message.h"

namespace isofeed::internal::http {

// The most that is read from a server that ignores Range. Each read then starts
// at the object's first byte.
inline constexpr uint64_t kMostBytesWithoutRanges = 32 << 20;

std::optional<absl::Time> ParseHttpDate(const std::string& text);

// The same for one version of an object on every machine, whether a listing or
// a request for the object itself gave the facts.
//  - The modification time is cut to whole seconds, as headers and the tools
//    that copy a bucket have it. If there is none, the tag stands in for it.
//  - The time of change is a hash of the tag, and the inode one of `place`. So
//    an object that is replaced looks like a file that was written to.
FileStatus StatusOfObject(const std::string& place, uint64_t size,
                          std::optional<absl::Time> modified, std::string tag);

// The status that a successful reply shows. It fails if that has no size or no
// version. `tag_header` names the header that holds the tag.
absl::StatusOr<FileStatus> StatusInReply(const std::string& place,
                                         const Reply& reply,
                                         const std::string& tag_header);

// Fails unless a successful reply is from the version that was opened, and can
// be used to read a range. The error does not name the object.
absl::Status CheckVersionInReply(const FileVersion& version, const Reply& reply,
                                 const std::string& tag_header);

// The error for an object that is no longer as it was opened. It does not name
// the object.
absl::Status ChangedObjectError(const FileVersion& version, const char* how);

// The result of a read that got this reply. `fix` is for a refusal.
absl::Status ResultOfRead(const FileVersion& version, const Reply& reply,
                          const std::string& fix);

}  // namespace isofeed::internal::http

#endif  // ISOFEED_SRC_STORE_HTTP_OBJECT_H_
