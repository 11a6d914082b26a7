#include "isofeed/rng/permutation.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "isofeed/rng/rng.h"
#include "src/rng/feistel.h"

namespace isofeed {

namespace {

// A Feistel network with very small parts is visibly biased, so small
// permutations are Fisher-Yates tables of bytes.
constexpr uint64_t kMaxTableSize = 256;

void CheckBelow(uint64_t value, uint64_t bound) {
  if (value >= bound)
    throw std::out_of_range(absl::StrCat("isofeed::Permutation: ", value,
                                         " must be below ", bound));
}

}  // namespace

Permutation::Permutation(uint64_t size, uint64_t key) : size_(size) {
  CheckBelow(size, kMaxSize + 1);
  Rng rng(key, size);
  if (size > kMaxTableSize) {
    std::generate_n(state_.begin(), internal::Feistel::kRounds,
                    [&] { return rng.Bits32(); });
    return;
  }
  static_assert(sizeof(state_) == kMaxTableSize);
  auto* table = reinterpret_cast<uint8_t*>(state_.data());
  std::iota(table, table + size, 0);
  for (uint64_t i = 1; i < size; ++i)
    std::swap(table[i], table[rng.Below(i + 1)]);
}

uint64_t Permutation::operator()(uint64_t index) const {
  CheckBelow(index, size_);
  if (size_ <= kMaxTableSize)
    return reinterpret_cast<const uint8_t*>(state_.data())[index];
  const internal::Feistel feistel(size_, state_.data());
  do {
    index = feistel.Encrypt(index);
  } while (index >= size_);
  return index;
}

uint64_t Permutation::Inverse(uint64_t value) const {
  CheckBelow(value, size_);
  if (size_ <= kMaxTableSize) {
    const auto* table = reinterpret_cast<const uint8_t*>(state_.data());
    return std::find(table, table + size_, value) - table;
  }
  const internal::Feistel feistel(size_, state_.data());
  do {
    value = feistel.Decrypt(value);
  } while (value >= size_);
  return value;
}

void Permutation::Apply(absl::Span<uint64_t> indices) const {
  if (size_ <= kMaxTableSize || indices.size() == 1) {
    for (uint64_t& index : indices) index = (*this)(index);
  } else {
    internal::EncryptAll({size_, state_.data()}, size_, indices.data(),
                         indices.size());
  }
}

}  // namespace isofeed
