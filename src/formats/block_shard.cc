#include "src/formats/block_shard.h"

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "src/rng/hash.h"

namespace isofeed::internal {

namespace {

using BlockRows = absl::Span<const BlockShard::Row>;

FeatureSet FeaturesWantedBy(const RowSink& sink) {
  FeatureSet wanted(sink.schema().size());
  for (size_t f = 0; f < wanted.size(); ++f) wanted[f] = sink.wants(f);
  return wanted;
}

// Fills `rows`, and returns its runs that each lie in one block.
std::vector<BlockRows> GroupByBlock(absl::Span<const ShardList::Place> places,
                                    size_t first_row,
                                    absl::Span<BlockShard::Row> rows) {
  for (size_t i = 0; i < places.size(); ++i) {
    const auto* shard = static_cast<const BlockShard*>(places[i].shard);
    rows[i] = {shard, shard->BlockOf(places[i].record), places[i].record,
               first_row + i};
  }
  const auto before = [](const BlockShard::Row& a, const BlockShard::Row& b) {
    return a.shard == b.shard ? a.block < b.block
                              : std::less()(a.shard, b.shard);
  };
  if (!std::is_sorted(rows.begin(), rows.end(), before))
    std::sort(rows.begin(), rows.end(), before);
  std::vector<BlockRows> groups;
  for (size_t begin = 0, end = 1; begin < rows.size(); begin = end++) {
    while (end < rows.size() && !before(rows[begin], rows[end])) ++end;
    groups.push_back(rows.subspan(begin, end - begin));
  }
  return groups;
}

bool AreConsecutive(BlockRows rows) {
  return rows.size() > 1 &&
         std::adjacent_find(rows.begin(), rows.end(),
                            [](const auto& a, const auto& b) {
                              return b.record != a.record + 1;
                            }) == rows.end();
}

}  // namespace

WantedFeatures::WantedFeatures(FeatureSet wanted) : set(std::move(wanted)) {
  for (size_t f = 0; f < set.size(); ++f) {
    if (set[f]) hash = Mix64(hash + f + 1);
  }
}

WantedFeatures::WantedFeatures(const RowSink& sink)
    : WantedFeatures(FeaturesWantedBy(sink)) {}

absl::Status BlockShard::Read(uint64_t record, size_t row,
                              RowSink& sink) const {
  const ShardList::Place place = {this, record};
  ReadByBlocks({&place, 1}, row, sink);
  return absl::OkStatus();
}

void ReadByBlocks(absl::Span<const ShardList::Place> places, size_t first_row,
                  RowSink& sink) {
  const WantedFeatures wanted(sink);
  if (std::ranges::count(wanted.set, true) == 0) return;
  std::vector<BlockRows> left = GroupByBlock(
      places, first_row, sink.arena().Array<BlockShard::Row>(places.size()));
  // The blocks that other threads are decoding are left until last.
  std::erase_if(left, [&](BlockRows rows) {
    return rows[0].shard->ReadRows(rows, wanted, /*wait=*/false, sink);
  });
  // Where rows are read in order, all threads need one block at once. It is
  // better to decode the next than to wait.
  if (left.size() == 1 && AreConsecutive(left[0]))
    left[0][0].shard->DecodeAfter(left[0][0].block, wanted);
  for (const BlockRows rows : left)
    rows[0].shard->ReadRows(rows, wanted, /*wait=*/true, sink);
}

void HintBlocks(absl::Span<const ShardList::Place> places,
                const FeatureSet& features, ReadHints& hints) {
  const WantedFeatures wanted(features);
  std::vector<BlockShard::Row> all(places.size());
  for (const BlockRows rows : GroupByBlock(places, 0, absl::MakeSpan(all))) {
    if (!rows[0].shard->IsCached(rows[0].block, wanted))
      rows[0].shard->Ranges(rows[0].record, features, hints);
  }
}

}  // namespace isofeed::internal
