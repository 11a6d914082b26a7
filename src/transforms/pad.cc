#include "src/transforms/pad.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <memory>
#include <utility>

#include "src/base/features.h"
#include "src/base/status.h"
#include "src/load/piece_loaders.h"
#include "src/load/prefetch.h"
#include "src/load/transform.h"
#include "src/transforms/convert_row.h"

namespace isofeed::internal {

namespace {

class PadTransform final : public Transform {
 public:
  explicit PadTransform(std::vector<std::string> values)
      : values_(std::move(values)) {}

  void Apply(LoadContext& context, absl::Span<const RowRef> rows, Columns in,
             RowSink& out) const override {
    for (size_t f = 0; f < values_.size(); ++f) {
      const size_t unit = UnitBytes(out.schema()[f]);
      const size_t padded = context.padded_lengths()[f];
      for (size_t row = 0; row < rows.size(); ++row) {
        if (out.failed(row)) continue;
        const Cell cell = in[f][row];
        const auto length = static_cast<int32_t>(cell.size / unit);
        if (cell.size > padded * unit) {
          out.Fail(row,
                   Invalid("\"", out.schema()[f].name, "\" has a length of ",
                           length, " but is padded to ", padded,
                           "; raise that, or filter by length first"));
          continue;
        }
        PrefetchAhead(in[f], row, rows.size(), cell.size);
        std::byte* place = out.Allocate(row, f, padded * unit);
        FillWith(std::copy_n(cell.data, cell.size, place),
                 place + padded * unit, values_[f]);
        std::memcpy(out.Allocate(row, values_.size() + f, sizeof(length)),
                    &length, sizeof(length));
      }
    }
  }

 private:
  std::vector<std::string> values_;
};

}  // namespace

absl::StatusOr<std::string> PaddingBytes(const Feature& feature, double value) {
  const uint64_t bits = FromDouble(feature.dtype, value);
  const double again = ToDouble(feature.dtype, &bits);
  // A float may round, but not overflow.
  if (IsFloat(feature.dtype) ? std::isinf(again) && !std::isinf(value)
                             : again != value)
    return Invalid("the padding value ", value, " does not fit \"",
                   ToString({feature}), "\"; use another, or cast first");
  return std::string(reinterpret_cast<const char*>(&bits),
                     SizeOf(feature.dtype));
}

absl::StatusOr<LoaderPtr> MakePadLoader(LoaderPtr input,
                                        const std::vector<size_t>& features,
                                        std::vector<std::string> values) {
  Schema outputs = Subschema(input->schema(), features);
  for (const size_t feature : features) {
    outputs.push_back(
        {input->schema()[feature].name + "_length", DType::kInt32, {}});
    if (FindFeature(input->schema(), outputs.back().name).ok())
      return Invalid("it adds the feature \"", outputs.back().name,
                     "\", which exists; rename that one");
  }
  return MakeTransformLoader(std::move(input), features, std::move(outputs),
                             std::make_unique<PadTransform>(std::move(values)));
}

}  // namespace isofeed::internal
