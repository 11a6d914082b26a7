#ifndef ISOFEED_SRC_COMPILE_COMPILED_PIPELINE_H_
#define ISOFEED_SRC_COMPILE_COMPILED_PIPELINE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "src/load/loader.h"
#include "src/order/batching.h"
#include "src/transforms/conversion.h"

namespace isofeed::internal {

// A spec, checked and with its sources open. Immutable, and free of any seed.
struct CompiledPipeline {
  struct NamedSource {
    std::string name;
    std::shared_ptr<const RecordSource> records;
  };

  const NamedSource& SourceOfLeaf(size_t leaf) const {
    return sources[leaf_sources[leaf]];
  }

  std::vector<NamedSource> sources;
  // For each leaf: the index of its source, and the hash of that one's name.
  std::vector<uint32_t> leaf_sources;
  std::vector<uint64_t> leaf_ids;

  // The leaves that enumerate stages count with.
  std::set<uint32_t> counter_leaves;
  // The lengths and verdicts that the order depends on.
  std::vector<std::shared_ptr<const RecordTable>> tables;

  BatchedOrder order;

  LoaderPtr loader;
  // The same without its last conversions, which a GPU runs after the copy.
  LoaderPtr narrow_loader;
  std::vector<Conversion> last_conversions;
  // The feature that each of order.pads pads.
  std::vector<size_t> padded_features;

  std::optional<int> prefetch;
  uint64_t bad_record_limit = 0;
  bool decodes_images = false;
  bool has_maps = false;
  // Not OK if a map has no function, so that only the order can be had.
  absl::Status loadable;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_COMPILE_COMPILED_PIPELINE_H_
