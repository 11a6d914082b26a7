// The image stage beside other stages.

#include <algorithm>
#include <string>

#include "isofeed/isofeed.h"
#include "tests/image/encode.h"
#include "tests/support/batches.h"
#include "tests/support/status.h"
#include "tests/support/temp_dir.h"

namespace isofeed::image_testing {
namespace {

class ImageInPipeline : public testing::Test {
 protected:
  ImageInPipeline() {
    folder_.Write("ant/0.png", ToPng(Noise(20, 31, 3)));
    folder_.Write("ant/1.jpg", ToJpeg(Noise(45, 18, 3)));
  }

  Dataset Encoded() const { return Files(folder_.path()); }

  // Scales the height in each shape.
  static Dataset WithHeightsTimes(const Dataset& images, int64_t factor) {
    return images.Map("heights",
                      {{"image_shape"}, {{"image_shape", DType::kInt64, {3}}}},
                      [factor](const Row& in, RowWriter& out, Rng& /*rng*/) {
                        const auto shape = out.Write<int64_t>(0);
                        std::ranges::copy(in.Read<int64_t>(0), shape.begin());
                        shape[0] *= factor;
                        return absl::OkStatus();
                      });
  }

  TempDir folder_;
};

TEST_F(ImageInPipeline, TwoStagesEqualOneWhenSizesVary) {
  const ImageOperation first = ResizeShorterSide{16};
  for (const bool gray : {false, true}) {
    for (const ImageOperation& second :
         {ImageOperation(CenterCrop{8, 9}),
          ImageOperation(ResizeShorterSide{5})}) {
      const Dataset one = Encoded().Image(
          "image", {.operations = {first, second}, .grayscale = gray});
      const Dataset two =
          Encoded()
              .Image("image", {.operations = {first}, .grayscale = gray})
              .Cache()
              .Image("image", {.operations = {second}});
      EXPECT_EQ(two.schema().value(), one.schema().value());
      EXPECT_EQ(Drain(two), Drain(one));
    }
  }
  EXPECT_EQ(FailureOf(Encoded().Select({"image"}).Image("").Image("")), "OK");
}

TEST_F(ImageInPipeline, PixelsOfVaryingSizeNeedTheirTrueShapes) {
  const Dataset decoded = Encoded().Image("image");
  EXPECT_THAT(FailureOf(decoded.Select({"image"}).Image("image")),
              Mentions("beside \"image_shape: int64[3]\""));
  for (const int64_t factor :
       {int64_t{2}, int64_t{0}, int64_t{-1}, int64_t{1} << 56}) {
    EXPECT_THAT(FailureOf(WithHeightsTimes(decoded, factor).Image("image")),
                Mentions("shape feature holds", "620 pixels"));
  }
  EXPECT_EQ(FailureOf(WithHeightsTimes(decoded, 1).Image("image")), "OK");
}

TEST_F(ImageInPipeline, TheAdviceForAnEmptyImageWorks) {
  folder_.Write("ant/2.jpg", "");
  EXPECT_THAT(FailureOf(Encoded().Image("image")),
              Mentions("no image", "filter", "length of at least 1"));
  EXPECT_EQ(Drain(Encoded().FilterByLength("image", 1).Image("image")).size(),
            2);
}

}  // namespace
}  // namespace isofeed::image_testing
