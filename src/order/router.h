#ifndef ISOFEED_SRC_ORDER_ROUTER_H_
#define ISOFEED_SRC_ORDER_ROUTER_H_

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "src/base/arena.h"
#include "src/order/rows.h"

namespace isofeed::internal {

// For stages that send each position to one of several inputs: each input is
// called once for a block, and the rows return in the order asked for.
class Router {
 public:
  using ResolveGroup = absl::FunctionRef<void(
      uint32_t key, absl::Span<uint64_t> positions, Rows& out)>;

  // Room for the key of each position. It lasts until the next call.
  absl::Span<uint32_t> Start(size_t count) {
    arena_.Reset();
    return keys_ = arena_.Array<uint32_t>(count);
  }

  // Replaces the keys by numbers from 0, in the order in which they first
  // occur, and returns the key behind each number. With many keys, this spares
  // Finish a sort. It keeps memory for each possible key.
  absl::Span<const uint32_t> Renumber(size_t key_count);

  void Finish(size_t key_count, absl::Span<uint64_t> positions, Rows& out,
              ResolveGroup resolve);

 private:
  Arena arena_;
  absl::Span<uint32_t> keys_;
  Rows grouped_;
  // For each key, its place in the list that Renumber made last, if it is
  // there.
  std::vector<uint32_t> places_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_ORDER_ROUTER_H_
