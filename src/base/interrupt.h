#ifndef ISOFEED_SRC_BASE_INTERRUPT_H_
#define ISOFEED_SRC_BASE_INTERRUPT_H_

// Lets a caller stop long work, such as a pass over the data or a far scan,
// without a parameter in every function between the two.

#include <cstdint>
#include <functional>

#include "absl/status/status.h"

namespace isofeed::internal {

// While it lives, long work on this thread asks `should_stop` about every 10
// ms, and ends with a Cancelled error once that has said yes. It is only ever
// called on this thread. Scopes nest, and any of them can stop the work.
class InterruptScope {
 public:
  explicit InterruptScope(std::function<bool()> should_stop);
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope();

 private:
  friend absl::Status CheckInterrupt();

  bool Stopped();

  std::function<bool()> should_stop_;
  InterruptScope* outer_;
  int64_t next_question_ = 0;
  bool stopped_ = false;
};

// Long work calls this every few milliseconds, and returns its error. It costs
// a few nanoseconds.
absl::Status CheckInterrupt();

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_BASE_INTERRUPT_H_
