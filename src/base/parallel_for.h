#ifndef ISOFEED_SRC_BASE_PARALLEL_FOR_H_
#define ISOFEED_SRC_BASE_PARALLEL_FOR_H_

#include <cstddef>
#include <functional>

#include "absl/status/status.h"

namespace isofeed::internal {

// While it lives, ParallelFor on this thread uses at most `threads`, this one
// among them. 0 leaves the limit as it is.
class ThreadLimitScope {
 public:
  explicit ThreadLimitScope(int threads);
  ThreadLimitScope(const ThreadLimitScope&) = delete;
  ThreadLimitScope& operator=(const ThreadLimitScope&) = delete;
  ~ThreadLimitScope();

 private:
  int outer_limit_;
};

// The most threads that ParallelFor would use now. Without a scope, that is one
// for each available core.
int ParallelThreads();

// Runs body(0) to body(count - 1), starting them in that order, and returns the
// error with the lowest index. After an error, no further index is started. An
// interrupt of the calling thread reaches the others too. It is for start-up
// work, such as building an index.
absl::Status ParallelFor(size_t count,
                         const std::function<absl::Status(size_t)>& body);

// The same, for bodies that read files and run no code of the user's. Each body
// that has to wait for the network brings in one more thread, whatever the
// limit, so that the round trips of many remote files overlap.
absl::Status ParallelForFiles(size_t count,
                              const std::function<absl::Status(size_t)>& body);

// Call this before waiting for a remote server.
void NoteWaitForNetwork();

// How many requests to a remote store are worth having in flight at once, as
// far as this process may open descriptors for them.
int DefaultRequestsInFlight();

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_BASE_PARALLEL_FOR_H_
