#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "src/image/image_stage.h"
#include "tests/image/encode.h"
#include "tests/image/run_stage.h"
#include "tests/support/status.h"
#include "tests/support/temp_dir.h"

namespace isofeed::image_testing {
namespace {

std::string OutputOf(const std::string& spec,
                     const Schema& schema = EncodedSchema()) {
  const auto run = RunStage(spec, schema, {});
  return run.ok() ? ToString(run->schema) : ErrorOf(run);
}

TEST(ImageStage, KnowsItsShapeWhenBuilt) {
  const std::string shorter =
      "operations { resize_shorter_side { length: 10 } }";
  const std::string crop = "operations { center_crop { height: 4 width: 6 } }";
  EXPECT_EQ(OutputOf(shorter + crop), "x: uint8[4,6,3]");
  EXPECT_EQ(OutputOf(crop + shorter), "x: uint8[10,15,3]");
  EXPECT_EQ(OutputOf("grayscale: true " + crop), "x: uint8[4,6,1]");
  EXPECT_EQ(OutputOf("expected_size { height: 40 width: 20 }" + shorter),
            "x: uint8[20,10,3]");
  EXPECT_EQ(OutputOf(shorter), "x: uint8[-1,3], x_shape: int64[3]");
  EXPECT_EQ(OutputOf(crop, {{"x", DType::kUint8, {28, 28}}}), "x: uint8[4,6]");
  EXPECT_EQ(OutputOf("feature: 'y' " + crop, {{"x", DType::kInt64, {}},
                                              {"y", DType::kUint8, {8, 8, 4}}}),
            "x: int64[], y: uint8[4,6,4]");
}

TEST(ImageStage, IsRandomOnlyWithARandomOperation) {
  const auto random = [](const std::string& operation) {
    const Picture in = Noise(4, 4, 1);
    return RunStage("operations {" + operation + "}", SchemaOf(in), {in.bytes})
        .value()
        .used_random;
  };
  EXPECT_FALSE(random("center_crop { height: 2 width: 2 }"));
  EXPECT_TRUE(random("random_crop { height: 2 width: 2 }"));
  EXPECT_TRUE(random("random_resized_crop { height: 2 width: 2 }"));
  EXPECT_TRUE(random("random_flip {}"));
}

TEST(ImageStage, NamesABadValueAndTheFix) {
  const auto error = [](const std::string& operation) {
    return OutputOf("operations {" + operation + "}");
  };
  EXPECT_THAT(error(""), Mentions("empty", "center_crop"));
  EXPECT_THAT(error("resize { height: 5 }"),
              Mentions("resize.width is 0", "1 to 65535"));
  EXPECT_THAT(error("resize { height: 60000 width: 60000 }"),
              Mentions("60000 high", "at most"));
  EXPECT_THAT(error("resize_shorter_side { length: -2 }"),
              Mentions("length is -2"));
  EXPECT_THAT(error("random_crop { height: 1 width: 1 padding: -1 }"),
              Mentions("padding is -1"));
  EXPECT_THAT(error("random_flip { probability: nan }"),
              Mentions("probability is nan", "0 to 1"));
  EXPECT_THAT(
      error("random_resized_crop { height: 1 width: 1 max_area: 0.05 }"),
      Mentions("min_area is 0.08", "0 to 0.05"));
  EXPECT_THAT(error("random_resized_crop { height: 1 width: 1 min_aspect: 0 }"),
              Mentions("min_aspect is 0"));
  EXPECT_THAT(OutputOf("max_pixels: 0"), Mentions("max_pixels is 0"));
  EXPECT_THAT(OutputOf("feature: 'z'"), Mentions("\"z\"", "x: uint8"));
}

TEST(ImageStage, RefusesAFeatureThatDoesNotFit) {
  for (const Feature& feature : Schema{{"x", DType::kFloat32, {8, 8}},
                                       {"x", DType::kUint8, {64}},
                                       {"x", DType::kUint8, {0, 8}},
                                       {"x", DType::kUint8, {3, 32, 32}},
                                       {"x", DType::kUint8, {kVariable, 3}}}) {
    EXPECT_THAT(OutputOf("", {feature}),
                Mentions(ToString({feature}), "not an image"));
  }
  const Schema small = {{"x", DType::kUint8, {8, 8}}};
  EXPECT_THAT(OutputOf("grayscale: true", small), Mentions("already decoded"));
  EXPECT_THAT(
      OutputOf("operations { random_crop { height: 11 width: 8 padding: 1 } }",
               small),
      Mentions("11 high", "10 high", "padding"));
  EXPECT_THAT(OutputOf("feature: 'x'",
                       {EncodedSchema()[0], {"x_shape", DType::kInt64, {}}}),
              Mentions("x_shape", "rename"));
}

TEST(ImageStage, AnImageOfTheWrongSizeFailsOnlyItsRow) {
  const Picture good = Noise(9, 9, 3);
  for (const char* spec :
       {"expected_size { height: 9 width: 9 }",
        "operations { random_crop { height: 9 width: 9 } }"}) {
    const StageRun run =
        RunStage(spec, EncodedSchema(), {ToPng(Noise(9, 8, 3)), ToPng(good)})
            .value();
    EXPECT_TRUE(absl::IsDataLoss(run.rows[0].status()));
    EXPECT_THAT(ErrorOf(run.rows[0]),
                Mentions("feature \"x\"", "8 wide", "9 wide"));
    EXPECT_EQ(run.rows[1].value(), good);
  }
}

TEST(ImageStage, AThinImageCannotGrowWithoutLimit) {
  EXPECT_THAT(
      ErrorOf(RunOn(ToPng(Noise(1, 60000, 1)),
                    "operations { resize_shorter_side { length: 65535 } }")),
      Mentions("3932100000 wide", "max_pixels"));
}

TEST(ImageStage, NamesItsDecoders) {
  EXPECT_THAT(internal::ImageDecoderVersions(),
              testing::MatchesRegex("libjpeg-turbo [0-9.]+, libpng [0-9].*"));
}

// Runs this program again, with a copy of the library that claims version 9.
TEST(ImageStage, NamesTheJpegLibraryThatIsLoaded) {
  if (std::getenv("ISOFEED_TEST_OTHER_LIBJPEG") != nullptr) {
    EXPECT_THAT(internal::ImageDecoderVersions(), Mentions("libjpeg-turbo 9."));
    return;
  }
  Dl_info library;
  const void* const function = dlsym(RTLD_DEFAULT, "jpeg_std_error");
  if (function == nullptr || dladdr(function, &library) == 0)
    GTEST_SKIP() << "libjpeg-turbo is linked statically";
  std::string bytes = ReadWholeFile(library.dli_fname);
  const std::string label = "libjpeg-turbo version ";
  ASSERT_NE(bytes.find(label), std::string::npos);
  bytes[bytes.find(label) + label.size()] = '9';
  const TempDir folder;
  const std::string command =
      "ISOFEED_TEST_OTHER_LIBJPEG=1 ASAN_OPTIONS=verify_asan_link_order=0 "
      "LD_PRELOAD='" +
      folder.Write("libjpeg.so", bytes) + "' '" +
      std::filesystem::read_symlink("/proc/self/exe").string() +
      "' --gtest_filter=ImageStage.NamesTheJpegLibraryThatIsLoaded";
  EXPECT_EQ(std::system(command.c_str()), 0);
}

}  // namespace
}  // namespace isofeed::image_testing
