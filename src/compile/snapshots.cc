#include "src/compile/snapshots.h"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "google/protobuf/text_format.h"
#include "src/base/log.h"
#include "src/base/status.h"
#include "src/compile/checks.h"
#include "src/compile/history.h"
#include "src/compile/limits.h"
#include "src/compile/provenances.h"
#include "src/compile/stage_table.h"
#include "src/prepare/snapshot_build.h"
#include "src/store/file_system.h"

namespace isofeed::internal {
namespace {

constexpr char kOtherTasksRemain[] =
    "other tasks have yet to make their parts of a snapshot";

// The fields that say how the first file source among these stages is read.
proto::FileIo IoOfFirstSource(Stages& stages) {
  std::optional<proto::FileIo> io;
  WalkStages(stages, [&](proto::Stage& stage) {
    if (io.has_value() || !(stage.has_files() || stage.has_tokens())) return;
    io = stage.has_files() ? stage.files().io() : stage.tokens().io();
    if (!io->prepared_dir().empty())
      io->set_prepared_dir(JoinPath(*MutableRoot(stage), io->prepared_dir()));
  });
  return io.value_or(proto::FileIo());
}

proto::Stage SourceThatReads(const proto::Snapshot& snapshot, Stages& before) {
  std::optional<std::string> first_name;
  WalkStages(before, [&](proto::Stage& stage) {
    if (const std::string* name = MutableSourceName(stage);
        name != nullptr && !first_name)
      first_name = *name;
  });
  proto::Stage stage;
  proto::Files& files = *stage.mutable_files();
  files.set_name(snapshot.name().empty() ? first_name.value_or("")
                                         : snapshot.name());
  files.add_paths(snapshot.path());
  files.set_root(snapshot.root());
  files.set_format(proto::Files::SNAPSHOT);
  if (const proto::FileIo io = IoOfFirstSource(before); io.ByteSizeLong() > 0)
    *files.mutable_io() = io;
  return stage;
}

class SnapshotResolver {
 public:
  SnapshotResolver(const proto::Pipeline& spec, const BoundCode& code,
                   const Preparation& preparation)
      : code_(code),
        preparation_(preparation),
        order_version_(spec.order_version()) {
    for (const proto::Stage& stage : spec.stages()) {
      if (stage.has_mask_bad_records()) masking_ = stage;
    }
  }

  // Returns false if a snapshot waits for other tasks. Those beside it are
  // still worked on.
  absl::StatusOr<bool> Resolve(Stages& stages, int depth) {
    // The compiler reports this.
    if (depth > kMaxNesting) return true;
    for (int i = 0, number = 0; i < stages.size(); ++i, ++number) {
      const std::string kind = KindOf(stages[i]);
      const absl::StatusOr<bool> ready = stages[i].has_snapshot()
                                             ? Replace(stages, i)
                                             : ResolveInputs(stages[i], depth);
      ISOFEED_RETURN_IF_ERROR(
          At(ready.status(), "stages[", number, "] (", kind, ")"));
      if (!*ready) return false;
    }
    return true;
  }

 private:
  absl::StatusOr<bool> ResolveInputs(proto::Stage& stage, int depth) {
    bool all_ready = true;
    int index = 0;
    for (Stages* input : MutableInputs(stage)) {
      const absl::StatusOr<bool> ready = Resolve(*input, depth + 1);
      ISOFEED_RETURN_IF_ERROR(At(ready.status(), "inputs[", index++, "]"));
      all_ready = all_ready && *ready;
    }
    return all_ready;
  }

  // Replaces the snapshot at `index` and all before it, and moves `index` to
  // the last stage that takes their place.
  absl::StatusOr<bool> Replace(Stages& stages, int& index) {
    const proto::Snapshot snapshot = stages[index].snapshot();
    if (snapshot.path().empty())
      return Invalid("it has no path; give the folder to store the rows in");
    Stages before;
    Stages replaced;
    replaced.Add();
    for (int i = 0; i < index; ++i) {
      const StageRule rule = RuleOf(stages[i]);
      if (rule.batches)
        return Invalid("it stores rows, not batches; move it before ",
                       KindOf(stages[i]));
      if (!stages[i].has_cache())
        *(rule.family == Family::kWholePipeline ? replaced : before).Add() =
            stages[i];
    }
    if (before.empty())
      return Invalid(
          "there is nothing before it to store; to read a finished one, use "
          "files { paths: \"",
          snapshot.path(), "\" }");
    ISOFEED_ASSIGN_OR_RETURN(
        const bool ready,
        Store(JoinPath(snapshot.root(), snapshot.path()), before));
    replaced[0] = SourceThatReads(snapshot, before);
    const int last = replaced.size() - 1;
    replaced.Add(stages.begin() + index + 1, stages.end());
    stages.Swap(&replaced);
    index = last;
    return ready;
  }

