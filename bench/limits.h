#ifndef ISOFEED_BENCH_LIMITS_H_
#define ISOFEED_BENCH_LIMITS_H_

// What W1 to W5 are measured against, other than loaders. A workload's limit is
// its tuned kernel alone, and its bare loop is a plain gather. Both run on
// every core, draw rows with replacement, and hand nothing to a consumer.

#include <sched.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

#include "bench/workloads.h"
#include "src/image/decode.h"
#include "src/image/plan.h"
#include "src/image/render.h"
#include "src/load/prefetch.h"
#include "src/transforms/conversion.h"
#include "src/transforms/convert_row.h"

#ifdef __x86_64__
#define ISOFEED_WIDEST_VECTORS \
  __attribute__((target_clones("arch=x86-64-v4", "avx2", "default")))
#else
#define ISOFEED_WIDEST_VECTORS
#endif

namespace isofeed::bench {

// Works for about that many seconds, and gives the elements that it made.
using Contender = std::function<uint64_t(double seconds)>;

// Fills a batch, given the number of a source's row for each of its rows.
using FillBatch =
    std::function<void(absl::Span<uint64_t> rows, std::byte* out)>;

// Each core fills a batch buffer of its own with a copy of `fill`, over and
// over.
inline Contender OnEveryCore(uint64_t source_rows, size_t batch_rows,
                             size_t row_bytes, const FillBatch& fill) {
  return [=](double seconds) {
    cpu_set_t cores;
    sched_getaffinity(0, sizeof(cores), &cores);
    static std::atomic<uint64_t> next_seed = 0;
    std::atomic<uint64_t> elements = 0;
    const Stopwatch watch;
    const auto work = [&] {
      const FillBatch own_fill = fill;
      uint64_t state = Rng(next_seed++).Bits64();
      // A store that straddles two cache lines would be slower.
      struct alignas(64) Line {
        std::byte bytes[64];
      };
      std::vector<Line> batch(batch_rows * row_bytes / sizeof(Line) + 1);
      std::vector<uint64_t> rows(batch_rows);
      uint64_t done = 0;
      for (; watch.seconds() < seconds; done += batch_rows) {
        for (size_t i = 0; source_rows > 0 && i < batch_rows; ++i) {
          state = state * 6364136223846793005 + 1442695040888963407;
          rows[i] = (state >> 32) * source_rows >> 32;
        }
        own_fill(absl::MakeSpan(rows),
                 reinterpret_cast<std::byte*>(batch.data()));
        Touch(batch.data(), batch_rows, row_bytes);
      }
      elements += done;
    };
    std::vector<std::thread> threads(CPU_COUNT(&cores));
    for (std::thread& thread : threads) thread = std::thread(work);
    for (std::thread& thread : threads) thread.join();
    return elements.load();
  };
}

ISOFEED_WIDEST_VECTORS static void Convert(const uint8_t* in, size_t count,
                                           float* __restrict out) {
  for (size_t i = 0; i < count; ++i) out[i] = in[i] * (1.0F / 255);
}

ISOFEED_WIDEST_VECTORS static void Convert(const uint16_t* in, size_t count,
                                           int32_t* __restrict out) {
  for (size_t i = 0; i < count; ++i) out[i] = in[i];
}

inline void Convert(const uint8_t* in, size_t count, uint8_t* out) {
  std::copy_n(in, count, out);
}

// Converts one row after another. It asks for each row `rows_ahead` rows before
// it reads it, unless that is 0.
template <typename Out, typename In>
Contender PlainGather(std::vector<In> source, size_t batch_rows, size_t width,
                      size_t rows_ahead = 0) {
  const auto values = std::make_shared<std::vector<In>>(std::move(source));
  return OnEveryCore(values->size() / width, batch_rows, width * sizeof(Out),
                     [=](absl::Span<uint64_t> rows, std::byte* out) {
                       for (size_t i = 0; i < rows.size(); ++i) {
                         if (rows_ahead > 0 && i + rows_ahead < rows.size())
                           internal::PrefetchBytes(
                               reinterpret_cast<const std::byte*>(
                                   &(*values)[rows[i + rows_ahead] * width]),
                               width * sizeof(In));
                         Convert(&(*values)[rows[i] * width], width,
                                 reinterpret_cast<Out*>(out) + i * width);
                       }
                     });
}

// The library's own kernel, which reads several rows at once and prefetches.
template <typename In>
Contender TunedGather(std::vector<In> source, size_t batch_rows, size_t width,
                      const internal::Conversion& conversion) {
  const auto values = std::make_shared<std::vector<In>>(std::move(source));
  const size_t row_bytes = width * SizeOf(conversion.output.dtype);
  return OnEveryCore(
      values->size() / width, batch_rows, row_bytes,
      [=, convert = internal::VectorConverter(conversion.Plan()),
       jobs = std::vector<internal::RowToConvert>(batch_rows)](
          absl::Span<uint64_t> rows, std::byte* out) mutable {
        for (size_t i = 0; i < rows.size(); ++i)
          jobs[i] = {
              reinterpret_cast<const std::byte*>(&(*values)[rows[i] * width]),
              out + i * row_bytes, static_cast<uint32_t>(width)};
        convert(conversion.Plan(), jobs);
      });
}

inline Contender PermutationAlone() {
  return OnEveryCore(
      0, kRangeBatch, sizeof(uint64_t),
      [permutation = Permutation(kRangeSize, 1), next = uint64_t{0}](
          absl::Span<uint64_t> /*rows*/, std::byte* out) mutable {
        const absl::Span<uint64_t> values(reinterpret_cast<uint64_t*>(out),
                                          kRangeBatch);
        std::iota(values.begin(), values.end(), next);
        next = (next + kRangeBatch) % (kRangeSize - kRangeBatch);
        permutation.Apply(values);
      });
}

// The library's own decoder and resizer, on files that are in memory.
inline Contender DecoderAlone(const std::string& folder) {
  namespace image = internal::image;
  constexpr size_t kRowBytes = size_t{224} * 224 * 3;
  const auto files = std::make_shared<std::vector<std::vector<uint8_t>>>();
  Iterator iterator = OrDie(Photos(folder).Iterate());
  while (const Batch file = OrDie(iterator.Next())) {
    const auto* bytes = static_cast<const uint8_t*>(file["image"].data);
    files->emplace_back(bytes, bytes + file["image"].size_bytes());
  }
  return OnEveryCore(
      files->size(), 1, kRowBytes,
      [=, options = CropAndFlip(), rng = Rng(0)](absl::Span<uint64_t> rows,
                                                 std::byte* out) mutable {
        thread_local image::DecodeMemory memory;
        thread_local image::Renderer renderer;
        thread_local image::Plan plan;
        const auto choose = [&](const image::Header& header) {
          OrDie(image::MakePlan(header.size, header.orientation, options, rng,
                                plan));
          return plan.source;
        };
        const image::Pixels pixels =
            OrDie(image::Decode((*files)[rows[0]], options, choose, memory));
        renderer.Run(plan, pixels, reinterpret_cast<uint8_t*>(out));
      });
}

inline std::vector<uint8_t> AllPixels(const std::string& folder) {
  return ReadAll<uint8_t>(Files(folder + "/fashion_x.npy"));
}

inline std::vector<uint16_t> AllTokens(const std::string& folder) {
  return ReadAll<uint16_t>(
      Concatenate({TokenSource(folder, 0), TokenSource(folder, 1),
                   TokenSource(folder, 2)}));
}

inline Contender Limit(const std::string& name, const std::string& folder) {
  using internal::Conversion;
  if (name == "W1") return PermutationAlone();
  if (name == "W2")
    return TunedGather(
        AllPixels(folder), 256, 784,
        OrDie(Conversion::Normalize({{"x", DType::kUint8, {28, 28}}}, "x",
                                    {.scale = 1.0F / 255})));
  if (name == "W3")
    return PlainGather<uint8_t>(AllPixels(folder), 256, 784, /*rows_ahead=*/3);
  if (name == "W4")
    return TunedGather(
        AllTokens(folder), 64, kWindow,
        OrDie(Conversion::Cast({{"x", DType::kUint16, {kWindow}}}, "x",
                               DType::kInt32)));
  return DecoderAlone(folder);
}

inline Contender BareLoop(const std::string& name, const std::string& folder) {
  if (name == "W1")
    return OnEveryCore(kRangeSize, kRangeBatch, sizeof(uint64_t),
                       [](absl::Span<uint64_t> rows, std::byte* out) {
                         std::ranges::copy(rows,
                                           reinterpret_cast<uint64_t*>(out));
                       });
  if (name == "W2") return PlainGather<float>(AllPixels(folder), 256, 784);
  if (name == "W3") return PlainGather<uint8_t>(AllPixels(folder), 256, 784);
  if (name == "W4") return PlainGather<int32_t>(AllTokens(folder), 64, kWindow);
  constexpr size_t kPixelBytes = size_t{224} * 224 * 3;
  return PlainGather<uint8_t>(std::vector<uint8_t>(2000 * kPixelBytes, 1), 64,
                              kPixelBytes);
}

}  // namespace isofeed::bench

#endif  // ISOFEED_BENCH_LIMITS_H_
