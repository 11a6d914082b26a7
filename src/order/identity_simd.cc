#include <algorithm>

#include "src/order/identity.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/order/identity_simd.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"
#include "src/rng/mix_vectors-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace isofeed::internal::HWY_NAMESPACE {

// Each loop is kept short, so that the multiplies of neighbouring rows overlap.

constexpr size_t kBlock = 128;

// Replaces each value by Mix64(value + addend). It may go on to the next
// multiple of kWordsAtOnce.
HWY_INLINE void MixEach(uint64_t* values, size_t count, uint64_t addend) {
#pragma GCC unroll 2
  for (size_t i = 0; i < count; i += kWordsAtOnce)
    StoreWords(MixWords(LoadWords(values + i) + addend), values + i);
}

// Writes the RowIdentity of `count` rows. `scratch` has as much room.
void Identify(const Rows& rows, size_t begin, size_t count,
              absl::Span<const uint64_t> leaf_ids,
              uint64_t* HWY_RESTRICT scratch,
              uint64_t* HWY_RESTRICT identities) {
  if (rows.one_piece_each()) {
    const Piece* pieces = &rows.pieces()[begin];
    const Piece first = pieces[0];
    const Piece differing = DifferingBits({pieces, count}, first, identities);
    if ((first.length | differing.length) == 0) {
      if (differing.pass == 0 && differing.leaf == 0)
        return MixEach(identities, count,
                       Mix64(leaf_ids[first.leaf] + first.pass));
      for (size_t i = 0; i < count; ++i)
        scratch[i] = leaf_ids[pieces[i].leaf] + pieces[i].pass;
      MixEach(scratch, count, 0);
      for (size_t i = 0; i < count; ++i) identities[i] += scratch[i];
      return MixEach(identities, count, 0);
    }
  }
  for (size_t i = 0; i < count; ++i)
    identities[i] = RowIdentity(rows[begin + i], leaf_ids);
}

// This is ChecksumTerm(PlaceHash(epoch, position), identity) for each row.
void SumOrder(const Rows& rows, size_t begin, size_t end, uint64_t epoch,
              uint64_t position, absl::Span<const uint64_t> leaf_ids,
              Checksum& sum) {
  HWY_ALIGN uint64_t identities[kBlock] = {};
  HWY_ALIGN uint64_t places[kBlock] = {};
  const uint64_t first_place = Mix64(epoch + kGoldenGamma);
  Words64 high = {};
  Words64 low = {};
  Checksum rest;
  for (; begin < end; begin += kBlock, position += kBlock) {
    const size_t count = std::min(kBlock, end - begin);
    Identify(rows, begin, count, leaf_ids, places, identities);
    Words64 unmixed = kWordNumbers + (first_place + position);
#pragma GCC unroll 2
    for (size_t i = 0; i < count; i += kWordsAtOnce, unmixed += kWordsAtOnce)
      StoreWords(MixWords(unmixed), places + i);
    size_t i = 0;
    for (; i + kWordsAtOnce <= count; i += kWordsAtOnce) {
      const Words64 place = LoadWords(places + i);
      const Words64 identity = LoadWords(identities + i);
      high += MixWords(place + identity);
      low += MixWords((place << 32 | place >> 32) ^ identity);
    }
    for (; i < count; ++i) rest += ChecksumTerm(places[i], identities[i]);
  }
  sum = {SumOfWords(high), SumOfWords(low)};
  sum += rest;
}

}  // namespace isofeed::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isofeed::internal {

HWY_EXPORT(SumOrder);

Checksum OrderChecksum(const Rows& rows, size_t begin, size_t end,
                       uint64_t epoch, uint64_t position,
                       absl::Span<const uint64_t> leaf_ids) {
  Checksum sum;
  HWY_DYNAMIC_DISPATCH(SumOrder)
  (rows, begin, end, epoch, position, leaf_ids, sum);
  return sum;
}

}  // namespace isofeed::internal
#endif
