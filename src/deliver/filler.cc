#include "src/deliver/filler.h"

#include <algorithm>
#include <utility>

#include "src/base/features.h"
#include "src/base/status.h"
#include "src/deliver/choose_format.h"
#include "src/deliver/gpu_routes.h"
#include "src/deliver/ragged_features.h"
#include "src/deliver/row_errors.h"
#include "src/deliver/step_files.h"
#include "src/order/identity.h"

namespace isofeed::internal {

namespace {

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
  const bool gpu = options.devices[0].is_cuda();
  BatchFormat format =
      FormatOf(*pipeline, options.load_payloads, options.checksums, gpu);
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
        filler->routes_,
        MakeGpuRoutes(filler->options_.devices, *filler->format_,
                      {filler->resident_, pinned, filler->pipeline_}));
  }
  while (filler->routes_.size() < filler->options_.devices.size())
    filler->routes_.push_back(MakeHostRoute());
  if (filler->format_->device_columns.empty()) return filler;
  filler->device_share_ = std::make_unique<DeviceShare>(
      *filler->format_,
      RowsOf(filler->LocalReplica(0), filler->pipeline_->order.batch_size)
          .size(),
      filler->options_.decode_on);
  for (const auto& route : filler->routes_)
    ISOFEED_RETURN_IF_ERROR(filler->device_share_->Equip(*route));
  return filler;
}

void Filler::StartLookAhead(std::unique_ptr<Steps> steps) {
  look_ahead_ = std::make_unique<LookAhead>(*pipeline_, needed_features_,
                                            std::move(steps));
}

Replica Filler::LocalReplica(size_t slice) const {
  return options_.replica.index == kAllReplicas
             ? Replica{static_cast<int>(slice), options_.replica.count}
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
         1024 * routes_.size();
}

