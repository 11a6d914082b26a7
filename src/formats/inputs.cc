#include "src/formats/inputs.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

#include "src/base/parallel_for.h"
#include "src/base/status.h"
#include "src/formats/detect.h"
#include "src/formats/tokens/llmc.h"
#include "src/formats/tokens/megatron_header.h"
#include "src/store/bytes.h"
#include "src/store/inflate.h"

namespace isofeed::internal {

namespace {

bool NamedAsCompressed(const std::string& name) {
  return name.ends_with(".gz") || name.ends_with(".gzip") ||
         name.ends_with(".zlib");
}

Stamp WithStatus(const Stamp& stamp, const FileStatus& status) {
  return stamp.With(status.size)
      .With(status.modified_ns)
      .With(status.changed_ns)
      .With(status.inode);
}

}  // namespace

absl::StatusOr<std::vector<InputFile>> StatusOfInputs(
    std::vector<FoundPath> paths, bool may_pair) {
  std::vector<InputFile> inputs(paths.size());
  ISOFEED_RETURN_IF_ERROR(ParallelFor(inputs.size(), [&](size_t i) {
    FileVersion& version = inputs[i].version;
    version = {std::move(paths[i].path), std::move(paths[i].name), {}};
    ISOFEED_ASSIGN_OR_RETURN(version.status,
                             StatusOfFile(version.path, version.name));
    const std::string partner = may_pair ? MegatronPartnerOf(version.path) : "";
    if (partner.empty()) return absl::OkStatus();
    const absl::StatusOr<FileStatus> status =
        FileSystemOf(partner).Stat(partner);
    if (status.ok() && status->kind == FileStatus::Kind::kFile)
      inputs[i].partner = *status;
    return absl::IsNotFound(status.status()) ? absl::OkStatus()
                                             : status.status();
  }));
  return inputs;
}

absl::StatusOr<FilePtr> OpenInput(const InputFile& input) {
  const FileVersion& own = input.version;
  ISOFEED_ASSIGN_OR_RETURN(FilePtr file, File::Open(own));
  if (!input.partner.has_value()) return file;
  ISOFEED_ASSIGN_OR_RETURN(
      FilePtr partner,
      File::Open({MegatronPartnerOf(own.path), MegatronPartnerOf(own.name),
                  *input.partner}));
  if (own.path.ends_with(".bin")) {
    ISOFEED_ASSIGN_OR_RETURN(const std::string head, partner->Head());
    if (!head.starts_with(kMegatronMagic)) return file;
    file.swap(partner);
  }
  // The format opens the .bin by itself, and must get the version that was
  // listed.
  ISOFEED_RETURN_IF_ERROR(partner->CheckUnchanged());
  return file;
}

absl::StatusOr<Stamp> StampOf(const InputFile& input, const File& file) {
  // Some file systems make up their inode numbers, so a sample of the bytes
  // helps to tell files of one size and time apart.
  ISOFEED_ASSIGN_OR_RETURN(const uint64_t fingerprint, file.Fingerprint());
  Stamp stamp = WithStatus(Stamp().With(fingerprint), file.status());
  if (file.status().inode == 0) stamp = stamp.With(file.path());
  if (!input.partner.has_value()) return stamp;
  return WithStatus(stamp, file.path() == input.version.path
                               ? *input.partner
                               : input.version.status);
}

absl::StatusOr<FilePtr> Decompressed(const FilePtr& file, const Format* reader,
                                     OpenContext& context) {
  ISOFEED_ASSIGN_OR_RETURN(const std::string head, file->Head());
  ISOFEED_RETURN_IF_ERROR(CheckNotForeign(head, file->name(), reader));
  const bool has_header = reader == nullptr || reader->has_header;
  if (!has_header && !NamedAsCompressed(file->name())) return file;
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
  if (has_header && context.options.format == FileFormat::kAuto &&
      inner.has_value() && inner->size() >= 4096 && !LooksLikeLlmc(*inner) &&
      FormatOfContent(*inner, file->name()) == FileFormat::kAuto) {
    return UnknownFormatError(*inner, file->name());
  }
  return context.store->Copy(*file, "inflated", [&](const ByteSink& sink) {
    return Inflate(*file, {0, file->size(), *wrapper},
                   context.options.io.max_decompressed_bytes,
                   context.progress(), sink);
  });
}

}  // namespace isofeed::internal
