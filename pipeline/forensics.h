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

// One place at which a record is delivered.
struct Sighting {
  Position position = {};
  int replica = 0;
  // The row's number in the global batch.
  uint64_t row = 0;
  // As in RecordRef.
  uint64_t pass = 0;

  bool operator==(const Sighting&) const = default;
};

// Returns each place at which a job with these options delivers `record`,
// earliest first, on any of the options.replica.count replicas. It computes the
// places directly where the order can be inverted, and otherwise plans every
// step. It loads no rows.
absl::StatusOr<std::vector<Sighting>> Locate(
    const Dataset& dataset, const RecordId& record,
    const IterateOptions& options = {});

struct RecordOrigin {
  // The path as the source names it. If it is relative, it starts at the same
  // folder as the source's own paths.
  std::string path = {};
  // The record's number within that file.
  uint64_t record = 0;
};

// Returns the file that holds a record. With FileFormat::kParallelFolders, that
// is the record's file in the first folder.
absl::StatusOr<RecordOrigin> FileOf(const Dataset& dataset,
                                    const RecordId& record);

// Writes which records an iterator with these options delivers, as a .npy file
// with the uint64 fields epoch, step, replica, row, source, record, pass,
// offset and length. The last six are as in RecordRef.
absl::Status ExportOrder(const Dataset& dataset, const IterateOptions& options,
                         const std::string& path);

}  // namespace isofeed

#endif  // ISOFEED_PIPELINE_FORENSICS_H_
