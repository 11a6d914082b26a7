#ifndef ISOFEED_SRC_ORDER_MIX_TIMELINE_H_
#define ISOFEED_SRC_ORDER_MIX_TIMELINE_H_

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "src/order/indexed.h"
#include "src/order/mix_segment.h"

namespace isofeed::internal {

// The segments of one visit to a mixture, worked out as they are needed.
//
// Each input that runs dry starts a segment, and a whole segment holds a count
// for every input. So only some segments are kept whole. Of the others, this
// notes the extent and the inputs that ran dry, which is enough to reach them
// quickly from the kept segment before.
class MixTimeline {
 public:
  // `rule` must outlive this. `key` is the mixture's key for the visit.
  MixTimeline(const MixRule& rule, uint64_t key,
              std::vector<uint64_t> input_sizes);

  // The extent of the segment that holds `position`, or of the last one if the
  // mixture ends before that.
  MixExtent Locate(uint64_t position);

  // The whole of that segment. It lasts until the next call of any method.
  const MixSegment& Find(uint64_t position);

  // The draw at a position, which must exist. It is quick in any order.
  MixSegment::Draw Probe(uint64_t key, uint64_t position,
                         MixSegment::Scratch& scratch);

 private:
  // What is known of every segment so far.
  struct Note {
    MixExtent extent;
    // The index in `kept_` of this segment, or of the nearest before it.
    size_t kept;
    // The largest weight of a live input.
    double largest;
    // The inputs that ran dry in the segment before, in the same phase.
    std::vector<uint32_t> dried;
  };

  const Note& NoteAt(uint64_t position);

  // Moves `newest_` on by one segment. False at the end of the mixture.
  bool Extend();
  void BeginPhase();
  void DropDried(std::vector<uint32_t> dried);
  // Settles the size of `newest_`, and adds its note.
  void Measure(bool keep, std::vector<uint32_t> dried);

  // Turns the tree of the segment before `index` into that segment's.
  void AdvanceTree(size_t index, MixTree& tree) const;
  uint64_t TreeKey(size_t index) const;
  double LargestLiveWeight() const;

  const MixRule& rule_;
  uint64_t key_;
  std::vector<uint64_t> input_sizes_;
  std::vector<Note> notes_;
  std::vector<MixSegment> kept_;
  // The segment of the last note.
  MixSegment newest_;
  // A heap of (weight, input) with the heaviest live input of `newest_` on top.
  std::vector<std::pair<double, uint32_t>> heaviest_;
  // The last segment that Find had to work out again.
  std::optional<MixSegment> revisited_;
  // Probe's memory. It holds no counts.
  MixSegment probed_;
  uint64_t last_probe_ = 0;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_ORDER_MIX_TIMELINE_H_
