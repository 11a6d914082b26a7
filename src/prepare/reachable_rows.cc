#include "src/prepare/reachable_rows.h"

#include <algorithm>
#include <cstddef>
#include <numeric>

#include "src/base/interrupt.h"
#include "src/base/status.h"
#include "src/base/thresholds.h"

namespace isofeed::internal {

namespace {

constexpr uint64_t kReachedRowsAtOnce = 4096;

}  // namespace

ReachableRows::ReachableRows(const Node& root, uint32_t leaf)
    : leaf_(leaf), stable_(&root) {
  // A concatenation lets all of its inputs' rows through, so it can be passed
  // too.
  while (!stable_->traits().stable || stable_->is_concatenation()) {
    if (stable_->verdicts() != nullptr) filters_.push_back(stable_->verdicts());
    const std::vector<NodePtr>& inputs = stable_->inputs();
    stable_ = std::partition_point(inputs.begin(), inputs.end(),
                                   [&](const NodePtr& input) {
                                     return input->traits().end_leaf <= leaf;
                                   })
                  ->get();
  }
}

absl::Status ReachableRows::WalkAllRows() const {
  Workspace workspace;
  const uint64_t size = *stable_->traits().size;
  for (uint64_t begin = 0; begin < size; begin += kReachedRowsAtOnce) {
    ISOFEED_RETURN_IF_ERROR(CheckInterrupt());
    workspace.rows.Clear();
    ResolveRange(*stable_, workspace, {}, begin,
                 std::min(size, begin + kReachedRowsAtOnce),
                 workspace.positions, workspace.rows);
    for (size_t i = 0; i < workspace.rows.size(); ++i) {
      const Piece& first = workspace.rows[i][0];
      if (first.leaf == leaf_)
        walked_rows_.emplace_back(first.record, begin + i);
    }
  }
  std::sort(walked_rows_.begin(), walked_rows_.end());
  return absl::OkStatus();
}

absl::Status ReachableRows::ListPositions(
    Workspace& workspace, uint64_t begin, uint64_t end,
    std::vector<uint64_t>& positions) const {
  // Asking after each record would be slow if a `take` leaves few of very many.
  if (stable_->is_leaf()) {
    positions.resize(end - begin);
    std::iota(positions.begin(), positions.end(), begin);
    return absl::OkStatus();
  }
  bool inverted =
      *stable_->traits().size > CurrentThresholds().listed_filter_rows;
  for (uint64_t record = begin; inverted && record < end; ++record) {
    if (record % kReachedRowsAtOnce == 0)
      ISOFEED_RETURN_IF_ERROR(CheckInterrupt());
    inverted =
        stable_->Invert(workspace, {}, {leaf_, record}, kEndless, positions);
  }
  if (inverted) return absl::OkStatus();

  positions.clear();
  std::call_once(
      walked_, [&] { walk_status_ = Guarded([&] { return WalkAllRows(); }); });
  for (auto row = std::lower_bound(walked_rows_.begin(), walked_rows_.end(),
                                   std::pair<uint64_t, uint64_t>(begin, 0));
       walk_status_.ok() && row != walked_rows_.end() && row->first < end;
       ++row)
    positions.push_back(row->second);
  return walk_status_;
}

absl::StatusOr<Rows> ReachableRows::Of(uint64_t begin, uint64_t end) const {
  Workspace workspace;
  std::vector<uint64_t> positions;
  ISOFEED_RETURN_IF_ERROR(ListPositions(workspace, begin, end, positions));
  Rows reached;
  std::vector<uint32_t> verdicts;
  std::vector<bool> kept;
  for (size_t first = 0; first < positions.size();
       first += kReachedRowsAtOnce) {
    Rows& rows = workspace.rows;
    rows.Clear();
    stable_->Resolve(
        workspace, {},
        absl::MakeSpan(positions).subspan(first, kReachedRowsAtOnce), rows);
    kept.assign(rows.size(), true);
    for (const RecordTable* filter : filters_) {
      filter->Gather(rows, verdicts);
      for (size_t i = 0; i < rows.size(); ++i)
        kept[i] = kept[i] && verdicts[i] != 0;
    }
    for (size_t i = 0; i < rows.size(); ++i) {
      if (kept[i] && rows[i][0].leaf == leaf_) reached.Append(rows[i]);
    }
  }
  return reached;
}

}  // namespace isofeed::internal
