#include <gtest/gtest.h>

#include <functional>

#include "tests/replay/fixtures.h"
#include "tests/support/status.h"

namespace isofeed {
namespace {

using Cause = Fault::Cause;
using Records = std::vector<RecordRef>;

// A job of three replicas, each with a log, whose batches have 12 rows.
class VerifyTest : public testing::Test {
 protected:
  // `fault` may change the records of step 5, or return false to skip it.
  void Train(const std::string& name, const IterateOptions& options,
             const std::function<bool(Records&)>& fault = {}) {
    if (std::ranges::count(logs_, folder_ / name) == 0)
      logs_.push_back(folder_ / name);
    Iterator iterator = data_.Iterate(options).value();
    ChecksumLog log = ChecksumLog::Open(folder_ / name, iterator).value();
    while (const Batch batch = iterator.Next().value()) {
      Records records = batch.records();
      if (batch.step() == 5 && fault && !fault(records)) continue;
      ASSERT_OK(fault ? log.Add(batch, records) : log.Add(batch));
    }
  }

  // Replica 1, which owns rows 4 to 7, is the one at fault.
  Fault With(const IterateOptions& options,
             const std::function<bool(Records&)>& fault = {}) {
    Train("0", {.replica = {0, 3}});
    Train("1", options, fault);
    Train("2", {.replica = {2, 3}});
    return Verify(data_, logs_).value().fault.value();
  }

  void ExpectAtStepFive(const std::function<bool(Records&)>& change,
                        Cause cause, const std::vector<uint64_t>& rows) {
    const Fault fault = With({.replica = {1, 3}}, change);
    EXPECT_EQ(fault.cause, cause) << fault.description;
    EXPECT_EQ(fault.rows, rows);
    EXPECT_THAT(fault.description, Mentions("replica 1, epoch 0, step 5"));
  }

