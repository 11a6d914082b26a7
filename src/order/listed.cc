#include <utility>

#include "src/base/status.h"
#include "src/order/indexed.h"
#include "src/order/scanned.h"

namespace isofeed::internal {

namespace {

class ListedNode final : public Node {
 public:
  ListedNode(Rows rows, const Traits& traits) : rows_(std::move(rows)) {
    traits_ = traits;
    traits_.size = rows_.size();
    traits_.scanned = false;
  }

  void Resolve(Workspace& /*workspace*/, const Visit& visit,
               absl::Span<uint64_t> positions, Rows& out) const override {
    const size_t first = out.pieces().size();
    for (const uint64_t position : positions) out.Append(rows_[position]);
    for (Piece& piece : out.mutable_pieces().subspan(first))
      piece.pass += visit.pass;
  }

 private:
  Rows rows_;
};

}  // namespace

NodePtr MakeListed(Rows rows) {
  return std::make_unique<ListedNode>(std::move(rows), Traits{});
}

absl::StatusOr<NodePtr> IndexIfStable(NodePtr input) {
  constexpr uint64_t kRowsAtOnce = 4096;
  if (!input->traits().scanned || !input->traits().stable) return input;
  input->Number();
  Workspace workspace;
  Rows rows;
  for (uint64_t begin = 0; begin == rows.size(); begin += kRowsAtOnce) {
    ResolveRange(*input, workspace, {}, begin,
                 input->Count(workspace, {}, begin + kRowsAtOnce),
                 workspace.positions, rows);
    ISOFEED_RETURN_IF_ERROR(workspace.error);
  }
  return std::make_unique<ListedNode>(std::move(rows), input->traits());
}

}  // namespace isofeed::internal
