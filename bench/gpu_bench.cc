// gpu_bench DATA_DIR [PART...]: staging on GPU 0. Each figure is a median, and
// each timing ends only when the device holds the last batch. The parts:
//
//   link       large batches, against a bare copy from pinned memory
//   pinned     the same, with the GPU gathering from pinned sources
//   workloads  W2 and W4, which gpu_peer.py compares with PyTorch
//   waiting    the share of its time that a busy GPU waits for input
//   scaling    each workload on the host and the GPU, by threads and depth;
//              scaling=TEXT runs those whose names hold TEXT

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <string>
#include <thread>
#include <vector>

#include "bench/gpu_rows.h"
#include "bench/harness.h"
#include "bench/workloads.h"
#include "tests/gpu/cuda/kernels.h"

namespace isofeed::bench {

namespace {

constexpr size_t kMiB = 1 << 20;
constexpr int64_t kSmallRow = 4096;
constexpr int64_t kLargeRow = 224 * 224 * 3;

void CudaOrDie(cudaError_t error) {
  if (error != cudaSuccess)
    OrDie(absl::InternalError(cudaGetErrorString(error)));
}

uint64_t RowsIn(size_t batch_bytes, int64_t row_bytes) {
  return (batch_bytes + row_bytes - 1) / row_bytes;
}

// Batches a second. The ring is full at both ends of the timing, at best, so
// what was loaded before it is balanced by what is loaded and left.
double BatchRate(Iterator& iterator, Device device, double seconds) {
  const auto take = [&](double duration) {
    const Stopwatch watch;
    uint64_t batches = 0;
    for (; watch.seconds() < duration; ++batches) OrDie(iterator.Next());
    if (device.is_cuda()) CudaOrDie(cudaStreamSynchronize(device.stream));
    return batches / watch.seconds();
  };
  take(seconds / 4);  // Drains what was loaded while others ran.
  return take(seconds);
}

class PinnedCopy {
 public:
  PinnedCopy(size_t bytes, cudaStream_t stream)
      : bytes_(bytes), stream_(stream) {
    CudaOrDie(cudaMallocHost(&host_, bytes));
    CudaOrDie(cudaMalloc(&device_, bytes));
    std::memset(host_, 1, bytes);
  }
  ~PinnedCopy() {
    cudaFreeHost(host_);
    cudaFree(device_);
  }

  double Rate() const {
    const size_t copies = 8192 * kMiB / bytes_;
    const Stopwatch watch;
    for (size_t i = 0; i < copies; ++i)
      CudaOrDie(cudaMemcpyAsync(device_, host_, bytes_, cudaMemcpyHostToDevice,
                                stream_));
    CudaOrDie(cudaStreamSynchronize(stream_));
    return copies / watch.seconds();
  }

