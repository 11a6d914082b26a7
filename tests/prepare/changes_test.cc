// Data and caches that change under a job.

#include <zlib.h>

#include <chrono>
#include <filesystem>
#include <string>

#include "tests/prepare/corpus.h"
#include "tests/support/thresholds.h"

namespace isofeed {
namespace {

class ChangeTest : public CorpusTest {
 protected:
  void WriteGzip(const std::string& name, const std::string& text) const {
    gzFile file = gzopen((dir_ / name).c_str(), "wb");
    gzwrite(file, text.data(), text.size());
    gzclose(file);
  }
};

TEST_F(ChangeTest, AFileOverwrittenInARunIsNamedAndNeverServed) {
  for (const FileIo::Access access :
       {FileIo::Access::kAuto, FileIo::Access::kRead}) {
    WriteFile(2);
    // A write in the same tick of the file system's clock could not be told.
    std::filesystem::last_write_time(
        dir_ / "text/2.txt",
        std::filesystem::file_time_type::clock::now() - std::chrono::hours(1));
    Iterator iterator = Files(dir_ / "text", {.io = {access}})
                            .Batch(kLinesInFile)
                            .MaskBadRecords(1000)
                            .Iterate({.prefetch = 0})
                            .value();
    ASSERT_EQ(Drain(iterator, 2).size(), 2);
    FlipByte(dir_ / "text/2.txt", 0);
    // Mapped files are asked after in turn, so only a save is sure to tell at
    // once.
    if (access == FileIo::Access::kRead) {
      EXPECT_THAT(ErrorOf(iterator.Next()), Mentions("2.txt"));
    } else {
      EXPECT_THAT(ErrorOf(iterator.Save()), Mentions("2.txt"));
      EXPECT_THAT(ErrorOf(iterator.Next()), Mentions("2.txt"));
    }
  }
}

TEST_F(ChangeTest, ADamagedCopyIsMadeAgainOrEndsTheRun) {
  std::string text;
  for (int line = 0; line < 4000; ++line) text += std::to_string(line) + "\n";
  WriteGzip("a.txt.gz", text);
  const auto job = [&] {
    return Files(dir_ / "a.txt.gz", {.io = Io()})
        .Batch(1000)
        .MaskBadRecords(9999);
  };
  const SeenSteps expected = Drain(job());
  const std::string copy = cache_ / FilesIn(cache_.path()).begin()->first;
  FlipByte(copy, 9000);
  EXPECT_EQ(Drain(job()), expected);
  // A copy that is too large to check at the start is checked as it is read.
  const TinyThresholds as_if_huge;
  Drain(job());
  FlipByte(copy, 9000);
  EXPECT_THAT(FailureOf(job()), Mentions("a.txt.gz", "damaged", "run again"));
  EXPECT_EQ(Drain(job()), expected);
}

TEST_F(ChangeTest, NodesWithTheirOwnCopiesAtOnePathShareACacheInPeace) {
  WriteGzip("a.txt.gz", "one\ntwo\n");
  const FileIo io = {.access = FileIo::Access::kRead,
                     .cache_dir = cache_.path()};
  Iterator running =
      Files(dir_ / "a.txt.gz", {.io = io}).Iterate({.prefetch = 0}).value();
  const auto before = FilesIn(cache_.path());
  WriteGzip("other", "uno\ndue\n");
  std::filesystem::rename(dir_ / "other", dir_ / "a.txt.gz");
  EXPECT_EQ(Drain(Files(dir_ / "a.txt.gz", {.io = io}))[1].rows[0].cells[0],
            "due");
  EXPECT_EQ(Drain(running)[1].rows[0].cells[0], "two");
  EXPECT_THAT(FilesIn(cache_.path()), testing::IsSupersetOf(before));
}

TEST_F(ChangeTest, AFileThatIsOpenedLateMustBeTheOneThatWasListed) {
  const TinyThresholds as_if_huge;
  Iterator iterator =
      Text().Batch(kLinesInFile).Iterate({.prefetch = 0}).value();
  dir_.Write("text/3.txt", "other\n");
  EXPECT_EQ(Drain(iterator, 3).size(), 3);
  EXPECT_THAT(ErrorOf(iterator.Next()), Mentions("3.txt"));
  EXPECT_EQ(Drain(Text()).size(), 3 * kLinesInFile + 1);
}

}  // namespace
}  // namespace isofeed
