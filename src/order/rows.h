#ifndef ISOFEED_SRC_ORDER_ROWS_H_
#define ISOFEED_SRC_ORDER_ROWS_H_

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "absl/types/span.h"

namespace isofeed::internal {

// A record, or a range of its elements.
struct Piece {
  uint64_t record;
  // Tells apart the times that the record is used in one epoch, as under a
  // repeat.
  uint64_t pass;
  // The range of elements. A length of 0 stands for the whole record.
  uint64_t offset;
  uint32_t length;
  // Which use of a source in the pipeline, counted from left to right.
  uint32_t leaf;

  bool operator==(const Piece&) const = default;
};

// A piece's bytes as two SIMD vectors, for hot loops in which the compiler
// would otherwise handle a Piece field by field.
struct PieceHalves {
  using Half = uint64_t __attribute__((vector_size(sizeof(Piece) / 2)));
  Half low;
  Half high;
};

// Gives a Piece in which a bit is set if any of `pieces` differs from `first`
// in that bit. A field of 0 therefore means that all agree in that field.
// Unless `records` is null, it also copies each piece's record there.
inline Piece DifferingBits(absl::Span<const Piece> pieces, const Piece& first,
                           uint64_t* records = nullptr) {
  const auto base = std::bit_cast<PieceHalves>(first);
  PieceHalves differing = {};
  for (const Piece& piece : pieces) {
    PieceHalves halves;
    std::memcpy(&halves.low, &piece, sizeof(halves.low));
    std::memcpy(&halves.high,
                reinterpret_cast<const char*>(&piece) + sizeof(halves.low),
                sizeof(halves.high));
    differing.low |= halves.low ^ base.low;
    differing.high |= halves.high ^ base.high;
    if (records != nullptr) *records++ = halves.low[0];
  }
  return std::bit_cast<Piece>(differing);
}

// Rows, each made of one or more pieces.
class Rows {
 public:
  size_t size() const { return ends_.empty() ? piece_count_ : ends_.size(); }
  bool one_piece_each() const { return ends_.empty(); }

  absl::Span<const Piece> pieces() const {
    return {pieces_.data(), piece_count_};
  }

  absl::Span<Piece> mutable_pieces() { return {pieces_.data(), piece_count_}; }

  absl::Span<const Piece> operator[](size_t row) const {
    if (ends_.empty()) return {&pieces_[row], 1};
    const size_t begin = row == 0 ? 0 : ends_[row - 1];
    return {&pieces_[begin], ends_[row] - begin};
  }

  void Clear() {
    piece_count_ = 0;
    ends_.clear();
  }

  // Appends `count` rows of one piece each, for the caller to fill.
  Piece* AppendSingles(size_t count) {
    if (!ends_.empty()) {
      for (size_t i = 1; i <= count; ++i) ends_.push_back(piece_count_ + i);
    }
    return Extend(count);
  }

  // Appends one row. `pieces` must not be empty, nor point into this object.
  void Append(absl::Span<const Piece> pieces);
  // Appends rows [begin, end) of `other`.
  void AppendRange(const Rows& other, size_t begin, size_t end);
  // Appends a row of sizes[i] pieces for each i. Returns the first new piece,
  // and the caller must fill them all.
  Piece* AppendSized(absl::Span<const uint64_t> sizes);

 private:
  // Fills in `ends_` for rows that have had one piece each so far.
  void SpellOutEnds();

  Piece* Extend(size_t count) {
    // The vector only grows, so that reuse does not zero it again.
    if (piece_count_ + count > pieces_.size())
      pieces_.resize(2 * piece_count_ + count);
    piece_count_ += count;
    return pieces_.data() + piece_count_ - count;
  }

  std::vector<Piece> pieces_;
  size_t piece_count_ = 0;
  // Where each row's pieces end. Empty while every row has exactly one.
  std::vector<size_t> ends_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_ORDER_ROWS_H_
