#ifndef ISOFEED_SRC_ORDER_NODE_H_
#define ISOFEED_SRC_ORDER_NODE_H_

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "isofeed/pipeline/schema.h"
#include "src/order/cursors.h"
#include "src/order/row_count.h"
#include "src/order/rows.h"
#include "src/order/visit.h"
#include "src/order/workspace.h"

namespace isofeed::internal {

class RecordTable;
class Node;
using NodePtr = std::unique_ptr<Node>;

struct Traits {
  // kEndless, or empty if it is finite but may differ from visit to visit.
  std::optional<uint64_t> size = {};
  // Set if `size` is empty only because it differs from lane to lane, and not
  // from visit to visit.
  bool sized_by_lane = false;
  // Holds a scan, and so is quick only for positions that rise.
  bool scanned = false;
  // Gives the same records on every visit, whatever the seed.
  bool stable = true;
  // Pieces in each row; 0 if that varies.
  size_t arity = 1;
  // Rows hold whole records, and a row's first record determines the rest.
  bool keyed_by_record = true;
  // Its rows hold records of the leaves from `first_leaf` to below `end_leaf`.
  uint32_t first_leaf = 0;
  uint32_t end_leaf = 0;
};

// A record to look for.
struct Target {
  uint32_t leaf;
  uint64_t record;
};

// An order stage: a function from positions to rows. It knows nothing of
// payloads or threads.
class Node {
 public:
  virtual ~Node() = default;

  const Traits& traits() const { return traits_; }
  const std::vector<NodePtr>& inputs() const { return inputs_; }
  bool endless() const { return traits_.size == kEndless; }

  // min(size, limit). A scan goes no further than it must to tell.
  uint64_t Count(Workspace& workspace, const Visit& visit,
                 uint64_t limit) const {
    return traits_.size ? std::min(*traits_.size, limit)
                        : CountVarying(workspace, visit, limit);
  }

  // Appends the row at each position, and may overwrite `positions`. Requires
  // at least one, and each to be below the size.
  virtual void Resolve(Workspace& workspace, const Visit& visit,
                       absl::Span<uint64_t> positions, Rows& out) const = 0;

  // Appends each position below `limit` whose row holds the target. Returns
  // false if only a scan can tell.
  virtual bool Invert(Workspace& /*workspace*/, const Visit& /*visit*/,
                      Target /*target*/, uint64_t /*limit*/,
                      std::vector<uint64_t>& /*out*/) const {
    return false;
  }

  // For each input, how many of its rows can affect the first `count` here.
  // kEndless stands for all of them, or for more than one pass.
  virtual std::vector<uint64_t> InputReach(Workspace& workspace,
                                           const Visit& visit,
                                           uint64_t count) const;

  // For each leaf, raises `passes` to the number of passes of its outermost
  // repeat that the first `count` rows here depend on. kEndless stands for the
  // whole visit. Requires a count above 0.
  virtual void FindPassesBegun(Workspace& workspace, const Visit& visit,
                               uint64_t count,
                               absl::Span<uint64_t> passes) const;

  // The node that gives this one's rows on that visit. It is another only where
  // the pipeline's history holds several orders.
  virtual const Node& ForVisit(const Visit& /*visit*/) const { return *this; }

  // Which records pass, if this node is a scanned filter. Otherwise null.
  virtual const RecordTable* verdicts() const { return nullptr; }

  virtual bool is_leaf() const { return false; }
  virtual bool is_concatenation() const { return false; }
  virtual bool is_mixture() const { return false; }
  // Whether a mixture's first `count` rows depend only on the phases that start
  // among them. They do not if its inputs ran out, which starts the next early.
  virtual bool KeepsToPhases(Workspace& /*workspace*/, const Visit& /*visit*/,
                             uint64_t /*count*/) const {
    return true;
  }
  // False for a mixture's input that has no weight in the first `count` rows.
  virtual bool Draws(size_t /*input*/, uint64_t /*count*/) const {
    return true;
  }

  // Saves enough to go on quickly from the positions last resolved.
  virtual void SaveCursors(Workspace& workspace, Cursors& out) const;
  virtual void RestoreCursors(Workspace& workspace,
                              absl::Span<const uint64_t> cursors) const;

  // Numbers the nodes of this tree from `first`, and returns the next number.
  // Call it on the root before using a Workspace.
  size_t Number(size_t first = 0);

 protected:
  // Starts from the traits that the inputs have in common, less the size.
  explicit Node(std::vector<NodePtr> inputs = {});
  explicit Node(NodePtr input);

  const Node& input() const { return *inputs_[0]; }

  virtual uint64_t CountVarying(Workspace& /*workspace*/,
                                const Visit& /*visit*/,
                                uint64_t /*limit*/) const {
    return 0;
  }

  // As InputReach, but without what is read ahead and decides none of those
  // rows. It may be slow.
  virtual std::vector<uint64_t> LeastInputReach(Workspace& workspace,
                                                const Visit& visit,
                                                uint64_t count) const {
    return InputReach(workspace, visit, count);
  }

  // Raises the entry of each leaf below this node to `begun`.
  void RaisePasses(uint64_t begun, absl::Span<uint64_t> passes) const;

  Traits traits_;

 private:
  friend class Workspace;

  std::vector<NodePtr> inputs_;
  size_t number_ = 0;
};

template <typename State>
State& Workspace::StateOf(const Node& node) {
  if (node.number_ >= states_.size()) states_.resize(node.number_ + 1);
  std::shared_ptr<void>& state = states_[node.number_];
  if (state == nullptr) state = std::make_shared<State>();
  return *static_cast<State*>(state.get());
}

std::vector<NodePtr> OnlyInput(NodePtr input);

// Appends the rows at [begin, end). `scratch` is for the positions.
void ResolveRange(const Node& node, Workspace& workspace, const Visit& visit,
                  uint64_t begin, uint64_t end, std::vector<uint64_t>& scratch,
                  Rows& out);

// Stands in for rows that cannot be planned once Workspace::error is set.
inline void FillAfterError(size_t count, Rows& out) {
  std::fill_n(out.AppendSingles(count), count, Piece{});
}

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_ORDER_NODE_H_
