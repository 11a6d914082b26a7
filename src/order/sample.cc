#include <algorithm>
#include <utility>
#include <vector>

#include "isofeed/rng/rng.h"
#include "src/order/indexed.h"

namespace isofeed::internal {

namespace {

// Lays `count` evenly spaced points over the groups' weights, from a random
// offset. So each group gets its share of the rows to within one.
class SampleNode final : public Node {
 public:
  SampleNode(NodePtr source, SampleRule rule)
      : Node(std::move(source)), rule_(std::move(rule)) {
    traits_.size = rule_.count;
    traits_.stable = false;
  }

  void Resolve(Workspace& workspace, const Visit& visit,
               absl::Span<uint64_t> positions, Rows& out) const override {
    auto& [copies, rows, pieces] = workspace.StateOf<Scratch>(*this);
    const uint64_t key = visit.Key(rule_.stage_id);
    const uint64_t total = rule_.weight_ends.back();
    const uint64_t offset = Rng(DeriveKey(key, 0, 1)).Below(total);
    Permutation(rule_.count, key).Apply(positions);
    copies.clear();
    for (uint64_t& position : positions) {
      const auto point = static_cast<uint64_t>(
          (Wide{position} * total + offset) / rule_.count);
      const size_t group = std::ranges::upper_bound(rule_.weight_ends, point) -
                           rule_.weight_ends.begin();
      const uint64_t weight_before =
          group == 0 ? 0 : rule_.weight_ends[group - 1];
      const auto points_before = static_cast<uint64_t>(
          (Wide{weight_before} * rule_.count + (total - 1 - offset)) / total);
      const uint64_t turn = position - points_before;
      if (rule_.members.empty()) {
        copies.push_back(turn);
        position = group;
        continue;
      }
      const uint32_t first = group == 0 ? 0 : rule_.member_ends[group - 1];
      const uint32_t members = rule_.member_ends[group] - first;
      copies.push_back(turn / members);
      position =
          rule_.members[first + Permutation(members, DeriveKey(key, group, 2))(
                                    turn % members)];
    }
    rows.Clear();
    input().Resolve(workspace, visit, positions, rows);
    for (size_t i = 0; i < rows.size(); ++i) {
      pieces.assign(rows[i].begin(), rows[i].end());
      for (Piece& piece : pieces)
        piece.pass = piece.pass * rule_.count + copies[i];
      out.Append(pieces);
    }
  }

 private:
  using Wide = __uint128_t;

  struct Scratch {
    std::vector<uint64_t> copies;
    Rows rows;
    std::vector<Piece> pieces;
  };

  SampleRule rule_;
};

}  // namespace

NodePtr MakeSample(NodePtr input, SampleRule rule) {
  return std::make_unique<SampleNode>(std::move(input), std::move(rule));
}

}  // namespace isofeed::internal
