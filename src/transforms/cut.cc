#include "src/transforms/cut.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "src/load/transform.h"

namespace isofeed::internal {

namespace {

class CutTransform final : public Transform {
 public:
  explicit CutTransform(ContextParallelOptions cut) : cut_(cut) {}

  void Apply(LoadContext& /*context*/, absl::Span<const RowRef> rows,
             Columns in, RowSink& out) const override {
    for (size_t row = 0; row < rows.size(); ++row) {
      if (out.failed(row)) continue;
      const auto [data, size] = in[0][row];
      if (!cut_.zigzag) {
        out.PutWarm(row, 0, data, size);
        continue;
      }
      const size_t chunk = size / cut_.parts / 2;
      std::byte* next = out.Allocate(row, 0, size);
      for (size_t part = 0; part < cut_.parts; ++part) {
        next = std::copy_n(data + part * chunk, chunk, next);
        next = std::copy_n(data + size - (part + 1) * chunk, chunk, next);
      }
    }
  }

 private:
  ContextParallelOptions cut_;
};

}  // namespace

absl::StatusOr<LoaderPtr> MakeCutLoader(LoaderPtr input, size_t feature,
                                        ContextParallelOptions cut) {
  Feature output = input->schema()[feature];
  output.shape[0] /= cut.parts;
  output.shape.insert(output.shape.begin(), cut.parts);
  return MakeTransformLoader(std::move(input), {feature}, {std::move(output)},
                             std::make_unique<CutTransform>(cut));
}

}  // namespace isofeed::internal
