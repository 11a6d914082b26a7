#include "isofeed/pipeline/recording.h"

#include <filesystem>
#include <unordered_map>

#include "isofeed/pipeline/spec.h"
#include "src/api/access.h"
#include "src/api/running/job.h"
#include "src/base/status.h"
#include "src/compile/description.h"
#include "src/compile/walk_spec.h"
#include "src/order/indexed.h"
#include "src/order/step_sequence.h"
#include "src/replay/compare.h"
#include "src/replay/identity.h"
#include "src/replay/recording_writer.h"
#include "src/store/file_system.h"
#include "src/store/http/signed_urls.h"

namespace isofeed {

namespace internal {
namespace {

namespace fs = std::filesystem;

// A root such as "s3://bucket/a" becomes "/s3:/bucket/a", so that the
// arithmetic of paths works on it.
fs::path AsPath(const std::string& root) {
  return HasScheme(root) ? fs::path("/" + root).lexically_normal()
                         : fs::path(root);
}

// A relative path inside a folder that may be remote.
std::string Below(const std::string& folder, const fs::path& relative) {
  if (HasScheme(folder)) return NormalRemotePath(JoinPath(folder, relative));
  std::error_code ignored;
  return (fs::absolute(folder, ignored) / relative).lexically_normal();
}

// The spec with each root passed through `move`.
template <typename Move>
proto::Pipeline WithRoots(proto::Pipeline spec, const Move& move) {
  WalkStages(*spec.mutable_stages(), [&](proto::Stage& stage) {
    if (std::string* root = MutableRoot(stage)) *root = move(*root);
  });
  return spec;
}

// The specs to try, for the places where the data may be.
std::vector<proto::Pipeline> CandidateSpecs(const RecordingFile& file,
                                            const std::string& data_root) {
  const proto::RecordingHeader& header = file.header();
  if (!data_root.empty()) {
    // Roots that differ keep their places below the folder that they share.
    std::optional<fs::path> shared;
    WithRoots(header.spec(), [&](const std::string& root) {
      if (!shared) shared = AsPath(root);
      while (shared->has_relative_path() &&
             *AsPath(root).lexically_relative(*shared).begin() == "..")
        shared = shared->parent_path();
      return root;
    });
    return {WithRoots(header.spec(), [&](const std::string& root) {
      return Below(http::HideSecrets(data_root),
                   AsPath(root).lexically_relative(*shared));
    })};
  }
  std::error_code ignored;
  const fs::path folder =
      fs::weakly_canonical(fs::absolute(file.path(), ignored), ignored)
          .parent_path();
  if (folder == header.folder()) return {header.spec()};
  // Remote data does not move with the recording.
  return {header.spec(), WithRoots(header.spec(), [&](const std::string& root) {
            if (HasScheme(root)) return root;
            return Below(folder,
                         fs::path(root).lexically_relative(header.folder()));
          })};
}

absl::StatusOr<Rows> RowsAt(const CompiledPipeline& pipeline,
                            absl::Span<const uint64_t> indices) {
  const Node& root = *pipeline.order.root;
  const bool one_source =
      pipeline.leaf_sources.size() == 1 && root.traits().keyed_by_record;
  if (pipeline.order.buckets != nullptr ||
      !(one_source || root.traits().stable))
    return Invalid(
        "an index would be ambiguous here; give a dataset with one source, or "
        "one that is not shuffled, repeated, mixed or bucketed");
  const NodePtr records = MakeLeaf(0, pipeline.sources[0].records->size());
  const Node& indexed = one_source ? *records : root;

  Workspace workspace;
  const uint64_t size = indexed.Count(workspace, {}, kEndless);
  std::unordered_map<uint64_t, uint64_t> visits;
  Rows rows;
  for (size_t i = 0; i < indices.size() && workspace.error.ok(); ++i) {
    uint64_t index = indices[i];
    if (index >= size)
      return Invalid(
          "index ", static_cast<int64_t>(index), ", at place ", i,
          " of the list, is out of range; use numbers from 0 to below ", size);
    ISOFEED_RETURN_IF_ERROR(Guarded([&] {
      indexed.Resolve(workspace, {.pass = visits[index]++}, {&index, 1}, rows);
      return absl::OkStatus();
    }));
  }
  ISOFEED_RETURN_IF_ERROR(workspace.error);
  return rows;
}

absl::Status RecordIndices(const Dataset& dataset,
                           absl::Span<const uint64_t> indices,
                           const std::string& path) {
  ISOFEED_ASSIGN_OR_RETURN(Job job, Job::Create(dataset, {}));
  const BatchedOrder& own = job.pipeline()->order;
  ISOFEED_ASSIGN_OR_RETURN(Rows rows, RowsAt(*job.pipeline(), indices));
  const BatchedOrder listed = {MakeListed(std::move(rows)),
                               own.batch_size,
                               own.remainder,
                               own.pads,
                               nullptr,
                               own.leaf_uses,
                               own.schedule};

  ISOFEED_ASSIGN_OR_RETURN(proto::RecordingHeader header,
                           job.RecordingHeader());
  ISOFEED_ASSIGN_OR_RETURN(const auto writer,
                           RecordingWriter::Open(path, std::move(header)));
  ISOFEED_RETURN_IF_ERROR(
      StepSequence(MakeBatchPlanner(listed, 0), {}, {})
          .ForEach([&](const StepPlan& plan) { return writer->Add(plan); }));
  return writer->Close();
}

}  // namespace
}  // namespace internal

absl::StatusOr<Recording> Recording::Open(const std::string& path) {
  ISOFEED_ASSIGN_OR_RETURN(auto file, internal::RecordingFile::Open(path));
  return Recording(std::move(file));
}

absl::StatusOr<Recording> Recording::Merge(const std::vector<Recording>& parts,
                                           const std::string& path) {
  std::vector<const internal::RecordingFile*> files;
  files.reserve(parts.size());
  for (const Recording& part : parts) files.push_back(part.file_.get());
  ISOFEED_RETURN_IF_ERROR(internal::MergeRecordings(files, path));
  return Open(path);
}

absl::StatusOr<Recording> Recording::FromIndices(
    const Dataset& dataset, absl::Span<const uint64_t> indices,
    const std::string& path) {
  ISOFEED_RETURN_IF_ERROR(internal::RecordIndices(dataset, indices, path));
  return Open(path);
}

absl::StatusOr<Dataset> Recording::LoadDataset(
    const Bindings& bindings, const std::string& data_root) const {
  ISOFEED_ASSIGN_OR_RETURN(const internal::BoundCode code,
                           internal::Bind(bindings));
  absl::Status best;
  for (proto::Pipeline& spec : internal::CandidateSpecs(*file_, data_root)) {
    Dataset dataset =
        internal::DatasetAccess::FromSpec(std::move(spec), code, file_->path());
    const absl::Status status =
        internal::Job::Create(dataset, {.replay = *this}).status();
    if (status.ok()) return dataset;
    // Data that is there but differs says more than data that is not there.
    if (best.ok() || absl::IsFailedPrecondition(status)) best = status;
  }
  if (absl::IsNotFound(best))
    return absl::NotFoundError(
        absl::StrCat(best.message(),
                     " (if the data has moved, give the spec's new folder, or "
                     "a spec with new paths)"));
  return best;
}

absl::StatusOr<Dataset> Recording::LoadDataset() const {
  return LoadDataset({});
}

uint64_t Recording::steps() const { return file_->steps(); }
bool Recording::complete() const { return file_->complete(); }

absl::StatusOr<std::optional<Difference>> FirstDifference(const Recording& a,
                                                          const Recording& b) {
  return internal::DiffRecordings(*internal::Access::Of(a),
                                  *internal::Access::Of(b));
}

}  // namespace isofeed
