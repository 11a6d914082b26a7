#ifndef ISOFEED_SRC_FORMATS_ARRAYS_NPY_HEADER_H_
#define ISOFEED_SRC_FORMATS_ARRAYS_NPY_HEADER_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "isofeed/pipeline/schema.h"

namespace isofeed::internal {

// A plain array's element, or one field of a structured one.
struct NpyField {
  // Empty for a plain array. Nested names are joined by dots.
  std::string name;
  DType dtype = DType::kUint8;
  bool big_endian = false;
  // What the field adds to the array's shape.
  std::vector<int64_t> shape = {};
  // Inside an element.
  uint64_t offset = 0;
  uint64_t bytes = 0;
};

struct NpyHeader {
  std::vector<NpyField> fields;
  uint64_t element_bytes = 0;
  bool fortran_order = false;
  std::vector<int64_t> shape;
};

// Parses the Python dict that describes a .npy file's array, in UTF-8.
absl::StatusOr<NpyHeader> ParseNpyHeader(std::string_view text);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_ARRAYS_NPY_HEADER_H_
