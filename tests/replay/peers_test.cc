// Several processes that feed one replica.

#include <gtest/gtest.h>

#include <filesystem>

#include "tests/replay/fixtures.h"
#include "tests/support/status.h"

namespace isofeed {
namespace {

class PeersTest : public testing::Test {
 protected:
  // Returns the process's share of the job's tally.
  Tally Train(const Dataset& data, IterateOptions options) {
    options.checksums = Checksums::kOrderAndContent;
    const std::string path = folder_ / ("log" + std::to_string(logs_.size()));
    logs_.push_back(path);
    Iterator iterator = data.Iterate(options).value();
    ChecksumLog log = ChecksumLog::Open(path, iterator).value();
    while (const Batch batch = iterator.Next().value())
      EXPECT_OK(log.Add(batch));
    return iterator.JobTally().value();
  }

  // All of a job of two replicas with two peers each, but for the last rank.
  Tally TrainThree(IterateOptions options = {}) {
    Tally sum;
    for (int rank = 0; rank < 3; ++rank) {
      options.replica = {rank / 2, 2};
      options.peer = {rank % 2, 2};
      sum += Train(data_, options);
    }
    return sum;
  }

  Fault FaultOf(const VerifyOptions& options = {}) {
    return Verify(data_, logs_, options).value().fault.value();
  }

  TempDir folder_;
  Dataset data_ = NoisyMixture();
  std::vector<std::string> logs_;
  const IterateOptions last_ = {.replica = {1, 2}, .peer = {1, 2}};
};

TEST_F(PeersTest, CountOnceInTalliesAndInTheVerdict) {
  const Tally whole = Train(data_, {});
  logs_.clear();
  const Tally three = TrainThree();
  EXPECT_EQ(three + Train(data_, last_), whole);
  const Verdict verdict = Verify(data_, logs_, {.epochs = 1}).value();
  EXPECT_FALSE(verdict.fault);
  EXPECT_EQ(verdict.tally, whole);
}

TEST_F(PeersTest, ARestartOnTheSameRanksReplacesTheLostSteps) {
  for (int attempt = 0; attempt < 2; ++attempt) {
    IterateOptions job = {.steps = 3U + attempt, .resume = SaveAfter(data_, 2)};
    TrainThree(job);
    job.replica = last_.replica;
    job.peer = last_.peer;
    Train(data_, job);
  }
  const Verdict verdict = Verify(data_, logs_).value();
  EXPECT_FALSE(verdict.fault) << verdict.fault->description;
  EXPECT_EQ(verdict.steps, 2);
}

TEST_F(PeersTest, OnlyTheFirstRecordsAndAnyCanSave) {
  const Checkpoint saved =
      SaveAfter(data_, 3, {.record_to = folder_ / "rows", .peer = {1, 2}});
  EXPECT_FALSE(std::filesystem::exists(folder_ / "rows"));
  Iterator resumed = data_.Iterate({.resume = saved}).value();
  Drain(resumed);
  EXPECT_EQ(resumed.JobTally().value(), ExpectedTally(data_, {}).value());
}

TEST_F(PeersTest, OneWithOtherRowsIsNamed) {
  TrainThree();
  Train(data_.WithSeed(8), last_);
  const Fault fault = FaultOf();
  EXPECT_EQ(fault.cause, Fault::Cause::kOtherSeed);
  EXPECT_EQ(fault.replica, 1);
  EXPECT_EQ(fault.peer, 1);
  EXPECT_THAT(fault.description, Mentions("replica 1, peer 1, epoch 0, step 0",
                                          "other rows than peer 0"));
}

TEST_F(PeersTest, OtherBytesAreFoundWithoutReadingTheData) {
  TrainThree();
  Train(WithNoise(data_, "more noise"), last_);
  EXPECT_EQ(FaultOf({.content = false}).cause, Fault::Cause::kPeersDiffer);
}

TEST_F(PeersTest, AMissingOrADoubledOneIsNamed) {
  TrainThree();
  EXPECT_THAT(FaultOf().description,
              Mentions("replica 1, peer 1,", "this rank of 4 is missing"));
  EXPECT_FALSE(Verify(data_, logs_, {.all_replicas = false}).value().fault);
  Train(data_, {.replica = {1, 2}, .peer = {0, 2}});
  EXPECT_EQ(FaultOf().cause, Fault::Cause::kDoubledReplica);
}

TEST_F(PeersTest, MistakesAreRefused) {
  EXPECT_THAT(FailureOf(data_, {.peer = {2, 2}}), Mentions("no peer 2 of 2"));
  Iterator iterator = data_.Iterate(last_).value();
  EXPECT_THAT(ErrorOf(ChecksumLog::Open(folder_ / "{replica}", iterator)),
              Mentions("add {peer}"));
}

}  // namespace
}  // namespace isofeed
