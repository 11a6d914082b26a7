#include "src/base/group.h"

#include <algorithm>
#include <numeric>

namespace isofeed::internal {

absl::Span<const Group> GroupByKey(absl::Span<const uint32_t> keys,
                                   size_t key_count, Arena& arena) {
  // With so few keys, a pass for each is quicker than counters in memory, whose
  // updates would wait for each other.
  constexpr size_t kFewKeys = 4;
  const auto members = arena.Array<uint32_t>(keys.size() + 1);
  const auto groups = arena.Array<Group>(std::min(keys.size(), key_count));
  size_t group_count = 0;
  if (key_count <= kFewKeys) {
    uint32_t end = 0;
    for (uint32_t key = 0; end < keys.size(); ++key) {
      const uint32_t begin = end;
      // A row that has another key is written too, and then overwritten.
#pragma GCC unroll 4
      for (uint32_t i = 0; i < keys.size(); ++i) {
        members[end] = i;
        end += keys[i] == key ? 1 : 0;
      }
      if (end > begin)
        groups[group_count++] = {key, members.subspan(begin, end - begin)};
    }
  } else if (key_count <= 8 * keys.size()) {
    const auto next = arena.Array<uint32_t>(key_count);
    std::fill(next.begin(), next.end(), 0);
    for (const uint32_t key : keys) ++next[key];
    for (uint32_t key = 0, begin = 0; key < key_count; ++key) {
      const uint32_t size = next[key];
      if (size > 0) groups[group_count++] = {key, members.subspan(begin, size)};
      next[key] = begin;
      begin += size;
    }
    for (uint32_t i = 0; i < keys.size(); ++i) members[next[keys[i]]++] = i;
  } else {
    std::iota(members.begin(), members.end(), 0);
    std::sort(members.begin(), members.end() - 1, [&](uint32_t a, uint32_t b) {
      return keys[a] != keys[b] ? keys[a] < keys[b] : a < b;
    });
    for (size_t begin = 0, end = 0; begin < keys.size(); begin = end) {
      const uint32_t key = keys[members[begin]];
      while (end < keys.size() && keys[members[end]] == key) ++end;
      groups[group_count++] = {key, members.subspan(begin, end - begin)};
    }
  }
  return groups.first(group_count);
}

}  // namespace isofeed::internal