 private:
  size_t bytes_;
  cudaStream_t stream_;
  void* host_ = nullptr;
  void* device_ = nullptr;
};

void Link(const MixedRows& rows, const IterateOptions& options) {
  const Device gpu = options.device;
  for (const int64_t row_bytes : {kSmallRow, kLargeRow}) {
    for (const size_t batch_mib : {8, 32, 128}) {
      const uint64_t size = RowsIn(batch_mib * kMiB, row_bytes);
      const PinnedCopy copy(size * row_bytes, gpu.stream);
      Iterator iterator =
          OrDie(rows.OfSize(row_bytes).Batch(size).Iterate(options));
      const auto rates =
          Race(5, {[&] { return BatchRate(iterator, gpu, 0.15); },
                   [&] {
                     // Lets the iterator fill its ring, and leave the link
                     // idle.
                     std::this_thread::sleep_for(std::chrono::milliseconds(30));
                     return copy.Rate();
                   }});
      const double gigabytes = 1e-9 * size * row_bytes;
      absl::PrintF(
          "link, %s: %6d-byte rows, %3d MiB batches: %.1f GB/s, pinned copy "
          "%.1f "
          "GB/s, %.1f%%\n",
          options.pinned_source_bytes > 0 ? "pinned sources" : "staged",
          row_bytes, batch_mib, rates[0] * gigabytes, rates[1] * gigabytes,
          100 * rates[0] / rates[1]);
    }
  }
}

struct Case {
  std::string name;
  Dataset dataset;
  uint64_t batch_size;
  IterateOptions options = {};
};

std::vector<Case> SmallBatches(const std::string& folder, Device gpu) {
  const Dataset arrays = Workload("W2", folder);
  const Dataset tokens = Workload("W4", folder);
  const IterateOptions resident = {.device = gpu,
                                   .resident_bytes = 1024 * kMiB};
  return {{"W2 staged", arrays, 256, {.device = gpu}},
          {"W2 resident", arrays, 256, resident},
          {"W4 staged", tokens, 64, {.device = gpu}},
          {"W4 resident", tokens, 64, resident}};
}

double MedianRate(const Case& workload, const IterateOptions& options,
                  double seconds) {
  Iterator iterator = OrDie(workload.dataset.Iterate(options));
  return Race(
      3, {[&] { return BatchRate(iterator, options.device, seconds); }})[0];
}

void Workloads(const std::string& folder, Device gpu) {
  for (const Case& workload : SmallBatches(folder, gpu)) {
    const double rate = MedianRate(workload, workload.options, 0.3);
    absl::PrintF("%s: %.0f rows/s, %.2f us a batch\n", workload.name,
                 rate * workload.batch_size, 1e6 / rate);
  }
}

// The kernel takes every thread of the GPU. Whatever feeding adds to a step
// counts as waiting, the conversion kernel's own time included.
void Waiting(const MixedRows& rows, Device gpu) {
  constexpr int kSteps = 250;
  cudaDeviceProp card;
  CudaOrDie(cudaGetDeviceProperties(&card, 0));
  const int blocks =
      card.multiProcessorCount * (card.maxThreadsPerMultiProcessor / 1024);
  const auto step_seconds = [&](Iterator* iterator) {
    const Stopwatch watch;
    for (int step = 0; step < kSteps; ++step) {
      const Batch batch =
          iterator != nullptr ? OrDie(iterator->Next()) : Batch();
      Spin(gpu.stream, 2000, blocks);
    }
    CudaOrDie(cudaStreamSynchronize(gpu.stream));
    return watch.seconds() / kSteps;
  };
  const Dataset bytes =
      rows.OfSize(kSmallRow).Batch(RowsIn(8 * kMiB, kSmallRow));
  const Dataset images =
      rows.OfShape({224, 224, 3}).Batch(RowsIn(8 * kMiB, kLargeRow));
  const std::vector<std::pair<const char*, Dataset>> cases = {
      {"as bytes", bytes},
      {"widened to bfloat16",
       bytes.Normalize("row", {.scale = 0.5F, .dtype = DType::kBfloat16})},
      {"of images to float32 CHW",
       images.Normalize("row", {.mean = {1, 2, 3}, .channels_first = true})}};
  for (const auto& [name, dataset] : cases) {
    Iterator iterator = OrDie(dataset.Iterate({.device = gpu}));
    const auto times = Race(3, {[&] { return step_seconds(nullptr); },
                                [&] { return step_seconds(&iterator); }});
    absl::PrintF(
        "waiting: 8 MiB %s: a step takes %.1f us alone and %.1f us fed, "
        "%.2f%%\n",
        name, 1e6 * times[0], 1e6 * times[1], 100 * (1 - times[0] / times[1]));
  }
}

void Scaling(const std::string& folder, const MixedRows& rows, Device gpu,
             const std::string& filter) {
  std::vector<Case> workloads = SmallBatches(folder, gpu);
  workloads.push_back(
      {"W1 host", Range(10'000'000).Shuffle().Repeat().Batch(1024), 1024});
  workloads.push_back({"W2 host", workloads[0].dataset, 256});
  workloads.push_back({"W4 host", workloads[2].dataset, 64});
  if (std::filesystem::exists(folder + "/jpeg")) {
    workloads.push_back({"W3 host", Workload("W3", folder), 256});
    workloads.push_back(
        {"W5 staged", Workload("W5", folder), 64, {.device = gpu}});
  }
  for (const auto& [row_bytes, mib] :
       {std::pair{kSmallRow, 8}, {kLargeRow, 32}}) {
    const uint64_t size = RowsIn(mib * kMiB, row_bytes);
    workloads.push_back({absl::StrFormat("%d MiB staged", mib),
                         rows.OfSize(row_bytes).Batch(size),
                         size,
                         {.device = gpu}});
  }
  for (const Case& workload : workloads) {
    if (workload.name.find(filter) == std::string::npos) continue;
    const bool slow = workload.name[0] != 'W' || workload.name[1] == '5';
    const auto print = [&](int value, const IterateOptions& options) {
      absl::PrintF("  %d: %.1f", value,
                   1e6 / MedianRate(workload, options, slow ? 0.1 : 0.04));
    };
    absl::PrintF("%-13s us a batch by threads", workload.name);
    for (const int threads : {1, 2, 4, 8, 12, 16}) {
      IterateOptions options = workload.options;
      options.threads = threads;
      print(threads, options);
    }
    absl::PrintF("\n%-13s us a batch by depth  ", workload.name);
    for (int depth = slow ? 2 : 16; depth <= (slow ? 16 : 256); depth *= 2) {
      IterateOptions options = workload.options;
      options.prefetch = depth;
      print(depth, options);
    }
    absl::PrintF("\n");
  }
}

void Main(const std::string& folder, std::vector<std::string> parts) {
  if (parts.empty()) parts = {"link", "workloads", "waiting", "scaling"};
  cudaDeviceProp card;
  CudaOrDie(cudaGetDeviceProperties(&card, 0));
  absl::PrintF("card: %s\n", card.name);
  Device gpu = Cuda(0);
  CudaOrDie(cudaStreamCreateWithFlags(&gpu.stream, cudaStreamNonBlocking));
  const MixedRows rows;
  for (const std::string& part : parts) {
    if (part == "link") {
      Link(rows, {.device = gpu});
    } else if (part == "pinned") {
      Link(rows,
           {.device = gpu, .threads = 2, .pinned_source_bytes = 2048 * kMiB});
    } else if (part == "workloads") {
      Workloads(folder, gpu);
    } else if (part == "waiting") {
      Waiting(rows, gpu);
    } else if (part == "scaling" || part.starts_with("scaling=")) {
      Scaling(folder, rows, gpu,
              part.substr(std::min(part.size(), sizeof("scaling"))));
    } else {
      OrDie(absl::InvalidArgumentError(
          "there is no part \"" + part +
          "\"; use link, workloads, waiting or scaling"));
    }
  }
}

}  // namespace

}  // namespace isofeed::bench

int main(int argc, char** argv) {
  if (argc < 2) {
    absl::FPrintF(stderr, "Usage: gpu_bench DATA_DIR [PART...]\n");
    return 2;
  }
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  isofeed::bench::Main(argv[1], {argv + 2, argv + argc});
}
