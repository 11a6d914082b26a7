#include "src/store/http/object.h"

#include <utility>

#include "src/base/status.h"
#include "src/store/http/client.h"
#include "src/store/stamp.h"

namespace isofeed::internal::http {

namespace {

// It is above zero, as zero means that a fact is not known.
int64_t NumberFor(const std::string& text) {
  return static_cast<int64_t>(Stamp().With(text).low >> 2) + 1;
}

absl::Status CheckUsable(const ContentRange& range) {
  if (!range.total.has_value())
    return Refused(
        "the server does not say how large it is; copy it to a disk, or serve "
        "it as a plain file");
  if (!range.partial && *range.total > kMostBytesWithoutRanges)
    return Refused("the server ignores Range headers, and at ", *range.total,
                   " bytes it is over the limit of ",
                   kMostBytesWithoutRanges >> 20,
                   " MiB for such a server; copy it to a disk, or use a server "
                   "that sends ranges, such as nginx");
  return absl::OkStatus();
}

}  // namespace

std::optional<absl::Time> ParseHttpDate(const std::string& text) {
  // absl::ParseTime would read the names of months in the program's locale.
  constexpr std::string_view kMonths = "JanFebMarAprMayJunJulAugSepOctNovDec";
  if (text.size() != 29) return std::nullopt;  // Sun, 06 Nov 1994 08:49:37 GMT
  const size_t month = kMonths.find(text.substr(8, 3));
  absl::Time time;
  if (month % 3 != 0 || month == std::string_view::npos ||
      !absl::ParseTime(
          "%d %m %Y %H:%M:%S GMT",
          absl::StrCat(text.substr(5, 3), month / 3 + 1, text.substr(11)),
          &time, nullptr))
    return std::nullopt;
  return time;
}

FileStatus StatusOfObject(const std::string& place, uint64_t size,
                          std::optional<absl::Time> modified, std::string tag) {
  // Some stores quote an ETag in headers but not in listings.
  std::erase(tag, '"');
  return {.size = size,
          .modified_ns = modified.has_value()
                             ? absl::ToUnixNanos(absl::FromUnixSeconds(
                                   absl::ToUnixSeconds(*modified)))
                             : NumberFor(tag),
          .changed_ns = NumberFor(tag),
          .inode = static_cast<uint64_t>(NumberFor(place)),
          .tag = tag};
}

absl::StatusOr<FileStatus> StatusInReply(const std::string& place,
                                         const Reply& reply,
                                         const std::string& tag_header) {
  const ContentRange range = ContentRangeOf(reply);
  if (!range.total.has_value()) return CheckUsable(range);
  const std::string tag = reply.Header(tag_header);
  const std::string date = reply.Header("last-modified");
  if (tag.empty() && date.empty())
    return Refused(
        "the server gives it neither an ETag nor a Last-Modified time, so a "
        "change could not be noticed; check that it is a file and not a page, "
        "or copy it to a disk");
  return StatusOfObject(place, *range.total, ParseHttpDate(date),
                        tag.empty() ? date : tag);
}

absl::Status CheckVersionInReply(const FileVersion& version, const Reply& reply,
                                 const std::string& tag_header) {
  const ContentRange range = ContentRangeOf(reply);
  ISOFEED_RETURN_IF_ERROR(CheckUsable(range));
  const FileStatus& then = version.status;
  if (range.total != then.size) return ChangedObjectError(version, "changed");
  // A derived file that another task has stored again has the same bytes, and
  // its checksums would show it if it had not.
  if (tag_header.empty() || version.expendable) return absl::OkStatus();
  ISOFEED_ASSIGN_OR_RETURN(const FileStatus now,
                           StatusInReply("", reply, tag_header));
  // A source of millions of files may keep only their sizes and times.
  const bool same = then.changed_ns != 0 ? now.changed_ns == then.changed_ns
                                         : now.modified_ns == then.modified_ns;
  return same ? absl::OkStatus() : ChangedObjectError(version, "changed");
}

absl::Status ChangedObjectError(const FileVersion& version, const char* how) {
  if (version.expendable)
    return Refused("its derived file ", version.path, " ", how,
                   " while in use; resume, and it is made again");
  return Refused(how, " while in use; restore ", version.path, " and resume");
}

absl::Status ResultOfRead(const FileVersion& version, const Reply& reply,
                          const std::string& fix) {
  // An empty object has no range to send.
  if (reply.ok() || (reply.code == 416 && version.status.size == 0))
    return absl::OkStatus();
  if (reply.code == 404 || reply.code == 410)
    return At(ChangedObjectError(version, "vanished"), version.name);
  if (reply.code == 412 || reply.code == 416)
    return At(ChangedObjectError(version, "changed"), version.name);
  return ErrorOfReply(version.name, reply, fix);
}

}  // namespace isofeed::internal::http
