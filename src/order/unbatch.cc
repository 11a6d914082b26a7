#include <utility>
#include <vector>

#include "src/order/scan.h"
#include "src/order/scanned.h"

namespace isofeed::internal {

namespace {

class UnbatchNode final : public ScanNode {
 public:
  UnbatchNode(NodePtr source, TablePtr lengths, uint64_t stage_id)
      : ScanNode(std::move(source), "unbatch", stage_id,
                 BlockRowsFor(lengths->Mean())),
        lengths_(std::move(lengths)) {
    blocks_are_free_ = true;
    traits_.keyed_by_record = false;
  }

 private:
  void Scan(Scratch& scratch, bool /*last*/, std::vector<Piece>& /*pending*/,
            Rows& out) const override {
    lengths_->Gather(scratch.in, scratch.values);
    std::vector<Piece> row;
    for (size_t i = 0; i < scratch.in.size(); ++i) {
      row.assign(scratch.in[i].begin(), scratch.in[i].end());
      row[0].length = 1;
      for (; row[0].offset < scratch.values[i]; ++row[0].offset)
        out.Append(row);
    }
  }

  TablePtr lengths_;
};

}  // namespace

NodePtr MakeUnbatch(NodePtr input, TablePtr lengths, uint64_t stage_id) {
  return std::make_unique<UnbatchNode>(std::move(input), std::move(lengths),
                                       stage_id);
}

}  // namespace isofeed::internal
