#include "src/replay/log_reader.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <set>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "src/base/descriptor.h"
#include "src/base/interrupt.h"
#include "src/base/status.h"

namespace isofeed::internal {

namespace {

constexpr uint64_t kLogBlockLines = 64;

// Returns false at the end, and for a last line that was cut off.
bool ReadWholeLine(std::istream& file, std::string& line) {
  return std::getline(file, line) && !file.eof();
}

absl::Status SpoolFailure() {
  return Refused(
      "cannot copy a log from a pipe to a temporary file; set TMPDIR to a "
      "folder with room, or give the log as a file");
}

}  // namespace

void LogReader::Summary::Add(const LoggedStep& step) {
  Position& last = last_steps[step.replica];
  last = std::max(last, step.position);
  has_content |= step.content.has_value();
}

absl::Status LogReader::Open(const std::vector<std::string>& paths) {
  std::vector<Stretch> stretches;
  for (const std::string& path : paths)
    ISOFEED_RETURN_IF_ERROR(Survey(path, stretches));
  if (spool_.is_open() && !spool_.flush()) return SpoolFailure();
  FindReplacedSteps();
  ISOFEED_RETURN_IF_ERROR(SummarizeValidSteps(stretches));
  unread_ = decltype(unread_)({}, std::move(stretches));
  return absl::OkStatus();
}

absl::Status LogReader::OpenSpool() {
  if (spool_.is_open()) return absl::OkStatus();
  std::error_code error;
  std::string name =
      std::filesystem::temp_directory_path(error) / "isofeed-log-XXXXXX";
  const OwnedDescriptor file(error ? -1 : mkostemp(name.data(), O_CLOEXEC));
  if (file.get() < 0) return SpoolFailure();
  spool_.open(name, std::ios::in | std::ios::out | std::ios::binary);
  unlink(name.c_str());
  return spool_.is_open() ? absl::OkStatus() : SpoolFailure();
}

absl::Status LogReader::Survey(const std::string& path,
                               std::vector<Stretch>& stretches) {
  std::ifstream file(path, std::ios::binary);
  if (!file) return FileError(path, "open it");
  // A bounded read, as the file may be anything.
  char title[64] = {};
  file.getline(title, sizeof(title));
  ISOFEED_RETURN_IF_ERROR(CheckLogTitle(title, path));
  std::error_code ignored;
  const bool spooled = !std::filesystem::is_regular_file(path, ignored);
  if (spooled) ISOFEED_RETURN_IF_ERROR(OpenSpool());
  std::streamoff offset =
      spooled ? std::streamoff(spool_.tellp()) : file.gcount();

  // The latest step of the current stretch: so far, before the current block,
  // and before the block before that.
  Position latest, before_block, before_two_blocks;
  const auto add = [&](const LoggedStep& step) {
    summaries_.back().Add(step);
    const bool same_run =
        !stretches.empty() && stretches.back().run == runs_.size() - 1;
    if (same_run && stretches.back().lines % kLogBlockLines == 0)
      before_two_blocks = std::exchange(before_block, latest);
    if (!same_run || step.position < before_two_blocks) {
      stretches.push_back(
          {.run = runs_.size() - 1, .offset = offset, .floor = step.position});
      latest = before_block = before_two_blocks = {};
    }
    ++stretches.back().lines;
    stretches.back().floor = std::min(stretches.back().floor, step.position);
    latest = std::max(latest, step.position);
  };

  const size_t earlier_runs = runs_.size();
  std::string text;
  for (uint64_t number = 2; ReadWholeLine(file, text); ++number) {
    if (number % kLogBlockLines == 0) ISOFEED_RETURN_IF_ERROR(CheckInterrupt());
    const absl::string_view line = absl::StripSuffix(text, "\r");
    const bool in_run = runs_.size() > earlier_runs;
    if (const auto step =
            in_run ? ParseStepLine(line, runs_.back()) : std::nullopt) {
      add(*step);
    } else if (std::optional<LoggedRun> run = ParseRunLine(line)) {
      runs_.emplace_back(*std::move(run)).path = path;
      summaries_.push_back({.spooled = spooled});
    } else if (!in_run || !ParseDetailLine(line, runs_.back())) {
      return Damaged(path, ":", number, ": cannot read the line \"",
                     absl::CEscape(text.substr(0, 120)),
                     "\"; use an unedited log");
    }
    if (spooled && !(spool_ << text << '\n')) return SpoolFailure();
    offset += std::ssize(text) + 1;
  }
  return file.bad() ? FileError(path, "read it") : absl::OkStatus();
}

// A resumed run replaces what earlier runs logged from its start onwards.
void LogReader::FindReplacedSteps() {
  std::map<std::pair<Position, JobLayout>, std::set<JobPlace>> started;
  std::vector<size_t> resumed;
  for (size_t i = 0; i < runs_.size(); ++i) {
    for (const auto& [replica, last] : summaries_[i].last_steps)
      started[{runs_[i].start, JobLayout::Of(runs_[i])}].insert(
          {replica, runs_[i].peer.index});
    if (runs_[i].resumed) resumed.push_back(i);
  }
  const auto same_replica = [](const auto& a, const auto& b) {
    return a.first == b.first;
  };
  for (size_t i = 0; i < runs_.size(); ++i) {
    const LoggedRun& run = runs_[i];
    Summary& summary = summaries_[i];
    const bool all_started =
        std::ssize(started[{run.start, JobLayout::Of(run)}]) ==
        int64_t{run.replica_count} * run.peer.count;
    for (const size_t j : resumed) {
      const LoggedRun& other = runs_[j];
      if (other.start >= summary.valid_until) continue;
      // Among runs with one start, a rank that comes twice is a restart unless
      // another rank is missing.
      const bool replaces =
          other.start != run.start ||
          JobLayout::Of(other) != JobLayout::Of(run) ||
          (all_started && other.peer.index == run.peer.index &&
           std::ranges::equal(summary.last_steps, summaries_[j].last_steps,
                              same_replica));
      if (other.path == run.path ? j > i : other.time > run.time && replaces)
        summary.valid_until = other.start;
    }
  }
}

absl::Status LogReader::SummarizeValidSteps(
    const std::vector<Stretch>& stretches) {
  // Only a run that has lost steps is read again.
  std::vector<bool> shortened;
  for (Summary& summary : summaries_) {
    shortened.push_back(std::ranges::any_of(
        summary.last_steps,
        [&](const auto& last) { return last.second >= summary.valid_until; }));
    if (!shortened.back()) continue;
    summary.last_steps.clear();
    summary.has_content = false;
  }
  for (Stretch stretch : stretches) {
    Summary& summary = summaries_[stretch.run];
    while (shortened[stretch.run] && stretch.lines > 0) {
      ISOFEED_RETURN_IF_ERROR(ReadBlock(
          stretch, [&](const LoggedStep& step) { summary.Add(step); }));
    }
  }
  for (size_t i = 0; i < runs_.size(); ++i) {
    has_content_ |= summaries_[i].has_content;
    for (const auto& [replica, position] : summaries_[i].last_steps) {
      Position& last = last_steps_[{JobLayout::Of(runs_[i]),
                                    {replica, runs_[i].peer.index}}];
      last = std::max(last, position);
    }
  }
  return absl::OkStatus();
}

absl::Status LogReader::ReadBlock(
    Stretch& stretch, absl::FunctionRef<void(const LoggedStep&)> visit) {
  ISOFEED_RETURN_IF_ERROR(CheckInterrupt());
  const LoggedRun& run = runs_[stretch.run];
  const Summary& summary = summaries_[stretch.run];
  std::ifstream own;
  if (!summary.spooled) own.open(run.path, std::ios::binary);
  if (!own) return FileError(run.path, "open it");
  std::istream& file =
      summary.spooled ? static_cast<std::istream&>(spool_) : own;
  file.seekg(stretch.offset);

  const Position before_block = stretch.latest;
  std::string text;
  for (uint64_t left = std::min(stretch.lines, kLogBlockLines); left > 0;) {
    const bool read = ReadWholeLine(file, text);
    if (file.bad()) return FileError(run.path, "read it");
    stretch.offset += std::ssize(text) + 1;
    if (read && !absl::StartsWith(text, "step\t")) continue;
    std::optional<LoggedStep> step =
        ParseStepLine(absl::StripSuffix(text, "\r"), run);
    if (!read || !step || step->position < stretch.floor)
      return Refused(
          run.path,
          ": it was replaced while it was being read; verify a copy of it");
    step->run = stretch.run;
    stretch.latest = std::max(stretch.latest, step->position);
    if (step->position < summary.valid_until) visit(*step);
    --left;
    --stretch.lines;
  }
  stretch.floor = std::max(stretch.floor, before_block);
  if (stretch.floor >= summary.valid_until) stretch.lines = 0;
  return absl::OkStatus();
}

absl::StatusOr<std::vector<LoggedStep>> LogReader::NextStep() {
  while (!unread_.empty() &&
         (pending_.empty() || unread_.top().floor <= pending_.begin()->first)) {
    Stretch stretch = unread_.top();
    unread_.pop();
    ISOFEED_RETURN_IF_ERROR(ReadBlock(stretch, [&](const LoggedStep& step) {
      pending_[step.position].push_back(step);
    }));
    if (stretch.lines > 0) unread_.push(stretch);
  }
  if (pending_.empty()) return std::vector<LoggedStep>();
  std::vector<LoggedStep> lines = std::move(pending_.begin()->second);
  pending_.erase(pending_.begin());
  std::sort(lines.begin(), lines.end(),
            [&](const LoggedStep& a, const LoggedStep& b) {
              return std::pair(PlaceOf(a), a.run) <
                     std::pair(PlaceOf(b), b.run);
            });
  return lines;
}

}  // namespace isofeed::internal
