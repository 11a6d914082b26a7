#include "src/store/http/remote_file_system.h"

#include <algorithm>
#include <atomic>
#include <functional>
#include <map>
#include <set>
#include <thread>
#include <utility>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "src/base/clock.h"
#include "src/base/interrupt.h"
#include "src/base/log.h"
#include "src/base/status.h"
#include "src/store/bytes.h"
#include "src/store/http/client.h"
#include "src/store/http/url.h"

namespace isofeed::internal::http {

namespace {

// Opening a source probes for several files, and passes over some errors. Once
// a probe has used up the deadline, those right after it fail at once, so that
// the user waits for one deadline and the fault cannot pass for a missing file.
class RecentOutage {
 public:
  absl::Status Check(const std::string& path) const {
    if (ClockNanoseconds() > until_ || OriginOf(path) != origin_)
      return absl::OkStatus();
    return absl::UnavailableError(path + reason_);
  }

  void Note(const std::string& path, const absl::Status& status) {
    if (!absl::IsUnavailable(status)) return;
    until_ = ClockNanoseconds() + 200'000'000;
    origin_ = OriginOf(path);
    reason_ = std::string(absl::StripPrefix(status.message(), path));
  }

 private:
  int64_t until_ = 0;
  std::string origin_;
  std::string reason_;
};

thread_local RecentOutage recent_outage;

bool CanBeOnDisk(const std::string& relative_path) {
  for (const absl::string_view part : absl::StrSplit(relative_path, '/')) {
    if (part.empty() || part == "." || part == "..") return false;
  }
  return relative_path.find('\0') == std::string::npos;
}

// Runs body(0) to body(count - 1) on more threads than there are cores, as they
// mostly wait. It stops early once a body returns false.
void RunSideBySide(size_t count, const std::function<bool(size_t)>& body) {
  constexpr size_t kMostThreads = 32;
  std::atomic<size_t> next = 0;
  std::atomic<bool> stop = false;
  std::atomic<size_t> running = std::min(count, kMostThreads);
  std::vector<std::jthread> threads(running);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      const InterruptScope scope([&] { return stop.load(); });
      for (size_t i = next++; i < count && !stop; i = next++) {
        if (!body(i)) stop = true;
      }
      --running;
    });
  }
  while (running > 0 && Pause(Seconds(0.001)).ok()) continue;
  stop = true;
}

}  // namespace

absl::StatusOr<FileStatus> RemoteFileSystem::Stat(const std::string& path) {
  const std::string normal = NormalRemotePath(path);
  const std::shared_ptr<Listings> own = ListingScope::Current();
  for (const auto& listings :
       own != nullptr ? std::vector{own} : ListingScope::Held()) {
    const std::optional<Listings::Knowledge> known = listings->Find(normal);
    if (!known.has_value()) continue;
    if (known->has_value()) return **known;
    return absl::NotFoundError(
        absl::StrCat(path, ": there is no such object; check the path"));
  }
  return StatInto(own.get(), normal);
}

absl::StatusOr<FileStatus> RemoteFileSystem::StatInto(Listings* listings,
                                                      const std::string& path) {
  ISOFEED_RETURN_IF_ERROR(recent_outage.Check(path));
  absl::StatusOr<FileStatus> status = FetchStatus(path);
  recent_outage.Note(path, status.status());
  if (listings == nullptr) return status;
  if (status.ok()) listings->Add(path, *status);
  // A web server's refusal says more than that nothing is there.
  if (absl::IsNotFound(status.status()) && can_list())
    listings->Add(path, std::nullopt);
  return status;
}

void RemoteFileSystem::WillStat(const std::vector<std::string>& paths) {
  constexpr size_t kFewestToList = 4;
  const std::shared_ptr<Listings> listings = ListingScope::Current();
  if (listings == nullptr) return;
  std::vector<std::string> unknown;
  for (const std::string& path : paths)
    unknown.push_back(NormalRemotePath(path));
  std::ranges::sort(unknown);
  const auto drop_known = [&] {
    std::erase_if(unknown, [&](const std::string& path) {
      return listings->Find(path).has_value();
    });
  };
  // First each folder is listed, and then each store for what is left.
  for (const bool deep : {false, true}) {
    drop_known();
    std::map<std::string, std::vector<std::string>> groups;
    for (const std::string& path : unknown)
      groups[deep ? OriginOf(path) : path.substr(0, path.rfind('/'))].push_back(
          path);
    for (const auto& [key, group] : groups) {
      if (group.size() < kFewestToList || !can_list()) continue;
      const std::string shared(
          group[0].begin(), std::ranges::mismatch(group[0], group.back()).in1);
      const size_t slash = shared.rfind('/');
      // The paths may be a few among millions, and may be readable without the
      // right to list them. Then each is asked for below.
      const absl::Status listed =
          ListInto(*listings, shared.substr(0, slash),
                   {.prefix = shared.substr(slash + 1),
                    .deep = deep,
                    .most_pages = 1 + group.size() / 100});
      if (absl::IsUnavailable(listed)) return;
    }
  }
  drop_known();
  if (unknown.size() < 2) return;
  // The first goes alone, so that a server that is down costs one deadline.
  if (!StatInto(listings.get(), unknown[0]).ok()) return;
  RunSideBySide(unknown.size() - 1, [&](size_t i) {
    const absl::Status status = Guarded(
        [&] { return StatInto(listings.get(), unknown[i + 1]).status(); });
    return status.ok() || absl::IsNotFound(status);
  });
}

