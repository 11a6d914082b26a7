#ifndef ISOFEED_SRC_ORDER_SHARE_WALK_H_
#define ISOFEED_SRC_ORDER_SHARE_WALK_H_

// Walks down a balanced tree that shares draws among its leaves.
//
// A `Branch` covers the leaves [low, high). `fork_of(branch)` gives an object
// with its halves, left() and right(), and GoLeft(d), which is how many of the
// branch's first d draws go left.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace isofeed::internal {

// One leaf's draws within a range of all draws.
struct LeafShare {
  uint32_t leaf;
  // The leaf's own count at the start of the range.
  uint64_t first;
  uint64_t count;
  // The sum of the counts of the leaves before it.
  uint64_t offset;
};

// Signed conversions take one instruction, and unsigned ones several.
inline double SmallToDouble(uint64_t below_2_to_63) {
  return static_cast<double>(static_cast<int64_t>(below_2_to_63));
}

// floor(draws * ratio + shift) without a division, for a `ratio` and `shift`
// from 0 to 1 that are only known roughly. Each may be off by a few roundings,
// and `ratio` by `error` besides. Empty if that leaves the answer in doubt.
inline std::optional<uint64_t> EstimateGoLeft(uint64_t draws, double ratio,
                                              double shift, double error) {
  if (draws >> 46 != 0) return std::nullopt;
  const double count = SmallToDouble(draws);
  const double estimate = count * ratio + shift;
  const double margin = count * (error + 0x1p-48) + 0x1p-48;
  const auto least = static_cast<int64_t>(estimate - margin);
  if (least != static_cast<int64_t>(estimate + margin)) return std::nullopt;
  return least;
}

// Appends the shares of draws [begin, end) that are not empty, in leaf order.
// It goes level by level, so that the CPU can work on several branches at once.
template <typename Branch, typename ForkOf>
void WalkShares(Branch root, const ForkOf& fork_of, uint64_t begin,
                uint64_t end, std::vector<LeafShare>& out) {
  if (begin == end) return;
  struct Reached {
    Branch branch;
    uint64_t begin;
    uint64_t end;
  };
  const size_t most = std::min<uint64_t>(end - begin, root.high) + 1;
  const auto memory = std::make_unique_for_overwrite<Reached[]>(2 * most);
  Reached* level = memory.get();
  Reached* below = level + most;
  level[0] = {root, begin, end};
  size_t count = 1;
  for (uint32_t width = 1; width < root.high; width *= 2) {
    Reached* next = below;
    for (size_t i = 0; i < count; ++i) {
      const Reached at = level[i];
      if (at.branch.is_leaf()) {
        *next++ = at;
        continue;
      }
      const auto fork = fork_of(at.branch);
      const uint64_t left_begin = fork.GoLeft(at.begin);
      const uint64_t left_end = fork.GoLeft(at.end);
      // A half without draws is written too, and then written over.
      *next = {fork.left(), left_begin, left_end};
      next += left_begin != left_end ? 1 : 0;
      *next = {fork.right(), at.begin - left_begin, at.end - left_end};
      next += at.begin - left_begin != at.end - left_end ? 1 : 0;
    }
    count = next - below;
    std::swap(level, below);
  }
  out.resize(out.size() + count);
  LeafShare* const shares = &out[out.size() - count];
  uint64_t offset = 0;
  for (size_t i = 0; i < count; ++i) {
    const Reached& at = level[i];
    shares[i] = {at.branch.low, at.begin, at.end - at.begin, offset};
    offset += at.end - at.begin;
  }
}

// The share of [begin, end) that holds `index`, when they are laid end to end.
template <typename Branch, typename ForkOf>
LeafShare WalkToShare(Branch branch, const ForkOf& fork_of, uint64_t begin,
                      uint64_t end, uint64_t index) {
  uint64_t offset = 0;
  while (!branch.is_leaf()) {
    const auto fork = fork_of(branch);
    const uint64_t left_begin = fork.GoLeft(begin);
    const uint64_t left_end = fork.GoLeft(end);
    if (index - offset < left_end - left_begin) {
      branch = fork.left();
      begin = left_begin;
      end = left_end;
    } else {
      branch = fork.right();
      begin -= left_begin;
      end -= left_end;
      offset += left_end - left_begin;
    }
  }
  return {branch.low, begin, end - begin, offset};
}

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_ORDER_SHARE_WALK_H_
