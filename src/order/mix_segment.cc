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
        end(begin + std::min(segment.window, segment.extent.full_size - begin)),
        order(end - begin, DeriveKey(key, segment.extent.index, window_index)) {
  }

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

void MixSegment::Walk(uint64_t key, uint64_t begin, uint64_t end,
                      Scratch& scratch, std::vector<Draw>& out) const {
  const MixWindow current(*this, key, begin / window);
  const uint64_t from = begin - current.begin;
  const uint64_t rest = current.order.size() - from;
  const bool resumes = scratch.resume_at > extent.start + current.begin &&
                       scratch.resume_at <= extent.start + begin;
  uint64_t passed = resumes ? extent.start + begin - scratch.resume_at : from;
  // Each input's place comes from counting its labels, on the shorter side.
  const bool from_end = !resumes && rest < from + (end - begin);
  if (!resumes) {
    scratch.shares.clear();
    tree.Shares(current.begin, current.end, scratch.shares);
    scratch.labels.resize(current.order.size());
    for (uint32_t label = 0; label < scratch.shares.size(); ++label) {
      MixTree::Share& share = scratch.shares[label];
      std::fill_n(&scratch.labels[share.offset], share.count, label);
      share.first += taken[share.leaf] + (from_end ? share.count : 0);
    }
  }
  if (from_end) passed = 0;
  auto slots = current.Slots(from - passed,
                             from + (from_end ? rest : end - begin), scratch);
  MixTree::Share* const shares = scratch.shares.data();
  const uint32_t* const labels = scratch.labels.data();
  for (const uint64_t slot : slots.first(from_end ? rest : passed))
    shares[labels[slot]].first += from_end ? -uint64_t{1} : 1;

  out.resize(end - begin);
  Draw* draw = out.data();
  for (const uint64_t slot : slots.subspan(passed, end - begin)) {
    MixTree::Share& share = shares[labels[slot]];
    *draw++ = {share.leaf, share.first++};
  }
  scratch.resume_at = extent.start + end;
}

MixSegment::Draw MixSegment::Probe(uint64_t key, uint64_t position,
                                   Scratch& scratch) const {
  const MixWindow current(*this, key, position / window);
  const uint64_t at = position - current.begin;
  const MixTree::Share share =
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
  return {share.leaf, share.first + (from_start ? same : share.count - same)};
}

std::vector<MixTree::Share> MixSegment::SharesAfter(uint64_t key,
                                                    uint64_t draws) const {
  const uint64_t rest = draws == extent.full_size ? 0 : draws % window;
  std::vector<MixTree::Share> shares;
  tree.Shares(0, draws - rest, shares);
  if (rest != 0) {
    Scratch scratch;
    std::vector<Draw> last_window;
    Walk(key, draws - rest, draws, scratch, last_window);
    for (const Draw& draw : last_window)
      shares.push_back(
          {.leaf = draw.input, .first = 0, .count = 1, .offset = 0});
  }
  return shares;
}

}  // namespace isofeed::internal
