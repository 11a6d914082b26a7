// The command that says what files hold.

#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "src/base/status.h"
#include "src/cli/commands.h"
#include "src/cli/output.h"

namespace isofeed::cli {

namespace {

// The bytes of the UTF-8 character that starts `text`, or 0 if there is none.
size_t CharacterBytes(std::string_view text) {
  const auto byte = [&](size_t i) {
    return i < text.size() ? static_cast<uint8_t>(text[i]) : 0;
  };
  const int lead = byte(0);
  if (lead < 0x80) return 1;
  const size_t size = lead < 0xC2 || lead > 0xF4 ? 0
                      : lead < 0xE0              ? 2
                      : lead < 0xF0              ? 3
                                                 : 4;
  const int lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  const int highest = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  if (byte(1) < lowest || byte(1) > highest) return 0;
  for (size_t i = 2; i < size; ++i) {
    if ((byte(i) & 0xC0) != 0x80) return 0;
  }
  return size;
}

// Names come from files, so they may hold any bytes.
std::string JsonString(std::string_view text) {
  std::string json = "\"";
  while (!text.empty()) {
    const auto lead = static_cast<uint8_t>(text[0]);
    const size_t size = CharacterBytes(text);
    const bool escape = size == 0 || lead < ' ' || lead == '"' || lead == '\\';
    json += escape ? absl::StrFormat("\\u%04x", lead)
                   : std::string(text.substr(0, size));
    text.remove_prefix(escape ? 1 : size);
  }
  return json + '"';
}

std::string JsonStrings(const std::vector<std::string>& texts) {
  return absl::StrJoin(texts, ", ",
                       [](std::string* out, const std::string& text) {
                         *out += JsonString(text);
                       });
}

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

// Goes on after a file that cannot be read.
Result InspectEach(const Flags& flags, const FilesOptions& options) {
  size_t failures = 0;
  for (const std::string& path : flags.files) {
    const absl::StatusOr<FileInfo> info = Inspect(path, options);
    if (info.ok()) {
      ISOFEED_RETURN_IF_ERROR(Print(flags.json ? InfoAsJson({path}, *info)
                                               : "path: " + path + "\n" +
                                                     InfoAsText(*info) + "\n"));
    } else {
      Note(info.status().message());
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
  const absl::StatusOr<FileInfo> info = Inspect(flags.files, options);
  if (absl::IsInvalidArgument(info.status()) && flags.files.size() > 1 &&
      !flags.starter_spec) {
    Note(absl::StrCat("showing each path, as they are not one source: ",
                      info.status().message()));
    return InspectEach(flags, options);
  }
  ISOFEED_RETURN_IF_ERROR(info.status());
  ISOFEED_RETURN_IF_ERROR(Print(flags.starter_spec
                                    ? StarterSpec(flags.files, *info)
                                : flags.json ? InfoAsJson(flags.files, *info)
                                             : InfoAsText(*info)));
  return Outcome::kSuccess;
}

}  // namespace isofeed::cli
