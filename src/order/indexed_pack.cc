#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "src/base/status.h"
#include "src/order/scanned.h"

namespace isofeed::internal {

namespace {

// With the documents laid end to end, row i holds the elements from i * length.
// Running totals find the document that holds the first of them.
class IndexedPackNode final : public Node {
 public:
  IndexedPackNode(NodePtr source, TablePtr lengths, uint32_t length,
                  std::shared_ptr<const RunningTotals> totals,
                  bool joins_documents)
      : Node(std::move(source)),
        lengths_(std::move(lengths)),
        totals_(std::move(totals)),
        length_(length),
        window_rows_(
            totals_->stride() + 2 +
            std::min<uint64_t>(1024, length / std::max(1U, lengths_->Mean()))) {
    traits_.size = DivideRoundingUp(totals_->total(), length);
    traits_.keyed_by_record = false;
    if (joins_documents) traits_.arity = 0;
  }

  void Resolve(Workspace& workspace, const Visit& visit,
               absl::Span<uint64_t> positions, Rows& out) const override {
    Window& window = workspace.StateOf<Window>(*this);
    if (std::exchange(window.visit, visit) != visit) window.starts.clear();
    for (const uint64_t position : positions) {
      window.row.clear();
      uint64_t element = position * length_;
      const uint64_t end = std::min(totals_->total(), element + length_);
      while (element < end) {
        const size_t i = Seek(workspace, element, window);
        const auto document = window.documents[i];
        Piece part = document[0];
        part.offset = element - window.starts[i];
        part.length = std::min(end, window.starts[i + 1]) - element;
        window.row.push_back(part);
        window.row.insert(window.row.end(), document.begin() + 1,
                          document.end());
        element += part.length;
      }
      out.Append(window.row);
    }
  }

 private:
  // Consecutive documents, around the element that was last looked for.
  struct Window {
    Visit visit;
    Rows documents;
    // The input's position after the last of them.
    uint64_t end_position = 0;
    // The first element of each, and then the end of the last.
    std::vector<uint64_t> starts;
    // Scratch memory.
    std::vector<uint64_t> positions;
    std::vector<uint32_t> lengths;
    std::vector<Piece> row;
  };

  // Moves the window to `element`, and returns the document there that holds
  // it.
  size_t Seek(Workspace& workspace, uint64_t element, Window& window) const {
    const std::vector<uint64_t>& starts = window.starts;
    if (!starts.empty() && element == starts.back())
      Fill(workspace, {window.end_position, element}, window);
    if (starts.empty() || element < starts.front() || element >= starts.back())
      Fill(workspace, totals_->Find(element), window);
    if (element >= starts.back())
      throw StatusException(
          Refused("pack: the lengths no longer add up to their totals; a file "
                  "has changed, so "
                  "restore it and resume"));
    return std::upper_bound(starts.begin(), starts.end(), element) -
           starts.begin() - 1;
  }

  void Fill(Workspace& workspace, RunningTotals::Mark first,
            Window& window) const {
    window.starts.clear();
    window.documents.Clear();
    window.end_position =
        std::min(*input().traits().size, first.position + window_rows_);
    ResolveRange(input(), workspace, window.visit, first.position,
                 window.end_position, window.positions, window.documents);
    lengths_->Gather(window.documents, window.lengths);
    window.starts.push_back(first.before);
    for (const uint32_t length : window.lengths)
      window.starts.push_back(window.starts.back() + length);
  }

  TablePtr lengths_;
  std::shared_ptr<const RunningTotals> totals_;
  uint32_t length_;
  uint64_t window_rows_;
};

}  // namespace

NodePtr MakeIndexedPack(NodePtr input, const PackRule& rule,
                        std::shared_ptr<const RunningTotals> totals) {
  return std::make_unique<IndexedPackNode>(std::move(input), rule.lengths,
                                           rule.length, std::move(totals),
                                           /*joins_documents=*/true);
}

NodePtr MakeIndexedUnbatch(NodePtr input, TablePtr lengths,
                           std::shared_ptr<const RunningTotals> totals) {
  return std::make_unique<IndexedPackNode>(std::move(input), std::move(lengths),
                                           1, std::move(totals),
                                           /*joins_documents=*/false);
}

}  // namespace isofeed::internal
