#ifndef ISOFEED_EXAMPLES_BACKEND_H_
#define ISOFEED_EXAMPLES_BACKEND_H_

#include <isofeed/pipeline/device.h>

#include <cstddef>
#include <cstdint>
#include <memory>

namespace example {

// Computes one replica's share of a gradient.
class Backend {
 public:
  virtual ~Backend() = default;

  // Where this replica wants its batches.
  virtual isofeed::Device device() const = 0;

  // Returns at once. `weights` is on the host, and the rows are on device().
  // All must stay as they are until Finish.
  virtual void Start(const float* weights, const float* images,
                     const int32_t* labels, size_t rows) = 0;

  // Waits, and returns the sum over the rows for each of kParameters.
  virtual const int32_t* Finish() = 0;
};

std::unique_ptr<Backend> MakeCpuBackend();

// Defined only in a build with CUDA.
std::unique_ptr<Backend> MakeCudaBackend(int gpu);

}  // namespace example

#endif  // ISOFEED_EXAMPLES_BACKEND_H_
