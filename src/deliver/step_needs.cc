#include "src/deliver/step_needs.h"

#include <algorithm>
#include <iterator>
#include <string>
#include <tuple>
#include <utility>

#include "src/base/clock.h"
#include "src/base/parallel_for.h"
#include "src/base/status.h"
#include "src/compile/walk_spec.h"

namespace isofeed::internal {

bool HasRemoteSource(const CompiledPipeline& pipeline) {
  bool found = false;
  const auto look_at = [&](const auto& source) {
    const auto is_remote = [&](const std::string& path) {
      return FileSystemOf(JoinPath(source.root(), path)).is_remote();
    };
    found = found || std::ranges::any_of(source.paths(), is_remote) ||
            is_remote(source.io().prepared_dir());
  };
  Stages stages = pipeline.spec.stages();
  WalkStages(stages, [&](const proto::Stage& stage) {
    if (stage.has_files()) look_at(stage.files());
    if (stage.has_tokens()) look_at(stage.tokens());
    const proto::ReadFile& named = stage.read_file();
    found = found ||
            FileSystemOf(JoinPath(named.root(), named.folder())).is_remote();
  });
  return found;
}

StepNeeds::StepNeeds(const CompiledPipeline& pipeline,
                     std::vector<FeatureSet> features)
    : pipeline_(pipeline), sources_(features.size()) {
  for (size_t i = 0; i < sources_.size(); ++i) {
    const RecordSource& records = *pipeline.sources[i].records;
    if (records.stored() == nullptr || features[i].empty()) continue;
    Source& source = sources_[i];
    source.stored = records.stored();
    source.features = std::move(features[i]);
    uint64_t end = 0;
    for (const SourcePart& part : records.identity().parts())
      source.part_ends.push_back(end += part.records);
    source.opened.resize(source.part_ends.size());
  }
}

absl::Status StepNeeds::Run(std::vector<Task>& tasks) {
  // Further threads come only while these wait for the network.
  const ThreadLimitScope one_thread(1);
  return ParallelForFiles(tasks.size(), [&](size_t i) {
    Task& task = tasks[i];
    const NeedsScope scope(task.needs);
    task.source->stored->ReadAhead(task.pieces, task.source->features);
    return absl::OkStatus();
  });
}

void StepNeeds::Add(std::vector<Piece> pieces) {
  // The index look-ups of one task wait for each other.
  constexpr size_t kPiecesInTask = 8;
  const auto source_of = [&](const Piece& piece) {
    return pipeline_.leaf_sources[piece.leaf];
  };
  std::ranges::sort(pieces, {}, [&](const Piece& piece) {
    return std::tuple(source_of(piece), piece.record, piece.offset);
  });
  const size_t step = round_.steps.size();
  round_.pieces += pieces.size() + 1;
  std::vector<Task>& tasks = round_.look_ups;
  for (const Piece& piece : round_.steps.emplace_back(std::move(pieces))) {
    Source& source = sources_[source_of(piece)];
    if (source.stored == nullptr) continue;
    const size_t part =
        std::ranges::upper_bound(source.part_ends, piece.record) -
        source.part_ends.begin();
    if (part < source.opened.size() && !source.opened[part]) {
      source.opened[part] = true;
      round_.openings.push_back({step, &source, {&piece, 1}});
    }
    if (tasks.empty() || tasks.back().step != step ||
        tasks.back().source != &source ||
        tasks.back().pieces.size() == kPiecesInTask)
      tasks.push_back({step, &source, {&piece, 0}});
    absl::Span<const Piece>& own = tasks.back().pieces;
    own = {own.data(), own.size() + 1};
  }
}

bool StepNeeds::IsFull() const {
  constexpr size_t kMostPieces = 16384;
  // About as many as are opened side by side.
  constexpr size_t kEnoughFiles = 128;
  return round_.pieces >= least_pieces_ &&
         (!look_ups_are_quick_ || round_.pieces >= kMostPieces ||
          round_.openings.size() >= kEnoughFiles);
}

absl::StatusOr<std::vector<std::vector<RemoteNeed>>> StepNeeds::Find() {
  constexpr size_t kEnoughPieces = 1024;
  // Look-ups that wait for a server take longer, even though they overlap.
  constexpr int64_t kQuickPieceNanoseconds = 20'000;
  Round round = std::exchange(round_, {});
  least_pieces_ = std::min(16 * least_pieces_, kEnoughPieces);
  // Each file is opened by one thread, before many threads look into it.
  ISOFEED_RETURN_IF_ERROR(Run(round.openings));
  const int64_t start = ClockNanoseconds();
  ISOFEED_RETURN_IF_ERROR(Run(round.look_ups));
  look_ups_are_quick_ =
      ClockNanoseconds() - start <
      kQuickPieceNanoseconds * static_cast<int64_t>(round.pieces);
  std::vector<std::vector<RemoteNeed>> needs(round.steps.size());
  for (Task& task : round.look_ups)
    std::ranges::move(task.needs, std::back_inserter(needs[task.step]));
  return needs;
}

}  // namespace isofeed::internal
