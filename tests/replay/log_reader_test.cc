#include "src/replay/log_reader.h"

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <thread>

#include "absl/strings/str_cat.h"
#include "isofeed/isofeed.h"
#include "tests/support/status.h"
#include "tests/support/temp_dir.h"

namespace isofeed::internal {
namespace {

// (step, replica)
using LogPlaces = std::vector<std::pair<uint64_t, int>>;

std::string LogText(const LoggedRun& run, const LogPlaces& places) {
  std::string text =
      absl::StrCat(kLogTitle, kLogVersion, "\n", FormatLines(run));
  for (const auto& [step, replica] : places)
    text += FormatLine({{0, step}, replica});
  return text;
}

LogPlaces StepsOf(int replica, uint64_t begin, uint64_t end) {
  LogPlaces places;
  for (uint64_t step = begin; step < end; ++step)
    places.emplace_back(step, replica);
  return places;
}

LogPlaces ReadPlaces(const std::vector<std::string>& paths) {
  LogReader reader;
  EXPECT_OK(reader.Open(paths));
  LogPlaces places;
  for (std::vector<LoggedStep> lines;
       !(lines = reader.NextStep().value()).empty();) {
    EXPECT_TRUE(places.empty() || places.back().first < lines[0].position.step);
    for (const LoggedStep& line : lines)
      places.emplace_back(line.position.step, line.replica);
  }
  return places;
}

TEST(LogReader, SortsLinesThatCameInAnyOrder) {
  const TempDir folder;
  Rng rng(1);
  for (const uint64_t disorder : {1, 3, 70, 130, 300, 100'000}) {
    std::vector<std::string> paths;
    LogPlaces all;
    for (int file = 0; file < 3; ++file) {
      LogPlaces places;
      for (uint64_t line = 0; line < 700; ++line)
        places.emplace_back(line / (file + 1) + rng.Below(disorder),
                            static_cast<int>(rng.Below(4)));
      paths.push_back(folder.Write(std::to_string(file),
                                   LogText({.replica_count = 4}, places)));
      all.insert(all.end(), places.begin(), places.end());
    }
    std::sort(all.begin(), all.end());
    EXPECT_EQ(ReadPlaces(paths), all) << disorder;
  }
}

TEST(LogReader, ReadsAPipeAndDropsReplacedSteps) {
  const TempDir folder;
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  std::thread writer([&] {
    std::ofstream(folder / "pipe") << LogText({}, StepsOf(0, 0, 500));
  });
  const std::string resumed = folder.Write(
      "resumed", LogText({.start = {0, 200}, .resumed = true, .time = 1},
                         StepsOf(0, 200, 300)));
  EXPECT_EQ(ReadPlaces({resumed, folder / "pipe"}), StepsOf(0, 0, 300));
  writer.join();
}

TEST(LogReader, ReadsMoreLogsThanItMayOpen) {
  constexpr int kLogs = 300;
  const TempDir folder;
  std::vector<std::string> paths(kLogs);
  for (int i = 0; i < kLogs; ++i)
    paths[i] = folder.Write(std::to_string(i), LogText({.replica_count = kLogs},
                                                       StepsOf(i, 0, 70)));
  rlimit before = {};
  getrlimit(RLIMIT_NOFILE, &before);
  const rlimit tight = {64, before.rlim_max};
  setrlimit(RLIMIT_NOFILE, &tight);
  EXPECT_EQ(ReadPlaces(paths).size(), kLogs * 70);
  setrlimit(RLIMIT_NOFILE, &before);
}

// It would not notice if it had kept the lines.
TEST(LogReader, ReadsAsItGoesAndSaysIfALogWasReplaced) {
  const TempDir folder;
  const std::string text = LogText({}, StepsOf(0, 0, 1000));
  LogReader reader;
  ASSERT_OK(reader.Open({folder.Write("log", text)}));
  ASSERT_OK(reader.NextStep());
  folder.Write("log", LogText({}, {}));
  absl::Status status;
  for (int step = 0; step < 300 && status.ok(); ++step)
    status = reader.NextStep().status();
  EXPECT_THAT(ErrorOf(status), Mentions("log", "replaced", "a copy"));
  EXPECT_EQ(ReadPlaces({folder.Write("copy", text)}).size(), 1000);
}

}  // namespace
}  // namespace isofeed::internal
