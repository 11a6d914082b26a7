#include "src/deliver/look_ahead.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "src/base/clock.h"
#include "src/base/interrupt.h"
#include "src/base/status.h"

namespace isofeed::internal {

LookAhead::LookAhead(const CompiledPipeline& pipeline,
                     std::vector<FeatureSet> features,
                     std::unique_ptr<Steps> steps)
    : steps_(std::move(steps)),
      needs_(pipeline, std::move(features)),
      schedule_(Fetcher::Get()) {
  try {
    planner_ = std::thread(&LookAhead::PlanSteps, this);
    requester_ = std::thread(&LookAhead::RequestSteps, this);
  } catch (const std::system_error&) {
    StopThreads();
    requesting_ended_ = true;
  }
}

LookAhead::~LookAhead() { StopThreads(); }

void LookAhead::StopThreads() {
  {
    const Lock lock(mutex_);
    stopped_ = true;
  }
  may_plan_.notify_one();
  may_request_.notify_one();
  if (planner_.joinable()) planner_.join();
  if (requester_.joinable()) requester_.join();
}

// Steps that are slow to plan must not hold back those before them.
absl::StatusOr<bool> LookAhead::PlanRound(uint64_t step) {
  constexpr int64_t kLongestRound = 10'000'000;
  const int64_t deadline = ClockNanoseconds() + kLongestRound;
  StepPlan plan;
  bool more = true;
  do {
    // The ring will meet any error too, and report it at its step.
    more = steps_->Plan(step++, workspace_, plan).value_or(false);
    if (more)
      needs_.Add({plan.rows.pieces().begin(), plan.rows.pieces().end()});
  } while (more && !needs_.IsFull() && ClockNanoseconds() <= deadline);
  ISOFEED_ASSIGN_OR_RETURN(auto needs, needs_.Find());
  const Lock lock(mutex_);
  for (std::vector<RemoteNeed>& own : needs) schedule_.Add(std::move(own));
  return more;
}

void LookAhead::PlanSteps() {
  const InterruptScope scope([this] { return stopped_.load(); });
  Lock lock(mutex_);
  while (!planning_ended_) {
    may_plan_.wait(lock, [&] {
      return stopped_ || schedule_.WantsSteps() || schedule_.added() < awaited_;
    });
    const uint64_t first_step = schedule_.added();
    lock.unlock();
    bool more = false;
    Guarded([&] {
      more = !stopped_ && PlanRound(first_step).value_or(false);
      return absl::OkStatus();
    }).IgnoreError();
    lock.lock();
    planning_ended_ = !more;
    may_request_.notify_one();
  }
}

void LookAhead::RequestSteps() {
  using std::chrono::milliseconds;
  // Planning gets a start of about one round trip. Small records would
  // otherwise take a request each, as their neighbours are not known yet.
  constexpr milliseconds kHeadStart(30);
  Lock lock(mutex_);
  may_request_.wait_for(lock, kHeadStart, [&] {
    return stopped_ || planning_ended_ || !schedule_.WantsSteps();
  });
  while (!stopped_) {
    const uint64_t next = schedule_.requested();
    if (next == schedule_.added() && planning_ended_) break;
    const bool awaited = next < std::min(awaited_, schedule_.added());
    if (!awaited && !schedule_.ShouldRequest(!planning_ended_)) {
      may_request_.wait(lock);
    } else if (!awaited && Fetcher::Get().HasBacklog()) {
      // A request that is made later can take in more.
      may_request_.wait_for(lock, milliseconds(4));
    } else {
      const absl::Status status = Guarded([&] {
        schedule_.RequestNext();
        return absl::OkStatus();
      });
      if (!status.ok()) break;
      may_plan_.notify_one();
      if (awaited) may_load_.notify_all();
      // Loading threads get their turn at the lock.
      lock.unlock();
      lock.lock();
    }
  }
  requesting_ended_ = true;
  may_load_.notify_all();
}

absl::Status LookAhead::AwaitRequest(Lock& lock, uint64_t step) {
  while (schedule_.requested() <= step && !requesting_ended_) {
    awaited_ = std::max(awaited_, step + 1);
    may_plan_.notify_one();
    may_request_.notify_one();
    may_load_.wait_for(lock, std::chrono::milliseconds(20));
    lock.unlock();
    const absl::Status interrupt = CheckInterrupt();
    lock.lock();
    ISOFEED_RETURN_IF_ERROR(interrupt);
  }
  return absl::OkStatus();
}

absl::Status LookAhead::Load(uint64_t step,
                             absl::FunctionRef<absl::Status()> load) {
  Lock lock(mutex_);
  ISOFEED_RETURN_IF_ERROR(AwaitRequest(lock, step));
  // A fault in a later step must not end the run before that step.
  absl::Status read_error = failed_step_ <= step ? failure_ : absl::OkStatus();
  lock.unlock();
  const PlannedReadsScope scope(read_error);
  absl::Status status = load();
  if (read_error.ok()) return status;
  lock.lock();
  if (step < failed_step_) {
    failed_step_ = step;
    failure_ = read_error;
  }
  return status;
}

void LookAhead::Retire(uint64_t step) {
  Lock lock(mutex_);
  if (!AwaitRequest(lock, step).ok() || schedule_.requested() <= step) return;
  schedule_.Retire(step);
  may_plan_.notify_one();
  may_request_.notify_one();
}

}  // namespace isofeed::internal
