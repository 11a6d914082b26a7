#include <cmath>
#include <limits>

#include "absl/strings/str_replace.h"
#include "tests/formats/reading.h"
#include "tests/formats/writers.h"
#include "tests/support/batches.h"
#include "tests/support/thresholds.h"

namespace isofeed {
namespace {

class JsonlTest : public FilesTest {
 protected:
  SourcePtr Fields(const std::string& text,
                   const std::vector<FileFeature>& features) const {
    dir_.Write("a.jsonl", text);
    return Open("a.jsonl", {.features = features});
  }

  // The cell of a line that holds only {"x": value}, or its error.
  std::string Cell(const std::string& value, FileFeature feature) const {
    feature.name = "x";
    const Loaded loaded =
        LoadAll(*Fields("{\"x\": " + value + "}\n{\"x\": null}", {feature}));
    EXPECT_TRUE(loaded.status[0].ok() || absl::IsDataLoss(loaded.status[0]));
    return loaded.status[0].ok() ? loaded.cells[0][0]
                                 : ErrorOf(loaded.status[0]);
  }

  // The feature that is inferred from a line for each value, or the error.
  std::string Inferred(const Strings& values) const {
    std::string text;
    for (const std::string& value : values) text += "{\"x\": " + value + "}\n";
    dir_.Write("a.jsonl", text);
    const auto source = TryOpen("a.jsonl", {.features = {{"x"}}});
    return source.ok() ? ToString((*source)->schema()) : ErrorOf(source);
  }
};

std::string Int(int64_t value) { return Raw<int64_t>({value}); }

constexpr char kTwoLines[] =
    R"({"id": 1, "text": "é\n\u00e9\ud83d\ude00", "meta": {"ok": true, "a": {"b": 0.5}}, "ids": [1, 2], "p.q": 3})"
    "\n"
    R"({"ids": [], "skip": [{"id": 9}], "meta": {"a": {"b": 2}, "ok": false}, "text": "", "\u0069d": -2, "p": {"q": 4}})"
    "\n";

TEST_F(JsonlTest, FieldsAreReadByDottedNameHoweverTheFileWasSaved) {
  const std::string clean = kTwoLines;
  const auto with_ends = [&](const char* end) {
    return absl::StrReplaceAll(clean, {{"\n", end}});
  };
  for (const std::string& text :
       Strings{clean, clean.substr(0, clean.size() - 1), with_ends("\r\n"),
               with_ends("\r"), with_ends(" \t\n\n \n"), "\xEF\xBB\xBF" + clean,
               absl::StrReplaceAll(clean, {{"\n{", "\n\xEF\xBB\xBF{"}}),
               "\n " + clean, Zstd(clean), Xz(clean)}) {
    dir_.Write("a.jsonl", text);
    for (const FileIo& io : {FileIo(), kUnmapped}) {
      const SourcePtr source =
          Open("a.jsonl", {.features = {{"id"},
                                        {"text"},
                                        {"meta.ok"},
                                        {.name = "b", .key = "meta.a.b"},
                                        {"ids"},
                                        {"p.q"},
                                        {"small", DType::kInt8, {}, "id"}},
                           .io = io});
      EXPECT_EQ(ToString(source->schema()),
                "id: int64[], text: uint8[-1], meta.ok: bool[], b: float64[], "
                "ids: int64[-1], p.q: int64[], small: int8[]");
      EXPECT_EQ(LoadAll(*source).cells,
                (std::vector<Strings>{{Int(1), Int(-2)},
                                      {"é\né😀", ""},
                                      {"\1", std::string(1, '\0')},
                                      {Raw<double>({0.5}), Raw<double>({2})},
                                      {Int(1) + Int(2), ""},
                                      {Int(3), Int(4)},
                                      {"\1", "\xFE"}}))
          << text;
    }
  }
  EXPECT_EQ(ToString(Open("a.jsonl")->schema()), "value: uint8[-1]");
}

TEST_F(JsonlTest, TheDtypeIsTheWidestThatAnyLineNeeds) {
  EXPECT_EQ(Inferred({"1", "null", "-2"}), "x: int64[]");
  EXPECT_EQ(Inferred({"1", "2", "0.5"}), "x: float64[]");
  EXPECT_EQ(Inferred({"1", "18446744073709551615"}), "x: uint64[]");
  EXPECT_EQ(Inferred({"1", "NaN"}), "x: float64[]");
  EXPECT_EQ(Inferred({"[]", "[]", "[1]", "[1, 2.5]"}), "x: float64[-1]");
  EXPECT_EQ(Inferred({"[[1, 2]]", "[[1, 2], [3, 4]]"}), "x: int64[-1,2]");
  EXPECT_EQ(Inferred({"[true]"}), "x: bool[-1]");
  EXPECT_EQ(Inferred({"\"N/A\"", "1", "2"}), "x: int64[]");
  EXPECT_THAT(Inferred({"null", "[]"}),
              Mentions("a.jsonl: ", "always null", "`dtype`"));
  EXPECT_THAT(Inferred({"{\"y\": 1}"}), Mentions("is an object"));
  EXPECT_THAT(Inferred({"[\"a\"]"}),
              Mentions("a list of strings", "STRING_LENGTHS"));
  EXPECT_THAT(Inferred({"[[1], [2, 3]]"}), Mentions("different lengths"));
  EXPECT_THAT(Inferred({std::string(5000, '[') + std::string(5000, ']')}),
              Mentions("64 deep"));
}

TEST_F(JsonlTest, TheLastLineOfTheLastFileCountsToo) {
  const TinyThresholds stored;
  std::string integers;
  for (int i = 0; i < 3000; ++i) integers += "{\"x\": 1}\n";
  dir_.Write("0.jsonl", integers);
  dir_.Write("1.jsonl", integers + "{\"x\": 0.5}");
  for (int opening = 0; opening < 2; ++opening) {
    const Dataset data =
        Files(dir_ / "*.jsonl",
              {.features = {{"x"}}, .io = {.cache_dir = cache_.path()}});
    EXPECT_EQ(Drain(data.Skip(6000).Batch(1))[0].rows[0].cells[0],
              Raw<double>({0.5}));
  }
}

TEST_F(JsonlTest, NoNumberChangesInSilence) {
  EXPECT_EQ(Cell("3.0", {"", DType::kInt16}), Raw<int16_t>({3}));
  EXPECT_EQ(Cell("0.1", {"", DType::kFloat32}), Raw<float>({0.1F}));
  EXPECT_EQ(Cell("-9223372036854775808", {}), Int(INT64_MIN));
  EXPECT_EQ(Cell("18446744073709551615", {}), Raw<uint64_t>({UINT64_MAX}));
  EXPECT_EQ(Cell("[-Infinity, Infinity ]", {}),
            Raw<double>({-HUGE_VAL, HUGE_VAL}));
  EXPECT_EQ(Cell("NaN", {}),
            Raw<double>({std::numeric_limits<double>::quiet_NaN()}));
  EXPECT_EQ(Cell("1", {"", DType::kBool}), "\1");
  EXPECT_THAT(Cell("3.5", {"", DType::kInt64}),
              Mentions("line 1", "3.5", "FLOAT64"));
  EXPECT_THAT(Cell("300", {"", DType::kUint8}), Mentions("300", "INT64"));
  EXPECT_THAT(Cell("-1", {"", DType::kUint64}), Mentions("-1"));
  EXPECT_THAT(Cell("9223372036854775808", {"", DType::kInt64}),
              Mentions("UINT64"));
  EXPECT_THAT(Cell("9007199254740993", {"", DType::kFloat64}),
              Mentions("9007199254740993"));
  EXPECT_THAT(Cell("1e300", {"", DType::kFloat32}), Mentions("FLOAT64"));
  EXPECT_THAT(Cell("18446744073709551616", {"", DType::kUint64}),
              Mentions("64 bits"));
  EXPECT_THAT(Cell("true", {"", DType::kInt64}), Mentions("true or false"));
  EXPECT_THAT(Cell("65", {"", DType::kUint8, {kVariable}}),
              Mentions("a number"));
  EXPECT_THAT(Cell("\"7\"", {"", DType::kUint8}),
              Mentions("`content: NUMBER`"));
  EXPECT_EQ(Cell("\"7\"", {.dtype = DType::kUint8,
                           .content = FileFeature::Content::kNumber}),
            "\7");
}

TEST_F(JsonlTest, ListsMustFitTheShape) {
  const FileFeature square = {"", DType::kUint8, {2, 2}};
  EXPECT_EQ(Cell("[[1, 2], [3, 4]]", square), "\1\2\3\4");
  EXPECT_EQ(Cell("[1, 2, 3, 4]", square), "\1\2\3\4");
  EXPECT_EQ(Cell("[[1], [2]]", {"", DType::kUint8, {kVariable}}), "\1\2");
  EXPECT_THAT(Cell("[[1, 2, 3, 4]]", square), Mentions("[1, 4]"));
  EXPECT_THAT(Cell("[1, 2, 3]", square), Mentions("3 values"));
  for (const char* ragged :
       {"[[1, 2], 3, 4]", "[1, 2, [3, 4]]", "[[], [1, 2, 3, 4]]"})
    EXPECT_THAT(Cell(ragged, square), Mentions("different lengths")) << ragged;
  EXPECT_THAT(Cell("[1, null, 3, 4]", square), Mentions("a null"));
}

TEST_F(JsonlTest, ListsOfStringsAreJoinedIfTheirLengthsAreRead) {
  const Loaded loaded =
      LoadAll(*Fields("{\"x\": [\"ab\", \"\", \"\\n\"]}\n{\"x\": []}\n{\"x\": "
                      "[\"c\"]}\n{\"x\": [\"a\", 1]}\n{\"x\": [1]}",
                      {{"x"},
                       {.name = "n",
                        .key = "x",
                        .content = FileFeature::Content::kStringLengths}}));
  EXPECT_EQ(loaded.cells, (std::vector<Strings>{
                              {"ab\n", "", "c", "", ""},
                              {Int(2) + Int(0) + Int(1), "", Int(1), "", ""}}));
  EXPECT_THAT(ErrorOf(loaded.status[3]), Mentions("among other values"));
  EXPECT_THAT(ErrorOf(loaded.status[4]), Mentions("a list of numbers"));
  EXPECT_THAT(Cell("[\"a\"]", {"", DType::kUint8, {kVariable}}),
              Mentions("STRING_LENGTHS"));
}

TEST_F(JsonlTest, ANullOrMissingFieldTakesTheDefault) {
  const std::string text =
      "{\"a\": {\"n\": 1}, \"s\": \"x\"}\n{\"a\": null, \"s\": null}\n{\"a\": "
      "{\"n\": null}}";
  const Loaded bare = LoadAll(*Fields(text, {{"a.n"}}));
  EXPECT_OK(bare.status[0]);
  EXPECT_THAT(ErrorOf(bare.status[1]),
              Mentions("a.jsonl: line 2", "missing", "`default_value`"));
  EXPECT_TRUE(absl::IsDataLoss(bare.status[2]));
  EXPECT_EQ(LoadAll(*Fields(text, {{.name = "a.n", .default_value = -1},
                                   {"s"},
                                   {"none", DType::kInt64, {}, "", 5}}))
                .cells,
            (std::vector<Strings>{{Int(1), Int(-1), Int(-1)},
                                  {"x", "", ""},
                                  {Int(5), Int(5), Int(5)}}));
}

TEST_F(JsonlTest, ABadLineIsOneBadRecordThatNamesItsLine) {
  for (const char* bad : {R"({"x": 1, "y": "cut)",
                          R"({"x": 1, )",
                          R"({"x": 1)",
                          R"({"x": 1,})",
                          R"({"x": 1},)",
                          R"({"x": 1}{"x": 2})",
                          R"({"x": 1}})",
                          R"({"x": 1 "y": 2})",
                          R"({"x": 01})",
                          R"({"x": 1x})",
                          R"({"x": nul})",
                          R"({"x": })",
                          R"({"x": 1, "y": [})",
                          R"({"x": 1, "y": {"z": 1})",
                          "{'x': 1}",
                          "{x: 1}",
                          "[1]",
                          "1",
                          "a title",
                          "{\"x\": 1, \"y\": \"\xE9\"}",
                          "{\"x\": 1, \"y\": \"\t\"}"}) {
    dir_.Write("a.jsonl",
               std::string("\n{\"x\": 7}\r\n\r\n \n") + bad + "\n{\"x\": 8}");
    for (const FileIo& io : {FileIo(), kUnmapped}) {
      const SourcePtr source = Open("a.jsonl", {.features = {{"x"}}, .io = io});
      const Loaded loaded = LoadAll(*source);
      EXPECT_EQ(loaded.cells[0], (Strings{Int(7), "", Int(8)})) << bad;
      EXPECT_TRUE(absl::IsDataLoss(loaded.status[1])) << bad;
      EXPECT_THAT(ErrorOf(loaded.status[1]), Mentions("a.jsonl: line 5: "));
      EXPECT_EQ(source->stored()->Locate(0), "a.jsonl: line 2");
      EXPECT_EQ(source->stored()->Locate(2), "a.jsonl: line 6");
    }
  }
}

TEST_F(JsonlTest, OnlyWantedFieldsAreConverted) {
  const std::string line =
      R"({"x": 0, "big": 123456789012345678901234567890, "half": "\ud83d", "x": 1, "deep": )" +
      std::string(5000, '[') + std::string(5000, ']') + "}";
  EXPECT_EQ(Column(Fields(line, {{"x"}})), Strings{Int(1)});
  const Dataset both = Files(dir_ / "a.jsonl", {.features = {{"x"}, {"half"}}});
  EXPECT_THAT(FailureOf(both.Batch(1)), Mentions("surrogate"));
  EXPECT_EQ(ValuesOf(Drain(both.Select({"x"}).Batch(1))),
            std::vector<int64_t>{1});
}

TEST_F(JsonlTest, AStarStandsForAllFieldsThatABatchCanHold) {
  dir_.Write("a.jsonl", std::string(kTwoLines) + R"({"id": 3, "tags": ["a"]})");
  const FileInfo info =
      *Inspect(dir_ / "a.jsonl", {.features = {{"*"}, {"id", DType::kInt8}}});
  EXPECT_EQ(ToString(info.schema),
            "ids: int64[-1], meta.a.b: float64[-1], meta.ok: bool[-1], p.q: "
            "int64[-1], tags: uint8[-1], tags.lengths: int64[-1], text: "
            "uint8[-1], id: int8[]");
  EXPECT_THAT(info.notes, testing::ElementsAre(Mentions("{\"skip\"}")));
  EXPECT_EQ(Column(Open("a.jsonl", info.options), "p.q"),
            (Strings{Int(3), Int(4), ""}));
}

TEST_F(JsonlTest, RefusesWhatItCannotRead) {
  const auto refusal = [&](const std::string& text,
                           const FileFeature& feature) {
    return Refusal("a.jsonl", text,
                   {.format = FileFormat::kJsonl, .features = {feature}});
  };
  const std::string line = R"({"Text": "a", "m": {"n": 1}})";
  for (const FileFeature& feature :
       {FileFeature{"text"}, FileFeature{"text", DType::kUint8, {kVariable}}})
    EXPECT_THAT(refusal(line, feature),
                Mentions("a.jsonl: ", "\"text\"", R"({"Text", "m", "m.n"})"));
  EXPECT_THAT(refusal("[" + line + "]", {"Text"}),
              Mentions("JSON array", "jq"));
  EXPECT_THAT(refusal("[\n" + line + ",\n" + line + "\n]", {"Text"}),
              Mentions("JSON array"));
  EXPECT_THAT(refusal("{\n \"x\": 1\n}", {"x"}), Mentions("several lines"));
  EXPECT_THAT(refusal("x,y\n1,2", {"x"}),
              Mentions("line 1", "\"x,y\" is not a valid JSON object"));
  EXPECT_THAT(refusal(std::string("{\0}\0", 4), {"x"}), Mentions("UTF-16"));
  EXPECT_THAT(refusal(line, {"m.n", DType::kFloat16}),
              Mentions("FLOAT32", "cast"));
  EXPECT_THAT(refusal(line, {.name = "Text",
                             .content = FileFeature::Content::kStepLengths}),
              Mentions("STEP_LENGTHS"));
  EXPECT_THAT(Refusal("a.json", line, {.features = {{"Text"}}}),
              Mentions("`format`", "JSONL"));
  EXPECT_EQ(Column(Open("a.json", {.format = FileFormat::kJsonl,
                                   .features = {{"Text"}}})),
            Strings{"a"});
}

}  // namespace
}  // namespace isofeed
