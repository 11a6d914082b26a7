#include <gtest/gtest.h>

#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "tests/support/batches.h"
#include "tests/support/documents.h"
#include "tests/support/status.h"

namespace isofeed {
namespace {

std::string SpecError(const std::string& text) {
  const absl::StatusOr<Dataset> dataset = ParseSpec(text);
  return dataset.ok() ? FailureOf(*dataset, {.steps = 1}) : ErrorOf(dataset);
}

constexpr char kRange[] = "stages { range { count: 10 } } ";

TEST(Spec, ABadStageIsNamedWithItsValueAndAFix) {
  const std::pair<std::string, std::vector<std::string>> cases[] = {
      {"batch { size: ", {"spec:1:"}},
      {"batch { sise: 3 }", {"spec:1:", "sise"}},
      {"batch { size: 0 }", {"batch", "size is 0", "use 1 to"}},
      {"batch { size: 99999999999 }", {"size is 99999999999"}},
      {"batch { size: -1 }", {"spec:1:"}},
      {"", {"stages[1]", "no kind"}},
      {"range { count: 1 }", {"stages[1] (range)", "only come first"}},
      {"repeat {} } stages { shuffle {}",
       {"stages[2] (shuffle)", "endless", "shuffle before repeat"}},
      {"repeat { count: 1000000000000000000 }", {"(repeat)", "overflows"}},
      {"batch { size: 2 } } stages { shuffle {}", {"move it before batch"}},
      {"batch { size: 2 } } stages { batch { size: 2 }", {"batched already"}},
      {"take {}", {"(take)", "no count"}},
      {"shard { count: 2 index: 2 }", {"index is 2"}},
      {"shuffle {} } stages { split { weights: [1, 1] }",
       {"(split)", "split first"}},
      {"split { weights: [1, nan] }", {"weight is nan"}},
      {"map { name: 'f' outputs { name: 'y' dtype: UINT8 } }",
       {"\"f\"", "Bindings"}},
      {"filter {}", {"(filter)", "give one test"}},
      {"filter { min_length: 1 }", {"has no length"}},
      {"repeat {} } stages { filter { min: 50 }", {"keeps no record"}},
      {"shuffle {} } stages { filter { min: 5 } } stages { shuffle {}",
       {"move this shuffle"}},
      {"pack { length: 0 }", {"length is 0"}},
      {"pack { length: 4 }", {"(pack)", "has no length"}},
      {"cast { feature: 'x' dtype: INT32 }", {"\"x\"", "value"}},
      {"select { features: ['value', 'value'] }", {"(select)", "value"}},
      {"enumerate { feature: 'value' }", {"(enumerate)", "value"}},
      {"enumerate { start: 5000000000000000000 }",
       {"start is 5000000000000000000", "at most 4611686018427387904"}},
      {"bucket_by_sequence_length { boundaries: [4, 4] batch_sizes: [1, 1, 1] "
       "}",
       {"boundary is 4"}},
      {"bucket_by_sequence_length { boundaries: [4] batch_sizes: [1] }",
       {"one more"}},
      {"prefetch { depth: 5000 }", {"depth is 5000"}},
  };
  for (const auto& [stage, parts] : cases) {
    const std::string error =
        SpecError(absl::StrCat(kRange, "stages { ", stage, " }"));
    for (const std::string& part : parts)
      EXPECT_THAT(error, Mentions(part)) << stage;
  }
}

TEST(Spec, BadInputsAreNamed) {
  const auto mix = [](const std::string& first, const std::string& second) {
    return SpecError(absl::StrCat("stages { sample_from_datasets { inputs { ",
                                  kRange, first, " } inputs { ", kRange, second,
                                  " } } }"));
  };
  EXPECT_EQ(mix("weight: 1", "weight: 0"), "OK");
  EXPECT_THAT(mix("weight: 1", "weight: nan"), Mentions("inputs[1]", "nan"));
  EXPECT_THAT(mix("weight: -1", "weight: 1"), Mentions("inputs[0]", "-1"));
  EXPECT_THAT(mix("weight: 0", "weight: 0"), Mentions("every weight is 0"));
  EXPECT_THAT(mix("weight: 1", ""), Mentions("give each input one"));
  EXPECT_THAT(mix("", "stages { cast { dtype: INT32 } }"),
              Mentions("schemas differ", "int64", "int32"));
  EXPECT_THAT(mix("", "stages { batch { size: 2 } }"),
              Mentions("inputs[1]", "whole pipeline"));
  EXPECT_THAT(SpecError(""), Mentions("no stages"));
  EXPECT_THAT(SpecError("stages { files { paths: 'no-such-*.npy' } }"),
              Mentions("no-such-*.npy"));
  EXPECT_THAT(SpecError(absl::StrCat("order_version: 2 ", kRange)),
              Mentions("order_version is 2", "upgrade"));
}

TEST(Spec, NestingHasALimit) {
  for (const int depth : {16, 17, 5000}) {
    std::string text;
    for (int i = 0; i < depth; ++i) text += "stages { concatenate { inputs { ";
    text += kRange + std::string(3 * depth, '}');
    EXPECT_THAT(SpecError(text), Mentions(depth == 16 ? "OK" : "16"));
  }
}

TEST(Spec, ItsSizeHasALimit) {
  std::string text = kRange;
  text.resize(size_t{64} << 20, ' ');
  EXPECT_EQ(SpecError(text), "OK");
  EXPECT_THAT(SpecError(text + " "), Mentions("limit of 64 MiB"));
  EXPECT_THAT(ErrorOf(LoadSpec("/dev/zero")),
              Mentions("/dev/zero", "limit of 64 MiB"));
}

TEST(Spec, AnEndlessPackThatDropsEveryDocumentIsRefusedWhenBuilt) {
  const auto source =
      std::make_shared<Documents>(std::vector<uint32_t>{9, 0, 5});
  const auto build = [&](const char* repeat, int length) {
    const std::string text = absl::StrCat(
        "stages { custom_source { name: 'd' } } stages { repeat { ", repeat,
        " } } stages { pack { features: 'tokens' method: BEST_FIT "
        "long_documents: DROP length: ",
        length, " } }");
    return ErrorOf(ParseSpec(text, {.sources = {{"d", source}}})->schema());
  };
  EXPECT_THAT(build("", 4), Mentions("(pack)", "length is 4", "TRUNCATE"));
  EXPECT_EQ(build("", 5), "OK");
  EXPECT_EQ(build("count: 2", 4), "OK");
}

TEST(Spec, BadOptionsAreNamed) {
  const Dataset data = Range(10);
  EXPECT_THAT(FailureOf(data, {.replica = {2, 2}}),
              Mentions("no replica 2 of 2"));
  EXPECT_THAT(FailureOf(data, {.replica = {0, 0}}), Mentions("count is 0"));
  EXPECT_THAT(FailureOf(data, {.threads = -1}), Mentions("threads is -1"));
  EXPECT_THAT(FailureOf(data, {.device = Cuda(99)}), Mentions("GPU 99"));
  EXPECT_THAT(FailureOf(data, {.masked_records = {{"x", 0}}}),
              Mentions("\"x\"", "\"range\""));
  EXPECT_THAT(ErrorOf(data.Iterate({.replica = AllOf(2)}).value().Next()),
              Mentions("NextAll"));
  EXPECT_THAT(
      FailureOf(data.Map("wide", {{}, {{"x", DType::kUint8, {1 << 30}}}},
                         [](auto&, auto&, auto&) { return absl::OkStatus(); })
                    .Batch(1 << 20)),
      Mentions("do not fit", "lower the batch size"));
}

TEST(Spec, TheBuilderAndTheTextAreOne) {
  const auto source = std::make_shared<Documents>(RandomLengths(60, 9));
  const Dataset a = FromSource("d", source)
                        .Split({3, 1})[0]
                        .FilterByLength("", 1)
                        .Shuffle()
                        .Repeat();
  const Dataset built =
      ChooseFromDatasets({a, Interleave({a, a}, {1, 2})}, {0, 1, 1}, {kEndless})
          .PaddedBatch(5, {{{.value = 3}}})
          .WithSeed(9);
  const Dataset parsed =
      ParseSpec(built.ToSpec(), {.sources = {{"d", source}}}).value();
  EXPECT_EQ(Drain(parsed, {.steps = 40}), Drain(built, {.steps = 40}));
}

}  // namespace
}  // namespace isofeed
