#ifndef ISOFEED_SRC_DELIVER_DEPTH_BUDGET_H_
#define ISOFEED_SRC_DELIVER_DEPTH_BUDGET_H_

#include <algorithm>
#include <cstddef>
#include <functional>
#include <utility>

namespace isofeed::internal {

// Says how many steps a ring loads ahead. Where the size of a batch is not
// known beforehand, it starts low and follows the sizes that it is shown.
class DepthBudget {
 public:
  // Gives the depth that suits slots of a given size.
  using Rule = std::function<int(size_t slot_bytes)>;

  // Without a rule, the depth is always `deepest`.
  DepthBudget(int deepest, Rule rule)
      : deepest_(deepest),
        rule_(std::move(rule)),
        depth_(rule_ ? std::min(deepest, 2) : deepest) {}

  bool adapts() const { return rule_ != nullptr; }
  size_t depth() const { return depth_; }

  // Notes the size of a loaded slot. A large size counts at once, and is
  // forgotten slowly. Requires a rule.
  void Observe(size_t slot_bytes) {
    recent_bytes_ = std::max(slot_bytes, recent_bytes_ - recent_bytes_ / 32);
    depth_ = std::min(deepest_, rule_(recent_bytes_));
  }

  // Whether to free a slot whose buffers have grown to `slot_bytes`, when the
  // ring has `others` slots that are not leased. The margins keep the ring from
  // freeing a slot only to make another soon after.
  bool ShouldFree(size_t slot_bytes, size_t others) const {
    constexpr size_t kBytesWorthFreeing = size_t{256} << 10;
    return slot_bytes >= kBytesWorthFreeing &&
           (others > depth() + depth() / 2 || slot_bytes > 4 * recent_bytes_);
  }

 private:
  int deepest_;
  Rule rule_;
  int depth_;
  size_t recent_bytes_ = 0;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_DELIVER_DEPTH_BUDGET_H_
