#include "tests/formats/reading.h"
#include "tests/formats/writers.h"

namespace isofeed {
namespace {

using TokensTest = FilesTest;

std::string U16(const std::vector<uint16_t>& tokens) { return Raw(tokens); }

TEST_F(TokensTest, EachFileYieldsItsOwnWindows) {
  dir_.Write("a.bin", U16({0, 1, 2, 3, 4, 5, 6}));
  dir_.Write("b.bin", U16({7, 8}));
  dir_.Write("c.bin", "");
  dir_.Write("d.bin", U16({9, 10, 11}));
  const SourcePtr source =
      OpenTokens("*.bin", {.length = 3, .dtype = DType::kUint16});
  EXPECT_EQ(ToString(source->schema()), "tokens: uint16[3]");
  EXPECT_EQ(Column(source),
            (Strings{U16({0, 1, 2}), U16({3, 4, 5}), U16({9, 10, 11})}));
  EXPECT_EQ(Column(OpenTokens("*.bin", {.length = 3,
                                        .stride = 2,
                                        .dtype = DType::kUint16,
                                        .io = kUnmapped})),
            (Strings{U16({0, 1, 2}), U16({2, 3, 4}), U16({4, 5, 6}),
                     U16({9, 10, 11})}));
}

TEST_F(TokensTest, HeadersGiveTheTypeAndAreSkipped) {
  dir_.Write("gpt2", Llmc(20240520, 1, 2, U16({5, 6})));
  dir_.Write("gpt2.gz", Deflate(Llmc(20240520, 1, 2, U16({5, 6})), kGzip));
  dir_.Write("array", Npy("'>u2'", "(2,)", U16({0x500, 0x600})));
  dir_.Write("m.bin", U16({5, 6}));
  dir_.Write("m.idx", MegatronIdx({1, 1}, {0, 1, 2}));
  for (const char* path :
       {"gpt2", "gpt2.gz", "array", "m.bin", "m.idx", "m.*"}) {
    EXPECT_EQ(Column(OpenTokens(path, {.length = 2})), Strings{U16({5, 6})})
        << path;
  }
  dir_.Write("llama", Llmc(20240801, 7, 2, Raw<uint32_t>({128000, 9})));
  EXPECT_EQ(Column(OpenTokens("llama", {.length = 2})),
            Strings{Raw<uint32_t>({128000, 9})});
}

TEST_F(TokensTest, RefusesWhatItWouldMisread) {
  const auto refusal = [&](const std::string& bytes,
                           const TokensOptions& options) {
    dir_.Write("t", bytes);
    return ErrorOf(TryTokens("t", options));
  };
  EXPECT_THAT(refusal(U16({1, 2}), {.length = 1}), Mentions("t: ", "`dtype`"));
  EXPECT_THAT(refusal("abc", {.length = 1, .dtype = DType::kUint16}),
              Mentions("3 bytes", "uint16"));
  EXPECT_THAT(refusal(Llmc(20240520, 1, 9, U16({1})), {.length = 1}),
              Mentions("truncated", "9 uint16"));
  EXPECT_THAT(refusal(Llmc(20240520, 2, 1, U16({1})), {.length = 1}),
              Mentions("version 2"));
  EXPECT_THAT(refusal(Llmc(20240522, 1, 1, U16({1})), {.length = 1}),
              Mentions("evaluation"));
  EXPECT_THAT(refusal(Llmc(20240520, 1, 2, U16({1, 2})),
                      {.length = 1, .dtype = DType::kInt32}),
              Mentions("uint16", "int32"));
  EXPECT_THAT(refusal(Npy("'<u2'", "(1, 2)", U16({1, 2})), {.length = 1}),
              Mentions("one-dimensional"));
  EXPECT_THAT(refusal("ab", {.length = 0}), Mentions("`length` is 0"));
  EXPECT_THAT(refusal("ab", {.length = 1, .stride = 0}),
              Mentions("`stride` is 0"));
  EXPECT_THAT(refusal("ab", {.length = 1, .dtype = DType::kFloat16}),
              Mentions("float16"));
}

TEST_F(TokensTest, MegatronDocumentsJoinTheirSequences) {
  dir_.Write("m.bin", U16({1, 2, 3, 4, 5, 6}));
  // The last three bytes are the modes of a multimodal index, all text.
  dir_.Write("m.idx",
             MegatronIdx({2, 1, 3}, {0, 2, 2, 3}) + std::string(3, '\0'));
  for (const char* path : {"m.idx", "m.bin", "m.*", "."}) {
    const SourcePtr source = Open(path);
    EXPECT_EQ(ToString(source->schema()), "tokens: uint16[-1]");
    EXPECT_EQ(Column(source), (Strings{U16({1, 2, 3}), "", U16({4, 5, 6})}))
        << path;
    EXPECT_EQ(LengthsOf(source, 0), (std::vector<uint32_t>{3, 0, 3}));
  }
}

TEST_F(TokensTest, ReadsTheIndexesOfMegatronsRelatives) {
  const std::string megatron = MegatronIdx({2, 1, 3}, {0, 1, 2, 3});
  const std::string neox_merged = MegatronIdx({2, 1, 3}, {0});
  const std::string fairseq = MegatronIdx({2, 1, 3}, {}).erase(26, 8);
  dir_.Write("m.bin", U16({1, 2, 3, 4, 5, 6}));
  for (const std::string& idx : {megatron, neox_merged, fairseq}) {
    dir_.Write("m.idx", idx);
    for (const FileIo& io : {FileIo(), kUnmapped}) {
      for (const char* path : {"m", "m.idx", "m.bin"}) {
        const SourcePtr source = Open(path, {.io = io});
        EXPECT_EQ(Column(source),
                  (Strings{U16({1, 2}), U16({3}), U16({4, 5, 6})}))
            << path;
        EXPECT_EQ(LengthsOf(source, 0), (std::vector<uint32_t>{2, 1, 3}));
        EXPECT_EQ(Column(OpenTokens(path, {.length = 3, .io = io})),
                  (Strings{U16({1, 2, 3}), U16({4, 5, 6})}));
      }
    }
    for (size_t size = 9; size < idx.size(); ++size)
      EXPECT_THAT(Refusal("m.idx", idx.substr(0, size)), Mentions("m."))
          << size;
  }
}

TEST_F(TokensTest, AMegatronPrefixMayHaveBracesOrDots) {
  for (const std::string prefix : {"d/part0_text.v1", "d/part1_text.v1"}) {
    dir_.Write(prefix + ".bin", U16({7}));
    dir_.Write(prefix + ".idx", MegatronIdx({1}, {0, 1}));
  }
  EXPECT_EQ(Open("d/part0_text.v1")->size(), 1);
  EXPECT_EQ(Open("d/part{0..1}_text.v1")->size(), 2);
  EXPECT_EQ(OpenTokens("d/part{0,1}_text.v1", {.length = 1})->size(), 2);
  EXPECT_THAT(ErrorOf(TryOpen("d/part{1..2}_text.v1")),
              Mentions("no file matches", "part2_text.v1"));
}

TEST_F(TokensTest, ReadsMegatronsWideUnsignedTokens) {
  const auto idx = [](char code, int64_t width) {
    return "MMIDIDX" + std::string(2, '\0') + Raw<uint64_t>({1}) + code +
           Raw<uint64_t>({2, 3}) + Raw<int32_t>({1, 2}) +
           Raw<int64_t>({0, width, 0, 1, 2});
  };
  dir_.Write("a.idx", idx(9, 4));
  dir_.Write("a.bin", Raw<uint32_t>({UINT32_MAX, 2, 3}));
  EXPECT_EQ(ToString(Open("a")->schema()), "tokens: uint32[-1]");
  EXPECT_EQ(Column(Open("a")),
            (Strings{Raw<uint32_t>({UINT32_MAX}), Raw<uint32_t>({2, 3})}));
  dir_.Write("b.idx", idx(10, 8));
  dir_.Write("b.bin", Raw<uint64_t>({UINT64_MAX, 2, 3}));
  EXPECT_EQ(ToString(Open("b")->schema()), "tokens: uint64[-1]");
  EXPECT_EQ(Column(OpenTokens("b", {.length = 3})),
            Strings{Raw<uint64_t>({UINT64_MAX, 2, 3})});
}

TEST_F(TokensTest, MultimodalMegatronIsRefusedHoweverItIsOpened) {
  dir_.Write("m.bin", U16({1, 2, 3}));
  dir_.Write("m.idx", MegatronIdx({2, 1}, {0, 2}) + std::string("\0\1", 2));
  for (const char* path : {"m", "m.idx", "m.bin", "."}) {
    const auto named = Mentions("m.idx", "multimodal", "sequence 1");
    EXPECT_THAT(ErrorOf(TryOpen(path)), named);
    EXPECT_THAT(
        ErrorOf(TryTokens(path, {.length = 1, .dtype = DType::kUint16})),
        named);
  }
}

TEST_F(TokensTest, RefusesABrokenMegatronPair) {
  const std::string idx = MegatronIdx({2, 1}, {0, 1, 2});
  EXPECT_THAT(Refusal("m.idx", idx), Mentions("m.bin", "No such file"));
  dir_.Write("m.bin", U16({1, 2}));
  EXPECT_THAT(Refusal("m.idx", idx),
              Mentions("m.bin", "4 bytes", "describes 6"));
  dir_.Write("m.bin", U16({1, 2, 3}));
  EXPECT_THAT(Refusal("m.idx", idx.substr(0, idx.size() - 1)),
              Mentions("m.idx", "truncated"));
  EXPECT_THAT(Refusal("m.idx", std::string(idx).replace(18, 8, 8, '\x7F')),
              Mentions("truncated"));
  EXPECT_THAT(Refusal("m.idx", std::string(idx).replace(17, 1, "\x06")),
              Mentions("dtype code 6"));
  EXPECT_THAT(Refusal("m.idx", std::string(idx).replace(34, 1, "\x07")),
              Mentions("sequence 1"));
  EXPECT_THAT(Refusal("m.idx", MegatronIdx({2, 1}, {0, 3})),
              Mentions("document 1"));
  EXPECT_THAT(Refusal("m.idx", MegatronIdx({2, 1}, {0, 1})),
              Mentions("1 of 2 sequences"));
}

}  // namespace
}  // namespace isofeed
