#ifndef ISOFEED_SRC_ORDER_MIX_TREE_H_
#define ISOFEED_SRC_ORDER_MIX_TREE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "src/order/share_tree.h"

namespace isofeed::internal {

// The ShareTree of a mixture's live inputs, from which inputs can be removed.
//
// Removing an input renumbers the leaves and changes every branch. But a short
// segment passes through few branches, so building a ShareTree for each would
// be mostly waste. This class keeps the tree that it built last and a list of
// the leaves removed since, and works out a branch only when a draw reaches it.
// The answers are always those of a newly built tree.
class MixTree {
 public:
  // Here a share's `leaf` is the number of an input.
  using Share = ShareTree::Share;

  MixTree() = default;
  // `weights` has one for each input, and must outlive this. `live` lists
  // inputs of positive weight in rising order.
  MixTree(absl::Span<const double> weights, std::vector<uint32_t> live,
          uint64_t key);

  // The number of live inputs. All queries but Shares require at least one.
  size_t size() const { return size_; }

  // Becomes the tree, with a new key, of the inputs that remain without
  // `inputs`. Those are live, in rising order, and at least one. `largest` is
  // the largest weight that remains.
  void Remove(absl::Span<const uint32_t> inputs, double largest, uint64_t key);

  // Takes time for each live input, and makes later queries faster.
  void Rebuild();

  // As in ShareTree.
  void Shares(uint64_t begin, uint64_t end, std::vector<Share>& out) const;
  Share Find(uint64_t begin, uint64_t end, uint64_t index) const;

  // How many of the first `draws` draws go to a live input.
  uint64_t CountOf(uint32_t input, uint64_t draws) const;

  // The most draws that take no more than `limit_of` each input, or UINT64_MAX.
  // `guess` estimates the answer, and affects only the speed.
  uint64_t MostDraws(absl::FunctionRef<uint64_t(uint32_t)> limit_of,
                     uint64_t guess);

 private:
  struct Built {
    std::vector<uint32_t> inputs;
    ShareTree tree;
  };

  // A leaf of the built tree that has been removed.
  struct Gap {
    uint32_t leaf;
    uint32_t live_before;
    // The built weight of this gap and those before it.
    uint64_t weight_so_far;
  };

  // The live leaves [low, high), and the sums of the built weights of the live
  // leaves before each end.
  struct Branch {
    uint32_t low;
    uint32_t high;
    uint64_t low_sum;
    uint64_t high_sum;

    bool is_leaf() const { return high - low == 1; }
  };

  class Fork;

  Branch Root() const;
  size_t GapsBefore(uint32_t live_leaf) const;
  uint32_t InputAt(uint32_t live_leaf) const;
  uint32_t BuiltLeafOf(uint32_t input) const;
  uint64_t BuiltWeightBefore(uint32_t live_leaf) const;
  uint64_t TrueWeight(const Branch& branch) const;

  absl::Span<const double> weights_;
  std::shared_ptr<const Built> built_;
  // In rising order.
  std::vector<Gap> gaps_;
  uint32_t size_ = 0;
  double largest_ = 0;
  uint64_t key_ = 0;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_ORDER_MIX_TREE_H_
