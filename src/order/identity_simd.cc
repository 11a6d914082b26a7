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

// Plain loops, which the compiler vectorises where that pays.
void SumOrder(const Rows& rows, size_t begin, size_t end, uint64_t epoch,
              uint64_t position, absl::Span<const uint64_t> leaf_ids,
              Checksum& sum) {
  constexpr size_t kBlock = 256;
  uint64_t identities[kBlock];
  uint64_t records[kBlock];
  uint64_t high = 0;
  uint64_t low = 0;
  for (; begin < end; begin += kBlock, position += kBlock) {
    const size_t count = std::min(kBlock, end - begin);
    bool whole_records = rows.one_piece_each();
    uint64_t differing = 0;
    if (whole_records) {
      const Piece* pieces = &rows.pieces()[begin];
      uint32_t lengths = 0;
      for (size_t i = 0; i < count; ++i) {
        identities[i] = leaf_ids[pieces[i].leaf] + pieces[i].pass;
        differing |= identities[i] ^ identities[0];
        records[i] = pieces[i].record;
        lengths |= pieces[i].length;
      }
      whole_records = lengths == 0;
    }
    if (whole_records && differing == 0) {
      const uint64_t source_and_pass = Mix64(identities[0]);
      for (size_t i = 0; i < count; ++i)
        identities[i] = Mix64(source_and_pass + records[i]);
    } else if (whole_records) {
      for (size_t i = 0; i < count; ++i)
        identities[i] = Mix64(Mix64(identities[i]) + records[i]);
    } else {
      for (size_t i = 0; i < count; ++i)
        identities[i] = RowIdentity(rows[begin + i], leaf_ids);
    }
    for (size_t i = 0; i < count; ++i) {
      const Checksum term =
          ChecksumTerm(PlaceHash(epoch, position + i), identities[i]);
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
