// The loops that write rows of tokens, for `pack` and for `tokens`.

#ifndef ISOFEED_SRC_LOAD_TOKEN_RUNS_H_
#define ISOFEED_SRC_LOAD_TOKEN_RUNS_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "absl/types/span.h"
#include "isofeed/pipeline/schema.h"

namespace isofeed::internal {

// The features that these stages add, where other code must know them.
inline constexpr char kLabels[] = "labels";
inline constexpr char kSegmentIds[] = "segment_ids";
inline constexpr char kPositions[] = "positions";
inline constexpr char kTokenMask[] = "token_mask";
inline constexpr char kSourceIds[] = "source_ids";
inline constexpr char kSourceId[] = "source_id";
inline constexpr char kSegmentLengths[] = "segment_lengths";

inline constexpr int32_t kDefaultIgnoreValue = -100;
inline constexpr int32_t kNoSource = -1;

// How to make labels.
struct LabelRule {
  // Which of the stage's features holds the tokens.
  size_t feature = 0;
  // Of the tokens as they are stored, and of both tokens and labels afterwards.
  DType from = DType::kInt32;
  DType to = DType::kInt64;
  int32_t ignore_value = kDefaultIgnoreValue;
};

// One or more consecutive tokens of a document, and where they go.
struct LabelledRun {
  // It need not be aligned.
  const std::byte* in;
  std::byte* tokens;
  std::byte* labels;
  uint32_t count;
  // Whether `in` holds one token more, which is the label of the last.
  bool has_next;
};

// Casts each run's tokens, and writes their labels, in one pass.
void WriteLabelledRuns(const LabelRule& rule,
                       absl::Span<const LabelledRun> runs);

// The index of the first of `count` tokens whose bytes are those of `token`, or
// `count`.
size_t FindToken(const std::byte* in, size_t count, std::string_view token);

// Writes first, first + step, and so on.
void FillSeries(int32_t* out, uint32_t count, int32_t first, int32_t step);

// Describes one row, a segment at a time. Each pointer that is not null moves
// on past what it has written.
struct SegmentWriter {
  // The id 0 is for padding.
  void Add(uint32_t length, int32_t id, int32_t source) {
    const auto fill = [&](int32_t*& out, int32_t first, int32_t step) {
      if (out == nullptr) return;
      FillSeries(out, length, first, step);
      out += length;
    };
    fill(ids, id, 0);
    fill(positions, 0, id != 0 ? 1 : 0);
    fill(sources, source, 0);
    if (lengths != nullptr) *lengths++ = static_cast<int32_t>(length);
    if (mask == nullptr) return;
    std::memset(mask, id != 0 ? 1 : 0, length);
    mask += length;
  }

  int32_t* ids = nullptr;
  int32_t* positions = nullptr;
  int32_t* sources = nullptr;
  int32_t* lengths = nullptr;
  std::byte* mask = nullptr;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_LOAD_TOKEN_RUNS_H_
