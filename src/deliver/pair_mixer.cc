#include "src/deliver/pair_mixer.h"

#include <cstring>

#include "src/base/features.h"
#include "src/base/status.h"
#include "src/order/identity.h"

namespace isofeed::internal {

absl::Span<const Piece> PairMixer::PiecesOf(uint64_t row) const {
  if (row - plan_.first_row < plan_.rows.size())
    return plan_.rows[row - plan_.first_row];
  const Rows& partner =
      row < plan_.first_row ? plan_.partner_before : plan_.partner_after;
  return partner.size() == 0 ? absl::Span<const Piece>() : partner[0];
}

std::byte* PairMixer::CellOf(uint64_t row, size_t feature) const {
  const BatchSlice::Place& place = slice_.places[feature];
  const size_t bytes = UnitBytes(slice_.slot->format->schema[feature]);
  if (IsOwn(row))
    return slice_.host + place.offset + (row - slice_.first_row) * bytes;
  return slice_.host + place.partners_offset +
         (row < slice_.first_row ? 0 : bytes);
}

// It loads every feature, so that the row is bad here if it is on its own
// replica.
absl::Status PairMixer::LoadPartner(uint64_t row) {
  const absl::Span<const Piece> pieces = PiecesOf(row);
  if (pieces.empty())
    return Refused("mix_pairs needs row ", row,
                   ", which one replica's recording does not hold; merge the "
                   "replicas' recordings");
  if (!screen_.passes_all())
    ISOFEED_RETURN_IF_ERROR(screen_.CheckRow(pieces, /*may_read=*/true));
  LoadContext context;
  context.Start(seed_, plan_.epoch, pipeline_.leaf_ids, 1);
  context.setting() = context_.setting();
  context.setting().offload = nullptr;
  context.set_padded_lengths(plan_.padded_lengths);
  const auto columns = context.arena().Array<Cell*>(slice_.places.size());
  for (Cell*& column : columns) column = context.NewColumn(1);
  const RowRef ref = {pieces.data(), static_cast<uint32_t>(pieces.size()), 0};
  pipeline_.loader->Load(context, {&ref, 1}, columns);
  if (context.failed(0)) return context.ErrorOf(0);
  for (const MixedFeature& mixed : pipeline_.pair_mixing->features)
    std::memcpy(CellOf(row, mixed.index), columns[mixed.index]->data,
                columns[mixed.index]->size);
  return absl::OkStatus();
}

void PairMixer::Mix(size_t begin, size_t end) {
  const PairMixing& mixing = *pipeline_.pair_mixing;
  const uint64_t chunk_start = slice_.first_row + begin;
  auto* const draws =
      reinterpret_cast<PairDraw*>(slice_.host + slice_.draws_offset);
  for (uint64_t first = chunk_start / 2 * 2; first < slice_.first_row + end;
       first += 2) {
    const uint64_t second = first + 1;
    PairDraw& draw = draws[first / 2 - slice_.first_row / 2] = {};
    const auto has_failed = [&](uint64_t row) {
      return IsOwn(row) && context_.failed(row - chunk_start);
    };
    if (second == plan_.valid_rows || has_failed(first) || has_failed(second))
      continue;
    if (!IsOwn(first) || !IsOwn(second)) {
      const absl::Status status = LoadPartner(IsOwn(first) ? second : first);
      if (absl::IsDataLoss(status) || status == LeftOutOnPurpose()) continue;
      if (!status.ok()) {
        context_.Fail((IsOwn(first) ? first : second) - chunk_start,
                      At(status, "its partner"));
        continue;
      }
    }
    const uint64_t identity =
        Mix64(RowIdentity(PiecesOf(first), pipeline_.leaf_ids)) +
        RowIdentity(PiecesOf(second), pipeline_.leaf_ids);
    draw = mixing.Draw(Rng(context_.RandomKey(mixing.stage_id), identity));
    if (slice_.device.is_cuda()) continue;
    for (const MixedFeature& mixed : mixing.features)
      MixPair(mixed, draw, CellOf(first, mixed.index),
              CellOf(second, mixed.index), {});
  }
}

}  // namespace isofeed::internal
