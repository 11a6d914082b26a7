#ifndef ISOFEED_RNG_PERMUTATION_H_
#define ISOFEED_RNG_PERMUTATION_H_

#include <array>
#include <cstdint>

#include "absl/types/span.h"

namespace isofeed {

// A pseudorandom permutation of [0, size), which `key` chooses. It and its
// inverse are computed for any index in constant memory. Thread-safe.
// docs/order.md defines it.
class Permutation {
 public:
  static constexpr uint64_t kMaxSize = uint64_t{1} << 62;

  // Throws std::out_of_range if size > kMaxSize.
  Permutation(uint64_t size, uint64_t key);

  uint64_t size() const { return size_; }

  // These throw std::out_of_range for an argument of size() or more.
  uint64_t operator()(uint64_t index) const;
  uint64_t Inverse(uint64_t value) const;

  // Replaces each index i by (*this)(i), using the CPU's widest vectors.
  // Requires every index to be below size().
  void Apply(absl::Span<uint64_t> indices) const;

 private:
  uint64_t size_;
  // The table of a small permutation, or the round keys of a large one.
  std::array<uint32_t, 64> state_;
};

}  // namespace isofeed

#endif  // ISOFEED_RNG_PERMUTATION_H_
