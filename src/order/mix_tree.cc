#include "src/order/mix_tree.h"

#include <algorithm>
#include <utility>

#include "isofeed/rng/philox.h"

namespace isofeed::internal {

namespace {

// Rounds halves up, without the cost of a call to llround.
uint64_t WholeWeight(double weight, double largest) {
  const auto halves = static_cast<int64_t>(weight / largest * 0x1p47);
  return std::max<int64_t>(1, (halves + 1) / 2);
}

}  // namespace

// How a branch shares its draws between its halves.
//
// Of d draws, floor(d * ratio + random / 2^64) go left, where the ratio is that
// of the left half's true integer weight to the branch's. Those integers all
// change when the heaviest input is removed, but their ratios hardly do: each
// was rounded by less than 1.01 when the tree was built, and by no more in the
// same unit now. So the built weights settle nearly every count, and the true
// ones are added up only when the estimate is too near a whole number to tell.
class MixTree::Fork {
 public:
  Fork(const MixTree& tree, const Branch& branch)
      : tree_(tree),
        branch_(branch),
        middle_((branch.low + branch.high) / 2),
        middle_sum_(tree.BuiltWeightBefore(middle_)),
        random_(DeriveKey(tree.key_, middle_)) {
    const double unit = 1 / SmallToDouble(branch.high_sum - branch.low_sum);
    ratio_ = SmallToDouble(middle_sum_ - branch.low_sum) * unit;
    error_ = 3.0 * (branch.high - branch.low) * unit;
  }

  Branch left() const {
    return {branch_.low, middle_, branch_.low_sum, middle_sum_};
  }
  Branch right() const {
    return {middle_, branch_.high, middle_sum_, branch_.high_sum};
  }

  uint64_t GoLeft(uint64_t draws) const {
    const double shift = SmallToDouble(random_ >> 11) * 0x1p-53;
    if (const auto count = EstimateGoLeft(draws, ratio_, shift, error_))
      return *count;
    return GoLeftExactly(draws);
  }

 private:
  [[gnu::noinline]] uint64_t GoLeftExactly(uint64_t draws) const {
    const __uint128_t left_weight = tree_.TrueWeight(left());
    const __uint128_t weight = left_weight + tree_.TrueWeight(right());
    return static_cast<uint64_t>(
        (draws * left_weight + (random_ * weight >> 64)) / weight);
  }

