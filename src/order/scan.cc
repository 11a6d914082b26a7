#include "src/order/scan.h"

#include <optional>
#include <utility>

#include "src/base/interrupt.h"
#include "src/base/status.h"

namespace isofeed::internal {

namespace {

// After this many rows of an endless input without a result, none is expected.
constexpr uint64_t kMostBarrenRows = uint64_t{1} << 28;

}  // namespace

ScanNode::ScanNode(NodePtr source, const char* kind, uint64_t stage_id,
                   uint64_t block_rows)
    : WalkNode(std::move(source), kind, stage_id), block_rows_(block_rows) {
  if (input().endless()) traits_.size = kEndless;
}

void ScanNode::ScanNext(Workspace& workspace, const Visit& visit, uint64_t rows,
                        Cursor& cursor, Rows& out) const {
  Reader& reader = MemoryOf<Reader>(workspace);
  if (reader.visit != visit || reader.position != cursor.input)
    input().RestoreCursors(workspace, cursor.inner);
  const uint64_t end = input().Count(workspace, visit, cursor.input + rows);
  Scratch& scratch = reader.scratch;
  scratch.in.Clear();
  if (workspace.error.ok())
    ResolveRange(input(), workspace, visit, cursor.input, end,
                 scratch.positions, scratch.in);
  workspace.error.Update(CheckInterrupt());
  if (!workspace.error.ok()) return;

  cursor.ended = end < cursor.input + rows;
  scratch.lane = workspace.lane;
  scratch.rows_before = cursor.output;
  Scan(scratch, cursor.ended, cursor.pending, out);
  reader.visit = visit;
  reader.position = cursor.input = end;
  cursor.output += out.size();
  cursor.inner.clear();
  if (input().traits().scanned) input().SaveCursors(workspace, cursor.inner);
}

void ScanNode::MakeBlock(Workspace& workspace, const Visit& visit,
                         Cursor& cursor, Rows& out) const {
  const uint64_t first = cursor.input;
  while (!cursor.ended && out.size() == 0 && workspace.error.ok()) {
    ScanNext(workspace, visit, block_rows_, cursor, out);
    if (endless() && cursor.input - first > kMostBarrenRows)
      workspace.error.Update(Refused(kind(), ": ", cursor.input - first,
                                     " rows in a row of an endless input gave "
                                     "nothing; check what it keeps"));
  }
}

std::vector<uint64_t> ScanNode::InputReach(Workspace& workspace,
                                           const Visit& visit,
                                           uint64_t count) const {
  if (count == 0) return {0};
  const auto block = EndsOfBlockAt(workspace, visit, count - 1);
  return {!block || block->after.ended ? kEndless : block->after.input};
}

std::vector<uint64_t> ScanNode::LeastInputReach(Workspace& workspace,
                                                const Visit& visit,
                                                uint64_t count) const {
  if (!blocks_are_free_) return InputReach(workspace, visit, count);
  std::optional<BlockEnds> block = EndsOfBlockAt(workspace, visit, count - 1);
  if (!block) return {kEndless};
  Cursor& cursor = block->before;
  for (Rows out; cursor.output < count && !cursor.ended && workspace.error.ok();
       out.Clear())
    ScanNext(workspace, visit, 1, cursor, out);
  return {cursor.ended ? kEndless : cursor.input};
}

}  // namespace isofeed::internal
