#include "src/store/http/hub_service.h"

#include <simdjson.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "src/base/fork.h"
#include "src/base/status.h"
#include "src/base/whole_file.h"
#include "src/store/file_system.h"
#include "src/store/http/client.h"
#include "src/store/http/listings.h"
#include "src/store/http/secret_cache.h"
#include "src/store/http/url.h"

namespace isofeed::internal::http {

namespace {

// A child of fork keeps these, so that it reads the commit that its parent did.
struct HubCommits {
  static HubCommits& Get() {
    static HubCommits* const commits = [] {
      const auto unlock = [] { Get().mutex.unlock(); };
      pthread_atfork([] { Get().mutex.lock(); }, unlock, unlock);
      return new HubCommits;
    }();
    return *commits;
  }

  std::mutex mutex;
  std::map<std::string, PinnedCommit> by_url ABSL_GUARDED_BY(mutex);
};

struct HubAddresses {
  std::mutex mutex;
  std::map<std::string, std::string> by_url ABSL_GUARDED_BY(mutex);
  // The URLs that some thread is asking about now.
  std::set<std::string> pending ABSL_GUARDED_BY(mutex);
};

bool IsCommit(std::string_view text) {
  return text.size() == 40 && std::ranges::all_of(text, absl::ascii_isxdigit);
}

SecretSource HubToken() {
  const std::string token =
      FirstVariable({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"});
  std::string path = FirstVariable({"HOME"}) + "/.cache/huggingface/token";
  for (const auto& [variable, rest] :
       {std::pair{"XDG_CACHE_HOME", "/huggingface/token"},
        {"HF_HOME", "/token"},
        {"HF_TOKEN_PATH", ""}}) {
    if (const std::string value = FirstVariable({variable}); !value.empty())
      path = value + rest;
  }
  const auto load = [=]() -> absl::StatusOr<Secret> {
    Secret secret = {.token = token, .source = "HF_TOKEN"};
    if (token.empty())
      secret = {.token = ReadSmallFile(path, 1 << 20).value_or(""),
                .source = path};
    absl::StripAsciiWhitespace(&secret.token);
    return secret.token.empty() ? Secret() : secret;
  };
  return {absl::StrCat("hub\n", token, "\n", path), load};
}

}  // namespace

std::string HubPath::ApiUrl() const {
  return absl::StrCat(endpoint, "/api/", kind, "/",
                      PercentEncode(repository, "/"));
}

absl::StatusOr<HubPath> ParseHubPath(const std::string& path) {
  HubPath place;
  place.endpoint =
      std::string(absl::StripSuffix(FirstVariable({"HF_ENDPOINT"}), "/"));
  if (place.endpoint.empty()) place.endpoint = "https://huggingface.co";
  std::vector<std::string> parts =
      absl::StrSplit(NormalRemotePath(path).substr(5), '/');
  const bool has_kind =
      parts[0] == "datasets" || parts[0] == "spaces" || parts[0] == "models";
  if (!has_kind) parts.insert(parts.begin(), "models");
  if (parts.size() < 3)
    return Invalid(path,
                   ": names no repository; give a path such as "
                   "hf://datasets/OWNER/NAME/FILE");
  const size_t at = parts[2].find('@');
  place.kind = parts[0];
  place.repository = absl::StrCat(parts[1], "/", parts[2].substr(0, at));
  place.revision =
      at == std::string::npos ? "main" : PercentDecode(parts[2].substr(at + 1));
  auto rest = parts.begin() + 3;
  // The Hub's own revisions, such as refs/convert/parquet, keep their slashes.
  if (place.revision == "refs" && parts.size() >= 5) {
    place.revision = absl::StrCat("refs/", rest[0], "/", rest[1]);
    rest += 2;
  }
  place.file = absl::StrJoin(rest, parts.end(), "/");
  return place;
}

absl::StatusOr<Reply> SendToHub(const HubPath& place, const std::string& name,
                                const Request& request) {
  if (OriginOf(request.url) != OriginOf(place.endpoint))
    return Send({name, [&] { return request; }});
  const SecretSource source = HubToken();
  SecretPtr secret;
  const auto with_token = [&]() -> absl::StatusOr<Request> {
    ISOFEED_ASSIGN_OR_RETURN(secret, CurrentSecret(source));
    Request own = request;
    if (!secret->token.empty())
      own.proof.headers = {"Authorization: Bearer " + secret->token};
    return own;
  };
  const auto judge = [&](const Reply& reply) -> absl::Status {
    if (reply.code != 401) return absl::OkStatus();
    ISOFEED_ASSIGN_OR_RETURN(const bool renewed, RenewSecret(source, *secret));
    return renewed ? absl::UnavailableError(Summary(reply)) : absl::OkStatus();
  };
  return Send({name, with_token, judge});
}

std::string FixForHubRefusal(const Reply& reply) {
  const SecretPtr secret = CurrentSecret(HubToken()).value_or(nullptr);
  if (reply.Header("x-error-code") == "RevisionNotFound")
    return "check the revision after the @";
  return absl::StrCat(
      "check the path, which for a data set starts with hf://datasets/, and if "
      "the repository is private or gated, ",
      secret == nullptr || secret->source.empty()
          ? "set HF_TOKEN"
          : absl::StrCat("that the token from ", secret->source,
                         " has access to it"));
}

absl::StatusOr<PinnedCommit> CommitOf(const HubPath& place,
                                      const std::string& name) {
  if (IsCommit(place.revision)) return PinnedCommit{place.revision};
  const std::string url =
      absl::StrCat(place.ApiUrl(), "/revision/", PercentEncode(place.revision),
                   "?expand=sha");
  const std::shared_ptr<Listings> opening = ListingScope::Current();
  HubCommits& pinned = HubCommits::Get();
  if (opening == nullptr || !opening->IsFirstUse(url)) {
    const std::lock_guard lock(pinned.mutex);
    const auto found = pinned.by_url.find(url);
    if (found != pinned.by_url.end()) return found->second;
  }
  ISOFEED_ASSIGN_OR_RETURN(const Reply reply,
                           SendToHub(place, name, {.url = url}));
  if (!reply.ok())
    return Refused(
        ErrorOfReply(name, reply, FixForHubRefusal(reply)).message());
  simdjson::dom::parser parser;
  std::string_view commit;
  if (parser.parse(reply.body)["sha"].get(commit) != simdjson::SUCCESS ||
      !IsCommit(commit))
    return Refused(name,
                   ": the server's reply names no commit; check HF_ENDPOINT");
  const std::lock_guard lock(pinned.mutex);
  PinnedCommit& pin = pinned.by_url[url];
  pin.has_moved |= !pin.commit.empty() && pin.commit != commit;
  pin.commit = commit;
  return pin;
}

absl::StatusOr<std::string> AddressOfBytes(const HubPath& place,
                                           const std::string& commit,
                                           const std::string& name,
                                           const std::string& expired) {
  // A signed address takes over a kilobyte.
  constexpr size_t kMostAddresses = 1 << 16;
  const std::string url = absl::StrCat(
      place.endpoint, "/", place.kind == "models" ? "" : place.kind + "/",
      PercentEncode(place.repository, "/"), "/resolve/", commit, "/",
      PercentEncode(place.file, "/"));
  HubAddresses& known = PerProcess<HubAddresses>();
  std::unique_lock lock(known.mutex);
  while (true) {
    const auto found = known.by_url.find(url);
    if (found != known.by_url.end() && found->second != expired)
      return found->second;
    if (known.pending.insert(url).second) break;
    lock.unlock();
    ISOFEED_RETURN_IF_ERROR(Pause(Seconds(0.002)));
    lock.lock();
  }
  lock.unlock();
  // It has no Range, so that the address that it gets serves for any range.
  const absl::StatusOr<Reply> reply = SendToHub(
      place, name, {.method = "HEAD", .url = url, .follow_redirects = false});
  lock.lock();
  known.pending.erase(url);
  ISOFEED_RETURN_IF_ERROR(reply.status());
  if (!reply->ok() && reply->redirect.empty()) {
    lock.unlock();
    return Refused(
        ErrorOfReply(name, *reply, FixForHubRefusal(*reply)).message());
  }
  if (known.by_url.size() >= kMostAddresses) known.by_url.clear();
  return known.by_url[url] = reply->ok() ? reply->url : reply->redirect;
}

}  // namespace isofeed::internal::http
