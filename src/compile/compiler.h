#ifndef ISOFEED_SRC_COMPILE_COMPILER_H_
#define ISOFEED_SRC_COMPILE_COMPILER_H_

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "isofeed/proto/pipeline.pb.h"
#include "src/compile/bindings.h"
#include "src/compile/compiled_pipeline.h"
#include "src/compile/walk_spec.h"
#include "src/load/loaders.h"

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
};

// Turns a spec into an order tree and a loader tree.
class Compiler {
 public:
  struct SourceDefinition {
    // Into CompiledPipeline::sources.
    uint32_t index;
    std::string stage_bytes;
  };

  static absl::StatusOr<std::shared_ptr<const CompiledPipeline>> Compile(
      const proto::Pipeline& spec, const BoundCode& code);

  const BoundCode& code() const { return code_; }
  CompiledPipeline& pipeline() { return *pipeline_; }

  // Compiles input `index` of a stage that combines inputs.
  absl::StatusOr<Chain> CompileInput(const Stages& stages, int index);

  // From the stage's kind, its sources, and its rank among such stages. A name
  // replaces the last two.
  uint64_t StageId(const std::string& kind, const Chain& chain,
                   const std::string& name = "");

  // Counts the uses of a key, and returns the number of earlier ones.
  uint64_t NextRank(const std::string& key) { return ranks_[key]++; }

  // The source of each name so far.
  auto& source_definitions() { return source_definitions_; }

  // The lengths that a source's index gave for one of its features.
  auto& indexed_lengths() { return indexed_lengths_; }

 private:
  explicit Compiler(const BoundCode& code) : code_(code) {}

  absl::StatusOr<Chain> CompileStages(const Stages& stages);
  absl::Status CompileStage(const proto::Stage& stage, Chain& chain);
  absl::Status NoteWholePipelineStage(const proto::Stage& stage);
  absl::Status Finish(Chain chain);

  const BoundCode& code_;
  std::shared_ptr<CompiledPipeline> pipeline_ =
      std::make_shared<CompiledPipeline>();
  std::map<std::string, uint64_t> ranks_;
  std::map<std::string, SourceDefinition> source_definitions_;
  std::map<std::pair<const RecordSource*, size_t>,
           std::shared_ptr<const std::vector<uint32_t>>>
      indexed_lengths_;
  const proto::Stage* batch_stage_ = nullptr;
  int depth_ = 0;
};

// The field name of the stage's kind, such as "shuffle".
std::string KindOf(const proto::Stage& stage);

// One for each family of stages, in the file of that name.
absl::Status CompileSourceStage(const proto::Stage& stage, Compiler& compiler,
                                Chain& chain);
absl::Status CompileCombiningStage(const proto::Stage& stage,
                                   Compiler& compiler, Chain& chain);
absl::Status CompileOrderStage(const proto::Stage& stage, Compiler& compiler,
                               Chain& chain);
absl::Status CompileRowStage(const proto::Stage& stage, Compiler& compiler,
                             Chain& chain);
absl::Status CompileBatchStage(const proto::Stage& stage, Compiler& compiler,
                               Chain& chain);

// Single stages that their families hand on.
absl::StatusOr<NodePtr> CompileEnumerate(const proto::Enumerate& spec,
                                         Compiler& compiler, Chain& chain);
absl::StatusOr<NodePtr> CompileFilter(const proto::Filter& spec,
                                      Compiler& compiler, Chain& chain);
absl::StatusOr<NodePtr> CompilePack(const proto::Pack& spec, Compiler& compiler,
                                    Chain& chain);
absl::StatusOr<NodePtr> CompileUnbatch(const proto::Unbatch& spec,
                                       Compiler& compiler, Chain& chain);
absl::Status CompileSelect(const proto::Select& spec, Chain& chain);
absl::Status CompileRename(const proto::Rename& spec, Chain& chain);
absl::Status CompileCache(const proto::Cache& spec, Compiler& compiler,
                          Chain& chain);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_COMPILE_COMPILER_H_
