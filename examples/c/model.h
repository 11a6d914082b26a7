/* A language model that predicts each byte from the two before it. */

#ifndef EXAMPLES_C_MODEL_H_
#define EXAMPLES_C_MODEL_H_

#include <stdint.h>

enum { kVocabulary = 256, kWidth = 16, kContext = 2 };

/* The weights are a table of embeddings for each place in the context, and then
 * one of outputs. A table has a row of kWidth for each token. */
enum { kTable = kVocabulary * kWidth, kWeights = (kContext + 1) * kTable };

/* Sums over rows, in fixed point. Integers add up to the same in any order, so
 * the weights do not depend on how the ranks share a batch. */
typedef struct {
  int64_t gradient[kWeights];
  int64_t loss;
  int64_t targets;
} Sums;

void InitializeWeights(float* weights);

/* Adds one row's loss and gradient. Tokens and labels must be below
 * kVocabulary, and a negative label is ignored. */
void AddRow(const float* weights, const int32_t* tokens, const int32_t* labels,
            int64_t length, Sums* sums);

/* Takes a step down the gradient of all ranks, and returns the mean loss. */
double UpdateWeights(const Sums* sums, int ranks, float* weights);

#endif /* EXAMPLES_C_MODEL_H_ */
