#include "src/formats/tokens/tokens.h"

#include <string>
#include <utility>

#include "src/base/features.h"
#include "src/base/status.h"
#include "src/formats/arrays/array_record_file.h"
#include "src/formats/arrays/npy.h"
#include "src/formats/opening/detect.h"
#include "src/formats/opening/foreign.h"
#include "src/formats/tokens/llmc.h"
#include "src/formats/tokens/megatron_header.h"
#include "src/store/bytes.h"

namespace isofeed::internal {

namespace {

// Tokens that fill a file from `offset` to its end.
struct TokenRun {
  FilePtr file;
  DType dtype;
  uint64_t offset = 0;
  bool big_endian = false;
};

absl::StatusOr<TokenRun> NpyTokens(const FilePtr& file) {
  ISOFEED_ASSIGN_OR_RETURN(const NpyArray array,
                           ReadNpyArray(file, 0, file->size(), file->name()));
  const ArrayColumn& column = array.columns[0];
  if (!column.feature.name.empty() || !column.feature.shape.empty() ||
      !IsInteger(column.feature.dtype)) {
    return Invalid(file->name(),
                   ": is not a one-dimensional array of integers; read its "
                   "rows with `files`");
  }
  return TokenRun{file, column.feature.dtype, column.offset, column.big_endian};
}

absl::Status CheckNotSideFile(std::string_view head, const std::string& name,
                              std::optional<DType> dtype, bool only_text) {
  // Text may be meant as tokens of one byte.
  const bool bytes_of_text =
      only_text && (!dtype.has_value() || SizeOf(*dtype) == 1);
  const bool is_text = NamedAsText(name) && LooksLikeText(head);
  if (is_text ? bytes_of_text : !NamedAsSideFile(name)) return absl::OkStatus();
  return Invalid(
      name,
      is_text ? ": is text" : ": is named as an index or another side file",
      ", not tokens; narrow `paths` with a glob that matches only the "
      "tokens, or rename the file if it holds them");
}

absl::StatusOr<TokenRun> FindTokens(const FilePtr& file,
                                    std::optional<DType> dtype,
                                    bool only_text) {
  ISOFEED_ASSIGN_OR_RETURN(const std::string head, file->Head());
  if (dtype.has_value() ? IsSurelyLlmc(head) : LooksLikeLlmc(head)) {
    ISOFEED_ASSIGN_OR_RETURN(const DType stored, LlmcTokenType(*file));
    return TokenRun{file, stored, kLlmcHeaderBytes};
  }
  const FileFormat format = FormatOfContent(head, file->name());
  if (format == FileFormat::kNpy) return NpyTokens(file);
  if (format == FileFormat::kMegatron) {
    ISOFEED_ASSIGN_OR_RETURN(FilePtr bin, OpenMegatronBin(*file));
    ISOFEED_ASSIGN_OR_RETURN(const MegatronHeader header,
                             ReadMegatronHeader(*file, *bin));
    return TokenRun{std::move(bin), header.dtype};
  }
  // The marks of other formats are too short to rule out tokens.
  if (format == FileFormat::kTfRecord || format == FileFormat::kWebDataset ||
      (format == FileFormat::kNpz && file->name().ends_with(".npz"))) {
    return Invalid(file->name(), ": is ", ToString(format),
                   ", not a stream of tokens; read it with `files`");
  }
  ISOFEED_RETURN_IF_ERROR(
      CheckNotSideFile(head, file->name(), dtype, only_text));
  if (!dtype.has_value()) {
    return Invalid(file->name(),
                   ": has no header that gives the tokens' type; set `dtype`, "
                   "such as UINT16");
  }
  if (file->size() % SizeOf(*dtype) != 0) {
    return Damaged(file->name(), ": its ", file->size(),
                   " bytes are not a whole number of ", ToString(*dtype),
                   " tokens; it is truncated, or `dtype` is wrong");
  }
  return TokenRun{file, *dtype};
}

absl::StatusOr<RecordFilePtr> OpenTokenWindows(const FilePtr& file,
                                               const TokensOptions& options,
                                               bool only_text) {
  ISOFEED_ASSIGN_OR_RETURN(const TokenRun run,
                           FindTokens(file, options.dtype, only_text));
  if (options.dtype.has_value() && *options.dtype != run.dtype) {
    return Invalid(file->name(), ": its header says ", ToString(run.dtype),
                   ", but `dtype` says ", ToString(*options.dtype),
                   "; leave `dtype` out, and add a cast stage to convert");
  }
  const uint64_t width = SizeOf(run.dtype);
  const uint64_t tokens = (run.file->size() - run.offset) / width;
  const uint64_t stride = options.stride.value_or(options.length);
  const uint64_t windows =
      tokens < options.length ? 0 : (tokens - options.length) / stride + 1;
  return MakeArrayRecordFile(
      run.file->name(), windows,
      {{.feature = {"tokens",
                    run.dtype,
                    {static_cast<int64_t>(options.length)}},
        .file = run.file,
        .offset = run.offset,
        .stride = SaturatingProduct(stride, width),
        .run_bytes = options.length * width,
        .big_endian = run.big_endian}});
}

}  // namespace

Format TokenWindowsFormat(const TokensOptions& options, bool only_text) {
  return {.id = FileFormat::kAuto,
          .name = "tokens",
          .has_header = !options.dtype.has_value(),
          .open = [options, only_text](const FilePtr& file,
                                       OpenContext& /*context*/) {
            return OpenTokenWindows(file, options, only_text);
          }};
}

}  // namespace isofeed::internal
