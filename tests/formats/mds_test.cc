#include "tests/formats/reading.h"
#include "tests/formats/writers.h"

namespace isofeed {
namespace {

using MdsTest = FilesTest;

std::string Texts(const Strings& texts) {
  std::vector<Strings> samples;
  for (const std::string& text : texts) samples.push_back({text});
  return Mds({{"text", "str"}}, samples);
}

std::string Pil(uint32_t width, uint32_t height, const std::string& mode,
                const std::string& pixels) {
  return Raw<uint32_t>({width, height, static_cast<uint32_t>(mode.size())}) +
         mode + pixels;
}

TEST_F(MdsTest, ReadsEachEncoding) {
  const std::string large(40000, 'b');
  // An array starts with its dtype, if that is not declared, and then with four
  // times its number of extents plus the logarithm of their width.
  dir_.Write("a", Mds({{"any", "ndarray"},
                       {"blob", "bytes"},
                       {"fixed", "ndarray:int8:1,2", 2},
                       {"half", "float16", 2},
                       {"id", "int", 8},
                       {"pil", "pil"},
                       {"real", "str_float"},
                       {"rows", "ndarray:uint8"}},
                      {{"\x11\4\1ab", "", "ab", "hf", "12345678",
                        Pil(1, 2, "RGB", "abcdef"), "0.5", "\x08\1\2ab"},
                       {"\x11\5" + Raw<uint16_t>({2}) + "abcd", large, "cd",
                        "HF", "87654321", Pil(1, 2, "RGB", "ABCDEF"), "-2",
                        "\x08\2\2abcd"}}));
  for (const FileIo& io : {FileIo(), kUnmapped}) {
    const SourcePtr source = Open("a", {.io = io});
    EXPECT_EQ(
        ToString(source->schema()),
        "any: int16[-1], blob: uint8[-1], fixed: int8[1,2], half: float16[], "
        "id: int64[], pil: uint8[2,1,3], real: float64[], rows: uint8[-1,2]");
    EXPECT_TRUE(LoadAll(*source).cells ==
                (std::vector<Strings>{{"ab", "abcd"},
                                      {"", large},
                                      {"ab", "cd"},
                                      {"hf", "HF"},
                                      {"12345678", "87654321"},
                                      {"abcdef", "ABCDEF"},
                                      {Raw<double>({0.5}), Raw<double>({-2})},
                                      {"ab", "abcd"}}));
  }
  EXPECT_EQ(
      ToString(
          Open("a",
               {.features = {{"tokens", DType::kUint16, {kVariable}, "blob"}}})
              ->schema()),
      "tokens: uint16[-1]");
  EXPECT_THAT(ErrorOf(TryOpen("a", {.features = {{"id", DType::kFloat64}}})),
              Mentions("stored as int64", "cast"));
  EXPECT_THAT(ErrorOf(TryOpen("a", {.features = {{"ID"}}})),
              Mentions("\"ID\"", "any, blob, fixed"));
}

TEST_F(MdsTest, ArraysOfManyShapesAreFlatAndComeWithTheirShapes) {
  dir_.Write("0", Mds({{"x", "pil"}}, {{Pil(2, 1, "L", "ab")}}));
  dir_.Write("1", Mds({{"x", "pil"}},
                      {{Pil(1, 2, "L", "cd")}, {Pil(1, 1, "RGB", "efg")}}));
  EXPECT_EQ(ToString(Open("1")->schema()), "x: uint8[-1], x.shape: int64[-1]");
  EXPECT_THAT(
      ErrorOf(LoadAll(*Open("*")).status[1]),
      Mentions("1: record 0", "uint8[2, 1, 1]", "shape -1", "\"x.shape\""));
  EXPECT_EQ(
      LoadAll(*Open("*", {.features = {{"x", DType::kUint8, {kVariable}},
                                       {"x.shape"}}}))
          .cells,
      (std::vector<Strings>{{"ab", "cd", "efg"},
                            {Raw<int64_t>({1, 2, 1}), Raw<int64_t>({2, 1, 1}),
                             Raw<int64_t>({1, 1, 3})}}));
}

TEST_F(MdsTest, OtherEncodingsAreRefusedByNameAndTheRestStillRead) {
  dir_.Write("a",
             Mds({{"object", "pkl"}, {"pages", "list[png]"}, {"text", "str"}},
                 {{"?", "??", "one"}}));
  EXPECT_THAT(Warnings("a"),
              Mentions("\"object\"", "\"pkl\"", "\"list[png]\""));
  EXPECT_EQ(Column(Open("a")), Strings{"one"});
  EXPECT_THAT(ErrorOf(TryOpen("a", {.features = {{"object"}}})),
              Mentions("a: ", "\"pkl\"", "other columns"));
  EXPECT_EQ(Warnings("a", {.features = {{"text"}}}), "");
}

TEST_F(MdsTest, ShardsMayDifferInTheirColumns) {
  dir_.Write("0", Texts({"one"}));
  dir_.Write("1", Mds({{"n", "uint8", 1}, {"text", "str"}}, {{"\5", "two"}}));
  EXPECT_THAT(Warnings("*"),
              Mentions("\"n\" is in only 1 of 2", "`default_value`"));
  EXPECT_EQ(LoadAll(*Open("*", {.features = {{.name = "n", .default_value = 9},
                                             {"text"}}}))
                .cells,
            (std::vector<Strings>{{"\x09", "\5"}, {"one", "two"}}));
  dir_.Write("2", Mds({{"text", "int", 8}}, {{"12345678"}}));
  EXPECT_THAT(ErrorOf(TryOpen("*", {.features = {{"text"}}})),
              Mentions("{int, str}"));
}

TEST_F(MdsTest, AnIndexChoosesTheShardsAndTheirOrder) {
  dir_.Write("d/0/b.mds", Texts({"b"}));
  dir_.Write("d/0/a.mds", Texts({"a"}));
  dir_.Write("d/0/index.json", MdsIndex({"b.mds", "a.mds"}));
  dir_.Write("d/0/notes.txt", "?");
  dir_.Write("d/1/c.mds.zstd", Zstd(Texts({"c"})));
  dir_.Write("d/1/d.mds.zstd", Zstd(Texts({"d"})));
  dir_.Write("d/1/d.mds", Texts({"d"}));
  dir_.Write("d/1/index.json", MdsIndex({"c.mds", "d.mds"}, ".zstd"));
  dir_.Write("d/2/index.json", MdsIndex({}));
  for (const Paths& paths :
       std::vector<Paths>{"d", "d/*", "d/*/index.json", {"d/0", "d/1"}}) {
    EXPECT_EQ(Column(Open(paths)), (Strings{"b", "a", "c", "d"}));
    EXPECT_EQ(Warnings(paths, {.format = FileFormat::kMds}), "");
  }
  EXPECT_EQ(Column(Open({"d/1", "d/0/a.mds"})), (Strings{"c", "d", "a"}));

  dir_.Write("d/index.json",
             MdsIndex({"1/c.mds", "1/d.mds", "0/a.mds"}, ".zstd"));
  EXPECT_EQ(Column(Open("d")), (Strings{"c", "d", "a"}));
  EXPECT_THAT(Warnings("d"), Mentions("left out 1 ", "d/0/b.mds"));
}

TEST_F(MdsTest, AnotherProgramsIndexIsText) {
  dir_.Write("index.json", "{\"shards\": 1}\n");
  EXPECT_EQ(Column(Open(".")), Strings{"{\"shards\": 1}"});
}

TEST_F(MdsTest, RefusesABrokenIndex) {
  dir_.Write("d/a.mds", Texts({"a"}));
  const auto refusal = [&](const std::string& index) {
    dir_.Write("d/index.json", index);
    return ErrorOf(TryOpen("d"));
  };
  EXPECT_THAT(refusal(MdsIndex({"a.mds"}).substr(0, 40)),
              Mentions("d/index.json: is truncated", "glob"));
  EXPECT_THAT(refusal(MdsIndex({"a.mds", "b.mds"})),
              Mentions("\"b.mds\", which is missing"));
  EXPECT_THAT(refusal(MdsIndex({"../a.mds"})), Mentions("outside its folder"));
  EXPECT_THAT(refusal(MdsIndex({})), Mentions("no shards"));
  EXPECT_EQ(Column(Open("d/*.mds")), Strings{"a"});
  dir_.Write("d/b.mds.br", "?");
  EXPECT_THAT(refusal(MdsIndex({"b.mds"}, ".br")),
              Mentions("b.mds.br", "decompress it to \"b.mds\""));
  dir_.Write("d/b.mds", Texts({"b"}));
  EXPECT_EQ(Column(Open("d/index.json")), Strings{"b"});
}

TEST_F(MdsTest, DamageIsAnErrorOfTheFileOrOfOneRecord) {
  const std::string whole = Texts({"one", "two"});
  for (size_t size = 4; size < whole.size(); ++size)
    EXPECT_THAT(Refusal("a.mds", whole.substr(0, size)),
                Mentions("a.mds: ", "truncated"))
        << size;
  EXPECT_THAT(
      Refusal("a.mds", std::string(whole).replace(0, 4, "\xFF\xFF\xFF\x3F")),
      Mentions("a.mds: ", "MDS shard"));
  EXPECT_THAT(Refusal("a.mds", std::string(whole).replace(8, 2, "\xFF\xFF")),
              Mentions("sample 1"));
  dir_.Write("a.mds", std::string(whole).replace(whole.size() - 14, 4,
                                                 "\xFF\xFF\xFF\xFF"));
  const Loaded loaded = LoadAll(*Open("a.mds"));
  EXPECT_EQ(loaded.cells[0], (Strings{"", "two"}));
  EXPECT_TRUE(absl::IsDataLoss(loaded.status[0]));
  EXPECT_THAT(ErrorOf(loaded.status[0]),
              Mentions("a.mds: record 0", "4294967299 bytes"));

  dir_.Write("b.mds", Mds({{"x", "ndarray:uint16"}},
                          {{"\4\3ab"}, {"\4\1ab"}, {"\xFF"}}));
  const Loaded arrays = LoadAll(*Open("b.mds"));
  EXPECT_EQ(arrays.cells[0], (Strings{"", "ab", ""}));
  EXPECT_THAT(ErrorOf(arrays.status[0]),
              Mentions("\"x\"", "shape that it claims"));
}

TEST_F(MdsTest, ACountThatLooksLikeZlibIsACount) {
  dir_.Write("a", Texts(Strings(0x178, "x")));
  EXPECT_EQ(Open("a")->size(), 0x178);
}

}  // namespace
}  // namespace isofeed
