#ifndef ISOFEED_SRC_ORDER_RECORD_TABLE_H_
#define ISOFEED_SRC_ORDER_RECORD_TABLE_H_

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "src/order/rows.h"

namespace isofeed::internal {

// One number for each record under a stage, such as a length: all that a scan
// may know of the payloads. A row is looked up by its first record.
class RecordTable {
 public:
  struct Leaf {
    // Null if every record has the value `constant`.
    std::shared_ptr<const std::vector<uint32_t>> values;
    uint32_t constant = 0;
  };

  RecordTable(uint32_t first_leaf, std::vector<Leaf> leaves)
      : first_leaf_(first_leaf), leaves_(std::move(leaves)) {}

  uint32_t operator[](const Piece& piece) const {
    const Leaf& leaf = leaves_[piece.leaf - first_leaf_];
    return leaf.values == nullptr ? leaf.constant
                                  : (*leaf.values)[piece.record];
  }

  // The value of each row. The look-ups miss the cache, and overlap only in a
  // loop of their own.
  void Gather(const Rows& rows, std::vector<uint32_t>& out) const {
    out.resize(rows.size());
    for (size_t i = 0; i < out.size(); ++i) out[i] = (*this)[rows[i][0]];
  }

  uint32_t Max() const {
    uint32_t largest = 0;
    for (const Leaf& leaf : leaves_) {
      largest = std::max(largest, leaf.constant);
      if (leaf.values == nullptr) continue;
      for (const uint32_t value : *leaf.values)
        largest = std::max(largest, value);
    }
    return largest;
  }

 private:
  uint32_t first_leaf_;
  std::vector<Leaf> leaves_;
};

// Batches rows of similar length. Bucket i holds the lengths from
// boundaries[i - 1] up to, but not including, boundaries[i].
struct BucketRule {
  std::shared_ptr<const RecordTable> lengths;
  std::vector<uint64_t> boundaries;
  std::vector<uint64_t> batch_sizes;
  // Pieces in each input row.
  size_t arity = 1;
  // Pads the bucketed feature to one less than the bucket's upper boundary.
  bool pad_to_boundary = false;
  size_t pad_index = 0;

  size_t BucketOf(uint32_t length) const {
    return std::upper_bound(boundaries.begin(), boundaries.end(), length) -
           boundaries.begin();
  }
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_ORDER_RECORD_TABLE_H_
