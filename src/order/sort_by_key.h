#ifndef ISOFEED_SRC_ORDER_SORT_BY_KEY_H_
#define ISOFEED_SRC_ORDER_SORT_BY_KEY_H_

#include <array>
#include <cstdint>
#include <numeric>
#include <vector>

namespace isofeed::internal {

// Sorts words by their high halves, none of which is above `largest_key`. It is
// a radix sort, which is stable and has no branches to mispredict.
inline void SortByKey(std::vector<uint64_t>& words, uint32_t largest_key,
                      std::vector<uint64_t>& spare) {
  spare.resize(words.size());
  for (int shift = 0; uint64_t{largest_key} >> shift != 0; shift += 8) {
    std::array<uint32_t, 256> starts = {};
    for (const uint64_t word : words) ++starts[word >> (32 + shift) & 255];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
    for (const uint64_t word : words)
      spare[starts[word >> (32 + shift) & 255]++] = word;
    words.swap(spare);
  }
}

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_ORDER_SORT_BY_KEY_H_
