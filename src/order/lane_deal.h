#ifndef ISOFEED_SRC_ORDER_LANE_DEAL_H_
#define ISOFEED_SRC_ORDER_LANE_DEAL_H_

#include <algorithm>
#include <bit>
#include <cstdint>

#include "src/order/batch_schedule.h"
#include "src/order/node.h"

namespace isofeed::internal {

// Which lane gives which rows of each batch, while every lane has rows left.
//
// In step s, lane l gives the rows from (l * G + s mod L) / L on, for L lanes
// and batches of G. Where L does not divide G, the term s mod L moves the odd
// rows around, so that each lane gives exactly G rows in L steps.
class LaneDeal {
 public:
  // Consecutive rows of one lane.
  struct Run {
    uint32_t lane;
    uint64_t first_index;
    uint64_t count;
  };

  LaneDeal(uint64_t lanes, uint64_t batch_size)
      : lanes_(lanes), batch_size_(batch_size) {}

  // The rows from this one to the end of its lane's part of the batch.
  Run RunAt(uint64_t step, uint64_t row) const {
    const uint64_t turn = step % lanes_;
    const uint64_t lane = (row * lanes_ + lanes_ - 1 - turn) / batch_size_;
    return {static_cast<uint32_t>(lane),
            GivenBefore(lane, step) + row - FirstRow(lane, turn),
            FirstRow(lane + 1, turn) - row};
  }

  // How many rows a lane gives in the steps before `step`.
  uint64_t GivenBefore(uint64_t lane, uint64_t step) const {
    return step / lanes_ * batch_size_ +
           SumOfFirstRows(lane + 1, step % lanes_) -
           SumOfFirstRows(lane, step % lanes_);
  }

  // The most steps for which a lane of so many rows can give its share.
  uint64_t StepsThatLast(uint64_t lane, uint64_t rows) const {
    uint64_t steps = rows / batch_size_ * lanes_;
    for (uint64_t stride = std::bit_floor(lanes_); stride > 0; stride /= 2) {
      if (GivenBefore(lane, steps + stride) <= rows) steps += stride;
    }
    return steps;
  }

 private:
  uint64_t FirstRow(uint64_t lane, uint64_t turn) const {
    return (lane * batch_size_ + turn) / lanes_;
  }

  // The sum of FirstRow over the turns below `turns`.
  uint64_t SumOfFirstRows(uint64_t lane, uint64_t turns) const {
    return turns * FirstRow(lane, 0) +
           std::max(turns + lane * batch_size_ % lanes_, lanes_) - lanes_;
  }

  uint64_t lanes_;
  uint64_t batch_size_;
};

// The same for an epoch whose batches may change in size. Each step is dealt as
// it would be if all had its size.
class EpochDeal {
 public:
  // `batches` must outlive this.
  EpochDeal(uint32_t lanes, const EpochBatches& batches)
      : lanes_(lanes), batches_(batches) {}

  LaneDeal::Run RunAt(uint64_t position) const {
    const uint64_t step = batches_.StepOf(position);
    const LaneDeal deal(lanes_, batches_.SizeAt(step));
    LaneDeal::Run run = deal.RunAt(step, position - batches_.FirstRowOf(step));
    if (batches_.stretches().size() > 1)
      run.first_index +=
          GivenBefore(run.lane, step) - deal.GivenBefore(run.lane, step);
    return run;
  }

  uint64_t GivenBefore(uint64_t lane, uint64_t step) const {
    uint64_t given = 0;
    const auto stretches = batches_.stretches();
    for (auto stretch = stretches.rbegin(); stretch != stretches.rend();
         ++stretch) {
      if (stretch->first_step >= step) continue;
      const LaneDeal deal(lanes_, stretch->size);
      given += deal.GivenBefore(lane, step) -
               deal.GivenBefore(lane, stretch->first_step);
      step = stretch->first_step;
    }
    return given;
  }

  uint64_t StepsThatLast(uint64_t lane, uint64_t rows) const {
    const auto stretches = batches_.stretches();
    for (size_t i = 0;; ++i) {
      const LaneDeal deal(lanes_, stretches[i].size);
      rows += deal.GivenBefore(lane, stretches[i].first_step);
      const uint64_t steps = deal.StepsThatLast(lane, rows);
      if (i + 1 == stretches.size() || steps < stretches[i + 1].first_step)
        return steps;
      rows -= deal.GivenBefore(lane, stretches[i + 1].first_step);
    }
  }

 private:
  uint32_t lanes_;
  const EpochBatches& batches_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_ORDER_LANE_DEAL_H_
