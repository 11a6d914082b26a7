#include <filesystem>

#include "tests/media/fixture.h"

namespace isofeed {
namespace {

class ReadFileStage : public MediaTest {
 protected:
  Dataset Read(const Strings& paths) const {
    return Manifest(paths).ReadFile("path", dir_ / "d");
  }
};

TEST_F(ReadFileStage, ReadsEverySpellingOfAPathInside) {
  Put({"d/s/a b.x"});
  EXPECT_EQ(Column(Read({"s/a b.x", "./s//a b.x", "t/../s/a b.x",
                         dir_ / "d/s/a b.x"}),
                   "path"),
            Strings(4, "d/s/a b.x"));
  const Dataset both = Manifest({"s/a b"}).ReadFile(
      "", dir_ / "d/s/..", {.output = "bytes", .suffix = ".x"});
  EXPECT_EQ(Drain(both)[0].rows[0].cells, (Strings{"s/a b", "d/s/a b.x"}));
}

TEST_F(ReadFileStage, LetsNoPathLeadOutside) {
  Put({"d/a", "other", "d2/a"});
  for (const std::string& path :
       Strings{"../other", "s/../../other", "..", dir_ / "other", dir_ / "d2/a",
               dir_ / "d/../other", Watched("other")}) {
    EXPECT_THAT(FailureOf(Read({path}).MaskBadRecords(9)),
                Mentions("leads out of", dir_ / "d/"))
        << path;
  }
  EXPECT_THAT(FailureOf(Manifest({"."}).ReadFile("", dir_ / "d",
                                                 {.suffix = "./other"})),
              Mentions("leads out of"));
  EXPECT_EQ(watched_.bytes_read, 0);
  EXPECT_EQ(
      Column(Manifest({dir_ / "other"}).ReadFile("", dir_.path()), "path"),
      Strings{"other"});
}

TEST_F(ReadFileStage, FollowsLinksButDoesNotStepOutOfThem) {
  Put({"d/b", "blobs/inner/a", "blobs/b"});
  std::filesystem::create_directory_symlink(dir_ / "blobs/inner",
                                            dir_ / "d/link");
  EXPECT_EQ(Column(Read({"link/a", "link/../b"}), "path"),
            (Strings{"blobs/inner/a", "d/b"}));
}

TEST_F(ReadFileStage, MasksOnlyWhatIsWrongWithTheRow) {
  Put({"d/a", "d/s/b"});
  const Strings no_paths = {"a", "", std::string("a\0b", 3)};
  EXPECT_THAT(FailureOf(Read(no_paths)), Mentions("the path is empty"));
  EXPECT_EQ(Column(Read(no_paths).MaskBadRecords(2), "path"), Strings{"d/a"});

  EXPECT_THAT(FailureOf(Read({"a", "gone"}).MaskBadRecords(9)),
              Mentions(dir_ / "d/gone", "no such file", "filter"));
  EXPECT_EQ(FailureOf(Manifest({"a", "gone", ""})
                          .FilterByLength("", 1)
                          .FilterByValue(
                              "", {.negate = true, .one_of_text = {"gone"}})
                          .ReadFile("", dir_ / "d")),
            "OK");
  EXPECT_THAT(FailureOf(Read({"s"}).MaskBadRecords(9)),
              Mentions("not a regular file"));
  std::filesystem::resize_file(dir_ / "d/s/b", (1 << 30) + 1);
  EXPECT_THAT(FailureOf(Read({"s/b"})), Mentions("d/s/b", "1 GiB"));

  const Dataset remote = Manifest({"a", Watched("d/a")})
                             .ReadFile("", Watched("d"))
                             .MaskBadRecords(9);
  EXPECT_EQ(Column(remote, "path"), Strings(2, "d/a"));
  watched_.fails = true;
  EXPECT_THAT(FailureOf(remote), Mentions("the disk is away"));
}

TEST_F(ReadFileStage, ChecksItsFields) {
  EXPECT_THAT(FailureOf(Manifest({"a"}).ReadFile("", "")),
              Mentions("no `folder`"));
  EXPECT_THAT(FailureOf(Read({"a"})), Mentions("no such folder"));
  EXPECT_THAT(FailureOf(Range(1).ReadFile("", dir_.path())),
              Mentions("not uint8[-1]"));
}

TEST_F(ReadFileStage, TakesLengthsFromSizesAndStoresThemOnlyWithAVersion) {
  Put({"d/a", "d/bb"});
  const Dataset list = Manifest({"a", "bb"});
  const auto long_ones = [&](const std::string& version) {
    return list.ReadFile("", Watched("d"), {.version = version})
        .FilterByLength("", 4)
        .StepsInEpoch()
        .value();
  };
  EXPECT_EQ(long_ones(""), 1);
  EXPECT_EQ(long_ones("1"), 1);
  dir_.Write("d/a", "longer");
  EXPECT_EQ(long_ones(""), 2);
  EXPECT_EQ(long_ones("1"), 1);
  EXPECT_EQ(long_ones("2"), 2);
  EXPECT_EQ(watched_.bytes_read, 0);
}

TEST_F(ReadFileStage, MovesWithItsSpecAndKeepsItsCheckpoints) {
  Put({"job/clips/a", "job/clips/b"});
  dir_.Write("job/list.txt", "b\na\n");
  const auto write_spec = [&](const std::string& job, const char* fields) {
    return LoadSpec(
               dir_.Write(job + "/spec",
                          absl::StrCat("stages { files { paths: 'list.txt' } }"
                                       "stages { read_file { ",
                                       fields, " } }")))
        .value();
  };
  const Dataset first = write_spec("job", "folder: 'clips'");
  const SeenSteps steps = Drain(first);
  const Checkpoint saved = first.Iterate()->Save().value();
  std::filesystem::rename(dir_ / "job", dir_ / "moved");
  std::filesystem::rename(dir_ / "moved/clips", dir_ / "moved/sounds");
  EXPECT_EQ(Drain(write_spec("moved", "folder: 'sounds' version: '2'"),
                  {.resume = saved}),
            steps);
  EXPECT_THAT(FailureOf(write_spec("moved", "folder: 'sounds' suffix: '.x'"),
                        {.resume = saved}),
              Mentions("checkpoint"));
}

TEST_F(ReadFileStage, IsReplayedAfterAMoveWithItsRecording) {
  Put({"job/clips/a", "job/clips/b"});
  dir_.Write("job/list.txt", "b\na\n");
  const SeenSteps steps =
      Drain(LoadSpec(dir_.Write("job/spec",
                                "stages { files { paths: 'list.txt' } }"
                                "stages { read_file { folder: 'clips' } }"))
                .value(),
            {.record_to = dir_ / "job/order"});
  std::filesystem::rename(dir_ / "job", dir_ / "moved");
  const Recording recording = Recording::Open(dir_ / "moved/order").value();
  EXPECT_EQ(Drain(recording.LoadDataset().value(), {.replay = recording}),
            steps);
}

using TextFilter = MediaTest;

TEST_F(TextFilter, KeepsWholeMatches) {
  const Dataset lines = Manifest({"en", "de", "", "eng", "EN", "en"});
  EXPECT_EQ(
      Column(lines.FilterByValue("", {.one_of_text = {"en", ""}}), "path"),
      (Strings{"en", "", "en"}));
  EXPECT_EQ(
      Column(lines.FilterByValue("", {.negate = true, .one_of_text = {"en"}}),
             "path"),
      (Strings{"de", "", "eng", "EN"}));
  EXPECT_THAT(FailureOf(lines.FilterByValue("", {.one_of = {1}})),
              Mentions("one_of_text"));
  EXPECT_THAT(
      FailureOf(lines.FilterByValue("", {.min = 1, .one_of_text = {"a"}})),
      Mentions("give one test"));
  EXPECT_THAT(FailureOf(Range(3).FilterByValue("", {.one_of_text = {"1"}})),
              Mentions("not uint8[-1]", "one_of"));
}

}  // namespace
}  // namespace isofeed
