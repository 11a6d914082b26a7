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
};

// Mixes inputs by weight. Their schemas must be equal.
Dataset SampleFromDatasets(const std::vector<WeightedDataset>& inputs,
                           const SampleOptions& options = {});

}  // namespace isofeed

#endif  // ISOFEED_PIPELINE_COMBINE_H_
