#include "src/replay/log_format.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "src/base/status.h"

namespace isofeed::internal {

namespace {

// Takes the fields of one line in turn, and remembers any that did not parse.
class Fields {
 public:
  explicit Fields(absl::string_view line) : rest_(line) {}

  absl::string_view Text() {
    parsed_ &= !ended_;
    const absl::string_view field = rest_.substr(0, rest_.find('\t'));
    ended_ = field.size() == rest_.size();
    rest_.remove_prefix(std::min(field.size() + 1, rest_.size()));
    return field;
  }

  template <typename Number = uint64_t>
  Number Integer() {
    Number number = 0;
    parsed_ &= absl::SimpleAtoi(Text(), &number);
    return number;
  }

  std::optional<Checksum> ChecksumOrDash() {
    const absl::string_view text = Text();
    if (text == "-") return std::nullopt;
    const absl::StatusOr<Checksum> checksum =
        Checksum::FromHex(std::string(text));
    parsed_ &= checksum.ok();
    return checksum.value_or(Checksum{});
  }

  bool all_parsed() const { return parsed_ && ended_; }

 private:
  absl::string_view rest_;
  bool ended_ = false;
  bool parsed_ = true;
};

}  // namespace

std::string FormatLines(const LoggedRun& run) {
  std::string text = absl::StrCat("run\t", run.seed, "\t", run.pipeline, "\t",
                                  run.replica_count, "\t", run.start.epoch,
                                  "\t", run.start.step, "\t",
                                  run.resumed ? 1 : 0, "\t", run.time, "\n");
  if (run.peer.count > 1)
    absl::StrAppend(&text, "peer\t", run.peer.index, "\t", run.peer.count,
                    "\n");
  for (const auto& [name, hash] : run.source_hashes)
    absl::StrAppend(&text, "source\t", name, "\t", hash, "\n");
  for (const StepRange& range : run.skipped)
    absl::StrAppend(&text, "skip\t", range.epoch, "\t", range.begin, "\t",
                    range.end, "\n");
  for (const auto& [name, record] : run.masked)
    absl::StrAppend(&text, "mask\t", name, "\t", record, "\n");
  if (!run.history.empty())
    absl::StrAppend(&text, "history\t", run.history, "\n");
  if (run.content_since != Position{})
    absl::StrAppend(&text, "content\t", run.content_since.epoch, "\t",
                    run.content_since.step, "\n");
  return text;
}

std::string FormatLine(const LoggedStep& step) {
  return absl::StrCat("step\t", step.position.epoch, "\t", step.position.step,
                      "\t", step.replica, "\t", step.elements, "\t",
                      step.order.ToHex(), "\t",
                      step.content ? step.content->ToHex() : "-", "\n");
}

absl::Status CheckLogTitle(absl::string_view line, const std::string& path) {
  uint64_t version = 0;
  if (!absl::ConsumePrefix(&line, kLogTitle) ||
      !absl::SimpleAtoi(line, &version))
    return Invalid(path,
                   ": it is not a checksum log; give a file that ChecksumLog "
                   "or --log wrote");
  if (version > kLogVersion)
    return Refused(path, ": it has checksum log format version ", version,
                   ", but this isofeed reads only up to version ", kLogVersion,
                   "; upgrade it");
  return absl::OkStatus();
}

std::optional<LoggedRun> ParseRunLine(absl::string_view line) {
  Fields fields(line);
  if (fields.Text() != "run") return std::nullopt;
  LoggedRun run = {.seed = fields.Integer(),
                   .pipeline = fields.Integer(),
                   .replica_count = fields.Integer<int>(),
                   .start = {fields.Integer(), fields.Integer()},
                   .resumed = fields.Integer() != 0,
                   .time = fields.Integer()};
  if (!fields.all_parsed() || run.replica_count <= 0) return std::nullopt;
  return run;
}

std::optional<LoggedStep> ParseStepLine(absl::string_view line,
                                        const LoggedRun& run) {
  Fields fields(line);
  if (fields.Text() != "step") return std::nullopt;
  const LoggedStep step = {{fields.Integer(), fields.Integer()},
                           fields.Integer<int>(),
                           fields.Integer(),
                           fields.ChecksumOrDash().value_or(Checksum{}),
                           fields.ChecksumOrDash()};
  if (!fields.all_parsed() || step.replica < 0 ||
      step.replica >= run.replica_count)
    return std::nullopt;
  return step;
}

bool ParseDetailLine(absl::string_view line, LoggedRun& run) {
  Fields fields(line);
  const absl::string_view tag = fields.Text();
  if (tag == "source") {
    run.source_hashes.insert({std::string(fields.Text()), fields.Integer()});
  } else if (tag == "skip") {
    run.skipped.push_back(
        {fields.Integer(), fields.Integer(), fields.Integer()});
  } else if (tag == "mask") {
    run.masked.insert({std::string(fields.Text()), fields.Integer()});
  } else if (tag == "peer") {
    run.peer = {fields.Integer<int>(), fields.Integer<int>()};
    if (run.peer.index < 0 || run.peer.index >= run.peer.count) return false;
  } else if (tag == "history") {
    run.history = std::string(fields.Text());
  } else if (tag == "content") {
    run.content_since = {fields.Integer(), fields.Integer()};
  } else {
    return false;
  }
  return fields.all_parsed();
}

}  // namespace isofeed::internal
