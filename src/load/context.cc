#include "src/load/context.h"

#include <algorithm>

#include "src/order/identity.h"

namespace isofeed::internal {

void LoadContext::Start(uint64_t seed, uint64_t epoch,
                        absl::Span<const uint64_t> leaf_ids, size_t rows) {
  arena_.Reset();
  seed_ = seed;
  epoch_ = epoch;
  leaf_ids_ = leaf_ids;
  used_random_ = false;
  failed_.assign(rows, 0);
  errors_.clear();
  document_errors_.clear();
  lengths_only_ = false;
}

uint32_t LoadContext::AddRows(size_t count) {
  failed_.resize(failed_.size() + count);
  return failed_.size() - count;
}

std::vector<std::pair<uint32_t, absl::Status>> LoadContext::TakeErrorsFrom(
    uint32_t first_id) {
  const auto first = std::stable_partition(
      errors_.begin(), errors_.end(),
      [&](const auto& error) { return error.first < first_id; });
  std::vector<std::pair<uint32_t, absl::Status>> taken(first, errors_.end());
  errors_.erase(first, errors_.end());
  for (const auto& [id, status] : taken) failed_[id] = 0;
  return taken;
}

const absl::Status& LoadContext::ErrorOf(uint32_t id) const {
  return std::find_if(errors_.begin(), errors_.end(),
                      [&](const auto& error) { return error.first == id; })
      ->second;
}

Cell* LoadContext::NewColumn(size_t rows) {
  const auto cells = arena_.Array<Cell>(rows);
  std::fill(cells.begin(), cells.end(), Cell{nullptr, Cell::kUnwritten});
  return cells.data();
}

uint64_t LoadContext::Identity(const RowRef& row) const {
  return RowIdentity({row.pieces, row.piece_count}, leaf_ids_);
}

uint64_t LoadContext::RandomKey(uint64_t stage_id) const {
  return StageKey(seed_, stage_id, epoch_, /*pass=*/0);
}

void LoadContext::Fail(uint32_t id, absl::Status status) {
  if (failed(id)) return;
  failed_[id] = 1;
  errors_.emplace_back(id, std::move(status));
}

const absl::Status& LeftOutOnPurpose() {
  static const auto& status = *new absl::Status(
      absl::AlreadyExistsError("isofeed left this row out on purpose"));
  return status;
}

}  // namespace isofeed::internal
