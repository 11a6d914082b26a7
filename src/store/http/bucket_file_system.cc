#include <pugixml.hpp>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "src/base/status.h"
#include "src/store/http/bucket_service.h"
#include "src/store/http/bucket_upload.h"
#include "src/store/http/client.h"
#include "src/store/http/file_systems.h"
#include "src/store/http/object.h"
#include "src/store/http/remote_file_system.h"
#include "src/store/http/url.h"

namespace isofeed::internal::http {

namespace {

class BucketObject final : public ReadableFile {
 public:
  BucketObject(const BucketService& service, FileVersion version)
      : service_(service), version_(std::move(version)) {}

  absl::Status ReadAt(uint64_t offset, size_t size, void* out) const override {
    Download download = {size == 0 ? 0 : offset, size, static_cast<char*>(out),
                         [&](const Reply& reply) {
                           return CheckVersionInReply(version_, reply,
                                                      service_.tag_header);
                         }};
    BucketCall call = {.path = version_.path,
                       .name = version_.name,
                       .request = {.download = &download}};
    if (!version_.status.tag.empty() && !version_.expendable)
      call.request.headers = {service_.condition(version_.status.tag)};
    ISOFEED_ASSIGN_OR_RETURN(const Reply reply, SendToBucket(service_, call));
    if (reply.ok()) return absl::OkStatus();
    return ResultOfRead(version_, reply,
                        FixForRefusal(service_, version_.path, reply));
  }

 private:
  const BucketService& service_;
  const FileVersion version_;
};

class Buckets final : public RemoteFileSystem {
 public:
  explicit Buckets(const BucketService& service) : service_(service) {}

  std::unique_ptr<ReadableFile> Open(FileVersion version) override {
    return std::make_unique<BucketObject>(service_, std::move(version));
  }

  absl::StatusOr<std::unique_ptr<WritableFile>> Replace(
      const std::string& path) override {
    return StartUpload(service_, path);
  }

  void Remove(const std::string& path) override {
    // A whole bucket is never emptied.
    if (SplitBucketPath(path).key.empty()) return;
    const std::string normal = NormalRemotePath(path);
    const auto remove = [&](const std::string& object) {
      return SendToBucket(service_,
                          {.path = object, .request = {.method = "DELETE"}})
          .ok();
    };
    bool reachable = remove(normal);
    for (std::string token; reachable;) {
      const ListingPage page =
          FetchPage(normal, "", /*deep=*/true, token).value_or(ListingPage());
      for (const ListedEntry& entry : page.entries) {
        // A key with ".." in it would name an object outside the folder.
        const std::string object = absl::StrCat(normal, "/", entry.path);
        if (entry.status.kind == FileStatus::Kind::kFile &&
            NormalRemotePath(object) == object)
          reachable = reachable && remove(object);
      }
      if (page.next.empty() || page.next == token) break;
      token = page.next;
    }
    NoteChange(normal);
  }

 private:
  absl::StatusOr<FileStatus> FetchStatus(const std::string& path) override {
    const bool is_bucket = SplitBucketPath(path).key.empty();
    Reply head;
    if (!is_bucket) {
      ISOFEED_ASSIGN_OR_RETURN(
          head, SendToBucket(service_,
                             {.path = path, .request = {.method = "HEAD"}}));
    }
    if (head.ok()) {
      absl::StatusOr<FileStatus> status =
          StatusInReply(path, head, service_.tag_header);
      ISOFEED_RETURN_IF_ERROR(At(status.status(), path));
      if (status->size > 0) return status;
      // Some tools mark a folder with an empty object of the same name.
      const absl::StatusOr<bool> marks_folder = HasKeysBelow(path);
      if (absl::IsUnavailable(marks_folder.status()))
        return marks_folder.status();
      if (!marks_folder.value_or(false)) return status;
      return FileStatus{.kind = FileStatus::Kind::kFolder};
    }
    // A listing's refusal also says more than that of HEAD, which has no body.
    const absl::StatusOr<bool> is_folder = HasKeysBelow(path);
    if (is_folder.ok() && (*is_folder || is_bucket))
      return FileStatus{.kind = FileStatus::Kind::kFolder};
    ISOFEED_RETURN_IF_ERROR(is_folder.status());
    return ErrorOfReply(path, head, FixForRefusal(service_, path, head));
  }

