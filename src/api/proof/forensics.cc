#include "isofeed/pipeline/forensics.h"

#include <algorithm>
#include <array>

#include "src/api/running/job.h"
#include "src/base/status.h"
#include "src/base/whole_file.h"

namespace isofeed {

namespace internal {
namespace {

// The steps that hold the record, found by inverting the order. Nothing if only
// a scan can tell.
std::optional<std::vector<Position>> InvertOrder(const Job& job,
                                                 uint32_t source,
                                                 uint64_t record) {
  const CompiledPipeline& pipeline = *job.pipeline();
  const RunBounds& bounds = job.bounds();
  const auto planner = MakeBatchPlanner(pipeline.order, job.seed());
  if (job.replay() != nullptr || planner->sequential() ||
      !bounds.skipped.empty())
    return std::nullopt;
  // Inverting goes through every pass from the epoch's start, however late
  // these few steps lie.
  if (bounds.start.step / 64 > bounds.max_steps) return std::nullopt;
  const uint64_t steps = *planner->steps_per_epoch();

  std::vector<Position> found;
  if (steps == 0) return found;
  Workspace workspace;
  Position at = {SaturatingAdd(bounds.start.epoch, bounds.start.step / steps),
                 bounds.start.step % steps};
  for (uint64_t left = bounds.max_steps;
       left > 0 && at.epoch < bounds.end_epoch; at = {at.epoch + 1, 0}) {
    const uint64_t end = std::min(steps, SaturatingAdd(at.step, left));
    std::vector<uint64_t> rows;
    for (uint32_t leaf = 0; leaf < pipeline.leaf_sources.size(); ++leaf) {
      if (pipeline.leaf_sources[leaf] == source &&
          !pipeline.order.root->Invert(
              workspace, {job.seed(), at.epoch}, {leaf, record},
              pipeline.order.PositionOf({at.epoch, end}), rows))
        return std::nullopt;
    }
    for (const uint64_t row : rows) {
      const uint64_t step = pipeline.order.schedule.In(at.epoch).StepOf(row);
      if (step >= at.step) found.push_back({at.epoch, step});
    }
    if (left != kEndless) left -= end - at.step;
  }
  std::sort(found.begin(), found.end());
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

// Always 256 bytes, so that it can be written again once the count is known.
std::string OrderNpyHeader(uint64_t count) {
  constexpr size_t kSize = 256;
  std::string header("\x93NUMPY\x01\x00\xF6\x00{'descr': [", 21);
  for (const char* field : {"epoch", "step", "replica", "row", "source",
                            "record", "pass", "offset", "length"})
    absl::StrAppend(&header, "('", field, "','<u8'),");
  absl::StrAppend(&header, "], 'fortran_order': False, 'shape': (", count,
                  ",)}");
  header.resize(kSize - 1, ' ');
  return header + "\n";
}

absl::Status WriteOrder(const Job& job, Replica replica,
                        FileReplacement& file) {
  ISOFEED_RETURN_IF_ERROR(file.Append(OrderNpyHeader(0)));
  uint64_t count = 0;
  std::vector<std::array<uint64_t, 9>> lines;
  ISOFEED_RETURN_IF_ERROR(
      job.MakeSteps(replica)->ForEach([&](const StepPlan& plan) {
        lines.clear();
        for (size_t i = 0; i < plan.rows.size(); ++i) {
          const uint64_t row = plan.first_row + i;
          const uint64_t owner = OwnerOf(row, plan.batch_size, replica.count);
          for (const Piece& piece : plan.rows[i])
            lines.push_back({plan.epoch, plan.step, owner, row,
                             job.pipeline()->leaf_sources[piece.leaf],
                             piece.record, piece.pass, piece.offset,
                             piece.length});
        }
        count += lines.size();
        return file.Append({reinterpret_cast<const char*>(lines.data()),
                            lines.size() * sizeof(lines[0])});
      }));
  ISOFEED_RETURN_IF_ERROR(file.Rewind());
  return file.Append(OrderNpyHeader(count));
}

}  // namespace
}  // namespace internal

absl::StatusOr<RecordOrigin> FileOf(const Dataset& dataset,
                                    const RecordId& record) {
  ISOFEED_ASSIGN_OR_RETURN(const internal::Job job,
                           internal::Job::Create(dataset, {}));
  ISOFEED_ASSIGN_OR_RETURN(const uint32_t source, job.FindSource(record));
  const auto& [name, records] = job.pipeline()->sources[source];
  const internal::StoredRecords* stored = records->stored();
  if (stored == nullptr)
    return internal::Invalid("the records of source \"", name,
                             "\" are not in files; name a source that reads "
                             "some");
  RecordOrigin file;
  ISOFEED_RETURN_IF_ERROR(internal::Guarded([&] {
    std::tie(file.path, file.record) = stored->FileOf(record.record);
    return absl::OkStatus();
  }));
  return file;
}

absl::StatusOr<std::vector<Sighting>> Locate(const Dataset& dataset,
                                             const RecordId& record,
                                             const IterateOptions& options) {
  ISOFEED_ASSIGN_OR_RETURN(const internal::Job job,
                           internal::Job::CreateFinite(dataset, options));
  ISOFEED_ASSIGN_OR_RETURN(const uint32_t source, job.FindSource(record));
  std::vector<Sighting> sightings;
  const auto search = [&](const internal::StepPlan& plan) {
    for (size_t row = 0; row < plan.rows.size(); ++row) {
      for (const internal::Piece& piece : plan.rows[row]) {
        if (piece.record == record.record &&
            job.pipeline()->leaf_sources[piece.leaf] == source)
          sightings.push_back(
              {{plan.epoch, plan.step},
               OwnerOf(row, plan.batch_size, options.replica.count),
               row,
               piece.pass});
      }
    }
    return absl::OkStatus();
  };
  std::optional<std::vector<Position>> steps;
  ISOFEED_RETURN_IF_ERROR(internal::Guarded([&] {
    steps = internal::InvertOrder(job, source, record.record);
    return absl::OkStatus();
  }));
  if (steps.has_value()) {
    for (const Position step : *steps)
      ISOFEED_RETURN_IF_ERROR(
          job.MakeSteps({step, step.epoch + 1, 1, {}}, {})->ForEach(search));
  } else {
    ISOFEED_RETURN_IF_ERROR(job.MakeSteps({})->ForEach(search));
  }
  return sightings;
}

absl::Status ExportOrder(const Dataset& dataset, const IterateOptions& options,
                         const std::string& path) {
  ISOFEED_ASSIGN_OR_RETURN(const internal::Job job,
                           internal::Job::CreateFinite(dataset, options));
  ISOFEED_RETURN_IF_ERROR(internal::CheckReplaceable(
      path, internal::OrderNpyHeader(0).substr(0, 64), "an exported order"));
  ISOFEED_RETURN_IF_ERROR(internal::FileReplacement().Rehearse(path));
  internal::FileReplacement file;
  ISOFEED_RETURN_IF_ERROR(file.Open(path));
  ISOFEED_RETURN_IF_ERROR(internal::WriteOrder(job, options.replica, file));
  return file.Commit();
}

}  // namespace isofeed
