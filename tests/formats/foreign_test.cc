// What must not be read as bare tokens, records or lines, and what must.

#include <tuple>

#include "absl/strings/escaping.h"
#include "tests/formats/reading.h"
#include "tests/formats/writers.h"

namespace isofeed {
namespace {

class ForeignTest : public FilesTest {
 protected:
  std::string AsTokens(const Paths& paths, DType dtype = DType::kUint16) const {
    return ErrorOf(TryTokens(paths, {.length = 1, .dtype = dtype}));
  }

  void ExpectRefused(const std::string& name, const std::string& bytes,
                     const std::string& cause) const {
    const auto named = Mentions(name + ": ", cause);
    EXPECT_THAT(Refusal(name, bytes, {.format = FileFormat::kLines}), named);
    EXPECT_THAT(Refusal(name, bytes,
                        {.format = FileFormat::kFixedLength,
                         .features = {{"x", DType::kUint8}}}),
                named);
    EXPECT_THAT(ErrorOf(TryTokens(name, {.length = 1})), named);
    EXPECT_THAT(AsTokens(name, DType::kUint8), named);
    EXPECT_THAT(ErrorOf(TryOpen(name)), testing::Not(Mentions("`dtype`")));
  }
};

const std::string kArrowStreamStart = absl::HexStringToBytes(
    "ffffffff780000001000000000000a000c000600050008000a000000000104000c000000");

TEST_F(ForeignTest, AStartBeyondChanceIsRefusedUnderAnyName) {
  std::vector<std::pair<std::string, std::string>> files = {
      {kArrowStreamStart, "Arrow"},
      {std::string("ARROW1\0\0", 8), "Arrow"},
      {"PAR1\x15\4\x15\2", "Parquet"},
      {absl::HexStringToBytes("83af70d10d884a3f0000000000000000"),
       "ArrayRecord"},
      {"\x89HDF\r\n\x1A\n", "HDF5"},
      {Mds({{"t", "bytes"}}, {{"ab"}}), "MDS"},
      {Mds({{"t", "bytes"}}, std::vector<Strings>(3000, {"ab"})), "MDS"},
      {"version https://git-lfs.github.com/spec/v1", "git lfs"}};
  for (const char level : {'1', '5', '9'})
    files.emplace_back(std::string("BZh") + level + "1AY&SY", "bzip2");
  for (const auto& [bytes, cause] : files) {
    ExpectRefused("a.bin", bytes, cause);
    ExpectRefused("a.bin.zst", Zstd(bytes), cause);
  }
}

TEST_F(ForeignTest, AShortMarkNeedsItsName) {
  for (const auto& [name, mark, cause] :
       std::vector<std::tuple<std::string, std::string, std::string>>{
           {"a.lz4", "\x04\x22\x4D\x18", "LZ4"},
           {"a.parquet", "PAR1", "Parquet"},
           {"a.feather", "FEA1", "Arrow"},
           {"a.arrow", "\xFF\xFF\xFF\xFF", "Arrow"},
           {"a.bz2", "BZh1", "bzip2"},
           {"a.pt", "PK\3\4", "PyTorch"},
           {"a.zip", "PK\3\4", "archive"},
           {"meta.pkl", "\x80\4", "pickle"},
           {"a.JPG", "\xFF\xD8\xFF\xE0", "image"}}) {
    ExpectRefused(name, mark, cause);
    dir_.Write("a.bin", mark);
    EXPECT_EQ(AsTokens("a.bin"), "OK") << name;
  }
}

TEST_F(ForeignTest, TokensMayStartLikeAnything) {
  Rng random(1);
  for (const std::string& start :
       Strings{"\x1F\x8B\x08", "\x78\x9C", "\x28\xB5\x2F\xFD",
               "\x50\x2A\x4D\x18", "\xFF\xFE", "\xFE\xFF", "BZh9", "PAR1\x15",
               Raw<uint32_t>({20240520}), Raw<uint32_t>({20240522, 1}),
               Raw<int32_t>({-1, 120, 16}), Raw<int32_t>({-1, -1, -1}),
               Raw<uint32_t>({2, 100, 200, 300})}) {
    for (int trial = 0; trial < 8; ++trial) {
      std::string bytes = start;
      while (bytes.size() < 2048) bytes += static_cast<char>(random.Below(256));
      dir_.Write("a.bin", bytes);
      EXPECT_TRUE(Column(OpenTokens(
                      "a.bin", {.length = 1024, .dtype = DType::kUint16})) ==
                  Strings{bytes});
    }
  }
  // These rise as the offsets of an MDS shard do.
  std::vector<uint32_t> rising = {5000};
  while (rising.size() < 6000) rising.push_back(20100 + rising.size());
  dir_.Write("a.bin", Raw(rising));
  EXPECT_EQ(AsTokens("a.bin", DType::kUint32), "OK");
}

TEST_F(ForeignTest, CompressedTokensMustSaySoInTheirName) {
  for (const auto& [bytes, extension] :
       Entries{{Deflate("abcd", kGzip), ".gz"},
               {Deflate("abcd", kZlib), ".zlib"},
               {Zstd("abcd"), ".zst"},
               {Xz("abcd"), ".xz"}}) {
    dir_.Write("a.bin", bytes);
    EXPECT_THAT(AsTokens("a.bin", DType::kUint8),
                Mentions("a.bin: is compressed", "add " + extension));
    dir_.Write("a.bin" + extension, bytes);
    EXPECT_EQ(Column(OpenTokens("a.bin" + extension,
                                {.length = 2, .dtype = DType::kUint16})),
              Strings{"abcd"});
  }
}

TEST_F(ForeignTest, SideFilesAreNotTokens) {
  const std::string tokens = Raw<uint16_t>({1, 2});
  int count = 0;
  for (const auto& [name, bytes] :
       Entries{{"0.ds.index", Raw<uint64_t>({2})},
               {"0.ds.loss", "\1\1"},
               {"0.ds.metadata", "gpt2|2\n2\n"},
               {"0.csv.gz", Deflate("0,2,doc\n", kGzip)},
               {"meta.json", "{}"},
               {"README", "hi"}}) {
    const std::string folder = std::to_string(count++) + "/";
    dir_.Write(folder + "0.ds", tokens);
    dir_.Write(folder + name, bytes);
    for (const DType dtype : {DType::kUint8, DType::kUint16})
      EXPECT_THAT(AsTokens(folder, dtype),
                  Mentions(name + ": ", "not tokens", "glob"));
    EXPECT_THAT(AsTokens(folder + name), Mentions("not tokens"));
    EXPECT_THAT(ErrorOf(TryOpen(folder + name)),
                testing::Not(Mentions("`dtype`")));
    EXPECT_EQ(Column(OpenTokens(folder + "*.ds",
                                {.length = 2, .dtype = DType::kUint16})),
              Strings{tokens});
  }
}

TEST_F(ForeignTest, TextIsStillTokensOfOneByte) {
  dir_.Write("a.txt", "ab");
  dir_.Write("b.jsonl", "{}");
  EXPECT_EQ(Column(OpenTokens(".", {.length = 2, .dtype = DType::kUint8})),
            (Strings{"ab", "{}"}));
}

TEST_F(ForeignTest, AHeaderThatIsSkippedMayBeAnything) {
  dir_.Write("a", "\x89HDF\r\n\x1A\nxy");
  EXPECT_EQ(Column(Open("a", {.format = FileFormat::kFixedLength,
                              .features = {{"x", DType::kUint8}},
                              .header_bytes = 8})),
            (Strings{"x", "y"}));
}

}  // namespace
}  // namespace isofeed
