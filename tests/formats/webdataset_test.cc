#include <algorithm>

#include "tests/formats/reading.h"
#include "tests/formats/writers.h"

namespace isofeed {
namespace {

using WebDatasetTest = FilesTest;

std::string Class(int64_t label) { return Raw<int64_t>({label}); }

std::string Pax(const std::string& record) {
  return std::to_string(record.size() + 4) + " " + record + "\n";
}

TEST_F(WebDatasetTest, AdjacentMembersWithOneKeyAreASample) {
  const std::string tar = TarEntry("d.v1/", "", '5') +
                          TarEntry("link.txt", "", '2') +
                          Tar({{"__meta__/x.txt", "?"},
                               {"d.v1/a.cls", "3\n"},
                               {"d.v1/._a.txt", "?"},
                               {"d.v1/a.SEG.txt", "one"},
                               {"README", "?"},
                               {"d.v1/b.cls", "-4"}});
  dir_.Write("0", tar);
  dir_.Write("1.tar", kTarEnd);
  dir_.Write(
      "2",
      Deflate(Tar({{"d.v1/b.seg.txt", "three"}, {"d.v1/b.cls", "5"}}), kGzip));
  for (const FileIo& io : {FileIo(), kUnmapped}) {
    const SourcePtr source = Open("*", {.io = io});
    EXPECT_EQ(ToString(source->schema()), "cls: int64[], seg.txt: uint8[-1]");
    EXPECT_EQ(LoadAll(*source).cells,
              (std::vector<Strings>{{Class(3), Class(-4), Class(5)},
                                    {"one", "", "three"}}));
    EXPECT_EQ(LengthsOf(source, 1), (std::vector<uint32_t>{3, 0, 5}));
    EXPECT_EQ(Column(Open("*", {.features = {{"__key__"}}, .io = io})),
              (Strings{"d.v1/a", "d.v1/b", "d.v1/b"}));
  }
}

TEST_F(WebDatasetTest, ExtensionHeadersAndJoinedArchives) {
  const std::string long_key(150, 'k');
  dir_.Write(
      "a",
      TarEntry("././@LongLink", long_key + ".txt" + '\0', 'L') +
          TarEntry("cut", "a") + TarEntry("g", Pax("comment=hello"), 'g') +
          TarEntry("x", Pax("path=é/b.txt") + Pax("size=00002"), 'x') +
          TarEntry("cut", "bb", '0', "0") + kTarEnd +
          TarEntry("c.txt", "ccc", '0', "\x80" + std::string(10, '\0') + "\3") +
          kTarEnd);
  EXPECT_EQ(LoadAll(*Open("a", {.features = {{"__key__"}, {"txt"}}})).cells,
            (std::vector<Strings>{{long_key, "é/b", "c"}, {"a", "bb", "ccc"}}));
}

TEST_F(WebDatasetTest, FieldsAreDecodedOnRequest) {
  const std::string gzip = Deflate("text", kGzip);
  dir_.Write(
      "a", Tar({{"a.txt.gz", gzip},
                {"a.npy", Npy("'<i2'", "(1, 2)", "abcd")},
                {"a.cls", "7"},
                {"b.txt.gz", "junk"},
                {"b.npy", Npy("'<i2'", "(2, 1)", "abcd")},
                {"c.npy", Npy("'<i2'", "(2, 2)", "abcdefgh", Order::kFortran)},
                {"c.cls", "cat"}}));
  EXPECT_EQ(ToString(Open("a")->schema()),
            "cls: int64[-1], npy: uint8[-1], txt.gz: uint8[-1]");
  const auto load = [&](const FileFeature& feature) {
    return LoadAll(*Open("a", {.features = {feature}}));
  };
  EXPECT_EQ(load({"txt.gz"}).cells[0][0], gzip);
  EXPECT_EQ(load({"txt"}).cells[0][0], "text");
  EXPECT_TRUE(absl::IsDataLoss(load({"txt"}).status[1]));
  const Loaded arrays = load({"npy", DType::kInt16, {kVariable, 2}});
  EXPECT_EQ(arrays.cells[0], (Strings{"abcd", "", ""}));
  EXPECT_THAT(ErrorOf(arrays.status[1]),
              Mentions("a: record 1 at offset 3072", "int16[1]"));
  EXPECT_THAT(ErrorOf(arrays.status[2]), Mentions("C order"));
  const Loaded labels =
      load({.name = "label", .key = "cls", .default_value = -1});
  EXPECT_EQ(labels.cells[0], (Strings{Class(7), Class(-1), ""}));
  EXPECT_THAT(ErrorOf(labels.status[2]), Mentions("\"cat\"", "UINT8"));
  EXPECT_EQ(load({"cls", DType::kUint8, {kVariable}}).cells[0],
            (Strings{"7", "", "cat"}));
  EXPECT_THAT(ErrorOf(TryOpen("a", {.features = {{"jpg"}}})),
              Mentions("\"jpg\"", "cls, npy, txt.gz"));
}

TEST_F(WebDatasetTest, WarnsOfAnArchiveThatIsNotSorted) {
  Entries members = {{"0.src", "a"},
                     {"1.src", "b"},
                     {"2.src", "c"},
                     {"0.tgt", "A"},
                     {"1.tgt", "B"}};
  dir_.Write("a.tar", Tar(members));
  EXPECT_THAT(Warnings("a.tar"),
              Mentions("a.tar: 2 of 5 samples", "src 3, tgt 2", "--sort=name"));
  EXPECT_EQ(ToString(Open("a.tar")->schema()),
            "src: uint8[-1], tgt: uint8[-1]");
  EXPECT_THAT(Inspect(dir_ / "a.tar")->notes,
              testing::ElementsAre(Mentions("2 of 5")));
  std::ranges::sort(members);
  dir_.Write("sorted.tar", Tar(members));
  EXPECT_EQ(Warnings("sorted.tar"), "");
  EXPECT_EQ(Column(Open("sorted.tar"), "tgt"), (Strings{"A", "B", ""}));
  // Joined archives may use the same keys.
  dir_.Write("twice.tar", Tar(members) + Tar(members));
  EXPECT_EQ(Warnings("twice.tar"), "");
}

TEST_F(WebDatasetTest, AnyFieldCanBeReadAsANumber) {
  dir_.Write("a", Tar({{"07.id", "12\n"},
                       {"07.score.gz", Deflate("0.25", kGzip)},
                       {"07.cls", "1"},
                       {"08.id", " -3"},
                       {"08.score", "1e3"},
                       {"08.cls", "2"},
                       {"09.id", "1.5"},
                       {"09.cls", "x"}}));
  const auto load = [&](FileFeature feature) {
    feature.content = FileFeature::Content::kNumber;
    return LoadAll(*Open("a", {.features = {feature}}));
  };
  const Loaded ids = load({"id"});
  EXPECT_EQ(ids.cells[0], (Strings{Class(12), Class(-3), ""}));
  EXPECT_THAT(ErrorOf(ids.status[2]),
              Mentions("a: record 2", "1.5", "FLOAT64"));
  EXPECT_EQ(load({"id", DType::kFloat64}).cells[0][2], Raw<double>({1.5}));
  EXPECT_THAT(ErrorOf(load({"id", DType::kUint64}).status[1]),
              Mentions("-3", "INT64"));
  EXPECT_EQ(
      load({"score", DType::kFloat32, {}, "", -1}).cells[0],
      (Strings{Raw<float>({0.25}), Raw<float>({1000}), Raw<float>({-1})}));
  EXPECT_EQ(load({"__key__"}).cells[0],
            (Strings{Class(7), Class(8), Class(9)}));
  EXPECT_THAT(ErrorOf(TryOpen("a", {.features = {{"cls", DType::kFloat32}}})),
              Mentions("`content: NUMBER`"));
  const Loaded classes = load({"cls", DType::kFloat32});
  EXPECT_EQ(classes.cells[0][1], Raw<float>({2}));
  EXPECT_THAT(ErrorOf(classes.status[2]), Mentions("\"x\", not a number"));
}

TEST_F(WebDatasetTest, AFeatureTakesTheFirstOfSeveralFields) {
  dir_.Write("0", Tar({{"a.png", "png"},
                       {"b.png", "no"},
                       {"b.JPG", "jpeg"},
                       {"c.txt", "?"}}));
  dir_.Write("1", Tar({{"d.jpeg", "third"}}));
  for (const FileIo& io : {FileIo(), kUnmapped}) {
    const SourcePtr source =
        Open("*", {.features = {{.name = "image", .key = "jpg;png;webp;jpeg"}},
                   .io = io});
    EXPECT_EQ(Column(source), (Strings{"png", "jpeg", "", "third"}));
    EXPECT_EQ(LengthsOf(source, 0), (std::vector<uint32_t>{3, 4, 0, 5}));
  }
  EXPECT_THAT(ErrorOf(TryOpen(
                  "*", {.features = {{.name = "image", .key = "gif;bmp"}}})),
              Mentions("\"gif;bmp\"", "jpeg, jpg, png, txt"));
  dir_.Write("2", Tar({{"a.cls", "1"}, {"b.cls2", "2"}}));
  EXPECT_EQ(ToString(Open("2", {.features = {{.name = "y", .key = "cls;cls2"}}})
                         ->schema()),
            "y: int64[]");
}

TEST_F(WebDatasetTest, MembersMayHaveAnyCompression) {
  dir_.Write("a", Tar({{"a.txt.zst", Zstd("one")},
                       {"b.txt.xz", Xz("two")},
                       {"c.txt.zstd", Zstd("th") + Zstd("ree")},
                       {"d.txt", "four"},
                       {"e.txt.zst", Zstd("cut").substr(0, 10)},
                       {"f.txt.xz", Xz(std::string(999, 'a'))}}));
  const Loaded loaded = LoadAll(*Open(
      "a", {.features = {{"txt"}}, .io = {.max_decompressed_bytes = 99}}));
  EXPECT_EQ(loaded.cells[0], (Strings{"one", "two", "three", "four", "", ""}));
  EXPECT_THAT(ErrorOf(loaded.status[4]), Mentions("record 4", "truncated"));
  EXPECT_THAT(ErrorOf(loaded.status[5]), Mentions("max_decompressed_bytes"));
  EXPECT_TRUE(absl::IsDataLoss(loaded.status[5]));
}

TEST_F(WebDatasetTest, RefusesBrokenArchives) {
  std::string tar = Tar({{"a.txt", "a"}, {"b.txt", "b"}});
  for (const size_t size : {512, 600, 1024, 1100, 2048})
    EXPECT_THAT(Refusal("a", tar.substr(0, size)), Mentions("a: ", "truncated"))
        << size;
  tar[1024] = 'c';
  EXPECT_THAT(Refusal("a", tar), Mentions("offset 1024", "checksum"));
  EXPECT_THAT(Refusal("a", Tar({{"a.txt", "a"}, {"a.TXT", "b"}})),
              Mentions("\"a\"", "\"txt\"", "again"));
  EXPECT_THAT(Refusal("a", TarEntry("a.txt", "", '0', "77777777777") + kTarEnd),
              Mentions("8589934591 bytes"));
  EXPECT_THAT(Refusal("a", TarEntry("a.txt", "", '0', "9") + kTarEnd),
              Mentions("size"));
  EXPECT_THAT(Refusal("a", TarEntry("a.txt", "", 'S') + kTarEnd),
              Mentions("sparse"));
  EXPECT_THAT(Refusal("a", TarEntry("x", "99 path=a\n", 'x') + kTarEnd),
              Mentions("pax"));
}

}  // namespace
}  // namespace isofeed
