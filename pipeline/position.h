#ifndef ISOFEED_PIPELINE_POSITION_H_
#define ISOFEED_PIPELINE_POSITION_H_

#include <compare>
#include <cstdint>

namespace isofeed {

// A step of a run. Steps count from 0 in each epoch.
struct Position {
  uint64_t epoch = 0;
  uint64_t step = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): it sees a 0 that is not there.
  auto operator<=>(const Position&) const = default;
};

// The steps [begin, end) of one epoch.
struct StepRange {
  uint64_t epoch = 0;
  uint64_t begin = 0;
  uint64_t end = 0;

  bool operator==(const StepRange&) const = default;
};

}  // namespace isofeed

#endif  // ISOFEED_PIPELINE_POSITION_H_
