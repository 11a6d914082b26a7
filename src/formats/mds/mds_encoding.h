#ifndef ISOFEED_SRC_FORMATS_MDS_MDS_ENCODING_H_
#define ISOFEED_SRC_FORMATS_MDS_MDS_ENCODING_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "isofeed/pipeline/schema.h"

namespace isofeed::internal {

using MdsShape = absl::InlinedVector<int64_t, 4>;

// How the values of an MDS column are stored.
struct MdsEncoding {
  enum class Kind {
    kBytes,
    kNumberInText,
    // A number is an array of no extents.
    kArray,
    // Pillow's raw pixels, after the size and the mode.
    kPixels,
  };

  // Nothing for one that a batch cannot hold, such as a pickle.
  static std::optional<MdsEncoding> Parse(const std::string& name);

  Kind kind = Kind::kBytes;
  // Each value of an array starts with what is missing here.
  std::optional<DType> dtype = {};
  std::optional<MdsShape> shape = {};
};

struct MdsArray {
  DType dtype;
  MdsShape shape;
  std::string_view values;
};

// Takes one value of the kind kArray or kPixels apart, or gives Damaged().
absl::StatusOr<MdsArray> DecodeMdsArray(const MdsEncoding& encoding,
                                        std::string_view bytes);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_MDS_MDS_ENCODING_H_
