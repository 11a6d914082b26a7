#include <algorithm>

#include "src/order/identity.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/order/identity_simd.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace isofeed::internal::HWY_NAMESPACE {

// These are plain loops, which the compiler vectorises where that pays. Each is
// kept short, so that the multiplies of neighbouring rows overlap.

constexpr size_t kBlock = 128;

void Identify(const Rows& rows, size_t begin, size_t count,
              absl::Span<const uint64_t> leaf_ids,
              uint64_t* HWY_RESTRICT identities) {
  if (rows.one_piece_each()) {
    const Piece* pieces = &rows.pieces()[begin];
    const Piece first = pieces[0];
    const Piece differing = DifferingBits({pieces, count}, first);
    const bool whole_records = (first.length | differing.length) == 0;
    if (whole_records && differing.pass == 0 && differing.leaf == 0) {
      const uint64_t origin = Mix64(leaf_ids[first.leaf] + first.pass);
      for (size_t i = 0; i < count; ++i)
        identities[i] = Mix64(origin + pieces[i].record);
      return;
    }
    if (whole_records) {
      uint64_t origins[kBlock];
      for (size_t i = 0; i < count; ++i) {
        origins[i] = leaf_ids[pieces[i].leaf] + pieces[i].pass;
        identities[i] = pieces[i].record;
      }
      for (size_t i = 0; i < count; ++i)
        identities[i] = Mix64(Mix64(origins[i]) + identities[i]);
      return;
    }
  }
  for (size_t i = 0; i < count; ++i)
    identities[i] = RowIdentity(rows[begin + i], leaf_ids);
}

void SumOrder(const Rows& rows, size_t begin, size_t end, uint64_t epoch,
              uint64_t position, absl::Span<const uint64_t> leaf_ids,
              Checksum& sum) {
  HWY_ALIGN uint64_t identities[kBlock];
  HWY_ALIGN uint64_t places[kBlock];
  uint64_t high = 0;
  uint64_t low = 0;
  for (; begin < end; begin += kBlock, position += kBlock) {
    const size_t count = std::min(kBlock, end - begin);
    Identify(rows, begin, count, leaf_ids, identities);
    for (size_t i = 0; i < count; ++i)
      places[i] = PlaceHash(epoch, position + i);
    for (size_t i = 0; i < count; ++i) {
      const Checksum term = ChecksumTerm(places[i], identities[i]);
      high += term.high;
      low += term.low;
    }
  }
  sum = {high, low};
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