  absl::StatusOr<bool> HasKeysBelow(const std::string& path) {
    std::string token;
    // A page may be empty and yet not the last.
    for (int pages = 0; pages < 100; ++pages) {
      bool any = false;
      ISOFEED_ASSIGN_OR_RETURN(
          const ListingPage page,
          ListKeys(path, "", token, {{"max-keys", "1"}}, any));
      if (any || page.next.empty()) return any;
      token = page.next;
    }
    return true;
  }

  absl::StatusOr<ListingPage> FetchPage(const std::string& folder,
                                        const std::string& prefix, bool deep,
                                        const std::string& token) override {
    std::map<std::string, std::string> query;
    if (!deep) query["delimiter"] = "/";
    bool any = false;
    return ListKeys(folder, prefix, token, std::move(query), any);
  }

  // `any` says whether there was a key, even if only the folder's own marker.
  absl::StatusOr<ListingPage> ListKeys(const std::string& folder,
                                       const std::string& prefix,
                                       const std::string& token,
                                       std::map<std::string, std::string> query,
                                       bool& any) {
    std::string base = SplitBucketPath(folder).key;
    if (!base.empty()) base += '/';
    query.insert({{"list-type", "2"},
                  {"encoding-type", "url"},
                  {"prefix", base + prefix}});
    if (!token.empty()) query["continuation-token"] = token;
    pugi::xml_document document;
    const auto parse = [&](const Reply& reply) {
      const bool parsed =
          document.load_buffer(reply.body.data(), reply.body.size());
      if (parsed && document.child("ListBucketResult")) return absl::OkStatus();
      return !parsed && absl::StrContains(reply.body, "<ListBucketResult")
                 ? absl::UnavailableError("the listing was cut short")
                 : NotAListing();
    };
    ISOFEED_ASSIGN_OR_RETURN(const Reply reply,
                             SendToBucket(service_, {.path = folder,
                                                     .to_bucket = true,
                                                     .query = std::move(query),
                                                     .judge = parse}));
    // A missing bucket must not pass for a folder that is yet to be made.
    if (!reply.ok())
      return Refused(
          ErrorOfReply(folder, reply, FixForRefusal(service_, folder, reply))
              .message());
    const pugi::xml_node result = document.child("ListBucketResult");
    any = result.child("Contents") || result.child("CommonPrefixes");
    absl::StatusOr<ListingPage> page = PageOf(result, folder, base);
    ISOFEED_RETURN_IF_ERROR(At(page.status(), folder));
    return page;
  }

  static absl::Status NotAListing() {
    return Refused(
        "the server's reply is not a listing of the kind ListObjectsV2; check "
        "that the endpoint is that of the store's API");
  }

  // `base` is the start that all the folder's keys share.
  absl::StatusOr<ListingPage> PageOf(const pugi::xml_node& result,
                                     const std::string& folder,
                                     const std::string& base) const {
    const bool encoded =
        std::string_view(result.child_value("EncodingType")) == "url";
    ListingPage page = {.entries = {}, .next = "", .sorted = true};
    for (const pugi::xml_node& node : result.children()) {
      const std::string_view kind = node.name();
      if (kind != "Contents" && kind != "CommonPrefixes") continue;
      std::string key = node.child_value(kind == "Contents" ? "Key" : "Prefix");
      if (encoded) key = PercentDecode(absl::StrReplaceAll(key, {{"+", " "}}));
      if (!key.starts_with(base)) return NotAListing();
      key.erase(0, base.size());
      if (key.empty()) continue;
      if (key.ends_with('/')) {
        key.pop_back();
        page.entries.push_back({key, {.kind = FileStatus::Kind::kFolder}});
        continue;
      }
      uint64_t size = 0;
      absl::Time modified;
      const std::string tag = node.child_value(service_.tag_element);
      if (tag.empty() || !absl::SimpleAtoi(node.child_value("Size"), &size) ||
          !absl::ParseTime(absl::RFC3339_full, node.child_value("LastModified"),
                           &modified, nullptr))
        return NotAListing();
      page.entries.push_back(
          {key, StatusOfObject(absl::StrCat(folder, "/", key), size, modified,
                               tag)});
    }
    if (result.child("IsTruncated").text().as_bool()) {
      page.next = result.child_value("NextContinuationToken");
      if (page.next.empty()) return NotAListing();
    }
    return page;
  }

  const BucketService& service_;
};

}  // namespace

FileSystem& S3FileSystem() {
  static auto& s3 = *new Buckets(S3Service());
  return s3;
}

FileSystem& GcsFileSystem() {
  static auto& gcs = *new Buckets(GcsService());
  return gcs;
}

}  // namespace isofeed::internal::http
