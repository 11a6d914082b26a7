#ifndef ISOFEED_SRC_STORE_BLOCK_CACHE_H_
#define ISOFEED_SRC_STORE_BLOCK_CACHE_H_

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "src/store/stamp.h"

namespace isofeed::internal {

// Keeps blocks that are costly to make, such as a decoded part of a file or a
// mapped document, within a budget of bytes. Thread-safe.
//
// A block is pinned for as long as a pointer to it lives. A pinned block is
// never evicted, so while many are pinned the cache can pass its budget.
class BlockCache {
 public:
  class Block {
   public:
    virtual ~Block() = default;
    // What it counts against the budget.
    virtual uint64_t bytes() const = 0;
  };
  using Pin = std::shared_ptr<const Block>;

  using Maker = std::function<absl::StatusOr<Pin>()>;

  // The `fewest_blocks` most recently used blocks are never evicted, even if
  // they pass the budget.
  explicit BlockCache(uint64_t budget_bytes, size_t fewest_blocks = 0)
      : budget_(budget_bytes), fewest_blocks_(fewest_blocks) {}

  // Gives the block, and calls `make` first if it is not there. Of the threads
  // that ask for one block at once, one makes it and the others wait. An error
  // is not cached, so the next thread calls `make` again.
  absl::StatusOr<Pin> Get(const Stamp& key, const Maker& make) {
    return Find(key, make, /*wait=*/true);
  }
  // Like Get, but gives null where Get would wait for another thread.
  absl::StatusOr<Pin> TryGet(const Stamp& key, const Maker& make) {
    return Find(key, make, /*wait=*/false);
  }

  // Whether the block is there, or is being made.
  bool Has(const Stamp& key) const;

  // Forgets a block that will not be needed again. Its pins stay valid.
  void Erase(const Stamp& key) { Erase(key, key); }
  // Forgets the finished blocks with keys from `first` to `last`, both
  // included.
  void Erase(const Stamp& first, const Stamp& last);

  uint64_t bytes() const;

 private:
  struct Entry {
    // Null while it is being made.
    Pin block;
    // What the block and this entry count against the budget.
    uint64_t charge = 0;
    // The block's key in `by_use_`.
    std::list<Stamp>::iterator place;
  };
  using Entries = std::map<Stamp, Entry>;

  absl::StatusOr<Pin> Find(const Stamp& key, const Maker& make, bool wait);

  // These require the mutex.
  void EvictToBudget();
  void Remove(Entries::iterator entry);

  const uint64_t budget_;
  const size_t fewest_blocks_;
  mutable std::mutex mutex_;
  std::condition_variable made_;
  Entries entries_ ABSL_GUARDED_BY(mutex_);
  // The finished blocks, with the one that was used longest ago in front.
  std::list<Stamp> by_use_ ABSL_GUARDED_BY(mutex_);
  uint64_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

// A cache that may be in use when the process forks. The child gets an empty
// one, because the parent's may be locked, or waiting for a block, on behalf of
// a thread that the child does not have. Thread-safe.
class ForkSafeBlockCache {
 public:
  ForkSafeBlockCache(uint64_t budget_bytes, size_t fewest_blocks)
      : budget_(budget_bytes), fewest_blocks_(fewest_blocks) {}
  ForkSafeBlockCache(const ForkSafeBlockCache&) = delete;
  ForkSafeBlockCache& operator=(const ForkSafeBlockCache&) = delete;
  ~ForkSafeBlockCache();

  uint64_t budget() const { return budget_; }
  BlockCache* operator->();

 private:
  struct OfProcess {
    int fork_generation;
    BlockCache cache;
  };

  const uint64_t budget_;
  const size_t fewest_blocks_;
  std::atomic<OfProcess*> current_ = nullptr;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_BLOCK_CACHE_H_
