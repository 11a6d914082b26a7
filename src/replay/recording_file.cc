#include "src/replay/recording_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "src/base/status.h"
#include "src/compile/limits.h"
#include "src/replay/stored_strings.h"
#include "src/rng/hash.h"

namespace isofeed::internal {

namespace {

absl::Status DamageAt(uint64_t offset, absl::string_view what) {
  return Damaged("the recording is damaged at byte ", offset, " (", what,
                 "); use another copy");
}

}  // namespace

absl::StatusOr<std::shared_ptr<const RecordingFile>> RecordingFile::Open(
    const std::string& path) {
  std::shared_ptr<RecordingFile> file(new RecordingFile);
  file->path_ = path;
  // Without O_NONBLOCK, opening a pipe would wait for its writer.
  ISOFEED_ASSIGN_OR_RETURN(file->descriptor_,
                           OpenDescriptor(path, O_RDONLY | O_NONBLOCK));
  ISOFEED_RETURN_IF_ERROR(At(file->ReadFrames(), path));
  return file;
}

absl::Status RecordingFile::ReadAt(uint64_t offset, void* into,
                                   size_t size) const {
  for (size_t done = 0; done < size;) {
    const ssize_t count =
        pread(descriptor_.get(), static_cast<char*>(into) + done, size - done,
              offset + done);
    if (count == 0)
      return DamageAt(offset + done, "it has shrunk since it was opened");
    if (count < 0 && errno != EINTR)
      return FileError(absl::StrCat("byte ", offset + done), "read it");
    done += std::max<ssize_t>(count, 0);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> RecordingFile::ReadPayload(
    const Entry& entry) const {
  std::string payload(entry.frame.payload_bytes, '\0');
  ISOFEED_RETURN_IF_ERROR(
      ReadAt(entry.offset + sizeof(Frame), payload.data(), payload.size()));
  if (HashBytes(payload) != entry.frame.payload_hash)
    return DamageAt(entry.offset, "a frame's content fails its checksum");
  return payload;
}

absl::Status RecordingFile::ReadFrames() {
  struct stat info = {};
  if (fstat(descriptor_.get(), &info) != 0 || !S_ISREG(info.st_mode))
    return Invalid("it is not a regular file; give a recording");
  const uint64_t size = info.st_size;
  std::string preamble(std::min<uint64_t>(size, Preamble::kSize), '\0');
  ISOFEED_RETURN_IF_ERROR(ReadAt(0, preamble.data(), preamble.size()));
  ISOFEED_RETURN_IF_ERROR(kRecordingPreamble.Check(preamble));

  Position earliest;
  for (Entry entry = {.frame = {}, .offset = Preamble::kSize};
       entry.offset < size; entry.offset = entry.end()) {
    if (complete_) return DamageAt(entry.offset, "bytes follow its end");
    // A frame that stops short is one that was being written.
    if (size - entry.offset < sizeof(Frame)) break;
    const Frame& frame = entry.frame;
    ISOFEED_RETURN_IF_ERROR(ReadAt(entry.offset, &entry.frame, sizeof(Frame)));
    if (frame.own_hash != frame.OwnHash(entry.offset))
      return DamageAt(entry.offset, "a frame fails its checksum");
    if (entry.end() > size) break;

    if (header_end_ == 0) {
      ISOFEED_ASSIGN_OR_RETURN(const std::string payload, ReadPayload(entry));
      if (frame.kind != Frame::kHeader || !ParseStored(payload, header_))
        return DamageAt(entry.offset, "it has no header");
      header_end_ = entry.end();
    } else if (frame.kind == Frame::kEnd) {
      complete_ = true;
    } else if (frame.kind == Frame::kChunk &&
               Position{frame.epoch, frame.step} >= earliest &&
               frame.steps > 0 && frame.step + frame.steps > frame.step) {
      chunks_.push_back(entry);
      steps_ += frame.steps;
      earliest = {frame.epoch, frame.step + frame.steps};
    } else {
      return DamageAt(entry.offset, "a frame is out of place");
    }
  }
  if (header_end_ == 0)
    return Damaged(
        "the recording is incomplete: it is cut short inside its header, and "
        "holds no steps; record it again");
  for (const uint32_t source : header_.leaf_sources()) {
    if (source >= static_cast<uint32_t>(header_.identity().sources_size()))
      return DamageAt(Preamble::kSize, "its header names an unknown source");
    leaf_sizes_.push_back(header_.identity().sources(source).records());
  }
  return absl::OkStatus();
}

uint64_t RecordingFile::HashBefore(Position end) const {
  uint64_t hash = 0;
  for (const auto& [frame, offset] : chunks_) {
    if (Position{frame.epoch, frame.step} >= end) break;
    hash = Mix64(hash + frame.payload_hash);
  }
  return hash;
}

absl::Status RecordingFile::IncompleteError() const {
  return absl::OutOfRangeError(absl::StrCat(
      path_, ": the recording is incomplete: it was cut short after ", steps_,
      " whole steps; ask for no more than those, or resume the run that wrote "
      "it"));
}

absl::Status RecordingFile::ReadChunk(size_t index, ChunkReader& reader) const {
  const Entry& entry = chunks_[index];
  const absl::StatusOr<std::string> payload = ReadPayload(entry);
  ISOFEED_RETURN_IF_ERROR(At(payload.status(), path_));
  const absl::Status status = reader.Parse(*payload, entry.frame.steps);
  return status.ok() ? status
                     : At(DamageAt(entry.offset, status.message()), path_);
}

absl::Status RecordingFile::CheckPlan(const StepPlan& plan) const {
  const auto pieces = plan.rows.pieces();
  if (plan.batch_size > 0 && plan.batch_size <= kMaxBatchRows &&
      plan.valid_rows <= plan.batch_size && plan.first_row <= plan.valid_rows &&
      plan.rows.size() <= plan.valid_rows - plan.first_row &&
      std::all_of(pieces.begin(), pieces.end(), [&](const Piece& piece) {
        return piece.leaf < leaf_sizes_.size() &&
               piece.record < leaf_sizes_[piece.leaf];
      }))
    return absl::OkStatus();
  return Damaged(path_, ": the recording is damaged: epoch ", plan.epoch,
                 ", step ", plan.step,
                 " names rows or records that do not exist; use another copy");
}

absl::Status RecordingCursor::Advance() {
  if (!ended() && next_ == file_.chunks()[chunk_].frame.steps) {
    ++chunk_;
    next_ = 0;
  }
  if (ended()) return absl::OkStatus();
  if (next_ == 0) ISOFEED_RETURN_IF_ERROR(file_.ReadChunk(chunk_, reader_));
  plan_.epoch = file_.chunks()[chunk_].frame.epoch;
  plan_.step = file_.chunks()[chunk_].frame.step + next_;
  reader_.ReadShape(next_, plan_);
  reader_.ReadRows(next_, reader_.StoredRows(next_), plan_);
  ++next_;
  return file_.CheckPlan(plan_);
}

}  // namespace isofeed::internal
