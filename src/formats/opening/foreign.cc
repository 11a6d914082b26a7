#include "src/formats/opening/foreign.h"

#include <algorithm>
#include <cstdint>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "src/base/status.h"
#include "src/formats/mds/mds_header.h"
#include "src/store/bytes.h"
#include "src/store/decompress.h"

namespace isofeed::internal {

namespace {

using std::string_view_literals::operator""sv;

// Whether a name, without its compression, has one of these ends. They are in
// lower case, with spaces between them.
bool NameEndsWithAnyOf(std::string_view name, const char* ends) {
  const std::string plain =
      absl::AsciiStrToLower(std::string(WithoutCompression(name)));
  for (const absl::string_view end :
       absl::StrSplit(ends, ' ', absl::SkipEmpty())) {
    if (absl::EndsWith(plain, end)) return true;
  }
  return false;
}

bool ProvedByMark(std::string_view /*head*/) { return true; }

bool ProvesBzip2(std::string_view head) {
  return head.size() >= 10 && (head.substr(4, 6) == "1AY&SY" ||
                               head.substr(4, 6) == "\x17\x72\x45\x38\x50\x90");
}

// The header of the first page follows the mark.
bool ProvesParquet(std::string_view head) {
  return head.size() >= 8 && head[4] == '\x15' && head[6] == '\x15' &&
         (head[5] == 0 || head[5] == 4 || head[5] == 6);
}

// A stream starts with -1, as padded tokens may. Then come a size, and a
// FlatBuffers table whose fields give a version and say that it is a schema.
bool ProvesArrowStream(std::string_view head) {
  const auto number = [&](uint64_t at, size_t bytes) {
    uint32_t value = 0;
    if (at < head.size()) head.copy(reinterpret_cast<char*>(&value), bytes, at);
    return uint64_t{value};
  };
  const uint64_t table = 8 + number(8, 4);
  const uint64_t fields = table - static_cast<int32_t>(number(table, 4));
  const uint64_t version = number(table + number(fields + 4, 2), 2);
  return number(4, 4) % 8 == 0 && table < 8 + number(4, 4) &&
         number(fields, 2) >= 10 && number(fields, 2) <= 14 &&
         (version == 3 || version == 4) &&
         number(table + number(fields + 6, 2), 1) == 1;
}

struct ForeignFormat {
  std::string_view mark;
  const char* advice;
  // The ends of names that confirm the mark.
  const char* names;
  // Whether a start that has the mark is beyond chance, whatever the name.
  bool (*proves)(std::string_view head) = nullptr;
  // The format of `files` that reads it, if there is one.
  FileFormat read_as = FileFormat::kAuto;
  // A mark that says nothing without its name.
  bool needs_name = false;
};

constexpr char kImageAdvice[] =
    "is an image; give the folder that has a subfolder for each class, set "
    "`format: CLASS_FOLDERS` or `WHOLE_FILES`, or leave it out of `paths`";
constexpr char kArrowAdvice[] =
    "is Arrow; read it with `files`, and leave `format` out";
constexpr char kUtf16Advice[] = "looks like UTF-16 text; convert it to UTF-8";
constexpr char kTorchAdvice[] =
    "is a PyTorch file; save its tensors with numpy.save";
constexpr char kArchiveAdvice[] = "is an archive; unpack it first";

constexpr ForeignFormat OnlyWithName(std::string_view mark, const char* advice,
                                     const char* names) {
  return {.mark = mark, .advice = advice, .names = names, .needs_name = true};
}

constexpr ForeignFormat kForeignFormats[] = {
    {"BZh", "is compressed with bzip2; decompress it first", ".bz2 .tbz2",
     ProvesBzip2, FileFormat::kAuto, true},
    {"\x04\x22\x4D\x18", "is compressed with LZ4; decompress it first", ".lz4"},
    {"\xFF\x06\0\0sNaPpY"sv, "is compressed with Snappy; decompress it first",
     "", ProvedByMark},
    OnlyWithName("", "is compressed with Snappy; decompress it first",
                 ".mds.snappy .bin.snappy"),
    OnlyWithName("", "is compressed with Brotli; decompress it first",
                 ".mds.br .bin.br"),
    OnlyWithName("\x5D\0\0"sv, "is compressed with LZMA; decompress it first",
                 ".lzma"),
    {"7z\xBC\xAF\x27\x1C", kArchiveAdvice, ".7z"},
    {"Rar!\x1A\x07", kArchiveAdvice, ".rar"},
    OnlyWithName("PK\3\4", kTorchAdvice, ".pt .pth"),
    {"PK\3\4", kArchiveAdvice, ".zip", nullptr, FileFormat::kNpz, true},
    OnlyWithName("\x80", kTorchAdvice, ".pt .pth"),
    OnlyWithName("\x80",
                 "is a Python pickle; leave it out of `paths`, or save its "
                 "arrays with numpy.save",
                 ".pkl .pickle"),
    OnlyWithName("", "is a safetensors file; save its tensors with numpy.save",
                 ".safetensors"),
    {"PAR1", "is Parquet; read it with `files`, and leave `format` out",
     ".parquet .parq .pq", ProvesParquet, FileFormat::kParquet, true},
    {"ARROW1\0\0"sv, kArrowAdvice, "", ProvedByMark, FileFormat::kArrow},
    {"FEA1", kArrowAdvice, ".feather .ftr .arrow", nullptr, FileFormat::kArrow,
     true},
    {"\xFF\xFF\xFF\xFF", kArrowAdvice, ".arrow .arrows .feather .ipc",
     ProvesArrowStream, FileFormat::kArrow, true},
    {"\x83\xAF\x70\xD1\x0D\x88\x4A\x3F",
     "is ArrayRecord or Riegeli, which isofeed does not read; write its "
     "records to a TFRecord file, or write a Source",
     "", ProvedByMark},
    {"\x89HDF\r\n\x1A\n",
     "is HDF5, which isofeed does not read; export it, or write a Source",
     ".h5 .hdf5", ProvedByMark},
    {"SQLite format 3\0"sv,
     "is SQLite, which isofeed does not read; export it, or write a Source", "",
     ProvedByMark},
    {"Obj\1", "is Avro, which isofeed does not read; export it as Parquet",
     ".avro"},
    {"TNTIDX",
     "is a legacy Megatron index; write it again with --dataset-impl mmap",
     ".idx"},
    {"version https://git-lfs.",
     "is a Git LFS pointer, not the data; run `git lfs pull`", "",
     ProvedByMark},
    {"\xFF\xD8\xFF", kImageAdvice, ".jpg .jpeg"},
    {"\x89PNG", kImageAdvice, ".png"},
    {"\xFF\xFE", kUtf16Advice, ".txt .json .jsonl"},
    {"\xFE\xFF", kUtf16Advice, ".txt .json .jsonl"}};

bool IsProved(const ForeignFormat& format, std::string_view head) {
  return format.proves != nullptr && format.proves(head);
}

}  // namespace

const char* AdviceForMark(std::string_view head, std::string_view name) {
  for (const ForeignFormat& format : kForeignFormats) {
    if (head.starts_with(format.mark) &&
        (!format.needs_name || IsProved(format, head) ||
         NameEndsWithAnyOf(name, format.names)))
      return format.advice;
  }
  return nullptr;
}

absl::Status CheckNotForeign(const File& file, std::string_view head,
                             const Format* reader,
                             const FilesOptions& options) {
  // A file that no format claims gets its advice from UnknownFormatError.
  if (reader == nullptr) return absl::OkStatus();
  const bool reads_text =
      reader->id == FileFormat::kLines || reader->id == FileFormat::kJsonl;
  for (const ForeignFormat& format : kForeignFormats) {
    if (!head.starts_with(format.mark) ||
        (format.read_as != FileFormat::kAuto && format.read_as == reader->id))
      continue;
    // Whoever skips a header knows that there is one.
    const bool certain =
        (options.header_bytes == 0 && IsProved(format, head)) ||
        (reads_text && format.advice == &kUtf16Advice[0]);
    if (certain || NameEndsWithAnyOf(file.name(), format.names))
      return Invalid(file.name(), ": ", format.advice);
  }
  if (reader->id == FileFormat::kMds || options.header_bytes != 0)
    return absl::OkStatus();
  ISOFEED_ASSIGN_OR_RETURN(const bool is_mds, IsMdsShard(file, head));
  if (!is_mds) return absl::OkStatus();
  return Invalid(
      file.name(),
      ": is an MDS shard; read it with `files`, and leave `format` out");
}

bool NamedAsSideFile(std::string_view name) {
  return NameEndsWithAnyOf(
      name, ".index .idx .metadata .meta .loss .offsets .lengths .crc");
}

bool NamedAsText(std::string_view name) {
  return NameEndsWithAnyOf(name,
                           ".txt .md .log .csv .tsv .json .jsonl .ndjson .yaml "
                           ".yml .toml .pbtxt .py "
                           ".sh .md5 .sha256 readme license");
}

}  // namespace isofeed::internal
