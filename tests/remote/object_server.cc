#include "tests/remote/object_server.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cinttypes>
#include <filesystem>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/time/time.h"
#include "src/base/clock.h"
#include "src/base/whole_file.h"
#include "src/store/http/url.h"
#include "src/store/stamp.h"

namespace isofeed {

namespace {

namespace fs = std::filesystem;

HttpReply ErrorReply(int code, const std::string& name) {
  return {code, {}, absl::StrCat("<Error><Code>", name, "</Code></Error>")};
}

std::string GenerationOf(const struct stat& info) {
  return absl::StrCat(internal::Stamp()
                          .With(info.st_ino)
                          .With(info.st_size)
                          .With(internal::NanosecondsOf(info.st_ctim))
                          .low >>
                      1);
}

std::string TimeOf(const struct stat& info, const char* format) {
  return absl::FormatTime(format, absl::TimeFromTimespec(info.st_mtim),
                          absl::UTCTimeZone());
}

std::string InListing(const std::string& key) {
  return absl::StrReplaceAll(internal::http::PercentEncode(key, "/ "),
                             {{" ", "+"}});
}

HttpReply ListBucket(const std::string& bucket, const HttpRequest& request,
                     size_t keys_in_page) {
  const std::string prefix = request.Parameter("prefix");
  const bool shallow = request.query.contains("delimiter");
  if (request.query.contains("max-keys"))
    keys_in_page = std::stoul(request.Parameter("max-keys"));
  std::set<std::string> keys;
  std::error_code error;
  for (fs::recursive_directory_iterator
           entry(bucket + "/" + prefix.substr(0, prefix.rfind('/') + 1), error),
       end;
       entry != end; entry.increment(error)) {
    std::string key = entry->path().string().substr(bucket.size() + 1);
    if (!key.starts_with(prefix) || !entry->is_regular_file(error)) continue;
    const size_t slash = key.find('/', prefix.size());
    if (shallow && slash != std::string::npos) key.resize(slash + 1);
    keys.insert(std::move(key));
  }
  std::string body = "<ListBucketResult><EncodingType>url</EncodingType>";
  auto key = keys.upper_bound(
      internal::http::PercentDecode(request.Parameter("continuation-token")));
  for (size_t count = 0; key != keys.end() && count < keys_in_page;
       ++key, ++count) {
    struct stat info = {};
    if (key->ends_with('/')) {
      absl::StrAppend(&body, "<CommonPrefixes><Prefix>", InListing(*key),
                      "</Prefix></CommonPrefixes>");
    } else if (stat((bucket + "/" + *key).c_str(), &info) == 0) {
      absl::StrAppend(&body, "<Contents><Key>", InListing(*key), "</Key><Size>",
                      info.st_size, "</Size><LastModified>",
                      TimeOf(info, "%Y-%m-%dT%H:%M:%E3SZ"),
                      "</LastModified><ETag>&quot;e", GenerationOf(info),
                      "&quot;</ETag><Generation>", GenerationOf(info),
                      "</Generation></Contents>");
    }
  }
  if (key != keys.end())
    absl::StrAppend(&body,
                    "<IsTruncated>true</IsTruncated><NextContinuationToken>",
                    internal::http::PercentEncode(*std::prev(key), "/"),
                    "</NextContinuationToken>");
  return {200, {}, body + "</ListBucketResult>"};
}

HttpReply GetObject(const std::string& path, const HttpRequest& request) {
  const internal::OwnedDescriptor file(
      open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat info = {};
  if (fstat(file.get(), &info) != 0 || !S_ISREG(info.st_mode))
    return ErrorReply(404, "NoSuchKey");
  const std::string generation = GenerationOf(info);
  const std::string tag = absl::StrCat("\"e", generation, "\"");
  for (const auto& [header, value] :
       {std::pair{"if-match", tag},
        {"x-goog-if-generation-match", generation}}) {
    if (request.headers.contains(header) && request.Header(header) != value)
      return ErrorReply(412, "PreconditionFailed");
  }
  HttpReply reply = {
      200,
      {{"ETag", tag},
       {"x-goog-generation", generation},
       {"Last-Modified", TimeOf(info, "%a, %d %b %Y %H:%M:%S GMT")}}};
  const uint64_t size = info.st_size;
  uint64_t first = 0;
  uint64_t last = size - 1;
  if (std::sscanf(request.Header("range").c_str(), "bytes=%" SCNu64 "-%" SCNu64,
                  &first, &last) > 0) {
    if (first >= size) return ErrorReply(416, "InvalidRange");
    last = std::min(last, size - 1);
    reply.code = 206;
    reply.headers["Content-Range"] =
        absl::StrCat("bytes ", first, "-", last, "/", size);
  }
  reply.headers["Content-Length"] = absl::StrCat(last + 1 - first);
  if (request.method == "HEAD") return reply;
  reply.body.resize(last + 1 - first);
  if (pread(file.get(), reply.body.data(), reply.body.size(), first) !=
      reply.body.size())
    return ErrorReply(500, "InternalError");
  return reply;
}

}  // namespace

HttpReply ServeFolder(const std::string& folder, const HttpRequest& request,
                      size_t keys_in_page) {
  const std::string path = folder + request.path;
  const std::string bucket =
      folder + request.path.substr(0, request.path.find('/', 1));
  std::error_code ignored;
  if (absl::StrContains(request.path + "/" + request.Parameter("prefix"),
                        "/../"))
    return ErrorReply(400, "InvalidURI");
  if (request.query.contains("list-type")) {
    return fs::is_directory(bucket, ignored)
               ? ListBucket(bucket, request, keys_in_page)
               : ErrorReply(404, "NoSuchBucket");
  }
  if (request.method == "GET" || request.method == "HEAD")
    return GetObject(path, request);
  if (request.method == "DELETE") {
    unlink(path.c_str());
    return {204};
  }
  if (request.method != "PUT") return ErrorReply(501, "NotImplemented");
  if (!fs::is_directory(bucket, ignored))
    return ErrorReply(404, "NoSuchBucket");
  fs::create_directories(fs::path(path).parent_path(), ignored);
  return internal::ReplaceFile(path, request.body).ok()
             ? HttpReply()
             : ErrorReply(400, "InvalidRequest");
}

ObjectServer::ObjectServer(std::string folder)
    : folder_(std::move(folder)),
      http_([this](const HttpRequest& request) { return Answer(request); }),
      environment_(http_.url()) {}

void ObjectServer::SetEditor(Editor editor) {
  const std::lock_guard lock(mutex_);
  editor_ = std::move(editor);
}

HttpReply ObjectServer::Answer(const HttpRequest& request) {
  HttpReply reply = ServeFolder(folder_, request, keys_in_page_);
  const std::lock_guard lock(mutex_);
  if (editor_) editor_(request, reply);
  return reply;
}

}  // namespace isofeed
