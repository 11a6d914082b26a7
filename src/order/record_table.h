#ifndef ISOFEED_SRC_ORDER_RECORD_TABLE_H_
#define ISOFEED_SRC_ORDER_RECORD_TABLE_H_

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "src/order/record_values.h"
#include "src/order/rows.h"

namespace isofeed::internal {

// One number for each record under a stage, such as a length: all that a scan
// may know of the payloads. A row is looked up by its first record.
class RecordTable {
 public:
  struct Leaf {
    explicit Leaf(ValuesPtr own)
        : values(std::move(own)), plain(values->plain()) {}
    explicit Leaf(uint32_t constant) : constant(constant) {}

    // Null if every record has the value `constant`.
    ValuesPtr values;
    // Its array, if it has one, to spare a step in each look-up.
    const uint32_t* plain = nullptr;
    uint32_t constant = 0;
  };
  using Leaves = std::vector<Leaf>;

  RecordTable(uint32_t first_leaf, Leaves leaves)
      : first_leaf_(first_leaf), leaves_(std::move(leaves)) {
    for (const Leaf& leaf : leaves_) {
      max_ = std::max(max_, leaf.constant);
      mean_ = std::max(mean_, leaf.constant);
      if (leaf.values == nullptr || leaf.values->size() == 0) continue;
      max_ = std::max(max_, leaf.values->max());
      mean_ =
          std::max<uint32_t>(mean_, leaf.values->sum() / leaf.values->size());
    }
  }

  uint32_t first_leaf() const { return first_leaf_; }
  const Leaves& leaves() const { return leaves_; }

  uint32_t operator[](const Piece& piece) const {
    const Leaf& leaf = leaves_[piece.leaf - first_leaf_];
    if (leaf.plain != nullptr) return leaf.plain[piece.record];
    uint32_t value = leaf.constant;
    if (leaf.values != nullptr) leaf.values->Copy(piece.record, {&value, 1});
    return value;
  }

  // Starts moving a piece's value into the CPU's cache.
  void Prefetch(const Piece& piece) const {
    if (const uint32_t* plain = leaves_[piece.leaf - first_leaf_].plain)
      __builtin_prefetch(plain + piece.record);
  }

  // The value of each row. The look-ups miss the cache, and overlap only in a
  // loop of their own.
  void Gather(const Rows& rows, std::vector<uint32_t>& out) const {
    out.resize(rows.size());
    if (!rows.one_piece_each()) {
      for (size_t i = 0; i < out.size(); ++i) out[i] = (*this)[rows[i][0]];
      return;
    }
    // The shorter the loop, the more misses are in flight at once.
    uint32_t* next = out.data();
    const auto pieces = rows.pieces();
    if (leaves_.size() == 1 && leaves_[0].plain != nullptr) {
      const uint32_t* values = leaves_[0].plain;
      for (const Piece& piece : pieces) *next++ = values[piece.record];
      return;
    }
    for (size_t i = 0, run = 1; i < pieces.size(); i += run, run = 1) {
      const Leaf& leaf = leaves_[pieces[i].leaf - first_leaf_];
      if (leaf.plain != nullptr || leaf.values == nullptr) {
        next[i] = (*this)[pieces[i]];
        continue;
      }
      // Stored values of consecutive records come in one read.
      while (i + run < pieces.size() &&
             pieces[i + run].leaf == pieces[i].leaf &&
             pieces[i + run].record == pieces[i].record + run)
        ++run;
      leaf.values->Copy(pieces[i].record, {next + i, run});
    }
  }

  uint32_t Max() const { return max_; }
  // The largest of the leaves' means.
  uint32_t Mean() const { return mean_; }

 private:
  uint32_t first_leaf_;
  Leaves leaves_;
  uint32_t max_ = 0;
  uint32_t mean_ = 0;
};

// Batches rows of similar length. Bucket i holds the lengths from
// boundaries[i - 1] up to, but not including, boundaries[i].
struct BucketRule {
  std::shared_ptr<const RecordTable> lengths;
  std::vector<uint64_t> boundaries;
  // Empty for batch_by_length, where each step is as large as its rows.
  std::vector<uint64_t> batch_sizes;
  // Pieces in each input row.
  size_t arity = 1;
  // Pads the bucketed feature to one less than the bucket's upper boundary.
  bool pad_to_boundary = false;
  size_t pad_index = 0;

  size_t BucketOf(uint32_t length) const {
    // Lengths come in a random order, so this search must not branch on them.
    const uint64_t* first = boundaries.data();
    for (size_t count = boundaries.size(); count > 1; count -= count / 2)
      first += first[count / 2] <= length ? count / 2 : 0;
    return first - boundaries.data() + (*first <= length ? 1 : 0);
  }
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_ORDER_RECORD_TABLE_H_