  TempDir folder_;
  Dataset data_ = NoisyMixture();
  std::vector<std::string> logs_;
};

TEST_F(VerifyTest, AcceptsAJobThatWasResumedOnOtherReplicas) {
  const IterateOptions job = {.epochs = 2,
                              .checksums = Checksums::kOrderAndContent};
  for (int replica = 0; replica < 3; ++replica)
    Train(std::to_string(replica), {.replica = {replica, 3},
                                    .steps = 9U + replica,
                                    .checksums = job.checksums});
  EXPECT_THAT(Verify(data_, logs_).value().fault.value().description,
              Mentions("replica 0", "step 9", "stops"));

  IterateOptions resumed = job;
  resumed.resume = SaveAfter(data_, 8);
  resumed.skipped_steps = {{0, 9, 11}};
  resumed.masked_records = {{"b", 1}};
  for (resumed.replica = {0, 2}; resumed.replica.index < 2;
       ++resumed.replica.index)
    Train(std::to_string(resumed.replica.index), resumed);
  const Verdict verdict = Verify(data_, logs_).value();
  ASSERT_FALSE(verdict.fault) << verdict.fault->description;
  EXPECT_EQ(verdict.steps, 32);
  EXPECT_EQ(verdict.tally.order,
            ExpectedTally(data_, {.epochs = 2, .skipped_steps = {{0, 9, 11}}})
                .value()
                .order);
}

TEST_F(VerifyTest, FindsAJobThatStoppedEarlyIfToldItsLength) {
  Train("all", {.epochs = 2, .steps = 20});
  EXPECT_EQ(Verify(data_, logs_).value().end, (Position{1, 3}));
  EXPECT_FALSE(Verify(data_, logs_, {.epochs = 1}).value().fault);
  EXPECT_FALSE(Verify(data_, logs_, {.epochs = 2, .steps = 20}).value().fault);
  for (const VerifyOptions& longer :
       {VerifyOptions{.epochs = 2}, VerifyOptions{.steps = 21}}) {
    const Fault fault = Verify(data_, logs_, longer).value().fault.value();
    EXPECT_EQ(fault.cause, Cause::kStoppedEarly);
    EXPECT_EQ(fault.position, (Position{1, 3}));
  }
}

TEST_F(VerifyTest, GivesNoContentChecksumOfOnlySomeReplicas) {
  Train("0", {.replica = {0, 2}, .checksums = Checksums::kOrderAndContent});
  Train("1", {.replica = {1, 2}});
  const Verdict verdict = Verify(data_, logs_).value();
  EXPECT_FALSE(verdict.fault);
  EXPECT_EQ(verdict.tally.content, Checksum{});
}

TEST_F(VerifyTest, AcceptsTheLogOfALaterEpochAlone) {
  const Checkpoint saved =
      SaveAfter(data_, 20, {.epochs = 2, .skipped_steps = {{0, 2, 4}}});
  Train("later", {.epochs = 2, .resume = saved});
  const Verdict verdict = Verify(data_, logs_).value();
  EXPECT_FALSE(verdict.fault);
  EXPECT_EQ(verdict.steps, 12);
}

TEST_F(VerifyTest, TellsARestartFromADoubledRank) {
  const Checkpoint saved = SaveAfter(data_, 4);
  for (const int replica : {0, 1})
    Train("first" + std::to_string(replica),
          {.replica = {replica, 2}, .steps = 6});
  Train("a", {.replica = {0, 2}, .steps = 9, .resume = saved});
  Train("b", {.replica = {0, 2}, .resume = saved});
  EXPECT_EQ(Verify(data_, logs_).value().fault.value().cause,
            Cause::kDoubledReplica);
  Train("c", {.replica = {1, 2}, .resume = saved});
  EXPECT_FALSE(Verify(data_, logs_).value().fault);
}

TEST_F(VerifyTest, FindsAReplicaThatMasksOtherRecords) {
  EXPECT_THAT(
      With({.replica = {1, 3}, .masked_records = {{"a", 1}}}).description,
      Mentions("replica 1", "masked other records"));
}

TEST_F(VerifyTest, FindsTwoRowsSwapped) {
  ExpectAtStepFive(
      [](Records& rows) { return std::swap(rows[0], rows[2]), true; },
      Cause::kSwappedRows, {4, 6});
}

TEST_F(VerifyTest, FindsARowDropped) {
  for (const uint64_t row : {0, 1, 3})
    ExpectAtStepFive(
        [=](Records& rows) { return rows.erase(rows.begin() + row), true; },
        Cause::kDroppedRow, {4 + row});
}

TEST_F(VerifyTest, FindsARowRepeated) {
  ExpectAtStepFive([](Records& rows) { return rows[2] = rows[1], true; },
                   Cause::kRepeatedRow, {5, 6});
  ExpectAtStepFive(
      [](Records& rows) {
        return rows.insert(rows.begin() + 1, RecordRef(rows[1])), true;
      },
      Cause::kRepeatedRow, {5});
  ExpectAtStepFive(
      [](Records& rows) { return rows.push_back(RecordRef(rows[0])), true; },
      Cause::kRepeatedRow, {4});
}

TEST_F(VerifyTest, FindsASkippedStep) {
  ExpectAtStepFive([](Records&) { return false; }, Cause::kSkippedStep, {});
}

TEST_F(VerifyTest, FindsARankDoubled) {
  const Fault fault = With({.replica = {2, 3}});
  EXPECT_EQ(fault.cause, Cause::kDoubledReplica);
  EXPECT_THAT(fault.description,
              Mentions("replica 2", "step 0", logs_[1], logs_[2]));
}

TEST_F(VerifyTest, FindsAnotherSeed) {
  const Fault fault = With({.seed = 8, .replica = {1, 3}});
  EXPECT_EQ(fault.cause, Cause::kOtherSeed);
  EXPECT_THAT(fault.description,
              Mentions("replica 1", "step 0", "seed 8, not 7"));
}

TEST_F(VerifyTest, FindsAMissingRankUnlessToldToExpectIt) {
  Train("0", {.replica = {0, 2}});
  EXPECT_EQ(Verify(data_, logs_).value().fault.value().cause,
            Cause::kMissingReplica);
  EXPECT_FALSE(Verify(data_, logs_, {.all_replicas = false}).value().fault);
  EXPECT_EQ(Verify(Concatenate({Range(150, {"z"})}).Batch(12).WithSeed(7),
                   logs_, {.all_replicas = false})
                .value()
                .fault.value()
                .cause,
            Cause::kOtherPipeline);
}

TEST_F(VerifyTest, FindsOneChangedByte) {
  const std::string spec = WriteShards(folder_, "data");
  data_ = LoadSpec(spec).value();
  for (const int replica : {0, 1})
    Train(std::to_string(replica),
          {.replica = {replica, 2}, .checksums = Checksums::kOrderAndContent});
  const Sighting seen =
      Locate(data_, {"t", 60}, {.replica = AllOf(2)}).value()[0];
  std::string bytes = ReadWholeFile(folder_ / "data/1.bin");
  bytes[10 * 8 + 3] ^= 1;
  folder_.Write("data/1.bin", bytes);

  const Fault fault =
      Verify(LoadSpec(spec).value(), logs_).value().fault.value();
  EXPECT_EQ(fault.cause, Cause::kChangedData);
  EXPECT_EQ(fault.position, seen.position);
  EXPECT_EQ(fault.replica, seen.replica);
  EXPECT_THAT(fault.description, Mentions("record 60 of \"t\""));
  EXPECT_EQ(Verify(LoadSpec(spec).value(), logs_, {.content = false})
                .value()
                .fault.value()
                .cause,
            Cause::kChangedData);
}

TEST_F(VerifyTest, ReadsALogThatWasCutButNoOtherFile) {
  Train("log", {});
  const std::string text = ReadWholeFile(logs_[0]);
  EXPECT_EQ(
      Verify(data_, {folder_.Write("cut", text.substr(0, text.size() - 9))})
          .value()
          .steps,
      16);
  EXPECT_THAT(
      ErrorOf(Verify(data_, {folder_.Write("edited", text + "step\tx\n")})),
      Mentions("edited:22"));
  EXPECT_THAT(ErrorOf(Verify(data_, {folder_.Write("other", "hello\n")})),
              Mentions("not a checksum log"));
  EXPECT_THAT(ErrorOf(Verify(
                  data_, {folder_.Write("new", "isofeed checksum log\t2\n")})),
              Mentions("version 2", "upgrade"));
}

}  // namespace
}  // namespace isofeed
