#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <utility>

#include "isofeed/pipeline/verify.h"
#include "src/api/access.h"
#include "src/api/running/run.h"
#include "src/base/log.h"
#include "src/base/replica_path.h"
#include "src/base/status.h"
#include "src/compile/history.h"
#include "src/replay/growing_file.h"
#include "src/replay/log_format.h"
#include "src/replay/row_hashes.h"

namespace isofeed {

namespace internal {
namespace {

absl::StatusOr<LoggedRun> DescribeRun(Run& run) {
  Job& job = run.job();
  ISOFEED_ASSIGN_OR_RETURN(const Fingerprint print, job.ComputeFingerprint());
  ISOFEED_ASSIGN_OR_RETURN(const proto::Identity* identity, job.Identity());
  const auto now = std::chrono::duration_cast<std::chrono::microseconds>(
      std::chrono::system_clock::now().time_since_epoch());
  LoggedRun logged = {.seed = print.seed,
                      .pipeline = print.pipeline,
                      .replica_count = run.replica().count,
                      .start = run.position(),
                      .resumed = run.resumed(),
                      .time = static_cast<uint64_t>(now.count()),
                      .skipped = job.bounds().skipped,
                      .peer = run.peer(),
                      .history = HistoryAsText(job.pipeline()->spec.history()),
                      .content_since = job.content_since()};
  for (const proto::SourceFingerprint& source : identity->sources())
    logged.source_hashes[source.name()] = source.hash();
  for (const auto& [source, record] : job.masked())
    logged.masked.emplace(run.source_names()[source], record);
  return logged;
}

// The size of a log without a last line that was cut off.
absl::StatusOr<uint64_t> SizeOfWholeLines(const GrowingFile& file) {
  auto size = static_cast<off_t>(file.old_size());
  for (char last = 0; size > 0; --size) {
    if (pread(file.old_descriptor(), &last, 1, size - 1) != 1)
      return FileError(file.path(), "read it");
    if (last == '\n') break;
  }
  return size;
}

}  // namespace
}  // namespace internal

struct ChecksumLog::State {
  // A run that went well without a logged step must not pass for the older one.
  ~State() {
    if (failed || run_under_way == nullptr || !*run_under_way ||
        process != getpid())
      return;
    if (const absl::Status status = Append(""); !status.ok())
      internal::LogWarning(std::string(status.message()));
  }

  absl::Status Append(const std::string& lines) {
    ISOFEED_RETURN_IF_ERROR(
        file.Append(std::exchange(unwritten_head, {}) + lines));
    return file.Keep();
  }

  // Each line is written at once, so that a killed trainer loses none.
  absl::Status Write(const Batch& batch, uint64_t elements, Checksum order) {
    absl::Status status = Append(internal::FormatLine(
        {{batch.epoch(), batch.step()},
         batch.replica(),
         elements,
         order,
         has_content ? std::optional(batch.tally().content) : std::nullopt}));
    failed |= !status.ok();
    return status;
  }

  internal::GrowingFile file;
  // A resumed run's first lines void the later steps of earlier runs, so they
  // wait for its first step.
  std::string unwritten_head;
  std::shared_ptr<const std::atomic<bool>> run_under_way;
  pid_t process = getpid();
  bool failed = false;
  bool has_content = false;
  std::vector<uint64_t> source_ids;
};

ChecksumLog::ChecksumLog(std::unique_ptr<State> state)
    : state_(std::move(state)) {}
ChecksumLog::ChecksumLog(ChecksumLog&&) noexcept = default;
ChecksumLog& ChecksumLog::operator=(ChecksumLog&&) noexcept = default;
ChecksumLog::~ChecksumLog() = default;

absl::StatusOr<ChecksumLog> ChecksumLog::Open(const std::string& path,
                                              Iterator& iterator) {
  internal::Run& run = internal::Access::Of(iterator);
  const std::string own_path =
      internal::PathFor(path, run.replica(), run.peer());
  if (run.peer().count > 1 && absl::StrContains(path, "{replica}") &&
      !absl::StrContains(path, "{peer}"))
    return internal::Invalid(path, ": all ", run.peer().count,
                             " peers of a replica would log to one file; add "
                             "{peer} to the path");
  if (run.checksums() == Checksums::kNone)
    return internal::Invalid(own_path,
                             ": the iterator computes no checksums; make one "
                             "with order checksums, which is the default");
  ISOFEED_ASSIGN_OR_RETURN(const internal::LoggedRun logged,
                           internal::DescribeRun(run));
  auto state = std::make_unique<State>();
  state->has_content = run.checksums() == Checksums::kOrderAndContent;
  for (const std::string& name : run.source_names())
    state->source_ids.push_back(internal::HashName(name));

  internal::GrowingFile& file = state->file;
  ISOFEED_RETURN_IF_ERROR(
      file.Open(own_path, internal::kLogTitle, "a checksum log"));
  uint64_t kept_size = 0;
  if (run.resumed()) {
    ISOFEED_ASSIGN_OR_RETURN(kept_size, internal::SizeOfWholeLines(file));
  }
  if (kept_size > 0) {
    ISOFEED_RETURN_IF_ERROR(file.CutTo(kept_size));
    state->unwritten_head = FormatLines(logged);
  } else {
    ISOFEED_RETURN_IF_ERROR(file.StartOver());
    ISOFEED_RETURN_IF_ERROR(
        file.Append(absl::StrCat(internal::kLogTitle, internal::kLogVersion,
                                 "\n", FormatLines(logged))));
    if (!file.displaces()) ISOFEED_RETURN_IF_ERROR(file.Keep());
  }
  state->run_under_way = run.under_way();
  return ChecksumLog(std::move(state));
}

absl::Status ChecksumLog::Add(const Batch& batch) {
  return state_->Write(batch, batch.tally().elements, batch.tally().order);
}

absl::Status ChecksumLog::Add(const Batch& batch,
                              absl::Span<const RecordRef> used) {
  for (const RecordRef& record : used) {
    if (record.source >= state_->source_ids.size())
      return internal::Invalid(state_->file.path(),
                               ": there is no source number ", record.source,
                               "; log records that came from Batch::records");
  }
  const auto hashes = internal::RowHashes::OfRecords(
      used, state_->source_ids, batch.epoch(),
      internal::Access::PlanOf(batch).position + batch.first_row());
  return state_->Write(batch, hashes.size(), hashes.Sum({0, hashes.size()}));
}

}  // namespace isofeed
