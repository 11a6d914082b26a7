#include "src/replay/log_format.h"

#include <fstream>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "src/base/status.h"
#include "src/base/whole_file.h"

namespace isofeed::internal {

namespace {

// Takes the fields of one line in turn, and remembers any that did not parse.
class Fields {
 public:
  explicit Fields(absl::string_view line)
      : fields_(absl::StrSplit(line, '\t')) {}

  std::string Text() {
    return next_++ < fields_.size() ? std::string(fields_[next_ - 1]) : "";
  }

  template <typename Number = uint64_t>
  Number Integer() {
    Number number = 0;
    parsed_ &= absl::SimpleAtoi(Text(), &number);
    return number;
  }

  std::optional<Checksum> ChecksumOrDash() {
    const std::string text = Text();
    if (text == "-") return std::nullopt;
    const absl::StatusOr<Checksum> checksum = Checksum::FromHex(text);
    parsed_ &= checksum.ok();
    return checksum.value_or(Checksum{});
  }

  bool all_parsed() const { return parsed_ && next_ == fields_.size(); }

 private:
  std::vector<absl::string_view> fields_;
  size_t next_ = 0;
  bool parsed_ = true;
};

bool ParseLine(Fields fields, const std::string& path, bool& in_run,
               Logs& logs) {
  const std::string tag = fields.Text();
  if (tag == "run") {
    logs.runs.push_back({.seed = fields.Integer(),
                         .pipeline = fields.Integer(),
                         .replica_count = fields.Integer<int>(),
                         .start = {fields.Integer(), fields.Integer()},
                         .resumed = fields.Integer() != 0,
                         .time = fields.Integer(),
                         .path = path});
    return in_run = fields.all_parsed() && logs.runs.back().replica_count > 0;
  }
  if (!in_run) return false;
  LoggedRun& run = logs.runs.back();
  if (tag == "step") {
    logs.steps.push_back({{fields.Integer(), fields.Integer()},
                          fields.Integer<int>(),
                          fields.Integer(),
                          fields.ChecksumOrDash().value_or(Checksum{}),
                          fields.ChecksumOrDash(),
                          logs.runs.size() - 1});
    if (logs.steps.back().replica < 0 ||
        logs.steps.back().replica >= run.replica_count)
      return false;
  } else if (tag == "source") {
    run.source_hashes.insert({fields.Text(), fields.Integer()});
  } else if (tag == "skip") {
    run.skipped.push_back(
        {fields.Integer(), fields.Integer(), fields.Integer()});
  } else if (tag == "mask") {
    run.masked.insert({fields.Text(), fields.Integer()});
  } else {
    return false;
  }
  return fields.all_parsed();
}

}  // namespace

std::string FormatLines(const LoggedRun& run) {
  std::string text = absl::StrCat("run\t", run.seed, "\t", run.pipeline, "\t",
                                  run.replica_count, "\t", run.start.epoch,
                                  "\t", run.start.step, "\t",
                                  run.resumed ? 1 : 0, "\t", run.time, "\n");
  for (const auto& [name, hash] : run.source_hashes)
    absl::StrAppend(&text, "source\t", name, "\t", hash, "\n");
  for (const StepRange& range : run.skipped)
    absl::StrAppend(&text, "skip\t", range.epoch, "\t", range.begin, "\t",
                    range.end, "\n");
  for (const auto& [name, record] : run.masked)
    absl::StrAppend(&text, "mask\t", name, "\t", record, "\n");
  return text;
}

std::string FormatLine(const LoggedStep& step) {
  return absl::StrCat("step\t", step.position.epoch, "\t", step.position.step,
                      "\t", step.replica, "\t", step.elements, "\t",
                      step.order.ToHex(), "\t",
                      step.content ? step.content->ToHex() : "-", "\n");
}

absl::Status ReadLog(const std::string& path, Logs& logs) {
  std::ifstream file(path, std::ios::binary);
  if (!file) return FileError(path, "open it");
  // A bounded read, as the file may be anything.
  char title[64] = {};
  file.getline(title, sizeof(title));
  absl::string_view rest = title;
  uint64_t version = 0;
  if (!absl::ConsumePrefix(&rest, kLogTitle) ||
      !absl::SimpleAtoi(rest, &version))
    return Invalid(path,
                   ": it is not a checksum log; give a file that ChecksumLog "
                   "or --log wrote");
  if (version > kLogVersion)
    return Refused(path, ": it has checksum log format version ", version,
                   ", but this isofeed reads only up to version ", kLogVersion,
                   "; upgrade it");

  bool in_run = false;
  std::string line;
  for (uint64_t number = 2; std::getline(file, line) && !file.eof(); ++number) {
    if (!ParseLine(Fields(absl::StripSuffix(line, "\r")), path, in_run, logs))
      return Damaged(path, ":", number, ": cannot read the line \"",
                     absl::CEscape(line.substr(0, 120)),
                     "\"; use an unedited log");
  }
  return file.bad() ? FileError(path, "read it") : absl::OkStatus();
}

}  // namespace isofeed::internal
