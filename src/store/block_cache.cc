#include "src/store/block_cache.h"

#include "src/base/fork.h"
#include "src/base/status.h"

namespace isofeed::internal {

absl::StatusOr<BlockCache::Pin> BlockCache::Find(const Stamp& key,
                                                 const Maker& make, bool wait) {
  // About what the map, the list and the allocator spend on one entry.
  constexpr uint64_t kEntryBytes = 192;
  std::unique_lock lock(mutex_);
  for (auto found = entries_.find(key); found != entries_.end();
       found = entries_.find(key)) {
    if (found->second.block != nullptr) {
      by_use_.splice(by_use_.end(), by_use_, found->second.place);
      return found->second.block;
    }
    if (!wait) return Pin();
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

bool BlockCache::Has(const Stamp& key) const {
  const std::lock_guard lock(mutex_);
  return entries_.contains(key);
}

void BlockCache::Erase(const Stamp& first, const Stamp& last) {
  const std::lock_guard lock(mutex_);
  const auto end = entries_.upper_bound(last);
  for (auto next = entries_.lower_bound(first); next != end;) {
    const auto entry = next++;
    if (entry->second.block != nullptr) Remove(entry);
  }
}

uint64_t BlockCache::bytes() const {
  const std::lock_guard lock(mutex_);
  return bytes_;
}

void BlockCache::EvictToBudget() {
  auto key = by_use_.begin();
  for (size_t left = by_use_.size(); left > fewest_blocks_ && bytes_ > budget_;
       --left) {
    const auto entry = entries_.find(*key++);
    if (entry->second.block.use_count() == 1) Remove(entry);
  }
}

void BlockCache::Remove(Entries::iterator entry) {
  bytes_ -= entry->second.charge;
  by_use_.erase(entry->second.place);
  entries_.erase(entry);
}

ForkSafeBlockCache::~ForkSafeBlockCache() {
  const OfProcess* own = current_.load();
  if (own != nullptr && own->fork_generation == ForkGeneration()) delete own;
}

BlockCache* ForkSafeBlockCache::operator->() {
  OfProcess* own = current_.load(std::memory_order_acquire);
  while (own == nullptr || own->fork_generation != ForkGeneration()) {
    std::unique_ptr<OfProcess> made(
        new OfProcess{ForkGeneration(), BlockCache(budget_, fewest_blocks_)});
    if (current_.compare_exchange_strong(own, made.get())) own = made.release();
  }
  return &own->cache;
}

}  // namespace isofeed::internal
