// DLPack's layouts are repeated here because they are a fixed ABI, and the
// dlpack.h of Debian 12 is too old to have the versioned one.

#include "isofeed/pipeline/dlpack.h"

#include <cstdint>
#include <utility>
#include <vector>

namespace isofeed {

namespace {

struct DlpackTensor {
  void* data;
  int32_t device_type;
  int32_t device_id;
  int32_t rank;
  uint8_t type_code;
  uint8_t type_bits;
  uint16_t type_lanes;
  int64_t* shape;
  int64_t* strides;
  uint64_t byte_offset;
};

struct DlpackManaged {
  DlpackTensor tensor;
  void* owner;
  void (*deleter)(DlpackManaged*);
};

struct DlpackManagedVersioned {
  uint32_t major = 1;
  uint32_t minor = 0;
  void* owner;
  void (*deleter)(DlpackManagedVersioned*);
  uint64_t flags = 0;
  DlpackTensor tensor;
};

uint8_t DlpackCodeOf(DType dtype) {
  constexpr uint8_t kInt = 0, kUint = 1, kFloat = 2, kBfloat = 4, kBool = 6;
  switch (dtype) {
    case DType::kBool:
      return kBool;
    case DType::kUint8:
    case DType::kUint16:
    case DType::kUint32:
    case DType::kUint64:
      return kUint;
    case DType::kInt8:
    case DType::kInt16:
    case DType::kInt32:
    case DType::kInt64:
      return kInt;
    case DType::kBfloat16:
      return kBfloat;
    case DType::kFloat16:
    case DType::kFloat32:
    case DType::kFloat64:
      break;
  }
  return kFloat;
}

template <typename Managed>
Managed* LendTensor(std::shared_ptr<const Batch>&& batch,
                    const Tensor& tensor) {
  constexpr int32_t kCpu = 1, kCuda = 2;
  struct Loan {
    Managed managed = {};
    std::shared_ptr<const Batch> batch;
    std::vector<int64_t> shape;
    std::vector<int64_t> strides;
  };
  auto loan = std::make_unique<Loan>();
  const Device device = batch->device();
  loan->batch = std::move(batch);
  loan->shape = tensor.shape;
  loan->strides.assign(tensor.shape.size(), 1);
  for (size_t axis = tensor.shape.size(); axis > 1; --axis)
    loan->strides[axis - 2] = loan->strides[axis - 1] * tensor.shape[axis - 1];
  loan->managed.tensor = {
      .data = tensor.data,
      .device_type = device.is_cuda() ? kCuda : kCpu,
      .device_id = device.is_cuda() ? device.cuda_index : 0,
      .rank = static_cast<int32_t>(tensor.shape.size()),
      .type_code = DlpackCodeOf(tensor.dtype),
      .type_bits = static_cast<uint8_t>(8 * SizeOf(tensor.dtype)),
      .type_lanes = 1,
      .shape = loan->shape.data(),
      .strides = loan->strides.data(),
      .byte_offset = 0};
  loan->managed.owner = loan.get();
  loan->managed.deleter = [](Managed* managed) {
    delete static_cast<Loan*>(managed->owner);
  };
  return &loan.release()->managed;
}

}  // namespace

DLManagedTensor* ToDlpack(std::shared_ptr<const Batch> batch,
                          const Tensor& tensor) {
  return reinterpret_cast<DLManagedTensor*>(
      LendTensor<DlpackManaged>(std::move(batch), tensor));
}

DLManagedTensorVersioned* ToDlpackVersioned(std::shared_ptr<const Batch> batch,
                                            const Tensor& tensor) {
  return reinterpret_cast<DLManagedTensorVersioned*>(
      LendTensor<DlpackManagedVersioned>(std::move(batch), tensor));
}

}  // namespace isofeed
