#include "isofeed/pipeline/batch.h"

#include <stdexcept>

#include "src/api/access.h"
#include "src/api/running/job.h"
#include "src/base/features.h"
#include "src/base/status.h"
#include "src/deliver/ring.h"

namespace isofeed {

namespace {

Tensor SliceRows(const Tensor& tensor, RowRange rows) {
  Tensor slice = tensor;
  if (tensor.offsets != nullptr) {
    slice.offsets += rows.begin;
    return slice;
  }
  slice.shape[0] = rows.begin;
  slice.data = static_cast<std::byte*>(tensor.data) + slice.size_bytes();
  slice.shape[0] = rows.size();
  return slice;
}

const internal::BatchSlice& WithSegments(const internal::BatchSlice& slice) {
  if (!slice.slot->format->has_cu_seqlens)
    throw std::logic_error(
        "isofeed: this batch has no cu_seqlens; set that option of the pack or "
        "tokens stage");
  return slice;
}

}  // namespace

size_t Tensor::size_bytes() const {
  size_t bytes = SizeOf(dtype);
  for (const int64_t extent : shape) bytes *= extent;
  return bytes;
}

void Tensor::CheckType(DType wanted) const {
  if (wanted != dtype)
    throw std::invalid_argument(
        absl::StrCat("isofeed: a ", ToString(dtype), " tensor was read as ",
                     ToString(wanted), "; use its own type, or add a Cast"));
}

void Batch::Releaser::operator()(internal::BatchSlice* slice) const {
  internal::Ring::Release(*slice);
}

internal::BatchSlice& Batch::slice() const {
  if (slice_ == nullptr)
    throw std::logic_error(
        "isofeed: this Batch is the end of the data; test it as a bool first");
  return *slice_;
}

uint64_t Batch::epoch() const { return slice().slot->plan.epoch; }
uint64_t Batch::step() const { return slice().slot->plan.step; }
int Batch::replica() const { return slice().replica; }
Device Batch::device() const { return slice().device; }
size_t Batch::rows() const { return slice().rows; }
uint64_t Batch::first_row() const { return slice().first_row; }
uint64_t Batch::global_rows() const { return slice().slot->plan.valid_rows; }
const Schema& Batch::schema() const { return slice().slot->format->schema; }
const Tensor& Batch::mask() const& { return slice().mask; }
const Tally& Batch::tally() const { return slice().tally; }

const Tensor& Batch::cu_seqlens() const& {
  return WithSegments(slice()).cu_seqlens;
}
int64_t Batch::max_seqlen() const { return WithSegments(slice()).max_seqlen; }

const Tensor& Batch::operator[](size_t feature) const& {
  return slice().tensors.at(feature);
}

const Tensor& Batch::operator[](const std::string& name) const& {
  const absl::StatusOr<size_t> feature = internal::FindFeature(schema(), name);
  if (!feature.ok())
    throw std::out_of_range(
        absl::StrCat("isofeed: ", feature.status().message()));
  return slice().tensors[*feature];
}

Tensor Batch::OffsetsOf(const Tensor& feature) const {
  if (feature.offsets == nullptr)
    throw std::invalid_argument(
        "isofeed: this feature has a fixed length, and so no offsets");
  return {DType::kInt64,
          {static_cast<int64_t>(rows()) + 1},
          const_cast<int64_t*>(feature.offsets)};
}

std::vector<RecordRef> Batch::records() const {
  const internal::Slot& slot = *slice().slot;
  std::vector<RecordRef> records;
  records.reserve(slice().valid_rows);
  for (uint64_t row = first_row(); row < first_row() + slice().valid_rows;
       ++row) {
    for (const internal::Piece& piece :
         slot.plan.rows[row - slot.plan.first_row]) {
      records.push_back({row, slot.format->leaf_sources[piece.leaf],
                         piece.record, piece.pass, piece.offset, piece.length});
    }
  }
  return records;
}

absl::StatusOr<Checkpoint> Batch::Save() const {
  const internal::Slot& slot = *slice().slot;
  if (!schema().empty()) ISOFEED_RETURN_IF_ERROR(slot.job->ConfirmAllReads());
  ISOFEED_ASSIGN_OR_RETURN(
      proto::Checkpoint saved,
      slot.job->CheckpointAt(
          {.next = {epoch(), step() + 1},
           .steps = slot.job_steps,
           .elements = slot.job_elements,
           .cursors =
               slot.plan.cursors ? *slot.plan.cursors : internal::Cursors()},
          std::nullopt));
  return internal::Access::Wrap(
      std::make_shared<const proto::Checkpoint>(std::move(saved)));
}

std::vector<MicroBatch> Batch::Split(int count) const {
  if (count < 1)
    throw std::invalid_argument(absl::StrCat(
        "isofeed: cannot split a batch in ", count, "; use 1 or more"));
  std::vector<MicroBatch> parts(count);
  for (int i = 0; i < count; ++i) {
    MicroBatch& part = parts[i];
    part.rows = RowsOf({i, count}, rows());
    part.mask = SliceRows(mask(), part.rows);
    for (const Tensor& tensor : slice().tensors)
      part.tensors.push_back(SliceRows(tensor, part.rows));
  }
  return parts;
}

absl::Status Batch::CopyTo(const Tensor& tensor, void* destination,
                           size_t capacity_bytes) const {
  const size_t bytes = tensor.size_bytes();
  if (bytes == 0) return absl::OkStatus();
  if (destination == nullptr || capacity_bytes < bytes) {
    return internal::Invalid(
        "the tensor has ", bytes, " bytes but the destination holds ",
        destination == nullptr ? 0 : capacity_bytes, "; make it larger");
  }
  return slice().staging->Copy(destination, tensor.data, bytes,
                               slice().device.stream);
}

absl::Status Batch::UseOnStream(CUstream_st* stream) const {
  return slice().staging->UseOn(stream);
}

}  // namespace isofeed
