#include <algorithm>
#include <utility>

#include "src/load/loaders.h"

namespace isofeed::internal {

namespace {

class SelectLoader final : public Loader {
 public:
  SelectLoader(LoaderPtr input, std::vector<size_t> features, Schema schema)
      : Loader(std::move(schema)),
        input_(std::move(input)),
        features_(std::move(features)) {}

  void Load(LoadContext& context, absl::Span<const RowRef> rows,
            Columns columns) const override {
    const auto loaded = context.arena().Array<Cell*>(input_->schema().size());
    std::fill(loaded.begin(), loaded.end(), nullptr);
    for (size_t i = 0; i < features_.size(); ++i)
      loaded[features_[i]] = columns[i];
    input_->Load(context, rows, loaded);
  }

  std::optional<Origin> OriginOf(size_t feature, uint32_t leaf) const override {
    return input_->OriginOf(features_[feature], leaf);
  }

  bool BorrowsAll(size_t feature) const override {
    return input_->BorrowsAll(features_[feature]);
  }

  std::vector<const DeviceStage*> DeviceStagesOf(
      size_t feature) const override {
    return input_->DeviceStagesOf(features_[feature]);
  }

 private:
  LoaderPtr input_;
  std::vector<size_t> features_;
};

}  // namespace

LoaderPtr MakeSelectLoader(LoaderPtr input, std::vector<size_t> features,
                           Schema schema) {
  return std::make_shared<SelectLoader>(std::move(input), std::move(features),
                                        std::move(schema));
}

}  // namespace isofeed::internal
