#include <utility>

#include "src/base/features.h"
#include "src/base/status.h"
#include "src/load/prefetch.h"
#include "src/load/transform.h"
#include "src/transforms/conversion.h"
#include "src/transforms/convert_row.h"

namespace isofeed::internal {

namespace {

// A longer row would leave the cache again before its turn.
constexpr size_t kLongestRowAhead = size_t{32} << 10;

class ConvertTransform final : public Transform {
 public:
  explicit ConvertTransform(Conversion conversion)
      : conversion_(std::move(conversion)),
        plan_(conversion_.Plan()),
        convert_(VectorConverter(plan_)) {
    if (convert_ == nullptr) convert_ = ScalarConverter(plan_);
  }

  void Apply(LoadContext& /*context*/, absl::Span<const RowRef> rows,
             Columns in, RowSink& out) const override {
    const int in_shift = __builtin_ctzll(SizeOf(plan_.from));
    const size_t out_size = SizeOf(plan_.to);
    for (size_t row = 0; row < rows.size(); ++row) {
      if (out.failed(row)) continue;
      const Cell cell = in[0][row];
      const std::byte* later =
          cell.size > kLongestRowAhead
              ? nullptr
              : RowAhead(in[0], row, rows.size(), cell.size);
      const size_t count = cell.size >> in_shift;
      convert_(plan_, cell.data, out.Allocate(row, 0, count * out_size), count,
               later == nullptr ? cell.data : later);
    }
  }

  bool keeps_lengths() const override { return !conversion_.channels_first; }

 private:
  Conversion conversion_;
  ConvertPlan plan_;
  ConvertRow convert_;
};

}  // namespace

absl::StatusOr<LoaderPtr> MakeConvertLoader(LoaderPtr input,
                                            const Conversion& conversion) {
  return MakeTransformLoader(std::move(input), {conversion.feature},
                             {conversion.output},
                             std::make_unique<ConvertTransform>(conversion));
}

}  // namespace isofeed::internal