absl::StatusOr<std::unique_ptr<Slot>> Filler::NewSlot() const {
  auto slot = std::make_unique<Slot>();
  slot->format = format_;
  slot->ragged_cells.resize(has_ragged_ ? format_->columns.size() : 0);
  slot->slices.resize(routes_.size());
  for (size_t i = 0; i < routes_.size(); ++i) {
    BatchSlice& slice = slot->slices[i];
    slice.slot = slot.get();
    slice.replica = LocalReplica(i).index;
    slice.device = options_.devices[i];
    slice.rows = RowsOf(LocalReplica(i), pipeline_->order.batch_size).size();
    slice.LayOut(*format_, {});
    ISOFEED_ASSIGN_OR_RETURN(slice.staging, routes_[i]->NewStaging());
    ISOFEED_RETURN_IF_ERROR(slice.staging->Reserve(slice, 0).status());
    if (device_share_ == nullptr) continue;
    slice.device_rows = std::make_unique<DeviceRows>();
    ISOFEED_RETURN_IF_ERROR(device_share_->Open(slice, /*again=*/false));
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
    // Hints would open files. With a remote source, the look-ahead must open
    // them first, so Load sends the hints after it has waited for the
    // look-ahead.
    if (options_.load_payloads && !is_remote())
      ReadAhead(*pipeline_, slot.plan, needed_features_, scratch.arena);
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
    for (BatchSlice& slice : slot.slices)
      ISOFEED_RETURN_IF_ERROR(OpenSlice(slice));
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

absl::Status Filler::OpenSlice(BatchSlice& slice) const {
  const StepPlan& plan = slice.slot->plan;
  const Replica replica = {slice.replica, options_.replica.count};
  const RowRange owned = RowsOf(replica, plan.batch_size);
  slice.first_row = owned.begin;
  slice.valid_rows = plan.ValidRowsOf(replica).size();
  slice.rows = pipeline_->order.remainder == Remainder::kPad ? owned.size()
                                                             : slice.valid_rows;
  slice.tally = {.elements = slice.valid_rows};
  if (format_->order_checksum && slice.valid_rows > 0) {
    const size_t first = slice.first_row - plan.first_row;
    slice.tally.order =
        OrderChecksum(plan.rows, first, first + slice.valid_rows, plan.epoch,
                      plan.position + slice.first_row, pipeline_->leaf_ids);
  }
  slice.LayOut(*format_, plan.padded_lengths);
  ISOFEED_RETURN_IF_ERROR(slice.staging->Acquire());
  ISOFEED_ASSIGN_OR_RETURN(slice.host, slice.staging->Reserve(slice, 0));
  ChunkLoader::Blank(slice, slice.valid_rows, slice.rows);
  if (device_share_ == nullptr) return absl::OkStatus();
  return device_share_->Open(slice, slice.slot->reloading);
}

absl::Status Filler::LoadRows(Slot& slot, size_t begin, size_t end,
                              int shortfall, WorkerScratch& scratch) const {
  for (uint64_t row = slot.plan.first_row + begin;
       row < slot.plan.first_row + end;) {
    const size_t owner =
        slot.slices.size() == 1
            ? 0
            : OwnerOf(row, slot.plan.batch_size, options_.replica.count);
    BatchSlice& slice = slot.slices[owner];
    const uint64_t stop =
        std::min(slot.plan.first_row + end, slice.first_row + slice.valid_rows);
    LoadContext* context = &scratch.context;
    if (has_ragged_) {
      const std::lock_guard lock(slot.mutex);
      if (slot.kept_count == slot.kept_contexts.size())
        slot.kept_contexts.emplace_back();
      context = &slot.kept_contexts[slot.kept_count++];
    }
    // Turns an edge of the chunk into a row of the slice. An edge that would
    // split a mixed pair moves past the pair, so that one chunk loads both
    // rows.
    const auto place_of = [&](uint64_t edge) -> size_t {
      const bool splits_pair = !format_->mixed_features.empty() &&
                               edge % 2 == 1 && edge > slice.first_row;
      return std::min<size_t>(edge - slice.first_row + (splits_pair ? 1 : 0),
                              slice.valid_rows);
    };
    std::optional<DeviceRows::Chunk> offload;
    if (device_share_ != nullptr &&
        device_share_->TakesRows(*routes_[owner], shortfall))
      offload.emplace(*slice.device_rows, place_of(row));
    if (place_of(row) < place_of(stop))
      chunks_.Load(slice, place_of(row), place_of(stop), *context,
                   offload ? &*offload : nullptr);
    if (!has_ragged_) context->arena().DropKept();
    row = stop;
  }
  return absl::OkStatus();
}

void Filler::Load(Slot& slot, size_t begin, size_t end, int shortfall,
                  WorkerScratch& scratch) const {
  const auto load = [&] {
    // Open sent no hints, and any local sources beside the remote ones need
    // them.
    if (is_remote() && begin == 0 && end > 0)
      ReadAhead(*pipeline_, slot.plan, needed_features_, scratch.arena);
    return LoadRows(slot, begin, end, shortfall, scratch);
  };
  absl::Status status = Guarded([&] {
    // A step that is being loaded again has been retired from the look-ahead.
    return is_remote() && begin < end && !slot.reloading
               ? look_ahead_->Load(slot.number, load)
               : load();
  });
  if (status.ok()) return;
  const std::lock_guard lock(slot.mutex);
  slot.row_errors.push_back({begin, WithMemoryFix(status, kLessMemory)});
}

// Whether the step must be loaded again with more rows on the CPU. Only the
// first error of a row, and of a step, is reported. So if an error has been
// found, a row that was left to the device might hide an earlier one, which
// only the CPU can report.
bool Filler::NeedsCpuVerdicts(Slot& slot) const {
  bool needed = false;
  for (BatchSlice& slice : slot.slices) {
    device_share_->Observe(slice);
    needed |= slot.status.ok() ? slice.device_rows->HoldBackMasked(slice)
                               : slice.device_rows->HoldBackAll();
  }
  return needed;
}

void Filler::Finish(Slot& slot) const {
  const bool may_have_jobs =
      device_share_ != nullptr && !slot.past_end && slot.status.ok();
  Attempt(slot, [&]() -> absl::Status {
    ISOFEED_RETURN_IF_ERROR(FirstFatalError(*pipeline_, slot));
    if (has_ragged_) {
      const StageTimer timer(options_.stage_totals.get(), "batch");
      for (BatchSlice& slice : slot.slices)
        ISOFEED_RETURN_IF_ERROR(GatherRagged(*pipeline_, slice));
    }
    return options_.load_payloads ? ConfirmReads(*pipeline_, slot.plan)
                                  : absl::OkStatus();
  });
  // The rows are in the batch now, so the caches may evict what they lent.
  for (size_t i = 0; i < slot.kept_count; ++i)
    slot.kept_contexts[i].arena().DropKept();
  if (is_remote() && !slot.past_end && slot.status.ok() && !slot.reloading)
    look_ahead_->Retire(slot.number);
  slot.submitting = uses_gpu() ? Clock::now() : Clock::time_point::max();
  if (may_have_jobs && NeedsCpuVerdicts(slot)) {
    slot.verdict = Slot::Verdict::kReload;
    return;
  }
  for (BatchSlice& slice : slot.slices)
    Attempt(slot, [&] { return slice.staging->Submit(slice); });
  if (may_have_jobs && slot.status.ok() &&
      std::ranges::any_of(slot.slices, &BatchSlice::device_jobs))
    slot.verdict = Slot::Verdict::kAwaited;
}

size_t Filler::Settle(Slot& slot, bool wait) const {
  if (slot.verdict == Slot::Verdict::kAwaited) {
    bool refused = false;
    for (BatchSlice& slice : slot.slices) {
      if (slice.device_jobs() == 0) continue;
      const absl::StatusOr<bool> answered = slice.staging->HasAnswered(wait);
      if (answered.ok() && !*answered) return 0;
      slot.status.Update(answered.status());
      refused |= answered.ok() && slice.device_rows->HoldBackRefused();
    }
    slot.verdict = Slot::Verdict::kSettled;
    if (!refused || !slot.status.ok()) return 0;
  }
  slot.status = absl::OkStatus();
  slot.reloading = true;
  return OpenBuffers(slot);
}

}  // namespace isofeed::internal
