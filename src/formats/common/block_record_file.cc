#include "src/formats/common/block_record_file.h"

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "src/rng/hash.h"

namespace isofeed::internal {

namespace {

using BlockRows = absl::Span<const BlockRecordFile::Row>;

FeatureSet FeaturesWantedBy(const RowSink& sink) {
  FeatureSet wanted(sink.schema().size());
  for (size_t f = 0; f < wanted.size(); ++f) wanted[f] = sink.wants(f);
  return wanted;
}

// Fills `rows`, and returns its runs that each lie in one block.
std::vector<BlockRows> GroupByBlock(
    absl::Span<const RecordFileList::Place> places, size_t first_row,
    absl::Span<BlockRecordFile::Row> rows) {
  for (size_t i = 0; i < places.size(); ++i) {
    const auto* record_file =
        static_cast<const BlockRecordFile*>(places[i].record_file);
    rows[i] = {record_file, record_file->BlockOf(places[i].record),
               places[i].record, first_row + i};
  }
  const auto before = [](const BlockRecordFile::Row& a,
                         const BlockRecordFile::Row& b) {
    return a.record_file == b.record_file
               ? a.block < b.block
               : std::less()(a.record_file, b.record_file);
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

absl::Status BlockRecordFile::Read(uint64_t record, size_t row,
                                   RowSink& sink) const {
  const RecordFileList::Place place = {this, record};
  ReadByBlocks({&place, 1}, row, sink);
  return absl::OkStatus();
}

void ReadByBlocks(absl::Span<const RecordFileList::Place> places,
                  size_t first_row, RowSink& sink) {
  const WantedFeatures wanted(sink);
  if (std::ranges::count(wanted.set, true) == 0) return;
  std::vector<BlockRows> left =
      GroupByBlock(places, first_row,
                   sink.arena().Array<BlockRecordFile::Row>(places.size()));
  // The blocks that other threads are decoding are left until last.
  std::erase_if(left, [&](BlockRows rows) {
    return rows[0].record_file->ReadRows(rows, wanted, /*wait=*/false, sink);
  });
  // Where rows are read in order, all threads need one block at once. It is
  // better to decode the next than to wait.
  if (left.size() == 1 && AreConsecutive(left[0]))
    left[0][0].record_file->DecodeAfter(left[0][0].block, wanted);
  for (const BlockRows rows : left)
    rows[0].record_file->ReadRows(rows, wanted, /*wait=*/true, sink);
}

void HintBlocks(absl::Span<const RecordFileList::Place> places,
                const FeatureSet& features, ReadHints& hints) {
  const WantedFeatures wanted(features);
  std::vector<BlockRecordFile::Row> all(places.size());
  for (const BlockRows rows : GroupByBlock(places, 0, absl::MakeSpan(all))) {
    if (!rows[0].record_file->IsCached(rows[0].block, wanted))
      rows[0].record_file->Ranges(rows[0].record, features, hints);
  }
}

}  // namespace isofeed::internal
