#include "src/formats/common/cell_rule.h"

#include <bit>
#include <cmath>

#include "src/base/features.h"

namespace isofeed::internal {

absl::StatusOr<Feature> DeclaredFeature(const FileFeature& wanted,
                                        Feature stored) {
  stored.name = wanted.name;
  if (wanted.dtype.has_value())
    stored = {wanted.name, *wanted.dtype, wanted.shape};
  ISOFEED_RETURN_IF_ERROR(ValidateSchema({stored}));
  return stored;
}

CellRule::CellRule(Feature feature)
    : feature_(std::move(feature)),
      variable_(feature_.is_variable()),
      width_(SizeOf(feature_.dtype)),
      unit_(UnitBytes(feature_)) {
  const DType dtype = feature_.dtype;
  // TensorFlow stores a uint64 as the int64 of the same bits.
  if (width_ == 8) return;
  const bool is_signed =
      dtype == DType::kInt8 || dtype == DType::kInt16 || dtype == DType::kInt32;
  const size_t bits =
      dtype == DType::kBool ? 1 : 8 * width_ - (is_signed ? 1 : 0);
  highest_ = (int64_t{1} << bits) - 1;
  lowest_ = is_signed ? -highest_ - 1 : 0;
}

absl::StatusOr<CellRule> CellRule::Create(Feature feature,
                                          std::optional<double> default_value) {
  CellRule rule(std::move(feature));
  if (!default_value.has_value()) return rule;
  const double value = *default_value;
  const DType dtype = rule.feature_.dtype;
  if (rule.variable_) {
    return Invalid(
        "feature \"", ToString({rule.feature_}),
        "\" varies in length, so it is empty where it is missing; leave out "
        "`default_value`, or give a dtype and a fixed shape");
  }
  if (dtype == DType::kFloat64) {
    rule.default_ = std::bit_cast<uint64_t>(value);
  } else if (dtype == DType::kFloat32 &&
             std::isinf(static_cast<float>(value)) == std::isinf(value)) {
    rule.default_ = std::bit_cast<uint32_t>(static_cast<float>(value));
  } else if (value == 0) {
    rule.default_ = 0;
  } else if (!IsFloat(dtype) && value == std::trunc(value) && value < 0x1p63 &&
             value >= (dtype == DType::kUint64
                           ? 0
                           : static_cast<double>(rule.lowest_)) &&
             value <= static_cast<double>(rule.highest_)) {
    rule.default_ = static_cast<int64_t>(value);
  } else {
    return Invalid(
        "feature \"", ToString({rule.feature_}), "\" cannot have the default ",
        value,
        IsFloat(dtype) ? "; give 0" : "; give an integer that its dtype holds");
  }
  return rule;
}

absl::Status CellRule::Misfit(size_t count, const char* things) const {
  return Damaged("feature \"", ToString({feature_}),
                 "\" cannot hold this record's ", count, " ", things,
                 "; if the record is right, correct the shape in `features`, "
                 "where -1 varies");
}

absl::Status CellRule::OutOfRange(int64_t value) const {
  return Damaged("feature \"", ToString({feature_}),
                 "\" cannot hold the value ", value,
                 "; if the record is right, give a wider dtype");
}

absl::Status CellRule::PutMissing(size_t row, size_t feature,
                                  RowSink& sink) const {
  if (variable_) {
    sink.Allocate(row, feature, 0);
    return absl::OkStatus();
  }
  if (!default_.has_value()) {
    return Damaged("feature \"", ToString({feature_}),
                   "\" is missing; if the record is right, give a "
                   "`default_value` or the shape -1 in `features`");
  }
  std::byte* cell = sink.Allocate(row, feature, unit_);
  for (size_t at = 0; at < unit_; at += width_)
    std::memcpy(cell + at, &*default_, width_);
  return absl::OkStatus();
}

}  // namespace isofeed::internal
