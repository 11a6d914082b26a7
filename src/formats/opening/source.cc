#include "src/formats/opening/source.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "src/base/features.h"
#include "src/base/log.h"
#include "src/base/status.h"
#include "src/formats/opening/check_options.h"
#include "src/formats/opening/file_list.h"
#include "src/formats/opening/foreign.h"
#include "src/formats/snapshot/snapshot_reader.h"
#include "src/formats/tokens/tokens.h"
#include "src/store/braces.h"

namespace isofeed::internal {

namespace {

// Megatron's own programs name a pair by the part that its two paths share.
std::vector<std::string> WithMegatronPrefixes(std::vector<std::string> patterns,
                                              const std::string& root) {
  const auto is_missing = [&](const std::string& name) {
    const std::string path = JoinPath(root, name);
    return absl::IsNotFound(FileSystemOf(path).Stat(path).status());
  };
  for (std::string& pattern : patterns) {
    if (!is_missing(pattern)) continue;
    // The first of a range stands for all.
    const absl::StatusOr<std::vector<std::string>> names =
        ExpandBraces(pattern);
    const std::string& first = names.ok() ? names->front() : pattern;
    if ((first == pattern || is_missing(first)) &&
        !is_missing(first + ".idx") && !is_missing(first + ".bin"))
      pattern += ".idx";
  }
  return patterns;
}

absl::StatusOr<SourceFiles> OpenSourceFiles(
    const Paths& paths, const std::string& root,
    const std::shared_ptr<OpenContext>& context) {
  const Format* format = FindFormat(context->options.format);
  // A snapshot may hold a million files, which its manifest spares us to list.
  if (format == nullptr || format->id == FileFormat::kSnapshot) {
    ISOFEED_ASSIGN_OR_RETURN(
        const std::vector<FoundPath> snapshots,
        FindSnapshots(paths.patterns, root, /*required=*/format != nullptr));
    if (!snapshots.empty()) return OpenSnapshots(snapshots, *context);
  }
  const bool may_pair =
      format == nullptr || format->id == FileFormat::kMegatron;
  ISOFEED_ASSIGN_OR_RETURN(
      FoundPaths found,
      FindPaths(may_pair ? WithMegatronPrefixes(paths.patterns, root)
                         : paths.patterns,
                root));
  for (const Format& other : AllFormats()) {
    if (other.choose_files == nullptr ||
        (format != nullptr && format != &other))
      continue;
    ISOFEED_ASSIGN_OR_RETURN(const bool chosen,
                             other.choose_files(found, *context));
    if (chosen) format = &other;
  }
  for (const Format& other : AllFormats()) {
    if (format == nullptr && other.claims != nullptr && other.claims(found))
      format = &other;
  }
  if (format != nullptr && format->open_folders != nullptr) {
    context->found.format = format->id;
    ISOFEED_RETURN_IF_ERROR(CheckOptionsApply(context->options, *format));
    return format->open_folders(std::move(found), *context);
  }
  ISOFEED_ASSIGN_OR_RETURN(std::vector<InputFile> inputs,
                           StatusOfInputs(std::move(found.files), may_pair));
  return OpenFileList(std::move(inputs), format, context);
}

}  // namespace

absl::StatusOr<RecordSourcePtr> OpenFileSource(
    const Paths& paths, const std::string& root,
    const std::shared_ptr<OpenContext>& context) {
  ISOFEED_RETURN_IF_ERROR(CheckFileOptions(context->options));
  SourceFiles files;
  ISOFEED_RETURN_IF_ERROR(Guarded([&]() -> absl::Status {
    ISOFEED_ASSIGN_OR_RETURN(files, OpenSourceFiles(paths, root, context));
    return absl::OkStatus();
  }));
  ISOFEED_ASSIGN_OR_RETURN(RecordSourcePtr source,
                           MakeFileSource(std::move(files), context->store));
  FileInfo& info = context->found;
  info.options.format = info.format;
  info.records = source->size();
  info.schema = source->schema();
  return source;
}

absl::StatusOr<RecordSourcePtr> OpenTokenSource(
    const Paths& paths, const std::string& root, const TokensOptions& options,
    const std::shared_ptr<OpenContext>& context) {
  if (options.length == 0 || options.length > kMaxRecordBytes) {
    return Invalid("`length` is ", options.length,
                   "; give the tokens in a window, from 1 to 2^30");
  }
  if (options.stride == 0)
    return Invalid("`stride` is 0; give 1 or more, or leave it out");
  if (options.dtype.has_value() && !IsInteger(*options.dtype)) {
    return Invalid("`dtype` is ", ToString(*options.dtype),
                   "; tokens are integers, such as UINT16");
  }
  ISOFEED_RETURN_IF_ERROR(CheckFileOptions(context->options));
  ISOFEED_ASSIGN_OR_RETURN(
      const std::vector<FoundPath> snapshots,
      FindSnapshots(paths.patterns, root, /*required=*/false));
  if (!snapshots.empty())
    return Invalid(snapshots[0].name,
                   ": is a snapshot; read it with `files`, and cut "
                   "it into rows with `pack`");
  ISOFEED_ASSIGN_OR_RETURN(
      FoundPaths found,
      FindPaths(WithMegatronPrefixes(paths.patterns, root), root));
  const std::string first = found.files[0].name;
  // Files of text are side files only beside files of another kind.
  const bool only_text = std::ranges::all_of(
      found.files,
      [](const FoundPath& file) { return NamedAsText(file.name); });
  ISOFEED_ASSIGN_OR_RETURN(
      std::vector<InputFile> inputs,
      StatusOfInputs(std::move(found.files), /*may_pair=*/true));
  const Format format = TokenWindowsFormat(options, only_text);
  ISOFEED_ASSIGN_OR_RETURN(SourceFiles files,
                           OpenFileList(std::move(inputs), &format, context));
  if (files.parts.empty()) {
    LogWarning(absl::StrCat(first,
                            ": the source is empty, as none of its files has ",
                            options.length, " tokens"));
  }
  return MakeFileSource(std::move(files), context->store);
}

}  // namespace isofeed::internal
