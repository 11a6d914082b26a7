// A server that fails, stalls and goes down.

#include <atomic>
#include <chrono>
#include <thread>

#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "src/base/interrupt.h"
#include "src/store/fetch/fetcher.h"
#include "src/store/http/counters.h"
#include "tests/formats/writers.h"
#include "tests/remote/served_folder.h"

namespace isofeed {
namespace {

using internal::http::Totals;
using std::chrono::steady_clock;

class NetworkFaults : public ServedFolder {
 protected:
  // The next `count` requests get this fault.
  void FailNext(HttpFault fault, int count) {
    http().SetFaults([=](const HttpRequest&) mutable {
      return count-- > 0 ? fault : HttpFault::kNone;
    });
  }

  void WriteShards(int count) {
    for (int shard = 0; shard < count; ++shard) {
      std::vector<std::string> records;
      for (int i = 0; i < 10; ++i)
        records.push_back(bytes_.substr(1000 * shard + i, 4000 + 50 * i));
      dir_.Write(absl::StrCat("b/shards/", shard, ".tfrecord"),
                 TfRecords(records));
    }
  }

  // A fault of the network that passed for damage would be masked here.
  static Dataset Epoch(const std::string& folder) {
    return Files(folder, {.name = "data", .raw = true})
        .MaskBadRecords(1000)
        .Shuffle()
        .Batch(8);
  }

