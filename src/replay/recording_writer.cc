#include "src/replay/recording_writer.h"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <utility>
#include <vector>

#include "src/base/interrupt.h"
#include "src/base/status.h"
#include "src/replay/recording_file.h"
#include "src/replay/stored_strings.h"

namespace isofeed::internal {

namespace {

// Small enough to stay in the cache, and to lose little in a crash.
constexpr size_t kChunkPieces = 8192;
constexpr size_t kChunkSteps = 256;

}  // namespace

absl::StatusOr<std::unique_ptr<RecordingWriter>> RecordingWriter::Open(
    const std::string& path, proto::RecordingHeader header,
    uint64_t earlier_steps, Position next) {
  std::unique_ptr<RecordingWriter> writer(new RecordingWriter);
  writer->path_ = path;
  writer->number_ = earlier_steps;
  ISOFEED_RETURN_IF_ERROR(
      writer->file_.Open(path, kRecordingPreamble.magic, "a recording"));

  std::error_code ignored;
  header.set_folder(std::filesystem::weakly_canonical(
                        std::filesystem::absolute(path, ignored), ignored)
                        .parent_path()
                        .string());
  ISOFEED_RETURN_IF_ERROR(earlier_steps == 0 || writer->file_.old_size() == 0
                              ? writer->Restart(header)
                              : writer->PlanCut(header, next));
  return writer;
}

absl::Status RecordingWriter::Restart(const proto::RecordingHeader& header) {
  ISOFEED_RETURN_IF_ERROR(file_.StartOver());
  ISOFEED_RETURN_IF_ERROR(file_.Append(kRecordingPreamble.Bytes()));
  // Some mounts of object stores take no more bytes after a sync. That must
  // show now, and not after the first checkpoint.
  ISOFEED_RETURN_IF_ERROR(file_.Sync());
  size_ = Preamble::kSize;
  buffer_.resize(sizeof(Frame));
  AppendStored(header, buffer_);
  return WriteFrame({.kind = Frame::kHeader});
}

absl::Status RecordingWriter::PlanCut(const proto::RecordingHeader& header,
                                      Position next) {
  ISOFEED_ASSIGN_OR_RETURN(const auto file, RecordingFile::Open(path_));
  const absl::StatusOr<Lineage> lineage = TraceLineage(file->header(), header);
  if (!lineage.ok())
    return Refused(path_, ": cannot add to this recording, because ",
                   lineage.status().message(), "; record to a new file");
  if (lineage->end.value_or(next) != next)
    return Refused(
        path_,
        ": cannot add to this recording, because the job has changed "
        "since, and gone on without it; record to a new file");
  const auto& chunks = file->chunks();
  const uint64_t resumed_at = number_;
  const size_t whole =
      std::partition_point(chunks.begin(), chunks.end(),
                           [&](const RecordingFile::Entry& entry) {
                             return entry.frame.number + entry.frame.steps <=
                                    resumed_at;
                           }) -
      chunks.begin();
  if (whole > 0 && whole == chunks.size()) {
    if (const uint64_t end =
            chunks.back().frame.number + chunks.back().frame.steps;
        end < resumed_at)
      return Refused(path_, ": the recording stops after ", end,
                     " of the job's steps, but the checkpoint is after ",
                     resumed_at,
                     ", as this replica did not run or did not call Save; "
                     "record to a new file, and merge them all afterwards");
  }

  if (!chunks.empty()) {
    const bool starts_later =
        whole == 0 && chunks[0].frame.number >= resumed_at;
    const Frame& frame =
        chunks[whole > 0 && (whole == chunks.size() ||
                             chunks[whole].frame.number >= resumed_at)
                   ? whole - 1
                   : whole]
            .frame;
    if (starts_later ? Position{frame.epoch, frame.step} < next
                     : Position{frame.epoch,
                                frame.step + resumed_at - frame.number} != next)
      return Refused(
          path_,
          ": cannot add to this recording, because it holds other steps than "
          "the checkpoint's job took; record to a new file");
  }

  if (lineage->end) return CopyUnderHeader(*file, *lineage, header);

  // The chunk that the checkpoint falls in is written again, up to there.
  std::vector<StepPlan> kept;
  RecordingCursor cursor(*file, whole);
  for (uint64_t number = whole < chunks.size() ? chunks[whole].frame.number
                                               : resumed_at;
       number < resumed_at; ++number) {
    ISOFEED_RETURN_IF_ERROR(cursor.Advance());
    kept.push_back(cursor.plan());
  }
  cut_ = Cut{whole == 0 ? file->header_end() : chunks[whole - 1].end(),
             std::move(kept)};
  return absl::OkStatus();
}

absl::Status RecordingWriter::CopyUnderHeader(
    const RecordingFile& older, const Lineage& lineage,
    const proto::RecordingHeader& header) {
  // Where a file cannot be replaced, starting over would cut the steps to copy.
  if (const absl::Status status = FileReplacement().Rehearse(path_);
      !status.ok())
    return Refused(
        path_,
        ": the job has changed, so this recording needs a new header, "
        "but it cannot be replaced; record to a new file");
  ISOFEED_RETURN_IF_ERROR(Restart(header));
  const uint64_t resumed_at = number_;
  RecordingCursor cursor(older);
  for (StepPlan plan;;) {
    ISOFEED_RETURN_IF_ERROR(CheckInterrupt());
    ISOFEED_RETURN_IF_ERROR(cursor.Advance());
    if (cursor.ended() || cursor.number() >= resumed_at) break;
    number_ = cursor.number();
    plan = cursor.plan();
    lineage.Renumber(plan.rows.mutable_pieces());
    ISOFEED_RETURN_IF_ERROR(Add(plan));
  }
  number_ = resumed_at;
  return FinishChunk();
}

absl::Status RecordingWriter::CutIfPlanned() {
  if (!cut_) return status_;
  const Cut cut = *std::move(cut_);
  cut_.reset();
  size_ = cut.size;
  ISOFEED_RETURN_IF_ERROR(status_ = file_.CutTo(cut.size));
  number_ -= cut.rewritten.size();
  for (const StepPlan& plan : cut.rewritten) ISOFEED_RETURN_IF_ERROR(Add(plan));
  return FinishChunk();
}

absl::Status RecordingWriter::WriteFrame(Frame frame) {
  ISOFEED_RETURN_IF_ERROR(status_);
  const absl::string_view payload =
      absl::string_view(buffer_).substr(sizeof(Frame));
  if (payload.size() > INT32_MAX)
    return status_ = Invalid(path_,
                             ": one step takes more than 2 GiB to record; use "
                             "a smaller batch");
  frame.payload_bytes = payload.size();
  frame.payload_hash = HashBytes(payload);
  frame.own_hash = frame.OwnHash(size_);
  std::memcpy(buffer_.data(), &frame, sizeof(frame));
  size_ += buffer_.size();
  return status_ = file_.Append(buffer_);
}

absl::Status RecordingWriter::FinishChunk() {
  if (builder_.steps() == 0) return status_;
  open_chunk_.steps = builder_.steps();
  buffer_.resize(sizeof(Frame));
  builder_.Finish(buffer_);
  return WriteFrame(open_chunk_);
}

absl::Status RecordingWriter::Add(const StepPlan& plan) {
  ISOFEED_RETURN_IF_ERROR(CutIfPlanned());
  has_steps_ = true;
  if (plan.epoch != open_chunk_.epoch ||
      plan.step != open_chunk_.step + builder_.steps())
    ISOFEED_RETURN_IF_ERROR(FinishChunk());
  if (builder_.steps() == 0)
    open_chunk_ = {.kind = Frame::kChunk,
                   .epoch = plan.epoch,
                   .step = plan.step,
                   .number = number_};
  builder_.Add(plan);
  ++number_;
  return builder_.pieces() >= kChunkPieces || builder_.steps() >= kChunkSteps
             ? FinishChunk()
             : status_;
}

absl::Status RecordingWriter::Sync() {
  ISOFEED_RETURN_IF_ERROR(CutIfPlanned());
  ISOFEED_RETURN_IF_ERROR(FinishChunk());
  ISOFEED_RETURN_IF_ERROR(status_ = file_.Sync());
  return status_ = file_.Keep();
}

absl::Status RecordingWriter::Close() {
  ISOFEED_RETURN_IF_ERROR(CutIfPlanned());
  ISOFEED_RETURN_IF_ERROR(FinishChunk());
  buffer_.resize(sizeof(Frame));
  ISOFEED_RETURN_IF_ERROR(WriteFrame({.kind = Frame::kEnd, .number = number_}));
  return Sync();
}

absl::Status RecordingWriter::Abandon() {
  if (holds_older() || !has_steps_) return absl::OkStatus();
  ISOFEED_RETURN_IF_ERROR(file_.Keep());
  return Sync();
}

}  // namespace isofeed::internal
