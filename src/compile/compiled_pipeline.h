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

// A spec that has been checked, with its sources open and its two trees built.
// It is immutable and serves any seed, so runs can share it.
struct CompiledPipeline {
  struct NamedSource {
    std::string name;
    std::shared_ptr<const RecordSource> records;
  };

  const NamedSource& SourceOfLeaf(size_t leaf) const {
    return sources[leaf_sources[leaf]];
  }

  // A record that was bad when a pass read it. The order was planned with a
  // stand-in for its length or verdict, so it must still be bad when it is
  // loaded.
  struct Suspect {
    // The rows that the pass read held records of the leaves below this one.
    uint32_t end_leaf;
    // Loads the row of these pieces as the pass did, and returns the record's
    // error. If the record is good now, it returns an error that ends the run.
    std::function<absl::Status(absl::Span<const Piece>)> recheck;
  };
  // Describes the documents of one pack stage. Each is made of `arity` pieces,
  // from leaves below `end_leaf`.
  struct PackedLeaves {
    uint32_t end_leaf;
    size_t arity;
  };

  // What a batch's cu_seqlens, the running total of its segments' lengths, is
  // made from.
  struct Segments {
    // The feature that lists the lengths of a row's segments, which add up to
    // `row_length`.
    size_t feature = 0;
    uint32_t row_length = 0;
  };

  // The spec, with each snapshot replaced by the source that reads it.
  proto::Pipeline spec;
  std::vector<NamedSource> sources;
  // For each leaf: the index of its source in `sources`, and the hash of that
  // source's name.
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

  // The suspects, by leaf and record.
  std::map<std::pair<uint32_t, uint64_t>, Suspect> suspects;
  // Whether a pass got past a record only because the user has masked it. The
  // pipeline is then good for those masks alone.
  bool needed_masks = false;
  // For each leaf that is under a pack stage, that stage's documents.
  std::map<uint32_t, PackedLeaves> packed_leaves;

  BatchedOrder order;

  LoaderPtr loader;
  // `loader` without `last_conversions`, which are the casts and normalisations
  // at the end of the pipeline. A run on a GPU loads with this, and the GPU
  // converts the rows after they have been copied to it.
  LoaderPtr narrow_loader;
  std::vector<Conversion> last_conversions;
  // The feature that each of order.pads pads.
  std::vector<size_t> padded_features;
  // Set if there is a mix_pairs stage. It runs after `last_conversions`.
  std::optional<PairMixing> pair_mixing;
  // Set if batches have cu_seqlens.
  std::optional<Segments> segments;

  // For each feature, the bytes of the value that fills a row whose mask is
  // false. Empty stands for 0.
  std::vector<std::string> blank_values;

  // The prefetch depth that the spec asks for, if it does.
  std::optional<int> prefetch;
  // The most bad rows that a run may mask. It is 0 without a mask_bad_records
  // stage.
  uint64_t bad_record_limit = 0;
  bool decodes_images = false;
  bool has_maps = false;
  // Not OK if a map stage has no function. Rows can then be planned, but not
  // loaded.
  absl::Status loadable;
  // The job's history packed the steps before this one to another length, so
  // they can be planned, but not loaded.
  Position first_loadable_step;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_COMPILE_COMPILED_PIPELINE_H_
