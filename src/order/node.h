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

// What is known of a node's rows before any of them is planned.
struct Traits {
  // The number of rows, or kEndless. Empty if the number is finite but may
  // differ between visits or between lanes.
  std::optional<uint64_t> size = {};
  // Set if `size` is empty only because it differs from lane to lane, and not
  // from visit to visit. It means nothing while `size` has a value.
  bool sized_by_lane = false;
  // Whether this node or one below it finds its rows by walking forward. It is
  // then quick only if it is asked for positions in rising order.
  bool scanned = false;
  // Whether the node gives the same records on every visit, whatever the seed.
  bool stable = true;
  // The number of pieces in each row, or 0 if that varies.
  size_t arity = 1;
  // Whether rows hold whole records, and a row's first record determines its
  // others. A table with one entry for each record can then describe the rows.
  bool keyed_by_record = true;
  // The rows hold records of the leaves in [first_leaf, end_leaf). A leaf is
  // one use of a source in the pipeline.
  uint32_t first_leaf = 0;
  uint32_t end_leaf = 0;
};

// The record that Node::Invert looks for.
struct Target {
  uint32_t leaf;
  uint64_t record;
};

// A stage that orders rows: a function from a visit and a position to the
// record numbers of a row. Nodes form a tree with sources at its leaves. They
// read no payloads and do not change while they plan, so any threads may share
// them, each with a Workspace of its own.
class Node {
 public:
  virtual ~Node() = default;

  const Traits& traits() const { return traits_; }
  const std::vector<NodePtr>& inputs() const { return inputs_; }
  bool endless() const { return traits_.size == kEndless; }

  // The number of rows on this visit, or `limit` if that is less. A scan goes
  // no further than it must to tell.
  uint64_t Count(Workspace& workspace, const Visit& visit,
                 uint64_t limit) const {
    return traits_.size ? std::min(*traits_.size, limit)
                        : CountVarying(workspace, visit, limit);
  }

  // Appends to `out` the row at each position, and may overwrite `positions`.
  // Requires at least one position, and each to be below the number of rows. A
  // failure is reported in Workspace::error.
  virtual void Resolve(Workspace& workspace, const Visit& visit,
                       absl::Span<uint64_t> positions, Rows& out) const = 0;

  // Appends to `out` each position below `limit` whose row holds the target.
  // Returns false if the node cannot work that out directly. The caller must
  // then search the rows.
  virtual bool Invert(Workspace& /*workspace*/, const Visit& /*visit*/,
                      Target /*target*/, uint64_t /*limit*/,
                      std::vector<uint64_t>& /*out*/) const {
    return false;
  }

  // For each input, how many of its first rows can affect this node's first
  // `count` rows. An entry is kEndless if all the input's rows can, or if the
  // input is visited more than once.
  virtual std::vector<uint64_t> InputReach(Workspace& workspace,
                                           const Visit& visit,
                                           uint64_t count) const;

  // Finds how much of each source this node's first `count` rows depend on. For
  // each leaf below this node, it raises passes[leaf] to the number of rounds
  // that the leaf's outermost repeat has begun for those rows. The number is
  // kEndless if that is every round, or if the leaf has no repeat. Requires a
  // count above 0.
  virtual void FindPassesBegun(Workspace& workspace, const Visit& visit,
                               uint64_t count,
                               absl::Span<uint64_t> passes) const;

  // The node that gives this node's rows on a visit. That is this node, unless
  // it switches between the orders of a job's eras, as after a source has
  // grown.
  virtual const Node& ForVisit(const Visit& /*visit*/) const { return *this; }

  // Which records pass, if this node is a scanned filter. Otherwise null.
  virtual const RecordTable* verdicts() const { return nullptr; }

  virtual bool is_leaf() const { return false; }
  virtual bool is_concatenation() const { return false; }
  virtual bool is_mixture() const { return false; }
  // Whether a mixture's first `count` rows depend only on the phases (the sets
  // of weights) that are due to start within those rows. That is false if
  // inputs run out first, because the next phase then starts early.
  virtual bool KeepsToPhases(Workspace& /*workspace*/, const Visit& /*visit*/,
                             uint64_t /*count*/) const {
    return true;
  }
  // Whether an input can contribute to the first `count` rows. It is false only
  // for a mixture's input that has no weight in those rows.
  virtual bool Draws(size_t /*input*/, uint64_t /*count*/) const {
    return true;
  }

  // Appends to `out` where each scan in this tree stands in `workspace`, so
  // that planning can go on quickly from the positions that were resolved last.
  virtual void SaveCursors(Workspace& workspace, Cursors& out) const;
  // Puts the scans of `workspace` where SaveCursors found them.
  virtual void RestoreCursors(Workspace& workspace,
                              absl::Span<const uint64_t> cursors) const;

  // Numbers the nodes of this tree from `first`, and returns the next number.
  // Call it on the root before using a Workspace.
  size_t Number(size_t first = 0);

 protected:
  // Sets `traits_` to what follows from the inputs' traits, and leaves the size
  // empty. A subclass's constructor then adjusts them.
  explicit Node(std::vector<NodePtr> inputs = {});
  explicit Node(NodePtr input);

  const Node& input() const { return *inputs_[0]; }

  // Implements Count for a node whose Traits::size is empty.
  virtual uint64_t CountVarying(Workspace& /*workspace*/,
                                const Visit& /*visit*/,
                                uint64_t /*limit*/) const {
    return 0;
  }

  // A tighter InputReach, which may be slow. It leaves out the input rows that
  // the node reads ahead but that decide none of its first `count` rows.
  virtual std::vector<uint64_t> LeastInputReach(Workspace& workspace,
                                                const Visit& visit,
                                                uint64_t count) const {
    return InputReach(workspace, visit, count);
  }

  // Raises passes[leaf] to at least `begun`, for each leaf below this node.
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

// Appends the node's rows at positions [begin, end) to `out`. It overwrites
// `scratch`.
void ResolveRange(const Node& node, Workspace& workspace, const Visit& visit,
                  uint64_t begin, uint64_t end, std::vector<uint64_t>& scratch,
                  Rows& out);

// Appends `count` dummy rows. Once Workspace::error is set, Resolve uses this
// to give its caller the number of rows that the caller expects.
inline void FillAfterError(size_t count, Rows& out) {
  std::fill_n(out.AppendSingles(count), count, Piece{});
}

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_ORDER_NODE_H_
