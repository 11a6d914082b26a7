#ifndef ISOFEED_PIPELINE_COMBINE_H_
#define ISOFEED_PIPELINE_COMBINE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "isofeed/pipeline/dataset.h"

namespace isofeed {

// Gives the rows of one input after another. The inputs' schemas must be equal.
Dataset Concatenate(const std::vector<Dataset>& inputs);

// Row i joins the features of each input's row i, until the shortest ends.
// Features that share a name become "SOURCE.FEATURE".
Dataset Zip(const std::vector<Dataset>& inputs);

struct InterleaveOptions {
  // How many inputs are open at once. 0 means all.
  uint64_t cycle_length = 0;
  // How many rows each input gives in its turn.
  uint64_t block_length = 1;
};

// The open inputs take turns to give rows, and the next input opens when one
// ends. The inputs' schemas must be equal, and their sizes known.
Dataset Interleave(const std::vector<Dataset>& inputs,
                   const InterleaveOptions& options = {});

struct ChooseOptions {
  // How many times to go through the choices. May be kEndless.
  uint64_t repeat = 1;
  // Ends at the first choice of an input that has run out. Otherwise, such
  // choices are passed over.
  bool stop_on_empty_dataset = true;
};

// Row i is the next unused row of inputs[choices[i]]. The inputs' schemas must
// be equal, and their sizes known.
Dataset ChooseFromDatasets(const std::vector<Dataset>& inputs,
                           const std::vector<uint32_t>& choices,
                           const ChooseOptions& options = {});

struct WeightedDataset {
  Dataset dataset;
  // Relative to the others. An input of weight 0 is never drawn.
  double weight = 1;
};

// New weights, one for each input, from row `start` of the mixture onwards.
// Rows count from 0 in each epoch. Each input goes on from its own place, and
// no earlier row changes.
struct WeightPhase {
  uint64_t start = 0;
  std::vector<double> weights = {};
};

struct SampleOptions {
  // Ends at the first input that runs out. Otherwise, the others go on.
  bool stop_on_empty_dataset = false;
  // Rows are drawn in windows of this many. Each window holds each input's
  // exact share, in a random order.
  uint64_t window = 1024;
  std::vector<WeightPhase> phases = {};
  // Seeds the mixture's random choices, together with the pipeline's seed. If
  // it is empty, the names of the sources do.
  std::string name = {};
  // If this names a feature, the weights are shares of that feature's total
  // length, such as its tokens, and not of the rows. Each row then comes from
  // the input that is furthest behind its share, so `window` does not apply.
  std::string weight_by_length = {};
};

// Mixes inputs by weight. Their schemas must be equal.
Dataset SampleFromDatasets(const std::vector<WeightedDataset>& inputs,
                           const SampleOptions& options = {});

}  // namespace isofeed

#endif  // ISOFEED_PIPELINE_COMBINE_H_
