#ifndef ISOFEED_SRC_ORDER_SHARE_TREE_H_
#define ISOFEED_SRC_ORDER_SHARE_TREE_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "src/order/share_walk.h"

namespace isofeed::internal {

// Shares an endless sequence of draws among weighted leaves, so that each
// leaf's count after any number of draws takes only a walk down a balanced
// tree.
class ShareTree {
 public:
  using Share = LeafShare;

  ShareTree() = default;
  // Requires at least one weight, each positive, with a sum below 2^63.
  ShareTree(absl::Span<const uint64_t> weights, uint64_t key);

  // Appends the shares of draws [begin, end) that are not empty, in leaf order.
  void Shares(uint64_t begin, uint64_t end, std::vector<Share>& out) const;

  // The share of [begin, end) that holds `index`, when they are laid end to
  // end.
  Share Find(uint64_t begin, uint64_t end, uint64_t index) const;

  // The most draws that take no more than `limits` of each leaf, or UINT64_MAX.
  uint64_t MostDraws(absl::Span<const uint64_t> limits) const;

  // The sum of the weights of the leaves before `leaf`, which may be the end.
  uint64_t WeightBefore(uint32_t leaf) const { return sums_[leaf]; }

 private:
  // The leaves [low, high), which split at their middle.
  struct Branch {
    uint32_t low;
    uint32_t high;

    uint32_t middle() const { return (low + high) / 2; }
    bool is_leaf() const { return high - low == 1; }
    Branch left() const { return {low, middle()}; }
    Branch right() const { return {middle(), high}; }
  };

  class Fork;

  // A branch's random shift, and that and its left half's weight as fractions
  // of its whole weight.
  struct Split {
    uint64_t shift;
    double shift_fraction;
    double left_fraction;
  };

  Branch root() const { return {0, static_cast<uint32_t>(splits_.size())}; }
  uint64_t Weight(Branch branch) const {
    return sums_[branch.high] - sums_[branch.low];
  }
  void SetSplits(Branch branch);
  uint64_t MostDraws(Branch branch, absl::Span<const uint64_t> limits) const;

  std::vector<uint64_t> sums_;
  // Indexed by a branch's middle.
  std::vector<Split> splits_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_ORDER_SHARE_TREE_H_
