#ifndef ISOFEED_EXAMPLES_MLP_H_
#define ISOFEED_EXAMPLES_MLP_H_

// A two-layer perceptron whose gradient is the same to the bit however a batch
// is split, and on a CPU or a GPU. Both compile this file. It keeps three
// rules:
//
// 1. Sums inside a row are floats, added in one fixed order.
// 2. Sums across rows are integers, which add up alike in any order.
// 3. Only + - * / round: no libm, no TF32, and no fused multiply-add. Compile
//    with -ffp-contract=off and --fmad=false.

#include <cstdint>

#ifdef __CUDACC__
#define EXAMPLE_SHARED __host__ __device__ inline
#else
#define EXAMPLE_SHARED inline
#endif

namespace example {

inline constexpr int kPixels = 28 * 28;
inline constexpr int kUnits = 128;
inline constexpr int kClasses = 10;
inline constexpr int kBatchSize = 128;

// All parameters are one array. These say where each part starts.
inline constexpr int kHiddenWeights = 0;  // [kPixels][kUnits]
inline constexpr int kHiddenBias = kHiddenWeights + kPixels * kUnits;
inline constexpr int kOutputWeights =
    kHiddenBias + kUnits;  // [kUnits][kClasses]
inline constexpr int kOutputBias = kOutputWeights + kUnits * kClasses;
inline constexpr int kParameters = kOutputBias + kClasses;

// Gradients count in units of 1 / kFixedOne. Activations and errors are clipped
// so that no row adds more than kLimit, and a batch cannot overflow.
inline constexpr float kFixedOne = 1 << 20;
inline constexpr float kLimit = 8;
static_assert(kBatchSize * kLimit * kFixedOne <= 1 << 30);

EXAMPLE_SHARED int32_t ToFixed(float x) {
  return static_cast<int32_t>(x * kFixedOne);
}

EXAMPLE_SHARED float Clip(float x, float low, float high) {
  return x < low ? low : x > high ? high : x;
}

// e^x for x <= 0, as (1 + x / 1024)^1024. Each libm rounds exp in its own way.
EXAMPLE_SHARED float Exp(float x) {
  float power = 1 + Clip(x, -30, 0) / 1024;
  for (int i = 0; i < 10; ++i) power *= power;
  return power;
}

// What one row keeps between the passes below.
struct Activations {
  float hidden[kUnits];
  float probability[kClasses];
};

// Computes kCount hidden units from `first` on: a CPU takes many at once, and a
// GPU thread takes one. Pixels are in [0, 1].
template <int kCount>
EXAMPLE_SHARED void ForwardHidden(const float* weights, const float* image,
                                  int first, Activations& row) {
  float sum[kCount];
  for (int i = 0; i < kCount; ++i) sum[i] = weights[kHiddenBias + first + i];
  for (int pixel = 0; pixel < kPixels; ++pixel) {
    const float value = image[pixel];
    if (value == 0) continue;
    const float* line = weights + kHiddenWeights + pixel * kUnits + first;
    for (int i = 0; i < kCount; ++i) sum[i] += value * line[i];
  }
  for (int i = 0; i < kCount; ++i)
    row.hidden[first + i] = Clip(sum[i], 0, kLimit);
}

EXAMPLE_SHARED void ForwardOutput(const float* weights, Activations& row) {
  float score[kClasses];
  for (int c = 0; c < kClasses; ++c) score[c] = weights[kOutputBias + c];
  for (int unit = 0; unit < kUnits; ++unit) {
    for (int c = 0; c < kClasses; ++c)
      score[c] +=
          row.hidden[unit] * weights[kOutputWeights + unit * kClasses + c];
  }
  float best = score[0];
  for (const float other : score) best = other > best ? other : best;
  float total = 0;
  for (float& value : score) total += value = Exp(value - best);
  for (int c = 0; c < kClasses; ++c) row.probability[c] = score[c] / total;
}

// Calls add(parameter, term) with this row's cross-entropy gradient, for the
// parameters of kCount hidden units from `first` on.
template <int kCount, typename Add>
EXAMPLE_SHARED void Backward(const float* weights, const float* image,
                             int label, int first, const Activations& row,
                             const Add& add) {
  float output_error[kClasses];
  for (int c = 0; c < kClasses; ++c) {
    output_error[c] = row.probability[c] - (c == label ? 1.0F : 0.0F);
    if (first == 0) add(kOutputBias + c, ToFixed(output_error[c]));
  }
  float error[kCount];
  for (int i = 0; i < kCount; ++i) {
    const float hidden = row.hidden[first + i];
    const int line = kOutputWeights + (first + i) * kClasses;
    float sum = 0;
    for (int c = 0; c < kClasses; ++c) {
      sum += weights[line + c] * output_error[c];
      add(line + c, ToFixed(hidden * output_error[c]));
    }
    error[i] = hidden > 0 && hidden < kLimit ? Clip(sum, -kLimit, kLimit) : 0;
    add(kHiddenBias + first + i, ToFixed(error[i]));
  }
  for (int pixel = 0; pixel < kPixels; ++pixel) {
    const float value = image[pixel];
    if (value == 0) continue;
    const int line = kHiddenWeights + pixel * kUnits + first;
    for (int i = 0; i < kCount; ++i) add(line + i, ToFixed(value * error[i]));
  }
}

}  // namespace example

#endif  // ISOFEED_EXAMPLES_MLP_H_
