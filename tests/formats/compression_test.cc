#include <functional>

#include "tests/formats/reading.h"
#include "tests/formats/writers.h"

namespace isofeed {
namespace {

using CompressionTest = FilesTest;

const std::function<std::string(const std::string&)> kCompressors[] = {
    [](const std::string& bytes) { return Deflate(bytes, kGzip); },
    [](const std::string& bytes) { return Zstd(bytes); }, Xz};

TEST_F(CompressionTest, EveryFormatReadsAsItsPlainFile) {
  for (const std::string& plain :
       Strings{"one\ntwo\n", TfRecords({"a", "bc"}), Tar({{"a.txt", "one"}}),
               Npy("'<i2'", "(2,)", "abcd"),
               Zip({{"a.npy", Npy("'<i2'", "(2,)", "abcd")}}),
               Mds({{"t", "str"}}, {{"one"}, {"two"}})}) {
    dir_.Write("plain", plain);
    const Strings expected = Column(Open("plain"));
    ASSERT_FALSE(expected.empty());
    for (const auto& compress : kCompressors) {
      dir_.Write("whole", compress(plain));
      EXPECT_EQ(Column(Open("whole")), expected);
      dir_.Write("parts", compress(plain.substr(0, 3)) + compress("") +
                              compress(plain.substr(3)) + std::string(8, '\0'));
      EXPECT_EQ(Column(Open("parts", {.io = kUnmapped})), expected);
    }
  }
}

TEST_F(CompressionTest, StreamsCrossTheBlocksThatAreRead) {
  Rng random(1);
  Strings payloads(3);
  for (std::string& payload : payloads) {
    while (payload.size() < 150000) payload += Raw<uint64_t>({random.Bits64()});
  }
  for (const auto& compress : kCompressors) {
    dir_.Write("a", compress(TfRecords({payloads[0], payloads[1]})) +
                        compress(TfRecords({payloads[2]})));
    EXPECT_TRUE(Column(Open("a", {.raw = true})) == payloads);
  }
}

TEST_F(CompressionTest, ZstdMayHaveSkippableFramesAndLongWindows) {
  const std::string skipped = Raw<uint32_t>({0x184D2A5E, 3}) + "abc";
  dir_.Write("a", skipped + Zstd("a\n") + skipped + Zstd("b\n", 31) + skipped);
  EXPECT_EQ(Column(Open("a")), (Strings{"a", "b"}));
  EXPECT_THAT(Refusal("a", Zstd("a\n", 32)), Mentions("a: ", "limit of 2 GiB"));
}

TEST_F(CompressionTest, AnyCutOrDamageIsAnError) {
  for (const auto& compress : kCompressors) {
    std::string whole = compress("some lines\nof text\n");
    for (size_t size = 6; size < whole.size(); ++size)
      EXPECT_THAT(Refusal("a", whole.substr(0, size)),
                  Mentions("a: is truncated"))
          << size;
    EXPECT_THAT(Refusal("a", whole + "what follows is junk"),
                Mentions("a: ", "damaged"));
    whole[whole.size() / 2] ^= 1;
    EXPECT_THAT(Refusal("a", whole), Mentions("a: ", "damaged"));
  }
}

TEST_F(CompressionTest, TheLimitHoldsUntilItIsRaised) {
  for (const auto& compress : kCompressors) {
    EXPECT_THAT(Refusal("a", compress(std::string(9000, 'a')),
                        {.io = {.max_decompressed_bytes = 8999}}),
                Mentions("a: ", "8999 bytes", "io.max_decompressed_bytes"));
    EXPECT_EQ(Open("a", {.io = {.max_decompressed_bytes = 9000}})->size(), 1);
    // An unknown start ends the work before the limit is met.
    EXPECT_THAT(Refusal("b", compress(std::string(1 << 20, '\1')),
                        {.io = {.max_decompressed_bytes = 1 << 19}}),
                Mentions("cannot tell its format"));
  }
}

}  // namespace
}  // namespace isofeed
