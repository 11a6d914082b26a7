// What a trainer's framework needs besides batches.

#include <chrono>
#include <thread>
#include <vector>

#include "isofeed/isofeed.h"
#include "src/base/log.h"
#include "tests/support/batches.h"
#include "tests/support/status.h"
#include "tests/support/temp_dir.h"

namespace isofeed {
namespace {

TEST(StepsLeft, CountDownToTheEndOfTheJob) {
  const Dataset data = Range(25).Shuffle().Batch(10);
  for (const IterateOptions& options : std::vector<IterateOptions>{
           {.epochs = 3},
           {.epochs = 3, .start_step = 4},
           {.epochs = kEndless, .steps = 7},
           {.epochs = 2, .skipped_steps = {{1, 0, 2}}}}) {
    uint64_t left = Drain(data, options).size();
    Iterator iterator = data.Iterate(options).value();
    do {
      EXPECT_EQ(iterator.steps_left(), left--);
    } while (iterator.Next().value());
  }
  EXPECT_EQ(data.Iterate({.epochs = kEndless})->steps_left(), std::nullopt);
}

TEST(StageTimes, GoToTheStageThatTookThem) {
  const auto nap = [](const Row&, RowWriter& out, Rng&) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    out.Write<int64_t>(0)[0] = 0;
    return absl::OkStatus();
  };
  const Dataset data =
      Range(20)
          .Map("nap", {.outputs = {{"value", DType::kInt64}}}, nap)
          .Batch(5);
  Iterator timed = data.Iterate({.time_stages = true}).value();
  Drain(timed);
  // A sleep lasts at least as long as it was asked to, on any machine.
  EXPECT_THAT(timed.stage_times(), testing::Contains(testing::FieldsAre(
                                       "map \"nap\"", testing::Ge(0.04))));
  Iterator plain = data.Iterate().value();
  Drain(plain);
  EXPECT_TRUE(plain.stage_times().empty());
}

TEST(LogSink, TakesThePlaceOfStandardError) {
  std::vector<std::string> warnings;
  SetLogSink([&](LogLevel level, const std::string& message) {
    if (level == LogLevel::kWarning) warnings.push_back(message);
  });
  testing::internal::CaptureStderr();
  internal::LogWarning("first");
  SetLogSink(nullptr);
  internal::LogWarning("second");
  EXPECT_THAT(
      testing::internal::GetCapturedStderr(),
      testing::AllOf(Mentions("second"), testing::Not(Mentions("first"))));
  EXPECT_THAT(warnings, testing::ElementsAre("first"));
}

TEST(FileOf, NamesTheFileAndTheRecordInIt) {
  const TempDir dir;
  dir.Write("a.txt", "1\n2\n");
  dir.Write("b.txt", "3\n4\n5\n");
  const Dataset lines =
      Files(dir / "*.txt", {.name = "lines", .format = FileFormat::kLines});
  EXPECT_THAT(FileOf(lines, {"lines", 4}).value(),
              testing::FieldsAre(dir / "b.txt", 2));
  EXPECT_THAT(ErrorOf(FileOf(lines, {"lines", 5})), Mentions("5", "lines"));
  EXPECT_EQ(lines.sources()->at(0).records, 5);
}

}  // namespace
}  // namespace isofeed
