#ifndef ISOFEED_SRC_FORMATS_ARRAYS_NPY_H_
#define ISOFEED_SRC_FORMATS_ARRAYS_NPY_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "src/formats/arrays/array_record_file.h"
#include "src/formats/format.h"

namespace isofeed::internal {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

struct NpyArray {
  // The first extent, or 1 if there is none.
  uint64_t records = 0;
  // One for each field, under its name, or one with no name.
  std::vector<ArrayColumn> columns;
};

// Reads the header of the array that fills a range of a file. `name` is for
// messages.
absl::StatusOr<NpyArray> ReadNpyArray(const FilePtr& file, uint64_t offset,
                                      uint64_t size, const std::string& name);

// Each index of the first extent is a record.
Format NpyFormat();

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_ARRAYS_NPY_H_
