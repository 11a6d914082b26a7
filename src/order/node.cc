#include "src/order/node.h"

#include <numeric>

namespace isofeed::internal {

std::vector<NodePtr> OnlyInput(NodePtr input) {
  std::vector<NodePtr> inputs;
  inputs.push_back(std::move(input));
  return inputs;
}

Node::Node(std::vector<NodePtr> inputs) : inputs_(std::move(inputs)) {
  if (!inputs_.empty()) {
    traits_.arity = input().traits().arity;
    traits_.first_leaf = input().traits().first_leaf;
    traits_.end_leaf = inputs_.back()->traits().end_leaf;
  }
  traits_.sized_by_lane = true;
  for (const NodePtr& node : inputs_) {
    const Traits& traits = node->traits();
    traits_.sized_by_lane &= traits.size.has_value() || traits.sized_by_lane;
    traits_.scanned |= traits.scanned;
    traits_.stable &= traits.stable;
    traits_.keyed_by_record &= traits.keyed_by_record;
    if (traits.arity != traits_.arity) traits_.arity = 0;
  }
}

Node::Node(NodePtr input) : Node(OnlyInput(std::move(input))) {}

std::vector<uint64_t> Node::InputReach(Workspace& /*workspace*/,
                                       const Visit& /*visit*/,
                                       uint64_t count) const {
  return std::vector<uint64_t>(inputs_.size(), count == 0 ? 0 : kEndless);
}

void Node::FindPassesBegun(Workspace& workspace, const Visit& visit,
                           uint64_t count, absl::Span<uint64_t> passes) const {
  if (inputs_.empty() || count == kEndless)
    return RaisePasses(kEndless, passes);
  const std::vector<uint64_t> reach = LeastInputReach(workspace, visit, count);
  for (size_t i = 0; i < inputs_.size() && workspace.error.ok(); ++i) {
    if (reach[i] > 0)
      inputs_[i]->FindPassesBegun(workspace, visit, reach[i], passes);
  }
}

void Node::RaisePasses(uint64_t begun, absl::Span<uint64_t> passes) const {
  for (uint32_t leaf = traits_.first_leaf; leaf < traits_.end_leaf; ++leaf)
    passes[leaf] = std::max(passes[leaf], begun);
}

void Node::SaveCursors(Workspace& workspace, Cursors& out) const {
  for (const NodePtr& node : inputs_) {
    if (node->traits().scanned) node->SaveCursors(workspace, out);
  }
}

void Node::RestoreCursors(Workspace& workspace,
                          absl::Span<const uint64_t> cursors) const {
  for (const NodePtr& node : inputs_) {
    if (node->traits().scanned) node->RestoreCursors(workspace, cursors);
  }
}

size_t Node::Number(size_t first) {
  number_ = first++;
  for (const NodePtr& node : inputs_) first = node->Number(first);
  return first;
}

void ResolveRange(const Node& node, Workspace& workspace, const Visit& visit,
                  uint64_t begin, uint64_t end, std::vector<uint64_t>& scratch,
                  Rows& out) {
  if (begin >= end) return;
  scratch.resize(end - begin);
  std::iota(scratch.begin(), scratch.end(), begin);
  node.Resolve(workspace, visit, absl::MakeSpan(scratch), out);
}

}  // namespace isofeed::internal
