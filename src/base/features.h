#ifndef ISOFEED_SRC_BASE_FEATURES_H_
#define ISOFEED_SRC_BASE_FEATURES_H_

#include <cstddef>
#include <string>

#include "absl/status/statusor.h"
#include "isofeed/pipeline/schema.h"

namespace isofeed::internal {

// No feature of one row may be larger.
inline constexpr size_t kMaxCellBytes = size_t{1} << 31;

// Bytes in one row of a fixed feature, or in one step along the first extent of
// a variable one. Requires a feature that passed ValidateSchema.
size_t UnitBytes(const Feature& feature);

// Bytes in one step along the first extent, which the feature must have.
size_t ElementBytes(const Feature& feature);

// Checks names, dtypes, shapes and sizes.
absl::Status ValidateSchema(const Schema& schema);

// An empty name stands for the only feature.
absl::StatusOr<size_t> FindFeature(const Schema& schema,
                                   const std::string& name);

// An empty name stands for the only feature whose length varies.
absl::StatusOr<size_t> FindSequence(const Schema& schema,
                                    const std::string& name);

// No names stand for every feature.
absl::StatusOr<std::vector<size_t>> FindFeatures(
    const Schema& schema, const std::vector<std::string>& names);

Schema Subschema(const Schema& schema, const std::vector<size_t>& features);

inline bool IsValid(DType dtype) {
  return dtype >= DType::kBool && dtype <= DType::kFloat64;
}
inline bool IsInteger(DType dtype) {
  return dtype >= DType::kUint8 && dtype <= DType::kInt64;
}
inline bool IsFloat(DType dtype) { return dtype >= DType::kFloat16; }

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_BASE_FEATURES_H_
