#include <stdexcept>
#include <string>

#include "backend.h"
#include "mlp.h"

namespace example {

namespace {

void Check(cudaError_t error) {
  if (error != cudaSuccess)
    throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(error));
}

// A block for each row, and a thread for each hidden unit.
__global__ void GradientKernel(const float* weights, const float* images,
                               const int32_t* labels, int32_t* gradient) {
  __shared__ Activations row;
  const float* image = images + blockIdx.x * kPixels;
  ForwardHidden<1>(weights, image, threadIdx.x, row);
  __syncthreads();
  if (threadIdx.x == 0) ForwardOutput(weights, row);
  __syncthreads();
  // Atomics land in any order, which integers do not mind.
  Backward<1>(weights, image, labels[blockIdx.x], threadIdx.x, row,
              [=](int parameter, int32_t term) {
                atomicAdd(gradient + parameter, term);
              });
}

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(int gpu) : gpu_(gpu) {
    Check(cudaSetDevice(gpu_));
    Check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    Check(cudaMalloc(&weights_, kBytes));
    Check(cudaMalloc(&gradient_, kBytes));
    Check(cudaMallocHost(&host_gradient_, kBytes));
  }

  ~CudaBackend() override {
    cudaFreeHost(host_gradient_);
    cudaFree(gradient_);
    cudaFree(weights_);
    cudaStreamDestroy(stream_);
  }

  // isofeed makes this stream wait for each batch, so the kernel needs no more.
  isofeed::Device device() const override {
    return isofeed::Cuda(gpu_, stream_);
  }

  void Start(const float* weights, const float* images, const int32_t* labels,
             size_t rows) override {
    Check(cudaSetDevice(gpu_));
    Check(cudaMemcpyAsync(weights_, weights, kBytes, cudaMemcpyHostToDevice,
                          stream_));
    Check(cudaMemsetAsync(gradient_, 0, kBytes, stream_));
    if (rows > 0)
      GradientKernel<<<rows, kUnits, 0, stream_>>>(weights_, images, labels,
                                                   gradient_);
    Check(cudaGetLastError());
    Check(cudaMemcpyAsync(host_gradient_, gradient_, kBytes,
                          cudaMemcpyDeviceToHost, stream_));
  }

  const int32_t* Finish() override {
    Check(cudaStreamSynchronize(stream_));
    return host_gradient_;
  }

 private:
  static constexpr size_t kBytes = kParameters * sizeof(float);

  int gpu_;
  cudaStream_t stream_ = nullptr;
  float* weights_ = nullptr;
  int32_t* gradient_ = nullptr;
  int32_t* host_gradient_ = nullptr;
};

}  // namespace

std::unique_ptr<Backend> MakeCudaBackend(int gpu) {
  return std::make_unique<CudaBackend>(gpu);
}

}  // namespace example
