#include "src/formats/source.h"

#include <utility>

#include "src/base/features.h"
#include "src/base/log.h"
#include "src/base/parallel_for.h"
#include "src/base/status.h"
#include "src/formats/arrays/fixed_length.h"
#include "src/formats/arrays/idx.h"
#include "src/formats/arrays/npy.h"
#include "src/formats/arrays/npz.h"
#include "src/formats/check_options.h"
#include "src/formats/detect.h"
#include "src/formats/file_source.h"
#include "src/formats/folders/class_folders.h"
#include "src/formats/inputs.h"
#include "src/formats/text/lines.h"
#include "src/formats/tfrecord/tfrecord.h"
#include "src/formats/tokens/megatron.h"
#include "src/formats/tokens/tokens.h"
#include "src/formats/webdataset/webdataset.h"

namespace isofeed::internal {

namespace {

// The format that all the files show.
absl::StatusOr<FileFormat> CommonFormat(const std::vector<FilePtr>& files) {
  std::vector<FileFormat> formats(files.size());
  ISOFEED_RETURN_IF_ERROR(ParallelFor(files.size(), [&](size_t i) {
    ISOFEED_ASSIGN_OR_RETURN(const std::string head, files[i]->Head());
    formats[i] = FormatOfContent(head, files[i]->name());
    return formats[i] == FileFormat::kAuto
               ? UnknownFormatError(head, files[i]->name())
               : absl::OkStatus();
  }));
  for (size_t i = 1; i < files.size(); ++i) {
    if (formats[i] == formats[0]) continue;
    return Invalid(files[i]->name(), " is ", ToString(formats[i]), ", but ",
                   files[0]->name(), " is ", ToString(formats[0]),
                   "; the files of a source must have one format, so narrow "
                   "`paths` with a glob");
  }
  return formats[0];
}

absl::StatusOr<ShardPtr> OpenOneFile(FileFormat format, const FilePtr& file,
                                     OpenContext& context) {
  if (format == FileFormat::kNpy) return OpenNpy(file, context);
  if (format == FileFormat::kNpz) return OpenNpz(file, context);
  if (format == FileFormat::kIdx) return OpenIdx(file, context);
  if (format == FileFormat::kFixedLength) return OpenFixedLength(file, context);
  if (format == FileFormat::kLines)
    return OpenLines(file, BlankLines::kKeep, context);
  if (format == FileFormat::kJsonl)
    return OpenLines(file, BlankLines::kSkip, context);
  ISOFEED_ASSIGN_OR_RETURN(const FilePtr bin, OpenMegatronBin(*file));
  return OpenMegatronDocuments(file, bin, context);
}

// Also sets the format in `context.found`.
absl::StatusOr<Shards> OpenShards(FoundPaths found, Purpose purpose,
                                  OpenContext& context) {
  FileFormat& format = context.found.format = context.options.format;
  if (format == FileFormat::kAuto && LooksLikeClassFolders(found))
    format = FileFormat::kClassFolders;
  if (format == FileFormat::kClassFolders) {
    ISOFEED_RETURN_IF_ERROR(CheckOptionsApply(context.options, format));
    return OpenClassFolders(std::move(found), context);
  }

  const Header header = format == FileFormat::kFixedLength
                            ? Header::kMayBeAbsent
                            : Header::kExpected;
  ISOFEED_ASSIGN_OR_RETURN(const std::vector<FilePtr> files,
                           OpenInputs(std::move(found.files), header, context));
  return OpenShardsOfFiles(files, purpose, context);
}

}  // namespace

absl::StatusOr<Shards> OpenShardsOfFiles(const std::vector<FilePtr>& files,
                                         Purpose purpose,
                                         OpenContext& context) {
  FileFormat& format = context.found.format = context.options.format;
  context.found.files = files.size();
  if (format == FileFormat::kAuto) {
    ISOFEED_ASSIGN_OR_RETURN(format, CommonFormat(files));
  }
  ISOFEED_RETURN_IF_ERROR(
      At(CheckOptionsApply(context.options, format), files[0]->name()));
  if (format == FileFormat::kTfRecord) return OpenTfRecords(files, context);
  if (format == FileFormat::kWebDataset) return OpenWebDataset(files, context);
  if (format == FileFormat::kNpz && purpose == Purpose::kInspect &&
      context.options.features.empty()) {
    ISOFEED_ASSIGN_OR_RETURN(context.options.features,
                             ChooseNpzArrays(files[0], context));
    context.found.options.features = context.options.features;
  }
  return OpenEach(files, [&](const FilePtr& file) {
    return OpenOneFile(format, file, context);
  });
}

absl::StatusOr<OpenedFiles> OpenFileSource(const Paths& paths,
                                           const std::string& root,
                                           const FilesOptions& options,
                                           Purpose purpose) {
  ISOFEED_RETURN_IF_ERROR(CheckFileOptions(options));
  OpenContext context(options);
  ISOFEED_ASSIGN_OR_RETURN(FoundPaths found, FindPaths(paths.patterns, root));
  ISOFEED_ASSIGN_OR_RETURN(Shards shards,
                           OpenShards(std::move(found), purpose, context));
  ISOFEED_ASSIGN_OR_RETURN(auto source,
                           JoinShards(std::move(shards), options.io.access));
  FileInfo& info = context.found;
  info.options.format = info.format;
  info.records = source->size();
  info.schema = source->schema();
  return OpenedFiles{std::move(source), std::move(info)};
}

absl::StatusOr<std::shared_ptr<const RecordSource>> OpenTokenSource(
    const Paths& paths, const std::string& root, const TokensOptions& options) {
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
  OpenContext context({.io = options.io});
  ISOFEED_RETURN_IF_ERROR(CheckFileOptions(context.options));
  ISOFEED_ASSIGN_OR_RETURN(FoundPaths found, FindPaths(paths.patterns, root));
  ISOFEED_ASSIGN_OR_RETURN(
      const std::vector<FilePtr> files,
      OpenInputs(
          std::move(found.files),
          options.dtype.has_value() ? Header::kMayBeAbsent : Header::kExpected,
          context));
  ISOFEED_ASSIGN_OR_RETURN(Shards shards,
                           OpenEach(files, [&](const FilePtr& file) {
                             return OpenTokenWindows(file, options);
                           }));
  ISOFEED_ASSIGN_OR_RETURN(auto source,
                           JoinShards(std::move(shards), options.io.access));
  if (source->size() == 0) {
    LogWarning(absl::StrCat(files[0]->name(),
                            ": the source is empty, as none of its files has ",
                            options.length, " tokens"));
  }
  return source;
}

}  // namespace isofeed::internal
