#ifndef ISOFEED_SRC_ORDER_WALK_H_
#define ISOFEED_SRC_ORDER_WALK_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "src/order/node.h"

namespace isofeed::internal {

// A cursor that holds others starts with this many words, of which the last is
// the number of its pending pieces.
inline constexpr size_t kCursorHeadWords = 7;

// A stage that makes its rows a block at a time. It remembers where each block
// began, so that a run goes on, or resumes, without making the earlier ones.
class WalkNode : public Node {
 public:
  void Resolve(Workspace& workspace, const Visit& visit,
               absl::Span<uint64_t> positions, Rows& out) const final;
  void SaveCursors(Workspace& workspace, Cursors& out) const final;
  void RestoreCursors(Workspace& workspace,
                      absl::Span<const uint64_t> cursors) const final;

 protected:
  // The state between two blocks.
  struct Cursor {
    // How far the stage has come in its input, by its own measure.
    uint64_t input = 0;
    uint64_t output = 0;
    bool ended = false;
    std::vector<Piece> pending;
    // Those of the inputs.
    Cursors inner;
    // All of the above as words, once a step has asked for them.
    mutable Cursors words = {};
  };

  struct BlockEnds {
    Cursor before;
    Cursor after;
  };

  WalkNode(std::vector<NodePtr> sources, const char* kind, uint64_t stage_id);
  WalkNode(NodePtr source, const char* kind, uint64_t stage_id);

  // Puts the next block in `out`, which is empty, and moves `cursor` past it.
  // It gives no row only at the end, or after an error.
  virtual void MakeBlock(Workspace& workspace, const Visit& visit,
                         Cursor& cursor, Rows& out) const = 0;

  // Of the block that holds `position`. Nothing if there is no such row.
  std::optional<BlockEnds> EndsOfBlockAt(Workspace& workspace,
                                         const Visit& visit,
                                         uint64_t position) const;

  // A subclass's own state, in place of Workspace::StateOf.
  template <typename Memory>
  Memory& MemoryOf(Workspace& workspace) const {
    std::shared_ptr<void>& own = workspace.StateOf<State>(*this).own;
    if (own == nullptr) own = std::make_shared<Memory>();
    return *static_cast<Memory*>(own.get());
  }

  const char* kind() const { return kind_; }

  // False for a stage whose size a resumed job may still change once it has
  // been seen, so that cursors must not hold it.
  bool saves_size_ = true;

 private:
  struct Block {
    Cursor start;
    Rows rows;
  };

  // One visit: the blocks from the row last resolved up to `next`.
  struct Walk {
    const Cursor& anchor() const {
      return blocks.empty() ? next : blocks.front().start;
    }

    Visit visit;
    std::optional<uint64_t> size;
    std::deque<Block> blocks;
    Cursor next;
    // For counting far ahead, which keeps no rows.
    Cursor counter;
  };

  struct State {
    // The most recent first.
    std::deque<Walk> walks;
    Visit resolved;
    Block spare;
    std::shared_ptr<void> own;
  };

  uint64_t CountVarying(Workspace& workspace, const Visit& visit,
                        uint64_t limit) const final;
  static Walk& WalkOf(State& state, const Visit& visit);
  // These return false at the end, or after an error.
  bool Advance(Workspace& workspace, Walk& walk, Cursor& cursor,
               Rows& out) const;
  bool AddBlock(Workspace& workspace, Walk& walk) const;
  // Makes the first block the one that holds `position`.
  bool Seek(Workspace& workspace, Walk& walk, uint64_t position) const;

  const char* kind_;
  uint64_t stage_id_;
};

// Rewrites the leaf numbers in saved cursors. Returns false if one has no entry
// below UINT32_MAX in `new_leaves`.
bool RenumberLeaves(absl::Span<uint64_t> cursors,
                    absl::Span<const uint32_t> new_leaves);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_ORDER_WALK_H_
