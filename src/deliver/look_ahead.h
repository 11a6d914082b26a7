#ifndef ISOFEED_SRC_DELIVER_LOOK_AHEAD_H_
#define ISOFEED_SRC_DELIVER_LOOK_AHEAD_H_

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "src/deliver/step_needs.h"
#include "src/order/steps.h"
#include "src/store/fetch/fetch_schedule.h"

namespace isofeed::internal {

// Fetches what a run's steps will read from remote files, a budget of bytes
// ahead of the ring. One thread plans the same steps again and finds their
// ranges, and another requests them. It affects only speed: whatever it has not
// fetched, loading does. Thread-safe.
class LookAhead {
 public:
  // `steps` must give the same steps as the ring's.
  LookAhead(const CompiledPipeline& pipeline, std::vector<FeatureSet> features,
            std::unique_ptr<Steps> steps);
  LookAhead(const LookAhead&) = delete;
  LookAhead& operator=(const LookAhead&) = delete;
  // Cancels its requests.
  ~LookAhead();

  // Waits until the ranges of `step` have been requested, and then calls
  // `load`, which reads rows of that step. Without the wait, `load` would
  // request the ranges one by one.
  absl::Status Load(uint64_t step, absl::FunctionRef<absl::Status()> load);

  // Says that all the rows of a step have been loaded.
  void Retire(uint64_t step);

 private:
  using Lock = std::unique_lock<std::mutex>;

  void PlanSteps();
  // Plans from `step` on until the round is full or a short time has passed,
  // and adds the steps' ranges to the schedule. Returns false at the end of the
  // run.
  absl::StatusOr<bool> PlanRound(uint64_t step);
  void RequestSteps();
  absl::Status AwaitRequest(Lock& lock, uint64_t step);
  void StopThreads();

  // Only the planner thread uses these three.
  const std::unique_ptr<Steps> steps_;
  Workspace workspace_;
  StepNeeds needs_;

  std::mutex mutex_;
  // These wake the planner, the requester and the loading threads.
  std::condition_variable may_plan_, may_request_, may_load_;
  FetchSchedule schedule_ ABSL_GUARDED_BY(mutex_);
  // The steps below this are wanted now, whatever the budget.
  uint64_t awaited_ ABSL_GUARDED_BY(mutex_) = 0;
  bool planning_ended_ ABSL_GUARDED_BY(mutex_) = false;
  bool requesting_ended_ ABSL_GUARDED_BY(mutex_) = false;
  // The earliest step in which a remote read has failed, and its error.
  uint64_t failed_step_ ABSL_GUARDED_BY(mutex_) = UINT64_MAX;
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
  // It is set with the lock held. Planning polls it without the lock.
  std::atomic<bool> stopped_ = false;

  std::thread planner_, requester_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_DELIVER_LOOK_AHEAD_H_
