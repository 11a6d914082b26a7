#include <algorithm>
#include <cstring>

#include "src/load/prefetch.h"
#include "src/load/token_runs.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/load/token_runs_simd.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace isofeed::internal::HWY_NAMESPACE {

// Segments are short, so the loops here have no remainder. They work in blocks
// of a fixed size, which the compiler vectorises for each target, and the first
// and the last block overlap their neighbours.
constexpr size_t kBlock = 32;

template <typename T>
HWY_INLINE T TokenAt(const std::byte* in, size_t index) {
  T token;
  std::memcpy(&token, in + index * sizeof(T), sizeof(T));
  return token;
}

// The first index after 0 at which `out` starts a cache line.
template <typename T>
HWY_INLINE size_t NextLine(const T* out) {
  return (kCacheLine - reinterpret_cast<uintptr_t>(out) % kCacheLine) /
         sizeof(T);
}

// Shuffled documents are scattered, so the hardware cannot guess the next one.
// This goes through the runs' bytes some way ahead of the loop that reads them.
template <typename From>
class RunPrefetcher {
 public:
  explicit RunPrefetcher(absl::Span<const LabelledRun> runs) : runs_(runs) {
    constexpr int kLinesAhead = 64;
    for (int i = 0; i < kLinesAhead; ++i) NextLine();
  }

  HWY_INLINE void NextBlock() {
    for (size_t i = 0; i < kBlock * sizeof(From); i += kCacheLine) NextLine();
  }

 private:
  HWY_INLINE void NextLine() {
    if (next_ >= end_) {
      if (runs_.empty()) return;
      const auto first = reinterpret_cast<uintptr_t>(runs_[0].in);
      next_ = first & ~(kCacheLine - 1);
      end_ = first + runs_[0].count * sizeof(From);
      runs_.remove_prefix(1);
    }
    __builtin_prefetch(reinterpret_cast<const void*>(next_));
    next_ += kCacheLine;
  }

  absl::Span<const LabelledRun> runs_;
  uintptr_t next_ = 0;
  uintptr_t end_ = 0;
};

// A run's first read of each page must look that page up, which takes longer
// than the rest of a short run. Look-ups overlap only if they come in a burst.
template <typename From>
HWY_INLINE void PrefetchPages(absl::Span<const LabelledRun> runs) {
  constexpr uintptr_t kPage = 4096;
  constexpr size_t kFirstBytes = 3 * kCacheLine;
  for (const LabelledRun& run : runs) {
    const size_t size = std::min(run.count * sizeof(From), kLongestRowAhead);
    PrefetchBytes(run.in, std::min(size, kFirstBytes));
    for (size_t at = kPage - reinterpret_cast<uintptr_t>(run.in) % kPage;
         at < size; at += kPage)
      PrefetchBytes(run.in + at, 1);
  }
}

// NOLINTBEGIN(bugprone-signed-char-misuse): int8 tokens are numbers.
template <typename From, typename To>
HWY_INLINE void WritePairs(const std::byte* HWY_RESTRICT in,
                           To* HWY_RESTRICT tokens, To* HWY_RESTRICT labels,
                           size_t first, size_t count) {
  for (size_t i = 0; i < count; ++i)
    tokens[first + i] = static_cast<To>(TokenAt<From>(in, first + i));
  for (size_t i = 0; i < count; ++i)
    labels[first + i] = static_cast<To>(TokenAt<From>(in, first + i + 1));
}

template <typename From, typename To>
HWY_NOINLINE void WriteRuns(absl::Span<const LabelledRun> runs,
                            To ignore_value) {
  constexpr size_t kBurst = 32;
  PrefetchPages<From>(runs.subspan(0, kBurst));
  RunPrefetcher<From> prefetcher(runs);
  for (size_t index = 0; index < runs.size(); ++index) {
    if (index % kBurst == 0 && index + kBurst < runs.size())
      PrefetchPages<From>(runs.subspan(index + kBurst, kBurst));
    const LabelledRun run = runs[index];
    auto* const tokens = reinterpret_cast<To*>(run.tokens);
    auto* const labels = reinterpret_cast<To*>(run.labels);
    const size_t last = run.count - 1;
    prefetcher.NextBlock();
    if (last < kBlock) {
      WritePairs<From>(run.in, tokens, labels, 0, last);
    } else {
      WritePairs<From>(run.in, tokens, labels, 0, kBlock);
      for (size_t i = NextLine(tokens); i + kBlock < last; i += kBlock) {
        prefetcher.NextBlock();
        WritePairs<From>(run.in, tokens, labels, i, kBlock);
      }
      prefetcher.NextBlock();
      WritePairs<From>(run.in, tokens, labels, last - kBlock, kBlock);
    }
    tokens[last] = static_cast<To>(TokenAt<From>(run.in, last));
    labels[last] = run.has_next
                       ? static_cast<To>(TokenAt<From>(run.in, last + 1))
                       : ignore_value;
  }
}

