#include "src/order/mix_timeline.h"

#include <algorithm>
#include <utility>

namespace isofeed::internal {

namespace {

// About this many segments are kept whole while all the inputs run dry, besides
// the first of each phase. More would take memory, and fewer would slow Probe.
constexpr size_t kKeptSegments = 128;

// A probe that lies less than this far after the last is taken to be part of a
// walk forward.
constexpr uint64_t kNearbyRows = 256;

}  // namespace

MixTimeline::MixTimeline(const MixRule& rule, uint64_t key,
                         std::vector<uint64_t> input_sizes)
    : rule_(rule), key_(key), input_sizes_(std::move(input_sizes)) {
  newest_.window = probed_.window = rule.window;
  newest_.taken.resize(input_sizes_.size());
  BeginPhase();
}

MixExtent MixTimeline::Locate(uint64_t position) {
  return NoteAt(position).extent;
}

const MixSegment& MixTimeline::Find(uint64_t position) {
  const Note& note = NoteAt(position);
  const size_t index = note.extent.index;
  const MixSegment& kept = kept_[note.kept];
  if (index == newest_.extent.index) return newest_;
  if (index == kept.extent.index) return kept;

  if (!revisited_ || revisited_->extent.index > index ||
      revisited_->extent.index < kept.extent.index)
    revisited_ = kept;
  MixSegment& segment = *revisited_;
  while (segment.extent.index < index) {
    for (const MixTree::Share& share :
         segment.SharesAfter(key_, segment.extent.size))
      segment.taken[share.leaf] += share.count;
    segment.extent = notes_[segment.extent.index + 1].extent;
    AdvanceTree(segment.extent.index, segment.tree);
    if (segment.extent.size >= segment.extent.live / 8) segment.tree.Rebuild();
  }
  return segment;
}

MixSegment::Draw MixTimeline::Probe(uint64_t key, uint64_t position,
                                    MixSegment::Scratch& scratch) {
  const Note& note = NoteAt(position);
  const size_t index = note.extent.index;
  const MixSegment& kept = kept_[note.kept];
  const bool nearby =
      position - std::exchange(last_probe_, position) < kNearbyRows;
  if (nearby || index == kept.extent.index || index == newest_.extent.index ||
      (revisited_ && index == revisited_->extent.index)) {
    const MixSegment& segment = Find(position);
    MixSegment::Draw draw =
        segment.Probe(key, position - segment.extent.start, scratch);
    draw.position += segment.taken[draw.input];
    return draw;
  }

  // First find the input, and then count that one input's earlier draws.
  probed_.extent = note.extent;
  probed_.tree = kept.tree;
  for (size_t i = kept.extent.index; i < index; ++i)
    AdvanceTree(i + 1, probed_.tree);
  MixSegment::Draw draw =
      probed_.Probe(key, position - note.extent.start, scratch);
  draw.position += kept.taken[draw.input];
  probed_.tree = kept.tree;
  for (size_t i = kept.extent.index; i < index; ++i) {
    draw.position += probed_.tree.CountOf(draw.input, notes_[i].extent.size);
    AdvanceTree(i + 1, probed_.tree);
  }
  return draw;
}

const MixTimeline::Note& MixTimeline::NoteAt(uint64_t position) {
  if (position < newest_.extent.start) {
    return *(std::partition_point(notes_.begin(), notes_.end(),
                                  [&](const Note& note) {
                                    return note.extent.start <= position;
                                  }) -
             1);
  }
  while (position - newest_.extent.start >= newest_.extent.size) {
    if (!Extend()) break;
  }
  return notes_.back();
}

bool MixTimeline::Extend() {
  const MixExtent last = newest_.extent;
  const uint64_t end = SaturatingAdd(last.start, last.size);
  const bool last_phase = last.phase + 1 == rule_.phases.size();
  const bool phase_over =
      last.live == 0 ||
      (!last_phase && end == rule_.phases[last.phase + 1].start);
  if (end == kEndless || (phase_over ? last_phase : rule_.stop_on_empty))
    return false;

  std::vector<uint32_t> dried;
  for (const MixTree::Share& share : newest_.SharesAfter(key_, last.size)) {
    newest_.taken[share.leaf] += share.count;
    if (newest_.taken[share.leaf] == input_sizes_[share.leaf])
      dried.push_back(share.leaf);
  }
  newest_.extent = {.index = last.index + 1,
                    .phase = last.phase + (phase_over ? 1 : 0),
                    .start = end};
  if (phase_over) {
    BeginPhase();
  } else {
    DropDried(std::move(dried));
  }
  return true;
}

void MixTimeline::BeginPhase() {
  const std::vector<double>& weights =
      rule_.phases[newest_.extent.phase].weights;
  std::vector<uint32_t> live;
  heaviest_.clear();
  for (uint32_t i = 0; i < weights.size(); ++i) {
    if (weights[i] == 0 ||
        (newest_.taken[i] == input_sizes_[i] && !rule_.stop_on_empty))
      continue;
    live.push_back(i);
    heaviest_.emplace_back(weights[i], i);
  }
  std::make_heap(heaviest_.begin(), heaviest_.end());
  newest_.tree =
      MixTree(weights, std::move(live), TreeKey(newest_.extent.index));
  Measure(/*keep=*/true, {});
}

void MixTimeline::DropDried(std::vector<uint32_t> dried) {
  while (!heaviest_.empty()) {
    const uint32_t input = heaviest_.front().second;
    if (newest_.taken[input] != input_sizes_[input]) break;
    std::pop_heap(heaviest_.begin(), heaviest_.end());
    heaviest_.pop_back();
  }
  const double largest = LargestLiveWeight();
  newest_.tree.Remove(dried, largest, TreeKey(newest_.extent.index));
  // The kept tree's weights are too coarse to help with far lighter inputs.
  const MixSegment& kept = kept_.back();
  const bool keep = heaviest_.empty() ||
                    largest < notes_[kept.extent.index].largest * 0x1p-16 ||
                    kept.tree.size() - newest_.tree.size() >
                        input_sizes_.size() / kKeptSegments;
  if (keep) newest_.tree.Rebuild();
  Measure(keep, std::move(dried));
}

void MixTimeline::Measure(bool keep, std::vector<uint32_t> dried) {
  MixExtent& extent = newest_.extent;
  extent.live = newest_.tree.size();
  if (extent.live > 0) {
    const size_t recent = std::min<size_t>(notes_.size(), 8);
    const uint64_t usual_size =
        recent == 0
            ? 0
            : (extent.start - notes_[notes_.size() - recent].extent.start) /
                  recent;
    extent.size = extent.full_size = newest_.tree.MostDraws(
        [&](uint32_t input) {
          return input_sizes_[input] == kEndless
                     ? kEndless
                     : input_sizes_[input] - newest_.taken[input];
        },
        usual_size / 2);
    if (extent.phase + 1 < rule_.phases.size()) {
      extent.size = std::min(
          extent.size, rule_.phases[extent.phase + 1].start - extent.start);
    }
  }
  if (keep) kept_.push_back(newest_);
  notes_.push_back(
      {extent, kept_.size() - 1, LargestLiveWeight(), std::move(dried)});
}

void MixTimeline::AdvanceTree(size_t index, MixTree& tree) const {
  tree.Remove(notes_[index].dried, notes_[index].largest, TreeKey(index));
}

// Neither epoch nor pass is in this key, so that without phases every epoch is
// equally long.
uint64_t MixTimeline::TreeKey(size_t index) const {
  return DeriveKey(rule_.stage_id, index);
}

double MixTimeline::LargestLiveWeight() const {
  return heaviest_.empty() ? 0 : heaviest_.front().first;
}

}  // namespace isofeed::internal
