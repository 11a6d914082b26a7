#ifndef ISOFEED_SRC_FORMATS_COMMON_CELL_RULE_H_
#define ISOFEED_SRC_FORMATS_COMMON_CELL_RULE_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "isofeed/pipeline/files.h"
#include "src/base/status.h"
#include "src/load/row_sink.h"

namespace isofeed::internal {

// The feature that the user has declared in `wanted`. If `wanted` gives no
// dtype, the result is `stored`, the feature as the file has it, with the name
// from `wanted`.
absl::StatusOr<Feature> DeclaredFeature(const FileFeature& wanted,
                                        Feature stored);

inline Feature BytesFeature(std::string name) {
  return {std::move(name), DType::kUint8, {kVariable}};
}

// Says what a cell of one feature may hold, for formats in which each record
// must be checked against the schema.
class CellRule {
 public:
  // Requires a valid feature. Fails if its dtype cannot hold the default.
  static absl::StatusOr<CellRule> Create(Feature feature,
                                         std::optional<double> default_value);

  const Feature& feature() const { return feature_; }
  bool variable() const { return variable_; }
  // The size of one value of the dtype, in bytes.
  size_t width() const { return width_; }
  // The bytes of a whole cell if the feature is fixed, or of one step along the
  // first extent if it is variable.
  size_t unit() const { return unit_; }
  bool may_be_missing() const { return variable_ || default_.has_value(); }

  bool Fits(size_t bytes) const {
    return bytes == unit_ || (variable_ && (unit_ == 1 || bytes % unit_ == 0));
  }
  // The error for a record that has `count` things, which do not fit the
  // feature. `things` names them, as in "bytes" or "values".
  absl::Status Misfit(size_t count, const char* things) const;

  // Fills the cell of a record that lacks the feature.
  absl::Status PutMissing(size_t row, size_t feature, RowSink& sink) const;

  // Stores an integer as the dtype. Returns false if it is out of range, and
  // `out` then holds a truncated value.
  bool StoreInteger(int64_t value, std::byte* out) const {
    if (width_ == 8) {
      std::memcpy(out, &value, 8);
    } else {
      for (size_t i = 0; i < width_; ++i)
        out[i] = static_cast<std::byte>(value >> 8 * i);
    }
    return value >= lowest_ && value <= highest_;
  }
  absl::Status OutOfRange(int64_t value) const;

 private:
  explicit CellRule(Feature feature);

  Feature feature_;
  bool variable_;
  size_t width_;
  size_t unit_;
  int64_t lowest_ = INT64_MIN;
  int64_t highest_ = INT64_MAX;
  // The default as one value of the dtype, in the low bytes.
  std::optional<uint64_t> default_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_COMMON_CELL_RULE_H_
