#include "src/formats/inputs.h"

#include <optional>
#include <set>
#include <string>
#include <utility>

#include "src/base/parallel_for.h"
#include "src/base/status.h"
#include "src/formats/detect.h"
#include "src/formats/tokens/llmc.h"
#include "src/formats/tokens/megatron.h"
#include "src/store/bytes.h"
#include "src/store/inflate.h"

namespace isofeed::internal {

namespace {

void ReplaceMegatronBins(std::vector<FoundPath>& paths) {
  std::set<std::string> indexes;
  for (const FoundPath& path : paths) {
    if (path.name.ends_with(".idx")) indexes.insert(path.path);
  }
  std::vector<FoundPath> kept;
  for (FoundPath& path : paths) {
    std::optional<FoundPath> idx = MegatronIndexOf(path);
    if (!idx.has_value()) {
      kept.push_back(std::move(path));
    } else if (!indexes.contains(idx->path)) {
      kept.push_back(*std::move(idx));
    }
  }
  paths = std::move(kept);
}

bool NamedAsCompressed(const std::string& name) {
  return name.ends_with(".gz") || name.ends_with(".gzip") ||
         name.ends_with(".zlib");
}

uint64_t TotalFileBytes(const std::vector<FilePtr>& files) {
  uint64_t total = 0;
  for (const FilePtr& file : files) total += file->size();
  return total;
}

}  // namespace

absl::StatusOr<FilePtr> Decompressed(const FilePtr& file, Header header,
                                     OpenContext& context) {
  ISOFEED_ASSIGN_OR_RETURN(const std::string head, file->Head());
  ISOFEED_RETURN_IF_ERROR(CheckNotForeign(head, file->name()));
  if (header == Header::kMayBeAbsent && !NamedAsCompressed(file->name()))
    return file;
  const std::optional<Wrapper> wrapper = GuessWrapper(head);
  if (!wrapper.has_value()) return file;
  const std::optional<std::string> inner = InflateHead(head, *wrapper);
  // A TFRecord's first length, or a word of text, can look like a wrapper.
  const FileFormat as_is = FormatOfContent(head, file->name());
  const bool is_text =
      as_is == FileFormat::kLines || as_is == FileFormat::kJsonl;
  if (as_is != FileFormat::kAuto && !is_text) return file;
  if (*wrapper == Wrapper::kZlib &&
      (!inner.has_value() || (is_text && IsUtf8(head.substr(0, 16)))))
    return file;

  // There is no point in expanding gigabytes that cannot be read.
  if (header == Header::kExpected &&
      context.options.format == FileFormat::kAuto && inner.has_value() &&
      inner->size() >= 4096 && !LooksLikeLlmc(*inner) &&
      FormatOfContent(*inner, file->name()) == FileFormat::kAuto) {
    return UnknownFormatError(*inner, file->name());
  }
  return context.cache.Copy(*file, "inflated", [&](const ByteSink& sink) {
    return Inflate(*file, {0, file->size(), *wrapper},
                   context.options.io.max_decompressed_bytes, context.progress,
                   sink);
  });
}

absl::StatusOr<std::vector<FilePtr>> OpenInputs(std::vector<FoundPath> paths,
                                                Header header,
                                                OpenContext& context) {
  const FileFormat format = context.options.format;
  if (format == FileFormat::kAuto || format == FileFormat::kMegatron)
    ReplaceMegatronBins(paths);
  std::vector<FilePtr> files(paths.size());
  ISOFEED_RETURN_IF_ERROR(ParallelFor(files.size(), [&](size_t i) {
    ISOFEED_ASSIGN_OR_RETURN(files[i],
                             File::Open(paths[i].path, paths[i].name));
    return absl::OkStatus();
  }));
  context.progress.Start("decompressing", TotalFileBytes(files));
  ISOFEED_RETURN_IF_ERROR(ParallelFor(files.size(), [&](size_t i) {
    ISOFEED_ASSIGN_OR_RETURN(files[i], Decompressed(files[i], header, context));
    return absl::OkStatus();
  }));
  std::erase_if(files, [](const FilePtr& file) { return file->size() == 0; });
  if (files.empty()) {
    return Invalid(paths[0].name, ": is empty",
                   paths.size() > 1 ? ", as are all the other files" : "",
                   ", so there is no data to read; check `paths`");
  }
  context.progress.Start("indexing", TotalFileBytes(files));
  return files;
}

}  // namespace isofeed::internal
