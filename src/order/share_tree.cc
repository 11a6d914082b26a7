#include "src/order/share_tree.h"

#include <algorithm>
#include <numeric>

#include "isofeed/rng/philox.h"

namespace isofeed::internal {

using Wide = __uint128_t;

class ShareTree::Fork {
 public:
  Fork(const ShareTree& tree, Branch branch)
      : tree_(tree), branch_(branch), split_(tree.splits_[branch.middle()]) {}

  Branch left() const { return branch_.left(); }
  Branch right() const { return branch_.right(); }

  uint64_t GoLeft(uint64_t draws) const {
    if (const auto count = EstimateGoLeft(draws, split_.left_fraction,
                                          split_.shift_fraction, /*error=*/0))
      return *count;
    return static_cast<uint64_t>(
        (Wide{draws} * tree_.Weight(left()) + split_.shift) /
        tree_.Weight(branch_));
  }

 private:
  const ShareTree& tree_;
  Branch branch_;
  const Split& split_;
};

ShareTree::ShareTree(absl::Span<const uint64_t> weights, uint64_t key)
    : sums_(weights.size() + 1), splits_(weights.size()) {
  std::partial_sum(weights.begin(), weights.end(), sums_.begin() + 1);
  // The random bits come first, as a plain loop makes them fastest.
  for (size_t middle = 1; middle < splits_.size(); ++middle)
    splits_[middle].shift = DeriveKey(key, middle);
  if (!root().is_leaf()) SetSplits(root());
}

void ShareTree::SetSplits(Branch branch) {
  Split& split = splits_[branch.middle()];
  const double unit = 1 / SmallToDouble(Weight(branch));
  split.shift = static_cast<uint64_t>(Wide{split.shift} * Weight(branch) >> 64);
  split.shift_fraction = SmallToDouble(split.shift) * unit;
  split.left_fraction = SmallToDouble(Weight(branch.left())) * unit;
  if (!branch.left().is_leaf()) SetSplits(branch.left());
  if (!branch.right().is_leaf()) SetSplits(branch.right());
}

void ShareTree::Shares(uint64_t begin, uint64_t end,
                       std::vector<Share>& out) const {
  WalkShares(
      root(), [&](Branch branch) { return Fork(*this, branch); }, begin, end,
      out);
}

ShareTree::Share ShareTree::Find(uint64_t begin, uint64_t end,
                                 uint64_t index) const {
  return WalkToShare(
      root(), [&](Branch branch) { return Fork(*this, branch); }, begin, end,
      index);
}

uint64_t ShareTree::MostDraws(absl::Span<const uint64_t> limits) const {
  return MostDraws(root(), limits);
}

// Solves GoLeft(n) <= left and n - GoLeft(n) <= right for the largest n.
uint64_t ShareTree::MostDraws(Branch branch,
                              absl::Span<const uint64_t> limits) const {
  if (branch.is_leaf()) return limits[branch.low];
  const Wide left = MostDraws(branch.left(), limits);
  const Wide right = MostDraws(branch.right(), limits);
  const uint64_t shift = splits_[branch.middle()].shift;
  return static_cast<uint64_t>(std::min(
      {((left + 1) * Weight(branch) - shift - 1) / Weight(branch.left()),
       (right * Weight(branch) + shift) / Weight(branch.right()),
       Wide{UINT64_MAX}}));
}

}  // namespace isofeed::internal
