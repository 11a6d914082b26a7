// The command that says what files hold.

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "src/base/status.h"
#include "src/cli/commands.h"
#include "src/cli/input.h"
#include "src/cli/json.h"
#include "src/cli/output.h"

namespace isofeed::cli {

namespace {

std::string InfoAsJson(const std::vector<std::string>& paths,
                       const FileInfo& info) {
  const std::string features = absl::StrJoin(
      info.schema, ", ", [](std::string* out, const Feature& feature) {
        absl::StrAppendFormat(out,
                              R"({"name": %s, "dtype": "%s", "shape": [%s]})",
                              JsonString(feature.name), ToString(feature.dtype),
                              absl::StrJoin(feature.shape, ", "));
      });
  return absl::StrFormat(
      R"({"paths": [%s], "format": "%s", "files": %d, "records": %d, "features": [%s], "classes": [%s], "notes": [%s]})"
      "\n",
      JsonStrings(paths), ToString(info.format), info.files, info.records,
      features, JsonStrings(info.classes), JsonStrings(info.notes));
}

std::string InfoAsText(const FileInfo& info) {
  constexpr size_t kShownClasses = 10;
  std::string text =
      absl::StrCat("format: ", ToString(info.format), "\nfiles: ", info.files,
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
  for (const std::string& note : info.notes)
    absl::StrAppend(&text, "note: ", note, "\n");
  return text;
}

std::string StarterSpec(const std::vector<std::string>& paths, FileInfo info) {
  constexpr uint64_t kBatchSize = 32;
  info.options.name = "data";
  for (const std::string& note : info.notes) Note(note);
  return absl::StrCat("# ", info.records, " records\n",
                      Files(paths, info.options)
                          .Shuffle()
                          .Batch(kBatchSize)
                          .WithSeed(1)
                          .ToSpec());
}

absl::StatusOr<FileFormat> FormatNamed(const std::string& name) {
  std::vector<std::string> names;
  for (int i = 0; i <= static_cast<int>(FileFormat::kClassFolders); ++i) {
    names.push_back(ToString(static_cast<FileFormat>(i)));
    if (names.back() == absl::AsciiStrToLower(name))
      return static_cast<FileFormat>(i);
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
  return StoredInfo(path, "checkpoint",
                    {{"seed", absl::StrCat(checkpoint.seed())},
                     {"steps", absl::StrCat(checkpoint.steps())},
                     {"epoch", absl::StrCat(checkpoint.position().epoch)},
                     {"step", absl::StrCat(checkpoint.position().step)}},
                    flags.json);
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
  ISOFEED_ASSIGN_OR_RETURN(const FileInfo info, Inspect(paths, options));
  if (flags.starter_spec) return StarterSpec(paths, info);
  return flags.json ? InfoAsJson(paths, info) : InfoAsText(info);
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
