#include <utility>

#include "src/load/loaders.h"

namespace isofeed::internal {

namespace {

class ZipLoader final : public Loader {
 public:
  ZipLoader(std::vector<LoaderBranch> branches, Schema schema)
      : Loader(std::move(schema)), branches_(std::move(branches)) {}

  void Load(LoadContext& context, absl::Span<const RowRef> rows,
            Columns columns) const override {
    const auto parts = context.arena().Array<RowRef>(rows.size());
    for (size_t i = 0; i < rows.size(); ++i)
      parts[i] = {rows[i].pieces, 0, rows[i].id};
    for (const LoaderBranch& branch : branches_) {
      // A branch's pieces follow those of the branch before it.
      for (size_t i = 0; i < rows.size(); ++i) {
        RowRef& part = parts[i];
        part.pieces += std::exchange(part.piece_count, 0);
        const Piece* end = rows[i].pieces + rows[i].piece_count;
        while (part.pieces + part.piece_count < end &&
               part.pieces[part.piece_count].leaf < branch.end_leaf)
          ++part.piece_count;
      }
      const size_t width = branch.loader->schema().size();
      branch.loader->Load(context, parts, columns.first(width));
      columns.remove_prefix(width);
    }
  }

  std::optional<Origin> OriginOf(size_t feature, uint32_t leaf) const override {
    const auto [loader, own_feature] = OwnerOfFeature(feature);
    return loader->OriginOf(own_feature, leaf);
  }

  bool BorrowsAll(size_t feature) const override {
    const auto [loader, own_feature] = OwnerOfFeature(feature);
    return loader->BorrowsAll(own_feature);
  }

  std::vector<const DeviceStage*> DeviceStagesOf(
      size_t feature) const override {
    const auto [loader, own_feature] = OwnerOfFeature(feature);
    return loader->DeviceStagesOf(own_feature);
  }

 private:
  std::pair<const Loader*, size_t> OwnerOfFeature(size_t feature) const {
    auto branch = branches_.begin();
    for (; feature >= branch->loader->schema().size(); ++branch)
      feature -= branch->loader->schema().size();
    return {branch->loader.get(), feature};
  }

  std::vector<LoaderBranch> branches_;
};

}  // namespace

LoaderPtr MakeZipLoader(std::vector<LoaderBranch> branches, Schema schema) {
  return std::make_shared<ZipLoader>(std::move(branches), std::move(schema));
}

}  // namespace isofeed::internal
