#include "src/deliver/device_share.h"

#include <algorithm>

#include "src/base/log.h"
#include "src/base/status.h"
#include "src/base/thresholds.h"

namespace isofeed::internal {

namespace {

// A batch of ordinary photos fits at once, and a small batch still has room for
// one large photo.
size_t WorkspaceBytesFor(size_t jobs) {
  constexpr size_t kBytesForEachJob = size_t{1} << 20;
  constexpr size_t kLeastBytes = size_t{128} << 20;
  return std::min<size_t>(std::max(jobs * kBytesForEachJob, kLeastBytes),
                          CurrentThresholds().device_workspace_bytes);
}

}  // namespace

absl::StatusOr<std::vector<DeviceColumn>> ChooseDeviceColumns(
    const CompiledPipeline& pipeline, const BatchFormat& format, bool on_gpu,
    DecodeOn decode_on) {
  std::vector<DeviceColumn> columns;
  if (decode_on == DecodeOn::kCpu || format.columns.empty()) return columns;
  // The host hashes and mixes rows as they load, before a device stage has run.
  const bool has_device =
      on_gpu || (CurrentThresholds().device_stages_on_host &&
                 !format.content_checksum && format.mixed_features.empty());
  const Loader& loader = on_gpu ? *pipeline.narrow_loader : *pipeline.loader;
  for (size_t i = 0; has_device && i < format.columns.size(); ++i) {
    if (auto stages = loader.DeviceStagesOf(i); !stages.empty())
      columns.push_back({i, std::move(stages)});
  }
  if (decode_on == DecodeOn::kAuto) return columns;
  if (!has_device)
    return Invalid(
        "decode_on asks for the GPU, but the batches go to the host; choose a "
        "GPU as the device, or leave decode_on out");
  if (columns.empty() && pipeline.decodes_images)
    return Invalid(
        "decode_on asks for the GPU, but no image stage can run there; it must "
        "decode files to one fixed size, and only a last cast or normalize may "
        "read its result. Change the pipeline, or leave decode_on out");
  return columns;
}

DeviceShare::DeviceShare(const BatchFormat& format, size_t rows,
                         DecodeOn decode_on)
    : format_(format),
      forced_(decode_on == DecodeOn::kGpu),
      workspace_bytes_(WorkspaceBytesFor(rows * format.device_columns.size())) {
  // A first guess, which spares most runs the cost of growing.
  constexpr size_t kPhotoBytes = size_t{160} << 10;
  constexpr size_t kThumbnailBytes = size_t{16} << 10;
  for (const DeviceColumn& column : format.device_columns)
    job_bytes_ +=
        rows * std::clamp(2 * format.columns[column.feature].loaded_unit,
                          kThumbnailBytes, kPhotoBytes);
}

absl::Status DeviceShare::GiveUpIfAllowed(const absl::Status& status) {
  if (!absl::IsResourceExhausted(status)) return status;
  if (forced_)
    return absl::ResourceExhaustedError(
        absl::StrCat(status.message(), ", or leave decode_on out"));
  if (!gave_up_.exchange(true))
    LogWarning(absl::StrCat("images are decoded on the CPU alone: ",
                            status.message()));
  return absl::OkStatus();
}

absl::Status DeviceShare::Equip(DeviceRoute& route) {
  return GiveUpIfAllowed(route.ReserveWorkspace(workspace_bytes_));
}

absl::Status DeviceShare::Open(BatchSlice& slice, bool again) {
  absl::Span<std::byte> buffer;
  if (!gave_up_) {
    const auto reserved = slice.staging->ReserveJobs(
        std::min<size_t>(job_bytes_, CurrentThresholds().device_job_bytes));
    ISOFEED_RETURN_IF_ERROR(GiveUpIfAllowed(reserved.status()));
    buffer = reserved.value_or(buffer);
  }
  slice.device_rows->Open(format_, slice.rows, buffer, workspace_bytes_, again);
  return absl::OkStatus();
}

bool DeviceShare::TakesRows(DeviceRoute& route, int shortfall) const {
  return !gave_up_ &&
         (forced_ || (shortfall > 0 && !route.TrainerHasQueued(shortfall)));
}

void DeviceShare::Observe(const BatchSlice& slice) {
  const size_t wanted = slice.device_rows->wanted_bytes();
  // Growing waits for the whole GPU, so it leaves room to spare.
  for (size_t bytes = job_bytes_;
       wanted > bytes &&
       !job_bytes_.compare_exchange_weak(bytes, wanted + wanted / 2);) {
  }
}

}  // namespace isofeed::internal
