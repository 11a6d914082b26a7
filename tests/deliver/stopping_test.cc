// Stopping and interrupting an iterator while it scans. A failure is a hang.

#include <gtest/gtest.h>

#include "src/base/interrupt.h"
#include "tests/support/batches.h"
#include "tests/support/documents.h"
#include "tests/support/status.h"

namespace isofeed {
namespace {

constexpr uint64_t kUnreachableStep = uint64_t{1} << 50;

Dataset EndlessScan() {
  return Range(1000)
      .Shuffle()
      .Repeat()
      .FilterByValue("value", {.min = 5})
      .Batch(4);
}

TEST(Stopping, ReadyCloseAndTheDestructorDoNotWaitForAScan) {
  for (const int threads : {1, 4}) {
    for (const int prefetch : {0, 3}) {
      for (const double seconds : {0.0, 0.03}) {
        Iterator iterator = EndlessScan()
                                .Iterate({.threads = threads,
                                          .prefetch = prefetch,
                                          .start_step = kUnreachableStep})
                                .value();
        for (int again = 0; again < 2; ++again)
          EXPECT_FALSE(iterator.Ready(seconds));
        if (threads == 1) continue;
        EXPECT_OK(iterator.Close());
        EXPECT_EQ(iterator.Save().value().steps(), 0);
      }
    }
  }
}

TEST(Stopping, AnInterruptEndsNextWhoeverScans) {
  Iterator iterator =
      EndlessScan()
          .Iterate({.prefetch = 0, .start_step = kUnreachableStep})
          .value();
  const internal::InterruptScope scope([] { return true; });
  // The caller scans at first, and then waits for a thread of the pool.
  for (int again = 0; again < 3; ++again)
    EXPECT_TRUE(absl::IsCancelled(iterator.Next().status()));
  EXPECT_FALSE(iterator.Ready(1000));
}

TEST(Stopping, InterruptsLoseNoStep) {
  const auto scan = [](const char* name) {
    return Range(3000, {name}).Shuffle().FilterByValue("value", {.min = 2000});
  };
  const Dataset documents =
      FromSource("d", std::make_shared<Documents>(RandomLengths(3000, 20)));
  // Each of these remembers something of a scan below it.
  for (const Dataset& data :
       {scan("a").Repeat(3).Batch(300),
        SampleFromDatasets({{scan("a")}, {scan("b")}}).Batch(300),
        documents.Shuffle()
            .FilterByLength("", 2)
            .Pack(30, {{"tokens"}})
            .Batch(200)}) {
    const IterateOptions options = {.prefetch = 0,
                                    .epochs = 3,
                                    .start_step = 2,
                                    .skipped_steps = {{1, 1, 3}}};
    Iterator iterator = data.Iterate(options).value();
    SeenSteps seen;
    int interrupts = 0;
    for (bool ended = false; !ended;) {
      {
        const internal::InterruptScope scope([] { return true; });
        interrupts += iterator.Ready(1000) ? 0 : 1;
      }
      const SeenSteps next = Drain(iterator, 1);
      seen.insert(seen.end(), next.begin(), next.end());
      ended = next.empty();
    }
    EXPECT_GT(interrupts, 2);
    EXPECT_TRUE(seen == Drain(data, options));
  }
}

}  // namespace
}  // namespace isofeed
