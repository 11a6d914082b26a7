#include "src/cli/input.h"

#include <filesystem>
#include <fstream>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "src/base/status.h"

namespace isofeed::cli {

namespace {

using internal::Invalid;

// The text before the last `separator`, which may be absent, and after it.
std::pair<std::string, std::string> SplitLast(const std::string& text,
                                              char separator) {
  const size_t at = text.rfind(separator);
  if (at == std::string::npos) return {"", text};
  return {text.substr(0, at), text.substr(at + 1)};
}

absl::StatusOr<StepRange> ParseSkip(const std::string& text,
                                    uint64_t default_epoch) {
  const auto [epoch, steps] = SplitLast(text, ':');
  const auto [first, last] = SplitLast(steps, '-');
  StepRange range = {.epoch = default_epoch};
  if ((!epoch.empty() && !absl::SimpleAtoi(epoch, &range.epoch)) ||
      !absl::SimpleAtoi(steps == last ? last : first, &range.begin) ||
      !absl::SimpleAtoi(last, &range.end) || range.end < range.begin ||
      range.end == kEndless)
    return Invalid("--skip is \"", text,
                   "\"; use [EPOCH:]FIRST[-LAST], such as 0:100-199");
  ++range.end;
  return range;
}

absl::StatusOr<Device> ParseDevice(const std::string& text, int local_rank) {
  if (text == "cpu") return Device{};
  if (text == "cuda") return Cuda(local_rank % std::max(1, CudaDeviceCount()));
  absl::string_view number = text;
  if (int index = 0; absl::ConsumePrefix(&number, "cuda:") &&
                     absl::SimpleAtoi(number, &index) && index >= 0)
    return Cuda(index);
  return Invalid("--device is \"", text, "\"; use cpu, cuda or cuda:N");
}

absl::StatusOr<IterateOptions> OptionsOf(const Flags& flags) {
  Launch launch = {.replica = {flags.replica.value_or(kAllReplicas),
                               flags.replicas.value_or(1)}};
  if (flags.launched || flags.mpi) {
    ISOFEED_ASSIGN_OR_RETURN(launch, DiscoverLaunch());
  }
  IterateOptions options = {
      .seed = flags.seed,
      .replica = launch.replica,
      .threads = flags.threads,
      .prefetch = flags.prefetch,
      .resident_bytes = flags.resident_bytes,
      .first_epoch = flags.epoch,
      .epochs = flags.epochs,
      .start_step = flags.start_step,
      .steps = flags.steps.value_or(kEndless),
      .peer = {flags.peer.value_or(0), flags.peers.value_or(1)}};
  if (flags.launched && !flags.mpi)
    ISOFEED_RETURN_IF_ERROR(PlaceRank(launch.replica, flags, options));
  if (flags.peers > 1 && !flags.peer && !flags.launched && !flags.mpi)
    return Invalid("--peers is ", *flags.peers,
                   ", but nothing says which of them this is; give --peer, "
                   "--launched or --mpi");
  ISOFEED_ASSIGN_OR_RETURN(options.device,
                           ParseDevice(flags.device, launch.local_rank));
  for (const std::string& text : flags.skips) {
    ISOFEED_ASSIGN_OR_RETURN(options.skipped_steps.emplace_back(),
                             ParseSkip(text, flags.epoch.value_or(0)));
  }
  for (const std::string& text : flags.masks) {
    ISOFEED_ASSIGN_OR_RETURN(options.masked_records.emplace_back(),
                             ParseRecordId(text));
  }
  if (!flags.resume.empty()) {
    ISOFEED_ASSIGN_OR_RETURN(options.resume, Checkpoint::Read(flags.resume));
  }
  return options;
}

}  // namespace

absl::Status PlaceRank(Replica rank, const Flags& flags,
                       IterateOptions& options) {
  const int peers = flags.peers.value_or(1);
  if (rank.count % peers != 0)
    return Invalid("--peers is ", peers, ", but the job has ", rank.count,
                   " ranks; use a number that divides those");
  options.replica = {rank.index / peers, rank.count / peers};
  options.peer = {rank.index % peers, peers};
  return absl::OkStatus();
}

StoredKind StoredKindOf(const std::string& path) {
  std::string magic(8, '\0');
  // Only a regular file is peeked at: a spec may come through a pipe.
  if (std::error_code ignored; std::filesystem::is_regular_file(path, ignored))
    std::ifstream(path, std::ios::binary).read(magic.data(), std::ssize(magic));
  if (magic == "ISOFEEDC") return StoredKind::kCheckpoint;
  return magic == "ISOFEEDR" ? StoredKind::kRecording : StoredKind::kNone;
}

absl::StatusOr<RecordId> ParseRecordId(const std::string& text) {
  const auto [source, number] = SplitLast(text, ':');
  RecordId id = {.source = source};
  if (!absl::SimpleAtoi(number, &id.record))
    return Invalid("\"", text,
                   "\" names no record; use SOURCE:NUMBER, such as web:17");
  return id;
}

absl::StatusOr<Input> OpenInput(const Flags& flags) {
  ISOFEED_ASSIGN_OR_RETURN(IterateOptions options, OptionsOf(flags));
  if (flags.needs_recording || StoredKindOf(flags.input) != StoredKind::kNone) {
    ISOFEED_ASSIGN_OR_RETURN(options.replay, Recording::Open(flags.input));
  } else if (!flags.data.empty() || !flags.spec.empty()) {
    return Invalid(flags.input,
                   ": --data and --spec are for a recording; leave them out");
  }
  ISOFEED_ASSIGN_OR_RETURN(Dataset dataset,
                           !options.replay ? LoadSpec(flags.input)
                           : flags.spec.empty()
                               ? options.replay->LoadDataset({}, flags.data)
                               : LoadSpec(flags.spec));
  return Input{std::move(dataset), std::move(options)};
}

absl::StatusOr<Iterator> StartFinite(const Input& input, Payloads payloads) {
  absl::StatusOr<Iterator> iterator =
      payloads == Payloads::kLoad ? input.dataset.Iterate(input.options)
                                  : input.dataset.IterateOrder(input.options);
  if (!iterator.ok() || !iterator->endless()) return iterator;
  iterator->Abandon();
  return Invalid(
      input.options.epochs == kEndless
          ? "this run never ends; give --steps, or fewer --epochs"
          : "this pipeline never ends; give --steps, or add a take stage");
}

}  // namespace isofeed::cli
