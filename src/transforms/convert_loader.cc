#include <utility>

#include "src/base/features.h"
#include "src/base/status.h"
#include "src/load/transform.h"
#include "src/transforms/conversion.h"
#include "src/transforms/convert_row.h"

namespace isofeed::internal {

namespace {

class ConvertTransform final : public Transform {
 public:
  explicit ConvertTransform(Conversion conversion)
      : conversion_(std::move(conversion)),
        plan_(conversion_.Plan()),
        convert_(VectorConverter(plan_)) {
    if (convert_ == nullptr) convert_ = ScalarConverter(plan_);
  }

  void Apply(LoadContext& context, absl::Span<const RowRef> rows, Columns in,
             RowSink& out) const override {
    const int in_shift = __builtin_ctzll(SizeOf(plan_.from));
    const size_t out_size = SizeOf(plan_.to);
    const auto jobs = context.arena().Array<RowToConvert>(rows.size());
    size_t job_count = 0;
    for (size_t row = 0; row < rows.size(); ++row) {
      if (out.failed(row)) continue;
      const Cell cell = in[0][row];
      const auto count = static_cast<uint32_t>(cell.size >> in_shift);
      jobs[job_count++] = {cell.data, out.Allocate(row, 0, count * out_size),
                           count};
    }
    convert_(plan_, jobs.first(job_count));
  }

  std::optional<size_t> LengthSource(size_t /*output*/) const override {
    return conversion_.channels_first ? std::nullopt : std::optional<size_t>(0);
  }

 private:
  Conversion conversion_;
  ConvertPlan plan_;
  ConvertRows convert_;
};

}  // namespace

absl::StatusOr<LoaderPtr> MakeConvertLoader(LoaderPtr input,
                                            const Conversion& conversion) {
  return MakeTransformLoader(std::move(input), {conversion.feature},
                             {conversion.output},
                             std::make_unique<ConvertTransform>(conversion));
}

}  // namespace isofeed::internal
