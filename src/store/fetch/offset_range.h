#ifndef ISOFEED_SRC_STORE_FETCH_OFFSET_RANGE_H_
#define ISOFEED_SRC_STORE_FETCH_OFFSET_RANGE_H_

#include <cstdint>

namespace isofeed::internal {

// The bytes [begin, end) of a file.
struct OffsetRange {
  bool operator==(const OffsetRange&) const = default;

  uint64_t size() const { return end - begin; }
  bool empty() const { return begin >= end; }
  bool Holds(uint64_t offset) const { return begin <= offset && offset < end; }

  // The same, widened at both ends to multiples of `unit`.
  OffsetRange RoundedOut(uint64_t unit) const {
    return {begin - begin % unit, (end + unit - 1) / unit * unit};
  }

  uint64_t begin = 0;
  uint64_t end = 0;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_FETCH_OFFSET_RANGE_H_
