#include <algorithm>
#include <utility>

#include "src/base/group.h"
#include "src/load/loaders.h"

namespace isofeed::internal {

namespace {

class BranchLoader final : public Loader {
 public:
  explicit BranchLoader(std::vector<LoaderBranch> branches)
      : Loader(branches[0].loader->schema()),
        branches_(std::move(branches)),
        first_leaf_(branches_[0].first_leaf) {
    for (uint32_t i = 0; i < branches_.size(); ++i)
      branch_of_leaf_.resize(branches_[i].end_leaf - first_leaf_, i);
  }

  void Load(LoadContext& context, absl::Span<const RowRef> rows,
            Columns columns) const override {
    if (rows.empty()) {
      for (const LoaderBranch& branch : branches_)
        branch.loader->Load(context, rows, columns);
      return;
    }
    Arena& arena = context.arena();
    const auto keys = arena.Array<uint32_t>(rows.size());
    for (size_t i = 0; i < rows.size(); ++i)
      keys[i] = branch_of_leaf_[rows[i].pieces->leaf - first_leaf_];
    const auto groups = GroupByKey(keys, branches_.size(), arena);
    if (groups.size() == 1)
      return branches_[groups[0].key].loader->Load(context, rows, columns);

    const auto own_rows = arena.Array<RowRef>(rows.size());
    const auto own_columns = arena.Array<Cell*>(columns.size());
    for (size_t f = 0; f < columns.size(); ++f)
      own_columns[f] = columns[f] == nullptr
                           ? nullptr
                           : arena.Array<Cell>(rows.size()).data();
    for (const auto& [key, members] : groups) {
      for (size_t i = 0; i < members.size(); ++i)
        own_rows[i] = rows[members[i]];
      for (size_t f = 0; f < columns.size(); ++f) {
        for (size_t i = 0; columns[f] != nullptr && i < members.size(); ++i)
          own_columns[f][i] = columns[f][members[i]];
      }
      branches_[key].loader->Load(context, own_rows.first(members.size()),
                                  own_columns);
      for (size_t f = 0; f < columns.size(); ++f) {
        for (size_t i = 0; columns[f] != nullptr && i < members.size(); ++i)
          columns[f][members[i]] = own_columns[f][i];
      }
    }
  }

  std::optional<Origin> OriginOf(size_t feature, uint32_t leaf) const override {
    if (leaf - first_leaf_ >= branch_of_leaf_.size()) return std::nullopt;
    return branches_[branch_of_leaf_[leaf - first_leaf_]].loader->OriginOf(
        feature, leaf);
  }

  bool BorrowsAll(size_t feature) const override {
    return std::all_of(branches_.begin(), branches_.end(),
                       [&](const LoaderBranch& branch) {
                         return branch.loader->BorrowsAll(feature);
                       });
  }

  std::vector<const DeviceStage*> DeviceStagesOf(
      size_t feature) const override {
    std::vector<const DeviceStage*> stages;
    for (const LoaderBranch& branch : branches_) {
      for (const DeviceStage* stage : branch.loader->DeviceStagesOf(feature))
        stages.push_back(stage);
    }
    return stages;
  }

 private:
  std::vector<LoaderBranch> branches_;
  uint32_t first_leaf_;
  std::vector<uint32_t> branch_of_leaf_;
};

}  // namespace

LoaderPtr MakeBranchLoader(std::vector<LoaderBranch> branches) {
  if (branches.size() == 1) return branches[0].loader;
  return std::make_shared<BranchLoader>(std::move(branches));
}

}  // namespace isofeed::internal
