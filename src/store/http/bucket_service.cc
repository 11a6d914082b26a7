#include "src/store/http/bucket_service.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "src/base/fork.h"
#include "src/base/status.h"
#include "src/store/bytes.h"
#include "src/store/file_system.h"
#include "src/store/http/aws_settings.h"
#include "src/store/http/client.h"
#include "src/store/http/url.h"

namespace isofeed::internal::http {

namespace {

// The regions that S3 has named for buckets.
struct BucketRegions {
  std::mutex mutex;
  std::map<std::string, std::string> regions ABSL_GUARDED_BY(mutex);
};

// These go into a host's name, where other characters could name another host.
bool IsPlainName(const std::string& name, std::string_view punctuation) {
  return !name.empty() && std::ranges::all_of(name, [&](char c) {
    return absl::ascii_isalnum(c) || punctuation.find(c) != std::string::npos;
  });
}

absl::StatusOr<BucketAccess> AccessToS3(const std::string& bucket) {
  ISOFEED_ASSIGN_OR_RETURN(AwsSettings settings, CurrentAwsSettings());
  {
    BucketRegions& known = PerProcess<BucketRegions>();
    const std::lock_guard lock(known.mutex);
    const auto found = known.regions.find(bucket);
    if (found != known.regions.end()) settings.region = found->second;
  }
  if (!IsPlainName(settings.region, "-_"))
    return Invalid("the region is ", QuoteBytes(settings.region),
                   "; set AWS_REGION to one such as us-east-1");
  // AWS's certificates do not cover a host for a bucket with a dot in its name.
  const bool in_host =
      settings.addressing_style == "virtual" ||
      (settings.addressing_style != "path" && settings.endpoint.empty() &&
       IsPlainName(bucket, "-") && bucket == absl::AsciiStrToLower(bucket));
  std::string url =
      settings.endpoint.empty()
          ? absl::StrCat("https://s3.", settings.region, ".amazonaws.com",
                         settings.region.starts_with("cn-") ? ".cn" : "")
          : std::string(absl::StripSuffix(settings.endpoint, "/"));
  if (!url.starts_with("https://") && !url.starts_with("http://"))
    return Invalid(
        "the endpoint of S3 is not a URL; give AWS_ENDPOINT_URL as "
        "https://HOST:PORT");
  if (in_host) {
    url.insert(url.find("://") + 3, bucket + ".");
  } else {
    absl::StrAppend(&url, "/", bucket);
  }
  return BucketAccess{url, std::move(settings.credentials), settings.region};
}

absl::StatusOr<BucketAccess> AccessToGcs(const std::string& bucket) {
  constexpr char kToken[] = "GOOGLE_OAUTH_ACCESS_TOKEN";
  constexpr char kCommand[] = "ISOFEED_GCS_TOKEN_COMMAND";
  std::string endpoint = FirstVariable({"STORAGE_EMULATOR_HOST"});
  if (endpoint.empty()) endpoint = "https://storage.googleapis.com";
  if (!absl::StrContains(endpoint, "://")) endpoint = "http://" + endpoint;
  const std::string token = FirstVariable({kToken});
  const std::string command = FirstVariable({kCommand});
  const auto load = [=]() -> absl::StatusOr<Secret> {
    if (command.empty())
      return Secret{.token = token, .source = token.empty() ? "" : kToken};
    ISOFEED_ASSIGN_OR_RETURN(std::string output,
                             OutputOfCommand(command, kCommand));
    absl::StripAsciiWhitespace(&output);
    if (output.empty() || std::ranges::any_of(output, absl::ascii_isspace))
      return Invalid(kCommand,
                     " did not print a token; it must print that alone");
    return Secret{.token = output, .source = kCommand};
  };
  return BucketAccess{
      absl::StrCat(absl::StripSuffix(endpoint, "/"), "/", bucket),
      {absl::StrCat("gcs\n", token, "\n", command), load},
      ""};
}

// libcurl signs the path and query as they stand, so they must already be in
// the canonical form: fully encoded, sorted, and with "=" after each name.
Request CompleteRequest(const BucketCall& call, const std::string& key,
                        const BucketAccess& access, const Secret& secret) {
  Request request = call.request;
  request.url = absl::StrCat(access.url, "/",
                             call.to_bucket ? "" : PercentEncode(key, "/"));
  const char* separator = "?";
  for (const auto& [name, value] : call.query)
    absl::StrAppend(&request.url, std::exchange(separator, "&"), name, "=",
                    PercentEncode(value));
  Proof& proof = request.proof;
  if (access.aws_region.empty()) {
    // Otherwise Google expands an object that is stored with a Content-Encoding
    // of gzip, and ignores Range.
    if (request.download != nullptr || request.method == "HEAD")
      request.headers.emplace_back("Accept-Encoding: gzip");
    if (!secret.token.empty())
      proof.headers = {"Authorization: Bearer " + secret.token};
  } else if (!secret.key_id.empty()) {
    proof = {{"x-amz-content-sha256: UNSIGNED-PAYLOAD"},
             secret.key_id,
             secret.key,
             access.aws_region};
    if (!secret.token.empty())
      proof.headers.push_back("x-amz-security-token: " + secret.token);
  }
  return request;
}

}  // namespace

BucketAndKey SplitBucketPath(const std::string& path) {
  const std::string normal = NormalRemotePath(path);
  const size_t start = normal.find("://") + 3;
  const size_t slash = normal.find('/', start);
  return {normal.substr(start, slash - start),
          slash == std::string::npos ? "" : normal.substr(slash + 1)};
}

const BucketService& S3Service() {
  static constexpr BucketService kService = {
      .access = AccessToS3,
      .tag_header = "etag",
      .tag_element = "ETag",
      .condition =
          [](const std::string& tag) { return "If-Match: \"" + tag + "\""; },
      .how_to_log_in =
          "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE (a "
          "machine's or pod's role needs a profile with a credential_process)",
      .rights = "s3:GetObject and s3:ListBucket"};
  return kService;
}

const BucketService& GcsService() {
  static constexpr BucketService kService = {
      .access = AccessToGcs,
      .tag_header = "x-goog-generation",
      .tag_element = "Generation",
      .condition =
          [](const std::string& tag) {
            return "x-goog-if-generation-match: " + tag;
          },
      .how_to_log_in =
          "set ISOFEED_GCS_TOKEN_COMMAND to \"gcloud auth print-access-token\"",
      .rights = "storage.objects.get and storage.objects.list"};
  return kService;
}

absl::StatusOr<Reply> SendToBucket(const BucketService& service,
                                   const BucketCall& call) {
  const BucketAndKey place = SplitBucketPath(call.path);
  const std::string& name = call.name.empty() ? call.path : call.name;
  if (!IsPlainName(place.bucket, "-_."))
    return Invalid(name, ": ", QuoteBytes(place.bucket),
                   " is not a bucket's name; give a path such as ",
                   call.path.substr(0, call.path.find(':')), "://bucket/key");
  BucketAccess access;
  SecretPtr secret;
  int corrections_left = 3;
  const auto request = [&]() -> absl::StatusOr<Request> {
    ISOFEED_ASSIGN_OR_RETURN(access, service.access(place.bucket));
    ISOFEED_ASSIGN_OR_RETURN(secret, CurrentSecret(access.credentials));
    return CompleteRequest(call, place.key, access, *secret);
  };
  const auto judge = [&](const Reply& reply) -> absl::Status {
    if (reply.ok()) return call.judge ? call.judge(reply) : absl::OkStatus();
    if (corrections_left-- <= 0) return absl::OkStatus();
    const std::string region = reply.Header("x-amz-bucket-region");
    if (!access.aws_region.empty() && region != access.aws_region &&
        IsPlainName(region, "-_")) {
      BucketRegions& known = PerProcess<BucketRegions>();
      const std::lock_guard lock(known.mutex);
      known.regions[place.bucket] = region;
      return absl::UnavailableError("the bucket is in another region");
    }
    // S3 answers 400 to a token that has expired.
    if (reply.code != 400 && reply.code != 401 && reply.code != 403)
      return absl::OkStatus();
    ISOFEED_ASSIGN_OR_RETURN(const bool renewed,
                             RenewSecret(access.credentials, *secret));
    return renewed ? absl::UnavailableError(Summary(reply)) : absl::OkStatus();
  };
  return Send({name, request, judge});
}

std::string FixForRefusal(const BucketService& service, const std::string& path,
                          const Reply& reply) {
  const std::string summary = Summary(reply);
  if (summary.ends_with("RequestTimeTooSkewed"))
    return "set this machine's clock right";
  if (summary.ends_with("InvalidObjectState"))
    return "restore the object from its archive";
  const absl::StatusOr<BucketAccess> access =
      service.access(SplitBucketPath(path).bucket);
  if (!access.ok()) return std::string(access.status().message());
  if (reply.code != 400 && reply.code != 401 && reply.code != 403)
    return absl::StrCat("check the path, and that ", OriginOf(access->url),
                        " is the right endpoint");
  const SecretPtr secret = CurrentSecret(access->credentials).value_or(nullptr);
  if (secret == nullptr || secret->source.empty())
    return absl::StrCat("no credentials were found, so ",
                        service.how_to_log_in);
  return absl::StrCat("check that the credentials from ", secret->source,
                      " are current, and have the rights for this (reading "
                      "takes ",
                      service.rights, ")");
}

}  // namespace isofeed::internal::http
