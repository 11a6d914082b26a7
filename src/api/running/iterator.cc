// Iterator, and the methods of Dataset that run it.

#include "isofeed/pipeline/iterator.h"

#include <utility>

#include "isofeed/pipeline/dataset.h"
#include "src/api/running/run.h"
#include "src/base/status.h"
#include "src/compile/description.h"

namespace isofeed {

using internal::DatasetAccess;

absl::StatusOr<Iterator> Dataset::Iterate(const IterateOptions& options) const {
  ISOFEED_ASSIGN_OR_RETURN(
      auto run, internal::Run::Start(*this, options, /*load_payloads=*/true));
  return Iterator(std::move(run));
}

absl::StatusOr<Iterator> Dataset::IterateOrder(
    const IterateOptions& options) const {
  ISOFEED_ASSIGN_OR_RETURN(
      auto run, internal::Run::Start(*this, options, /*load_payloads=*/false));
  return Iterator(std::move(run));
}

absl::StatusOr<Schema> Dataset::schema() const {
  ISOFEED_ASSIGN_OR_RETURN(const auto pipeline, DatasetAccess::Compiled(*this));
  return pipeline->loader->schema();
}

absl::StatusOr<std::vector<SourceInfo>> Dataset::sources() const {
  ISOFEED_ASSIGN_OR_RETURN(const auto pipeline, DatasetAccess::Compiled(*this));
  std::vector<SourceInfo> sources;
  for (const auto& [name, records] : pipeline->sources) {
    SourceInfo& source = sources.emplace_back();
    source.name = name;
    source.records = records->size();
    if (records->stored() != nullptr)
      source.classes = records->stored()->classes();
  }
  return sources;
}

absl::StatusOr<uint64_t> Dataset::StepsInEpoch(uint64_t epoch) const {
  ISOFEED_ASSIGN_OR_RETURN(const auto pipeline, DatasetAccess::Compiled(*this));
  internal::Workspace workspace;
  return internal::MakeBatchPlanner(pipeline->order, description_->spec.seed())
      ->CountSteps(workspace, epoch, kEndless);
}

absl::StatusOr<std::optional<uint64_t>> Dataset::KnownStepsInEpoch() const {
  ISOFEED_ASSIGN_OR_RETURN(const auto pipeline, DatasetAccess::Compiled(*this));
  return internal::MakeBatchPlanner(pipeline->order, description_->spec.seed())
      ->steps_per_epoch();
}

Dataset Dataset::WithSeed(uint64_t seed) const {
  auto description = std::make_shared<internal::Description>();
  description->spec = description_->spec;
  description->spec.set_seed(seed);
  description->code = description_->code;
  description->status = description_->status;
  description->origin = description_->origin;
  // A compiled pipeline is free of any seed, so the files need not be reopened.

  description->compiled = description_->compiled;
  return Dataset(std::move(description));
}

Iterator::Iterator(std::unique_ptr<internal::Run> run) : run_(std::move(run)) {}
Iterator::Iterator(Iterator&&) noexcept = default;
Iterator& Iterator::operator=(Iterator&&) noexcept = default;
Iterator::~Iterator() = default;

absl::StatusOr<Batch> Iterator::Next() {
  if (const size_t count = replica_tallies().size(); count > 1)
    return internal::Invalid("this iterator feeds ", count,
                             " replicas; call NextAll");
  Batch batch;
  ISOFEED_RETURN_IF_ERROR(run_->Next({&batch, 1}));
  return batch;
}

absl::StatusOr<std::vector<Batch>> Iterator::NextAll() {
  std::vector<Batch> batches(replica_tallies().size());
  ISOFEED_RETURN_IF_ERROR(run_->Next(absl::MakeSpan(batches)));
  if (!batches[0]) batches.clear();
  return batches;
}

bool Iterator::Ready(double seconds) { return run_->Ready(seconds); }
absl::StatusOr<Checkpoint> Iterator::Save(std::optional<Tally> combined) {
  return run_->Save(std::move(combined));
}
absl::Status Iterator::Close() { return run_->Close(); }
void Iterator::Abandon() { run_->Abandon(); }

const Schema& Iterator::schema() const { return run_->schema(); }
const std::vector<std::string>& Iterator::source_names() const {
  return run_->source_names();
}
Replica Iterator::replica() const { return run_->replica(); }
Peer Iterator::peer() const { return run_->peer(); }
bool Iterator::endless() const { return run_->job().endless(); }
absl::StatusOr<Fingerprint> Iterator::ComputeFingerprint() {
  return run_->job().ComputeFingerprint();
}

uint64_t Iterator::steps() const { return run_->steps(); }
std::optional<uint64_t> Iterator::steps_left() const {
  return run_->steps_left();
}
Tally Iterator::tally() const { return run_->tally(); }
const std::vector<Tally>& Iterator::replica_tallies() const {
  return run_->replica_tallies();
}
absl::StatusOr<Tally> Iterator::JobTally() { return run_->JobTally(); }
WaitTimes Iterator::wait_times() const { return run_->wait_times(); }
std::vector<StageTime> Iterator::stage_times() const {
  return run_->stage_times();
}
uint64_t Iterator::images_decoded_on_gpu() const { return run_->device_jobs(); }

}  // namespace isofeed
