#ifndef ISOFEED_SRC_ORDER_SKIPPED_STEPS_H_
#define ISOFEED_SRC_ORDER_SKIPPED_STEPS_H_

#include <algorithm>
#include <vector>

#include "isofeed/pipeline/position.h"

namespace isofeed::internal {

// The steps that a run leaves out, arranged for a binary search.
class SkippedSteps {
 public:
  // The ranges may come in any order, and may overlap or be empty.
  explicit SkippedSteps(std::vector<StepRange> ranges) {
    std::sort(ranges.begin(), ranges.end(),
              [](const StepRange& a, const StepRange& b) {
                return Position{a.epoch, a.begin} < Position{b.epoch, b.begin};
              });
    for (const StepRange& range : ranges) {
      if (range.begin >= range.end) continue;
      if (!merged_.empty() && merged_.back().epoch == range.epoch &&
          merged_.back().end >= range.begin) {
        merged_.back().end = std::max(merged_.back().end, range.end);
      } else {
        merged_.push_back(range);
      }
    }
  }

  // The run of skipped steps that holds `from`, or else the next one in the
  // same epoch. Null if there is neither.
  const StepRange* Next(Position from) const {
    const auto found = std::partition_point(
        merged_.begin(), merged_.end(), [&](const StepRange& range) {
          return Position{range.epoch, range.end} <= from;
        });
    return found != merged_.end() && found->epoch == from.epoch ? &*found
                                                                : nullptr;
  }

  // In order, and without overlaps.
  const std::vector<StepRange>& ranges() const { return merged_; }

 private:
  std::vector<StepRange> merged_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_ORDER_SKIPPED_STEPS_H_
