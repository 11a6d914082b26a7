#ifndef ISOFEED_SRC_COMPILE_COMPILER_H_
#define ISOFEED_SRC_COMPILE_COMPILER_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "isofeed/proto/pipeline.pb.h"
#include "src/compile/bindings.h"
#include "src/compile/compiled_pipeline.h"
#include "src/compile/walk_spec.h"
#include "src/load/loaders.h"
#include "src/prepare/provenance.h"
#include "src/store/preparation.h"

namespace isofeed::internal {

// A list of stages, as far as it has been compiled.
struct Chain {
  // After `deferred`.
  Schema schema() const;

  // Moves `deferred` into the loader, as any stage that reads rows must first.
  absl::Status Settle();

  NodePtr order;
  LoaderBranch branch;
  // Casts and normalisations, held back in case they are the last stages and
  // can run on a GPU. At most one for each feature.
  std::vector<Conversion> deferred;
  // The hashes of the source names that identify stages here.
  std::set<uint64_t> source_ids;
  // A hash of the stages, up to and including the one being compiled.
  uint64_t recipe = 0;
  // For each leaf, what its rows depend on. It covers the stages before the one
  // being compiled.
  std::vector<Provenance> provenances;
  // By name, the value that each packed or padded feature is padded with.
  std::map<std::string, double> pad_values = {};
  // Whether `order` gives the rows of one lane, and no longer all rows.
  bool in_lanes = false;
};

struct CompileOptions {
  Preparation preparation = {};
  // The records that the user has masked, by their sources' names. An empty
  // name stands for the only source.
  std::map<std::string, std::set<uint64_t>> masked = {};
  // For the stages before a snapshot: a filter then runs no pass and leaves the
  // order alone. It fails the rows that it rejects with LeftOutOnPurpose().
  bool filters_as_rows_load = false;
  // Whether the rows of a stable order must be quick to get at any position.
  bool indexes_rows = false;
  // The same stages, compiled already. Its sources and tables are used again.
  std::shared_ptr<const CompiledPipeline> donor = {};
  // Builds the order that the spec's history gives this epoch. It needs a
  // donor. Without it, the history is left aside.
  std::optional<uint64_t> epoch = {};
};

// Turns a spec into an order tree and a loader tree.
class Compiler {
 public:
  struct SourceDefinition {
    // Into CompiledPipeline::sources.
    uint32_t index;
    std::string stage_bytes;
    Provenance provenance = {};
  };

  // The rows as they were at the stage that batches them.
  struct RowsAtBatch {
    LoaderPtr loader;
    std::vector<Provenance> provenances;
  };

  // Requires a spec without snapshots.
  static absl::StatusOr<std::shared_ptr<CompiledPipeline>> Compile(
      proto::Pipeline given, const BoundCode& code,
      const CompileOptions& options);

  const BoundCode& code() const { return code_; }
  const CompileOptions& options() const { return options_; }
  uint32_t lanes() const { return std::max(pipeline_->spec.lanes(), 1U); }
  CompiledPipeline& pipeline() { return *pipeline_; }
  const RowsAtBatch& rows_at_batch() const { return rows_at_batch_; }

  // Compiles input `index` of a stage that combines inputs.
  absl::StatusOr<Chain> CompileInput(const Stages& stages, int index);

  // From the stage's kind, its sources, and its rank among such stages. A name
  // replaces the last two.
  uint64_t StageId(const std::string& kind, const Chain& chain,
                   const std::string& name = "");

  // Counts the uses of a key, and returns the number of earlier ones.
  uint64_t NextRank(const std::string& key) {
    return (*raised_ranks_.emplace_back(&ranks_[key]))++;
  }

  // If the next use of a source had fewer records in the epoch and pass that
  // are being compiled, how many.
  std::optional<uint64_t> EarlierRecordsOfNextUse(const std::string& source);

  // Adds the donor's next table to the pipeline, and gives it. Null without a
  // donor.
  std::shared_ptr<const RecordTable> TableOfDonor();

  // The source of each name so far.
  auto& source_definitions() { return source_definitions_; }

  // The lengths that a source's index gave for one of its features.
  auto& indexed_lengths() { return indexed_lengths_; }

  // Takes room for a plain array of so many numbers from the pipeline's budget,
  // or returns false.
  bool TakePlainTable(uint64_t records);

 private:
  Compiler(const BoundCode& code, const CompileOptions& options)
      : code_(code), options_(options) {}

  absl::StatusOr<Chain> CompileStages(const Stages& stages);
  absl::Status CompileSpan(const Stages& stages, int begin, int end,
                           Chain& chain);
  // Compiles the stages before an outermost repeat, once for each run of its
  // passes in which no source grows.
  absl::StatusOr<Chain> CompileEachEraOfPasses(const Stages& stages,
                                               int repeat);
  absl::Status CompileStage(const proto::Stage& stage, Chain& chain);
  absl::Status CheckPlace(const proto::Stage& stage, const Chain& chain) const;
  absl::Status Finish(Chain chain);

  const BoundCode& code_;
  const CompileOptions& options_;
  std::shared_ptr<CompiledPipeline> pipeline_ =
      std::make_shared<CompiledPipeline>();
  std::map<std::string, uint64_t> ranks_;
  // The count that each call of NextRank raised, so that it can be taken back.
  std::vector<uint64_t*> raised_ranks_;
  // Inside an outermost repeat, while an earlier epoch is compiled: the pass
  // that is being compiled, and those at which its sources grow.
  std::optional<uint64_t> pass_;
  std::set<uint64_t> growth_passes_;
  std::map<std::string, SourceDefinition> source_definitions_;
  std::map<std::pair<const RecordSource*, size_t>, ValuesPtr> indexed_lengths_;
  uint64_t plain_records_ = 0;
  RowsAtBatch rows_at_batch_;
  const proto::Stage* batch_stage_ = nullptr;
  int depth_ = 0;
};

// The field name of the stage's kind, such as "shuffle".
std::string KindOf(const proto::Stage& stage);

// Works out CompiledPipeline::blank_values, once the chain is whole.
absl::Status SetBlankValues(CompiledPipeline& pipeline, Chain& chain);

// Opens the source that a stage of that family describes.
absl::StatusOr<RecordSourcePtr> OpenSource(const proto::Stage& stage,
                                           const BoundCode& code,
                                           const Preparation& preparation);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_COMPILE_COMPILER_H_
