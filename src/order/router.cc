#include "src/order/router.h"

#include "src/base/group.h"

namespace isofeed::internal {

absl::Span<const uint32_t> Router::Renumber(size_t key_count) {
  if (places_.size() < key_count) places_.resize(key_count);
  const auto distinct = arena_.Array<uint32_t>(keys_.size());
  uint32_t count = 0;
  for (uint32_t& key : keys_) {
    uint32_t& place = places_[key];
    if (place >= count || distinct[place] != key) {
      place = count++;
      distinct[place] = key;
    }
    key = place;
  }
  return distinct.first(count);
}

void Router::Finish(size_t key_count, absl::Span<uint64_t> positions, Rows& out,
                    ResolveGroup resolve) {
  const auto groups = GroupByKey(keys_, key_count, arena_);
  if (groups.size() == 1) return resolve(groups[0].key, positions, out);

  const auto gathered = arena_.Array<uint64_t>(positions.size());
  const auto places = arena_.Array<uint32_t>(positions.size());
  grouped_.Clear();
  uint32_t next = 0;
  for (const Group& group : groups) {
    for (const uint32_t member : group.members) {
      gathered[next] = positions[member];
      places[member] = next++;
    }
    resolve(group.key,
            gathered.subspan(next - group.members.size(), group.members.size()),
            grouped_);
  }
  if (grouped_.one_piece_each()) {
    Piece* pieces = out.AppendSingles(places.size());
    const Piece* resolved = grouped_.pieces().data();
    for (const uint32_t place : places) *pieces++ = resolved[place];
  } else {
    for (const uint32_t place : places) out.Append(grouped_[place]);
  }
}

}  // namespace isofeed::internal
