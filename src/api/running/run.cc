#include "src/api/running/run.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "src/api/access.h"
#include "src/api/running/interruptible_steps.h"
#include "src/api/running/ring_options.h"
#include "src/base/fork.h"
#include "src/base/log.h"
#include "src/base/replica_path.h"
#include "src/base/status.h"
#include "src/replay/recording_file.h"

namespace isofeed::internal {

Run::Run(Job job, const IterateOptions& options)
    : shared_job_(std::make_shared<Job>(std::move(job))),
      replica_(options.replica),
      peer_(options.peer),
      checksums_(options.checksums),
      resumed_(options.resume.has_value()),
      epochs_chosen_(options.epochs || options.replay),
      fork_generation_(ForkGeneration()),
      progress_(job_.start()) {
  for (const auto& source : job_.pipeline()->sources)
    source_names_.push_back(source.name);
}

absl::StatusOr<std::unique_ptr<Run>> Run::Start(const Dataset& dataset,
                                                const IterateOptions& options,
                                                bool load_payloads) {
  // The C API passes on whatever number it is given.
  if (static_cast<unsigned>(options.checksums) >
      static_cast<unsigned>(Checksums::kOrderAndContent))
    return Invalid("checksums is ", static_cast<int>(options.checksums),
                   "; use one of its constants");
  if (static_cast<unsigned>(options.decode_on) >
      static_cast<unsigned>(DecodeOn::kGpu))
    return Invalid("decode_on is ", static_cast<int>(options.decode_on),
                   "; use one of its constants");
  ISOFEED_ASSIGN_OR_RETURN(std::vector<Device> devices, DevicesOf(options));
  if (!load_payloads) devices.assign(devices.size(), {});
  ISOFEED_ASSIGN_OR_RETURN(Job created, Job::Create(dataset, options));
  if (load_payloads) ISOFEED_RETURN_IF_ERROR(created.pipeline()->loadable);
  std::unique_ptr<Run> run(new Run(std::move(created), options));
  if (!load_payloads)
    run->checksums_ = std::min(run->checksums_, Checksums::kOrder);
  run->tallies_.resize(devices.size());

  const Job& job = run->job_;
  run->known_steps_ = job.MakeSteps(options.replica)->KnownCount();
  if (options.time_stages) run->stage_totals_ = std::make_shared<StageTotals>();
  ISOFEED_ASSIGN_OR_RETURN(
      std::unique_ptr<Filler> filler,
      Filler::Create(
          job.pipeline(), MakeInterruptibleSteps(job, options.replica),
          {job.seed(), options.replica, std::move(devices), load_payloads,
           run->checksums_, options.resident_bytes, options.pinned_source_bytes,
           job.masked(), options.decode_on, run->stage_totals_}));
  run->schema_ = filler->format().schema;
  ISOFEED_ASSIGN_OR_RETURN(const RingOptions ring,
                           RingOptionsOf(options, *job.pipeline(), *filler));
  if (load_payloads && HasRemoteSource(*job.pipeline()))
    filler->StartLookAhead(job.MakeSteps(options.replica));
  ISOFEED_ASSIGN_OR_RETURN(run->ring_, Ring::Start(std::move(filler), ring));
  // Last, so that a run that cannot start leaves the file as it was.
  if (!options.record_to.empty() && options.peer.index == 0)
    ISOFEED_RETURN_IF_ERROR(
        run->StartRecording(PathFor(options.record_to, options.replica)));
  return run;
}

absl::Status Run::StartRecording(const std::string& path) {
  if (std::error_code ignored;
      job_.replay() != nullptr &&
      std::filesystem::equivalent(path, job_.replay()->path(), ignored))
    return Invalid(path, ": it is being replayed; record to another path");
  ISOFEED_ASSIGN_OR_RETURN(proto::RecordingHeader header,
                           job_.RecordingHeader());
  ISOFEED_ASSIGN_OR_RETURN(
      recorder_, RecordingWriter::Open(path, std::move(header), progress_.steps,
                                       progress_.next));
  return absl::OkStatus();
}

Run::~Run() {
  // A program that drops its iterator before the first step has failed to
  // start.
  const bool keep_older =
      recorder_ != nullptr && recorder_->holds_older() && steps() == 0;
  if (const absl::Status status = EndRecording(/*complete=*/!keep_older);
      !status.ok())
    LogWarning(std::string(status.message()));
  if (ring_ != nullptr) ring_->Stop();
}

absl::Status Run::EndRecording(bool complete) {
  const std::unique_ptr<RecordingWriter> recorder = std::move(recorder_);
  // In a child of fork, the file is still the parent's.
  if (recorder == nullptr || ForkGeneration() != fork_generation_)
    return absl::OkStatus();
  return complete ? recorder->Close() : recorder->Abandon();
}

absl::Status Run::Close() {
  ended_ = true;
  ring_->Stop();
  return EndRecording(/*complete=*/true);
}

void Run::Abandon() {
  ended_ = true;
  ring_->Stop();
  // The caller has an error of its own to report.
  EndRecording(/*complete=*/false).IgnoreError();
}

absl::Status Run::ConfirmAllReads() const {
  return schema_.empty() ? absl::OkStatus() : job_.ConfirmAllReads();
}

absl::Status Run::ReachEnd() {
  ended_ = true;
  ISOFEED_RETURN_IF_ERROR(ConfirmAllReads());
  const uint64_t wanted = job_.bounds().max_steps;
  if (!epochs_chosen_ && wanted != kEndless && steps() < wanted)
    LogWarning(absl::StrCat("the epoch ended ", wanted - steps(),
                            " short of the steps that were asked for; give "
                            "more epochs to go on"));
  else if (const Position start = job_.start().next;
           progress_.steps == 0 && wanted > 0 && start != Position{} &&
           !resumed_)
    LogWarning(absl::StrCat("there is no step to deliver from epoch ",
                            start.epoch, ", step ", start.step,
                            "; start earlier, or give more epochs"));
  return EndRecording(/*complete=*/true);
}

absl::Status Run::Next(absl::Span<Batch> batches) {
  if (!error_.ok() || ended_) return error_;
  ISOFEED_ASSIGN_OR_RETURN(Slot* const slot, ring_->Take());
  for (size_t i = 0; i < batches.size(); ++i)
    batches[i] = Batch(&slot->slices[i]);
  error_ = slot->past_end ? ReachEnd() : Deliver(*slot);
  if (error_.ok()) under_way_->store(true, std::memory_order_relaxed);
  if (error_.ok() && !ended_) return error_;
  for (Batch& batch : batches) batch = {};
  // The error that stopped the run is the one to report.
  EndRecording(/*complete=*/false).IgnoreError();
  return error_;
}

absl::Status Run::Deliver(Slot& slot) {
  ISOFEED_RETURN_IF_ERROR(slot.status);
  ISOFEED_RETURN_IF_ERROR(CountBadRows(slot));
  for (BatchSlice& slice : slot.slices)
    ISOFEED_RETURN_IF_ERROR(slice.staging->UseOn(slice.device.stream));
  if (recorder_ != nullptr) ISOFEED_RETURN_IF_ERROR(recorder_->Add(slot.plan));

  for (size_t i = 0; i < tallies_.size(); ++i) {
    tallies_[i] += slot.slices[i].tally;
    device_jobs_ += slot.slices[i].device_jobs();
  }
  source_totals_.Add(slot.leaf_counts);
  progress_.next = {slot.plan.epoch, slot.plan.step + 1};
  ++progress_.steps;
  progress_.elements += slot.plan.valid_rows;
  latest_cursors_ = slot.plan.cursors;
  if (slot.job == nullptr) slot.job = shared_job_;
  slot.job_steps = progress_.steps;
  slot.job_elements = progress_.elements;
  return absl::OkStatus();
}

absl::Status Run::CountBadRows(const Slot& slot) {
  constexpr uint64_t kMostWarnings = 10;
  const uint64_t limit = job_.pipeline()->bad_record_limit;
  size_t counted_row = SIZE_MAX;
  for (const auto& [row, status, document] : slot.row_errors) {
    // A packed row counts once, however many of its documents are bad.
    if (std::exchange(counted_row, row) != row && ++bad_rows_ > limit)
      return Damaged(status.message(),
                     " (that is more bad rows than the limit of ", limit,
                     "; repair the data, or raise it)");
    (bad_rows_ <= kMostWarnings ? LogWarning : LogInfo)(
        absl::StrCat("masked ", status.message()));
  }
  return absl::OkStatus();
}

bool Run::Ready(double seconds) {
  if (!error_.ok() || ended_) return true;
  constexpr double kLongestWait = 1e6;
  const std::chrono::duration<double> wait(
      seconds > 0 ? std::min(seconds, kLongestWait) : 0);
  const absl::StatusOr<bool> ready = ring_->Wait(
      Clock::now() + std::chrono::duration_cast<Clock::duration>(wait));
  // Next reports any other error at once.
  return ready.value_or(!absl::IsCancelled(ready.status()));
}

std::optional<uint64_t> Run::steps_left() const {
  if (ended_) return 0;
  if (!known_steps_) return std::nullopt;
  return *known_steps_ - std::min(*known_steps_, steps());
}

std::vector<StageTime> Run::stage_times() const {
  std::vector<StageTime> times;
  if (stage_totals_ == nullptr) return times;
  for (const auto& [stage, nanoseconds] : stage_totals_->Read())
    times.push_back({stage, static_cast<double>(nanoseconds) * 1e-9});
  return times;
}

Tally Run::tally() const {
  Tally sum;
  for (const Tally& tally : tallies_) sum += tally;
  sum.sources = source_totals_.ByName(*job_.pipeline());
  return sum;
}

absl::StatusOr<Tally> Run::JobTally() {
  if (peer_.index == 0) return ReplicasShare();
  // All the ranks of an all-reduce must name the same sources.
  return job_.gets_earlier_sources()
             ? Tally{.sources = SourceTotals().ByName(*job_.pipeline())}
             : Tally{};
}

absl::StatusOr<Tally> Run::ReplicasShare() {
  Tally sum = tally();
  if (replica_.index <= 0) {
    ISOFEED_ASSIGN_OR_RETURN(const Tally earlier, job_.EarlierTally());
    sum += earlier;
  }
  // A sum over only some of the steps would look like a wrong one.
  if (checksums_ == Checksums::kNone) sum.order = {};
  if (!knows_content()) sum.content = {};
  if (!job_.gets_earlier_sources()) sum.sources.clear();
  return sum;
}

absl::StatusOr<Checkpoint> Run::Save(std::optional<Tally> combined) {
  ISOFEED_RETURN_IF_ERROR(ConfirmAllReads());
  if (recorder_ != nullptr && ForkGeneration() == fork_generation_)
    ISOFEED_RETURN_IF_ERROR(recorder_->Sync());
  if (combined && combined->elements != progress_.elements)
    return Invalid("the combined tally has ", combined->elements,
                   " elements, but the job has delivered ", progress_.elements,
                   "; give the sum of every replica's job tally at this step");
  if (!combined && tallies_.size() == static_cast<size_t>(replica_.count) &&
      job_.knows_earlier_order()) {
    ISOFEED_ASSIGN_OR_RETURN(combined, ReplicasShare());
  }
  std::optional<KnownTally> known;
  if (combined)
    known = {*combined, checksums_ != Checksums::kNone, knows_content(),
             !combined->sources.empty()};
  if (steps() > 0)
    progress_.cursors = latest_cursors_ ? *latest_cursors_ : Cursors();
  ISOFEED_ASSIGN_OR_RETURN(proto::Checkpoint saved,
                           job_.CheckpointAt(progress_, known));
  return Access::Wrap(
      std::make_shared<const proto::Checkpoint>(std::move(saved)));
}

}  // namespace isofeed::internal
