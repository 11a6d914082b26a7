#include "src/gpu/gpu_staging.h"

#include <algorithm>

#include "src/base/features.h"
#include "src/base/status.h"
#include "src/deliver/slot.h"
#include "src/gpu/trace.h"

namespace isofeed::internal {

namespace {

bool NeedsKernel(const ColumnFormat& column) {
  return column.conversion || column.resident;
}

size_t OutputBytes(const Shard& shard, size_t column) {
  const BatchFormat& format = *shard.slot->format;
  return NeedsKernel(format.columns[column])
             ? AlignUp(shard.rows * UnitBytes(format.schema[column]))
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

}  // namespace

CopyStream::~CopyStream() {
  const Gpu::Scope scope(constants->gpu());
  if (stream != nullptr) cudaStreamDestroy(stream);
}

absl::StatusOr<std::unique_ptr<Staging>> GpuStaging::Create(
    std::shared_ptr<const CopyStream> copy) {
  std::unique_ptr<GpuStaging> staging(new GpuStaging(std::move(copy)));
  const Gpu::Scope scope(staging->gpu_);
  // Blocking, so that a pipeline that waits for the GPU burns no CPU.
  ISOFEED_RETURN_IF_ERROR(CudaStatus(
      cudaEventCreateWithFlags(&staging->ready_,
                               cudaEventDisableTiming | cudaEventBlockingSync),
      "create an event"));
  ISOFEED_RETURN_IF_ERROR(staging->AddConsumer());
  return staging;
}

GpuStaging::~GpuStaging() {
  const Gpu::Scope scope(gpu_);
  WaitForConsumers().IgnoreError();
  if (ready_ != nullptr) {
    cudaEventSynchronize(ready_);
    cudaEventDestroy(ready_);
  }
  for (const Consumer& consumer : consumers_) cudaEventDestroy(consumer.done);
  pinned_.Free();
  device_.Free();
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
  for (size_t i = 0; i < consumer_count_; ++i) {
    ISOFEED_RETURN_IF_ERROR(CudaStatus(cudaEventSynchronize(consumers_[i].done),
                                       "wait for the trainer's stream"));
  }
  return absl::OkStatus();
}

absl::Status GpuStaging::Acquire() {
  ISOFEED_RETURN_IF_ERROR(status_);
  const Gpu::Scope scope(gpu_);
  return CudaStatus(cudaEventSynchronize(ready_), "finish a copy");
}

absl::StatusOr<std::byte*> GpuStaging::Reserve(const Shard& shard,
                                               size_t keep) {
  size_t device_bytes = shard.bytes + kTensorAlignment;
  for (size_t i = 0; i < shard.places.size(); ++i)
    device_bytes += OutputBytes(shard, i);
  if (shard.bytes > pinned_.capacity() || device_bytes > device_.capacity()) {
    const Gpu::Scope scope(gpu_);
    ISOFEED_RETURN_IF_ERROR(WaitForConsumers());
    ISOFEED_RETURN_IF_ERROR(device_.Reserve(device_bytes));
    ISOFEED_RETURN_IF_ERROR(pinned_.Reserve(shard.bytes, keep));
  }
  return pinned_.data();
}

void GpuStaging::PlanJobs(Shard& shard, const std::byte* staged) {
  const BatchFormat& format = *shard.slot->format;
  jobs_.clear();
  std::byte* out = device_.data() + shard.bytes;
  for (size_t i = 0; i < format.columns.size(); ++i) {
    const ColumnFormat& column = format.columns[i];
    if (!NeedsKernel(column)) continue;
    const ConvertPlan plan = column.conversion ? copy_->constants->plan(i)
                                               : PlainCopy(column.loaded_unit);
    const std::byte* rows = staged + shard.places[i].offset;
    jobs_.push_back(
        {plan, column.resident ? copy_->constants->resident() : rows,
         column.resident ? reinterpret_cast<const uint64_t*>(rows) : nullptr,
         column.loaded_unit, out,
         static_cast<uint32_t>(column.loaded_unit / SizeOf(plan.from))});
    shard.tensors[i].data = out;
    out += OutputBytes(shard, i);
  }
}

absl::Status GpuStaging::Submit(Shard& shard) {
  const TraceRange trace("isofeed submit");
  const Gpu::Scope scope(gpu_);
  const BatchFormat& format = *shard.slot->format;
  cudaStream_t stream = copy_->stream;
  for (size_t i = 0; i < consumer_count_; ++i) {
    ISOFEED_RETURN_IF_ERROR(
        CudaStatus(cudaStreamWaitEvent(stream, consumers_[i].done),
                   "wait for the trainer's stream"));
  }
  consumer_count_ = 0;

  // If there is nothing to send but offsets, the kernel reads them where they
  // are, and saves a call.
  const bool in_place =
      !format.columns.empty() &&
      std::all_of(format.columns.begin(), format.columns.end(),
                  [](const ColumnFormat& column) { return column.resident; });
  const std::byte* staged = in_place ? pinned_.data() : device_.data();
  shard.PointTensorsAt(device_.data());
  PlanJobs(shard, staged);
  if (in_place) {
    jobs_.push_back(
        {PlainCopy(1), staged, nullptr, 1, device_.data(), 1});  // The mask.
  } else {
    ISOFEED_RETURN_IF_ERROR(
        CudaStatus(cudaMemcpyAsync(device_.data(), pinned_.data(), shard.bytes,
                                   cudaMemcpyHostToDevice, stream),
                   "copy a batch"));
  }
  ISOFEED_RETURN_IF_ERROR(CudaStatus(
      LaunchConvert(jobs_.data(), jobs_.size(), staged, shard.rows, stream),
      "convert a batch"));
  if (format.content_checksum) return HashContent(shard);
  return CudaStatus(cudaEventRecord(ready_, stream), "record an event");
}

absl::Status GpuStaging::HashContent(Shard& shard) {
  const StepPlan& plan = shard.slot->plan;
  cudaStream_t stream = copy_->stream;
  auto* lanes = reinterpret_cast<uint64_t*>(
      device_.data() +
      ((device_.capacity() - kTensorAlignment) & ~(kTensorAlignment - 1)));
  ISOFEED_RETURN_IF_ERROR(CudaStatus(
      cudaMemsetAsync(lanes, 0, sizeof(Checksum), stream), "hash a batch"));
  for (size_t i = 0; i < shard.tensors.size() && shard.rows > 0; ++i) {
    const Tensor& tensor = shard.tensors[i];
    const size_t unit = tensor.offsets != nullptr
                            ? UnitBytes(shard.slot->format->schema[i])
                            : tensor.size_bytes() / shard.rows;
    const HashJob job = {static_cast<const std::byte*>(tensor.data),
                         tensor.offsets,
                         unit,
                         i,
                         plan.epoch,
                         plan.position + shard.first_row};
    ISOFEED_RETURN_IF_ERROR(
        CudaStatus(LaunchHash(job, device_.data(), shard.rows, lanes, stream),
                   "hash a batch"));
  }
  // By then the pinned bytes have been sent, and can take the answer.
  ISOFEED_RETURN_IF_ERROR(
      CudaStatus(cudaMemcpyAsync(pinned_.data(), lanes, sizeof(Checksum),
                                 cudaMemcpyDeviceToHost, stream),
                 "hash a batch"));
  ISOFEED_RETURN_IF_ERROR(
      CudaStatus(cudaEventRecord(ready_, stream), "record an event"));
  ISOFEED_RETURN_IF_ERROR(
      CudaStatus(cudaEventSynchronize(ready_), "hash a batch"));
  shard.tally.content = *reinterpret_cast<const Checksum*>(pinned_.data());
  return absl::OkStatus();
}

absl::Status GpuStaging::UseOn(CUstream_st* stream) {
  const std::lock_guard lock(mutex_);
  for (size_t i = 0; i < consumer_count_; ++i) {
    if (consumers_[i].stream == stream) return absl::OkStatus();
  }
  const Gpu::Scope scope(gpu_);
  if (consumer_count_ == consumers_.size())
    ISOFEED_RETURN_IF_ERROR(AddConsumer());
  ISOFEED_RETURN_IF_ERROR(
      CudaStatus(cudaStreamWaitEvent(stream, ready_),
                 "make the trainer's stream wait (is it being captured?)"));
  consumers_[consumer_count_++].stream = stream;
  return absl::OkStatus();
}

void GpuStaging::Release() {
  const Gpu::Scope scope(gpu_);
  for (size_t i = 0; i < consumer_count_; ++i) {
    status_.Update(
        CudaStatus(cudaEventRecord(consumers_[i].done, consumers_[i].stream),
                   "release a batch on the trainer's stream"));
  }
}

absl::Status GpuStaging::Copy(void* to, const void* from, size_t bytes,
                              CUstream_st* stream) {
  const Gpu::Scope scope(gpu_);
  return CudaStatus(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream),
                    "copy a tensor");
}

}  // namespace isofeed::internal
