#ifndef ISOFEED_PIPELINE_DEVICE_H_
#define ISOFEED_PIPELINE_DEVICE_H_

#include <cstdint>

// What cudaStream_t points to, so that this header needs none of CUDA's.
struct CUstream_st;

namespace isofeed {

// Where batches are delivered. The default is host memory.
struct Device {
  // A CUDA device number, or -1 for the host.
  int cuda_index = -1;
  // The stream that will read the batches, which must outlive them. Null is the
  // legacy default stream.
  CUstream_st* stream = nullptr;

  bool is_cuda() const { return cuda_index != -1; }
};

inline Device Cuda(int index, CUstream_st* stream = nullptr) {
  return {.cuda_index = index, .stream = stream};
}

// How many GPUs can be used: 0 without a driver, or in a build without CUDA.
int CudaDeviceCount();

}  // namespace isofeed

#endif  // ISOFEED_PIPELINE_DEVICE_H_