  const MixTree& tree_;
  Branch branch_;
  uint32_t middle_;
  uint64_t middle_sum_;
  uint64_t random_;
  double ratio_;
  // The most by which `ratio_` can be wrong.
  double error_;
};

MixTree::MixTree(absl::Span<const double> weights, std::vector<uint32_t> live,
                 uint64_t key)
    : weights_(weights), size_(live.size()), key_(key) {
  if (live.empty()) return;
  for (const uint32_t input : live)
    largest_ = std::max(largest_, weights[input]);
  std::vector<uint64_t> whole(live.size());
  for (size_t i = 0; i < live.size(); ++i)
    whole[i] = WholeWeight(weights[live[i]], largest_);
  built_ = std::make_shared<Built>(Built{std::move(live), {whole, key}});
}

void MixTree::Remove(absl::Span<const uint32_t> inputs, double largest,
                     uint64_t key) {
  size_ -= inputs.size();
  largest_ = largest;
  key_ = key;
  // Merges the new gaps in from the back, and recounts those that moved.
  size_t unmoved = gaps_.size();
  gaps_.resize(unmoved + inputs.size());
  for (size_t rest = inputs.size(); rest > 0; --rest) {
    const uint32_t leaf = BuiltLeafOf(inputs[rest - 1]);
    for (; unmoved > 0 && gaps_[unmoved - 1].leaf > leaf; --unmoved)
      gaps_[unmoved + rest - 1].leaf = gaps_[unmoved - 1].leaf;
    gaps_[unmoved + rest - 1].leaf = leaf;
  }
  uint64_t weight = unmoved == 0 ? 0 : gaps_[unmoved - 1].weight_so_far;
  for (uint32_t i = unmoved; i < gaps_.size(); ++i) {
    const uint32_t leaf = gaps_[i].leaf;
    weight +=
        built_->tree.WeightBefore(leaf + 1) - built_->tree.WeightBefore(leaf);
    gaps_[i] = {leaf, leaf - i, weight};
  }
}

void MixTree::Rebuild() {
  if (gaps_.empty()) return;
  std::vector<uint32_t> live;
  live.reserve(size_);
  auto gap = gaps_.begin();
  for (uint32_t leaf = 0; leaf < built_->inputs.size(); ++leaf) {
    if (gap != gaps_.end() && gap->leaf == leaf) {
      ++gap;
    } else {
      live.push_back(built_->inputs[leaf]);
    }
  }
  *this = MixTree(weights_, std::move(live), key_);
}

void MixTree::Shares(uint64_t begin, uint64_t end,
                     std::vector<Share>& out) const {
  if (size_ == 0) return;
  const size_t first = out.size();
  if (gaps_.empty()) {
    built_->tree.Shares(begin, end, out);
  } else {
    WalkShares(
        Root(), [&](const Branch& branch) { return Fork(*this, branch); },
        begin, end, out);
  }
  for (Share& share : absl::MakeSpan(out).subspan(first))
    share.leaf = InputAt(share.leaf);
}

MixTree::Share MixTree::Find(uint64_t begin, uint64_t end,
                             uint64_t index) const {
  const auto fork_of = [&](const Branch& branch) {
    return Fork(*this, branch);
  };
  Share share = gaps_.empty() ? built_->tree.Find(begin, end, index)
                              : WalkToShare(Root(), fork_of, begin, end, index);
  share.leaf = InputAt(share.leaf);
  return share;
}

uint64_t MixTree::CountOf(uint32_t input, uint64_t draws) const {
  const uint32_t built_leaf = BuiltLeafOf(input);
  const auto later_gaps = std::partition_point(
      gaps_.begin(), gaps_.end(),
      [&](const Gap& gap) { return gap.leaf < built_leaf; });
  const uint32_t leaf = built_leaf - (later_gaps - gaps_.begin());
  for (Branch branch = Root(); draws > 0 && !branch.is_leaf();) {
    const Fork fork(*this, branch);
    const uint64_t left = fork.GoLeft(draws);
    const bool goes_left = leaf < fork.left().high;
    draws = goes_left ? left : draws - left;
    branch = goes_left ? fork.left() : fork.right();
  }
  return draws;
}

uint64_t MixTree::MostDraws(absl::FunctionRef<uint64_t(uint32_t)> limit_of,
                            uint64_t guess) {
  // Makes the draws a run at a time, until a run takes too much of some input.
  // For longer runs it was measured to be faster to solve the whole tree.
  std::vector<Share> shares;
  for (uint64_t begin = 0, run = std::max<uint64_t>(guess, 2);
       !gaps_.empty() && run < size_ / 32; run = std::max(run, begin / 2)) {
    const uint64_t end = begin + run;
    shares.clear();
    Shares(begin, end, shares);
    uint64_t most = end;
    for (const Share& share : shares) {
      const uint64_t limit = limit_of(share.leaf);
      if (share.first + share.count <= limit ||
          CountOf(share.leaf, most) <= limit)
        continue;
      uint64_t too_many = std::exchange(most, begin);
      while (too_many - most > 1) {
        const uint64_t middle = most + (too_many - most) / 2;
        (CountOf(share.leaf, middle) > limit ? too_many : most) = middle;
      }
    }
    if (most < end) return most;
    begin = end;
  }
  Rebuild();
  std::vector<uint64_t> limits(size_);
  std::transform(built_->inputs.begin(), built_->inputs.end(), limits.begin(),
                 limit_of);
  return built_->tree.MostDraws(limits);
}

MixTree::Branch MixTree::Root() const {
  return {0, size_, 0, BuiltWeightBefore(size_)};
}

inline size_t MixTree::GapsBefore(uint32_t live_leaf) const {
  if (gaps_.empty()) return 0;
  // A binary search without jumps, which the CPU could not predict.
  size_t first = 0;
  for (size_t count = gaps_.size(); count > 1; count -= count / 2)
    first += gaps_[first + count / 2].live_before <= live_leaf ? count / 2 : 0;
  return first + (gaps_[first].live_before <= live_leaf ? 1 : 0);
}

inline uint32_t MixTree::InputAt(uint32_t live_leaf) const {
  return built_->inputs[live_leaf + GapsBefore(live_leaf)];
}

uint32_t MixTree::BuiltLeafOf(uint32_t input) const {
  return std::lower_bound(built_->inputs.begin(), built_->inputs.end(), input) -
         built_->inputs.begin();
}

inline uint64_t MixTree::BuiltWeightBefore(uint32_t live_leaf) const {
  const size_t gaps = GapsBefore(live_leaf);
  return built_->tree.WeightBefore(live_leaf + gaps) -
         (gaps == 0 ? 0 : gaps_[gaps - 1].weight_so_far);
}

uint64_t MixTree::TrueWeight(const Branch& branch) const {
  uint64_t sum = 0;
  for (uint32_t leaf = branch.low; leaf < branch.high; ++leaf)
    sum += WholeWeight(weights_[InputAt(leaf)], largest_);
  return sum;
}

}  // namespace isofeed::internal
