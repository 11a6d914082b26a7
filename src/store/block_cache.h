#ifndef ISOFEED_SRC_STORE_BLOCK_CACHE_H_
#define ISOFEED_SRC_STORE_BLOCK_CACHE_H_

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>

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

  explicit BlockCache(uint64_t budget_bytes) : budget_(budget_bytes) {}

  // Gives the block, and calls `make` first if it is not there. Of the threads
  // that ask for one block at once, one makes it and the others wait. An error
  // is not kept.
  absl::StatusOr<Pin> Get(const Stamp& key,
                          const std::function<absl::StatusOr<Pin>()>& make);

  // Forgets a block that will not be needed again. Its pins stay valid.
  void Erase(const Stamp& key);

  uint64_t bytes() const;

 private:
  struct Entry {
    // Null while it is being made.
    Pin block;
    uint64_t charge = 0;
    std::list<Stamp>::iterator place;
  };
  using Entries = std::map<Stamp, Entry>;

  // These require the mutex.
  void EvictToBudget();
  void Remove(Entries::iterator entry);

  const uint64_t budget_;
  mutable std::mutex mutex_;
  std::condition_variable made_;
  Entries entries_;
  // The finished blocks, with the one that was used longest ago in front.
  std::list<Stamp> by_use_;
  uint64_t bytes_ = 0;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_BLOCK_CACHE_H_
