#include <utility>

#include "src/base/status.h"
#include "src/store/http/client.h"
#include "src/store/http/file_systems.h"
#include "src/store/http/object.h"
#include "src/store/http/remote_file_system.h"
#include "src/store/http/signed_urls.h"

namespace isofeed::internal::http {

namespace {

constexpr char kCheckTheUrl[] =
    "check the URL, and give it anew if it is signed, as a signature expires "
    "and is never stored";

absl::StatusOr<Reply> GetFromWeb(const std::string& path,
                                 const std::string& name, Download& download) {
  return Send({name, [&]() -> absl::StatusOr<Request> {
                 ISOFEED_ASSIGN_OR_RETURN(Request request,
                                          RequestWithSecrets(path));
                 request.headers = {"Accept-Encoding: identity"};
                 request.download = &download;
                 return request;
               }});
}

// Each reply's version is compared with the one that was opened. That works
// even where If-Match does not, as with weak ETags or none.
class WebObject final : public ReadableFile {
 public:
  explicit WebObject(FileVersion version) : version_(std::move(version)) {}

  absl::Status ReadAt(uint64_t offset, size_t size, void* out) const override {
    Download download = {size == 0 ? 0 : offset, size, static_cast<char*>(out),
                         [&](const Reply& reply) {
                           return CheckVersionInReply(version_, reply, "etag");
                         }};
    ISOFEED_ASSIGN_OR_RETURN(
        const Reply reply, GetFromWeb(version_.path, version_.name, download));
    return ResultOfRead(version_, reply, kCheckTheUrl);
  }

 private:
  const FileVersion version_;
};

class Web final : public RemoteFileSystem {
 public:
  bool can_list() const override { return false; }

  std::unique_ptr<ReadableFile> Open(FileVersion version) override {
    return std::make_unique<WebObject>(std::move(version));
  }

 private:
  // It asks for the first byte, because a signed URL allows no HEAD.
  absl::StatusOr<FileStatus> FetchStatus(const std::string& path) override {
    Download download = {
        .check = [](const Reply&) { return absl::OkStatus(); }};
    ISOFEED_ASSIGN_OR_RETURN(const Reply reply,
                             GetFromWeb(path, path, download));
    if (reply.code == 416)
      return StatusOfObject(path, 0, std::nullopt, "empty");
    if (!reply.ok()) {
      const absl::Status error = ErrorOfReply(path, reply, kCheckTheUrl);
      // Stores answer 403 for an object that is missing.
      return reply.code == 403 ? absl::NotFoundError(error.message()) : error;
    }
    absl::StatusOr<FileStatus> status = StatusInReply(path, reply, "etag");
    ISOFEED_RETURN_IF_ERROR(At(status.status(), path));
    return status;
  }

  absl::StatusOr<ListingPage> FetchPage(const std::string& folder,
                                        const std::string& /*prefix*/,
                                        bool /*deep*/,
                                        const std::string& /*token*/) override {
    return Invalid(folder,
                   ": a web server's folders cannot be listed; name the files, "
                   "with braces such as {000..127} if they are many");
  }
};

}  // namespace

FileSystem& WebFileSystem() {
  static auto& web = *new Web;
  return web;
}

}  // namespace isofeed::internal::http
