// Batches and their tensors.

#include <algorithm>
#include <vector>

#include "src/c/objects.h"

using isofeed::c::Call;

namespace {

isofeed_tensor TensorToC(const isofeed::Tensor& tensor) {
  return {.data = tensor.data,
          .size_bytes = tensor.size_bytes(),
          .dtype = static_cast<int32_t>(tensor.dtype),
          .rank = static_cast<int32_t>(tensor.shape.size()),
          .shape = tensor.shape.data(),
          .offsets = tensor.offsets};
}

absl::StatusOr<isofeed::Tensor> TensorFromC(const isofeed_tensor& tensor) {
  ISOFEED_ASSIGN_OR_RETURN(const isofeed::DType dtype,
                           isofeed::c::DTypeFromC(tensor.dtype));
  if (tensor.rank < 1 || tensor.shape == nullptr)
    return isofeed::internal::Invalid(
        "the tensor has no shape; give one that the batch has filled in");
  return isofeed::Tensor{
      dtype, {tensor.shape, tensor.shape + tensor.rank}, tensor.data};
}

}  // namespace

void isofeed_batch_get_info(const isofeed_batch* batch,
                            isofeed_batch_info* info) {
  const isofeed::Batch& own = *batch->value;
  *info = {.epoch = own.epoch(),
           .step = own.step(),
           .rows = own.rows(),
           .first_row = own.first_row(),
           .global_rows = own.global_rows(),
           .feature_count = own.schema().size(),
           .tally = isofeed::c::TallyToC(own.tally())};
}

const char* isofeed_batch_feature_name(const isofeed_batch* batch,
                                       size_t feature) {
  const isofeed::Schema& schema = batch->value->schema();
  return feature < schema.size() ? schema[feature].name.c_str() : nullptr;
}

isofeed_error* isofeed_batch_feature(const isofeed_batch* batch,
                                     const char* name, isofeed_tensor* tensor) {
  return Call(__func__,
              {ISOFEED_REQUIRED(batch), ISOFEED_REQUIRED(name),
               ISOFEED_REQUIRED(tensor)},
              [&] {
                *tensor = TensorToC((*batch->value)[name]);
                return absl::OkStatus();
              });
}

void isofeed_batch_mask(const isofeed_batch* batch, isofeed_tensor* tensor) {
  *tensor = TensorToC(batch->value->mask());
}

isofeed_error* isofeed_batch_cu_seqlens(const isofeed_batch* batch,
                                        isofeed_tensor* tensor,
                                        int64_t* max_seqlen) {
  return Call(__func__,
              {ISOFEED_REQUIRED(batch), ISOFEED_REQUIRED(tensor),
               ISOFEED_REQUIRED(max_seqlen)},
              [&] {
                *tensor = TensorToC(batch->value->cu_seqlens());
                *max_seqlen = batch->value->max_seqlen();
                return absl::OkStatus();
              });
}

isofeed_error* isofeed_batch_records(const isofeed_batch* batch,
                                     isofeed_record_ref* records,
                                     size_t capacity, size_t* count) {
  return Call(__func__,
              {ISOFEED_REQUIRED(batch),
               ISOFEED_REQUIRED(count),
               {"records", records != nullptr || capacity == 0}},
              [&] {
                const std::vector<isofeed::RecordRef> all =
                    batch->value->records();
                for (size_t i = 0; i < std::min(capacity, all.size()); ++i)
                  records[i] = {all[i].row,  all[i].source, all[i].record,
                                all[i].pass, all[i].offset, all[i].length};
                *count = all.size();
                return absl::OkStatus();
              });
}

isofeed_error* isofeed_batch_copy_to(const isofeed_batch* batch,
                                     const isofeed_tensor* tensor,
                                     void* destination, size_t capacity_bytes) {
  return Call(__func__, {ISOFEED_REQUIRED(batch), ISOFEED_REQUIRED(tensor)},
              [&]() -> absl::Status {
                ISOFEED_ASSIGN_OR_RETURN(const isofeed::Tensor own,
                                         TensorFromC(*tensor));
                return batch->value->CopyTo(own, destination, capacity_bytes);
              });
}

isofeed_error* isofeed_batch_use_on_stream(const isofeed_batch* batch,
                                           CUstream_st* stream) {
  return Call(__func__, {ISOFEED_REQUIRED(batch)},
              [&] { return batch->value->UseOnStream(stream); });
}

isofeed_error* isofeed_batch_to_dlpack(const isofeed_batch* batch,
                                       const isofeed_tensor* tensor,
                                       DLManagedTensor** lent) {
  return Call(__func__,
              {ISOFEED_REQUIRED(batch), ISOFEED_REQUIRED(tensor),
               ISOFEED_REQUIRED(lent)},
              [&]() -> absl::Status {
                ISOFEED_ASSIGN_OR_RETURN(const isofeed::Tensor own,
                                         TensorFromC(*tensor));
                *lent = isofeed::ToDlpack(batch->value, own);
                return absl::OkStatus();
              });
}

isofeed_error* isofeed_batch_to_dlpack_versioned(
    const isofeed_batch* batch, const isofeed_tensor* tensor,
    DLManagedTensorVersioned** lent) {
  return Call(__func__,
              {ISOFEED_REQUIRED(batch), ISOFEED_REQUIRED(tensor),
               ISOFEED_REQUIRED(lent)},
              [&]() -> absl::Status {
                ISOFEED_ASSIGN_OR_RETURN(const isofeed::Tensor own,
                                         TensorFromC(*tensor));
                *lent = isofeed::ToDlpackVersioned(batch->value, own);
                return absl::OkStatus();
              });
}

isofeed_error* isofeed_batch_save(const isofeed_batch* batch,
                                  isofeed_checkpoint** checkpoint) {
  return Call(
      __func__, {ISOFEED_REQUIRED(batch), ISOFEED_REQUIRED(checkpoint)},
      [&] { return isofeed::c::Give(batch->value->Save(), checkpoint); });
}

void isofeed_batch_free(isofeed_batch* batch) { delete batch; }
