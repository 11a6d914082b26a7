#include "tests/formats/reading.h"
#include "tests/formats/writers.h"

namespace isofeed {
namespace {

using TfRecordTest = FilesTest;
using Content = FileFeature::Content;

std::string I64(const std::vector<int64_t>& values) { return Raw(values); }
std::string F32(const std::vector<float>& values) { return Raw(values); }

Strings Numbered(int count) {
  Strings payloads;
  for (int i = 0; i < count; ++i)
    payloads.push_back("record " + std::to_string(100 + i));
  return payloads;
}

TEST_F(TfRecordTest, CompressionIsToldByContent) {
  // The first length starts like gzip.
  const Strings payloads = {std::string(0x088B1F, 'x'), "", "abc"};
  const std::string plain = TfRecords(payloads);
  EXPECT_EQ(TfRecords({""}).substr(8), "\x29\x03\x98\x07\xD8\xEA\x82\xA2");
  for (const std::string& bytes :
       {plain, Deflate(plain, kGzip), Deflate(plain, kZlib),
        Deflate(plain.substr(0, 5), kGzip) + Deflate(plain.substr(5), kGzip)}) {
    dir_.Write("a.gz", bytes);
    for (const FileIo& io : {FileIo(), kUnmapped}) {
      const SourcePtr source = Open("a.gz", {.io = io});
      EXPECT_EQ(ToString(source->schema()), "value: uint8[-1]");
      EXPECT_TRUE(Column(source) == payloads);
      EXPECT_EQ(LengthsOf(source, 0), (std::vector<uint32_t>{0x088B1F, 0, 3}));
    }
  }
}

TEST_F(TfRecordTest, RawPayloadsCanBeViewedAsTensors) {
  dir_.Write("a", TfRecords({"abcd", "abc"}));
  const Loaded loaded = LoadAll(
      *Open("a", {.features = {{"x", DType::kInt16, {2}}}, .raw = true}));
  EXPECT_EQ(loaded.cells[0][0], "abcd");
  EXPECT_THAT(ErrorOf(loaded.status[1]),
              Mentions("a: record 1 at offset 20", "int16[2]", "3 bytes"));
  EXPECT_THAT(ErrorOf(TryOpen("a", {.features = {{"x", DType::kInt16, {2}}}})),
              Mentions("raw: true"));
}

TEST_F(TfRecordTest, AnyDamagedByteSpoilsOnlyItsRecord) {
  const Strings payloads = Numbered(4);
  const std::string clean = TfRecords(payloads);
  for (size_t at = 0; at < clean.size(); ++at) {
    std::string bytes = clean;
    bytes[at] ^= 0x1A;
    dir_.Write("a.tfrecord", bytes);
    const Loaded loaded = LoadAll(*Open("a.tfrecord"));
    Strings expected = payloads;
    const size_t bad = at / 26;
    expected[bad] = "";
    ASSERT_EQ(loaded.cells[0], expected) << at;
    EXPECT_TRUE(absl::IsDataLoss(loaded.status[bad]));
    EXPECT_THAT(ErrorOf(loaded.status[bad]),
                Mentions("a.tfrecord: record " + std::to_string(bad) +
                             " at offset " + std::to_string(26 * bad),
                         "checksum"));
  }
}

TEST_F(TfRecordTest, AWipedSpanIsOneBadRecord) {
  dir_.Write("a", TfRecords(Numbered(5)).replace(26, 40, 40, '\0'));
  EXPECT_EQ(LoadAll(*Open("a")).cells[0],
            (Strings{"record 100", "", "record 103", "record 104"}));
}

TEST_F(TfRecordTest, RefusesTruncatedFiles) {
  const std::string clean = TfRecords(Numbered(2));
  for (size_t size = 27; size < clean.size(); ++size)
    EXPECT_THAT(Refusal("a", clean.substr(0, size)),
                Mentions("a: ", "truncated", "offset 26"));
  EXPECT_THAT(Refusal("a", clean + std::string(4096, '\0')),
              Mentions("record 2 at offset 52", "no whole record"));
  EXPECT_THAT(Refusal("a", TfRecordHeader(UINT64_MAX - 3) + "abcd"),
              Mentions("over 2^64"));
  const std::string gzip = Deflate(clean, kGzip);
  EXPECT_THAT(Refusal("a", gzip.substr(0, gzip.size() - 1)),
              Mentions("a: ", "truncated"));
}

TEST_F(TfRecordTest, InfersTheSchemaOfExamples) {
  dir_.Write("a", TfRecords({Example({{"n", Int64s({-1})},
                                      {"v", Floats({1, 2})},
                                      {"r", Int64s({1, 300})},
                                      {"s", ByteStrings({"ab"})},
                                      {"w", ByteStrings({"a", "bc"})},
                                      {"m", Floats({5})},
                                      {"z", ""}})}));
  dir_.Write("b", TfRecords({Example({{"w", ByteStrings({})},
                                      {"r", Int64s({})},
                                      {"v", Floats({3, 4})},
                                      {"n", Int64s({7})},
                                      {"m", ""}})}));
  const FileInfo info = Inspect({dir_ / "a", dir_ / "b"}).value();
  EXPECT_EQ(ToString(info.schema),
            "m: float32[-1], n: int64[], r: int64[-1], s: uint8[-1], v: "
            "float32[2], w: uint8[-1], w.lengths: int64[-1], z: uint8[-1]");
  for (const FilesOptions& options : {FilesOptions(), info.options}) {
    EXPECT_EQ(LoadAll(*Open({"a", "b"}, options)).cells,
              (std::vector<Strings>{{F32({5}), ""},
                                    {I64({-1}), I64({7})},
                                    {I64({1, 300}), ""},
                                    {"ab", ""},
                                    {F32({1, 2}), F32({3, 4})},
                                    {"abc", ""},
                                    {I64({1, 2}), ""},
                                    {"", ""}}));
  }
}

TEST_F(TfRecordTest, EveryEncodingOfAnExampleReadsAlike) {
  const std::string floats = Floats({1, 2});
  const std::string unknown =
      "\x78\x05\x7D"
      "abcd\x79"
      "abcdefgh" +
      Field(9, "x");
  const Strings examples = {
      Example({{"i", Int64s({1, -2})}, {"f", floats}}),
      // Unpacked, and mixed.
      Example({{"f", Field(2, "\x0D" + F32({1}) + Field(1, F32({2})))},
               {"i", Field(3, "\x08\x01\x08" + Varint(-2))}}),
      // The last entry wins, also across joined Examples.
      Example({{"i", Int64s({9})}, {"f", floats}}) +
          Example({{"i", Int64s({1, -2})}}),
      // Lists of one kind add up, and replace another kind.
      Example({{"i", floats + Int64s({1}) + Int64s({-2})},
               {"f", Floats({1}) + unknown + Floats({2})}}),
      // The value before the key.
      unknown +
          Field(1, unknown +
                       Field(1, Field(2, floats) + unknown + Field(1, "f"))) +
          Example({{"i", Field(3, unknown + Field(1, "\x01" + Varint(-2)))}})};
  dir_.Write("a", TfRecords(examples));
  for (const int64_t extent : {int64_t{2}, kVariable}) {
    const SourcePtr source =
        Open("a", {.features = {{"i", DType::kInt16, {extent}},
                                {"f", DType::kFloat32, {extent}}}});
    EXPECT_EQ(Column(source, "i"), Strings(5, Raw<int16_t>({1, -2})));
    EXPECT_EQ(Column(source, "f"), Strings(5, F32({1, 2})));
  }
}

TEST_F(TfRecordTest, DefaultsRenamingAndViews) {
  dir_.Write(
      "a",
      TfRecords(
          {Example({{"a/b", ByteStrings({"abcd"})}, {"n", Int64s({1, 2})}}),
           Example({{"a/b", ByteStrings({"ef", "gh"})}, {"n", ""}})}));
  const SourcePtr source =
      Open("a", {.features = {{"x", DType::kUint16, {1, 2}, "a/b"},
                              {.name = "n", .default_value = -1},
                              {"f", DType::kFloat32, {}, "absent", 0.5}}});
  EXPECT_EQ(ToString(source->schema()),
            "x: uint16[1,2], n: int64[2], f: float32[]");
  EXPECT_EQ(LoadAll(*source).cells,
            (std::vector<Strings>{{"abcd", "efgh"},
                                  {I64({1, 2}), I64({-1, -1})},
                                  {F32({0.5}), F32({0.5})}}));
}

TEST_F(TfRecordTest, RecordsThatDoNotFitAreBadRecords) {
  const std::pair<std::string, const char*> cases[] = {
      {Example({{"n", Int64s({255})}}), "OK"},
      {Example({{"n", Int64s({256})}}), "the value 256"},
      {Example({{"n", Int64s({-1})}}), "the value -1"},
      {Example({{"n", Int64s({1, 2})}}), "2 values"},
      {Example({{"n", Int64s({})}}), "0 values"},
      {Example({{"n", ByteStrings({"a"})}}), "stored as bytes"},
      {Example({{"m", Int64s({1})}}), "default_value"},
      {Example({{"n", Field(3, Field(1, "\x80"))}}), "not a valid Example"},
      {"\x0A\x7F", "not a valid Example"}};
  Strings payloads;
  for (const auto& [payload, error] : cases) payloads.push_back(payload);
  dir_.Write("a", TfRecords(payloads));
  const Loaded loaded =
      LoadAll(*Open("a", {.features = {{"n", DType::kUint8}}}));
  EXPECT_EQ(loaded.cells[0][0], "\xFF");
  for (size_t i = 0; i < payloads.size(); ++i) {
    EXPECT_THAT(ErrorOf(loaded.status[i]), Mentions(cases[i].second));
    EXPECT_EQ(absl::IsDataLoss(loaded.status[i]), i > 0);
  }
}

TEST_F(TfRecordTest, RefusesFeaturesThatTheRecordsCannotGive) {
  dir_.Write(
      "a", TfRecords({Example({{"label", Int64s({1})}, {"f", Floats({1})}})}));
  const auto error = [&](const FileFeature& feature) {
    return ErrorOf(TryOpen("a", {.features = {feature}}));
  };
  EXPECT_THAT(error({"lable"}), Mentions("a: ", "\"lable\"", "\"label\""));
  EXPECT_THAT(error({"lable", DType::kInt64}),
              Mentions("\"lable\"", "\"label\""));
  EXPECT_THAT(error({"label", DType::kFloat32}),
              Mentions("stored as int64", "cast"));
  EXPECT_THAT(error({"f", DType::kFloat64}),
              Mentions("stored as float", "cast"));
  EXPECT_THAT(error({"label", DType::kUint8, {}, "", 256}),
              Mentions("default 256"));
  EXPECT_THAT(error({"label", DType::kInt64, {kVariable}, "", 1}),
              Mentions("default_value"));
  EXPECT_THAT(error({.name = "label", .shape = {2}}), Mentions("no dtype"));
  EXPECT_THAT(error({.name = "f", .content = Content::kStringLengths}),
              Mentions("strings", "float"));
}

TEST_F(TfRecordTest, SequenceExamplesKeepTheirSteps) {
  dir_.Write(
      "a",
      TfRecords(
          {Example({{"x", Int64s({7})}},
                   {{"x", Steps({Floats({1, 2}), Floats({3, 4})})},
                    {"r", Steps({Int64s({1}), "", Int64s({2, 3})})},
                    {"s", Steps({ByteStrings({"a"}), ByteStrings({"bc"})})}}),
           Example({{"x", Int64s({8})}}, {{"x", ""}})}));
  const FileInfo info = Inspect(dir_ / "a").value();
  EXPECT_EQ(ToString(info.schema),
            "r: int64[-1], r.step_lengths: int64[-1], s: uint8[-1], s.lengths: "
            "int64[-1], x: int64[], x[]: float32[-1,2]");
  for (const FilesOptions& options : {FilesOptions(), info.options}) {
    EXPECT_EQ(LoadAll(*Open("a", options)).cells,
              (std::vector<Strings>{{I64({1, 2, 3}), ""},
                                    {I64({1, 0, 2}), ""},
                                    {"abc", ""},
                                    {I64({1, 2}), ""},
                                    {I64({7}), I64({8})},
                                    {F32({1, 2, 3, 4}), ""}}));
  }
  EXPECT_THAT(
      ErrorOf(
          LoadAll(
              *Open("a", {.features = {{"r", DType::kInt64, {kVariable, 3}}}}))
              .status[0]),
      Mentions("1 values in step 0"));
}

TEST_F(TfRecordTest, ManyKeys) {
  Entries entries;
  std::vector<Strings> expected;
  for (int i = 100; i < 200; ++i) {
    const std::string key = std::to_string(i) + std::string(i % 20, '_');
    entries.insert(entries.begin(), {key, Int64s({i})});
    expected.push_back({I64({i})});
  }
  dir_.Write("a", TfRecords({Example(entries)}));
  EXPECT_EQ(LoadAll(*Open("a")).cells, expected);
}

TEST_F(TfRecordTest, TheSampleReachesTheEndOfLargeData) {
  const std::string filler = ByteStrings({std::string(1 << 16, 'x')});
  const std::string early = TfRecords({Example({{"b", filler}})});
  const std::string late =
      TfRecords({Example({{"b", filler}, {"late", Int64s({1})}})});
  std::string file;
  for (int i = 0; i < 300; ++i) file += i < 290 ? early : late;
  dir_.Write("a", file);
  EXPECT_EQ(ToString(Open("a")->schema()), "b: uint8[-1], late: int64[-1]");
}

}  // namespace
}  // namespace isofeed
