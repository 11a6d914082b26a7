#include "src/gpu/gpu_staging.h"

#include <algorithm>

#include "src/base/features.h"
#include "src/base/status.h"
#include "src/deliver/slot.h"

namespace isofeed::internal {

namespace {

bool NeedsKernel(const ColumnFormat& column) {
  return column.conversion || column.gpu_gathers();
}

size_t OutputBytes(const BatchSlice& slice, size_t column) {
  const BatchFormat& format = *slice.slot->format;
  return NeedsKernel(format.columns[column])
             ? AlignUp(slice.rows * UnitBytes(format.schema[column]))
             : 0;
}

size_t GatheredBytes(const BatchSlice& slice, size_t index) {
  const ColumnFormat& column = slice.slot->format->columns[index];
  return column.gather == ColumnFormat::Gather::kFromPinned
             ? AlignUp(GatherJob{slice.rows, column.loaded_unit}.out_bytes())
             : 0;
}

// Moves bytes unchanged, as the widest integers that tile a row.
ConvertPlan PlainCopy(size_t row_bytes) {
  const DType word = row_bytes % 8 == 0   ? DType::kUint64
                     : row_bytes % 4 == 0 ? DType::kUint32
                     : row_bytes % 2 == 0 ? DType::kUint16
                                          : DType::kUint8;
  return {.from = word, .to = word};
}

// An event would spoil the capture, or draw the copy streams into it.
absl::Status CheckNotCapturing(cudaStream_t stream, const char* doing) {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  const cudaError_t error = cudaStreamIsCapturing(stream, &capture);
  const absl::Status status = CudaStatus(error, "use the trainer's stream");
  if (capture == cudaStreamCaptureStatusNone &&
      error != cudaErrorStreamCaptureImplicit)
    return status;
  return Refused("a batch was ", doing,
                 " while its stream was capturing a CUDA graph; do that before "
                 "or after the capture");
}

}  // namespace

absl::StatusOr<std::unique_ptr<Staging>> GpuStaging::Create(
    std::shared_ptr<CopyQueue> queue) {
  std::unique_ptr<GpuStaging> staging(new GpuStaging(std::move(queue)));
  const Gpu::Scope scope(staging->gpu_);
  ISOFEED_RETURN_IF_ERROR(staging->queue_->Join());
  ISOFEED_RETURN_IF_ERROR(staging->AddConsumer());
  return staging;
}

GpuStaging::~GpuStaging() {
  const Gpu::Scope scope(gpu_);
  if (transfer_.active) queue_->Retire(transfer_).IgnoreError();
  WaitForConsumers().IgnoreError();
  queue_->Leave();
  for (const Consumer& consumer : consumers_) cudaEventDestroy(consumer.done);
  pinned_.Free();
  device_.Free();
  pinned_jobs_.Free();
  device_jobs_.Free();
}

absl::Status GpuStaging::AddConsumer() {
  cudaEvent_t done = nullptr;
  ISOFEED_RETURN_IF_ERROR(
      CudaStatus(cudaEventCreateWithFlags(&done, cudaEventDisableTiming),
                 "create an event"));
  consumers_.push_back({nullptr, done});
  return absl::OkStatus();
}

absl::Status GpuStaging::WaitForConsumers() const {
  for (cudaEvent_t done : transfer_.after) {
    ISOFEED_RETURN_IF_ERROR(CudaStatus(cudaEventSynchronize(done),
                                       "wait for the trainer's stream"));
  }
  return absl::OkStatus();
}

absl::Status GpuStaging::Acquire() {
  if (!status_.ok() || !transfer_.active) return status_;
  const Gpu::Scope scope(gpu_);
  return queue_->Retire(transfer_);
}

absl::StatusOr<std::byte*> GpuStaging::Reserve(const BatchSlice& slice,
                                               size_t keep) {
  size_t device_bytes = slice.bytes + kTensorAlignment;
  for (size_t i = 0; i < slice.places.size(); ++i)
    device_bytes += OutputBytes(slice, i) + GatheredBytes(slice, i);
  if (slice.bytes > pinned_.capacity() || device_bytes > device_.capacity()) {
    const Gpu::Scope scope(gpu_);
    ISOFEED_RETURN_IF_ERROR(WaitForConsumers());
    ISOFEED_RETURN_IF_ERROR(device_.Reserve(device_bytes));
    ISOFEED_RETURN_IF_ERROR(pinned_.Reserve(slice.bytes, keep));
  }
  return pinned_.data();
}

absl::StatusOr<absl::Span<std::byte>> GpuStaging::ReserveJobs(size_t bytes) {
  for (GpuBuffer* buffer : {&device_jobs_, &pinned_jobs_}) {
    if (bytes <= buffer->capacity()) continue;
    const Gpu::Scope scope(gpu_);
    buffer->Free();  // So that it gets no more than was asked for.
    ISOFEED_RETURN_IF_ERROR(buffer->Reserve(bytes));
  }
  return absl::MakeSpan(pinned_jobs_.data(), bytes);
}

void GpuStaging::PlanStages(BatchSlice& slice) {
  transfer_.stages = {};
  transfer_.unwritten.clear();
  if (slice.device_jobs() == 0) return;
  DeviceRows& rows = *slice.device_rows;
  rows.FindUnwritten(slice, transfer_.unwritten);
  transfer_.stages = {
      .pinned = pinned_jobs_.data(),
      .device = device_jobs_.data(),
      .sent_bytes = rows.sent_bytes(),
      .answer_bytes = rows.answer_bytes(),
      .launches = rows.Schedule(slice, {device_jobs_.data(), device_.data(),
                                        queue_->stage_runner()->workspace()})};
}

absl::StatusOr<bool> GpuStaging::HasAnswered(bool wait) {
  if (!transfer_.active) return true;
  const Gpu::Scope scope(gpu_);
  if (!wait && IsPending(queue_->Send(transfer_).event)) return false;
  ISOFEED_RETURN_IF_ERROR(queue_->Retire(transfer_));
  return true;
}

void GpuStaging::PlanCopy(BatchSlice& slice) {
  const BatchFormat& format = *slice.slot->format;
  // If there is nothing to send but offsets, the kernel reads them where they
  // are, and saves a call.
  const bool in_place =
      pinned_.kernels_can_read() && !format.columns.empty() &&
      format.mixed_features.empty() &&
      std::all_of(format.columns.begin(), format.columns.end(),
                  [](const ColumnFormat& column) {
                    return column.gather == ColumnFormat::Gather::kFromResident;
                  });
  const std::byte* staged = in_place ? pinned_.data() : device_.data();
  transfer_.from = pinned_.data();
  transfer_.to = device_.data();
  transfer_.copied_bytes = in_place ? 0 : slice.bytes;
  slice.PointTensorsAt(device_.data());

  const auto rows = static_cast<uint32_t>(slice.rows);
  const bool all_valid = slice.valid_rows == rows && slice.tally.masked == 0;
  const GpuConstants& constants = queue_->constants();
  transfer_.jobs.clear();
  transfer_.gathers.clear();
  if (in_place) {  // The mask.
    transfer_.jobs.push_back({.plan = PlainCopy(1),
                              .in = staged,
                              .out = device_.data(),
                              .rows = 1,
                              .values_per_row = rows});
  }
  std::byte* out = device_.data() + slice.bytes;
  for (size_t i = 0; i < format.columns.size(); ++i) {
    const ColumnFormat& column = format.columns[i];
    if (!NeedsKernel(column)) continue;
    const ConvertPlan plan =
        column.conversion ? constants.plan(i) : PlainCopy(column.loaded_unit);
    const std::byte* sent = staged + slice.places[i].offset;
    ConvertJob& job = transfer_.jobs.emplace_back(ConvertJob{
        .plan = plan,
        .in = sent,
        .in_row_bytes = column.loaded_unit,
        .mask = all_valid ? nullptr : staged,
        .out = out,
        .rows = rows,
        .values_per_row =
            static_cast<uint32_t>(column.loaded_unit / SizeOf(plan.from))});
    slice.tensors[i].data = out;
    out += OutputBytes(slice, i);

    const auto* row_starts = reinterpret_cast<const uint64_t*>(sent);
    if (column.gather == ColumnFormat::Gather::kFromResident) {
      job.in = constants.resident();
      job.row_offsets = row_starts;
    } else if (column.gather == ColumnFormat::Gather::kFromPinned) {
      transfer_.gathers.push_back(
          {rows, column.loaded_unit, row_starts, job.mask, out});
      job.in = out;
      job.row_offsets = reinterpret_cast<const uint64_t*>(out);
      out += GatheredBytes(slice, i);
    }
  }
}

void GpuStaging::PlanMixes(const BatchSlice& slice) {
  transfer_.mixes.clear();
  if (slice.valid_rows == 0) return;
  const BatchFormat& format = *slice.slot->format;
  for (const MixedFeature& mixed : format.mixed_features) {
    transfer_.mixes.push_back(
        {.feature = mixed,
         .draws = reinterpret_cast<const PairDraw*>(device_.data() +
                                                    slice.draws_offset),
         .rows = static_cast<std::byte*>(slice.tensors[mixed.index].data),
         .partners = device_.data() + slice.places[mixed.index].partners_offset,
         .row_bytes = UnitBytes(format.schema[mixed.index]),
         .row_count = static_cast<uint32_t>(slice.valid_rows),
         .lead = static_cast<uint32_t>(slice.first_row % 2)});
  }
}

void GpuStaging::PlanHashes(const BatchSlice& slice) {
  const StepPlan& plan = slice.slot->plan;
  transfer_.hashes.clear();
  if (!slice.slot->format->content_checksum || slice.rows == 0) return;
  transfer_.sums = reinterpret_cast<uint64_t*>(
      device_.data() +
      ((device_.capacity() - kTensorAlignment) & ~(kTensorAlignment - 1)));
  // By then the pinned bytes have been read, and can take the answer.
  transfer_.checksum = pinned_.data();
  for (size_t i = 0; i < slice.tensors.size(); ++i) {
    const Tensor& tensor = slice.tensors[i];
    transfer_.hashes.push_back(
        {.values = static_cast<const std::byte*>(tensor.data),
         .offsets = tensor.offsets,
         .unit_bytes = tensor.offsets != nullptr
                           ? UnitBytes(slice.slot->format->schema[i])
                           : tensor.size_bytes() / slice.rows,
         .mask = device_.data(),
         .rows = slice.rows,
         .feature = i,
         .epoch = plan.epoch,
         .position = plan.position + slice.first_row});
  }
}

absl::Status GpuStaging::Submit(BatchSlice& slice) {
  PlanCopy(slice);
  PlanStages(slice);
  PlanMixes(slice);
  PlanHashes(slice);
  const Gpu::Scope scope(gpu_);
  queue_->Add(transfer_);
  if (transfer_.hashes.empty()) return absl::OkStatus();
  ISOFEED_RETURN_IF_ERROR(queue_->Retire(transfer_));
  slice.tally.content = *reinterpret_cast<const Checksum*>(pinned_.data());
  return absl::OkStatus();
}

absl::Status GpuStaging::UseOn(CUstream_st* stream) {
  const std::lock_guard lock(mutex_);
  for (size_t i = 0; i < consumer_count_; ++i) {
    if (consumers_[i].stream == stream) return absl::OkStatus();
  }
  const Gpu::Scope scope(gpu_);
  const bool trainers = queue_->IsTrainers(stream);
  ISOFEED_RETURN_IF_ERROR(CheckNotCapturing(stream, "taken"));
  if (!trainers) ISOFEED_RETURN_IF_ERROR(gpu_.CheckStream(stream));
  if (consumer_count_ == consumers_.size())
    ISOFEED_RETURN_IF_ERROR(AddConsumer());
  if (transfer_.active) {
    Arrival& arrival = queue_->Send(transfer_);
    ISOFEED_RETURN_IF_ERROR(arrival.status);
    if (!arrival.reached && !(trainers && arrival.trainer_waits)) {
      ISOFEED_RETURN_IF_ERROR(
          CudaStatus(cudaStreamWaitEvent(stream, arrival.event),
                     "make the trainer's stream wait"));
      if (trainers) arrival.trainer_waits = true;
    }
  }
  consumers_[consumer_count_++].stream = stream;
  return absl::OkStatus();
}

void GpuStaging::Release() {
  const Gpu::Scope scope(gpu_);
  for (size_t i = 0; i < consumer_count_; ++i) {
    const auto [stream, done] = consumers_[i];
    absl::Status status = CheckNotCapturing(stream, "released");
    if (status.ok())
      status = CudaStatus(cudaEventRecord(done, stream),
                          "release a batch on the trainer's stream");
    if (status.ok() && i == 0 && queue_->stage_runner() != nullptr)
      status = CudaStatus(queue_->stage_runner()->NoteRelease(stream),
                          "release a batch on the trainer's stream");
    status.ok() ? transfer_.after.push_back(done) : status_.Update(status);
  }
  consumer_count_ = 0;
}

absl::Status GpuStaging::Copy(void* to, const void* from, size_t bytes,
                              CUstream_st* stream) {
  const Gpu::Scope scope(gpu_);
  // A graph would copy from this slot for ever, whatever it came to hold.
  ISOFEED_RETURN_IF_ERROR(CheckNotCapturing(stream, "copied"));
  return CudaStatus(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream),
                    "copy a tensor");
}

}  // namespace isofeed::internal
