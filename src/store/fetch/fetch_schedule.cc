#include "src/store/fetch/fetch_schedule.h"

#include <algorithm>
#include <utility>

#include "src/base/clock.h"

namespace isofeed::internal {

FetchSchedule::~FetchSchedule() {
  for (const Step& step : steps_) fetcher_.Release(step.held);
  fetcher_.DropGuesses();
}

bool FetchSchedule::WantsSteps() const {
  // With tiny records, the lists themselves would outgrow the budget.
  constexpr uint64_t kBytesForEachNeed = 512;
  const uint64_t budget = fetcher_.settings().ahead_bytes;
  return wanted_.bytes() < budget &&
         (need_count_ + steps_.size()) * kBytesForEachNeed < budget;
}

bool FetchSchedule::ShouldRequest(bool more_will_be_added) const {
  return requested_ < added() &&
         held_bytes_ < fetcher_.settings().ahead_bytes &&
         (!more_will_be_added || !WantsSteps() ||
          (requested_ > 0 && wanted_.bytes() >= held_bytes_));
}

void FetchSchedule::Add(std::vector<RemoteNeed> needs) {
  for (const RemoteNeed& need : needs)
    wanted_.Add(need.object->key, {need.range, added()});
  const uint64_t count = needs.size();
  need_count_ += count;
  steps_.push_back(
      {.needs = std::move(needs), .held = {}, .need_count = count});
}

int64_t FetchSchedule::TimeOf(uint64_t step) const {
  // A job that ends early must not leave files that seem needed for days.
  constexpr double kFurthest = 3600e9;
  return ClockNanoseconds(CLOCK_REALTIME) +
         static_cast<int64_t>(std::min(
             kFurthest, step_ns_ * static_cast<double>(step + 1 - retired_)));
}

void FetchSchedule::RequestNext() {
  const uint64_t number = requested_++;
  Step& step = steps_[number - retired_];
  // Even if no two of the step's ranges share a request, they fit the budget.
  const uint64_t most_bytes =
      std::min(kLargestRequestBytes,
               fetcher_.settings().ahead_bytes / (step.need_count + 1));
  for (const RemoteNeed& need : std::exchange(step.needs, {})) {
    const Stamp& key = need.object->key;
    const size_t first = step.held.size();
    fetcher_.Hold(
        need.object, need.range,
        [&] {
          const auto [range, last_step] =
              wanted_.Join(key, {need.range, number}, most_bytes);
          return Fetcher::Widened{range, TimeOf(last_step)};
        },
        step.held);
    wanted_.Remove(key, need.range);
    for (size_t i = first; i < step.held.size(); ++i) {
      const Transfer& transfer = *step.held[i];
      if (holds_[&transfer]++ > 0) continue;
      held_bytes_ += transfer.range().size();
      wanted_.Remove(key, transfer.range());
    }
  }
}

void FetchSchedule::Retire(uint64_t step) {
  steps_[step - retired_].loaded = true;
  const int64_t now = ClockNanoseconds();
  if (const int64_t last = std::exchange(last_retired_ns_, now); last != 0)
    step_ns_ += (static_cast<double>(now - last) - step_ns_) / 16;
  for (; !steps_.empty() && steps_.front().loaded; steps_.pop_front()) {
    const Step& oldest = steps_.front();
    for (const TransferPtr& transfer : oldest.held) {
      if (--holds_[transfer.get()] > 0) continue;
      holds_.erase(transfer.get());
      held_bytes_ -= transfer->range().size();
    }
    fetcher_.Release(oldest.held);
    need_count_ -= oldest.need_count;
    ++retired_;
  }
}

}  // namespace isofeed::internal
