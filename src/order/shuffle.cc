#include <algorithm>

#include "isofeed/rng/rng.h"
#include "src/base/status.h"
#include "src/order/indexed.h"

namespace isofeed::internal {

namespace {

class ShuffleNode final : public Node {
 public:
  ShuffleNode(NodePtr source, const ShuffleRule& rule)
      : Node(std::move(source)), rule_(rule) {
    traits_.size = input().traits().size;
    traits_.stable = false;
  }

  void Resolve(Workspace& workspace, const Visit& visit,
               absl::Span<uint64_t> positions, Rows& out) const override {
    const Keys& keys = KeysOf(workspace, visit);
    if (rule_.block == 0) {
      keys.outer.Apply(positions);
    } else {
      if (rule_.window > 1) MixInWindows(keys, positions);
      for (uint64_t& position : positions)
        position = FromBlocks(keys, position);
    }
    input().Resolve(workspace, visit, positions, out);
  }

  bool Invert(Workspace& workspace, const Visit& visit, Target target,
              uint64_t limit, std::vector<uint64_t>& out) const override {
    std::vector<uint64_t> found;
    if (rule_.block != 0 ||
        !input().Invert(workspace, visit, target, kEndless, found))
      return false;
    for (const uint64_t position : found) {
      const uint64_t index = KeysOf(workspace, visit).outer.Inverse(position);
      if (index < limit) out.push_back(index);
    }
    return true;
  }

 private:
  struct Keys {
    Visit visit;
    uint64_t key;
    uint64_t size;
    // Of the rows, or of the whole blocks.
    Permutation outer;
    // How many whole blocks come before the short one.
    uint64_t tail_place;
  };

  uint64_t CountVarying(Workspace& workspace, const Visit& visit,
                        uint64_t limit) const override {
    return input().Count(workspace, visit, limit);
  }

  const Keys& KeysOf(Workspace& workspace, const Visit& visit) const {
    auto& keys = workspace.StateOf<std::optional<Keys>>(*this);
    if (!keys || keys->visit != visit) {
      const uint64_t key =
          (rule_.fixed ? Visit{.seed = visit.seed} : visit).Key(rule_.stage_id);
      const uint64_t size = input().Count(workspace, visit, kEndless);
      const uint64_t units = rule_.block == 0 ? size : size / rule_.block;
      const uint64_t tail_place =
          rule_.block == 0 ? 0 : Rng(DeriveKey(key, 0, 2)).Below(units + 1);
      keys = Keys{visit, key, size, Permutation(units, key), tail_place};
    }
    return *keys;
  }

  void MixInWindows(const Keys& keys, absl::Span<uint64_t> positions) const {
    while (!positions.empty()) {
      const uint64_t window = positions[0] / rule_.window;
      const uint64_t start = window * rule_.window;
      size_t run = 0;
      for (; run < positions.size() && positions[run] - start < rule_.window;
           ++run)
        positions[run] -= start;
      Permutation(std::min(rule_.window, keys.size - start),
                  DeriveKey(keys.key, window, 1))
          .Apply(positions.first(run));
      for (uint64_t& position : positions.first(run)) position += start;
      positions.remove_prefix(run);
    }
  }

  uint64_t FromBlocks(const Keys& keys, uint64_t position) const {
    const uint64_t tail_size = keys.size % rule_.block;
    const uint64_t tail_start = keys.tail_place * rule_.block;
    if (position >= tail_start) {
      if (position - tail_start < tail_size)
        return keys.size - tail_size + (position - tail_start);
      position -= tail_size;
    }
    return keys.outer(position / rule_.block) * rule_.block +
           position % rule_.block;
  }

  ShuffleRule rule_;
};

}  // namespace

absl::StatusOr<NodePtr> MakeShuffle(NodePtr input, const ShuffleRule& rule) {
  if (input->endless())
    return Invalid(
        "an endless dataset cannot be shuffled; shuffle before repeat, or take "
        "a count first");
  if (input->traits().scanned) {
    return Invalid(
        "these rows come only in order, as they were packed or filtered after "
        "a shuffle, were mixed by length, or repeat passes of differing sizes; "
        "move this shuffle before that stage");
  }
  return std::make_unique<ShuffleNode>(std::move(input), rule);
}

}  // namespace isofeed::internal
