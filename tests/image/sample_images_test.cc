#include <cstdlib>
#include <string>

#include "tests/image/run_stage.h"
#include "tests/support/status.h"
#include "tests/support/temp_dir.h"

namespace isofeed::image_testing {
namespace {

// Files from other encoders, with what Pillow makes of them.
struct Sample {
  const char* name;
  int width;
  int height;
  double means[3];
  uint32_t crc = 0;
  bool sideways = false;
};

constexpr Sample kSamples[] = {
    {"Landscape_1.jpg", 1800, 1200, {98.3, 115.6, 134.0}},
    {"Landscape_6.jpg", 1200, 1800, {98.4, 115.7, 134.2}, 0, true},
    {"app13-multiple.jpg", 256, 160, {119.8, 120.2, 102.9}},
    {"camera.png", 512, 512, {129.1, 129.1, 129.1}, 0xdae3fc0b},
    {"chelsea_is_png.JPEG", 451, 300, {147.7, 111.4, 86.8}, 0x0f829d59},
    {"coffee.png", 600, 400, {158.6, 85.8, 51.5}, 0xacf41373},
    {"coffee_cmyk.jpg", 600, 400, {158.6, 85.8, 51.5}},
    {"flower.jpg", 480, 360, {119.3, 132.0, 94.1}},
    {"hopper.jpg", 128, 128, {89.7, 80.1, 95.4}},
    {"hopper_gray.jpg", 128, 128, {84.7, 84.7, 84.7}},
    {"hopper_orientation_2.jpg", 128, 128, {89.7, 80.1, 95.3}},
    {"hopper_orientation_3.jpg", 128, 128, {89.7, 80.1, 95.3}},
    {"hopper_orientation_5.jpg", 128, 128, {89.7, 80.1, 95.3}, 0, true},
    {"hopper_orientation_8.jpg", 128, 128, {89.7, 80.1, 95.3}, 0, true},
    {"horse.png", 400, 328, {170.7, 170.7, 170.7}, 0x63cf8694},
    {"palette_color.png", 10, 10, {116.3, 114.2, 123.9}, 0x01c78234},
    {"pil_sample_cmyk.jpg", 100, 100, {30.2, 5.4, 7.4}},
    {"retina.jpg", 1411, 1411, {159.4, 63.5, 46.1}},
    {"rocket.jpg", 640, 427, {52.3, 61.3, 82.3}},
};

TEST(SampleImages, DecodeAsInPillow) {
  const char* const folder = std::getenv("ISOFEED_TEST_DATA");
  if (folder == nullptr) GTEST_SKIP() << "ISOFEED_TEST_DATA is not set";
  for (const Sample& sample : kSamples) {
    SCOPED_TRACE(sample.name);
    const std::string file =
        ReadWholeFile(std::string(folder) + "/images/" + sample.name);
    const Picture picture = RunOn(file).value();
    EXPECT_EQ(picture.width, sample.width);
    EXPECT_EQ(picture.height, sample.height);
    double sums[3] = {};
    for (size_t i = 0; i < picture.bytes.size(); ++i)
      sums[i % 3] += static_cast<uint8_t>(picture.bytes[i]);
    for (int c = 0; c < 3; ++c)
      EXPECT_NEAR(sums[c] / picture.width / picture.height, sample.means[c],
                  0.051);
    if (sample.crc != 0) {
      EXPECT_EQ(Crc(picture.bytes), sample.crc);
    }
    EXPECT_EQ(RunOn(file, "apply_exif_orientation: true").value().width,
              sample.sideways ? sample.height : sample.width);
  }
}

}  // namespace
}  // namespace isofeed::image_testing
