#ifndef ISOFEED_SRC_IMAGE_EFFECT_DRAWS_H_
#define ISOFEED_SRC_IMAGE_EFFECT_DRAWS_H_

#include <vector>

#include "isofeed/pipeline/image.h"
#include "isofeed/rng/rng.h"
#include "src/image/effects/effect.h"

namespace isofeed::internal::image {

// Turns the operations that change pixels into effects, for one image. Each
// method makes its draws, whose order may never change, and appends to `out`.
class EffectDraws {
 public:
  EffectDraws(ImageSize size, bool gray, Rng& rng,
              std::vector<effects::Effect>& out)
      : size_(size), gray_(gray), rng_(rng), out_(out) {}

  void Draw(const Adjust& adjust);
  void Draw(const ColorJitter& jitter);
  void Draw(const RandomGrayscale& gray);
  void Draw(const GaussianBlur& blur);
  void Draw(const RandomSolarize& solarize);
  void Draw(const RandomErasing& erasing);
  void Draw(const RandAugment& augment);
  void Draw(const TrivialAugment& augment);

 private:
  // The strongest adjustments that a policy makes.
  struct Policy {
    double slope, pixels_across, pixels_down, degrees, factor_change, bits_lost;
  };

  template <typename Kind>
  void Add(const Kind& effect) {
    out_.push_back(effects::Effect::Of(effect));
  }
  void AddAdjustment(Adjustment adjustment, double amount,
                     Interpolation interpolation = Interpolation::kNearest);
  void AddMove(Adjustment adjustment, double amount, bool bilinear);
  // Chooses one of a policy's adjustments, or none. `bin` is from 0 to
  // `last_bin`.
  void DrawFromPolicy(const Policy& policy, int bin, int last_bin,
                      Interpolation interpolation);

  ImageSize size_;
  bool gray_;
  Rng& rng_;
  std::vector<effects::Effect>& out_;
};

}  // namespace isofeed::internal::image

#endif  // ISOFEED_SRC_IMAGE_EFFECT_DRAWS_H_
