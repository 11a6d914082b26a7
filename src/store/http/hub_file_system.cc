#include <simdjson.h>

#include <utility>

#include "src/base/status.h"
#include "src/store/http/client.h"
#include "src/store/http/file_systems.h"
#include "src/store/http/hub_service.h"
#include "src/store/http/object.h"
#include "src/store/http/remote_file_system.h"
#include "src/store/http/url.h"

namespace isofeed::internal::http {

namespace {

// A file's tag is the commit that it was found in. What a commit holds cannot
// change, so a push to the branch does not disturb a run.
class HubObject final : public ReadableFile {
 public:
  explicit HubObject(FileVersion version) : version_(std::move(version)) {}

  absl::Status ReadAt(uint64_t offset, size_t size, void* out) const override {
    ISOFEED_ASSIGN_OR_RETURN(const HubPath place, ParseHubPath(version_.path));
    ISOFEED_ASSIGN_OR_RETURN(const std::string commit, Commit(place));
    if (size == 0) return absl::OkStatus();
    Download download = {offset, size, static_cast<char*>(out),
                         [&](const Reply& reply) {
                           return CheckVersionInReply(version_, reply, "");
                         }};
    Request request = {.headers = {"Accept-Encoding: identity"},
                       .download = &download};
    for (int renewals = 0;; ++renewals) {
      ISOFEED_ASSIGN_OR_RETURN(
          request.url,
          AddressOfBytes(place, commit, version_.name, request.url));
      ISOFEED_ASSIGN_OR_RETURN(const Reply reply,
                               SendToHub(place, version_.name, request));
      if (reply.ok()) return absl::OkStatus();
      if (renewals == 2)
        return ResultOfRead(version_, reply, FixForHubRefusal(reply));
    }
  }

 private:
  absl::StatusOr<std::string> Commit(const HubPath& place) const {
    if (!version_.status.tag.empty()) return version_.status.tag;
    // A source of millions of files may keep only their sizes and times.
    ISOFEED_ASSIGN_OR_RETURN(const PinnedCommit pin,
                             CommitOf(place, version_.name));
    if (!pin.has_moved) return pin.commit;
    ISOFEED_ASSIGN_OR_RETURN(const FileStatus now,
                             HubFileSystem().Stat(version_.path));
    if (now.modified_ns == version_.status.modified_ns) return now.tag;
    return At(ChangedObjectError(version_, "changed"), version_.name);
  }

  const FileVersion version_;
};

// The URL in a header such as: <https://host/path>; rel="next"
std::string NextLinkOf(const Reply& reply) {
  const std::string links = reply.Header("link");
  const size_t end = links.rfind('>', links.find("rel=\"next\""));
  if (!absl::StrContains(links, "rel=\"next\"") || end == std::string::npos)
    return "";
  const size_t start = links.rfind('<', end) + 1;
  return links.substr(start, end - start);
}

class Hub final : public RemoteFileSystem {
 public:
  std::unique_ptr<ReadableFile> Open(FileVersion version) override {
    return std::make_unique<HubObject>(std::move(version));
  }

 private:
  absl::StatusOr<FileStatus> FetchStatus(const std::string& path) override {
    ISOFEED_ASSIGN_OR_RETURN(const HubPath place, ParseHubPath(path));
    ISOFEED_ASSIGN_OR_RETURN(const PinnedCommit pin, CommitOf(place, path));
    if (place.file.empty())
      return FileStatus{.kind = FileStatus::Kind::kFolder};
    ISOFEED_ASSIGN_OR_RETURN(
        const ListingPage page,
        FetchEntries(
            place, path, pin.commit,
            {.method = "POST",
             .url = absl::StrCat(place.ApiUrl(), "/paths-info/", pin.commit),
             .body = "paths=" + PercentEncode(place.file)}));
    for (const ListedEntry& entry : page.entries) {
      if (entry.path == place.file) return entry.status;
    }
    return absl::NotFoundError(
        absl::StrCat(path, ": there is no such file; check the path"));
  }

  absl::StatusOr<ListingPage> FetchPage(const std::string& folder,
                                        const std::string& /*prefix*/,
                                        bool deep,
                                        const std::string& token) override {
    ISOFEED_ASSIGN_OR_RETURN(const HubPath place, ParseHubPath(folder));
    ISOFEED_ASSIGN_OR_RETURN(const PinnedCommit pin, CommitOf(place, folder));
    const std::string first = absl::StrCat(
        place.ApiUrl(), "/tree/", pin.commit, place.file.empty() ? "" : "/",
        PercentEncode(place.file), deep ? "?recursive=true" : "");
    // A mirror may pass on links to the Hub itself, so only the query is taken.
    const size_t query = token.find('?');
    ISOFEED_ASSIGN_OR_RETURN(
        ListingPage page,
        FetchEntries(place, folder, pin.commit,
                     {.url = query == std::string::npos
                                 ? first
                                 : first.substr(0, first.find('?')) +
                                       token.substr(query)}));
    const std::string base = place.file.empty() ? "" : place.file + "/";
    std::erase_if(page.entries, [&](const ListedEntry& entry) {
      return !entry.path.starts_with(base);
    });
    for (ListedEntry& entry : page.entries) entry.path.erase(0, base.size());
    return page;
  }

  // The entries' paths start at the top of the repository.
  static absl::StatusOr<ListingPage> FetchEntries(const HubPath& place,
                                                  const std::string& name,
                                                  const std::string& commit,
                                                  const Request& request) {
    ISOFEED_ASSIGN_OR_RETURN(const Reply reply,
                             SendToHub(place, name, request));
    if (reply.Header("x-error-code") == "EntryNotFound") return ListingPage();
    if (!reply.ok())
      return Refused(
          ErrorOfReply(name, reply, FixForHubRefusal(reply)).message());
    const absl::Status not_a_listing = Refused(
        name, ": the server's reply is not a list of files; check HF_ENDPOINT");
    simdjson::dom::parser parser;
    simdjson::dom::array items;
    if (parser.parse(reply.body).get(items) != simdjson::SUCCESS)
      return not_a_listing;
    ListingPage page = {.entries = {}, .next = NextLinkOf(reply)};
    for (const simdjson::dom::element item : items) {
      std::string_view type;
      std::string_view path;
      std::string_view blob;
      uint64_t size = 0;
      if (item["type"].get(type) != simdjson::SUCCESS ||
          item["path"].get(path) != simdjson::SUCCESS)
        return not_a_listing;
      ListedEntry& entry = page.entries.emplace_back(
          ListedEntry{std::string(path), {.kind = FileStatus::Kind::kFolder}});
      if (type == "directory") continue;
      if (item["oid"].get(blob) != simdjson::SUCCESS ||
          item["size"].get(size) != simdjson::SUCCESS)
        return not_a_listing;
      // The rest follows the content, so indexes outlive other files' commits.
      entry.status = StatusOfObject(
          absl::StrCat(place.kind, "/", place.repository, "/", entry.path),
          size, std::nullopt, std::string(blob));
      entry.status.tag = commit;
    }
    return page;
  }
};

}  // namespace

FileSystem& HubFileSystem() {
  static auto& hub = *new Hub;
  return hub;
}

}  // namespace isofeed::internal::http
