#ifndef ISOFEED_SRC_TRANSFORMS_PAIR_MIXING_H_
#define ISOFEED_SRC_TRANSFORMS_PAIR_MIXING_H_

#include <cstdint>
#include <vector>

#include "isofeed/rng/rng.h"
#include "src/transforms/mix_pair.h"

namespace isofeed::internal {

// How a pipeline mixes rows 2k and 2k + 1 of each global batch.
struct PairMixing {
  // The order of the draws may never change.
  PairDraw Draw(Rng rng) const;

  // The image, and then the label if there is one.
  std::vector<MixedFeature> features;
  uint64_t stage_id = 0;
  double mixup_alpha = 0;
  double cutmix_alpha = 0;
  double probability = 1;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_TRANSFORMS_PAIR_MIXING_H_