// NOLINTEND(bugprone-signed-char-misuse)

template <typename To>
void WriteRunsFrom(DType from, absl::Span<const LabelledRun> runs, To ignore) {
  switch (from) {
    case DType::kUint8:
      return WriteRuns<uint8_t>(runs, ignore);
    case DType::kInt8:
      return WriteRuns<int8_t>(runs, ignore);
    case DType::kUint16:
      return WriteRuns<uint16_t>(runs, ignore);
    case DType::kInt16:
      return WriteRuns<int16_t>(runs, ignore);
    case DType::kUint32:
      return WriteRuns<uint32_t>(runs, ignore);
    case DType::kInt32:
      return WriteRuns<int32_t>(runs, ignore);
    default:
      return WriteRuns<int64_t>(runs, ignore);
  }
}

void WriteAnyRuns(const LabelRule& rule, absl::Span<const LabelledRun> runs) {
  if (rule.to == DType::kInt32) {
    WriteRunsFrom<int32_t>(rule.from, runs, rule.ignore_value);
  } else {
    WriteRunsFrom<int64_t>(rule.from, runs, rule.ignore_value);
  }
}

template <typename T>
size_t Find(const std::byte* in, size_t count, std::string_view bytes) {
  const T token =
      TokenAt<T>(reinterpret_cast<const std::byte*>(bytes.data()), 0);
  size_t at = 0;
  for (; at + kBlock <= count; at += kBlock) {
    T matches = 0;
    for (size_t i = 0; i < kBlock; ++i)
      matches |= TokenAt<T>(in, at + i) == token ? 1 : 0;
    if (matches != 0) break;
  }
  while (at < count && TokenAt<T>(in, at) != token) ++at;
  return at;
}

size_t FindAny(const std::byte* in, size_t count, std::string_view token) {
  return token.size() == 1   ? Find<uint8_t>(in, count, token)
         : token.size() == 2 ? Find<uint16_t>(in, count, token)
         : token.size() == 4 ? Find<uint32_t>(in, count, token)
                             : Find<uint64_t>(in, count, token);
}

void StoreSeries(int32_t* out, uint32_t count, int32_t first, int32_t step) {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::CappedTag<int32_t, kCacheLine / sizeof(int32_t)> tag;
  const size_t lanes = hn::Lanes(tag);
  const auto value_at = [=](size_t index) {
    return first + step * static_cast<int32_t>(index);
  };
  if (count < lanes) {
    for (size_t i = 0; i < count; ++i) out[i] = value_at(i);
    return;
  }
  const auto rise = hn::Mul(hn::Iota(tag, 0), hn::Set(tag, step));
  const auto stride = hn::Set(tag, step * static_cast<int32_t>(lanes));
  hn::StoreU(hn::Add(rise, hn::Set(tag, first)), tag, out);
  size_t at = NextLine(out) % lanes;
  for (auto values = hn::Add(rise, hn::Set(tag, value_at(at)));
       at + lanes < count; at += lanes, values = hn::Add(values, stride))
    hn::StoreU(values, tag, out + at);
  hn::StoreU(hn::Add(rise, hn::Set(tag, value_at(count - lanes))), tag,
             out + count - lanes);
}

}  // namespace isofeed::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isofeed::internal {

HWY_EXPORT(WriteAnyRuns);
HWY_EXPORT(FindAny);
HWY_EXPORT(StoreSeries);

void WriteLabelledRuns(const LabelRule& rule,
                       absl::Span<const LabelledRun> runs) {
  HWY_DYNAMIC_DISPATCH(WriteAnyRuns)(rule, runs);
}

size_t FindToken(const std::byte* in, size_t count, std::string_view token) {
  return HWY_DYNAMIC_DISPATCH(FindAny)(in, count, token);
}

void FillSeries(int32_t* out, uint32_t count, int32_t first, int32_t step) {
  HWY_DYNAMIC_DISPATCH(StoreSeries)(out, count, first, step);
}

}  // namespace isofeed::internal
#endif
