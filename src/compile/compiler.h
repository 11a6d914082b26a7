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
  // The schema of the rows once the `deferred` conversions have been applied.
  Schema schema() const;

  // Moves the `deferred` conversions into the loader. A stage that reads rows
  // must call this first.
  absl::Status Settle();

  // The roots of the two trees so far: nodes order the rows, and loaders load
  // them.
  NodePtr order;
  LoaderBranch branch;
  // Casts and normalisations, held back in case they are the last stages and
  // can run on a GPU. At most one for each feature.
  std::vector<Conversion> deferred;
  // The hashes of the source names from which Compiler::StageId makes the ids
  // of this chain's stages.
  std::set<uint64_t> source_ids;
  // A hash of the stages, up to and including the one being compiled.
  uint64_t recipe = 0;
  // For each leaf, what its rows depend on. It covers the stages before the one
  // being compiled.
  std::vector<Provenance> provenances;
  // By name, the value that each packed or padded feature is padded with.
  std::map<std::string, double> pad_values = {};
  // Whether `order` gives the rows of one lane, as opposed to all the rows.
  bool in_lanes = false;
};

struct CompileOptions {
  Preparation preparation = {};
  // The records that the user has masked, by their sources' names. An empty
  // name stands for the only source.
  std::map<std::string, std::set<uint64_t>> masked = {};
  // Set for the stages before a snapshot. A filter then runs no pass and leaves
  // the order alone. It judges each row as the row is loaded, and fails those
  // that it rejects with LeftOutOnPurpose().
  bool filters_as_rows_load = false;
  // Whether the rows of a stable order must be quick to get at any position.
  bool indexes_rows = false;
  // An earlier compilation of the same stages, or null. Its sources and tables
  // are used again, so that no file is opened and no pass is run twice.
  std::shared_ptr<const CompiledPipeline> donor = {};
  // If set, the compiler builds the order that this epoch had according to the
  // spec's history, which requires a donor. Otherwise it ignores the history.
  std::optional<uint64_t> epoch = {};
};

// Turns a spec into an order tree and a loader tree.
class Compiler {
 public:
  struct SourceDefinition {
    // The source's index in CompiledPipeline::sources.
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

  // The id that keys a stage's random draws. It is a hash of the stage's kind
  // and its `name`. Without a name, it is a hash of the kind, the chain's
  // sources, and the number of earlier stages with the same kind and sources.
  uint64_t StageId(const std::string& kind, const Chain& chain,
                   const std::string& name = "");

  // Counts one more use of `key`, and returns the number of its earlier uses.
  uint64_t NextRank(const std::string& key) {
    return (*raised_ranks_.emplace_back(&ranks_[key]))++;
  }

  // Call this once for each use of a source, in order. If the history says that
  // this use had fewer records in the epoch and pass that are being compiled,
  // it returns how many.
  std::optional<uint64_t> EarlierRecordsOfNextUse(const std::string& source);

  // Adds the donor's next table to the pipeline, and returns it. Stages ask for
  // their tables in the same order in each compilation. Returns null if there
  // is no donor.
  std::shared_ptr<const RecordTable> TableOfDonor();

  // The sources that have been compiled so far, by name.
  auto& source_definitions() { return source_definitions_; }

  // The lengths that have been taken from sources' indexes so far, by source
  // and feature.
  auto& indexed_lengths() { return indexed_lengths_; }

  // A pipeline has a budget for tables that are held as plain arrays. This
  // takes room for `records` numbers from it, or returns false if too little is
  // left.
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
  // Fails if a stage of this kind may not come at this point of the pipeline.
  absl::Status CheckPlace(const proto::Stage& stage, const Chain& chain) const;
  absl::Status Finish(Chain chain);

  const BoundCode& code_;
  const CompileOptions& options_;
  std::shared_ptr<CompiledPipeline> pipeline_ =
      std::make_shared<CompiledPipeline>();
  std::map<std::string, uint64_t> ranks_;
  // For each call of NextRank, the counter that it raised. With these,
  // CompileEachEraOfPasses undoes the calls before it compiles stages again.
  std::vector<uint64_t*> raised_ranks_;
  // For CompileEachEraOfPasses: the pass of the repeat that is being compiled,
  // and the passes of this epoch at which the repeat's sources grow.
  std::optional<uint64_t> pass_;
  std::set<uint64_t> growth_passes_;
  std::map<std::string, SourceDefinition> source_definitions_;
  std::map<std::pair<const RecordSource*, size_t>, ValuesPtr> indexed_lengths_;
  uint64_t plain_records_ = 0;
  RowsAtBatch rows_at_batch_;
  // The stage that batches rows, once it has been met. Finish compiles it last.
  const proto::Stage* batch_stage_ = nullptr;
  // How deeply the stage being compiled is nested in other stages' inputs.
  int depth_ = 0;
};

// The field name of the stage's kind, such as "shuffle".
std::string KindOf(const proto::Stage& stage);

// Works out CompiledPipeline::blank_values, once the chain is whole.
absl::Status SetBlankValues(CompiledPipeline& pipeline, Chain& chain);

// Opens the records of `stage`, which must be a source stage.
absl::StatusOr<RecordSourcePtr> OpenSource(const proto::Stage& stage,
                                           const BoundCode& code,
                                           const Preparation& preparation);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_COMPILE_COMPILER_H_
