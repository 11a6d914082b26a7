#include "src/prepare/filter_loader.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "src/base/features.h"

namespace isofeed::internal {
namespace {

class FilterLoader final : public Loader {
 public:
  FilterLoader(LoaderPtr input, std::vector<size_t> features, Measure verdict)
      : Loader(input->schema()),
        input_(std::move(input)),
        features_(std::move(features)),
        tested_(Subschema(schema(), features_)),
        verdict_(std::move(verdict)) {}

  void Load(LoadContext& context, absl::Span<const RowRef> rows,
            Columns columns) const override {
    const auto loaded = context.arena().Array<Cell*>(columns.size());
    std::copy(columns.begin(), columns.end(), loaded.begin());
    const auto tested = context.arena().Array<Cell*>(features_.size());
    for (size_t i = 0; i < features_.size(); ++i) {
      Cell*& column = loaded[features_[i]];
      if (column == nullptr) column = context.NewColumn(rows.size());
      tested[i] = column;
    }
    input_->Load(context, rows, loaded);
    for (size_t row = 0; row < rows.size(); ++row) {
      if (context.failed(rows[row].id)) continue;
      const absl::StatusOr<uint32_t> kept =
          verdict_(tested_, tested, row, context.arena());
      if (kept.value_or(0) == 0)
        context.Fail(rows[row].id,
                     kept.ok() ? LeftOutOnPurpose() : kept.status());
    }
  }

  std::optional<Origin> OriginOf(size_t /*feature*/,
                                 uint32_t /*leaf*/) const override {
    return std::nullopt;
  }

 private:
  LoaderPtr input_;
  std::vector<size_t> features_;
  Schema tested_;
  Measure verdict_;
};

}  // namespace

LoaderPtr MakeFilterLoader(LoaderPtr input, std::vector<size_t> features,
                           Measure verdict) {
  return std::make_shared<FilterLoader>(std::move(input), std::move(features),
                                        std::move(verdict));
}

}  // namespace isofeed::internal
