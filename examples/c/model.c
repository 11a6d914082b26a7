#include "model.h"

#include <math.h>
#include <stddef.h>

static const float kFixedPointOne = 1 << 20;
static const double kLearningRate = 4;

void InitializeWeights(float* weights) {
  uint32_t state = 1;
  for (int i = 0; i < kWeights; ++i) {
    state = state * 1664525 + 1013904223;
    weights[i] = ((float)(state >> 16) / 65536 - 0.5F) / 2;
  }
}

/* Gives the probability of each token. */
static void Predict(const float* outputs, const float* hidden, float* chances) {
  float highest = -INFINITY;
  for (int token = 0; token < kVocabulary; ++token) {
    chances[token] = 0;
    for (int i = 0; i < kWidth; ++i)
      chances[token] += outputs[token * kWidth + i] * hidden[i];
    highest = fmaxf(highest, chances[token]);
  }
  float total = 0;
  for (int token = 0; token < kVocabulary; ++token)
    total += chances[token] = expf(chances[token] - highest);
  for (int token = 0; token < kVocabulary; ++token) chances[token] /= total;
}

/* Returns the loss. `context` ends with the latest token. */
static float AddTarget(const float* weights, const int32_t* context,
                       int32_t label, float* gradient) {
  const int outputs = kContext * kTable;
  float hidden[kWidth] = {0};
  for (int place = 0; place < kContext; ++place) {
    for (int i = 0; i < kWidth; ++i)
      hidden[i] += weights[place * kTable + context[place] * kWidth + i];
  }
  float errors[kVocabulary];
  Predict(weights + outputs, hidden, errors);
  const float loss = -logf(fmaxf(errors[label], 1e-30F));
  errors[label] -= 1;

  float hidden_gradient[kWidth] = {0};
  for (int token = 0; token < kVocabulary; ++token) {
    for (int i = 0; i < kWidth; ++i) {
      const int at = outputs + token * kWidth + i;
      gradient[at] += errors[token] * hidden[i];
      hidden_gradient[i] += errors[token] * weights[at];
    }
  }
  for (int place = 0; place < kContext; ++place) {
    for (int i = 0; i < kWidth; ++i)
      gradient[place * kTable + context[place] * kWidth + i] +=
          hidden_gradient[i];
  }
  return loss;
}

void AddRow(const float* weights, const int32_t* tokens, const int32_t* labels,
            int64_t length, Sums* sums) {
  float gradient[kWeights] = {0};
  float loss = 0;
  for (int64_t at = kContext - 1; at < length; ++at) {
    if (labels[at] < 0) continue;
    loss +=
        AddTarget(weights, tokens + at - (kContext - 1), labels[at], gradient);
    ++sums->targets;
  }
  sums->loss += (int64_t)(loss * kFixedPointOne);
  for (int i = 0; i < kWeights; ++i)
    sums->gradient[i] += (int64_t)(gradient[i] * kFixedPointOne);
}

double UpdateWeights(const Sums* sums, int ranks, float* weights) {
  int64_t targets = 0;
  int64_t loss = 0;
  for (int rank = 0; rank < ranks; ++rank) {
    targets += sums[rank].targets;
    loss += sums[rank].loss;
  }
  if (targets == 0) return 0;
  const double scale = 1 / ((double)kFixedPointOne * (double)targets);
  for (int i = 0; i < kWeights; ++i) {
    int64_t gradient = 0;
    for (int rank = 0; rank < ranks; ++rank) gradient += sums[rank].gradient[i];
    weights[i] -= (float)(kLearningRate * scale * (double)gradient);
  }
  return scale * (double)loss;
}
