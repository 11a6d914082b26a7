#ifndef ISOFEED_SRC_STORE_FETCH_FETCH_SCHEDULE_H_
#define ISOFEED_SRC_STORE_FETCH_FETCH_SCHEDULE_H_

#include <cstdint>
#include <deque>
#include <unordered_map>
#include <vector>

#include "src/store/fetch/fetcher.h"
#include "src/store/fetch/remote_file.h"
#include "src/store/fetch/wanted_ranges.h"

namespace isofeed::internal {

// Decides what to request for the steps of one run, and keeps it in memory
// until they are loaded. Steps count from 0, and each is added, then requested,
// then retired. Not thread-safe.
//
// Steps are added further ahead than they are requested, so that a request can
// take in the near ranges of later steps.
class FetchSchedule {
 public:
  explicit FetchSchedule(Fetcher& fetcher) : fetcher_(fetcher) {}
  FetchSchedule(const FetchSchedule&) = delete;
  FetchSchedule& operator=(const FetchSchedule&) = delete;
  // Cancels the requests that nobody else waits for.
  ~FetchSchedule();

  // How many steps have come so far.
  uint64_t added() const { return retired_ + steps_.size(); }
  uint64_t requested() const { return requested_; }

  // Whether more steps should be added.
  bool WantsSteps() const;
  // Whether the next step should be requested before anyone waits for it.
  bool ShouldRequest(bool more_will_be_added) const;

  void Add(std::vector<RemoteNeed> needs);
  // Requires requested() < added().
  void RequestNext();
  // Says that a step has been loaded, in any order. Requires that it has been
  // requested.
  void Retire(uint64_t step);

 private:
  struct Step {
    // Emptied when it is requested.
    std::vector<RemoteNeed> needs;
    std::vector<TransferPtr> held;
    uint64_t need_count = 0;
    bool loaded = false;
  };

  // A guess at when a step will be loaded, on the real-time clock.
  int64_t TimeOf(uint64_t step) const;

  Fetcher& fetcher_;
  // From the first that has not been retired.
  std::deque<Step> steps_;
  uint64_t retired_ = 0;
  uint64_t requested_ = 0;
  // Over all of `steps_`.
  uint64_t need_count_ = 0;
  WantedRanges wanted_;
  // How often each transfer is held, and the bytes of them all.
  std::unordered_map<const Transfer*, uint64_t> holds_;
  uint64_t held_bytes_ = 0;
  int64_t last_retired_ns_ = 0;
  double step_ns_ = 100e6;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_FETCH_FETCH_SCHEDULE_H_
