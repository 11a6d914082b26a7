#include "src/store/http/signed_urls.h"

#include <pthread.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "src/base/status.h"
#include "src/store/braces.h"
#include "src/store/file_system.h"
#include "src/store/http/url.h"
#include "src/store/stamp.h"

namespace isofeed::internal::http {

namespace {

constexpr char kQueryMark[] = "query-";

struct UrlParts {
  // With "://".
  std::string scheme;
  std::string user;
  std::string host_and_path;
  std::string query;
};

// A child of fork keeps these, as it may go on reading its parent's sources.
struct HiddenSecrets {
  static HiddenSecrets& Get() {
    static HiddenSecrets* const hidden = [] {
      const auto unlock = [] { Get().mutex.unlock(); };
      pthread_atfork([] { Get().mutex.lock(); }, unlock, unlock);
      return new HiddenSecrets;
    }();
    return *hidden;
  }

  std::mutex mutex;
  std::map<std::string, UrlParts> by_path ABSL_GUARDED_BY(mutex);
};

UrlParts SplitUrl(const std::string& url) {
  const size_t start = url.find("://") + 3;
  const std::pair<std::string, std::string> sides = absl::StrSplit(
      url.substr(start, url.find('#') - start), absl::MaxSplits('?', 1));
  const size_t at = sides.first.rfind('@', sides.first.find('/'));
  return {url.substr(0, start),
          at == std::string::npos ? "" : sides.first.substr(0, at),
          sides.first.substr(at + 1), sides.second};
}

bool HasQueryMark(const UrlParts& url) {
  return url.user.starts_with(kQueryMark) && !absl::StrContains(url.user, ':');
}

// The parameters of S3, Google Cloud Storage, CloudFront and Azure, and the
// usual names of tokens.
bool IsPartOfSignature(const std::string& name) {
  constexpr std::string_view kNames[] = {"access_token", "awsaccesskeyid",
                                         "expires",      "googleaccessid",
                                         "key-pair-id",  "password",
                                         "policy",       "se",
                                         "si",           "sig",
                                         "signature",    "sip",
                                         "ske",          "skoid",
                                         "sks",          "skt",
                                         "sktid",        "skv",
                                         "sp",           "spr",
                                         "sr",           "srt",
                                         "ss",           "st",
                                         "sv",           "token"};
  return name.starts_with("x-amz-") || name.starts_with("x-goog-") ||
         std::ranges::count(kNames, name) > 0;
}

bool HasSecrets(const std::string& path) {
  if (!path.starts_with("https://") && !path.starts_with("http://"))
    return false;
  const UrlParts url = SplitUrl(path);
  return !url.query.empty() || (!url.user.empty() && !HasQueryMark(url));
}

}  // namespace

std::string HideSecrets(const std::string& path) {
  if (!HasScheme(path)) return path;
  const UrlParts url = SplitUrl(path);
  // These two will be refused, with a message that shows the path.
  if (!HasKnownScheme(path)) return url.scheme + url.host_and_path;
  if (!url.user.empty() && !url.scheme.starts_with("http"))
    return absl::StrCat(url.scheme, "USER@", url.host_and_path);
  if (!HasSecrets(path)) return path;
  Stamp choice;
  for (const absl::string_view parameter :
       absl::StrSplit(url.query, '&', absl::SkipEmpty())) {
    if (!IsPartOfSignature(
            absl::AsciiStrToLower(parameter.substr(0, parameter.find('=')))))
      choice = choice.With(std::string(parameter));
  }
  std::string shown = absl::StrCat(
      url.scheme,
      choice == Stamp()
          ? ""
          : absl::StrCat(kQueryMark, choice.ToHex().substr(0, 16), "@"),
      url.host_and_path);
  HiddenSecrets& hidden = HiddenSecrets::Get();
  const std::lock_guard lock(hidden.mutex);
  hidden.by_path[NormalRemotePath(shown)] = url;
  return shown;
}

std::vector<std::string> HideSecretsOfPatterns(
    const std::vector<std::string>& patterns) {
  std::vector<std::string> hidden;
  for (const std::string& pattern : patterns) {
    std::vector<std::string> paths = {pattern};
    if (HasSecrets(pattern)) paths = ExpandBraces(pattern).value_or(paths);
    for (const std::string& path : paths) hidden.push_back(HideSecrets(path));
  }
  return hidden;
}

std::string WithoutSecrets(std::string text) {
  for (size_t at = text.find("://"); at != std::string::npos;
       at = text.find("://", at + 1)) {
    const size_t size = text.find_first_of(" \"'", at) - at;
    text.replace(at, size,
                 "://" + SplitUrl(text.substr(at, size)).host_and_path);
  }
  return text;
}

absl::StatusOr<Request> RequestWithSecrets(const std::string& path) {
  const std::string normal = NormalRemotePath(path);
  UrlParts url = SplitUrl(normal);
  {
    HiddenSecrets& hidden = HiddenSecrets::Get();
    const std::lock_guard lock(hidden.mutex);
    for (std::string above = normal; above.size() > url.scheme.size();
         above.resize(above.rfind('/'))) {
      const auto found = hidden.by_path.find(above);
      if (found == hidden.by_path.end()) continue;
      url.user = found->second.user;
      url.query = found->second.query;
      // A server may need the slash before a query, which a normal path lacks.
      if (above == normal && !url.query.empty())
        url.host_and_path = found->second.host_and_path;
      break;
    }
  }
  if (HasQueryMark(url))
    return Refused(
        "this URL had a query, which is never stored; give the whole URL "
        "again");
  constexpr char kAllowed[] = "%/:@!$&'()*+,;=?[]";
  Request request = {.url = PercentEncode(
                         absl::StrCat(url.scheme, url.host_and_path,
                                      url.query.empty() ? "" : "?", url.query),
                         kAllowed)};
  const std::pair<std::string, std::string> login =
      absl::StrSplit(url.user, absl::MaxSplits(':', 1));
  request.proof.user = PercentDecode(login.first);
  request.proof.password = PercentDecode(login.second);
  return request;
}

}  // namespace isofeed::internal::http
