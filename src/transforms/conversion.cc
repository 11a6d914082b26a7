#include "src/transforms/conversion.h"

#include <algorithm>
#include <cmath>

#include "src/base/features.h"
#include "src/base/float_mode.h"
#include "src/base/status.h"

namespace isofeed::internal {

absl::StatusOr<Conversion> Conversion::Cast(const Schema& schema,
                                            const std::string& feature,
                                            DType dtype) {
  ISOFEED_ASSIGN_OR_RETURN(const size_t index, FindFeature(schema, feature));
  Conversion conversion = {
      .feature = index, .from = schema[index].dtype, .output = schema[index]};
  conversion.output.dtype = dtype;
  ISOFEED_RETURN_IF_ERROR(ValidateSchema({conversion.output}));
  return conversion;
}

absl::StatusOr<Conversion> Conversion::Normalize(
    const Schema& schema, const std::string& feature,
    const NormalizeOptions& options) {
  if (!IsFloat(options.dtype) || options.dtype == DType::kFloat64) {
    return Invalid("dtype is ", ToString(options.dtype),
                   "; use float32, float16 or bfloat16");
  }
  ISOFEED_ASSIGN_OR_RETURN(Conversion conversion,
                           Cast(schema, feature, options.dtype));
  std::vector<int64_t>& shape = conversion.output.shape;
  const int64_t last = shape.empty() ? 1 : shape.back();
  for (const size_t given : {options.mean.size(), options.stddev.size()}) {
    if (given > 1 && static_cast<int64_t>(given) != last) {
      return Invalid("mean or stddev has ", given, " values, for \"",
                     ToString({schema[conversion.feature]}),
                     "\"; give one, or one for each index of the last extent");
    }
  }
  size_t channels =
      std::max({options.mean.size(), options.stddev.size(), size_t{1}});
  if (options.channels_first) {
    if (shape.size() < 2 || conversion.output.is_variable() || last == 0) {
      return Invalid(
          "channels_first needs a fixed shape of two or more extents, not \"",
          ToString({schema[conversion.feature]}), "\"");
    }
    std::rotate(shape.begin(), shape.end() - 1, shape.end());
    channels = last;
    conversion.channels_first = channels > 1;
  }
  const StandardFloatMode mode;
  conversion.scale = options.scale;
  for (size_t i = 0; i < channels; ++i) {
    const float mean =
        options.mean.empty() ? 0 : options.mean[i % options.mean.size()];
    const float stddev =
        options.stddev.empty() ? 1 : options.stddev[i % options.stddev.size()];
    if (!std::isfinite(options.scale) || !std::isfinite(mean) ||
        !std::isnormal(stddev)) {
      return Invalid("scale is ", options.scale, ", mean ", mean,
                     " and stddev ", stddev,
                     "; all must be finite, and stddev not 0");
    }
    conversion.mean.push_back(mean);
    conversion.gain.push_back(1 / stddev);
  }
  return conversion;
}

std::optional<Conversion> Conversion::FusedWith(const Conversion& next) const {
  // Both kinds pass through float32 on their way to a float of 32 bits or less.
  const bool narrow_float =
      IsFloat(next.output.dtype) && next.output.dtype != DType::kFloat64;
  if (output.dtype != DType::kFloat32 || !narrow_float ||
      (!mean.empty() && !next.mean.empty()))
    return std::nullopt;
  Conversion fused = mean.empty() ? next : *this;
  fused.from = from;
  fused.output = next.output;
  return fused;
}

ConvertPlan Conversion::Plan() const {
  return {from,
          output.dtype,
          !mean.empty(),
          channels_first,
          std::max<uint32_t>(1, mean.size()),
          scale,
          mean.data(),
          gain.data()};
}

}  // namespace isofeed::internal
