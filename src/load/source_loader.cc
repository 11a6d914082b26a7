#include <utility>

#include "src/load/loaders.h"

namespace isofeed::internal {

namespace {

class SourceLoader final : public Loader {
 public:
  SourceLoader(std::shared_ptr<const RecordSource> source, uint32_t leaf)
      : Loader(source->schema()), source_(std::move(source)), leaf_(leaf) {}

  void Load(LoadContext& context, absl::Span<const RowRef> rows,
            Columns columns) const override {
    if (!AnyWanted(columns)) return;
    if (auto* needs = context.setting().needs) {
      FeatureSet& features = (*needs)[source_.get()];
      features.resize(columns.size());
      for (size_t f = 0; f < columns.size(); ++f)
        features[f] = features[f] || columns[f] != nullptr;
    }
    if (rows.empty()) return;
    const auto records = context.arena().Array<uint64_t>(rows.size());
    for (size_t i = 0; i < rows.size(); ++i)
      records[i] = rows[i].pieces->record;
    RowSink sink(context, schema(), rows, columns);
    source_->Read(records, sink);
  }

  bool LoadDense(absl::Span<const Piece> rows,
                 absl::Span<std::byte* const> columns) const override {
    return source_->ReadDense(rows, columns);
  }

  std::optional<Origin> OriginOf(size_t feature, uint32_t leaf) const override {
    if (leaf != leaf_) return std::nullopt;
    return Origin{source_.get(), feature};
  }

  bool BorrowsAll(size_t /*feature*/) const override { return true; }

 private:
  std::shared_ptr<const RecordSource> source_;
  uint32_t leaf_;
};

}  // namespace

LoaderPtr MakeSourceLoader(std::shared_ptr<const RecordSource> source,
                           uint32_t leaf) {
  return std::make_shared<SourceLoader>(std::move(source), leaf);
}

}  // namespace isofeed::internal
