#include "src/deliver/filler.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "src/base/features.h"
#include "src/base/group.h"
#include "src/base/status.h"
#include "src/deliver/cu_seqlens.h"
#include "src/deliver/gpu_lanes.h"
#include "src/order/identity.h"

namespace isofeed::internal {

namespace {

BatchFormat FormatOf(const CompiledPipeline& pipeline,
                     const FillerOptions& options) {
  BatchFormat format;
  format.leaf_sources = pipeline.leaf_sources;
  for (const auto& source : pipeline.sources)
    format.source_names.push_back(source.name);
  format.order_checksum = options.checksums != Checksums::kNone;
  if (!options.load_payloads) return format;
  format.content_checksum = options.checksums == Checksums::kOrderAndContent;
  format.schema = pipeline.loader->schema();
  if (pipeline.pair_mixing)
    format.mixed_features = pipeline.pair_mixing->features;
  format.has_cu_seqlens = pipeline.segments.has_value();
  const bool gpu = options.devices[0].is_cuda();
  for (const Feature& feature :
       (gpu ? pipeline.narrow_loader : pipeline.loader)->schema()) {
    format.columns.push_back(
        {.kind = feature.is_variable() ? ColumnFormat::Kind::kRagged
                                       : ColumnFormat::Kind::kFixed,
         .loaded_unit = UnitBytes(feature),
         .blank_value = pipeline.blank_values[format.columns.size()]});
  }
  for (size_t i = 0; i < pipeline.padded_features.size(); ++i) {
    format.columns[pipeline.padded_features[i]].kind =
        ColumnFormat::Kind::kPadded;
    format.columns[pipeline.padded_features[i]].pad_index = i;
  }
  if (gpu) {
    for (const Conversion& conversion : pipeline.last_conversions)
      format.columns[conversion.feature].conversion = conversion;
  }
  return format;
}

// Asks those of the step's sources that lie in files, until one passes. It asks
// all the pipeline's instead where those are fewer than the step's pieces.
template <typename Test>
bool AnySource(const CompiledPipeline& pipeline, const StepPlan& plan,
               const Test& test) {
  const auto& sources = pipeline.sources;
  const auto pieces = plan.rows.pieces();
  const bool all = sources.size() <= pieces.size();
  for (size_t i = 0; i < std::min(sources.size(), pieces.size()); ++i) {
    const StoredRecords* stored =
        sources[all ? i : pipeline.leaf_sources[pieces[i].leaf]]
            .records->stored();
    if (stored != nullptr && test(*stored)) return true;
  }
  return false;
}

constexpr char kLessMemory[] = "lower the batch size or the prefetch depth";

// Runs one phase of a slot that has not ended or failed.
template <typename Phase>
void Attempt(Slot& slot, const Phase& phase) {
  if (!slot.past_end && slot.status.ok())
    slot.status = WithMemoryFix(Guarded(phase), kLessMemory);
}

}  // namespace

Filler::Filler(std::shared_ptr<const CompiledPipeline> pipeline,
               std::unique_ptr<Steps> steps, FillerOptions options,
               BatchFormat format, ResidentImage resident)
    : pipeline_(std::move(pipeline)),
      steps_(std::move(steps)),
      options_(std::move(options)),
      format_(std::make_shared<BatchFormat>(std::move(format))),
      has_ragged_(std::any_of(format_->columns.begin(), format_->columns.end(),
                              [](const ColumnFormat& column) {
                                return column.kind ==
                                       ColumnFormat::Kind::kRagged;
                              })),
      resident_(std::move(resident)),
      chunks_(*pipeline_,
              !options_.load_payloads ? nullptr
              : uses_gpu()            ? pipeline_->narrow_loader
                                      : pipeline_->loader,
              resident_, options_.masked, options_.seed,
              options_.stage_totals.get()),
      needed_features_(chunks_.NeededFeatures()) {}

absl::StatusOr<std::unique_ptr<Filler>> Filler::Create(
    std::shared_ptr<const CompiledPipeline> pipeline,
    std::unique_ptr<Steps> steps, FillerOptions options) {
  BatchFormat format = FormatOf(*pipeline, options);
  const bool gpu = options.devices[0].is_cuda();
  ISOFEED_ASSIGN_OR_RETURN(
      format.device_columns,
      ChooseDeviceColumns(*pipeline, format, gpu, options.decode_on));
  ResidentImage resident =
      ResidentImage::Choose(*pipeline, ColumnFormat::Gather::kFromResident,
                            gpu ? options.resident_bytes : 0, format.columns);
  const ResidentImage pinned = ResidentImage::Choose(
      *pipeline, ColumnFormat::Gather::kFromPinned,
      gpu ? options.pinned_source_bytes : 0, format.columns);
  std::unique_ptr<Filler> filler(
      new Filler(std::move(pipeline), std::move(steps), std::move(options),
                 std::move(format), std::move(resident)));
  if (gpu) {
    ISOFEED_ASSIGN_OR_RETURN(
        filler->lanes_,
        MakeGpuLanes(filler->options_.devices, *filler->format_,
                     {filler->resident_, pinned, filler->pipeline_}));
  }
  while (filler->lanes_.size() < filler->options_.devices.size())
    filler->lanes_.push_back(MakeHostLane());
  if (filler->format_->device_columns.empty()) return filler;
  filler->device_share_ = std::make_unique<DeviceShare>(
      *filler->format_,
      RowsOf(filler->LocalReplica(0), filler->pipeline_->order.batch_size)
          .size(),
      filler->options_.decode_on);
  for (const auto& lane : filler->lanes_)
    ISOFEED_RETURN_IF_ERROR(filler->device_share_->Equip(*lane));
  return filler;
}

void Filler::StartLookAhead(std::unique_ptr<Steps> steps) {
  look_ahead_ = std::make_unique<LookAhead>(*pipeline_, needed_features_,
                                            std::move(steps));
}

Replica Filler::LocalReplica(size_t shard) const {
  return options_.replica.index == kAllReplicas
             ? Replica{static_cast<int>(shard), options_.replica.count}
             : options_.replica;
}

size_t Filler::SlotBytes() const {
  constexpr size_t kGuessedVariableBytes = 4096;
  size_t row_bytes = sizeof(Piece);
  for (const Feature& feature : format_->schema)
    row_bytes +=
        feature.is_variable() ? kGuessedVariableBytes : UnitBytes(feature);
  return row_bytes *
             RowsOf(options_.replica, pipeline_->order.batch_size).size() +
         1024 * lanes_.size();
}

absl::StatusOr<std::unique_ptr<Slot>> Filler::NewSlot() const {
  auto slot = std::make_unique<Slot>();
  slot->format = format_;
  slot->ragged_cells.resize(has_ragged_ ? format_->columns.size() : 0);
  slot->shards.resize(lanes_.size());
  for (size_t i = 0; i < lanes_.size(); ++i) {
    Shard& shard = slot->shards[i];
    shard.slot = slot.get();
    shard.replica = LocalReplica(i).index;
    shard.device = options_.devices[i];
    shard.rows = RowsOf(LocalReplica(i), pipeline_->order.batch_size).size();
    shard.LayOut(*format_, {});
    ISOFEED_ASSIGN_OR_RETURN(shard.staging, lanes_[i]->NewStaging());
    ISOFEED_RETURN_IF_ERROR(shard.staging->Reserve(shard, 0).status());
    if (device_share_ == nullptr) continue;
    shard.device_rows = std::make_unique<DeviceRows>();
    ISOFEED_RETURN_IF_ERROR(device_share_->Open(shard, /*again=*/false));
  }
  return slot;
}

void Filler::Plan(Slot& slot, WorkerScratch& scratch) const {
  const StageTimer timer(options_.stage_totals.get(), "order");
  slot.planning = Clock::now();
  slot.past_end = false;
  slot.status = absl::OkStatus();
  slot.reloading = false;
  Attempt(slot, [&]() -> absl::Status {
    ISOFEED_ASSIGN_OR_RETURN(
        const bool exists,
        steps_->Plan(slot.number, scratch.workspace, slot.plan));
    slot.past_end = !exists;
    return absl::OkStatus();
  });
  slot.acquiring = slot.loading = Clock::now();
}

size_t Filler::Open(Slot& slot, WorkerScratch& scratch) const {
  Attempt(slot, [&]() -> absl::Status {
    if (const Position first = pipeline_->first_loadable_step;
        options_.load_payloads &&
        Position{slot.plan.epoch, slot.plan.step} < first)
      return Refused("epoch ", slot.plan.epoch, ", step ", slot.plan.step,
                     " was packed to an earlier length of the history; start "
                     "at epoch ",
                     first.epoch, ", step ", first.step,
                     ", or read only the order");
    CountLeaves(*pipeline_, slot.plan.rows, slot.leaf_counts);
    // With a look-ahead, a file's first use must wait for that to open it.
    if (options_.load_payloads && !is_remote())
      ReadAhead(slot.plan, scratch.arena);
    return absl::OkStatus();
  });
  return OpenBuffers(slot);
}

size_t Filler::OpenBuffers(Slot& slot) const {
  slot.verdict = Slot::Verdict::kSettled;
  slot.row_errors.clear();
  slot.kept_count = 0;
  size_t rows = 0;
  Attempt(slot, [&]() -> absl::Status {
    for (Shard& shard : slot.shards) ISOFEED_RETURN_IF_ERROR(OpenShard(shard));
    for (size_t i = 0; i < slot.ragged_cells.size(); ++i) {
      if (format_->columns[i].kind == ColumnFormat::Kind::kRagged)
        slot.ragged_cells[i].assign(slot.plan.rows.size(), {nullptr, 0});
    }
    rows = slot.plan.rows.size();
    return absl::OkStatus();
  });
  if (uses_gpu()) slot.loading = Clock::now();
  return rows;
}

absl::Status Filler::OpenShard(Shard& shard) const {
  const StepPlan& plan = shard.slot->plan;
  const Replica replica = {shard.replica, options_.replica.count};
  const RowRange owned = RowsOf(replica, plan.batch_size);
  shard.first_row = owned.begin;
  shard.valid_rows = plan.ValidRowsOf(replica).size();
  shard.rows = pipeline_->order.remainder == Remainder::kPad ? owned.size()
                                                             : shard.valid_rows;
  shard.tally = {.elements = shard.valid_rows};
  if (format_->order_checksum && shard.valid_rows > 0) {
    const size_t first = shard.first_row - plan.first_row;
    shard.tally.order =
        OrderChecksum(plan.rows, first, first + shard.valid_rows, plan.epoch,
                      plan.position + shard.first_row, pipeline_->leaf_ids);
  }
  shard.LayOut(*format_, plan.padded_lengths);
  ISOFEED_RETURN_IF_ERROR(shard.staging->Acquire());
  ISOFEED_ASSIGN_OR_RETURN(shard.host, shard.staging->Reserve(shard, 0));
  ChunkLoader::Blank(shard, shard.valid_rows, shard.rows);
  if (device_share_ == nullptr) return absl::OkStatus();
  return device_share_->Open(shard, shard.slot->reloading);
}

void Filler::ReadAhead(const StepPlan& plan, Arena& arena) const {
  const auto& sources = pipeline_->sources;
  const auto pieces = plan.rows.pieces();
  if (!AnySource(*pipeline_, plan,
                 std::mem_fn(&StoredRecords::wants_read_ahead)))
    return;
  arena.Reset();
  const auto keys = arena.Array<uint32_t>(pieces.size());
  const auto own = arena.Array<Piece>(pieces.size());
  for (size_t i = 0; i < keys.size(); ++i)
    keys[i] = pipeline_->leaf_sources[pieces[i].leaf];
  for (const auto& [source, members] :
       GroupByKey(keys, sources.size(), arena)) {
    const StoredRecords* stored = sources[source].records->stored();
    if (stored == nullptr || !stored->wants_read_ahead() ||
        needed_features_[source].empty())
      continue;
    for (size_t i = 0; i < members.size(); ++i) own[i] = pieces[members[i]];
    stored->ReadAhead(own.first(members.size()), needed_features_[source]);
  }
}

absl::Status Filler::LoadRows(Slot& slot, size_t begin, size_t end,
                              int shortfall, WorkerScratch& scratch) const {
  for (uint64_t row = slot.plan.first_row + begin;
       row < slot.plan.first_row + end;) {
    const size_t owner =
        slot.shards.size() == 1
            ? 0
            : OwnerOf(row, slot.plan.batch_size, options_.replica.count);
    Shard& shard = slot.shards[owner];
    const uint64_t stop =
        std::min(slot.plan.first_row + end, shard.first_row + shard.valid_rows);
    LoadContext* context = &scratch.context;
    if (has_ragged_) {
      const std::lock_guard lock(slot.mutex);
      if (slot.kept_count == slot.kept_contexts.size())
        slot.kept_contexts.emplace_back();
      context = &slot.kept_contexts[slot.kept_count++];
    }
    // A pair is loaded by the chunk that has its first row in this shard.
    const auto place_of = [&](uint64_t edge) -> size_t {
      const bool splits_pair = !format_->mixed_features.empty() &&
                               edge % 2 == 1 && edge > shard.first_row;
      return std::min<size_t>(edge - shard.first_row + (splits_pair ? 1 : 0),
                              shard.valid_rows);
    };
    std::optional<DeviceRows::Chunk> offload;
    if (device_share_ != nullptr &&
        device_share_->TakesRows(*lanes_[owner], shortfall))
      offload.emplace(*shard.device_rows, place_of(row));
    if (place_of(row) < place_of(stop))
      chunks_.Load(shard, place_of(row), place_of(stop), *context,
                   offload ? &*offload : nullptr);
    row = stop;
  }
  return absl::OkStatus();
}

void Filler::Load(Slot& slot, size_t begin, size_t end, int shortfall,
                  WorkerScratch& scratch) const {
  const auto load = [&] {
    // Local sources beside the remote ones still want their hints.
    if (is_remote() && begin == 0 && end > 0)
      ReadAhead(slot.plan, scratch.arena);
    return LoadRows(slot, begin, end, shortfall, scratch);
  };
  absl::Status status = Guarded([&] {
    // The look-ahead is done with a step once it has been loaded.
    return is_remote() && begin < end && !slot.reloading
               ? look_ahead_->Load(slot.number, load)
               : load();
  });
  if (status.ok()) return;
  const std::lock_guard lock(slot.mutex);
  slot.row_errors.push_back({begin, WithMemoryFix(status, kLessMemory)});
}

absl::Status Filler::GatherRagged(Shard& shard) const {
  if (!has_ragged_) return absl::OkStatus();
  const StageTimer timer(options_.stage_totals.get(), "batch");
  const size_t keep = shard.bytes;
  const auto cells_of = [&](size_t feature) {
    const size_t first = shard.valid_rows == 0
                             ? 0
                             : shard.first_row - shard.slot->plan.first_row;
    return absl::MakeConstSpan(shard.slot->ragged_cells[feature])
        .subspan(first, shard.valid_rows);
  };
  for (size_t feature = 0; feature < shard.places.size(); ++feature) {
    const ColumnFormat& column = format_->columns[feature];
    if (column.kind != ColumnFormat::Kind::kRagged) continue;
    auto* offsets =
        reinterpret_cast<int64_t*>(shard.host + shard.places[feature].offset);
    size_t length = offsets[0] = 0;
    for (const Cell& cell : cells_of(feature))
      *++offsets = length += cell.size / column.loaded_unit;
    std::fill_n(offsets + 1, shard.rows - shard.valid_rows, length);
    shard.tensors[feature].shape[0] = length;
    shard.places[feature].values_offset = shard.bytes;
    shard.bytes = AlignUp(shard.bytes + length * column.loaded_unit);
  }
  const auto& segments = pipeline_->segments;
  if (segments) PlaceCuSeqlens(cells_of(segments->feature), shard);
  ISOFEED_ASSIGN_OR_RETURN(shard.host, shard.staging->Reserve(shard, keep));
  for (size_t feature = 0; feature < shard.places.size(); ++feature) {
    if (format_->columns[feature].kind != ColumnFormat::Kind::kRagged) continue;
    std::byte* next = shard.host + shard.places[feature].values_offset;
    for (const Cell& cell : cells_of(feature))
      next = std::copy_n(cell.data, cell.size, next);
  }
  return segments ? WriteCuSeqlens(cells_of(segments->feature),
                                   segments->row_length, shard)
                  : absl::OkStatus();
}

// Chunks end in any order, so the errors are put in row order first.
absl::Status Filler::FirstFatalError(Slot& slot) const {
  std::stable_sort(
      slot.row_errors.begin(), slot.row_errors.end(),
      [](const RowError& a, const RowError& b) { return a.index < b.index; });
  for (auto& [index, status, document] : slot.row_errors) {
    const absl::Span<const Piece> pieces =
        document ? absl::MakeConstSpan(&*document, 1) : slot.plan.rows[index];
    const auto& [name, records] = pipeline_->SourceOfLeaf(pieces[0].leaf);
    if (absl::IsDataLoss(status) && pieces.size() == 1 &&
        records->stored() != nullptr) {
      // A later stage, such as a decoder, does not know the record's file.
      const std::string place = records->stored()->Locate(pieces[0].record);
      if (!place.empty() && status.message().find(place) != 0)
        status = At(status, place);
    }
    status =
        At(status, "epoch ", slot.plan.epoch, ", step ", slot.plan.step,
           ", row ", slot.plan.first_row + index, " (record ", pieces[0].record,
           " of \"", name, pieces.size() > 1 ? "\" and others)" : "\")");
    if (!absl::IsDataLoss(status)) return status;
    if (pipeline_->bad_record_limit == 0)
      return Damaged(status.message(),
                     " (a mask_bad_records stage would mask such rows)");
  }
  return absl::OkStatus();
}

absl::Status Filler::ConfirmReads(const StepPlan& plan) const {
  absl::Status status;
  if (options_.load_payloads)
    AnySource(*pipeline_, plan, [&](const StoredRecords& stored) {
      return !(status = stored.ConfirmReads(/*thorough=*/false)).ok();
    });
  return status;
}

// A row's first error is the one that counts, and so is a step's. Where another
// has been found, a row that was left to the device might have failed earlier.
bool Filler::NeedsCpuVerdicts(Slot& slot) const {
  bool needed = false;
  for (Shard& shard : slot.shards) {
    device_share_->Observe(shard);
    needed |= slot.status.ok() ? shard.device_rows->HoldBackMasked(shard)
                               : shard.device_rows->HoldBackAll();
  }
  return needed;
}

void Filler::Finish(Slot& slot) const {
  const bool may_have_jobs =
      device_share_ != nullptr && !slot.past_end && slot.status.ok();
  Attempt(slot, [&]() -> absl::Status {
    ISOFEED_RETURN_IF_ERROR(FirstFatalError(slot));
    for (Shard& shard : slot.shards)
      ISOFEED_RETURN_IF_ERROR(GatherRagged(shard));
    ISOFEED_RETURN_IF_ERROR(ConfirmReads(slot.plan));
    return absl::OkStatus();
  });
  if (is_remote() && !slot.past_end && slot.status.ok() && !slot.reloading)
    look_ahead_->Retire(slot.number);
  slot.submitting = uses_gpu() ? Clock::now() : Clock::time_point::max();
  if (may_have_jobs && NeedsCpuVerdicts(slot)) {
    slot.verdict = Slot::Verdict::kReload;
    return;
  }
  for (Shard& shard : slot.shards)
    Attempt(slot, [&] { return shard.staging->Submit(shard); });
  if (may_have_jobs && slot.status.ok() &&
      std::ranges::any_of(slot.shards, &Shard::device_jobs))
    slot.verdict = Slot::Verdict::kAwaited;
}

size_t Filler::Settle(Slot& slot, bool wait) const {
  if (slot.verdict == Slot::Verdict::kAwaited) {
    bool refused = false;
    for (Shard& shard : slot.shards) {
      if (shard.device_jobs() == 0) continue;
      const absl::StatusOr<bool> answered = shard.staging->HasAnswered(wait);
      if (answered.ok() && !*answered) return 0;
      slot.status.Update(answered.status());
      refused |= answered.ok() && shard.device_rows->HoldBackRefused();
    }
    slot.verdict = Slot::Verdict::kSettled;
    if (!refused || !slot.status.ok()) return 0;
  }
  slot.status = absl::OkStatus();
  slot.reloading = true;
  return OpenBuffers(slot);
}

}  // namespace isofeed::internal
