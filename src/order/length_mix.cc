// The mixture whose weights count lengths. docs/order.md defines it.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "src/base/interrupt.h"
#include "src/base/status.h"
#include "src/order/scanned.h"
#include "src/order/walk.h"

namespace isofeed::internal {

namespace {

// Its cursor's `input` is the phase. Its `inner` has an entry for each input
// that has given rows: their count, their length in this phase, zeros to fill
// the head, and then that input's own cursors.
class LengthMixNode final : public WalkNode {
 public:
  LengthMixNode(std::vector<NodePtr> sources,
                std::vector<MeasuredInput> measured, MixRule rule,
                std::optional<uint64_t> size)
      : WalkNode(std::move(sources), "sample_from_datasets", rule.stage_id),
        measured_(std::move(measured)),
        rule_(std::move(rule)),
        // Each block starts by reading some rows of every input.
        block_rows_(std::max<uint64_t>(1024, 16 * inputs().size())) {
    traits_.size = size;
    traits_.stable = false;
    saves_size_ = false;
    for (uint32_t i = 0; i < measured_.size(); ++i)
      input_of_id_[measured_[i].id] = i;
  }

  bool is_mixture() const override { return true; }

  bool KeepsToPhases(Workspace& workspace, const Visit& visit,
                     uint64_t count) const override {
    if (count == 0) return true;
    const std::optional<uint64_t> phase = DrawUpTo(workspace, visit, count);
    return phase && rule_.phases[*phase].start < count;
  }

  bool Draws(size_t input, uint64_t count) const override {
    return rule_.Draws(input, count);
  }

  std::vector<uint64_t> InputReach(Workspace& workspace, const Visit& visit,
                                   uint64_t count) const override {
    std::vector<uint64_t> reach(inputs().size());
    if (count == 0) return reach;
    reach = LeastInputReach(workspace, visit, count);
    // Reading ahead may have met the end of a finite input.
    for (size_t i = 0; i < reach.size(); ++i) {
      if (!inputs()[i]->endless()) reach[i] = kEndless;
    }
    return reach;
  }

 private:
  // One input, while a block is being drawn.
  struct Feed {
    uint64_t taken = 0;
    // The length of the rows that it has given in this phase.
    uint64_t given = 0;
    // Its rows from `first` on, and the cursors that lead to the first of them.
    uint64_t first = 0;
    Rows rows;
    std::vector<uint32_t> lengths;
    Cursors cursors;
  };

  // An input's next row, which is due at the time `middle / weight`.
  struct Offer {
    // Twice the input's length so far, plus that of the row.
    uint64_t middle;
    uint64_t weight;
    uint32_t input;

    // The greatest is due first, as a heap has it on top.
    bool operator<(const Offer& other) const {
      const __uint128_t own = static_cast<__uint128_t>(middle) * other.weight;
      const __uint128_t others =
          static_cast<__uint128_t>(other.middle) * weight;
      return own != others ? own > others : input > other.input;
    }
  };

  struct Memory {
    std::vector<Feed> feeds;
    std::vector<Offer> offers;
    // Whether an input that has weight has no row left.
    bool ran_out = false;
    std::vector<uint64_t> positions;
  };

  void MakeBlock(Workspace& workspace, const Visit& visit, Cursor& cursor,
                 Rows& out) const override {
    Draw(workspace, visit, block_rows_, cursor, out);
    workspace.error.Update(CheckInterrupt());
  }

  // The length of each input's next row has had its say too.
  std::vector<uint64_t> LeastInputReach(Workspace& workspace,
                                        const Visit& visit,
                                        uint64_t count) const override {
    std::vector<uint64_t> reach(inputs().size(), kEndless);
    const std::optional<uint64_t> phase = DrawUpTo(workspace, visit, count);
    if (!phase) return reach;
    const std::vector<Feed>& feeds = MemoryOf<Memory>(workspace).feeds;
    for (size_t i = 0; i < reach.size(); ++i)
      reach[i] =
          Draws(i, rule_.phases[*phase].start + 1) ? feeds[i].taken + 1 : 0;
    return reach;
  }

  // Leaves the feeds as they are after `count` rows, and gives the phase of the
  // last of those. Nothing if the mixture has fewer.
  std::optional<uint64_t> DrawUpTo(Workspace& workspace, const Visit& visit,
                                   uint64_t count) const {
    if (count == kEndless) return std::nullopt;
    std::optional<BlockEnds> block = EndsOfBlockAt(workspace, visit, count - 1);
    if (!block) return std::nullopt;
    Rows rows;
    Draw(workspace, visit, count - block->before.output, block->before, rows);
    return block->before.input;
  }

