// The image stage's device code, run on the host and through the ring.

#include <unistd.h>

#include <algorithm>
#include <string>
#include <vector>

#include "src/base/thresholds.h"
#include "tests/image/encode.h"
#include "tests/image/varied_jpegs.h"
#include "tests/support/batches.h"
#include "tests/support/status.h"

namespace isofeed::image_testing {
namespace {

class ImageDeviceStage : public testing::Test {
 protected:
  ImageDeviceStage() { thresholds_.device_stages_on_host = true; }
  ~ImageDeviceStage() override { thresholds_ = usual_; }

  // Expects the CPU's batches, and returns how many images the device made.
  static uint64_t CompareWithCpu(const Dataset& dataset,
                                 IterateOptions options = {
                                     .decode_on = DecodeOn::kGpu}) {
    Iterator iterator = dataset.Iterate(options).value();
    const SeenSteps seen = Drain(iterator);
    options.decode_on = DecodeOn::kCpu;
    const SeenSteps expected = Drain(dataset, options);
    EXPECT_EQ(seen.size(), expected.size());
    for (size_t i = 0; i < std::min(seen.size(), expected.size()); ++i)
      EXPECT_EQ(seen[i], expected[i]);
    return iterator.images_decoded_on_gpu();
  }

  static Dataset Cropped(std::vector<std::string> files,
                         const std::string& name = "files") {
    return FromFileBytes(std::move(files), name)
        .Image("image", VariedRecipes(12)[0]);
  }

  static std::string Sound() { return ToJpeg(Noise(40, 50, 3)); }

  // Its header and markers are in order, but its data ends too soon.
  static std::string Short() {
    std::string file = Sound();
    return file.replace(file.find("\xFF\xDA") + 14, std::string::npos,
                        "\x12\x34\x56\x78\x9A\xBC\xDE\xFF\xD9");
  }

  static Dataset FailingAt(const Dataset& dataset, int64_t number) {
    return dataset.Map("check", {{"number"}, {{"one", DType::kInt64, {}}}},
                       [number](const Row& in, RowWriter& out, Rng& /*rng*/) {
                         out.Write<int64_t>(0)[0] = 1;
                         return in.Read<int64_t>(0)[0] == number
                                    ? absl::InternalError("the map failed")
                                    : absl::OkStatus();
                       });
  }

