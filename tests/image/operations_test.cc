#include <algorithm>
#include <cmath>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tests/image/encode.h"
#include "tests/image/model.h"
#include "tests/image/run_stage.h"
#include "tests/support/status.h"

namespace isofeed::image_testing {
namespace {

// The rule as docs/images.md states it, with libm in place of our own
// functions.
Picture ModelRandomBox(const Picture& in, Rng& rng) {
  for (int attempt = 0; attempt < 10; ++attempt) {
    const double area = in.height * in.width * rng.Uniform(0.08, 1);
    const double aspect =
        std::exp(rng.Uniform(std::log(0.75), std::log(4.0 / 3)));
    const int width = std::lround(std::sqrt(area * aspect));
    const int height = std::lround(std::sqrt(area / aspect));
    if (width < 1 || height < 1 || width > in.width || height > in.height)
      continue;
    const int top = rng.Below(in.height - height + 1);
    const int left = rng.Below(in.width - width + 1);
    return Cropped(in, top, left, height, width);
  }
  const int height = std::min<int>(in.height, std::lround(in.width / 0.75));
  const int width = std::min<int>(in.width, std::lround(in.height * (4.0 / 3)));
  return Cropped(in, (in.height - height) / 2, (in.width - width) / 2, height,
                 width);
}

int ModelCenter(int side, int crop) {
  return side < crop ? -((crop - side) / 2)
                     : static_cast<int>(std::nearbyint((side - crop) / 2.0));
}

// Applies some operation to the whole of `picture`, and returns its spec.
std::string ApplySomeOperation(Rng& chooser, Rng& rng, Picture& picture) {
  const int height = 1 + chooser.Below(40);
  const int width = 1 + chooser.Below(40);
  const std::string size = absl::StrCat("height: ", height, " width: ", width);
  switch (chooser.Below(6)) {
    case 0:
      picture = Resized(picture, height, width);
      return "resize {" + size + "}";
    case 1: {
      const int length = 1 + height / 4;
      const int shorter = std::min(picture.height, picture.width);
      picture = Resized(picture, length * picture.height / shorter,
                        length * picture.width / shorter);
      return absl::StrCat("resize_shorter_side { length: ", length, " }");
    }
    case 2:
      picture = Cropped(picture, ModelCenter(picture.height, height),
                        ModelCenter(picture.width, width), height, width);
      return "center_crop {" + size + "}";
    case 3: {
      const int padding =
          (std::max({0, height - picture.height, width - picture.width}) +
           chooser.Below(9) + 1) /
          2;
      const int top = rng.Below(picture.height + 2 * padding - height + 1);
      const int left = rng.Below(picture.width + 2 * padding - width + 1);
      picture = Cropped(picture, top - padding, left - padding, height, width);
      return absl::StrCat("random_crop {", size, " padding: ", padding, "}");
    }
    case 4:
      picture = Resized(ModelRandomBox(picture, rng), height, width);
      return "random_resized_crop {" + size + "}";
    default:
      if (rng.Uniform() < 0.5) picture = Mirrored(picture);
      return "random_flip {}";
  }
}

TEST(ImageOperations, AnyChainEqualsItsOperationsOneByOne) {
  for (int trial = 0; trial < 600; ++trial) {
    Rng chooser(trial);
    const int height = 1 + chooser.Below(50);
    const int width = 1 + chooser.Below(50);
    const Picture in =
        Noise(height, width, trial % 2 == 0 ? 3 : 1 + trial / 2 % 4);
    // Every other trial starts from a file, which some store on its side.
    const bool sideways = trial % 4 == 0;
    const std::string file =
        trial % 2 == 0 ? ToJpeg(in, {.exif = ExifWith(sideways ? 6 : 1, true)})
                       : "";
    Picture expected = file.empty() ? in : RunOn(file).value();
    if (sideways) expected = Mirrored(Transposed(expected));

    std::string spec = sideways ? "apply_exif_orientation: true " : "";
    Rng rng = RngOf(0);
    for (int count = chooser.Below(5); count > 0; --count) {
      absl::StrAppend(&spec, "operations { ",
                      ApplySomeOperation(chooser, rng, expected), " } ");
    }
    ASSERT_EQ((file.empty() ? RunOn(in, spec) : RunOn(file, spec)).value(),
              expected)
        << spec;
  }
}

TEST(ImageOperations, EachRecordDrawsItsOwnBox) {
  // The second is so thin that most records fall back on the central box.
  for (const Picture& in :
       {Noise(30, 40, 1), Noise(4, 70, 1), Noise(90, 5, 1)}) {
    const StageRun run =
        RunStage("operations { random_resized_crop { height: 8 width: 8 } }",
                 SchemaOf(in), std::vector(200, in.bytes))
            .value();
    for (size_t row = 0; row < run.rows.size(); ++row) {
      Rng rng = RngOf(row);
      ASSERT_EQ(run.rows[row].value(), Resized(ModelRandomBox(in, rng), 8, 8))
          << row;
    }
  }
}

TEST(ImageOperations, PadCropAndFlipReachEveryOutcome) {
  const Picture in = Noise(6, 6, 1);
  const StageRun run = RunStage(
                           "operations { random_crop { height: 6 width: 6 "
                           "padding: 2 } } operations { random_flip {} }",
                           SchemaOf(in), std::vector(1000, in.bytes))
                           .value();
  std::set<std::string> outcomes;
  for (const auto& row : run.rows) outcomes.insert(row.value().bytes);
  EXPECT_EQ(outcomes.size(), 5 * 5 * 2);
}

TEST(ImageOperations, CustomRangesAreHonoured) {
  const Picture in = Noise(40, 40, 1);
  // The box is 10 by 40, so nothing is left to resize.
  const Picture out =
      RunOn(in,
            "operations { random_resized_crop { height: 10 width: 40 min_area: "
            "0.25 max_area: 0.25 min_aspect: 4 max_aspect: 4 } }")
          .value();
  EXPECT_THAT(in.bytes, testing::HasSubstr(out.bytes));
}

// These values are a permanent format.
TEST(ImageOperations, DrawsArePinned) {
  const Picture in = Noise(37, 50, 3);
  const auto crc_of = [&](const std::string& operation) {
    const StageRun run =
        RunStage("operations {" + operation + "} operations { random_flip {} }",
                 SchemaOf(in), std::vector(100, in.bytes))
            .value();
    std::string all;
    for (const auto& row : run.rows) all += row.value().bytes;
    return Crc(all);
  };
  EXPECT_EQ(crc_of("random_crop { height: 32 width: 32 padding: 4 }"),
            946803545U);
  EXPECT_EQ(crc_of("random_resized_crop { height: 16 width: 16 }"), 604550618U);
}

}  // namespace
}  // namespace isofeed::image_testing
