#ifndef ISOFEED_TESTS_PROPERTY_SEQUENCE_MODEL_H_
#define ISOFEED_TESTS_PROPERTY_SEQUENCE_MODEL_H_

// The models of what `pack` and `tokens` give a trainer, and of batches under a
// budget.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tests/property/model.h"

namespace isofeed::model {

// The windows of a source over one file of `tokens`.
Model Windows(const std::vector<int32_t>& tokens, const TokensOptions& options);

// The features of a row of int32 tokens, by name. A row without segments is one
// that pads a batch.
struct TrainerRow {
  TrainerRow(const Element& row, size_t length, const PackOptions& options,
             const std::vector<std::string>& source_names);

  std::string Bytes(const Feature& feature) const;

  std::map<std::string, std::vector<int64_t>> values;
};

// Of an endless list, only the batches that its known rows settle.
SeenSteps BudgetBatches(const List& list, uint64_t epoch, uint64_t budget,
                        const BatchByLengthOptions& options);

}  // namespace isofeed::model

#endif  // ISOFEED_TESTS_PROPERTY_SEQUENCE_MODEL_H_
