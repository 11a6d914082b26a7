#include "src/formats/source.h"

#include <utility>

#include "src/base/features.h"
#include "src/base/log.h"
#include "src/base/status.h"
#include "src/formats/detect.h"
#include "src/formats/file_source.h"
#include "src/formats/idx.h"
#include "src/formats/inputs.h"
#include "src/formats/megatron.h"
#include "src/formats/npy.h"
#include "src/formats/tokens.h"

namespace isofeed::internal {

absl::StatusOr<OpenedFiles> OpenFileSource(const Paths& paths,
                                           const std::string& root,
                                           const FilesOptions& options) {
  OpenContext context(options);
  ISOFEED_ASSIGN_OR_RETURN(FoundPaths found, FindPaths(paths.patterns, root));
  ISOFEED_ASSIGN_OR_RETURN(
      const std::vector<FilePtr> files,
      OpenInputs(std::move(found.files), Header::kExpected, context));
  ISOFEED_ASSIGN_OR_RETURN(const std::string head, files[0]->Head());
  const FileFormat format = options.format != FileFormat::kAuto
                                ? options.format
                                : FormatOfContent(head, files[0]->name());
  ISOFEED_ASSIGN_OR_RETURN(
      Shards shards,
      OpenEach(files, [&](const FilePtr& file) -> absl::StatusOr<ShardPtr> {
        if (format == FileFormat::kNpy) return OpenNpy(file, context);
        if (format == FileFormat::kIdx) return OpenIdx(file, context);
        if (format != FileFormat::kMegatron)
          return UnknownFormatError(head, file->name());
        ISOFEED_ASSIGN_OR_RETURN(const FilePtr bin, OpenMegatronBin(*file));
        return OpenMegatronDocuments(file, bin, context);
      }));
  ISOFEED_ASSIGN_OR_RETURN(auto source,
                           JoinShards(std::move(shards), options.io.access));
  return OpenedFiles{std::move(source), format};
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
