#include "src/order/mix_segment.h"

#include <algorithm>
#include <numeric>

#include "isofeed/rng/permutation.h"
#include "isofeed/rng/philox.h"

namespace isofeed::internal {

namespace {

// A window's labels lie sorted in slots, and position p takes slot order(p).
struct MixWindow {
  MixWindow(const MixSegment& segment, uint64_t key, uint64_t window_index)
      : begin(window_index * segment.window),
        end(begin + std::min(segment.window, segment.full_size - begin)),
        order(end - begin, DeriveKey(key, segment.index, window_index)) {}

  // The slots of positions [from, to).
  absl::Span<const uint64_t> Slots(uint64_t from, uint64_t to,
                                   MixSegment::Scratch& scratch) const {
    if (scratch.slots.size() < to - from) scratch.slots.resize(to - from);
    const auto slots = absl::MakeSpan(scratch.slots).first(to - from);
    std::iota(slots.begin(), slots.end(), from);
    order.Apply(slots);
    return slots;
  }

  uint64_t begin;
  uint64_t end;
  Permutation order;
};

}  // namespace

void MixSegment::WalkWindow(uint64_t key, uint64_t window_index,
                            Scratch& scratch, std::vector<Draw>& out) const {
  const MixWindow current(*this, key, window_index);
  scratch.shares.clear();
  tree.Shares(current.begin, current.end, scratch.shares);
  scratch.labels.resize(current.order.size());
  for (uint32_t label = 0; label < scratch.shares.size(); ++label) {
    ShareTree::Share& share = scratch.shares[label];
    std::fill_n(&scratch.labels[share.offset], share.count, label);
    share.leaf = live[share.leaf];
    share.first += taken[share.leaf];
  }
  out.resize(current.order.size());
  Draw* draw = out.data();
  for (const uint64_t slot : current.Slots(0, out.size(), scratch)) {
    ShareTree::Share& share = scratch.shares[scratch.labels[slot]];
    *draw++ = {share.leaf, share.first++};
  }
}

MixSegment::Draw MixSegment::Probe(uint64_t key, uint64_t position,
                                   Scratch& scratch) const {
  const MixWindow current(*this, key, position / window);
  const uint64_t at = position - current.begin;
  const ShareTree::Share share =
      tree.Find(current.begin, current.end, current.order(at));
  // Count the same label on whichever side of the position is shorter.
  const bool from_start = at < current.order.size() / 2;
  uint64_t same = 0;
  for (const uint64_t slot :
       from_start ? current.Slots(0, at, scratch)
                  : current.Slots(at, current.order.size(), scratch)) {
    same += static_cast<uint32_t>(slot - share.offset) <
                    static_cast<uint32_t>(share.count)
                ? 1
                : 0;
  }
  const uint32_t input = live[share.leaf];
  return {input, taken[input] + share.first +
                     (from_start ? same : share.count - same)};
}

std::vector<uint64_t> MixSegment::TakenAfter(uint64_t key,
                                             uint64_t draws) const {
  const uint64_t rest = draws == full_size ? 0 : draws % window;
  std::vector<uint64_t> counts = taken;
  Scratch scratch;
  tree.Shares(0, draws - rest, scratch.shares);
  for (const ShareTree::Share& share : scratch.shares)
    counts[live[share.leaf]] += share.count;
  if (rest != 0) {
    std::vector<Draw> last_window;
    WalkWindow(key, draws / window, scratch, last_window);
    for (size_t i = 0; i < rest; ++i) ++counts[last_window[i].input];
  }
  return counts;
}

}  // namespace isofeed::internal
