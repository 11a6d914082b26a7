#ifndef ISOFEED_SRC_BASE_PLAIN_THREADS_H_
#define ISOFEED_SRC_BASE_PLAIN_THREADS_H_

#include <functional>

namespace isofeed::internal {

// Starts `work` at once on another thread, which is not oneTBB's. Threads are
// kept and used again. `work` must not throw.
void RunOnPlainThread(std::function<void()> work);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_BASE_PLAIN_THREADS_H_
