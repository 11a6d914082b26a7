#include "src/store/http/listings.h"

#include <algorithm>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "src/base/fork.h"

namespace isofeed::internal::http {

namespace {

thread_local const ListingScope* innermost_listing_scope = nullptr;

struct HeldListings {
  std::mutex mutex;
  std::vector<std::weak_ptr<Listings>> oldest_first ABSL_GUARDED_BY(mutex);
};

// A path's folder and its name. The top of a store has an empty folder.
std::pair<std::string, std::string> SplitOffName(const std::string& path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string::npos || slash < path.find("://") + 3)
    return {"", path};
  return {path.substr(0, slash), path.substr(slash + 1)};
}

}  // namespace

bool Listings::Folder::Covers(const std::string& name) const {
  return std::ranges::any_of(complete_prefixes, [&](const std::string& prefix) {
    return name.starts_with(prefix);
  });
}

std::optional<Listings::Knowledge> Listings::Find(
    const std::string& path) const {
  const auto [parent, name] = SplitOffName(path);
  const std::lock_guard lock(mutex_);
  const auto found = folders_.find(parent);
  if (found == folders_.end()) return std::nullopt;
  const Folder& folder = found->second;
  const auto file = folder.files.find(name);
  const bool is_folder = folder.folders.contains(name);
  // Some tools mark a folder with an empty object of the same name.
  if (file != folder.files.end() && (!is_folder || file->second.size > 0))
    return Knowledge(file->second);
  if (is_folder) return Knowledge({.kind = FileStatus::Kind::kFolder});
  if (folder.missing.contains(name) || folder.Covers(name))
    return std::make_optional(Knowledge());
  return std::nullopt;
}

std::optional<std::vector<FolderEntry>> Listings::Entries(
    const std::string& folder, const std::string& prefix) const {
  const std::lock_guard lock(mutex_);
  const auto found = folders_.find(folder);
  if (found == folders_.end() || !found->second.Covers(prefix))
    return std::nullopt;
  std::vector<FolderEntry> entries;
  for (const std::string& name : found->second.folders) {
    if (name.starts_with(prefix)) entries.push_back({name, true});
  }
  for (const auto& [name, status] : found->second.files) {
    if (name.starts_with(prefix) &&
        (status.size > 0 || !found->second.folders.contains(name)))
      entries.push_back({name, false});
  }
  return entries;
}

void Listings::Add(const std::string& path, const Knowledge& knowledge) {
  auto [parent, name] = SplitOffName(path);
  const std::lock_guard lock(mutex_);
  Folder& folder = folders_[parent];
  if (!knowledge.has_value()) {
    folder.missing.insert(std::move(name));
  } else if (knowledge->kind == FileStatus::Kind::kFolder) {
    folder.folders.insert(std::move(name));
  } else {
    folder.files[std::move(name)] = *knowledge;
  }
}

void Listings::MarkComplete(const std::string& folder,
                            const std::string& prefix) {
  const std::lock_guard lock(mutex_);
  folders_[folder].complete_prefixes.push_back(prefix);
}

void Listings::Forget(const std::string& path) {
  const std::lock_guard lock(mutex_);
  // The character after '/' is '0'.
  folders_.erase(folders_.lower_bound(path + '/'),
                 folders_.lower_bound(path + '0'));
  folders_.erase(path);
  for (std::string rest = path; !rest.empty();) {
    auto [parent, name] = SplitOffName(rest);
    if (const auto found = folders_.find(parent); found != folders_.end()) {
      Folder& folder = found->second;
      folder.files.erase(name);
      folder.folders.erase(name);
      folder.missing.erase(name);
      folder.complete_prefixes.clear();
    }
    rest = std::move(parent);
  }
}

bool Listings::IsFirstUse(const std::string& key) {
  const std::lock_guard lock(mutex_);
  return used_keys_.insert(key).second;
}

ListingScope::ListingScope()
    : listings_(Current()),
      outer_(std::exchange(innermost_listing_scope, this)) {
  if (listings_ != nullptr) return;
  listings_ = std::make_shared<Listings>();
  HeldListings& held = PerProcess<HeldListings>();
  const std::lock_guard lock(held.mutex);
  std::erase_if(held.oldest_first,
                [](const auto& listings) { return listings.expired(); });
  held.oldest_first.push_back(listings_);
}

ListingScope::~ListingScope() { innermost_listing_scope = outer_; }

std::shared_ptr<Listings> ListingScope::Current() {
  return innermost_listing_scope == nullptr
             ? nullptr
             : innermost_listing_scope->listings_;
}

std::vector<std::shared_ptr<Listings>> ListingScope::Held() {
  std::vector<std::shared_ptr<Listings>> all;
  HeldListings& held = PerProcess<HeldListings>();
  const std::lock_guard lock(held.mutex);
  for (const std::weak_ptr<Listings>& weak : held.oldest_first) {
    if (auto listings = weak.lock()) all.insert(all.begin(), listings);
  }
  return all;
}

}  // namespace isofeed::internal::http
