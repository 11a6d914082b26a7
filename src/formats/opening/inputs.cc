#include "src/formats/opening/inputs.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

#include "src/base/parallel_for.h"
#include "src/base/status.h"
#include "src/formats/opening/detect.h"
#include "src/formats/opening/foreign.h"
#include "src/formats/tokens/llmc.h"
#include "src/formats/tokens/megatron_header.h"
#include "src/store/bytes.h"
#include "src/store/decompress.h"

namespace isofeed::internal {

namespace {

// As much of a file's start as File::Head gives.
constexpr size_t kSniffedBytes = 4096;

// Data without a header counts as compressed only if its name says so. But a
// start that expands without a fault is no chance, and must not pass for data.
absl::Status CheckNotCompressed(const File& file, Compression compression) {
  // This holds the largest block of zstd.
  constexpr uint64_t kTriedBytes = 256 << 10;
  ISOFEED_ASSIGN_OR_RETURN(
      const std::string start,
      file.Read(0, std::min(kTriedBytes, file.size()), "its start"));
  const std::optional<TrialExpansion> trial =
      TryExpanding(start, compression, 2 * kTriedBytes);
  if (!trial.has_value() || trial->bytes == 0 ||
      (!trial->ended && trial->bytes < kTriedBytes / 2))
    return absl::OkStatus();
  return Invalid(file.name(),
                 ": is compressed, though its name does not say so; add ",
                 compression == Compression::kZstd   ? ".zst"
                 : compression == Compression::kXz   ? ".xz"
                 : compression == Compression::kZlib ? ".zlib"
                                                     : ".gz",
                 " to its name");
}

// Whether a file that starts like a compressed one is one. A TFRecord's first
// length, or a word of text, can look so too.
bool IsReallyCompressed(std::string_view head, const std::string& name,
                        Compression compression) {
  const FileFormat as_is = FormatOfContent(head, name);
  const bool is_text =
      as_is == FileFormat::kLines || as_is == FileFormat::kJsonl;
  if (as_is != FileFormat::kAuto && !is_text) return false;
  return compression != Compression::kZlib ||
         (TryExpanding(head, compression, kSniffedBytes).has_value() &&
          !(is_text && IsUtf8(head.substr(0, 16))));
}

// With `must_be_known`, it stops at a start that no format claims, as there is
// no point in expanding gigabytes that cannot be read.
absl::StatusOr<FilePtr> ExpandedCopy(const File& file, Compression compression,
                                     bool must_be_known, OpenContext& context) {
  return context.store->Copy(file, "inflated", [&](const ByteSink& sink) {
    std::string head;
    return Decompress(
        file, {0, file.size(), compression},
        context.options.io.max_decompressed_bytes, context.progress(),
        [&](std::string_view part) {
          if (must_be_known && head.size() < kSniffedBytes) {
            head += part.substr(0, kSniffedBytes - head.size());
            if (head.size() == kSniffedBytes &&
                FormatOfContent(head, file.name()) == FileFormat::kAuto)
              return UnknownFormatError(head, file.name());
          }
          return sink(part);
        });
  });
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
  ISOFEED_ASSIGN_OR_RETURN(std::string head, file->Head());
  FilePtr plain = file;
  if (const std::optional<Compression> compression = GuessCompression(head)) {
    if (reader != nullptr && !reader->has_header &&
        WithoutCompression(file->name()) == file->name()) {
      ISOFEED_RETURN_IF_ERROR(CheckNotCompressed(*file, *compression));
    } else if (IsReallyCompressed(head, file->name(), *compression)) {
      ISOFEED_ASSIGN_OR_RETURN(
          plain, ExpandedCopy(*file, *compression, reader == nullptr, context));
      ISOFEED_ASSIGN_OR_RETURN(head, plain->Head());
    }
  }
  ISOFEED_RETURN_IF_ERROR(
      CheckNotForeign(*plain, head, reader, context.options));
  return plain;
}

}  // namespace isofeed::internal
