
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "isofeed/pipeline/verify.h"
#include "src/api/access.h"
#include "src/api/run.h"
#include "src/base/replica_path.h"
#include "src/base/status.h"
#include "src/base/whole_file.h"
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
                      .skipped = job.bounds().skipped};
  for (const proto::SourceFingerprint& source : identity->sources())
    logged.source_hashes[source.name()] = source.hash();
  for (const auto& [source, record] : job.masked())
    logged.masked.emplace(run.source_names()[source], record);
  return logged;
}

// Leaves the file empty, or holding its whole lines. Returns its size.
absl::StatusOr<uint64_t> CutLog(int descriptor, const std::string& path,
                                bool keep) {
  ISOFEED_RETURN_IF_ERROR(CheckReplaceable(path, kLogTitle, "a checksum log"));
  off_t size = keep ? lseek(descriptor, 0, SEEK_END) : 0;
  for (char last = 0; size > 0; --size) {
    if (pread(descriptor, &last, 1, size - 1) != 1)
      return FileError(path, "read it");
    if (last == '\n') break;
  }
  if (ftruncate(descriptor, size) != 0) return FileError(path, "shorten it");
  return size;
}

}  // namespace
}  // namespace internal

struct ChecksumLog::State {
  // Each line is written at once, so that a killed trainer loses none.
  absl::Status Write(const Batch& batch, uint64_t elements,
                     Checksum order) const {
    return internal::WriteAll(
        file.get(),
        internal::FormatLine({{batch.epoch(), batch.step()},
                              batch.replica(),
                              elements,
                              order,
                              has_content ? std::optional(batch.tally().content)
                                          : std::nullopt}),
        path);
  }

  std::string path;
  internal::OwnedDescriptor file;
  bool has_content = false;
  uint64_t batch_size = 0;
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
  const std::string own_path = internal::PathFor(path, run.replica());
  if (run.checksums() == Checksums::kNone)
    return internal::Invalid(own_path,
                             ": the iterator computes no checksums; leave "
                             "IterateOptions::checksums on");
  ISOFEED_ASSIGN_OR_RETURN(const internal::LoggedRun logged,
                           internal::DescribeRun(run));
  auto state = std::make_unique<State>();
  state->path = own_path;
  state->has_content = run.checksums() == Checksums::kOrderAndContent;
  state->batch_size = run.job().pipeline()->order.batch_size;
  for (const std::string& name : run.source_names())
    state->source_ids.push_back(internal::HashName(name));

  ISOFEED_ASSIGN_OR_RETURN(state->file, internal::OpenForOneWriter(own_path));
  ISOFEED_ASSIGN_OR_RETURN(
      const uint64_t size,
      internal::CutLog(state->file.get(), own_path, run.resumed()));
  const std::string title =
      size > 0 ? ""
               : absl::StrCat(internal::kLogTitle, internal::kLogVersion, "\n");
  ISOFEED_RETURN_IF_ERROR(internal::WriteAll(
      state->file.get(), title + FormatLines(logged), own_path));
  return ChecksumLog(std::move(state));
}

absl::Status ChecksumLog::Add(const Batch& batch) {
  return state_->Write(batch, batch.tally().elements, batch.tally().order);
}

absl::Status ChecksumLog::Add(const Batch& batch,
                              absl::Span<const RecordRef> used) {
  for (const RecordRef& record : used) {
    if (record.source >= state_->source_ids.size())
      return internal::Invalid(state_->path, ": there is no source number ",
                               record.source,
                               "; log records that came from Batch::records");
  }
  const auto hashes = internal::RowHashes::OfRecords(
      used, state_->source_ids, batch.epoch(),
      batch.step() * state_->batch_size + batch.first_row());
  return state_->Write(batch, hashes.size(), hashes.Sum({0, hashes.size()}));
}

}  // namespace isofeed