absl::StatusOr<std::vector<FolderEntry>> RemoteFileSystem::List(
    const std::string& folder) {
  return ListSome(folder, {});
}

absl::StatusOr<std::vector<FolderEntry>> RemoteFileSystem::ListSome(
    const std::string& folder, const ListingHint& hint) {
  const std::string normal = NormalRemotePath(folder);
  std::shared_ptr<Listings> listings = ListingScope::Current();
  if (listings == nullptr) listings = std::make_shared<Listings>();
  auto entries = listings->Entries(normal, hint.prefix);
  if (entries.has_value() && hint.deep) {
    // A listing of this folder alone does not show what is below it.
    const bool lacks_depth =
        std::ranges::any_of(*entries, [&](const FolderEntry& entry) {
          return entry.is_folder &&
                 !listings->Entries(JoinPath(normal, entry.name), "/");
        });
    if (lacks_depth) ISOFEED_RETURN_IF_ERROR(ListInto(*listings, normal, hint));
  }
  // Another thread's write may make the listing be forgotten, and one with a
  // limit may end early.
  for (ListingHint whole = hint; !entries.has_value();
       whole = {.prefix = hint.prefix}) {
    ISOFEED_RETURN_IF_ERROR(ListInto(*listings, normal, whole));
    entries = listings->Entries(normal, hint.prefix);
  }
  return *std::move(entries);
}

absl::Status RemoteFileSystem::ListInto(Listings& listings,
                                        const std::string& folder,
                                        const ListingHint& hint) {
  ISOFEED_RETURN_IF_ERROR(recent_outage.Check(folder));
  std::set<std::string> subfolders;
  std::set<std::string> tokens;
  std::string last_path;
  ListingPage page;
  do {
    absl::StatusOr<ListingPage> fetched =
        FetchPage(folder, hint.prefix, hint.deep, page.next);
    recent_outage.Note(folder, fetched.status());
    ISOFEED_ASSIGN_OR_RETURN(page, std::move(fetched));
    for (const auto& [path, status] : page.entries) {
      if (!CanBeOnDisk(path)) {
        LogWarning(absl::StrCat(folder, ": left out ", QuoteBytes(path),
                                ", as no file can have such a path"));
        continue;
      }
      listings.Add(absl::StrCat(folder, "/", path), status);
      if (status.kind == FileStatus::Kind::kFolder) subfolders.insert(path);
      for (size_t slash = path.find('/'); slash != std::string::npos;
           slash = path.find('/', slash + 1))
        subfolders.insert(path.substr(0, slash));
      last_path = std::max(last_path, path + '/');
    }
    if (!tokens.insert(page.next).second)
      return Refused(folder,
                     ": the server's listing goes round in a circle; check "
                     "the endpoint, or name each file");
  } while (!page.next.empty() && tokens.size() < hint.most_pages);

  const bool whole = page.next.empty();
  for (const std::string& subfolder : subfolders)
    listings.Add(absl::StrCat(folder, "/", subfolder),
                 FileStatus{.kind = FileStatus::Kind::kFolder});
  for (const std::string& subfolder : subfolders) {
    if (hint.deep &&
        (whole || (page.sorted && !last_path.starts_with(subfolder + '/'))))
      listings.MarkComplete(absl::StrCat(folder, "/", subfolder), "");
  }
  if (whole) listings.MarkComplete(folder, hint.prefix);
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<WritableFile>> RemoteFileSystem::Replace(
    const std::string& path) {
  return Refused(path,
                 ": cannot write it, as only s3:// and gs:// can be written; "
                 "write to a disk, and upload the result");
}

void RemoteFileSystem::NoteChange(const std::string& path) {
  for (const auto& listings : ListingScope::Held())
    listings->Forget(NormalRemotePath(path));
}

}  // namespace isofeed::internal::http
