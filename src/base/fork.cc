#include "src/base/fork.h"

#include <pthread.h>

#include <atomic>

namespace isofeed::internal {

namespace {

std::atomic<int> fork_generation{0};

// Counting starts when the library is loaded, because the program's own use of
// oneTBB may start its threads before ours does.
[[maybe_unused]] const int first_fork_generation = ForkGeneration();

}  // namespace

int ForkGeneration() {
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { ++fork_generation; });
  return fork_generation.load(std::memory_order_relaxed);
}

}  // namespace isofeed::internal
