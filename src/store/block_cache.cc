#include "src/store/block_cache.h"

#include "src/base/status.h"

namespace isofeed::internal {

absl::StatusOr<BlockCache::Pin> BlockCache::Get(
    const Stamp& key, const std::function<absl::StatusOr<Pin>()>& make) {
  // About what the map, the list and the allocator spend on one entry.
  constexpr uint64_t kEntryBytes = 192;
  std::unique_lock lock(mutex_);
  for (auto found = entries_.find(key); found != entries_.end();
       found = entries_.find(key)) {
    if (found->second.block != nullptr) {
      by_use_.splice(by_use_.end(), by_use_, found->second.place);
      return found->second.block;
    }
    made_.wait(lock);
  }
  const auto entry = entries_.try_emplace(key).first;
  lock.unlock();
  absl::StatusOr<Pin> block;
  const absl::Status status =
      Guarded([&] { return (block = make()).status(); });
  lock.lock();
  made_.notify_all();
  if (!status.ok()) {
    entries_.erase(entry);
    return status;
  }
  entry->second = {*block, (*block)->bytes() + kEntryBytes,
                   by_use_.insert(by_use_.end(), key)};
  bytes_ += entry->second.charge;
  EvictToBudget();
  return block;
}

void BlockCache::Erase(const Stamp& key) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(key);
  if (found != entries_.end() && found->second.block != nullptr) Remove(found);
}

uint64_t BlockCache::bytes() const {
  const std::lock_guard lock(mutex_);
  return bytes_;
}

void BlockCache::EvictToBudget() {
  for (auto key = by_use_.begin(); key != by_use_.end() && bytes_ > budget_;) {
    const auto entry = entries_.find(*key++);
    if (entry->second.block.use_count() == 1) Remove(entry);
  }
}

void BlockCache::Remove(Entries::iterator entry) {
  bytes_ -= entry->second.charge;
  by_use_.erase(entry->second.place);
  entries_.erase(entry);
}

}  // namespace isofeed::internal