  // A phase begins only when a row is drawn from it, so that a cursor does not
  // depend on the phases that lie ahead.
  void Draw(Workspace& workspace, const Visit& visit, uint64_t rows,
            Cursor& cursor, Rows& out) const {
    Memory& memory = MemoryOf<Memory>(workspace);
    uint64_t& phase = cursor.input;
    phase = std::min<uint64_t>(phase, rule_.phases.size() - 1);
    RestoreFeeds(workspace, cursor.inner, memory.feeds);
    CollectOffers(workspace, visit, phase, memory);
    while (out.size() < rows && workspace.error.ok()) {
      const bool last = phase + 1 == rule_.phases.size();
      const bool stopped = memory.ran_out && rule_.stop_on_empty;
      if (!last && (cursor.output >= rule_.phases[phase + 1].start ||
                    (memory.offers.empty() && !stopped))) {
        for (Feed& feed : memory.feeds) feed.given = 0;
        CollectOffers(workspace, visit, ++phase, memory);
        continue;
      }
      cursor.ended = stopped || memory.offers.empty();
      if (cursor.ended) break;
      std::pop_heap(memory.offers.begin(), memory.offers.end());
      const Offer chosen = memory.offers.back();
      memory.offers.pop_back();
      Feed& feed = memory.feeds[chosen.input];
      out.Append(feed.rows[feed.taken - feed.first]);
      feed.given += feed.lengths[feed.taken++ - feed.first];
      ++cursor.output;
      AddOffer(workspace, visit, chosen.input, chosen.weight, memory);
    }
    SaveFeeds(memory.feeds, cursor.inner);
  }

  void CollectOffers(Workspace& workspace, const Visit& visit, uint64_t phase,
                     Memory& memory) const {
    const std::vector<double>& weights = rule_.phases[phase].weights;
    const double largest = *std::ranges::max_element(weights);
    memory.offers.clear();
    memory.ran_out = false;
    for (uint32_t i = 0; i < weights.size(); ++i) {
      if (weights[i] > 0)
        AddOffer(workspace, visit, i,
                 std::max(1LL, std::llround(weights[i] / largest * 0x1p46)),
                 memory);
    }
  }

  void AddOffer(Workspace& workspace, const Visit& visit, uint32_t index,
                uint64_t weight, Memory& memory) const {
    Feed& feed = memory.feeds[index];
    if (feed.taken == feed.first + feed.rows.size() &&
        !Refill(workspace, visit, index, memory)) {
      memory.ran_out = true;
      return;
    }
    memory.offers.push_back(
        {2 * feed.given + feed.lengths[feed.taken - feed.first], weight,
         index});
    std::push_heap(memory.offers.begin(), memory.offers.end());
  }

  // Reads more at a time from an input that is drawn often. What is left at the
  // end of a block is read again for the next.
  bool Refill(Workspace& workspace, const Visit& visit, uint32_t index,
              Memory& memory) const {
    const Node& node = *inputs()[index];
    Feed& feed = memory.feeds[index];
    const uint64_t wanted = std::clamp<uint64_t>(2 * feed.rows.size(), 8, 128);
    feed.first = feed.taken;
    feed.rows.Clear();
    const uint64_t end = node.Count(workspace, visit, feed.first + wanted);
    if (!workspace.error.ok() || end <= feed.first) return false;
    if (node.traits().scanned) {
      // Cursors serve from the last row that was read, and the next block may
      // need any of these rows.
      ResolveRange(node, workspace, visit, feed.first, feed.first + 1,
                   memory.positions, feed.rows);
      feed.cursors.clear();
      node.SaveCursors(workspace, feed.cursors);
    }
    ResolveRange(node, workspace, visit, feed.first + feed.rows.size(), end,
                 memory.positions, feed.rows);
    if (!workspace.error.ok()) return false;
    measured_[index].lengths->Gather(feed.rows, feed.lengths);
    return true;
  }

  void RestoreFeeds(Workspace& workspace, absl::Span<const uint64_t> saved,
                    std::vector<Feed>& feeds) const {
    feeds.resize(inputs().size());
    for (Feed& feed : feeds) {
      feed.taken = feed.given = feed.first = 0;
      feed.rows.Clear();
      feed.cursors.clear();
    }
    while (saved.size() >= 2 && saved[1] <= saved.size() - 2) {
      const auto found = input_of_id_.find(saved[0]);
      const auto words = saved.subspan(2, saved[1]);
      saved.remove_prefix(2 + words.size());
      if (found == input_of_id_.end() || words.size() < kCursorHeadWords)
        continue;
      Feed& feed = feeds[found->second];
      feed.first = feed.taken = words[0];
      feed.given = words[1];
      feed.cursors.assign(words.begin() + kCursorHeadWords, words.end());
      inputs()[found->second]->RestoreCursors(workspace, feed.cursors);
    }
  }

  void SaveFeeds(const std::vector<Feed>& feeds, Cursors& out) const {
    out.clear();
    for (size_t i = 0; i < feeds.size(); ++i) {
      const Feed& feed = feeds[i];
      if (feed.taken == 0) continue;
      out.insert(out.end(),
                 {measured_[i].id, kCursorHeadWords + feed.cursors.size(),
                  feed.taken, feed.given});
      out.resize(out.size() + kCursorHeadWords - 2);
      out.insert(out.end(), feed.cursors.begin(), feed.cursors.end());
    }
  }

  std::vector<MeasuredInput> measured_;
  MixRule rule_;
  uint64_t block_rows_;
  std::map<uint64_t, uint32_t> input_of_id_;
};

}  // namespace

absl::StatusOr<NodePtr> MakeLengthMix(std::vector<NodePtr> inputs,
                                      std::vector<MeasuredInput> measured,
                                      MixRule rule) {
  ISOFEED_ASSIGN_OR_RETURN(const std::optional<uint64_t> size,
                           EvidentSizeOfMix(inputs, rule));
  return std::make_unique<LengthMixNode>(std::move(inputs), std::move(measured),
                                         std::move(rule), size);
}

}  // namespace isofeed::internal
