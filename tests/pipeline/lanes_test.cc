#include <cstdint>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "isofeed/isofeed.h"
#include "tests/support/batches.h"
#include "tests/support/documents.h"
#include "tests/support/status.h"

namespace isofeed {
namespace {

TEST(Lanes, EachBlockIsReadByFewReplicasOnAnyCount) {
  constexpr uint64_t kBlocks = 640;
  const Dataset data = Range(kBlocks * 50 + 17)
                           .Shuffle({.block = 50, .window = 200})
                           .Batch(256)
                           .WithLanes(64);
  for (const int count : {3, 8, 64}) {
    Iterator iterator = data.IterateOrder({.replica = AllOf(count)}).value();
    std::set<std::pair<int, uint64_t>> blocks;
    std::set<uint64_t> records;
    for (std::vector<Batch> step; !(step = iterator.NextAll().value()).empty();
         step.clear()) {
      for (const Batch& batch : step) {
        for (const RecordRef& record : batch.records()) {
          blocks.emplace(batch.replica(), record.record / 50);
          ASSERT_TRUE(records.insert(record.record).second);
        }
      }
    }
    EXPECT_EQ(records.size(), kBlocks * 50 + 17);
    EXPECT_LE(blocks.size(), kBlocks * 1.3) << count;
  }
}

TEST(Lanes, AReplicaKeepsOnlyItsOwnLanesCursors) {
  const Dataset documents =
      FromSource("d", std::make_shared<Documents>(RandomLengths(5000, 30)))
          .Shuffle()
          .Repeat()
          .Pack(32, {{"tokens"}});
  const auto checkpoint_bytes = [&](int lanes) {
    Iterator iterator = documents.Batch(uint64_t{2} * lanes)
                            .WithLanes(lanes)
                            .IterateOrder({.replica = {1, lanes}})
                            .value();
    Drain(iterator, 3);
    return static_cast<double>(iterator.Save().value().ToBytes().size());
  };
  EXPECT_NEAR(checkpoint_bytes(1024), checkpoint_bytes(4), 100);
}

TEST(Lanes, TakeAndSkipCountTheRowsOfAllLanes) {
  const Dataset data = Range(1000).Shuffle().WithLanes(7);
  EXPECT_EQ(data.Skip(100).Take(500).KnownStepsInEpoch().value(), 500);
  EXPECT_EQ(data.Skip(100).KnownStepsInEpoch().value(), 900);
  EXPECT_EQ(data.Repeat().Take(1234).KnownStepsInEpoch().value(), 1234);
}

TEST(Lanes, AreAPartOfThePipelinesIdentity) {
  const Dataset data = Range(100).Shuffle().Batch(4);
  const Checkpoint saved = data.WithLanes(1).Iterate().value().Save().value();
  EXPECT_EQ(FailureOf(data, {.resume = saved}), "OK");
  EXPECT_THAT(FailureOf(data.WithLanes(2), {.resume = saved}),
              Mentions("lanes"));
  EXPECT_THAT(data.WithLanes(2).ToSpec(), Mentions("lanes: 2"));
}

TEST(Lanes, RefuseWhatTheyCannotRunWithAFixThatWorks) {
  const Dataset few = Range(5, {.name = "few"});
  const auto outcome = [](const Dataset& data) {
    return FailureOf(data.WithLanes(8), {.steps = 20});
  };
  EXPECT_THAT(outcome(few.Shuffle().Repeat()),
              Mentions("(repeat)", "8 lanes", "concatenate"));
  EXPECT_EQ(outcome(Concatenate({few, few}).Shuffle().Repeat()), "OK");
  EXPECT_THAT(outcome(few.Shuffle().Enumerate()),
              Mentions("(enumerate)", "move it before"));
  EXPECT_EQ(outcome(few.Enumerate().Shuffle()), "OK");
  EXPECT_THAT(outcome(Interleave({few.Shuffle(), few})),
              Mentions("(interleave)", "after it"));
  EXPECT_EQ(outcome(Interleave({few, few}).Shuffle()), "OK");
  const Dataset documents =
      FromSource("d", std::make_shared<Documents>(RandomLengths(50, 9)))
          .Shuffle();
  EXPECT_THAT(outcome(documents.BucketBySequenceLength(
                  {.boundaries = {4}, .batch_sizes = {2, 2}})),
              Mentions("lanes", "padded_batch"));
  EXPECT_EQ(outcome(documents.PaddedBatch(2)), "OK");
  EXPECT_THAT(FailureOf(Concatenate({few.WithLanes(2), few})),
              Mentions("2 and 1 lanes"));
  EXPECT_THAT(FailureOf(few.WithLanes(70'000)),
              Mentions("lanes is 70000", "65536"));
}

}  // namespace
}  // namespace isofeed
