#ifndef ISOFEED_SRC_COMPILE_COMPILED_PIPELINE_H_
#define ISOFEED_SRC_COMPILE_COMPILED_PIPELINE_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "isofeed/proto/pipeline.pb.h"
#include "src/load/loader.h"
#include "src/order/batching.h"
#include "src/transforms/conversion.h"
#include "src/transforms/pair_mixing.h"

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

  // A record that was bad when a pass read it, and so was planned with a
  // stand-in.
  struct Suspect {
    // The leaf after the last that the pass's rows held.
    uint32_t end_leaf;
    // Loads the row of these pieces as the pass did. It gives the record's
    // error, or if there is none now, one that ends the run.
    std::function<absl::Status(absl::Span<const Piece>)> recheck;
  };
  // The documents of a pack, which hold records of the leaves below `end_leaf`.
  struct PackedLeaves {
    uint32_t end_leaf;
    size_t arity;
  };

  // What a batch's cu_seqlens is made from.
  struct Segments {
    // It lists the lengths of a row's segments, which add up to `row_length`.
    size_t feature = 0;
    uint32_t row_length = 0;
  };

  // With each snapshot turned into the source that reads it.
  proto::Pipeline spec;
  std::vector<NamedSource> sources;
  // For each leaf: the index of its source, and the hash of that one's name.
  std::vector<uint32_t> leaf_sources;
  std::vector<uint64_t> leaf_ids;

  // The leaves that enumerate stages count with.
  std::set<uint32_t> counter_leaves;
  // The lengths and verdicts that the order depends on.
  std::vector<std::shared_ptr<const RecordTable>> tables;
  // For each leaf, the lengths that tallies count as its tokens, or null.
  std::vector<std::shared_ptr<const RecordTable>> token_counts;
  // The pipeline whose sources, tables and suspects this one shares, if any.
  std::shared_ptr<const CompiledPipeline> donor;

  // By leaf and record.
  std::map<std::pair<uint32_t, uint64_t>, Suspect> suspects;
  // Whether a pass got past a record only because the user has masked it. The
  // pipeline is then good for those masks alone.
  bool needed_masks = false;
  // For each leaf that is under a pack.
  std::map<uint32_t, PackedLeaves> packed_leaves;

  BatchedOrder order;

  LoaderPtr loader;
  // The same without its last conversions, which a GPU runs after the copy.
  LoaderPtr narrow_loader;
  std::vector<Conversion> last_conversions;
  // The feature that each of order.pads pads.
  std::vector<size_t> padded_features;
  // It comes after those conversions.
  std::optional<PairMixing> pair_mixing;
  // Set if batches have cu_seqlens.
  std::optional<Segments> segments;

  // For each feature, the bytes of the value that fills a row whose mask is
  // false. Empty stands for 0.
  std::vector<std::string> blank_values;

  std::optional<int> prefetch;
  uint64_t bad_record_limit = 0;
  bool decodes_images = false;
  bool has_maps = false;
  // Not OK if a map has no function, so that only the order can be had.
  absl::Status loadable;
  // The steps before this one were packed to another length, so that only their
  // order can be had.
  Position first_loadable_step;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_COMPILE_COMPILED_PIPELINE_H_
