#ifndef ISOFEED_SRC_ORDER_SCAN_H_
#define ISOFEED_SRC_ORDER_SCAN_H_

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "src/order/node.h"

namespace isofeed::internal {

// A cursor that holds others starts with this many words, of which the last is
// the number of its pending pieces.
inline constexpr size_t kCursorHeadWords = 7;

// A stage that walks its input a block at a time. It remembers where each block
// began, so that a run goes on, or resumes, without walking the earlier ones.
class ScanNode : public Node {
 public:
  void Resolve(Workspace& workspace, const Visit& visit,
               absl::Span<uint64_t> positions, Rows& out) const final;
  std::vector<uint64_t> InputReach(Workspace& workspace, const Visit& visit,
                                   uint64_t count) const final;
  void SaveCursors(Workspace& workspace, Cursors& out) const final;
  void RestoreCursors(Workspace& workspace,
                      absl::Span<const uint64_t> cursors) const final;

 protected:
  struct Scratch {
    Rows in;
    std::vector<uint64_t> positions;
    std::vector<uint32_t> values;
    std::shared_ptr<void> own;
  };

  ScanNode(NodePtr source, const char* kind, uint64_t stage_id,
           uint64_t block_rows);

  // Turns scratch.in into rows. `pending` carries pieces from block to block.
  // The last block is the first that is short, and may be empty.
  virtual void Scan(Scratch& scratch, bool last, std::vector<Piece>& pending,
                    Rows& out) const = 0;

 private:
  // The state between two blocks.
  struct Cursor {
    uint64_t input = 0;
    uint64_t output = 0;
    bool ended = false;
    std::vector<Piece> pending;
    // Those of the input.
    Cursors inner;
    // All of the above as words, once a step has asked for them.
    mutable Cursors words = {};
  };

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
    // Where the input was left.
    Visit input_visit;
    uint64_t input_position = 0;
    Scratch scratch;
    Block spare;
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
  uint64_t block_rows_;
};

// Rewrites the leaf numbers in saved cursors. Returns false if one has no entry
// below UINT32_MAX in `new_leaves`.
bool RenumberLeaves(absl::Span<uint64_t> cursors,
                    absl::Span<const uint32_t> new_leaves);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_ORDER_SCAN_H_
