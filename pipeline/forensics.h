#ifndef ISOFEED_PIPELINE_FORENSICS_H_
#define ISOFEED_PIPELINE_FORENSICS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "isofeed/pipeline/dataset.h"
#include "isofeed/pipeline/iterator.h"
#include "isofeed/pipeline/position.h"

namespace isofeed {

struct Sighting {
  Position position = {};
  int replica = 0;
  // Of the global batch.
  uint64_t row = 0;
  uint64_t pass = 0;

  bool operator==(const Sighting&) const = default;
};

// Where an iterator with these options delivers a record, in order, on any of
// options.replica.count replicas. It inverts the order where it can, and
// otherwise plans every step. It reads no payloads.
absl::StatusOr<std::vector<Sighting>> Locate(
    const Dataset& dataset, const RecordId& record,
    const IterateOptions& options = {});

struct RecordFile {
  // As the source names it, so a relative path starts where the source's do.
  std::string path = {};
  // The record's number within that file.
  uint64_t record = 0;
};

// The file that holds a record. For parallel folders, it is the first folder's.
absl::StatusOr<RecordFile> FileOf(const Dataset& dataset,
                                  const RecordId& record);

// Writes what an iterator with these options delivers as a .npy file with the
// uint64 fields epoch, step, replica, row, source, record, pass, offset and
// length. `source` is an index into Iterator::source_names().
absl::Status ExportOrder(const Dataset& dataset, const IterateOptions& options,
                         const std::string& path);

}  // namespace isofeed

#endif  // ISOFEED_PIPELINE_FORENSICS_H_
