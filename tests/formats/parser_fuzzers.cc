#include "tests/formats/parser_fuzzers.h"

#include <filesystem>
#include <fstream>
#include <map>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "src/base/features.h"
#include "src/formats/opening/file_list.h"
#include "src/formats/opening/inputs.h"
#include "src/formats/opening/source.h"
#include "src/formats/reading/file_source.h"
#include "src/formats/tokens/megatron.h"
#include "src/formats/tokens/tokens.h"
#include "src/store/braces.h"
#include "src/store/paths.h"
#include "tests/formats/reading.h"
#include "tests/formats/writers.h"

namespace isofeed {

namespace {

using internal::File;
using internal::OpenContext;

// Inputs that stand for several things hold this between them.
constexpr char kSeparator[] = "~|";

void Require(bool condition) {
  if (!condition) std::abort();
}

// Load checks that each cell fits the schema, and copies its bytes.
void ReadFiles(std::vector<internal::FilePtr> files,
               const internal::Format* format,
               const std::shared_ptr<OpenContext>& context) {
  auto opened = internal::OpenFileList(std::move(files), format, context);
  if (!opened.ok()) return;
  const auto source =
      internal::MakeFileSource(*std::move(opened), context->store);
  if (!source.ok() || (*source)->size() == 0) return;
  const uint64_t size = (*source)->size();
  std::vector<uint64_t> records;
  for (uint64_t i = 0; i < std::min<uint64_t>(size - 1, 16); ++i)
    records.push_back(i);
  records.push_back(size - 1);
  const Loaded loaded = Load(**source, records);
  Require((*source)->identity().Fingerprint(0).ok());

  const Schema& schema = (*source)->schema();
  for (size_t feature = 0; feature < schema.size(); ++feature) {
    const auto lengths = schema[feature].is_variable()
                             ? LengthsOf(*source, feature)
                             : std::nullopt;
    for (size_t row = 0; lengths.has_value() && row < records.size(); ++row) {
      Require(!loaded.status[row].ok() ||
              lengths->at(records[row]) *
                      internal::UnitBytes(schema[feature]) ==
                  loaded.cells[feature][row].size());
    }
  }
}

void ReadWith(const std::string& bytes, const internal::Format& format) {
  if (!bytes.empty())
    ReadFiles({File::FromBytes("a", bytes)}, &format,
              std::make_shared<OpenContext>(FilesOptions()));
}

void ReadAs(const std::string& bytes, FilesOptions options) {
  // Their libraries rightly allocate the window that a header asks for.
  if (absl::StrContains(bytes, "\x28\xB5\x2F\xFD") ||
      absl::StrContains(bytes, "7zXZ"))
    return;
  options.io.max_decompressed_bytes = 1 << 16;
  const auto context = std::make_shared<OpenContext>(options);
  context->purpose = internal::Purpose::kInspect;
  auto file =
      internal::Decompressed(File::FromBytes("a", bytes),
                             internal::FindFormat(options.format), *context);
  if (file.ok() && (*file)->size() > 0)
    ReadFiles({*file}, internal::FindFormat(options.format), context);
}

template <FileFormat kFormat>
void FuzzFormat(const std::string& input) {
  ReadAs(input, {.format = kFormat});
}

void FuzzLines(const std::string& input) {
  FuzzFormat<FileFormat::kLines>(input);
  FuzzFormat<FileFormat::kJsonl>(input);
}

void FuzzJsonFields(const std::string& input) {
  using Content = FileFeature::Content;
  for (const std::vector<FileFeature>& features :
       std::vector<std::vector<FileFeature>>{
           {{"*"}},
           {{"a"}},
           {{"m.x"}, {"m"}},
           {{"l", DType::kInt8, {kVariable, 2}}},
           {{"s", DType::kUint8, {kVariable}},
            {"n", {}, {}, "s", {}, Content::kStringLengths}},
           {{"m.x", DType::kFloat32, {}, "", 1, Content::kNumber}}})
    ReadAs(input, {.format = FileFormat::kJsonl, .features = features});
}

// The offset of the end is made right, so that the samples may change in size.
void FuzzMds(const std::string& input) {
  std::string shard = input;
  if (shard.size() > 300)
    shard.replace(4 + 4 * static_cast<uint8_t>(shard[0] & 63), 4,
                  Raw<uint32_t>({static_cast<uint32_t>(shard.size())}));
  FuzzFormat<FileFormat::kMds>(shard);
  ReadAs(shard, {.features = {{"a", DType::kInt16, {kVariable}}, {"a.shape"}}});
}

// The input is payloads, which get right checksums.
void FuzzExamples(const std::string& input) {
  using Content = FileFeature::Content;
  const std::string file =
      TfRecords(absl::StrSplit(input, absl::MaxSplits(kSeparator, 8)));
  ReadAs(file, {});
  ReadAs(
      file,
      {.features = {
           {"b", DType::kUint16, {2}, "", 1},
           {"f", DType::kFloat32, {kVariable, 2}},
           {"i", DType::kInt8, {kVariable}},
           {"j", DType::kBool, {2}, "i", 0},
           {"n", DType::kUint8, {kVariable}, "b", {}, Content::kStringLengths},
           {"s",
            DType::kInt32,
            {kVariable},
            "l[]",
            {},
            Content::kStepLengths}}});
}

// Blocks that say they are headers get right checksums.
void FuzzTar(const std::string& input) {
  std::string tar = input;
  for (size_t at = 0; at + 512 <= tar.size(); at += 512) {
    if (tar[at + 257] == 'u')
      tar.replace(at, 512, WithTarChecksum(tar.substr(at, 512)));
  }
  FuzzFormat<FileFormat::kWebDataset>(tar);
  ReadAs(tar, {.features = {{"__key__"}, {"txt"}}});
  ReadAs(tar, {.features = {{.name = "txt;cls",
                             .content = FileFeature::Content::kNumber}}});
  ReadAs(tar, {.features = {{"npy", DType::kInt16, {kVariable, 2}},
                            {"cls", DType::kUint8, {}, "", 0}}});
}

void FuzzMegatron(const std::string& input) {
  const std::pair<std::string, std::string> pair =
      absl::StrSplit(input, absl::MaxSplits(kSeparator, 1));
  internal::Format format = internal::MegatronFormat();
  format.open = [&](const internal::FilePtr& index, OpenContext& context) {
    return internal::OpenMegatronDocuments(
        index, File::FromBytes("a.bin", pair.second), context);
  };
  ReadWith(pair.first, format);
}

void FuzzTokens(const std::string& input) {
  ReadAs(input, {.format = FileFormat::kFixedLength,
                 .features = {{"x", DType::kUint8}}});
  ReadWith(input, internal::TokenWindowsFormat({.length = 3}));
  ReadWith(input, internal::TokenWindowsFormat(
                      {.length = 2, .stride = 3, .dtype = DType::kUint16}));
}

void FuzzBraces(const std::string& input) {
  // A short pattern may rightly give a million names.
  const auto names = internal::ExpandBraces(input.substr(0, 24));
  Require(!names.ok() || !names->empty());
}

struct ParserFuzzer {
  void (*run)(const std::string& input);
  Strings seeds;
};

std::map<std::string, ParserFuzzer> MakeFuzzers() {
  const std::string npy = Npy("'<i2'", "(2, 2)", "abcdefgh");
  const std::string fortran =
      Npy("'>i2'", "(2, 1, 2)", "abcdefgh", Order::kFortran, 2);
  const std::string structured =
      Npy("[('a', '|S1', (2,)), ('', '|V1'), ('p', [('x', '<U1')])]", "(1,)",
          "abcdefg");
  const std::string idx("\0\0\x0B\2\0\0\0\1\0\0\0\2abcd", 16);
  const std::string example = Example({{"b", ByteStrings({"ab", "cd"})},
                                       {"f", Floats({1, 2})},
                                       {"i", Int64s({1, 0})}});
  const std::string sequence = Example(
      {{"i", Int64s({-1})}}, {{"l", Steps({Int64s({1}), Int64s({2, 3})})},
                              {"b", Steps({ByteStrings({"abcd"})})}});
  const std::string records = TfRecords({"abc", "", example});
  const Entries arrays = {{"a.npy", npy}, {"b.npy", fortran}};
  const std::string tar = Tar(
      {{"a.cls", "1"}, {"a.npy", npy}, {"b.txt.gz", Deflate("text", kGzip)}});
  const std::string long_names =
      TarEntry("l", "d/a.txt", 'L') + TarEntry("a", "a") +
      TarEntry("x", "14 path=b.txt\n9 size=1\n", 'x') + Tar({{"b", "b"}});
  return {
      {"braces", {FuzzBraces, {"a{08..10}{x,y}"}}},
      {"detect",
       {FuzzFormat<FileFormat::kAuto>,
        {npy, idx, records, tar, Zip(arrays), Deflate(records, kGzip),
         Deflate("a\nb", kZlib)}}},
      {"example",
       {FuzzExamples, {example, sequence, example + kSeparator + sequence}}},
      {"idx", {FuzzFormat<FileFormat::kIdx>, {idx}}},
      {"jsonl",
       {FuzzJsonFields,
        {R"({"a": 1, "m": {"x": "0.5", "y": null}, "l": [[1, 2], [3, 4]], "s": ["\u00e9", ""]})"
         "\r\n\n"
         R"({"a": NaN, "m": {"x": -1e3}, "l": [true], "s": "t", "o": [{}]})"}}},
      {"mds",
       {FuzzMds,
        {Mds({{"a", "ndarray"},
              {"b", "ndarray:int8:1,2", 2},
              {"n", "str_int"},
              {"p", "pil"}},
             std::vector<Strings>(4, {"\x11\x08\1\1ab", "ab", "12",
                                      Raw<uint32_t>({1, 1, 1}) + "Lx"}))}}},
      {"lines", {FuzzLines, {"\xEF\xBB\xBF{}\r\n \n\na"}}},
      {"megatron",
       {FuzzMegatron,
        {MegatronIdx({1, 2, 1}, {0, 2, 3}) + kSeparator + "aabbccdd"}}},
      {"npy", {FuzzFormat<FileFormat::kNpy>, {npy, fortran, structured}}},
      {"npz",
       {FuzzFormat<FileFormat::kNpz>,
        {Zip(arrays), Zip(arrays, ZipStyle::kDeflated),
         Zip({{"s.npy", structured}}, ZipStyle::kZip64)}}},
      {"tar", {FuzzTar, {tar, long_names}}},
      {"tfrecord",
       {FuzzFormat<FileFormat::kTfRecord>,
        {records, TfRecords({records, records})}}},
      {"tokens",
       {FuzzTokens,
        {Llmc(20240520, 1, 4, "aabbccdd"), Npy("'>i2'", "(4,)", "aabbccdd"),
         Raw<int32_t>(
             {-1, 120, 16, 0xA0000, 0x6000C, 0x80005, 10, 0x40100})}}}};
}

const ParserFuzzer& FuzzerOf(const char* parser) {
  static const auto fuzzers = MakeFuzzers();
  return fuzzers.at(parser);
}

}  // namespace

void FuzzParser(const char* parser, const std::string& input) {
  FuzzerOf(parser).run(input);
}

void WriteSeeds(const char* parser, const char* folder) {
  if (!std::filesystem::is_directory(folder)) return;
  int count = 0;
  for (const std::string& seed : FuzzerOf(parser).seeds)
    std::ofstream(std::filesystem::path(folder) /
                  ("seed-" + std::to_string(count++)))
        << seed;
}

}  // namespace isofeed
