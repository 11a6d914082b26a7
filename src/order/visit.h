#ifndef ISOFEED_SRC_ORDER_VISIT_H_
#define ISOFEED_SRC_ORDER_VISIT_H_

#include <cstdint>

#include "src/rng/hash.h"

namespace isofeed::internal {

// One pass over a stage's rows. The visit and the stage's id together give the
// key from which the stage draws its random numbers.
struct Visit {
  uint64_t seed = 0;
  uint64_t epoch = 0;
  // Tells apart the visits of one epoch. It is 0 at the root, and a repeat
  // gives its input another number on each round.
  uint64_t pass = 0;

  uint64_t Key(uint64_t stage_id) const {
    return StageKey(seed, stage_id, epoch, pass);
  }
  bool operator==(const Visit&) const = default;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_ORDER_VISIT_H_
