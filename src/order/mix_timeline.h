#ifndef ISOFEED_SRC_ORDER_MIX_TIMELINE_H_
#define ISOFEED_SRC_ORDER_MIX_TIMELINE_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "src/order/indexed.h"
#include "src/order/mix_segment.h"

namespace isofeed::internal {

// The segments of one visit to a mixture, worked out as they are needed.
class MixTimeline {
 public:
  // `rule` must outlive this. `key` is the mixture's key for the visit.
  MixTimeline(const MixRule& rule, uint64_t key,
              std::vector<uint64_t> input_sizes);

  // The segment that holds `position`, or the last one if the mixture ends
  // before that. It lasts until the next call.
  const MixSegment& Find(uint64_t position);

 private:
  using SegmentPtr = std::shared_ptr<const MixSegment>;

  SegmentPtr Begin(size_t index, size_t phase, uint64_t start,
                   std::vector<uint64_t> taken) const;
  // Null at the end of the mixture.
  SegmentPtr After(const MixSegment& segment) const;

  const MixRule& rule_;
  uint64_t key_;
  std::vector<uint64_t> input_sizes_;
  // Each input that runs out starts a segment, which holds a count for every
  // input. With thousands of inputs, only every so many segments are kept.
  size_t keep_every_;
  std::vector<SegmentPtr> kept_;
  SegmentPtr current_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_ORDER_MIX_TIMELINE_H_
