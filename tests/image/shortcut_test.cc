#include <optional>
#include <string>
#include <vector>

#include "src/image/jpeg_decoder.h"
#include "tests/image/encode.h"
#include "tests/image/run_stage.h"
#include "tests/support/status.h"

namespace isofeed::image_testing {
namespace {

class ImageShortcut : public testing::Test {
 protected:
  void SetUp() override {
#if !__has_include(<jpegint.h>)
    GTEST_SKIP() << "libjpeg-turbo was installed without jpegint.h";
#endif
  }

  std::optional<Picture> ByShortcut(const std::string& file,
                                    const internal::image::Box& box,
                                    bool gray = false) {
    const std::vector<uint8_t> bytes(file.begin(), file.end());
    const auto pixels = DecodeJpegByShortcut(bytes, box, gray, memory_);
    if (!pixels) return std::nullopt;
    return Paint(box.size.height, box.size.width, pixels->channels,
                 [&](int y, int x, int c) {
                   return pixels->row(y)[x * pixels->channels + c];
                 });
  }

  static absl::StatusOr<Picture> ByLibrary(const std::string& file,
                                           const std::string& spec) {
    EXPECT_LT(file.size(), internal::image::kShortcutBytes);
    return RunOn(file, spec);
  }

  internal::image::DecodeMemory memory_;
};

TEST_F(ImageShortcut, ReadsEverySoundFileAsTheLibraryDoes) {
  constexpr int kHeight = 19;
  constexpr int kWidth = 50;
  Rng rng(1);
  for (int trial = 0; trial < 400; ++trial) {
    // From flat blocks, which end at once, to full ones, which have no end
    // code.
    const int roughness = 1 << rng.Below(9);
    const int channels = trial % 5 == 0 ? 1 : trial % 5 == 1 ? 4 : 3;
    const Picture in =
        Paint(kHeight, kWidth, channels, [&](int y, int x, int c) {
          return c * 20 + x + (trial % 7 == 0 ? (x + y) % 2 * 60 : 0) +
                 rng.Below(roughness);
        });
    const int across = 1 << rng.Below(3);
    const std::string file = ToJpeg(
        in,
        {.across = across,
         .down = across < 4 ? 1 + trial % 2 : 1,
         .own_codes = trial % 3 == 0,
         .quality = trial % 11 == 0 && channels < 4 ? 100 : 10 + trial % 86});
    const bool gray = rng.Bernoulli(0.3);
    const Picture whole =
        ByLibrary(file, gray ? "grayscale: true" : "").value();
    for (int crop = 0; crop < 4; ++crop) {
      const int top = rng.Below(kHeight);
      const int left = rng.Below(kWidth);
      const int height = 1 + rng.Below(kHeight - top);
      const int width = 1 + rng.Below(kWidth - left);
      ASSERT_EQ(ByShortcut(file, {top, left, {height, width}}, gray),
                Cropped(whole, top, left, height, width))
          << trial;
    }
  }
}

TEST_F(ImageShortcut, GivesUpOrAgreesOnDamagedFiles) {
  const std::string sound =
      ToJpeg(Noise(24, 24, 3), {.across = 1, .down = 1, .own_codes = true});
  int agreed = 0;
  int gave_up = 0;
  // From the tables to the end marker. The size comes before them.
  for (size_t at = sound.find("\xFF\xC4"); at < sound.size() - 2; ++at) {
    std::string file = sound;
    file[at] ^= static_cast<char>(1 << at % 8);
    if (const auto picture = ByShortcut(file, {8, 8, {8, 8}})) {
      const auto expected =
          ByLibrary(file, "operations { center_crop { height: 8 width: 8 } }");
      ASSERT_OK(expected);
      ASSERT_EQ(*picture, *expected) << at;
      ++agreed;
    } else {
      ++gave_up;
    }
  }
  EXPECT_GT(agreed, 100);
  EXPECT_GT(gave_up, 100);
}

TEST_F(ImageShortcut, LeavesTheRestToTheLibrary) {
  const Picture in = Noise(100, 120, 3);
  const std::string plain = ToJpeg(in);
  ASSERT_GT(plain.size(), internal::image::kShortcutBytes);
  for (const std::string& file :
       {ToJpeg(in, {.progressive = true}), ToJpeg(in, {.restarts = true})}) {
    EXPECT_FALSE(ByShortcut(file, {0, 0, {100, 120}}));
    EXPECT_EQ(RunOn(file).value(), RunOn(plain).value());
  }
  EXPECT_THAT(ErrorOf(RunOn(plain.substr(0, plain.size() - 100) + "\xFF\xD9")),
              Mentions("premature end"));
}

}  // namespace
}  // namespace isofeed::image_testing