  absl::StatusOr<bool> Store(const std::string& folder, Stages& before) {
    WantedSnapshot wanted = {.folder = folder,
                             .recipe = {},
                             .stages = {},
                             .sources = {},
                             .rows = [&] { return CompileRows(before); }};
    std::string unversioned;
    absl::Status status;
    google::protobuf::TextFormat::Printer printer;
    printer.SetSingleLineMode(true);
    WalkStages(before, [&](proto::Stage& stage) {
      const proto::Stage essence = EssenceOf(stage);
      wanted.recipe = wanted.recipe.With(essence.SerializeAsString());
      for (const Stages* input : MutableInputs(stage))
        wanted.recipe = wanted.recipe.With(input->size());
      static_cast<void>(
          printer.PrintToString(essence, &wanted.stages.emplace_back()));
      absl::StripTrailingAsciiWhitespace(&wanted.stages.back());
      if (stage.map().version().empty() &&
          code_.maps.contains(stage.map().name()))
        unversioned = stage.map().name();
      if (stage.filter().version().empty() &&
          code_.predicates.contains(stage.filter().predicate()))
        unversioned = stage.filter().predicate();
      if (RuleOf(stage).family != Family::kSource || !status.ok()) return;
      // A zip names its features after its sources.
      if (before[0].has_zip())
        wanted.recipe = wanted.recipe.With(*MutableSourceName(stage));
      const absl::StatusOr<RecordSourcePtr> source =
          OpenSource(stage, code_, preparation_);
      status = source.status();
      if (!source.ok()) return;
      wanted.sources.push_back(*source);

      if ((*source)->identity().may_change_unnoticed())
        unversioned = stage.custom_source().name();
    });
    if (!status.ok() && FileSystemOf(folder).Stat(folder).ok())
      return absl::Status(
          status.code(),
          absl::StrCat(status.message(),
                       " (to read the snapshot without comparing it with its "
                       "inputs, use files { paths: \"",
                       folder, "\" })"));
    ISOFEED_RETURN_IF_ERROR(status);
    ISOFEED_ASSIGN_OR_RETURN(const SnapshotState state,
                             BringUpToDate(wanted, preparation_));
    if (state == SnapshotState::kWasReady && !unversioned.empty())
      LogWarning(absl::StrCat(folder, ": \"", unversioned,
                              "\" has no version, so a change to it since this "
                              "snapshot was made goes unnoticed; give it one"));
    return state != SnapshotState::kWaitsForOtherTasks;
  }

  absl::StatusOr<RowsToStore> CompileRows(const Stages& stages) const {
    const bool by_file =
        RuleOf(stages[0]).family == Family::kSource &&
        std::all_of(
            stages.begin() + 1, stages.end(), [](const proto::Stage& stage) {
              return RuleOf(stage).family == Family::kRow || stage.has_filter();
            });
    proto::Pipeline spec;
    spec.set_order_version(order_version_);
    *spec.mutable_stages() = stages;
    if (masking_.has_value()) *spec.add_stages() = *masking_;
    ISOFEED_ASSIGN_OR_RETURN(const auto pipeline,
                             Compiler::Compile(std::move(spec), code_,
                                               {.preparation = preparation_,
                                                .filters_as_rows_load = by_file,
                                                .indexes_rows = true}));
    if (!pipeline->order.root->traits().stable)
      return Invalid(
          "a shuffle, a repeat or a mixture before it would be stored once, "
          "and be the same in each epoch; move the snapshot before that stage");
    if (pipeline->segments)
      return Invalid(
          "cu_seqlens belongs to a batch, and so cannot be stored; move the "
          "snapshot before the pack stage, or leave out cu_seqlens");
    if (!pipeline->loadable.ok())
      return Invalid(
          absl::StripSuffix(pipeline->loadable.message(), kOrReadOnlyTheOrder),
          ", and prepare it there");
    const auto describe = [&compiled = *pipeline](const Piece& piece) {
      const auto& [name, records] = compiled.SourceOfLeaf(piece.leaf);
      return absl::StrCat(
          "record ", piece.record, " of \"", name, "\"",
          records->stored() == nullptr
              ? ""
              : absl::StrCat(" (", records->stored()->Locate(piece.record),
                             ")"));
    };
    return RowsToStore{pipeline->order.root.get(),
                       pipeline->loader,
                       pipeline->leaf_ids,
                       pipeline->bad_record_limit,
                       by_file,
                       describe,
                       pipeline};
  }

  const BoundCode& code_;
  const Preparation& preparation_;
  uint32_t order_version_;
  // The pipeline's mask_bad_records stage.
  std::optional<proto::Stage> masking_;
};

}  // namespace

bool WaitsForOtherTasks(const absl::Status& status) {
  return absl::IsUnavailable(status) &&
         absl::EndsWith(status.message(), kOtherTasksRemain);
}

absl::StatusOr<std::shared_ptr<const CompiledPipeline>> CompileWithSnapshots(
    proto::Pipeline spec, const BoundCode& code,
    const CompileOptions& options) {
  ISOFEED_RETURN_IF_ERROR(Guarded([&] {
    ISOFEED_ASSIGN_OR_RETURN(const bool ready,
                             SnapshotResolver(spec, code, options.preparation)
                                 .Resolve(*spec.mutable_stages(), 0));
    return ready ? absl::OkStatus() : absl::UnavailableError(kOtherTasksRemain);
  }));
  return CompileWithHistory(std::move(spec), code, options);
}

}  // namespace isofeed::internal

namespace isofeed {

Dataset Dataset::Snapshot(const std::string& path,
                          const std::string& name) const {
  proto::Stage stage;
  proto::Snapshot& spec = *stage.mutable_snapshot();
  spec.set_path(path);
  spec.set_name(name);
  std::error_code ignored;
  if (!path.starts_with('/'))
    spec.set_root(std::filesystem::current_path(ignored).string());
  return internal::DatasetAccess::Append(*this, std::move(stage));
}

}  // namespace isofeed
