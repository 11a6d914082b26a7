#include "src/store/http/bucket_upload.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <pugixml.hpp>
#include <sstream>
#include <utility>
#include <vector>

#include "src/base/descriptor.h"
#include "src/base/parallel_for.h"
#include "src/base/status.h"
#include "src/store/http/client.h"
#include "src/store/http/remote_file_system.h"
#include "src/store/http/url.h"

namespace isofeed::internal::http {

namespace {

class BucketUpload final : public WritableFile {
 public:
  BucketUpload(const BucketService& service, std::string path,
               uint64_t part_bytes, OwnedDescriptor spool,
               std::string spool_name)
      : service_(service),
        path_(std::move(path)),
        part_bytes_(part_bytes),
        spool_(std::move(spool)),
        spool_name_(std::move(spool_name)) {}

  absl::Status Append(std::string_view bytes) override {
    size_ += bytes.size();
    return WriteAll(spool_.get(), {bytes.data(), bytes.size()}, spool_name_);
  }

  absl::Status OverwriteStart(std::string_view bytes) override {
    if (lseek(spool_.get(), 0, SEEK_SET) != 0)
      return FileError(spool_name_, "write it");
    return WriteAll(spool_.get(), {bytes.data(), bytes.size()}, spool_name_);
  }

  absl::Status Commit() override {
    absl::Status status =
        size_ <= part_bytes_ ? Put({}, 0, size_).status() : UploadInParts();
    RemoteFileSystem::NoteChange(path_);
    return status;
  }

 private:
  using Query = std::map<std::string, std::string>;

  absl::StatusOr<Reply> Succeed(const BucketCall& call) const {
    ISOFEED_ASSIGN_OR_RETURN(Reply reply, SendToBucket(service_, call));
    if (reply.ok()) return reply;
    return Refused(path_, ": cannot write it, as the server answers ",
                   Summary(reply), "; ", FixForRefusal(service_, path_, reply));
  }

  absl::StatusOr<Reply> Put(Query query, uint64_t offset, uint64_t size) const {
    return Succeed({.path = path_,
                    .query = std::move(query),
                    .request = {.method = "PUT",
                                .upload = Upload{spool_.get(), offset, size}}});
  }

  // Gives the text of one element of the reply. A reply can report a passing
  // fault in its body, after a code of 200.
  absl::StatusOr<std::string> Post(Query query, std::string body,
                                   const char* element) const {
    std::string value;
    const auto judge = [&](const Reply& reply) {
      pugi::xml_document document;
      document.load_buffer(reply.body.data(), reply.body.size());
      value = document.document_element().child_value(element);
      return value.empty() ? absl::UnavailableError(Summary(reply))
                           : absl::OkStatus();
    };
    ISOFEED_RETURN_IF_ERROR(
        Succeed({.path = path_,
                 .query = std::move(query),
                 .request = {.method = "POST",
                             .headers = {"Content-Type: application/xml"},
                             .body = std::move(body)},
                 .judge = judge})
            .status());
    return value;
  }

  absl::Status UploadInParts() const {
    ISOFEED_ASSIGN_OR_RETURN(const std::string id,
                             Post({{"uploads", ""}}, "", "UploadId"));
    absl::Status status = SendParts(id);
    // Parts that are left behind would be charged for.
    if (!status.ok() && !absl::IsUnavailable(status))
      SendToBucket(service_, {.path = path_,
                              .query = {{"uploadId", id}},
                              .request = {.method = "DELETE"}})
          .IgnoreError();
    return status;
  }

  absl::Status SendParts(const std::string& id) const {
    constexpr uint64_t kMostParts = 10000;
    const uint64_t each = std::max(part_bytes_, size_ / kMostParts + 1);
    std::vector<std::string> tags((size_ + each - 1) / each);
    ISOFEED_RETURN_IF_ERROR(ParallelFor(tags.size(), [&](size_t i) {
      ISOFEED_ASSIGN_OR_RETURN(
          const Reply reply,
          Put({{"partNumber", absl::StrCat(i + 1)}, {"uploadId", id}}, i * each,
              std::min(each, size_ - i * each)));
      tags[i] = reply.Header("etag");
      return absl::OkStatus();
    }));
    pugi::xml_document document;
    pugi::xml_node list = document.append_child("CompleteMultipartUpload");
    for (size_t i = 0; i < tags.size(); ++i) {
      pugi::xml_node part = list.append_child("Part");
      part.append_child("PartNumber").text() = static_cast<unsigned>(i + 1);
      part.append_child("ETag").text() = tags[i].c_str();
    }
    std::ostringstream body;
    document.save(body, "", pugi::format_raw);
    return Post({{"uploadId", id}}, body.str(), "ETag").status();
  }

  const BucketService& service_;
  const std::string path_;
  const uint64_t part_bytes_;
  const OwnedDescriptor spool_;
  const std::string spool_name_;
  uint64_t size_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<WritableFile>> StartUpload(
    const BucketService& service, const std::string& path,
    uint64_t part_bytes) {
  if (SplitBucketPath(path).key.empty())
    return Invalid(path, ": is a bucket; give the path of an object in it");
  std::string folder = FirstVariable({"TMPDIR"});
  if (folder.empty()) folder = "/tmp";
  std::string name =
      absl::StrCat(path, ": its copy in TMPDIR, which is ", folder);
  std::string spool_path = folder + "/isofeed-upload-XXXXXX";
  OwnedDescriptor spool(mkostemp(spool_path.data(), O_CLOEXEC));
  if (spool.get() < 0) return Refused(FileError(name, "write it").message());
  unlink(spool_path.c_str());
  return std::make_unique<BucketUpload>(service, path, part_bytes,
                                        std::move(spool), std::move(name));
}

}  // namespace isofeed::internal::http
