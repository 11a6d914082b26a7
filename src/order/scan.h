#ifndef ISOFEED_SRC_ORDER_SCAN_H_
#define ISOFEED_SRC_ORDER_SCAN_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "src/order/node.h"
#include "src/order/walk.h"

namespace isofeed::internal {

// A stage that walks its one input, and turns each block of it into rows.
class ScanNode : public WalkNode {
 public:
  std::vector<uint64_t> InputReach(Workspace& workspace, const Visit& visit,
                                   uint64_t count) const final;

 protected:
  struct Scratch {
    Rows in;
    // The lane that is being planned, and the rows that came before this block.
    uint32_t lane = 0;
    uint64_t rows_before = 0;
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

  // Set by a stage that gives the same rows however its input is cut into
  // blocks.
  bool blocks_are_free_ = false;

 private:
  struct Reader {
    // Where the input was left.
    Visit visit;
    uint64_t position = 0;
    Scratch scratch;
  };

  void MakeBlock(Workspace& workspace, const Visit& visit, Cursor& cursor,
                 Rows& out) const final;
  std::vector<uint64_t> LeastInputReach(Workspace& workspace,
                                        const Visit& visit,
                                        uint64_t count) const final;
  // Scans the input's next `rows` into `out`, which must be empty.
  void ScanNext(Workspace& workspace, const Visit& visit, uint64_t rows,
                Cursor& cursor, Rows& out) const;

  uint64_t block_rows_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_ORDER_SCAN_H_