  internal::Thresholds& thresholds_ = internal::CurrentThresholds();
  const internal::Thresholds usual_ = thresholds_;
};

TEST_F(ImageDeviceStage, TakesNearlyEverySequentialFileAndEqualsTheCpu) {
  std::vector<std::string> files;
  for (int i = 0; i < 200; ++i)
    files.push_back(VariedJpeg(i, JpegKind::kSequential, i < 8 ? 500 : 90));
  for (const ImageOptions& recipe : VariedRecipes(24)) {
    EXPECT_GE(
        CompareWithCpu(FromFileBytes(files).Image("image", recipe).Batch(50)),
        190);
  }
}

TEST_F(ImageDeviceStage, MakesEachViewOfAFile) {
  const ImageOptions options = {
      .views = {{"a", VariedRecipes(24)[0].operations},
                {"b", VariedRecipes(12)[4].operations}}};
  EXPECT_GT(CompareWithCpu(FromFileBytes(MixedJpegs(60, 90))
                               .Image("image", options)
                               .MaskBadRecords(60)
                               .Batch(20)),
            60);
}

TEST_F(ImageDeviceStage, MasksTheRecordsThatTheCpuMasks) {
  std::vector<std::string> files;
  for (int i = 0; i < 300; ++i)
    files.push_back(VariedJpeg(i, JpegKind::kDamaged, 70));
  const uint64_t taken =
      CompareWithCpu(Cropped(files).MaskBadRecords(300).Batch(7));
  EXPECT_GT(taken, 30);
  EXPECT_LT(taken, 200);
}

TEST_F(ImageDeviceStage, AnySplitThreadsAndReplicasGiveTheSameBatches) {
  const Dataset files = FromFileBytes(MixedJpegs(45, 60), "raw");
  // The second feature of files stays ragged, and so is gathered anew when a
  // step is loaded again.
  const Dataset dataset = Zip({Cropped(MixedJpegs(45, 50)), files})
                              .Shuffle()
                              .MaskBadRecords(100)
                              .Batch(16);
  for (const DecodeOn decode_on : {DecodeOn::kAuto, DecodeOn::kGpu}) {
    for (const int threads : {1, 3}) {
      for (const int prefetch : {0, 4}) {
        EXPECT_GT(CompareWithCpu(dataset, {.replica = AllOf(threads),
                                           .threads = threads,
                                           .prefetch = prefetch,
                                           .decode_on = decode_on}),
                  0);
      }
    }
  }
}

TEST_F(ImageDeviceStage, TheCpuDecodesWhileItKeepsUp) {
  Iterator iterator = Cropped({Sound()})
                          .Repeat()
                          .Batch(4)
                          .Iterate({.threads = 2, .prefetch = 4})
                          .value();
  // Only the first batches are urgent, if the trainer then gives it time.
  for (int step = 0; step < 12; ++step) {
    usleep(20'000);
    ASSERT_OK(iterator.Next());
  }
  EXPECT_GT(iterator.images_decoded_on_gpu(), 0);
  EXPECT_LT(iterator.images_decoded_on_gpu(), 12 * 4);
}

TEST_F(ImageDeviceStage, EachInputOfAMixtureAndEachFeatureCanUseIt) {
  const std::vector<std::string> files(5, Sound());
  EXPECT_EQ(
      CompareWithCpu(
          Interleave({Cropped(files, "a"), Cropped(files, "b")}).Batch(4)),
      10);
  EXPECT_EQ(
      CompareWithCpu(Zip({Cropped(files, "a"), Cropped(files, "b")}).Batch(4)),
      10);
}

TEST_F(ImageDeviceStage, RowsThatDoNotFitItsMemoryStayOnTheCpu) {
  std::vector<std::string> files(20, Sound());
  files[3] = ToJpeg(Noise(200, 200, 3), {.quality = 20});
  const Dataset dataset = FromFileBytes(files)
                              .Image("image", {.operations = {Resize{9, 9}}})
                              .Batch(20);
  thresholds_.device_workspace_bytes = 100'000;
  EXPECT_EQ(CompareWithCpu(dataset), 19);
  thresholds_.device_job_bytes = 30'000;
  EXPECT_THAT(CompareWithCpu(dataset),
              testing::AllOf(testing::Gt(0), testing::Lt(10)));
}

TEST_F(ImageDeviceStage, ErrorsAreTheCpusAndComeInItsOrder) {
  const Dataset images = Cropped({Sound(), Short(), Sound(), "junk"});
  const auto failure = [](const Dataset& dataset) {
    std::string on_cpu = FailureOf(dataset, {.decode_on = DecodeOn::kCpu});
    EXPECT_EQ(FailureOf(dataset, {.decode_on = DecodeOn::kGpu}), on_cpu);
    return on_cpu;
  };
  for (const int size : {2, 4})
    EXPECT_THAT(failure(images.Batch(size)), Mentions("record 1", "JPEG"));
  EXPECT_THAT(failure(images.MaskBadRecords(1).Batch(4)),
              Mentions("record 3", "limit"));
  // A row that the CPU would have masked never reaches the map.
  EXPECT_EQ(failure(FailingAt(images, 1).MaskBadRecords(2).Batch(4)), "OK");
  EXPECT_THAT(failure(FailingAt(images, 2).MaskBadRecords(2).Batch(4)),
              Mentions("the map failed"));
}

TEST_F(ImageDeviceStage, ReadyWaitsForAStepThatIsLoadedAgain) {
  Iterator iterator = Cropped({Sound(), Short()})
                          .MaskBadRecords(1)
                          .Batch(2)
                          .Iterate({.threads = 1, .decode_on = DecodeOn::kGpu})
                          .value();
  ASSERT_TRUE(iterator.Ready(60));
  ASSERT_OK(iterator.Next());
  EXPECT_EQ(iterator.tally().masked, 1);
  EXPECT_EQ(iterator.images_decoded_on_gpu(), 1);
}

TEST_F(ImageDeviceStage, AskingForAGpuThatCannotHelpIsAnError) {
  const IterateOptions forced = {.decode_on = DecodeOn::kGpu};
  const Dataset files = FromFileBytes({Sound()});
  for (const Dataset& dataset :
       {files.Image("image"), Cropped({Sound()}).Image("image"),
        files.Image("image", {.operations = {Resize{9, 9}}}).Cache()}) {
    EXPECT_THAT(FailureOf(dataset, forced), Mentions("no image stage can run"));
    EXPECT_EQ(CompareWithCpu(dataset, {}), 0);
  }
  thresholds_.device_stages_on_host = false;
  EXPECT_THAT(FailureOf(Cropped({Sound()}), forced),
              Mentions("batches go to the host", "leave decode_on out"));
}

}  // namespace
}  // namespace isofeed::image_testing
