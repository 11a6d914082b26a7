#include "src/formats/detect.h"

#include <algorithm>
#include <array>
#include <iterator>

#include "src/base/status.h"
#include "src/formats/format.h"
#include "src/formats/tokens/llmc.h"
#include "src/store/bytes.h"
#include "src/store/inflate.h"

namespace isofeed::internal {

namespace {

// For an archive with no members, or a file whose first header is damaged.
FileFormat FormatOfName(std::string_view name) {
  name.remove_prefix(name.rfind('/') + 1);
  name = WithoutWrapper(name);
  if (name.ends_with(".tar") || name.ends_with(".tgz"))
    return FileFormat::kWebDataset;
  return name.find(".tfrecord") != std::string_view::npos
             ? FileFormat::kTfRecord
             : FileFormat::kAuto;
}

struct ForeignFormat {
  std::string_view magic;
  const char* advice;
  // The ends of names that confirm the magic. An empty one fits every name.
  std::array<const char*, 2> suffixes = {};
  // The format of `files` that reads it, if there is one.
  FileFormat read_as = FileFormat::kAuto;
};

const ForeignFormat* FindForeignFormat(std::string_view head) {
  constexpr const char* kImage =
      "is an image; give the folder that has a subfolder for each class, set "
      "`format: CLASS_FOLDERS`, or leave it out of `paths`";
  constexpr const char* kUtf16 = "looks like UTF-16 text; convert it to UTF-8";
  static constexpr ForeignFormat kFormats[] = {
      {"\x28\xB5\x2F\xFD",
       "is compressed with zstd; decompress it first",
       {".zst", ".zstd"}},
      {"\xFD\x37zXZ", "is compressed with xz; decompress it first", {".xz"}},
      {"BZh91AY", "is compressed with bzip2; decompress it first", {".bz2"}},
      {"\x04\x22\x4D\x18",
       "is compressed with LZ4; decompress it first",
       {".lz4"}},
      {"PAR1\x15",
       "is Parquet; read it with `files`, and leave `format` out",
       {".parquet"},
       FileFormat::kParquet},
      {"ARROW1",
       "is Arrow; read it with `files`, and leave `format` out",
       {".arrow", ".feather"},
       FileFormat::kArrow},
      {"\x89HDF\r",
       "is HDF5, which isofeed does not read; export it, or write a Source",
       {".h5", ".hdf5"}},
      {"TNTIDX",
       "is a legacy Megatron index; write it again with --dataset-impl mmap",
       {".idx"}},
      {"version https://git-lfs.",
       "is a Git LFS pointer, not the data; run `git lfs pull`",
       {""}},
      {"\xFF\xD8\xFF", kImage},
      {"\x89PNG", kImage},
      {"\xFF\xFE", kUtf16},
      {"\xFE\xFF", kUtf16}};
  for (const ForeignFormat& format : kFormats) {
    if (head.starts_with(format.magic)) return &format;
  }
  return nullptr;
}

}  // namespace

bool LooksLikeText(std::string_view head) {
  const size_t controls = std::count_if(head.begin(), head.end(), [](char c) {
    return static_cast<uint8_t>(c) < ' ' && (c < '\t' || c > '\r') &&
           c != '\x1B';
  });
  return head.find('\0') == std::string_view::npos &&
         controls <= head.size() / 64 && FindForeignFormat(head) == nullptr;
}

std::string_view WithoutWrapper(std::string_view name) {
  for (const std::string_view wrapper : {".gz", ".gzip", ".zlib", ".zz"}) {
    if (name.ends_with(wrapper)) name.remove_suffix(wrapper.size());
  }
  return name;
}

FileFormat FormatOfContent(std::string_view head, std::string_view name) {
  for (const Format& format : AllFormats()) {
    if (format.sniff != nullptr && format.sniff(head, name)) return format.id;
  }
  if (FindForeignFormat(head) != nullptr || GuessWrapper(head).has_value())
    return FileFormat::kAuto;
  return FormatOfName(name);
}

absl::Status CheckNotForeign(std::string_view head, const std::string& name,
                             const Format* reader) {
  if (head.starts_with("PK\3\4") &&
      (name.ends_with(".pt") || name.ends_with(".pth")))
    return Invalid(name,
                   ": is a PyTorch file; save its tensors with numpy.save");
  const ForeignFormat* foreign = FindForeignFormat(head);
  if (foreign == nullptr) return absl::OkStatus();
  if (foreign->read_as != FileFormat::kAuto &&
      (reader == nullptr || reader->id == foreign->read_as))
    return absl::OkStatus();
  for (const char* suffix : foreign->suffixes) {
    if (suffix != nullptr && name.ends_with(suffix))
      return Invalid(name, ": ", foreign->advice);
  }
  return absl::OkStatus();
}

absl::Status UnknownFormatError(std::string_view head,
                                const std::string& name) {
  if (const ForeignFormat* foreign = FindForeignFormat(head))
    return Invalid(name, ": ", foreign->advice);
  if (LooksLikeLlmc(head))
    return Invalid(name, ": holds llm.c tokens; read it with `tokens`");
  return Invalid(name, ": cannot tell its format from its start, ",
                 QuoteBytes(head.substr(0, 12)),
                 "; for bare tokens use `tokens` with a `dtype`, for records "
                 "of one size set "
                 "`format: FIXED_LENGTH` and `features`, or else set `format`");
}

}  // namespace isofeed::internal
