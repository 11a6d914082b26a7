#ifndef ISOFEED_PIPELINE_COMBINE_H_
#define ISOFEED_PIPELINE_COMBINE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "isofeed/pipeline/dataset.h"

namespace isofeed {

// One input after another. Their schemas must be equal.
Dataset Concatenate(const std::vector<Dataset>& inputs);

// Row i joins the features of each input's row i, until the shortest ends.
// Features that share a name become "SOURCE.FEATURE".
Dataset Zip(const std::vector<Dataset>& inputs);

struct InterleaveOptions {
  // How many inputs are open at once. 0 means all.
  uint64_t cycle_length = 0;
  // How many rows each gives in its turn.
  uint64_t block_length = 1;
};

// Inputs take turns, and the next one opens when one ends. Their schemas must
// be equal, and their sizes known.
Dataset Interleave(const std::vector<Dataset>& inputs,
                   const InterleaveOptions& options = {});

struct ChooseOptions {
  // How many times to go through the choices. May be kEndless.
  uint64_t repeat = 1;
  // Ends at the first choice of an input that has run out. Otherwise, such
  // choices are passed over.
  bool stop_on_empty_dataset = true;
};

// Each row is the next of inputs[choices[i]]. Their schemas must be equal, and
// their sizes known.
Dataset ChooseFromDatasets(const std::vector<Dataset>& inputs,
                           const std::vector<uint32_t>& choices,
                           const ChooseOptions& options = {});

struct WeightedDataset {
  Dataset dataset;
  // Relative to the others. An input of weight 0 is never drawn.
  double weight = 1;
};

// New weights, one for each input, from element `start` of the mixture onwards.
// Each input goes on from its own place, and no earlier element changes.
struct WeightPhase {
  uint64_t start = 0;
  std::vector<double> weights = {};
};

struct SampleOptions {
  // Ends at the first input that runs out. Otherwise, the others go on.
  bool stop_on_empty_dataset = false;
  // Each window of draws holds each input's share, in a random order.
  uint64_t window = 1024;
  std::vector<WeightPhase> phases = {};
  // Keys the draws in place of the sources' names.
  std::string name = {};
  // Makes the weights shares of this feature's length, such as its tokens, and
  // not of the rows. Each row then comes from the input that is furthest behind
  // its share, so `window` does not apply.
  std::string weight_by_length = {};
};

// Mixes inputs by weight. Their schemas must be equal.
Dataset SampleFromDatasets(const std::vector<WeightedDataset>& inputs,
                           const SampleOptions& options = {});

}  // namespace isofeed

#endif  // ISOFEED_PIPELINE_COMBINE_H_
