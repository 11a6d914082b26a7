#ifndef ISOFEED_BENCH_GPU_ROWS_H_
#define ISOFEED_BENCH_GPU_ROWS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "isofeed/isofeed.h"

namespace isofeed::bench {

// Three shuffled sources of 512 MiB in memory, mixed 5:3:2: far more than any
// cache holds.
class MixedRows {
 public:
  Dataset OfSize(int64_t row_bytes) const { return OfShape({row_bytes}); }

  Dataset OfShape(const std::vector<int64_t>& shape) const {
    size_t row_bytes = 1;
    for (const int64_t extent : shape) row_bytes *= extent;
    std::vector<WeightedDataset> inputs;
    for (const double weight : {5, 3, 2}) {
      const Array rows = {{"row", DType::kUint8, shape},
                          &memory_[inputs.size() * kSourceBytes],
                          kSourceBytes / row_bytes * row_bytes};
      inputs.push_back(
          {FromArrays(std::to_string(inputs.size()), {rows}).Shuffle().Repeat(),
           weight});
    }
    return SampleFromDatasets(inputs);
  }

 private:
  static constexpr size_t kSourceBytes = size_t{512} << 20;
  std::vector<uint8_t> memory_ = std::vector<uint8_t>(3 * kSourceBytes, 1);
};

}  // namespace isofeed::bench

#endif  // ISOFEED_BENCH_GPU_ROWS_H_
