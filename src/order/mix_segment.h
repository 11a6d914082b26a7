#ifndef ISOFEED_SRC_ORDER_MIX_SEGMENT_H_
#define ISOFEED_SRC_ORDER_MIX_SEGMENT_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "src/order/mix_tree.h"

namespace isofeed::internal {

// Where a segment lies in its mixture.
struct MixExtent {
  size_t index = 0;
  size_t phase = 0;
  uint64_t start = 0;
  uint64_t size = 0;
  // Draws until an input runs out. The next phase may cut it short of that.
  uint64_t full_size = 0;
  // The number of its live inputs.
  uint64_t live = 0;
};

// A stretch of a mixture in which neither the weights nor the set of live
// inputs change. Positions count from its start.
struct MixSegment {
  // One draw: an input, and a position in that input.
  struct Draw {
    uint32_t input;
    uint64_t position;
  };

  // Memory that the methods reuse.
  struct Scratch {
    std::vector<uint64_t> slots;
    // Of the window that was walked last. Each share's `first` is its input's
    // next row at position `resume_at` of the mixture.
    std::vector<uint32_t> labels;
    std::vector<MixTree::Share> shares;
    uint64_t resume_at = UINT64_MAX;
  };

  // The draws [begin, end), which lie in one window. `key` is the mixture's key
  // for this visit; reset scratch.resume_at when that changes.
  void Walk(uint64_t key, uint64_t begin, uint64_t end, Scratch& scratch,
            std::vector<Draw>& out) const;

  // One draw, for a fraction of the cost of its window. The result counts the
  // input's rows from the start of this segment, so it does not need `taken`.
  Draw Probe(uint64_t key, uint64_t position, Scratch& scratch) const;

  // What the first `draws` draws take, as the `count` of shares. They are in
  // the order of the inputs, unless the draws end inside a window, when an
  // input may also have several.
  std::vector<MixTree::Share> SharesAfter(uint64_t key, uint64_t draws) const;

  MixExtent extent;
  uint64_t window = 0;
  // Each input's count at the start.
  std::vector<uint64_t> taken;
  MixTree tree;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_ORDER_MIX_SEGMENT_H_
