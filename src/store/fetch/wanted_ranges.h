#ifndef ISOFEED_SRC_STORE_FETCH_WANTED_RANGES_H_
#define ISOFEED_SRC_STORE_FETCH_WANTED_RANGES_H_

#include <cstdint>
#include <map>
#include <utility>

#include "src/store/fetch/offset_range.h"
#include "src/store/stamp.h"

namespace isofeed::internal {

// The ranges that coming steps will read, and that nobody has asked for yet. It
// finds those that can share a request. Not thread-safe.
class WantedRanges {
 public:
  struct Wanted {
    OffsetRange range;
    // The last step that is known to read some of it.
    uint64_t last_step = 0;
  };

  // Bytes that are wanted twice count once.
  uint64_t bytes() const { return bytes_; }

  void Add(const Stamp& object, Wanted wanted);
  void Remove(const Stamp& object, OffsetRange range);

  // Widens a range over the wanted ranges near it, first forward and then back,
  // until it has `most_bytes`.
  Wanted Join(const Stamp& object, Wanted wanted, uint64_t most_bytes) const;

 private:
  // By object, and by the end of the range. No two touch.
  std::map<std::pair<Stamp, uint64_t>, Wanted> ranges_;
  uint64_t bytes_ = 0;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_FETCH_WANTED_RANGES_H_
