// Pins the bytes of the image operations and of the stages for augmentation.

#include <string>
#include <utility>
#include <vector>

#include "isofeed/isofeed.h"
#include "tests/support/status.h"

namespace isofeed {
namespace {

// Ramps with some noise, so that a histogram has a shape.
absl::Status PaintGoldenRow(const Row& in, RowWriter& out, Rng& rng) {
  int place = 0;
  for (uint8_t& byte : out.Write<uint8_t>(0))
    byte = 20 + place++ % 199 + rng.Below(9);
  for (int16_t& value : out.Write<int16_t>(1)) value = rng.Below(999);
  for (float& value : out.Write<float>(2)) value = rng.Below(120) / 4.0;
  for (float& value : out.Write<float>(3)) value = rng.Below(120) / 4.0;
  out.Write<int32_t>(4)[0] = in.Read<int64_t>(0)[0] % 7 % 4;
  return absl::OkStatus();
}

std::string ContentOfGolden(const std::string& stages) {
  const Bindings code = {.maps = {{"paint", PaintGoldenRow}}};
  const std::string spec = R"(seed: 5
      stages { range { name: "rows" count: 64 } }
      stages { map { name: "paint"
        outputs { name: "x" dtype: UINT8 shape: [29, 37, 3] }
        outputs { name: "mask" dtype: INT16 shape: [29, 37] }
        outputs { name: "boxes" dtype: FLOAT32 shape: [2, 4] }
        outputs { name: "points" dtype: FLOAT32 shape: [2, 3] }
        outputs { name: "label" dtype: INT32 } } })" +
                           stages;
  Iterator iterator = ParseSpec(spec, code)
                          .value()
                          .Iterate({.checksums = Checksums::kOrderAndContent})
                          .value();
  while (iterator.Next().value()) {
  }
  return iterator.tally().content.ToHex().substr(0, 16);
}

using Pinned = std::vector<std::pair<std::string, std::string>>;

TEST(GoldenVision, ImageOperations) {
  const Pinned pinned = {
      {"resize { height: 17 width: 50 interpolation: NEAREST }",
       "79c90755fb3bcb5d"},
      {"resize { height: 17 width: 50 interpolation: NEAREST_EXACT }",
       "b4b6dbd6b899ae53"},
      {"resize { height: 17 width: 50 interpolation: BICUBIC }",
       "e610edb56205dfa1"},
      {"resize_shorter_side { length: 50 max_longer_side: 55 }",
       "d098bf709477dbd9"},
      {"random_resize { min_length: 9 max_length: 50 }", "b3da896e96925094"},
      {"random_crop { height: 33 width: 30 pad_if_needed: true }",
       "db6b474c00e172e2"},
      {"random_flip { vertical: true }", "b9a88984865ef5ec"},
      {"pad_to { height: 32 width: 40 }", "946ac5089d546346"},
      {"adjust { adjustment: BRIGHTNESS amount: 1.3 }", "a56e8f1392fe54be"},
      {"adjust { adjustment: CONTRAST amount: 1.7 }", "21e0a1da4fb3032e"},
      {"adjust { adjustment: SATURATION amount: 0.4 }", "70f05c975f2415ae"},
      {"adjust { adjustment: SHARPNESS amount: 1.9 }", "7bc31ad5c3491fe0"},
      {"adjust { adjustment: HUE amount: -0.2 }", "3e1e9b845fe0b85d"},
      {"adjust { adjustment: POSTERIZE amount: 3 }", "dc57b980d4c5e968"},
      {"adjust { adjustment: SOLARIZE amount: 100 }", "58e84b9e1200ad58"},
      {"adjust { adjustment: AUTO_CONTRAST amount: 0 }", "5878b8fd86bcd082"},
      {"adjust { adjustment: EQUALIZE amount: 0 }", "50080edb1bd97e47"},
      {"adjust { adjustment: SHEAR_X amount: 0.3 }", "f5a757e7b2b223b7"},
      {"adjust { adjustment: SHEAR_Y amount: -0.3 }", "afdb9a41f9c7edf8"},
      {"adjust { adjustment: TRANSLATE_X amount: 4 }", "02293eb5df085c06"},
      {"adjust { adjustment: TRANSLATE_Y amount: -4 }", "2f581fd2db2c52c1"},
      {"adjust { adjustment: ROTATE amount: 33 }", "b3639e95352bed41"},
      {"adjust { adjustment: ROTATE amount: 33 interpolation: BILINEAR }",
       "a8b546cc8454cabe"},
      {"color_jitter { brightness: 0.4 contrast: 0.4 saturation: 0.2 hue: 0.1 "
       "}",
       "717fbeee64e8b403"},
      {"random_grayscale {}", "f8bde944a775f4d1"},
      {"gaussian_blur { kernel_size: 9 }", "10a8d6d99b7a33c2"},
      {"random_solarize {}", "3eabafa0b77615a9"},
      {"random_erasing { value: [1, 2, 3] }", "b93d2782e91c83b0"},
      {"random_erasing { noise: true }", "b3ee365ec8360bbc"},
      {"rand_augment {}", "281195a6c8c5586e"},
      {"trivial_augment {}", "db86c32699af8816"},
  };
  for (const auto& [operation, content] : pinned)
    EXPECT_EQ(ContentOfGolden("stages { image { feature: 'x' operations { " +
                              operation + " } } }"),
              content)
        << operation;
}

TEST(GoldenVision, Stages) {
  const Pinned pinned = {
      {"image { feature: 'x' operations { random_resized_crop { height: 9 "
       "width: 9 } } operations { random_flip {} } masks { feature: 'mask' } "
       "boxes { feature: 'boxes' } key_points { feature: 'points' visibility: "
       "true flip_order: [1, 0] } crop_feature: 'crop' flip_feature: 'flip' }",
       "6cf89fbf5142ee90"},
      {"image { feature: 'x' views { name: 'a' operations { random_flip {} } } "
       "views { name: 'b' operations { random_flip {} } } }",
       "8eaa686e9f35a79e"},
      {"mix_pairs { feature: 'x' label: 'label' classes: 4 mixup_alpha: 0.2 }",
       "3a074580034d152e"},
      {"mix_pairs { feature: 'x' label: 'label' classes: 4 cutmix_alpha: 1 }",
       "4ad9ed55362d66f8"},
      {"repeat_each { count: 3 window: 5 }", "30a4fc4151e8d431"},
      {"sample_by_class { feature: 'value' power: 0.5 }", "6f4490f0618db1af"},
      {"sample_by_weight { feature: 'value' count: 99 }", "fbb8df893145804d"},
  };
  for (const auto& [stage, content] : pinned)
    EXPECT_EQ(ContentOfGolden("stages { " + stage +
                              " } stages { batch { size: 9 } }"),
              content)
        << stage;
}

}  // namespace
}  // namespace isofeed