  // Opening has fetched these small files whole, so the caches are emptied.
  static Dataset OpenedEpoch() {
    const Dataset dataset = Epoch("s3://b/shards");
    TallyOf(dataset, {.steps = 1});
    internal::Fetcher::Get().Reset({});
    return dataset;
  }
};

TEST_F(NetworkFaults, OfEachKindAreTriedAgain) {
  Set("ISOFEED_REMOTE_DEADLINE", "60");
  const internal::FileVersion version = VersionOf("s3://b/a.txt");
  EXPECT_EQ(ReadRange(version, 0, bytes_.size()), bytes_);
  for (int kind = 1; kind <= static_cast<int>(HttpFault::kShortReply); ++kind) {
    FailNext(static_cast<HttpFault>(kind), 1);
    EXPECT_EQ(ReadRange(version, 0, bytes_.size()), bytes_) << kind;
    EXPECT_EQ(http().faults(), kind);
  }
}

TEST_F(NetworkFaults, AReplyThatEndsAmongItsHeadersIsTriedAgain) {
  FailNext(HttpFault::kShortReply, 1);
  EXPECT_EQ(ReadRange(VersionOf("s3://b/a.txt"), 0, bytes_.size()), bytes_);
  EXPECT_EQ(http().faults(), 1);
}

TEST_F(NetworkFaults, CostOnlyTheBytesThatAreMissing) {
  const internal::FileVersion version = VersionOf("s3://b/a.txt");
  http().TakeRequests();
  FailNext(HttpFault::kShortReply, 2);
  EXPECT_EQ(ReadRange(version, 0, bytes_.size()), bytes_);
  EXPECT_EQ(http().TakeRequests().back().Header("range"),
            "bytes=225000-299999");
}

TEST_F(NetworkFaults, ThatStallARequestHaveItRepeated) {
  const internal::FileVersion version = VersionOf("s3://b/a.txt");
  const uint64_t retries = Totals().retries;
  const uint64_t repeats = Totals().repeats;
  FailNext(HttpFault::kStall, 1);
  EXPECT_EQ(ReadRange(version, 3, 5), bytes_.substr(3, 5));
  EXPECT_GT(Totals().repeats, repeats);
  EXPECT_EQ(Totals().retries, retries);
}

TEST_F(NetworkFaults, DoNotLoseAWrite) {
  const auto file = internal::FileSystemOf("s3://b").Replace("s3://b/new");
  ASSERT_OK(file);
  EXPECT_OK((*file)->Append(bytes_));
  http().SetFaults([turn = 0](const HttpRequest&) mutable {
    constexpr HttpFault kFaults[] = {HttpFault::kReset, HttpFault::kServerError,
                                     HttpFault::kShortReply, HttpFault::kNone};
    return kFaults[std::min(turn++, 3)];
  });
  EXPECT_OK((*file)->Commit());
  EXPECT_EQ(ReadWholeFile(dir_ / "b/new"), bytes_);
}

TEST_F(NetworkFaults, ThatNameAWaitAreObeyed) {
  const internal::FileVersion version = VersionOf("s3://b/a.txt");
  for (const Fields& headers : std::vector<Fields>{
           {{"Retry-After", "1"}},
           {{"RateLimit", "\"api\";r=0;t=1"}},
           {{"Date", "Sun, 06 Nov 1994 08:49:37 GMT"},
            {"Retry-After", "Sun, 06 Nov 1994 08:49:38 GMT"}}}) {
    server_.SetEditor(
        [=, first = true](const HttpRequest&, HttpReply& reply) mutable {
          if (std::exchange(first, false)) reply = {429, headers};
        });
    const auto start = steady_clock::now();
    EXPECT_EQ(ReadRange(version, 0, 5), bytes_.substr(0, 5));
    EXPECT_GE(SecondsSince(start), 1);
  }
  server_.SetEditor([](const HttpRequest&, HttpReply& reply) {
    reply = {429, {{"Retry-After", "9000"}}};
  });
  EXPECT_THAT(ReadRange(version, 0, 5),
              Mentions("a.txt", "429", "wait 9000 s", "DEADLINE"));
}

TEST_F(NetworkFaults, ThatLastEndInAnErrorThatNamesTheObject) {
  const internal::FileVersion version = VersionOf("s3://b/a.txt");
  Set("ISOFEED_REMOTE_DEADLINE", "0.3");
  for (const HttpFault fault :
       {HttpFault::kTooManyRequests, HttpFault::kServerError, HttpFault::kReset,
        HttpFault::kStall, HttpFault::kStallInBody, HttpFault::kShortReply}) {
    FailNext(fault, 1000);
    EXPECT_THAT(ReadRange(version, 0, 1),
                Mentions("s3://b/a.txt: no success within 0.3 s", http().url(),
                         "ISOFEED_REMOTE_DEADLINE"));
  }
  Set("ISOFEED_REMOTE_DEADLINE", "soon");
  EXPECT_THAT(ReadRange(version, 0, 1), Mentions("\"soon\"", "seconds"));
}

TEST_F(NetworkFaults, NeverPassForAMissingFile) {
  WriteShards(3);
  dir_.Write("b/shards/more/3.tfrecord", TfRecords({"x"}));
  Set("ISOFEED_REMOTE_DEADLINE", "0.2");
  http().SetFaults([](const HttpRequest& request) {
    return absl::StrContains(request.target, "more") ? HttpFault::kServerError
                                                     : HttpFault::kNone;
  });
  EXPECT_THAT(NamesFound("s3://b/shards/**/*.tfrecord"), testing::SizeIs(4));
  EXPECT_THAT(NamesFound("s3://b/shards/*/*.tfrecord")[0],
              Mentions("shards/more", "HTTP 503"));
}

TEST_F(NetworkFaults, MaskNoRow) {
  WriteShards(70);
  const Dataset dataset = OpenedEpoch();
  Set("ISOFEED_REMOTE_DEADLINE", "0.2");
  http().GoDown();
  EXPECT_THAT(FailureOf(dataset), Mentions("s3://b/shards/", "no success"));
}

TEST_F(NetworkFaults, AreWaitedOutOnlyUntilAnInterrupt) {
  const internal::FileVersion version = VersionOf("s3://b/a.txt");
  for (const HttpFault fault : {HttpFault::kStall, HttpFault::kServerError}) {
    const uint64_t before = http().faults();
    FailNext(fault, 1000);
    const internal::InterruptScope scope(
        [&] { return http().faults() > before; });
    EXPECT_THAT(ReadRange(version, 0, 5), Mentions("cancelled"));
  }
}

// Without the interrupt, this would outlast the test's time limit.
TEST_F(NetworkFaults, DoNotHoldUpClosingAnIterator) {
  WriteShards(70);
  const Dataset dataset = OpenedEpoch();
  FailNext(HttpFault::kStall, 1'000'000);
  absl::StatusOr<Iterator> iterator = dataset.Iterate({.threads = 2});
  ASSERT_OK(iterator);
  while (http().faults() == 0) absl::SleepFor(absl::Milliseconds(1));
  EXPECT_OK(iterator->Close());
}

TEST_F(NetworkFaults, InOneRequestOfTenAndAnOutageLeaveTheChecksumsRight) {
  WriteShards(70);
  const Tally wanted = TallyOf(Epoch(dir_ / "b/shards"));
  ASSERT_EQ(wanted.elements, 700);
  server_.SetKeysInPage(7);
  http().FailAtRandom(0.1);
  const Dataset dataset = OpenedEpoch();
  // With so few requests at once, the outage falls in the midst of the epoch.
  internal::Fetcher::Get().Reset({.requests = 4, .ahead_bytes = 1 << 20});
  absl::StatusOr<Iterator> iterator =
      dataset.Iterate({.threads = 8, .checksums = Checksums::kOrderAndContent});
  ASSERT_OK(iterator);
  Drain(*iterator, 5);
  http().GoDown();
  const std::jthread repair([&] {
    absl::SleepFor(absl::Seconds(10));
    http().ComeUp();
  });
  const auto start = steady_clock::now();
  Drain(*iterator);
  EXPECT_EQ(iterator->tally(), wanted);
  EXPECT_GT(SecondsSince(start), 9);
  EXPECT_GE(http().faults(), 12);
}

}  // namespace
}  // namespace isofeed
