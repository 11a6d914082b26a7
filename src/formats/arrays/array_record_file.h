#ifndef ISOFEED_SRC_FORMATS_ARRAYS_ARRAY_RECORD_FILE_H_
#define ISOFEED_SRC_FORMATS_ARRAYS_ARRAY_RECORD_FILE_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/formats/common/record_file.h"

namespace isofeed::internal {

// Where one feature of every record lies in a file.
struct ArrayColumn {
  struct Axis {
    uint64_t extent;
    uint64_t stride;
  };

  Feature feature;
  FilePtr file;
  // Of the first record, and from each record to the next.
  uint64_t offset = 0;
  uint64_t stride = 0;
  // A cell is one run of bytes for each index of these axes, in C order. There
  // are none unless the cell is scattered, as in Fortran order.
  std::vector<Axis> axes = {};
  uint64_t run_bytes = 0;
  bool big_endian = false;
};

// Records at even distances. Requires that they are inside their files.
absl::StatusOr<RecordFilePtr> MakeArrayRecordFile(
    const std::string& name, uint64_t records,
    std::vector<ArrayColumn> columns);

// The columns that `wanted` names, in its order, or all if it is empty.
absl::StatusOr<std::vector<ArrayColumn>> SelectColumns(
    std::vector<ArrayColumn> columns, const std::vector<FileFeature>& wanted);

// Saturates, so it is safe for a shape that has not been validated.
uint64_t CellBytesOf(const Feature& feature);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_ARRAYS_ARRAY_RECORD_FILE_H_
