#ifndef ISOFEED_SRC_ORDER_STEPS_H_
#define ISOFEED_SRC_ORDER_STEPS_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "isofeed/pipeline/position.h"
#include "src/order/planner.h"

namespace isofeed::internal {

// Which steps a run delivers.
struct RunBounds {
  // The first step. If its number lies past the end of its epoch, the count
  // goes on into the later epochs.
  Position start;
  // The run ends before this epoch or after `max_steps` steps, whichever comes
  // first.
  uint64_t end_epoch = 1;
  uint64_t max_steps = kEndless;
  // Steps to leave out. The other steps keep their rows.
  std::vector<StepRange> skipped;
};

// The steps of a run, numbered from 0 across epochs. They come from a Planner,
// or in a replay from a recording.
class Steps {
 public:
  virtual ~Steps() = default;

  // If true, call Plan with 0, 1, 2 and so on, from one thread at a time.
  // Otherwise from any number of threads, in any order.
  virtual bool sequential() const = 0;

  // Fills in the plan of step `number`, or returns false if the run has no such
  // step. `own` is the calling thread's workspace.
  virtual absl::StatusOr<bool> Plan(uint64_t number, Workspace& own,
                                    StepPlan& plan) = 0;

  // How many steps the run has, if it ends and that is known without planning.
  virtual std::optional<uint64_t> KnownCount() const { return std::nullopt; }

  // Plans every step in turn, until `visit` fails.
  absl::Status ForEach(absl::FunctionRef<absl::Status(const StepPlan&)> visit) {
    Workspace workspace;
    StepPlan plan;
    for (uint64_t number = 0;; ++number) {
      const absl::StatusOr<bool> exists = Plan(number, workspace, plan);
      if (!exists.ok() || !*exists) return exists.status();
      if (absl::Status status = visit(plan); !status.ok()) return status;
    }
  }
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_ORDER_STEPS_H_
