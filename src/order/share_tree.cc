#include "src/order/share_tree.h"

#include <algorithm>

#include "isofeed/rng/philox.h"

namespace isofeed::internal {

using Wide = __uint128_t;

ShareTree::ShareTree(absl::Span<const uint64_t> weights, uint64_t key)
    : sums_(1, 0), phases_(weights.size()) {
  for (const uint64_t weight : weights) sums_.push_back(sums_.back() + weight);
  SetPhases(root(), key);
}

void ShareTree::SetPhases(Branch branch, uint64_t key) {
  if (branch.is_leaf()) return;
  phases_[branch.middle()] = static_cast<uint64_t>(
      Wide{DeriveKey(key, branch.middle())} * Weight(branch) >> 64);
  SetPhases(branch.left(), key);
  SetPhases(branch.right(), key);
}

uint64_t ShareTree::GoLeft(Branch branch, uint64_t draws) const {
  return static_cast<uint64_t>(
      (Wide{draws} * Weight(branch.left()) + phases_[branch.middle()]) /
      Weight(branch));
}

void ShareTree::Shares(uint64_t begin, uint64_t end,
                       std::vector<Share>& out) const {
  Shares(root(), begin, end, 0, out);
}

void ShareTree::Shares(Branch branch, uint64_t begin, uint64_t end,
                       uint64_t offset, std::vector<Share>& out) const {
  if (begin == end) return;
  if (branch.is_leaf())
    return out.push_back({branch.low, begin, end - begin, offset});
  const uint64_t left_begin = GoLeft(branch, begin);
  const uint64_t left_end = GoLeft(branch, end);
  Shares(branch.left(), left_begin, left_end, offset, out);
  Shares(branch.right(), begin - left_begin, end - left_end,
         offset + left_end - left_begin, out);
}

ShareTree::Share ShareTree::Find(uint64_t begin, uint64_t end,
                                 uint64_t index) const {
  Branch branch = root();
  uint64_t offset = 0;
  while (!branch.is_leaf()) {
    const uint64_t left_begin = GoLeft(branch, begin);
    const uint64_t left_end = GoLeft(branch, end);
    if (index - offset < left_end - left_begin) {
      branch = branch.left();
      begin = left_begin;
      end = left_end;
    } else {
      branch = branch.right();
      begin -= left_begin;
      end -= left_end;
      offset += left_end - left_begin;
    }
  }
  return {branch.low, begin, end - begin, offset};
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
  const uint64_t phase = phases_[branch.middle()];
  return static_cast<uint64_t>(std::min(
      {((left + 1) * Weight(branch) - phase - 1) / Weight(branch.left()),
       (right * Weight(branch) + phase) / Weight(branch.right()),
       Wide{UINT64_MAX}}));
}

}  // namespace isofeed::internal
