// The image stage must give the same batches on the CPU, on a GPU and on both.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "tests/gpu/cuda/fixture.h"
#include "tests/gpu/cuda/kernels.h"
#include "tests/image/encode.h"
#include "tests/image/varied_jpegs.h"
#include "tests/support/batches.h"
#include "tests/support/temp_dir.h"

namespace isofeed::image_testing {
namespace {

struct Outcome {
  Tally tally;
  uint64_t on_gpu;
};

Outcome OutcomeOf(const Dataset& dataset, IterateOptions options) {
  options.checksums = Checksums::kOrderAndContent;
  Iterator iterator = dataset.Iterate(options).value();
  while (!iterator.NextAll().value().empty()) {
  }
  return {iterator.tally(), iterator.images_decoded_on_gpu()};
}

Dataset ForTraining(const Dataset& files, const ImageOptions& recipe,
                    int batch_size) {
  return files.Image("image", recipe)
      .Normalize("image", {.scale = 1.0F / 255,
                           .dtype = DType::kFloat16,
                           .channels_first = true})
      .MaskBadRecords(kEndless)
      .Batch(batch_size);
}

class GpuImages : public OnGpu {
 protected:
  // Returns the outcome on the GPU alone.
  Outcome ExpectOneChecksum(const Dataset& dataset, uint64_t epochs = 1) {
    const Outcome host = OutcomeOf(dataset, {.epochs = epochs});
    const auto on_device = [&](DecodeOn decode_on, int threads, int replicas) {
      const Outcome outcome = OutcomeOf(dataset, {.replica = AllOf(replicas),
                                                  .device = gpu(),
                                                  .threads = threads,
                                                  .prefetch = 3,
                                                  .epochs = epochs,
                                                  .decode_on = decode_on});
      EXPECT_EQ(outcome.tally, host.tally);
      return outcome;
    };
    EXPECT_EQ(on_device(DecodeOn::kCpu, 0, 1).on_gpu, 0);
    const Outcome split = on_device(DecodeOn::kAuto, 4, 3);
    const Outcome forced = on_device(DecodeOn::kGpu, 0, 1);
    std::printf("%zu images, %zu masked; on the GPU %zu, or %zu if split\n",
                host.tally.elements, host.tally.masked, forced.on_gpu,
                split.on_gpu);
    return forced;
  }

