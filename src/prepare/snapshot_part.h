#ifndef ISOFEED_SRC_PREPARE_SNAPSHOT_PART_H_
#define ISOFEED_SRC_PREPARE_SNAPSHOT_PART_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "isofeed/proto/snapshot.pb.h"
#include "src/load/loader.h"
#include "src/order/node.h"
#include "src/store/progress.h"

namespace isofeed::internal {

// The rows that a snapshot stores.
struct RowsToStore {
  // Stable, numbered, and of known size.
  const Node* root;
  LoaderPtr loader;
  absl::Span<const uint64_t> leaf_ids;
  // The bad rows that may be left out.
  uint64_t bad_record_limit;
  // Whether the root is the one source's leaf, so that parts can follow its
  // files.
  bool by_file;
  // Says which record a piece is, for messages.
  std::function<std::string(const Piece&)> describe;
  // It keeps all of the above alive.
  std::shared_ptr<const void> owner;
};

// Loads the rows from `begin` to below `end` on all threads, and writes their
// arrays to `folder`. It fills in what `part` says of them, and leaves writing
// that note to the caller.
absl::Status WritePartArrays(const RowsToStore& rows, uint64_t begin,
                             uint64_t end, const std::string& folder,
                             Progress& progress, proto::SnapshotPart& part);

// The error for more bad rows than the limit.
absl::Status TooManyBadRows(uint64_t limit);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_PREPARE_SNAPSHOT_PART_H_
