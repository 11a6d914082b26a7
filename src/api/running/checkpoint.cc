#include "isofeed/pipeline/checkpoint.h"

#include <cstring>

#include "isofeed/proto/checkpoint.pb.h"
#include "src/base/status.h"
#include "src/base/whole_file.h"
#include "src/compile/history.h"
#include "src/compile/limits.h"
#include "src/replay/preamble.h"
#include "src/replay/stored_strings.h"

namespace isofeed {

using internal::kCheckpointPreamble;

std::string Checkpoint::ToBytes() const {
  std::string bytes = kCheckpointPreamble.Bytes();
  internal::AppendStored(*state_, bytes);
  const uint64_t hash = internal::HashBytes(bytes);
  return bytes.append(reinterpret_cast<const char*>(&hash), sizeof(hash));
}

absl::StatusOr<Checkpoint> Checkpoint::FromBytes(const std::string& bytes) {
  ISOFEED_RETURN_IF_ERROR(kCheckpointPreamble.Check(bytes));
  constexpr size_t kStart = internal::Preamble::kSize;
  uint64_t hash = 0;
  const size_t end = bytes.size() - sizeof(hash);
  std::memcpy(&hash, bytes.data() + end, sizeof(hash));
  auto state = std::make_shared<proto::Checkpoint>();
  if (end < kStart || hash != internal::HashBytes({bytes.data(), end}) ||
      !internal::ParseStored(bytes.substr(kStart, end - kStart), *state))
    return internal::Damaged(
        "the checkpoint is damaged or cut short, as it fails its checksum; use "
        "another copy");
  return Checkpoint(std::move(state));
}

absl::StatusOr<Checkpoint> Checkpoint::Read(const std::string& path) {
  ISOFEED_ASSIGN_OR_RETURN(
      const std::string bytes,
      internal::ReadSmallFile(path, 4 * internal::kMaxSpecBytes));
  absl::StatusOr<Checkpoint> checkpoint = FromBytes(bytes);
  ISOFEED_RETURN_IF_ERROR(internal::At(checkpoint.status(), path));
  return checkpoint;
}

absl::Status Checkpoint::Write(const std::string& path) const {
  ISOFEED_RETURN_IF_ERROR(internal::CheckReplaceable(
      path, kCheckpointPreamble.magic, "a checkpoint"));
  return internal::ReplaceFile(path, ToBytes());
}

absl::Status Checkpoint::CheckWritable(const std::string& path) {
  ISOFEED_RETURN_IF_ERROR(internal::CheckReplaceable(
      path, kCheckpointPreamble.magic, "a checkpoint"));
  return internal::FileReplacement().Rehearse(path);
}

uint64_t Checkpoint::seed() const {
  return state_->identity().pipeline().seed();
}

Position Checkpoint::position() const {
  return {state_->next().epoch(), state_->next().step()};
}

uint64_t Checkpoint::steps() const { return state_->steps(); }

std::vector<uint64_t> Checkpoint::mixture_rows() const {
  return {state_->mixture_rows().begin(), state_->mixture_rows().end()};
}

std::map<std::string, SourceTally> Checkpoint::sources() const {
  std::map<std::string, SourceTally> sources;
  for (const proto::SourceTally& given : state_->tally().sources())
    sources[given.source()] = {given.records(), given.tokens()};
  return sources;
}

std::string Checkpoint::history() const {
  return internal::HistoryAsText(state_->identity().pipeline().history());
}

}  // namespace isofeed