  void TryMixedFiles(int count, int longest_side) {
    const Dataset files = FromFileBytes(MixedJpegs(count, longest_side));
    for (const ImageOptions& recipe : VariedRecipes(longest_side / 4)) {
      const Outcome outcome =
          ExpectOneChecksum(ForTraining(files, recipe, 300));
      EXPECT_GT(outcome.on_gpu, count * 2 / 3);
      EXPECT_GT(outcome.tally.masked, 0);
    }
  }
};

TEST_F(GpuImages, EqualTheCpusForAFewFiles) { TryMixedFiles(120, 300); }

TEST_F(GpuImages, EqualTheCpusForManyFiles) { TryMixedFiles(12'000, 200); }

TEST_F(GpuImages, EqualTheCpusForTheSampleFiles) {
  const char* const data = std::getenv("ISOFEED_TEST_DATA");
  if (data == nullptr) GTEST_SKIP() << "ISOFEED_TEST_DATA is not set";
  std::vector<std::string> files;
  for (const auto& entry :
       std::filesystem::directory_iterator(std::string(data) + "/images"))
    files.push_back(ReadWholeFile(entry.path()));
  for (const ImageOptions& recipe : VariedRecipes(224)) {
    const Outcome outcome =
        ExpectOneChecksum(ForTraining(FromFileBytes(files), recipe, 8), 5);
    EXPECT_GT(outcome.on_gpu, outcome.tally.elements / 3);
    EXPECT_EQ(outcome.tally.masked, 0);
  }
}

TEST_F(GpuImages, EqualTheCpusForAFewFilesInViewsAndMixedPairs) {
  const ImageOptions options = {
      .views = {{"a", VariedRecipes(24)[4].operations},
                {"b", VariedRecipes(12)[5].operations}}};
  const Dataset views = FromFileBytes(MixedJpegs(200, 90))
                            .Shuffle()
                            .Image("image", options)
                            .MaskBadRecords(kEndless);
  for (const DType dtype :
       {DType::kUint8, DType::kFloat16, DType::kBfloat16, DType::kFloat32}) {
    const Dataset converted =
        dtype == DType::kUint8
            ? views
            : views.Normalize(
                  "a", {.scale = 0.1F, .dtype = dtype, .channels_first = true});
    const Dataset mixed = converted.Batch(23, Remainder::kPad)
                              .MixPairs("a", {"number", 200, 0.2, 1});
    EXPECT_GT(ExpectOneChecksum(mixed).on_gpu, 200);
  }
}

// The first three need several turns in the workspace. The next has too many
// bytes for the GPU, and the last too many pixels for either.
TEST_F(GpuImages, EqualTheCpusForHugeFiles) {
  const Picture noise = Noise(2500, 3000, 3);
  std::string too_large = ToJpeg(Noise(8, 8, 3));
  too_large.replace(too_large.find("\xFF\xC0") + 5, 4, "\xF0\xF0\xF0\xF0");
  const Dataset files = FromFileBytes(
      {ToJpeg(noise, {.quality = 80}),
       ToJpeg(noise, {.across = 1, .down = 1, .restarts = true, .quality = 40}),
       ToJpeg(
           Paint(4000, 4000, 3, [](int y, int x, int) { return x / 9 + y; })),
       ToJpeg(noise, {.across = 1, .down = 1, .quality = 100}), too_large});
  const Outcome outcome = ExpectOneChecksum(
      ForTraining(files, {.operations = {Resize{224, 224}}}, 5), 12);
  EXPECT_GT(outcome.on_gpu, 12);
  EXPECT_EQ(outcome.tally.masked, 12);
}

// Without a content checksum, no worker waits for the GPU.
TEST_F(GpuImages, ReachABusyStreamInOrder) {
  const Dataset dataset = FromFileBytes(MixedJpegs(600, 100))
                              .Image("image", VariedRecipes(224)[0])
                              .MaskBadRecords(kEndless)
                              .Batch(20);
  constexpr size_t kRowBytes = 224 * 224 * 3;
  std::string expected;
  for (const SeenStep& step : Drain(dataset)) {
    for (const SeenRow& row : step.rows) expected += row.cells[0];
  }
  char* seen = nullptr;
  ASSERT_CUDA(cudaMalloc(reinterpret_cast<void**>(&seen), expected.size()));
  for (const DecodeOn decode_on : {DecodeOn::kAuto, DecodeOn::kGpu}) {
    ASSERT_CUDA(cudaMemsetAsync(seen, 1, expected.size(), stream_));
    Iterator iterator =
        dataset.Iterate({.device = gpu(), .threads = 2, .decode_on = decode_on})
            .value();
    for (char* next = seen; iterator.Ready(60); next += 20 * kRowBytes) {
      const Batch batch = iterator.Next().value();
      if (!batch) break;
      Spin(stream_, 2000);
      ASSERT_OK(batch.CopyTo(batch["image"], next, 20 * kRowBytes));
    }
    std::string copy(expected.size(), 0);
    ASSERT_CUDA(cudaStreamSynchronize(stream_));
    ASSERT_CUDA(
        cudaMemcpy(copy.data(), seen, copy.size(), cudaMemcpyDeviceToHost));
    EXPECT_TRUE(copy == expected);
    EXPECT_GT(iterator.images_decoded_on_gpu(), 0);
  }
  cudaFree(seen);
}

using OutOfMemoryForImages = OnGpu;

TEST_F(OutOfMemoryForImages, LeavesThemToTheCpuUnlessTheGpuWasAskedFor) {
  const Dataset dataset =
      ForTraining(FromFileBytes(MixedJpegs(40, 60)), VariedRecipes(16)[0], 8);
  const Outcome before = OutcomeOf(dataset, {.device = gpu(), .prefetch = 2});
  size_t free = 0;
  size_t total = 0;
  ASSERT_CUDA(cudaMemGetInfo(&free, &total));
  void* taken = nullptr;
  ASSERT_CUDA(cudaMalloc(&taken, free - (size_t{64} << 20)));
  const Outcome after = OutcomeOf(dataset, {.device = gpu(), .prefetch = 2});
  EXPECT_EQ(after.tally, before.tally);
  EXPECT_GT(before.on_gpu, 0);
  EXPECT_EQ(after.on_gpu, 0);
  const absl::Status status =
      dataset.Iterate({.device = gpu(), .decode_on = DecodeOn::kGpu}).status();
  EXPECT_TRUE(absl::IsResourceExhausted(status));
  EXPECT_THAT(ErrorOf(status), Mentions("MiB of device memory", "decode_on"));
  cudaFree(taken);
}

}  // namespace
}  // namespace isofeed::image_testing
