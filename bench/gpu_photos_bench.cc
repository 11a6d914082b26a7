// gpu_photos_bench FOLDER [PART...]: W6 on GPU 0, from the files that
// make_photos.py writes. Each figure is a median of three. The parts:
//
//   rate      images a second, by threads and by where they are decoded
//   recipe    the same for the whole ImageNet recipe of docs/vision.md
//   training  what feeding adds to a step that fills the GPU

#include <cuda_runtime_api.h>

#include <string>
#include <vector>

#include "bench/harness.h"
#include "isofeed/isofeed.h"
#include "tests/gpu/cuda/kernels.h"

namespace isofeed::bench {

namespace {

constexpr int kBatchSize = 256;

void CudaOrDie(cudaError_t error) {
  if (error != cudaSuccess)
    OrDie(absl::InternalError(cudaGetErrorString(error)));
}

Dataset W6(const Dataset& files, const std::string& feature) {
  return files.Shuffle()
      .Repeat()
      .Image(feature,
             {.operations = {RandomResizedCrop{224, 224}, RandomFlip{}}})
      .Normalize(feature, {.scale = 1.0F / 255,
                           .mean = {0.485F, 0.456F, 0.406F},
                           .stddev = {0.229F, 0.224F, 0.225F},
                           .dtype = DType::kFloat16,
                           .channels_first = true})
      .Batch(kBatchSize);
}

Dataset ImageNetRecipe(const Dataset& files) {
  return files.Shuffle()
      .RepeatEach(4, 64)
      .Repeat()
      .Image("image",
             {.operations = {RandomResizedCrop{176, 176}, RandomFlip{},
                             TrivialAugment{.interpolation =
                                                Interpolation::kBilinear},
                             RandomErasing{.probability = 0.1,
                                           .value = {124, 116, 104}}}})
      .Normalize("image", {.scale = 1.0F / 255,
                           .mean = {0.485F, 0.456F, 0.406F},
                           .stddev = {0.229F, 0.224F, 0.225F},
                           .channels_first = true})
      .Batch(kBatchSize)
      .MixPairs("image", {"label", 1000, 0.2, 1});
}

const char* NameOf(DecodeOn decode_on) {
  return decode_on == DecodeOn::kAuto  ? "auto"
         : decode_on == DecodeOn::kCpu ? "cpu"
                                       : "gpu";
}

double PercentOnGpu(const Iterator& iterator) {
  return 100.0 * iterator.images_decoded_on_gpu() / iterator.tally().elements;
}

void Rate(const char* name, const Dataset& dataset, IterateOptions options) {
  Iterator iterator = OrDie(dataset.Iterate(options));
  const auto take = [&] {
    const Stopwatch watch;
    uint64_t images = 0;
    for (; watch.seconds() < 0.3; images += kBatchSize) OrDie(iterator.Next());
    CudaOrDie(cudaStreamSynchronize(options.device.stream));
    return images / watch.seconds();
  };
  take();
  const double rate = Race(3, {take})[0];
  absl::PrintF(
      "rate: %-6s on %-4s with %2d threads: %6.0f images/s, %3.0f%% on the "
      "GPU\n",
      name, NameOf(options.decode_on), options.threads, rate,
      PercentOnGpu(iterator));
}

// A step is kernels that each take every thread of the GPU.
struct Step {
  int kernels;
  int kernel_microseconds;
  // Whether the host waits for each step, as it does to read a loss.
  bool waits;
};

void Training(const Dataset& dataset, const IterateOptions& options,
              Step step) {
  constexpr int kSteps = 20;
  cudaDeviceProp card;
  CudaOrDie(cudaGetDeviceProperties(&card, 0));
  const int blocks =
      card.multiProcessorCount * (card.maxThreadsPerMultiProcessor / 1024);
  cudaStream_t stream = options.device.stream;
  // Only the GPU's own time from the first step to the last counts, so that the
  // batches that are loaded ahead at either end cancel out.
  cudaEvent_t marks[4];
  for (cudaEvent_t& mark : marks) CudaOrDie(cudaEventCreate(&mark));
  const auto step_milliseconds = [&](Iterator* iterator, int steps) {
    for (cudaEvent_t mark : marks) {
      for (int i = 0; i < steps; ++i) {
        const Batch batch =
            iterator != nullptr ? OrDie(iterator->Next()) : Batch();
        for (int k = 0; k < step.kernels; ++k)
          Spin(stream, step.kernel_microseconds, blocks);
        if (step.waits) CudaOrDie(cudaStreamSynchronize(stream));
      }
      CudaOrDie(cudaEventRecord(mark, stream));
    }
    CudaOrDie(cudaStreamSynchronize(stream));
    std::vector<double> times;
    for (int i = 0; i < 3; ++i) {
      float time = 0;
      CudaOrDie(cudaEventElapsedTime(&time, marks[i], marks[i + 1]));
      times.push_back(time / steps);
    }
    return Median(times);
  };
  const double alone = step_milliseconds(nullptr, 2);
  Iterator iterator = OrDie(dataset.Iterate(options));
  const double fed = step_milliseconds(&iterator, kSteps);
  absl::PrintF(
      "training: on %-4s with %2d threads, %3d kernels a step, host %s: %.2f "
      "ms "
      "alone and %.2f fed, %+.1f%%; %.0f images/s, %.0f%% on the GPU\n",
      NameOf(options.decode_on), options.threads, step.kernels,
      step.waits ? "waits" : "ahead", alone, fed, 100 * (fed / alone - 1),
      1e3 * kBatchSize / fed, PercentOnGpu(iterator));
  for (cudaEvent_t mark : marks) cudaEventDestroy(mark);
}

void Main(const std::string& folder, std::vector<std::string> parts) {
  using enum DecodeOn;
  if (parts.empty()) parts = {"rate", "recipe", "training"};
  cudaDeviceProp card;
  CudaOrDie(cudaGetDeviceProperties(&card, 0));
  absl::PrintF("card: %s\n", card.name);
  Device gpu = Cuda(0);
  CudaOrDie(cudaStreamCreateWithFlags(&gpu.stream, cudaStreamNonBlocking));
  const auto with = [&](int threads, DecodeOn decode_on) {
    return IterateOptions{
        .device = gpu, .threads = threads, .decode_on = decode_on};
  };
  const Dataset photos = Files(folder + "/photos", {.classes = {"all"}});
  const Dataset files = W6(photos, "image");
  const Dataset tar = W6(Files(folder + "/photos.tar"), "jpg");
  for (const std::string& part : parts) {
    if (part == "rate") {
      for (const auto& [name, dataset] :
           {std::pair{"files", files}, std::pair{"tar", tar}}) {
        for (const int threads : {1, 2, 4, 8})
          Rate(name, dataset, with(threads, kAuto));
        for (const int threads : {4, 8})
          Rate(name, dataset, with(threads, kGpu));
      }
      for (const int threads : {4, 16})
        Rate("files", files, with(threads, kCpu));
    } else if (part == "recipe") {
      for (const int threads : {4, 8})
        Rate("recipe", ImageNetRecipe(photos), with(threads, kAuto));
    } else if (part == "training") {
      // 10,000 images a second, and then few enough for the CPU alone.
      for (const Step step : {Step{12, 2000, false}, Step{120, 200, true}}) {
        Training(files, with(2, kAuto), step);
        Training(files, with(2, kGpu), step);
      }
      for (const Step step : {Step{18, 2000, false}, Step{180, 200, true}}) {
        Training(files, with(16, kAuto), step);
        Training(files, with(16, kCpu), step);
      }
    } else {
      OrDie(absl::InvalidArgumentError("there is no part \"" + part +
                                       "\"; use rate, recipe or training"));
    }
  }
}

}  // namespace

}  // namespace isofeed::bench

int main(int argc, char** argv) {
  if (argc < 2) {
    absl::FPrintF(stderr, "Usage: gpu_photos_bench FOLDER [PART...]\n");
    return 2;
  }
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  isofeed::bench::Main(argv[1], {argv + 2, argv + argc});
}
