#include <algorithm>

#include "src/order/indexed.h"

namespace isofeed::internal {

namespace {

class ZipNode final : public Node {
 public:
  explicit ZipNode(std::vector<NodePtr> sources) : Node(std::move(sources)) {
    traits_.size = kEndless;
    traits_.arity = 0;
    bool arity_varies = false;
    for (const NodePtr& node : inputs()) {
      const Traits& traits = node->traits();
      traits_.size = traits_.size && traits.size
                         ? std::min(traits_.size, traits.size)
                         : std::nullopt;
      traits_.arity += traits.arity;
      arity_varies |= traits.arity == 0;
    }
    if (arity_varies) traits_.arity = 0;
    traits_.keyed_by_record &= traits_.stable;
  }

  void Resolve(Workspace& workspace, const Visit& visit,
               absl::Span<uint64_t> positions, Rows& out) const override {
    State& state = workspace.StateOf<State>(*this);
    state.parts.resize(inputs().size());
    for (size_t i = 0; i < inputs().size(); ++i) {
      state.positions.assign(positions.begin(), positions.end());
      state.parts[i].Clear();
      inputs()[i]->Resolve(workspace, visit, absl::MakeSpan(state.positions),
                           state.parts[i]);
    }
    for (size_t row = 0; row < positions.size(); ++row) {
      state.joined.clear();
      for (const Rows& part : state.parts) {
        for (const Piece& piece : part[row]) state.joined.push_back(piece);
      }
      out.Append(state.joined);
    }
  }

  bool Invert(Workspace& workspace, const Visit& visit, Target target,
              uint64_t limit, std::vector<uint64_t>& out) const override {
    limit = Count(workspace, visit, limit);
    return std::all_of(
        inputs().begin(), inputs().end(), [&](const NodePtr& node) {
          return node->Invert(workspace, visit, target, limit, out);
        });
  }

  std::vector<uint64_t> InputReach(Workspace& /*workspace*/,
                                   const Visit& /*visit*/,
                                   uint64_t count) const override {
    return std::vector<uint64_t>(inputs().size(), count);
  }

 private:
  struct State {
    std::vector<uint64_t> positions;
    std::vector<Rows> parts;
    std::vector<Piece> joined;
  };

  uint64_t CountVarying(Workspace& workspace, const Visit& visit,
                        uint64_t limit) const override {
    for (const NodePtr& node : inputs())
      limit = node->Count(workspace, visit, limit);
    return limit;
  }
};

}  // namespace

NodePtr MakeZip(std::vector<NodePtr> inputs) {
  return std::make_unique<ZipNode>(std::move(inputs));
}

}  // namespace isofeed::internal
