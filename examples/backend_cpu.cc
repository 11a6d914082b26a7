#include <future>
#include <vector>

#include "backend.h"
#include "mlp.h"

namespace example {

namespace {

class CpuBackend final : public Backend {
 public:
  isofeed::Device device() const override { return {}; }

  void Start(const float* weights, const float* images, const int32_t* labels,
             size_t rows) override {
    work_ = std::async(std::launch::async, [=, this] {
      gradient_.assign(kParameters, 0);
      const auto add = [sums = gradient_.data()](int parameter, int32_t term) {
        sums[parameter] += term;
      };
      for (size_t i = 0; i < rows; ++i) {
        const float* image = images + i * kPixels;
        Activations row;
        ForwardHidden<kUnits>(weights, image, 0, row);
        ForwardOutput(weights, row);
        Backward<kUnits>(weights, image, labels[i], 0, row, add);
      }
    });
  }

  const int32_t* Finish() override {
    work_.get();
    return gradient_.data();
  }

 private:
  std::vector<int32_t> gradient_;
  std::future<void> work_;
};

}  // namespace

std::unique_ptr<Backend> MakeCpuBackend() {
  return std::make_unique<CpuBackend>();
}

}  // namespace example
