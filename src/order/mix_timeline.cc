#include "src/order/mix_timeline.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace isofeed::internal {

MixTimeline::MixTimeline(const MixRule& rule, uint64_t key,
                         std::vector<uint64_t> input_sizes)
    : rule_(rule),
      key_(key),
      input_sizes_(std::move(input_sizes)),
      keep_every_(1 + (input_sizes_.size() * input_sizes_.size() >> 19)),
      current_(Begin(0, 0, 0, std::vector<uint64_t>(input_sizes_.size()))) {
  kept_.push_back(current_);
}

const MixSegment& MixTimeline::Find(uint64_t position) {
  if (position >= current_->start &&
      position - current_->start < current_->size)
    return *current_;
  const SegmentPtr& nearest =
      *(std::upper_bound(kept_.begin(), kept_.end(), position,
                         [](uint64_t at, const SegmentPtr& segment) {
                           return at < segment->start;
                         }) -
        1);
  if (position < current_->start || nearest->index > current_->index)
    current_ = nearest;
  while (position - current_->start >= current_->size) {
    SegmentPtr next = After(*current_);
    if (next == nullptr) break;
    current_ = std::move(next);
    if (current_->index == kept_.size() * keep_every_)
      kept_.push_back(current_);
  }
  return *current_;
}

MixTimeline::SegmentPtr MixTimeline::Begin(size_t index, size_t phase,
                                           uint64_t start,
                                           std::vector<uint64_t> taken) const {
  auto segment = std::make_shared<MixSegment>();
  segment->index = index;
  segment->phase = phase;
  segment->window = rule_.window;
  segment->start = start;
  const std::vector<double>& weights = rule_.phases[phase].weights;
  std::vector<uint64_t> left;
  double largest = 0;
  for (uint32_t i = 0; i < weights.size(); ++i) {
    if (weights[i] == 0 ||
        (taken[i] == input_sizes_[i] && !rule_.stop_on_empty))
      continue;
    segment->live.push_back(i);
    left.push_back(input_sizes_[i] == kEndless ? kEndless
                                               : input_sizes_[i] - taken[i]);
    largest = std::max(largest, weights[i]);
  }
  segment->taken = std::move(taken);
  if (segment->live.empty()) return segment;

  std::vector<uint64_t> whole_weights;
  for (const uint32_t i : segment->live) {
    whole_weights.push_back(
        std::max<uint64_t>(1, std::llround(weights[i] / largest * 0x1p46)));
  }
  // Neither epoch nor pass is in this key, so that without phases every epoch
  // is equally long.
  segment->tree = ShareTree(whole_weights, DeriveKey(rule_.stage_id, index));
  segment->size = segment->full_size = segment->tree.MostDraws(left);
  if (phase + 1 < rule_.phases.size())
    segment->size =
        std::min(segment->size, rule_.phases[phase + 1].start - start);
  return segment;
}

MixTimeline::SegmentPtr MixTimeline::After(const MixSegment& segment) const {
  const uint64_t end = SaturatingAdd(segment.start, segment.size);
  const bool last_phase = segment.phase + 1 == rule_.phases.size();
  const bool phase_over =
      segment.live.empty() ||
      (!last_phase && end == rule_.phases[segment.phase + 1].start);
  if (end == kEndless || (phase_over ? last_phase : rule_.stop_on_empty))
    return nullptr;
  return Begin(segment.index + 1, segment.phase + (phase_over ? 1 : 0), end,
               segment.live.empty() ? segment.taken
                                    : segment.TakenAfter(key_, segment.size));
}

}  // namespace isofeed::internal
