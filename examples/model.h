#ifndef ISOFEED_EXAMPLES_MODEL_H_
#define ISOFEED_EXAMPLES_MODEL_H_

// The perceptron's weights, its optimiser and its checkpoint file.

#include <fcntl.h>
#include <isofeed/isofeed.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include "mlp.h"
#include "or_throw.h"

namespace example {

// The learning rate falls over this many steps, however many are run.
inline constexpr uint64_t kScheduleSteps = 3000;

class Model {
 public:
  explicit Model(uint64_t seed) {
    isofeed::Rng rng(seed);
    for (int i = kHiddenWeights; i < kHiddenBias; ++i)
      weights_[i] = static_cast<float>(rng.Normal(0, 0.05));
    for (int i = kOutputWeights; i < kOutputBias; ++i)
      weights_[i] = static_cast<float>(rng.Normal(0, 0.1));
  }

  const float* weights() const { return weights_.data(); }

  // One step of SGD with momentum. `gradient` is the sum over a global batch.
  void Update(const std::vector<int32_t>& gradient, uint64_t step) {
    const float left = 1 - static_cast<float>(step) / kScheduleSteps;
    const float rate = 0.08F * std::max(left, 0.01F) / (kBatchSize * kFixedOne);
    for (int i = 0; i < kParameters; ++i) {
      velocity_[i] = velocity_[i] * 7 / 8 + gradient[i];
      weights_[i] -= rate * static_cast<float>(velocity_[i]);
    }
  }

  int Predict(const float* image) const {
    Activations row;
    ForwardHidden<kUnits>(weights(), image, 0, row);
    ForwardOutput(weights(), row);
    return std::max_element(row.probability, row.probability + kClasses) -
           row.probability;
  }

  // FNV-1a over every byte of the weights.
  uint64_t Hash() const {
    uint64_t hash = 0xCBF29CE484222325;
    for (const char byte : BytesOf(weights_))
      hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001B3;
    return hash;
  }

  // One file holds the model and the pipeline's place, and appears in one
  // rename, so no crash can leave the two at different steps.
  void Save(const std::string& path, const isofeed::Checkpoint& place) const {
    const std::string bytes =
        BytesOf(weights_) + BytesOf(velocity_) + place.ToBytes();
    const std::string partial = path + ".partial";
    const int file = creat(partial.c_str(), 0666);
    const bool written =
        file >= 0 &&
        write(file, bytes.data(), bytes.size()) == std::ssize(bytes) &&
        fsync(file) == 0;
    if (file >= 0) close(file);
    if (!written)
      throw std::runtime_error(
          partial + ": cannot write it; check the folder and the free space");
    std::filesystem::rename(partial, path);
  }

  isofeed::Checkpoint Load(const std::string& path) {
    constexpr size_t kWeightBytes = kParameters * sizeof(float);
    constexpr size_t kVelocityBytes = kParameters * sizeof(int64_t);
    std::ifstream file(path, std::ios::binary);
    file.read(reinterpret_cast<char*>(weights_.data()), kWeightBytes);
    file.read(reinterpret_cast<char*>(velocity_.data()), kVelocityBytes);
    if (!file)
      throw std::runtime_error(
          path + ": it is not a checkpoint of this trainer; name another file");
    return OrThrow(isofeed::Checkpoint::FromBytes(
        {std::istreambuf_iterator<char>(file), {}}));
  }

 private:
  template <typename T>
  static std::string BytesOf(const std::vector<T>& values) {
    return {reinterpret_cast<const char*>(values.data()),
            values.size() * sizeof(T)};
  }

  std::vector<float> weights_ = std::vector<float>(kParameters);
  std::vector<int64_t> velocity_ = std::vector<int64_t>(kParameters);
};

}  // namespace example

#endif  // ISOFEED_EXAMPLES_MODEL_H_
