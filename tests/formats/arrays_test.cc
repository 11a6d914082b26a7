#include "tests/formats/reading.h"
#include "tests/formats/writers.h"

namespace isofeed {
namespace {

using ArraysTest = FilesTest;

std::string I16(const std::vector<int16_t>& values) { return Raw(values); }

TEST_F(ArraysTest, NpyRowsAreTheSameInEveryLayout) {
  const Strings rows = {I16({0, 1, 2, 3}), I16({4, 5, 6, 7})};
  const std::string plain = rows[0] + rows[1];
  const Strings files = {
      Npy("'<i2'", "(2, 2, 2)", plain),
      Npy("'<i2'", "(2L, 2L, 2L)", plain, Order::kC, 2),
      Npy("'<i2'", "(2, 2, 2)", plain, Order::kC, 3),
      Npy("'<i2'", "(2, 2, 2)", I16({0, 4, 2, 6, 1, 5, 3, 7}), Order::kFortran),
      Npy("'>i2'", "(2, 2, 2)",
          I16({0, 0x400, 0x200, 0x600, 0x100, 0x500, 0x300, 0x700}),
          Order::kFortran),
      Deflate(Npy("'<i2'", "(2, 2, 2)", plain), kGzip),
      std::string("\0\0\x0B\3\0\0\0\2\0\0\0\2\0\0\0\2\0", 17) +
          plain.substr(0, 15)};
  for (const std::string& bytes : files) {
    dir_.Write("a", bytes);
    for (const FileIo& io : {FileIo(), kUnmapped}) {
      const SourcePtr source = Open("a", {.feature = "x", .io = io});
      EXPECT_EQ(ToString(source->schema()), "x: int16[2,2]");
      EXPECT_EQ(Column(source), rows) << testing::PrintToString(bytes);
    }
  }
}

TEST_F(ArraysTest, FortranRowsThatSpanFarAreGathered) {
  std::string data(200000, 'a');
  data[7] = 'x';
  data[100007] = 'y';
  dir_.Write("a", Npy("'|u1'", "(100000, 2)", data, Order::kFortran));
  EXPECT_EQ(Load(*Open("a", {.io = kUnmapped}), {7, 8}).cells[0],
            (Strings{"xy", "aa"}));
}

TEST_F(ArraysTest, ScalarsAndEmptyExtents) {
  dir_.Write("scalar", Npy("'<i2'", "()", I16({42})));
  EXPECT_EQ(Column(Open("scalar")), Strings{I16({42})});
  dir_.Write("no_rows", Npy("'<i2'", "(0, 3)", ""));
  EXPECT_EQ(Open("no_rows")->size(), 0);
  dir_.Write("no_columns", Npy("'<i2'", "(2, 0)", ""));
  EXPECT_EQ(Column(Open("no_columns")), (Strings{"", ""}));
}

TEST_F(ArraysTest, StructuredFieldsAreFeatures) {
  dir_.Write("a", Npy("[(('title', 'id'), '|u1'), ('', '|V1'), ('p', [('x', "
                      "'>i2')]), ('caf\xE9', '|S2', (2,))]",
                      "(2,)", "A_\1\2abcdB_\3\4efgh"));
  const SourcePtr source = Open("a");
  EXPECT_EQ(ToString(source->schema()),
            "id: uint8[], p.x: int16[], café: uint8[2,2]");
  EXPECT_EQ(
      LoadAll(*source).cells,
      (std::vector<Strings>{{"A", "B"}, {"\2\1", "\4\3"}, {"abcd", "efgh"}}));
  const SourcePtr chosen =
      Open("a", {.features = {{.name = "x", .key = "p.x"}}});
  EXPECT_EQ(Column(chosen), (Strings{"\2\1", "\4\3"}));
  EXPECT_THAT(ErrorOf(TryOpen("a", {.features = {{"y"}}})),
              Mentions("\"y\"", "p.x"));
  EXPECT_THAT(ErrorOf(TryOpen("a", {.features = {{"id", DType::kInt64}}})),
              Mentions("uint8", "int64", "cast"));
  EXPECT_THAT(ErrorOf(TryOpen("a", {.feature = "id"})),
              Mentions("a: ", "`feature`", "`features`"));
}

TEST_F(ArraysTest, OtherNumPyKindsKeepTheirBits) {
  for (const auto& [descr, schema] : {std::pair("'<c8'", "value: float32[2]"),
                                      {"'<U2'", "value: uint32[2]"},
                                      {"'<M8[ns]'", "value: int64[]"},
                                      {"'|S8'", "value: uint8[8]"}}) {
    dir_.Write("a", Npy(descr, "(1,)", "abcdefgh"));
    EXPECT_EQ(ToString(Open("a")->schema()), schema);
    EXPECT_EQ(Column(Open("a")), Strings{"abcdefgh"});
  }
}

TEST_F(ArraysTest, RefusesBadNpyFiles) {
  EXPECT_THAT(Refusal("a", Npy("'|O'", "(1,)", "pickle")),
              Mentions("a: ", "|O", "pickle"));
  EXPECT_THAT(Refusal("a", Npy("[('x', '|O8')]", "(1,)", "pickle")),
              Mentions("pickle"));
  EXPECT_THAT(Refusal("a", Npy("'<f16'", "(0,)", "")),
              Mentions("unsupported dtype", "<f16"));
  EXPECT_THAT(Refusal("a", Npy("'<i2'", "(3,)", "abcd")),
              Mentions("truncated", "6 bytes"));
  EXPECT_THAT(Refusal("a", Npy("'<i2'", "(1,)", "abcd")),
              Mentions("2 bytes", "4 follow"));
  EXPECT_THAT(Refusal("a", Npy("'<i8'", "(4611686018427387904, 4)", "")),
              Mentions("over 2^64"));
  EXPECT_THAT(Refusal("a", Npy("'<i8'", "(0, 4611686018427387904)", "")),
              Mentions("limit of 1 GiB"));
  EXPECT_THAT(Refusal("a", Npy("'<i2'", "(-1,)", "")), Mentions("header"));
  EXPECT_THAT(Refusal("a", Npy(std::string(5000, '['), "()", "")),
              Mentions("header"));
  EXPECT_THAT(
      Refusal("a", "\x93NUMPY\2" + std::string(1, '\0') + "\xFF\xFF\xFF\xFF{}"),
      Mentions("4294967295"));
  EXPECT_THAT(Refusal("a", Npy("'<i2'", "(0,)", "", Order::kC, 4)),
              Mentions("version 4"));
}

TEST_F(ArraysTest, RefusesBadIdxFiles) {
  const std::string idx("\0\0\x08\1\0\0\0\3abc", 11);
  dir_.Write("good", Deflate(idx, kGzip));
  EXPECT_EQ(Column(Open("good")), (Strings{"a", "b", "c"}));
  EXPECT_THAT(Refusal("a", idx.substr(0, 10)), Mentions("a: ", "truncated"));
  EXPECT_THAT(Refusal("a", idx + "d"), Mentions("4 follow"));
}

TEST_F(ArraysTest, NpzArraysAreFeatures) {
  const Entries members = {
      {"y.npy", Npy("'|u1'", "(2,)", "ab")},
      {"__MACOSX/._x.npy", "junk"},
      {"x.npy", Npy("'<i2'", "(2, 2)", I16({0, 2, 1, 3}), Order::kFortran)},
      {"s.npy", Npy("[('f', '|u1')]", "(2,)", "cd")}};
  for (const ZipStyle style :
       {ZipStyle::kStored, ZipStyle::kDeflated, ZipStyle::kZip64}) {
    dir_.Write("a", Zip(members, style));
    for (const FileIo& io : {FileIo(), kUnmapped}) {
      const SourcePtr source = Open("a", {.io = io});
      EXPECT_EQ(ToString(source->schema()),
                "s.f: uint8[], x: int16[2], y: uint8[]");
      EXPECT_EQ(LoadAll(*source).cells,
                (std::vector<Strings>{
                    {"c", "d"}, {I16({0, 1}), I16({2, 3})}, {"a", "b"}}));
    }
    EXPECT_EQ(Column(Open("a", {.features = {{.name = "f", .key = "s.f"}}})),
              (Strings{"c", "d"}));
  }
}

TEST_F(ArraysTest, NpzArraysThatDisagreeMustBeChosen) {
  EXPECT_THAT(Refusal("a", Zip({{"train.npy", Npy("'|u1'", "(2,)", "ab")},
                                {"test.npy", Npy("'|u1'", "(1,)", "c")}})),
              Mentions("train: 2", "test: 1", "`features`"));
  EXPECT_EQ(Column(Open("a", {.features = {{"test"}}})), Strings{"c"});
  EXPECT_THAT(ErrorOf(TryOpen("a", {.features = {{"val"}}})),
              Mentions("\"val\"", "test, train"));
  const FileInfo info = Inspect(dir_ / "a").value();
  EXPECT_EQ(info.records, 2);
  EXPECT_THAT(info.notes, testing::ElementsAre(Mentions("test", "1 rows")));
  EXPECT_EQ(Column(Open("a", info.options)), (Strings{"a", "b"}));
}

TEST_F(ArraysTest, RefusesBadNpzFiles) {
  const Entries members = {{"ok.npy", Npy("'|u1'", "(1,)", "a")},
                           {"o.npy", Npy("'|O'", "(1,)", "p")}};
  EXPECT_THAT(Refusal("a", Zip(members)), Mentions("o.npy", "pickle"));
  EXPECT_EQ(Column(Open("a", {.features = {{"ok"}}})), Strings{"a"});
  EXPECT_THAT(Refusal("a", Zip({{"a.txt", "x"}})), Mentions("no .npy members"));
  std::string zip = Zip({members[0]}, ZipStyle::kDeflated);
  EXPECT_THAT(Refusal("a", zip.substr(0, zip.size() - 9)),
              Mentions("a: ", "truncated"));
  EXPECT_THAT(Refusal("a", zip, {.io = {.max_decompressed_bytes = 50}}),
              Mentions("limit of 50"));
  zip[zip.find("PK\1\2") + 16] ^= 1;
  EXPECT_THAT(Refusal("a", zip), Mentions("ok.npy", "checksum"));
}

TEST_F(ArraysTest, FixedLengthRecordsAreTheirFeaturesInOrder) {
  FilesOptions options = {
      .format = FileFormat::kFixedLength,
      .features = {{"label", DType::kUint8}, {"x", DType::kInt16, {2}}},
      .header_bytes = 3};
  // It starts like gzip.
  dir_.Write("a",
             "\x1F\x8B\x08"
             "0abcd1efgh");
  dir_.Write("b.gz", Deflate("...2ijkl", kGzip));
  EXPECT_EQ(LoadAll(*Open({"a", "b.gz"}, options)).cells,
            (std::vector<Strings>{{"0", "1", "2"}, {"abcd", "efgh", "ijkl"}}));
  EXPECT_THAT(Refusal("a", "...0abcd1", options),
              Mentions("6 bytes", "5-byte records"));
  EXPECT_THAT(Refusal("a", "..", options), Mentions("header_bytes"));
  options.features[1].shape = {kVariable};
  EXPECT_THAT(Refusal("a", "...", options), Mentions("\"x\"", "fixed shape"));
  options.features.clear();
  EXPECT_THAT(Refusal("a", "...", options), Mentions("`features`"));
}

TEST_F(ArraysTest, ManyFilesAreOneSource) {
  dir_.Write("0.npy", Npy("'|u1'", "(2,)", "ab"));
  dir_.Write("1.npy", Npy("'<f8'", "(0,)", ""));
  dir_.Write("2.npy", Npy("'|u1'", "(1,)", "c"));
  dir_.Write("3.npy", Npy("'|u1'", "(2,)", "de"));
  const SourcePtr source = Open("*.npy");
  EXPECT_EQ(Load(*source, {4, 0, 2, 3, 1}).cells[0],
            (Strings{"e", "a", "c", "d", "b"}));
  const auto memory = source->Memory(0);
  ASSERT_EQ(memory.value().size(), 3);
  EXPECT_EQ(std::string(reinterpret_cast<const char*>((*memory)[2].data()),
                        (*memory)[2].size()),
            "de");
  EXPECT_EQ(Open("*.npy", {.io = kUnmapped})->Memory(0), std::nullopt);

  dir_.Write("4.npy", Npy("'<i2'", "(1,)", "ab"));
  EXPECT_THAT(ErrorOf(TryOpen("*.npy")),
              Mentions("4.npy", "int16", "0.npy", "uint8"));
}

}  // namespace
}  // namespace isofeed
