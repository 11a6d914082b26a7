#include "src/deliver/chunk_loader.h"

#include <algorithm>
#include <cstring>

#include "src/base/float_mode.h"
#include "src/base/status.h"
#include "src/deliver/host_copy.h"
#include "src/deliver/pair_mixer.h"
#include "src/deliver/pinned_copy.h"
#include "src/load/content_hash.h"
#include "src/load/piece_loaders.h"

namespace isofeed::internal {

namespace {

// The index in plan.rows of a slice's row.
size_t PlanIndex(const BatchSlice& slice, size_t row) {
  return slice.first_row - slice.slot->plan.first_row + row;
}

// Where a fixed or padded feature of a slice's row belongs.
std::byte* PlaceOf(const BatchSlice& slice, size_t feature, size_t row) {
  const BatchSlice::Place& place = slice.places[feature];
  return slice.host + place.offset + row * place.row_bytes;
}

// A GPU hashes its own batches.
bool HashesOnHost(const BatchSlice& slice) {
  return slice.slot->format->content_checksum && !slice.device.is_cuda();
}

Checksum ContentOf(const BatchSlice& slice, size_t feature, size_t row,
                   Cell cell) {
  const StepPlan& plan = slice.slot->plan;
  return ContentTerm(plan.epoch, plan.position + slice.first_row + row, feature,
                     cell.size, SumWordsOnHost(cell.data, cell.size));
}

// A ring of middling batches stays in the shared cache. A larger one does not
// fit, and small batches would be in the cores' own caches, which a GPU reads
// slowly.
bool BypassesCache(size_t batch_bytes) {
  return batch_bytes < (size_t{1} << 20) || batch_bytes > (size_t{48} << 20);
}

}  // namespace

void ChunkLoader::Blank(BatchSlice& slice, size_t begin, size_t end) {
  if (begin == end) return;
  std::memset(slice.host + begin, 0, end - begin);
  for (size_t feature = 0; feature < slice.places.size(); ++feature) {
    const std::string& value = slice.slot->format->columns[feature].blank_value;
    FillWith(PlaceOf(slice, feature, begin), PlaceOf(slice, feature, end),
             value.empty() ? std::string(1, 0) : value);
  }
}

bool ChunkLoader::LoadDense(BatchSlice& slice, size_t begin, size_t end,
                            Arena& arena) const {
  Slot& slot = *slice.slot;
  if (!slot.plan.rows.one_piece_each() || !screen_.passes_all() ||
      pipeline_.pair_mixing)
    return false;
  const auto columns = arena.Array<std::byte*>(slice.places.size());
  for (size_t feature = 0; feature < columns.size(); ++feature) {
    const ColumnFormat& column = slot.format->columns[feature];
    if (column.kind != ColumnFormat::Kind::kFixed || column.gpu_gathers())
      return false;
    columns[feature] = PlaceOf(slice, feature, begin);
  }
  if (!loader_->LoadDense(
          slot.plan.rows.pieces().subspan(PlanIndex(slice, begin), end - begin),
          columns))
    return false;
  if (!HashesOnHost(slice)) return true;
  Checksum content;
  for (size_t feature = 0; feature < columns.size(); ++feature) {
    for (size_t row = begin; row < end; ++row)
      content += ContentOf(
          slice, feature, row,
          {PlaceOf(slice, feature, row), slice.places[feature].row_bytes});
  }
  const std::lock_guard lock(slot.mutex);
  slice.tally.content += content;
  return true;
}

absl::Span<RowRef> ChunkLoader::RowsToLoad(BatchSlice& slice, size_t begin,
                                           size_t end,
                                           LoadContext& context) const {
  const Rows& planned = slice.slot->plan.rows;
  const size_t first = PlanIndex(slice, begin);
  const auto rows = context.arena().Array<RowRef>(end - begin);
  if (planned.one_piece_each() && screen_.passes_all()) {
    const Piece* pieces = &planned.pieces()[first];
    for (uint32_t id = 0; id < rows.size(); ++id)
      rows[id] = {pieces + id, 1, id};
    return rows;
  }
  size_t count = 0;
  for (uint32_t id = 0; id < rows.size(); ++id) {
    const auto pieces = planned[first + id];
    if (absl::Status status =
            screen_.passes_all()
                ? absl::OkStatus()
                : screen_.CheckRow(pieces, /*may_read=*/loader_ != nullptr);
        !status.ok()) {
      context.Fail(id, std::move(status));
    } else {
      rows[count++] = {pieces.data(), static_cast<uint32_t>(pieces.size()), id};
    }
  }
  return rows.first(count);
}

void ChunkLoader::PlaceColumn(BatchSlice& slice, size_t feature, size_t begin,
                              absl::Span<const RowRef> rows, Cell* cells,
                              const LoadContext& context) const {
  const ColumnFormat& column = slice.slot->format->columns[feature];
  const size_t row_bytes = slice.places[feature].row_bytes;
  std::byte* base = PlaceOf(slice, feature, begin);
  for (size_t i = 0; context.any_failed() && i < rows.size(); ++i) {
    if (context.failed(rows[i].id)) cells[i] = {nullptr, 0};
  }
  if (column.kind == ColumnFormat::Kind::kRagged) {
    Cell* kept = &slice.slot->ragged_cells[feature][PlanIndex(slice, begin)];
    for (size_t i = 0; i < rows.size(); ++i) kept[rows[i].id] = cells[i];
  } else if (column.gpu_gathers()) {
    for (size_t i = 0; i < rows.size(); ++i) {
      if (cells[i].data == nullptr) continue;
      reinterpret_cast<uint64_t*>(base)[rows[i].id] =
          column.gather == ColumnFormat::Gather::kFromPinned
              ? reinterpret_cast<uintptr_t>(cells[i].data)
              : resident_.OffsetOf(cells[i].data);
    }
  } else if (slice.device.is_cuda() && row_bytes >= kLongRowBytes) {
    const auto gather = BypassesCache(slice.bytes) ? GatherToPinned<true>
                                                   : GatherToPinned<false>;
    gather(base, row_bytes, rows, cells);
  } else {
    GatherOnHost(base, row_bytes, rows, cells);
  }
}

void ChunkLoader::Load(BatchSlice& slice, size_t begin, size_t end,
                       LoadContext& context, Offload* offload) const {
  Slot& slot = *slice.slot;
  const BatchFormat& format = *slot.format;
  const StandardFloatMode mode;
  const StageTimer timer(stage_totals_, "batch");
  std::memset(slice.host + begin, 1, end - begin);
  if (loader_ == nullptr && screen_.passes_all()) return;
  context.Start(seed_, slot.plan.epoch, pipeline_.leaf_ids, end - begin);
  if (LoadDense(slice, begin, end, context.arena())) return;
  context.setting() = {.documents = &documents_,
                       .screen = screen_.passes_all() ? nullptr : &screen_,
                       .masks_bad_records = pipeline_.bad_record_limit > 0,
                       .offload = offload,
                       .stage_totals = stage_totals_};
  context.set_padded_lengths(slot.plan.padded_lengths);
  const absl::Span<const RowRef> rows = RowsToLoad(slice, begin, end, context);

  const auto columns = context.arena().Array<Cell*>(format.columns.size());
  for (size_t feature = 0; feature < columns.size(); ++feature) {
    const ColumnFormat& column = format.columns[feature];
    if (column.kind == ColumnFormat::Kind::kRagged || column.gpu_gathers()) {
      columns[feature] = context.NewColumn(rows.size());
      continue;
    }
    const size_t row_bytes = slice.places[feature].row_bytes;
    std::byte* base = PlaceOf(slice, feature, begin);
    Cell* cells = columns[feature] =
        context.arena().Array<Cell>(rows.size()).data();
    for (size_t i = 0; i < rows.size(); ++i)
      cells[i] = {base + rows[i].id * row_bytes, Cell::kUnwritten};
  }
  if (loader_ != nullptr && !rows.empty())
    loader_->Load(context, rows, columns);

  for (size_t feature = 0; feature < columns.size(); ++feature)
    PlaceColumn(slice, feature, begin, rows, columns[feature], context);
  if (!format.mixed_features.empty())
    PairMixer(pipeline_, screen_, seed_, slice, context).Mix(begin, end);

  Tally tally = {.masked = context.errors().size()};
  for (size_t feature = 0; HashesOnHost(slice) && feature < columns.size();
       ++feature) {
    // A borrowed cell still points at the source, where nothing was mixed.
    const bool is_mixed = slice.places[feature].partners_offset != 0;
    for (size_t i = 0; i < rows.size(); ++i) {
      if (context.failed(rows[i].id)) continue;
      const size_t row = begin + rows[i].id;
      Cell cell = columns[feature][i];
      if (is_mixed) cell.data = PlaceOf(slice, feature, row);
      tally.content += ContentOf(slice, feature, row, cell);
    }
  }
  if (tally == Tally{} && context.document_errors().empty()) return;
  const std::lock_guard lock(slot.mutex);
  slice.tally += tally;
  for (auto& [id, status] : context.errors()) {
    Blank(slice, begin + id, begin + id + 1);
    if (status != LeftOutOnPurpose())
      slot.row_errors.push_back(
          {PlanIndex(slice, begin + id), std::move(status)});
  }
  for (auto& [id, document, status] : context.document_errors())
    slot.row_errors.push_back(
        {PlanIndex(slice, begin + id), std::move(status), document});
}

std::vector<FeatureSet> ChunkLoader::NeededFeatures() const {
  std::map<const RecordSource*, FeatureSet> needs;
  if (loader_ != nullptr) {
    LoadContext context;
    context.Start(seed_, 0, pipeline_.leaf_ids, 0);
    context.setting().needs = &needs;
    const auto columns = context.arena().Array<Cell*>(loader_->schema().size());
    for (Cell*& column : columns) column = context.NewColumn(1);
    loader_->Load(context, {}, columns);
  }
  std::vector<FeatureSet> features;
  features.reserve(pipeline_.sources.size());
  for (const auto& source : pipeline_.sources)
    features.push_back(needs[source.records.get()]);
  return features;
}

}  // namespace isofeed::internal
