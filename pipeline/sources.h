#ifndef ISOFEED_PIPELINE_SOURCES_H_
#define ISOFEED_PIPELINE_SOURCES_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "isofeed/pipeline/dataset.h"
#include "isofeed/pipeline/source.h"

namespace isofeed {

// Every source has a name. It seeds the shuffles of that source, together with
// the pipeline's seed, so adding another source reshuffles nothing. It also
// identifies the source's records, as in RecordId. Sources that share a name
// must be the same. A source without a name is named after its kind, as in
// "range", "range_2" and "files".

struct RangeOptions {
  std::string name = {};
  int64_t start = 0;
};

// `count` consecutive integers, as the int64 feature "value".
Dataset Range(uint64_t count, const RangeOptions& options = {});

// An array in memory, with one row for each index of its first extent.
struct Array {
  // The array's name, type and row shape, which must be fixed.
  Feature feature = {};
  const void* data = nullptr;
  size_t size_bytes = 0;
  // Keeps `data` alive. If this is null, the data must outlive the dataset, its
  // iterators and its batches. In either case, the data must never change.
  std::shared_ptr<const void> owner = {};
};

// An Array that owns `values`.
template <typename T>
Array MakeArray(std::string name, std::vector<T> values,
                std::vector<int64_t> row_shape = {}) {
  auto owner = std::make_shared<const std::vector<T>>(std::move(values));
  return {{std::move(name), DTypeOf<T>(), std::move(row_shape)},
          owner->data(),
          owner->size() * sizeof(T),
          owner};
}

// A source called `name`, in which each array is one feature. The arrays must
// all have the same number of rows. Nothing is copied.
Dataset FromArrays(const std::string& name, std::vector<Array> arrays);

Dataset FromSource(const std::string& name,
                   std::shared_ptr<const Source> source);

}  // namespace isofeed

#endif  // ISOFEED_PIPELINE_SOURCES_H_
