// The command that says what files hold.

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "src/base/status.h"
#include "src/cli/commands.h"
#include "src/cli/input.h"
#include "src/cli/json.h"
#include "src/cli/output.h"

namespace isofeed::cli {

namespace {

// What the paths hold, and a source that reads them.
struct Inspected {
  std::string format;
  FileInfo info;
  Dataset source;
  // The options of `source` that `info` does not show, as a spec has them.
  std::vector<std::string> options = {};
};

// It goes through the spec, so it needs no change when an option is added.
std::vector<std::string> OtherOptions(FilesOptions options) {
  constexpr char kInsideTheStage[] = "    ";
  options.format = FileFormat::kAuto;
  options.features.clear();
  options.classes.clear();
  const std::string spec = Files("-", options).ToSpec();
  std::vector<std::string> lines;
  for (absl::string_view line : absl::StrSplit(spec, '\n')) {
    if (absl::ConsumePrefix(&line, kInsideTheStage) &&
        !absl::StartsWith(line, "paths:") && !absl::StartsWith(line, "root:"))
      lines.emplace_back(line);
  }
  return lines;
}

// Only `tokens` reads llm.c shards. Each token counts as a record here.
absl::StatusOr<Inspected> InspectLlmc(const std::vector<std::string>& paths) {
  const auto windows = [&](uint64_t length) {
    return Tokens(paths, {.name = "data", .length = length});
  };
  const Dataset tokens = windows(1);
  FileInfo info;
  ISOFEED_ASSIGN_OR_RETURN(info.schema, tokens.schema());
  info.schema[0].shape.clear();
  ISOFEED_ASSIGN_OR_RETURN(info.records, tokens.Batch(1).StepsInEpoch());
  ISOFEED_ASSIGN_OR_RETURN(const FileInfo files,
                           Inspect(paths, {.format = FileFormat::kWholeFiles}));
  info.files = files.records;
  info.notes = {"each record is one token; `tokens` cuts them into windows"};
  // Some file has at least the mean number of tokens, and so a window.
  constexpr uint64_t kUsualLength = 1024;
  const uint64_t length =
      std::clamp<uint64_t>(info.records / info.files, 1, kUsualLength);
  return Inspected{"llm.c", std::move(info), windows(length)};
}

absl::StatusOr<Inspected> InspectData(const std::vector<std::string>& paths,
                                      FilesOptions options) {
  std::vector<std::string> notes;
  absl::StatusOr<FileInfo> info;
  // Without `features`, JSONL gives its lines.
  if (options.format == FileFormat::kJsonl) {
    options.features = {{.name = "*"}};
    info = Inspect(paths, options);
    options.features.clear();
    if (!info.ok()) notes.emplace_back(info.status().message());
  }
  if (!info.ok()) info = Inspect(paths, options);
  if (absl::StrContains(info.status().message(), ": holds llm.c tokens;"))
    return InspectLlmc(paths);
  ISOFEED_RETURN_IF_ERROR(info.status());
  if (options.format == FileFormat::kAuto && info->format == FileFormat::kJsonl)
    notes.emplace_back(
        "each record is a line; to list the fields, add --format jsonl");
  info->notes.insert(info->notes.end(), notes.begin(), notes.end());
  options = info->options;
  options.name = "data";
  return Inspected{ToString(info->format), *info, Files(paths, options),
                   OtherOptions(info->options)};
}

std::string StarterSpec(const Inspected& inspected) {
  constexpr uint64_t kBatchSize = 32;
  return absl::StrCat(
      "# ", inspected.info.records, " records\n",
      inspected.source.Shuffle().Batch(kBatchSize).WithSeed(1).ToSpec());
}

std::string InfoAsJson(const std::vector<std::string>& paths,
                       const Inspected& inspected) {
  const FileInfo& info = inspected.info;
  const std::string features = absl::StrJoin(
      info.schema, ", ", [](std::string* out, const Feature& feature) {
        absl::StrAppendFormat(out,
                              R"({"name": %s, "dtype": "%s", "shape": [%s]})",
                              JsonString(feature.name), ToString(feature.dtype),
                              absl::StrJoin(feature.shape, ", "));
      });
  return absl::StrFormat(
      R"({"paths": [%s], "format": "%s", "files": %d, "records": %d, "features": [%s], "classes": [%s], "notes": [%s], "spec": %s})"
      "\n",
      JsonStrings(paths), inspected.format, info.files, info.records, features,
      JsonStrings(info.classes), JsonStrings(info.notes),
      JsonString(StarterSpec(inspected)));
}

std::string InfoAsText(const Inspected& inspected) {
  const FileInfo& info = inspected.info;
  constexpr size_t kShownClasses = 10;
  std::string text =
      absl::StrCat("format: ", inspected.format, "\nfiles: ", info.files,
                   "\nrecords: ", info.records, "\nfeatures:\n");
  for (const Feature& feature : info.schema)
    absl::StrAppend(&text, "  ", ToString({feature}), "\n");
  if (!info.classes.empty()) {
    absl::StrAppend(
        &text, "classes: ", info.classes.size(), " (",
        absl::StrJoin(absl::MakeSpan(info.classes).subspan(0, kShownClasses),
                      ", "),
        info.classes.size() > kShownClasses ? ", ...)\n" : ")\n");
  }
  if (!inspected.options.empty())
    absl::StrAppend(&text, "options:\n  ",
                    absl::StrJoin(inspected.options, "\n  "), "\n");
  for (const std::string& note : info.notes)
    absl::StrAppend(&text, "note: ", note, "\n");
  return text;
}

absl::StatusOr<FileFormat> FormatNamed(const std::string& name) {
  std::vector<std::string> names;
  for (int i = 0;; ++i) {
    const auto format = static_cast<FileFormat>(i);
    // The first number that is no format is its own name.
    if (ToString(format) == absl::StrCat(i)) break;
    names.push_back(ToString(format));
    if (names.back() == absl::AsciiStrToLower(name)) return format;
  }
  return internal::Invalid("--format is \"", name, "\"; use one of ",
                           absl::StrJoin(names, ", "));
}

// Each value must be one that JSON takes as it is.
std::string StoredInfo(
    const std::string& path, const char* format,
    const std::vector<std::pair<const char*, std::string>>& facts, bool json) {
  std::string text = json ? absl::StrFormat(R"({"paths": [%s], "format": "%s")",
                                            JsonString(path), format)
                          : absl::StrCat("format: ", format);
  for (const auto& [name, value] : facts)
    absl::StrAppend(&text, json ? ", \"" : "\n", name, json ? "\": " : ": ",
                    value);
  return text + (json ? "}\n" : "\n");
}

std::string DescribeCheckpoint(const std::string& path,
                               const Checkpoint& checkpoint,
                               const Flags& flags) {
  const bool json = flags.json;
  std::vector<std::pair<const char*, std::string>> facts = {
      {"seed", absl::StrCat(checkpoint.seed())},
      {"steps", absl::StrCat(checkpoint.steps())},
      {"epoch", absl::StrCat(checkpoint.position().epoch)},
      {"step", absl::StrCat(checkpoint.position().step)}};
  // Scripts rely on these being the only lines of the plain output.
  if (!json && !flags.details)
    return StoredInfo(path, "checkpoint", facts, json);
  std::vector<std::string> rows;
  for (const uint64_t row : checkpoint.mixture_rows())
    rows.push_back(row != kEndless ? absl::StrCat(row)
                   : json          ? "null"
                                   : "none");
  if (json || !rows.empty())
    facts.emplace_back("mixture_rows",
                       absl::StrCat("[", absl::StrJoin(rows, ", "), "]"));
  const std::string history = checkpoint.history();
  if (json) {
    facts.emplace_back("history", JsonString(history));
    facts.emplace_back("sources", SourcesAsJson(checkpoint.sources()));
    return StoredInfo(path, "checkpoint", facts, json);
  }
  // A spec takes this line as it is.
  if (!history.empty())
    facts.emplace_back("history", absl::StrCat("{ ", history, " }"));
  return StoredInfo(path, "checkpoint", facts, json) +
         SourcesAsText(checkpoint.sources());
}

absl::StatusOr<std::string> DescribeStored(const std::string& path,
                                           const Flags& flags) {
  if (flags.starter_spec)
    return internal::Invalid(
        path,
        ": it is a checkpoint or a recording, not data; leave out --spec");
  if (StoredKindOf(path) == StoredKind::kRecording) {
    ISOFEED_ASSIGN_OR_RETURN(const Recording recording, Recording::Open(path));
    return StoredInfo(path, "recording",
                      {{"steps", absl::StrCat(recording.steps())},
                       {"complete", recording.complete() ? "true" : "false"}},
                      flags.json);
  }
  ISOFEED_ASSIGN_OR_RETURN(const Checkpoint checkpoint, Checkpoint::Read(path));
  return DescribeCheckpoint(path, checkpoint, flags);
}

// Takes the paths as one source, unless one of them is isofeed's own.
absl::StatusOr<std::string> Describe(const std::vector<std::string>& paths,
                                     const Flags& flags,
                                     const FilesOptions& options) {
  const auto stored = std::ranges::find_if(paths, [&](const std::string& path) {
    return options.format == FileFormat::kAuto &&
           StoredKindOf(path) != StoredKind::kNone;
  });
  if (stored != paths.end()) {
    if (paths.size() > 1 && !flags.starter_spec)
      return internal::Invalid(*stored, " is a checkpoint or a recording");
    return DescribeStored(*stored, flags);
  }
  ISOFEED_ASSIGN_OR_RETURN(const Inspected inspected,
                           InspectData(paths, options));
  if (!flags.starter_spec)
    return flags.json ? InfoAsJson(paths, inspected) : InfoAsText(inspected);
  for (const std::string& note : inspected.info.notes) Note(note);
  return StarterSpec(inspected);
}

// Goes on after a file that cannot be read.
Result InspectEach(const Flags& flags, const FilesOptions& options) {
  size_t failures = 0;
  for (const std::string& path : flags.files) {
    const absl::StatusOr<std::string> text = Describe({path}, flags, options);
    if (text.ok()) {
      ISOFEED_RETURN_IF_ERROR(
          Print(flags.json ? *text
                           : absl::StrCat("path: ", path, "\n", *text, "\n")));
    } else {
      Note(text.status().message());
      ++failures;
    }
  }
  if (failures == 0) return Outcome::kSuccess;
  return internal::Invalid(failures, " of ", flags.files.size(),
                           " paths cannot be read");
}

}  // namespace

Result InspectCommand(const Flags& flags) {
  ISOFEED_ASSIGN_OR_RETURN(const FileFormat format, FormatNamed(flags.format));
  const FilesOptions options = {.format = format, .raw = flags.raw};
  const absl::StatusOr<std::string> text =
      Describe(flags.files, flags, options);
  if (absl::IsInvalidArgument(text.status()) && flags.files.size() > 1 &&
      !flags.starter_spec) {
    Note(absl::StrCat("showing each path, as they are not one source: ",
                      text.status().message()));
    return InspectEach(flags, options);
  }
  ISOFEED_RETURN_IF_ERROR(text.status());
  ISOFEED_RETURN_IF_ERROR(Print(*text));
  return Outcome::kSuccess;
}

}  // namespace isofeed::cli
