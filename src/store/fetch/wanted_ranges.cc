#include "src/store/fetch/wanted_ranges.h"

#include <algorithm>

namespace isofeed::internal {

void WantedRanges::Add(const Stamp& object, Wanted wanted) {
  OffsetRange& range = wanted.range;
  auto next = ranges_.lower_bound({object, range.begin});
  while (next != ranges_.end() && next->first.first == object &&
         next->second.range.begin <= range.end) {
    const Wanted& other = next->second;
    range = {std::min(range.begin, other.range.begin),
             std::max(range.end, other.range.end)};
    wanted.last_step = std::max(wanted.last_step, other.last_step);
    bytes_ -= other.range.size();
    next = ranges_.erase(next);
  }
  ranges_.insert(next, {{object, range.end}, wanted});
  bytes_ += range.size();
}

void WantedRanges::Remove(const Stamp& object, OffsetRange range) {
  auto next = ranges_.upper_bound({object, range.begin});
  while (next != ranges_.end() && next->first.first == object &&
         next->second.range.begin < range.end) {
    const Wanted other = next->second;
    bytes_ -= other.range.size();
    next = ranges_.erase(next);
    for (const OffsetRange rest : {OffsetRange{other.range.begin, range.begin},
                                   OffsetRange{range.end, other.range.end}}) {
      if (rest.empty()) continue;
      ranges_.insert(next, {{object, rest.end}, {rest, other.last_step}});
      bytes_ += rest.size();
    }
  }
}

WantedRanges::Wanted WantedRanges::Join(const Stamp& object, Wanted wanted,
                                        uint64_t most_bytes) const {
  // A gap of this size costs less than a request, and is still much smaller
  // than a photo, so a shuffle of those fetches hardly any bytes in vain.
  constexpr uint64_t kLargestGap = 32 << 10;
  OffsetRange& range = wanted.range;
  most_bytes = std::max(most_bytes, range.size());
  const auto first_after = ranges_.upper_bound({object, range.begin});
  for (auto next = first_after;
       next != ranges_.end() && next->first.first == object; ++next) {
    const Wanted& other = next->second;
    const uint64_t limit = range.begin + most_bytes;
    if (other.range.begin > range.end + kLargestGap ||
        other.range.begin >= limit)
      break;
    range.end = std::max(range.end, std::min(other.range.end, limit));
    wanted.last_step = std::max(wanted.last_step, other.last_step);
  }
  const uint64_t limit = range.end - std::min(range.end, most_bytes);
  const auto take_in = [&](const Wanted& other) {
    if (other.range.end + kLargestGap < range.begin || other.range.end <= limit)
      return false;
    range.begin = std::min(range.begin, std::max(other.range.begin, limit));
    wanted.last_step = std::max(wanted.last_step, other.last_step);
    return true;
  };
  if (first_after != ranges_.end() && first_after->first.first == object &&
      first_after->second.range.begin < range.begin)
    take_in(first_after->second);
  auto before = std::make_reverse_iterator(first_after);
  while (before != ranges_.rend() && before->first.first == object &&
         take_in(before->second))
    ++before;
  return wanted;
}

}  // namespace isofeed::internal
