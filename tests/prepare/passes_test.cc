// The passes that find lengths and verdicts: how often they run, and what they
// read.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "tests/prepare/corpus.h"
#include "tests/support/documents.h"
#include "tests/support/faulty_file_system.h"
#include "tests/support/thresholds.h"

namespace isofeed {
namespace {

class PassTest : public CorpusTest {
 protected:
  // The calls that it takes to plan.
  int CallsToPlan(const Dataset& dataset) {
    TakeCalls();
    EXPECT_OK(dataset.schema());
    return TakeCalls();
  }
};

TEST_F(PassTest, LengthsOfVersionedCodeAreStoredForEachFile) {
  EXPECT_EQ(CallsToPlan(Packed(Tokenised(Text()))), 200);
  EXPECT_EQ(CallsToPlan(Tokenised(Text()).PaddedBatch(3)), 0);
  EXPECT_EQ(CallsToPlan(Packed(Tokenised(Text(), "2"))), 200);
  WriteFile(4);
  EXPECT_EQ(CallsToPlan(Packed(Tokenised(Text()))), kLinesInFile);
  const Dataset job = Packed(Tokenised(Text()));
  EXPECT_EQ(ExpectedTally(ParseSpec(job.ToSpec()).value(), {}).value(),
            ExpectedTally(job, {}).value())
      << "with no code bound";
}

TEST_F(PassTest, CodeWithoutAVersionIsSharedOnlyByDerivedDatasets) {
  const Dataset documents = Tokenised(Text(), "");
  EXPECT_EQ(CallsToPlan(Packed(documents)), 200);
  EXPECT_EQ(CallsToPlan(documents.Pack(9, {{"tokens"}})), 0);
  EXPECT_EQ(CallsToPlan(Packed(Tokenised(Text(), ""))), 200);
  WriteFile(1, 'y');
  EXPECT_EQ(CallsToPlan(Packed(documents)), 200);
}

TEST_F(PassTest, LinksToOneFileShareResultsUnlessTheirPlaceMatters) {
  const Dataset twice = Tokenised(
      Files({dir_ / "text/0.txt", dir_ / "text/0.txt"}, {.io = Io()}));
  EXPECT_EQ(CallsToPlan(Packed(twice)), kLinesInFile);
  EXPECT_EQ(Drain(twice.Skip(40).FilterByValue("number", {.max = 44})).size(),
            5 + 45);
}

TEST_F(PassTest, HonoursThreads) {
  std::mutex mutex;
  std::set<std::thread::id> threads;
  const auto note = [&](const Row& /*row*/) {
    const std::lock_guard lock(mutex);
    return threads.insert(std::this_thread::get_id()), true;
  };
  ASSERT_OK(
      Range(20'000).Filter("note", {}, note).IterateOrder({.threads = 1}));
  ASSERT_OK(Prepare(Range(20'000).Filter("note", {}, note), {.threads = 1}));
  EXPECT_THAT(threads, testing::ElementsAre(std::this_thread::get_id()));
}

TEST_F(PassTest, AfterPrepareARankReadsOnlyTheFileOfItsOwnRow) {
  const TinyThresholds as_if_huge;
  FaultyFileSystem storage;
  const auto job = [&](const std::string& cache) {
    const FileIo io = {.cache_dir = dir_ / cache,
                       .prepared_dir = dir_ / "prepared"};
    return Tokenised(Files(FaultyFileSystem::PathTo(dir_ / "text"), {.io = io}))
        .FilterByLength("tokens", 2)
        .Pack(4, {{"tokens"}})
        .Shuffle()
        .Batch(8);
  };
  ASSERT_OK(Prepare(job("first node")));
  const auto published = FilesIn(dir_ / "prepared");
  storage.TakeReads();
  TakeCalls();
  Iterator iterator =
      job("second node")
          .Iterate({.replica = {5, 8}, .prefetch = 0, .start_step = 11})
          .value();
  EXPECT_EQ(iterator.Next().value().rows(), 1);
  ASSERT_OK(iterator.Save());
  EXPECT_LE(TakeCalls(), 3);
  // The first file is opened too, for the schema.
  EXPECT_LE(storage.TakeReads().size(), 2);
  EXPECT_EQ(FilesIn(dir_ / "prepared"), published);
  EXPECT_TRUE(!std::filesystem::exists(dir_ / "second node") ||
              FilesIn(dir_ / "second node").empty());
}

TEST_F(PassTest, NoDamageToADerivedFileChangesABatch) {
  const TinyThresholds as_if_huge;
  const auto job = [&] {
    return Packed(Tokenised(Text()).FilterByLength("tokens", 2));
  };
  const SeenSteps expected = Drain(job());
  const auto derived = FilesIn(cache_.path());
  ASSERT_GT(derived.size(), 20);
  for (const auto& [name, bytes] : derived) {
    FlipByte(cache_ / name, 3);
    // Damage that shows only in the midst of a run ends it, and the next run
    // mends it.
    EXPECT_THAT(FailureOf(job()),
                testing::AnyOf("OK", Mentions(name, "damaged")));
    ASSERT_EQ(Drain(job()), expected) << name;
    cache_.Write(name, bytes);
  }
}

TEST_F(PassTest, FeaturesThatNothingNeedsAreNotComputed) {
  const Dataset both = Zip({Tokenised(Text()), Range(200)});
  EXPECT_EQ(CallsToPlan(both.FilterByValue("value", {.max = 9})), 0);
  EXPECT_EQ(Drain(both.Select({"value"})).size(), 200);
  EXPECT_EQ(TakeCalls(), 0);
}

TEST_F(PassTest, ALongDocumentIsMappedOnceOrReadInParts) {
  dir_.Write("long.txt", "7" + std::string(99'999, 'x'));
  FaultyFileSystem storage;
  const Dataset text =
      Files(FaultyFileSystem::PathTo(dir_ / "long.txt"), {.io = Io()});
  const Dataset mapped =
      Tokenised(text).Pack(1000, {{"tokens"}}).Shuffle().Batch(4);
  EXPECT_EQ(CallsToPlan(mapped), 1);
  EXPECT_EQ(Drain(mapped, {.threads = 4}).size(), 25);
  EXPECT_EQ(TakeCalls(), 1);
  const Dataset plain = text.Pack(1000).Shuffle().Batch(4);
  ASSERT_OK(plain.schema());
  storage.TakeReads();
  Drain(plain);
  EXPECT_EQ(storage.TakeReads()[dir_ / "long.txt"], 100'000);
}

TEST_F(PassTest, MasksHoldInThePassAndInTheCheckpoint) {
  bad_lines_ = {70};
  const Dataset job =
      Tokenised(Text()).FilterByValue("number", {.min = 60}).Shuffle().Batch(4);
  EXPECT_THAT(FailureOf(job), Mentions("record 70", "it is bad"));
  Iterator iterator = job.Iterate({.masked_records = {{"text", 70}}}).value();
  const size_t steps = Drain(iterator, 2).size();
  EXPECT_EQ(steps + Drain(job, {.resume = iterator.Save().value()}).size(), 35);
  EXPECT_THAT(FailureOf(job), Mentions("record 70"))
      << "the mask must not outlast its job";
}

TEST_F(PassTest, AFaultOfTheStorageInThePassIsNeverMasked) {
  FaultyFileSystem storage;
  const Dataset job =
      Packed(Tokenised(Files(FaultyFileSystem::PathTo(dir_ / "text"),
                             {.name = "text", .io = Io()})))
          .MaskBadRecords(1000);
  storage.SetHook([&](FaultyFileSystem::Operation operation,
                      const std::string& path, size_t /*bytes*/) {
    return operation == FaultyFileSystem::Operation::kRead && calls_ > 0
               ? absl::UnavailableError(path + ": timed out")
               : absl::OkStatus();
  });
  EXPECT_THAT(FailureOf(job, {.threads = 1}), Mentions(".txt: timed out"));
  storage.SetHook(nullptr);
  storage.SetDelay(std::chrono::microseconds(100));
  EXPECT_EQ(Drain(job), Drain(Packed(Tokenised(Text(), "2"))));
}

TEST_F(PassTest, ARecordThatWasBadOnlyInThePassEndsTheRun) {
  const SeenSteps expected = Drain(Packed(Tokenised(Text(), "sound")));
  const auto job = [&] { return Packed(Tokenised(Text())).MaskBadRecords(5); };
  bad_lines_ = {33};
  EXPECT_EQ(FailureOf(job()), "OK");
  bad_lines_.clear();
  EXPECT_THAT(FailureOf(job()),
              Mentions("record 33", "is good now", "start the job again"));
  EXPECT_EQ(Drain(job()), expected);
}

Dataset WithRandomTokens(const Dataset& dataset, bool keeps_lengths,
                         int added = 0) {
  return dataset.Map("corrupt",
                     {.inputs = {"tokens"},
                      .outputs = {{"tokens", DType::kUint16, {kVariable}}},
                      .keeps_lengths = keeps_lengths},
                     [=](const Row& in, RowWriter& out, Rng& rng) {
                       for (uint16_t& token : out.Write<uint16_t>(
                                0, in.Read<uint16_t>(0).size() + added))
                         token = rng.Bits32();
                       return absl::OkStatus();
                     });
}

TEST_F(PassTest, BothFixesForARandomMapBeforeBucketsWork) {
  const BucketOptions buckets = {.boundaries = {5}, .batch_sizes = {4, 2}};
  const Dataset documents = Tokenised(Text());
  EXPECT_THAT(
      FailureOf(
          WithRandomTokens(documents, false).BucketBySequenceLength(buckets)),
      Mentions("move the random stage after", "keeps_lengths"));
  EXPECT_EQ(
      Drain(WithRandomTokens(documents, true).BucketBySequenceLength(buckets)),
      Drain(
          WithRandomTokens(documents.BucketBySequenceLength(buckets), false)));
  EXPECT_THAT(
      FailureOf(
          WithRandomTokens(documents, true, 1).BucketBySequenceLength(buckets)),
      Mentions("corrupt", "keep the length"));
}

TEST_F(PassTest, AFilterMayNotNameAFeatureTwice) {
  const auto keep = [](const Row& /*row*/) { return true; };
  EXPECT_THAT(FailureOf(Range(3).Filter("f", {{"value", "value"}}, keep)),
              Mentions("\"value\" twice", "once"));
}

TEST_F(PassTest, AForgottenSelectBeforePackNamesBothFeatures) {
  const Dataset both =
      Zip({Tokenised(Text()).Select({"tokens"}), Text().Skip(1)});
  const absl::Status status = both.Pack(8).Iterate().value().Next().status();
  EXPECT_TRUE(absl::IsInvalidArgument(status));
  EXPECT_THAT(ErrorOf(status), Mentions("\"tokens\"", "\"value\"", "select"));
  EXPECT_EQ(FailureOf(both.Select({"tokens"}).Pack(8)), "OK");
}

TEST(Zip, WarnsOfInputsThatEndApart) {
  testing::internal::CaptureStderr();
  ASSERT_OK(Zip({Range(64), Range(63)}).schema());
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              Mentions("from 63 to 64 rows", "take"));
  testing::internal::CaptureStderr();
  ASSERT_OK(Zip({Range(64).Take(63), Range(63), Range(2).Repeat()}).schema());
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST_F(PassTest, RowsWithoutAMaskHoldPadOrFillValues) {
  const Dataset padded = Tokenised(Text())
                             .Take(2)
                             .PaddedBatch(3, {.padding = {{.value = 9}},
                                              .remainder = Remainder::kPad})
                             .Cast("number", DType::kInt16);
  const std::vector<SeenRow> rows = Drain(padded.FillMasked("number", -100),
                                          {.masked_records = {{"text", 0}}})[0]
                                        .rows;
  EXPECT_EQ(rows[1].cells[0], BytesOf<int16_t>({1}));
  for (const SeenRow& row : {rows[0], rows[2]}) {
    EXPECT_FALSE(row.valid);
    EXPECT_THAT(row.cells, testing::ElementsAre(BytesOf<int16_t>({-100}),
                                                BytesOf<uint16_t>({9, 9}),
                                                BytesOf<int32_t>({0})));
  }
  const Dataset packed =
      Tokenised(Text())
          .Take(1)
          .Pack(2, {.features = {"tokens"}, .pad_values = {7}})
          .Rename("tokens", "labels")
          .Cast("labels", DType::kInt64);
  EXPECT_EQ(Drain(packed.Batch(2, Remainder::kPad))[0].rows[1].cells[0],
            BytesOf<int64_t>({7, 7}));
  EXPECT_THAT(FailureOf(padded.FillMasked("tokens", -1)),
              Mentions("fill_masked", "-1", "does not fit"));
}

}  // namespace
}  // namespace isofeed
