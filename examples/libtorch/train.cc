// Trains a LibTorch classifier on Fashion-MNIST, on the GPU if there is one.
// Usage: train [FOLDER]

#include <isofeed/isofeed.h>
#include <isofeed/pipeline/libtorch.h>
#include <torch/torch.h>

#include <exception>
#include <iostream>
#include <string>

namespace {

isofeed::Dataset FashionMnist(const std::string& folder) {
  const auto column = [&](const std::string& name, const std::string& file) {
    return isofeed::Files(folder + "/" + file, {.name = name, .feature = name});
  };
  return isofeed::Zip({column("image", "train-images-idx3-ubyte.gz"),
                       column("label", "train-labels-idx1-ubyte.gz")})
      .Shuffle()
      .Normalize("image", {.scale = 1.0F / 255})
      .Cast("label", isofeed::DType::kInt64)
      .Batch(256)
      .WithSeed(42);
}

void Train(const isofeed::Dataset& data) {
  const bool on_gpu =
      torch::cuda::is_available() && isofeed::CudaDeviceCount() > 0;
  torch::manual_seed(0);
  torch::nn::Sequential model(torch::nn::Flatten(), torch::nn::Linear(784, 128),
                              torch::nn::ReLU(), torch::nn::Linear(128, 10));
  model->to(on_gpu ? torch::kCUDA : torch::kCPU);
  torch::optim::Adam optimizer(model->parameters());

  isofeed::Iterator iterator =
      data.Iterate({.device = on_gpu ? isofeed::Cuda(0) : isofeed::Device()})
          .value();
  while (const isofeed::TorchBatch batch{iterator.Next().value()}) {
    const torch::Tensor loss = torch::nn::functional::cross_entropy(
        model->forward(batch["image"]), batch["label"]);
    optimizer.zero_grad();
    loss.backward();
    optimizer.step();
    if (batch->step() % 50 == 0)
      std::cout << "step " << batch->step() << ": loss " << loss.item<float>()
                << "\n";
  }
  std::cout << "order checksum: " << iterator.tally().order.ToHex() << "\n";
}

}  // namespace

int main(int argc, char** argv) {
  try {
    Train(
        FashionMnist(argc > 1 ? argv[1] : "/usr/share/datasets/fashion-mnist"));
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << "\n";
    return 1;
  }
}
