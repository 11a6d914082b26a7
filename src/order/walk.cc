#include "src/order/walk.h"

#include <algorithm>
#include <utility>

#include "src/base/status.h"

namespace isofeed::internal {

namespace {

// A batch may span the end of one pass, and the start of another.
constexpr size_t kKeptWalks = 3;
// Rows that are counted are kept if they lie this near, as they will be read.
constexpr uint64_t kKeptRows = uint64_t{1} << 18;

constexpr size_t kPieceWords = 4;

}  // namespace

WalkNode::WalkNode(std::vector<NodePtr> sources, const char* kind,
                   uint64_t stage_id)
    : Node(std::move(sources)), kind_(kind), stage_id_(stage_id) {
  traits_.scanned = true;
  traits_.sized_by_lane = false;
}

WalkNode::WalkNode(NodePtr source, const char* kind, uint64_t stage_id)
    : WalkNode(OnlyInput(std::move(source)), kind, stage_id) {}

WalkNode::Walk& WalkNode::WalkOf(State& state, const Visit& visit) {
  auto& walks = state.walks;
  const auto found =
      std::find_if(walks.begin(), walks.end(),
                   [&](const Walk& walk) { return walk.visit == visit; });
  if (found != walks.end()) {
    std::rotate(walks.begin(), found, found + 1);
    return walks.front();
  }
  // The walk that was resolved last is the one that a checkpoint needs.
  if (walks.size() == kKeptWalks)
    walks.erase(walks.end() - (walks.back().visit == state.resolved ? 2 : 1));
  walks.emplace_front().visit = visit;
  return walks.front();
}

bool WalkNode::Advance(Workspace& workspace, Walk& walk, Cursor& cursor,
                       Rows& out) const {
  out.Clear();
  if (!cursor.ended) MakeBlock(workspace, walk.visit, cursor, out);
  cursor.words.clear();
  if (!workspace.error.ok()) return false;
  if (cursor.ended) walk.size = cursor.output;
  return out.size() > 0;
}

bool WalkNode::AddBlock(Workspace& workspace, Walk& walk) const {
  Block& block = workspace.StateOf<State>(*this).spare;
  block.start = walk.next;
  if (!Advance(workspace, walk, walk.next, block.rows)) return false;
  walk.blocks.push_back(std::exchange(block, {}));
  return true;
}

bool WalkNode::Seek(Workspace& workspace, Walk& walk, uint64_t position) const {
  if (position < walk.anchor().output) {
    walk.blocks.clear();
    walk.next = {};
  }
  if (position >= walk.counter.output &&
      walk.counter.output > walk.next.output) {
    walk.blocks.clear();
    walk.next = walk.counter;
  }
  while (!walk.blocks.empty() || AddBlock(workspace, walk)) {
    Block& block = walk.blocks.front();
    if (position - block.start.output < block.rows.size()) return true;
    workspace.StateOf<State>(*this).spare = std::move(block);
    walk.blocks.pop_front();
  }
  workspace.error.Update(
      Damaged(kind_, ": there is no row ", position,
              "; if this run was resumed, its checkpoint is of other data"));
  return false;
}

void WalkNode::Resolve(Workspace& workspace, const Visit& visit,
                       absl::Span<uint64_t> positions, Rows& out) const {
  State& state = workspace.StateOf<State>(*this);
  Walk& walk = WalkOf(state, visit);
  state.resolved = visit;
  while (!positions.empty()) {
    if (!workspace.error.ok() || !Seek(workspace, walk, positions[0]))
      return FillAfterError(positions.size(), out);
    const Block& block = walk.blocks.front();
    // A run of consecutive rows is copied at once.
    const uint64_t first = positions[0] - block.start.output;
    const size_t most = std::min(positions.size(), block.rows.size() - first);
    size_t run = 1;
    while (run < most && positions[run] == positions[0] + run) ++run;
    out.AppendRange(block.rows, first, first + run);
    positions.remove_prefix(run);
  }
}

uint64_t WalkNode::CountVarying(Workspace& workspace, const Visit& visit,
                                uint64_t limit) const {
  State& state = workspace.StateOf<State>(*this);
  Walk& walk = WalkOf(state, visit);
  if (!walk.size && limit > walk.next.output) {
    if (limit - walk.anchor().output <= kKeptRows) {
      while (walk.next.output < limit && AddBlock(workspace, walk)) {
      }
    } else {
      if (walk.counter.output < walk.next.output) walk.counter = walk.next;
      while (walk.counter.output < limit &&
             Advance(workspace, walk, walk.counter, state.spare.rows)) {
      }
    }
  }
  return workspace.error.ok() ? std::min(limit, walk.size.value_or(limit)) : 0;
}

std::optional<WalkNode::BlockEnds> WalkNode::EndsOfBlockAt(
    Workspace& workspace, const Visit& visit, uint64_t position) const {
  if (Count(workspace, visit, position + 1) <= position) return std::nullopt;
  Walk& walk = WalkOf(workspace.StateOf<State>(*this), visit);
  if (!Seek(workspace, walk, position)) return std::nullopt;
  return BlockEnds{walk.blocks[0].start,
                   walk.blocks.size() > 1 ? walk.blocks[1].start : walk.next};
}

// The words are the visit, the size, the cursor's numbers, four for each
// pending piece, and then the input's cursors.
void WalkNode::SaveCursors(Workspace& workspace, Cursors& out) const {
  const State& state = workspace.StateOf<State>(*this);
  const auto walk = std::find_if(
      state.walks.begin(), state.walks.end(),
      [&](const Walk& other) { return other.visit == state.resolved; });
  if (walk == state.walks.end() || walk->anchor().ended) return;
  const Cursor& cursor = walk->anchor();
  Cursors& words = cursor.words;
  if (words.empty()) {
    words = {cursor.input, cursor.output, cursor.pending.size()};
    for (const Piece& piece : cursor.pending)
      words.insert(words.end(), {piece.record, piece.pass, piece.offset,
                                 uint64_t{piece.leaf} << 32 | piece.length});
    words.insert(words.end(), cursor.inner.begin(), cursor.inner.end());
  }
  out.insert(out.end(), {stage_id_, 4 + words.size(), walk->visit.seed,
                         walk->visit.epoch, walk->visit.pass,
                         saves_size_ ? walk->size.value_or(kEndless) + 1 : 0});
  out.insert(out.end(), words.begin(), words.end());
}

void WalkNode::RestoreCursors(Workspace& workspace,
                              absl::Span<const uint64_t> cursors) const {
  auto words = FindCursor(cursors, stage_id_);
  if (words.size() < kCursorHeadWords ||
      words[kCursorHeadWords - 1] >
          (words.size() - kCursorHeadWords) / kPieceWords)
    return;
  State& state = workspace.StateOf<State>(*this);
  state.resolved = {words[0], words[1], words[2]};
  Walk& walk = WalkOf(state, state.resolved);
  if (words[3] != 0) walk.size = words[3] - 1;
  walk.blocks.clear();
  walk.next = {words[4],
               words[5],
               false,
               std::vector<Piece>(words[kCursorHeadWords - 1]),
               {}};
  words.remove_prefix(kCursorHeadWords);
  for (Piece& piece : walk.next.pending) {
    piece = {words[0], words[1], words[2], static_cast<uint32_t>(words[3]),
             static_cast<uint32_t>(words[3] >> 32)};
    words.remove_prefix(kPieceWords);
  }
  walk.next.inner.assign(words.begin(), words.end());
}

bool RenumberLeaves(absl::Span<uint64_t> cursors,
                    absl::Span<const uint32_t> new_leaves) {
  while (cursors.size() >= 2 && cursors[1] <= cursors.size() - 2) {
    auto words = cursors.subspan(2, cursors[1]);
    cursors.remove_prefix(2 + words.size());
    // A repeat's is shorter, and names no leaf.
    if (words.size() < kCursorHeadWords) continue;
    const uint64_t pending = words[kCursorHeadWords - 1];
    words.remove_prefix(kCursorHeadWords);
    for (uint64_t i = 0; i < pending && words.size() >= kPieceWords;
         ++i, words.remove_prefix(kPieceWords)) {
      const uint64_t leaf = words[3] >> 32;
      if (leaf >= new_leaves.size() || new_leaves[leaf] == UINT32_MAX)
        return false;
      words[3] =
          uint64_t{new_leaves[leaf]} << 32 | static_cast<uint32_t>(words[3]);
    }
    if (!RenumberLeaves(words, new_leaves)) return false;
  }
  return true;
}

}  // namespace isofeed::internal
