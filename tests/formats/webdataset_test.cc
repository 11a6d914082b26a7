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
