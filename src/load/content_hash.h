#ifndef ISOFEED_SRC_LOAD_CONTENT_HASH_H_
#define ISOFEED_SRC_LOAD_CONTENT_HASH_H_

// The content checksum, which the CPU and the GPU both compile. A cell's hash
// is a sum over its words, so threads can share it out in any way.
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "src/order/identity.h"

namespace isofeed::internal {

// The sum for words first, first + stride and so on. The last is padded with 0.
ISOFEED_HOST_DEVICE inline uint64_t SumWords(const std::byte* bytes,
                                             size_t size, size_t first = 0,
                                             size_t stride = 1) {
  uint64_t sum = 0;
  size_t index = first;
  for (; index < size / 8; index += stride) {
    uint64_t word;
    memcpy(&word, bytes + 8 * index, 8);
    sum += Mix64(word + (index + 1) * kGoldenGamma);
  }
  if (index == size / 8 && size % 8 != 0) {
    uint64_t word = 0;
    for (size_t i = 0; i < size % 8; ++i)
      word |= static_cast<uint64_t>(bytes[8 * index + i]) << (8 * i);
    sum += Mix64(word + (index + 1) * kGoldenGamma);
  }
  return sum;
}

// SumWords, with the CPU's widest vectors.
uint64_t SumWordsInVectors(const std::byte* bytes, size_t size);

inline uint64_t SumWordsOnHost(const std::byte* bytes, size_t size) {
  return size < 128 ? SumWords(bytes, size) : SumWordsInVectors(bytes, size);
}

ISOFEED_HOST_DEVICE inline uint64_t ContentValue(size_t feature, size_t size,
                                                 uint64_t word_sum) {
  return Mix64(Mix64(Mix64(kGoldenGamma + feature) + size) + word_sum);
}

ISOFEED_HOST_DEVICE inline Checksum ContentTerm(uint64_t epoch,
                                                uint64_t position,
                                                size_t feature, size_t size,
                                                uint64_t word_sum) {
  return ChecksumTerm(PlaceHash(epoch, position),
                      ContentValue(feature, size, word_sum));
}

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_LOAD_CONTENT_HASH_H_
