#ifndef ISOFEED_SRC_BASE_FORK_H_
#define ISOFEED_SRC_BASE_FORK_H_

#include <atomic>
#include <memory>

namespace isofeed::internal {

// A number that is higher in a child of fork than in its parent. An object that
// notes it can tell later that it is in a child, where the parent's other
// threads do not exist.
int ForkGeneration();

// This process's own T, which is made on first use and never destroyed. A child
// of fork gets a new one, because the parent's may be locked by a thread that
// the child does not have.
template <typename T>
T& PerProcess() {
  struct Entry {
    int generation = ForkGeneration();
    T value = {};
  };
  static std::atomic<Entry*> current = nullptr;
  Entry* entry = current.load(std::memory_order_acquire);
  while (entry == nullptr || entry->generation != ForkGeneration()) {
    auto made = std::make_unique<Entry>();
    if (current.compare_exchange_strong(entry, made.get()))
      entry = made.release();
  }
  return entry->value;
}

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_BASE_FORK_H_
