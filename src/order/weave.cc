// Interleave and choose: inputs that take turns in a fixed pattern.

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "src/base/status.h"
#include "src/order/indexed.h"
#include "src/order/router.h"

namespace isofeed::internal {

namespace {

// The turns of all patterns, which change each time that an input runs out.
constexpr size_t kMostTurns = size_t{1} << 23;

class WeaveNode final : public Node {
 public:
  explicit WeaveNode(std::vector<NodePtr> sources)
      : Node(std::move(sources)), taken_(inputs().size()) {
    traits_.size = 0;
  }

  uint64_t Left(uint32_t input) const {
    const uint64_t size = *inputs()[input]->traits().size;
    return size == kEndless ? size : size - taken_[input];
  }

  // Adds a turn to the pattern that is being written.
  void Take(uint32_t input, uint64_t count) {
    if (count == 0) return;
    turns_.push_back({period_, taken_[input], 0, input});
    period_ = SaturatingAdd(period_, count);
    taken_[input] += count;
    strides_[input] += count;
  }

  // Ends the pattern, and repeats it while every input in it has enough left,
  // up to `most` times in all. Returns how many times it comes.
  absl::StatusOr<uint64_t> Repeat(uint64_t most) {
    if (period_ == 0) return 1;
    if (turns_.size() > kMostTurns)
      return Invalid(
          "its inputs run out at too many different times; use fewer at once, "
          "or sample_from_datasets");
    uint64_t times = most;
    for (const auto& [input, stride] : strides_) {
      if (Left(input) != kEndless)
        times = std::min(times, 1 + Left(input) / stride);
    }
    const size_t first = patterns_.empty() ? 0 : patterns_.back().end_turn;
    for (size_t i = first; i < turns_.size(); ++i)
      turns_[i].stride = strides_[turns_[i].input];
    for (const auto& [input, stride] : std::exchange(strides_, {}))
      taken_[input] += (times - 1) * stride;
    patterns_.push_back({*traits_.size, period_, first, turns_.size()});
    ISOFEED_RETURN_IF_ERROR(CheckRowCount(
        *traits_.size +
        static_cast<__uint128_t>(times == kEndless ? 1 : times) * period_));
    traits_.size = SaturatingAdd(
        *traits_.size, SaturatingMultiply(times, std::exchange(period_, 0)));
    return times;
  }

  void Resolve(Workspace& workspace, const Visit& visit,
               absl::Span<uint64_t> positions, Rows& out) const override {
    Router& router = workspace.StateOf<Router>(*this);
    const auto keys = router.Start(positions.size());
    for (size_t i = 0; i < positions.size(); ++i) {
      const Pattern& pattern =
          *(std::partition_point(patterns_.begin(), patterns_.end(),
                                 [&](const Pattern& other) {
                                   return other.start <= positions[i];
                                 }) -
            1);
      const uint64_t round = (positions[i] - pattern.start) / pattern.period;
      const uint64_t offset = (positions[i] - pattern.start) % pattern.period;
      const Turn& turn =
          *(std::partition_point(
                turns_.begin() + pattern.first_turn,
                turns_.begin() + pattern.end_turn,
                [&](const Turn& other) { return other.offset <= offset; }) -
            1);
      keys[i] = turn.input;
      positions[i] = turn.first + round * turn.stride + (offset - turn.offset);
    }
    router.Finish(inputs().size(), positions, out,
                  [&](uint32_t key, absl::Span<uint64_t> run, Rows& rows) {
                    inputs()[key]->Resolve(workspace, visit, run, rows);
                  });
  }

 private:
  // From `offset` of the pattern, an input gives its rows from `first`, and
  // `stride` further on in each later round.
  struct Turn {
    uint64_t offset;
    uint64_t first;
    uint64_t stride;
    uint32_t input;
  };

  struct Pattern {
    uint64_t start;
    uint64_t period;
    size_t first_turn;
    size_t end_turn;
  };

  // The sizes of the finite inputs shape the patterns, so those count as read.
  std::vector<uint64_t> LeastInputReach(Workspace& /*workspace*/,
                                        const Visit& /*visit*/,
                                        uint64_t count) const override {
    std::vector<uint64_t> reach;
    for (const NodePtr& node : inputs())
      reach.push_back(node->endless() ? 0 : kEndless);
    count = std::min(count, *traits_.size);
    for (auto pattern = patterns_.rbegin(); pattern != patterns_.rend();
         ++pattern) {
      if (pattern->start >= count) continue;
      const uint64_t rows =
          std::exchange(count, pattern->start) - pattern->start;
      for (size_t i = pattern->first_turn;
           i < pattern->end_turn && turns_[i].offset < rows; ++i) {
        const Turn& turn = turns_[i];
        const uint64_t end =
            i + 1 < pattern->end_turn ? turns_[i + 1].offset : pattern->period;
        const uint64_t round = (rows - 1 - turn.offset) / pattern->period;
        const uint64_t given =
            std::min(end, rows - round * pattern->period) - turn.offset;
        reach[turn.input] = std::max(reach[turn.input],
                                     turn.first + round * turn.stride + given);
      }
    }
    return reach;
  }

  std::vector<Turn> turns_;
  std::vector<Pattern> patterns_;
  // For building.
  std::vector<uint64_t> taken_;
  std::map<uint32_t, uint64_t> strides_;
  uint64_t period_ = 0;
};

}  // namespace

absl::StatusOr<NodePtr> MakeInterleave(std::vector<NodePtr> inputs,
                                       uint64_t cycle_length,
                                       uint64_t block_length) {
  constexpr uint32_t kVacant = UINT32_MAX;
  const auto count = static_cast<uint32_t>(inputs.size());
  auto node = std::make_unique<WeaveNode>(std::move(inputs));
  std::vector<uint32_t> slots(std::min<uint64_t>(cycle_length, count), kVacant);
  for (uint32_t next = 0; !slots.empty() && !node->endless();) {
    bool vacated = false;
    for (uint32_t& slot : slots) {
      if (slot == kVacant && next < count) slot = next++;
      if (slot == kVacant) continue;
      const uint64_t rows = std::min(block_length, node->Left(slot));
      node->Take(slot, rows);
      if (rows == block_length) continue;
      slot = kVacant;
      vacated = true;
    }
    ISOFEED_RETURN_IF_ERROR(node->Repeat(vacated ? 1 : kEndless).status());
    if (next == count) std::erase(slots, kVacant);
  }
  return node;
}

absl::StatusOr<NodePtr> MakeChoose(std::vector<NodePtr> inputs,
                                   std::vector<uint32_t> choices,
                                   uint64_t rounds, bool stop_on_empty) {
  auto node = std::make_unique<WeaveNode>(std::move(inputs));
  while (rounds > 0 && !choices.empty() && !node->endless()) {
    bool ran_out = false;
    for (const uint32_t input : choices) {
      const bool empty = node->Left(input) == 0;
      ran_out |= empty;
      if (empty && stop_on_empty) break;
      node->Take(input, empty ? 0 : 1);
    }
    ISOFEED_ASSIGN_OR_RETURN(const uint64_t times,
                             node->Repeat(ran_out ? 1 : rounds));
    if (ran_out && stop_on_empty) break;
    if (rounds != kEndless) rounds -= times;
    if (ran_out)
      std::erase_if(choices,
                    [&](uint32_t input) { return node->Left(input) == 0; });
  }
  return node;
}

}  // namespace isofeed::internal
