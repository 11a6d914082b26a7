#ifndef ISOFEED_SRC_ORDER_IDENTITY_H_
#define ISOFEED_SRC_ORDER_IDENTITY_H_

#include <cstdint>

#include "absl/types/span.h"
#include "isofeed/pipeline/checksum.h"
#include "src/order/rows.h"
#include "src/rng/hash.h"

namespace isofeed::internal {

// A hash of the records in a row. `leaf_ids` holds the hash of each leaf's
// source name.
inline uint64_t RowIdentity(absl::Span<const Piece> pieces,
                            absl::Span<const uint64_t> leaf_ids) {
  uint64_t identity = 0;
  for (const Piece& piece : pieces) {
    identity = Mix64(Mix64(identity + leaf_ids[piece.leaf] + piece.pass) +
                     piece.record);
    if (piece.length != 0)
      identity = Mix64(Mix64(identity + piece.offset) + piece.length);
  }
  return identity;
}

// A hash of a row's place in the run.
ISOFEED_HOST_DEVICE constexpr uint64_t PlaceHash(uint64_t epoch,
                                                 uint64_t position) {
  return Mix64(Mix64(epoch + kGoldenGamma) + position);
}

// What a value at a place adds to a checksum.
ISOFEED_HOST_DEVICE constexpr Checksum ChecksumTerm(uint64_t place,
                                                    uint64_t value) {
  return {Mix64(place + value), Mix64((place << 32 | place >> 32) ^ value)};
}

// The order checksum of rows [begin, end), of which `begin` is at `position`.
Checksum OrderChecksum(const Rows& rows, size_t begin, size_t end,
                       uint64_t epoch, uint64_t position,
                       absl::Span<const uint64_t> leaf_ids);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_ORDER_IDENTITY_H_
