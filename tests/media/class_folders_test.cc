#include <filesystem>

#include "tests/formats/writers.h"
#include "tests/media/fixture.h"

namespace isofeed {
namespace {

using Labels = std::vector<int64_t>;

class ClassFolders : public MediaTest {
 protected:
  static Labels LabelsOf(const Dataset& dataset) {
    return ValuesOf(Drain(dataset.Select({"label"})));
  }

  // Following a warning's advice must give these labels, and end the warning.
  static void ExpectQuiet(const Dataset& dataset, const Labels& labels) {
    EXPECT_EQ(WarningsOf(dataset), "");
    EXPECT_EQ(LabelsOf(dataset), labels);
  }

  static FilesOptions Forced(const Strings& classes = {}) {
    return {.format = FileFormat::kClassFolders, .classes = classes};
  }
};

TEST_F(ClassFolders, WarnsOfOneInferredClass) {
  Put({"train/ant/images/0.jpg", "train/ant/boxes.txt",
       "train/bee/images/0.jpg"});
  const Dataset wrong = Open(dir_ / "train/*");
  EXPECT_THAT(WarningsOf(wrong),
              Mentions("one label", "\"images\"", dir_ / "train/\""));
  EXPECT_EQ(LabelsOf(wrong), (Labels{0, 0}));
  EXPECT_THAT(WarningsOf(Open(dir_ / "train/*/*/*.jpg", Forced())),
              Mentions("one label"));
  ExpectQuiet(Open(dir_ / "train/"), {0, 1});
  ExpectQuiet(Open(dir_ / "train/*", {.classes = {"images"}}), {0, 0});
}

TEST_F(ClassFolders, WarnsOfClassesOneLevelTooDeep) {
  Put({"train/ant/day1/0.jpg", "train/ant/day2/0.jpg", "train/bee/day3/0.jpg"});
  for (const char* paths : {"train/*", "train/**/*.jpg"})
    EXPECT_THAT(WarningsOf(Open(dir_ / paths, Forced())),
                Mentions("different folders", dir_ / "train/\""));
  ExpectQuiet(Open(dir_ / "train/"), {0, 0, 1});
}

TEST_F(ClassFolders, WarnsOfAClassThatOnlyAnotherSplitHas) {
  Put({"train/a/0.jpg", "train/b/0.jpg", "train/c/0.jpg", "val/a/0.jpg",
       "val/c/0.jpg", "test/a/0.jpg", "test/b/0.jpg", "notes/0/0.jpg"});
  const Dataset shifted = Open(dir_ / "val");
  EXPECT_THAT(WarningsOf(shifted), Mentions("lacks \"b\"", "`classes`"));
  EXPECT_EQ(LabelsOf(shifted), (Labels{0, 1}));
  ExpectQuiet(Open(dir_ / "val", {.classes = {"a", "b", "c"}}), {0, 2});
  ExpectQuiet(Open(dir_ / "train"), {0, 1, 2});
  // Without the last class, no label shifts.
  ExpectQuiet(Open(dir_ / "test"), {0, 1});
  ExpectQuiet(Open({dir_ / "val", dir_ / "train"}), {0, 2, 0, 1, 2});
}

TEST_F(ClassFolders, WarnsOfAGlobThatNumbersThemDifferently) {
  Put({"d/a/0.jpg", "d/b/0.png", "d/c/0.jpg"});
  for (const char* paths : {"d/*/*.jpg", "d/{a,c}"}) {
    EXPECT_THAT(WarningsOf(Open(dir_ / paths, Forced())),
                Mentions("no file in \"b\"", "`classes`"));
    ExpectQuiet(Open(dir_ / paths, Forced({"a", "b", "c"})), {0, 2});
  }
  ExpectQuiet(Open(dir_ / "d/*/*", Forced()), {0, 1, 2});
}

TEST_F(ClassFolders, WarnsOfSamplesThatAreSplitIntoRows) {
  const std::string array = Npy("'<i8'", "(2,)", BytesOf<int64_t>({5, 6}));
  for (const char* name : {"d/a/0.npy", "d/b/0.npy"}) dir_.Write(name, array);
  for (const char* paths : {"d", "d/*/*.npy"}) {
    const Dataset split = Open(dir_ / paths);
    EXPECT_THAT(WarningsOf(split), Mentions("a/0.npy", "CLASS_FOLDERS", "NPY"));
    EXPECT_EQ(ValuesOf(Drain(split)), (Labels{5, 6, 5, 6}));
    ExpectQuiet(Open(dir_ / paths, Forced()), {0, 1});
    EXPECT_EQ(WarningsOf(Open(dir_ / paths, {.format = FileFormat::kNpy})), "");
  }
  EXPECT_EQ(WarningsOf(Open(dir_ / "d/a")), "");

  Put({"reviews/neg/0.txt", "reviews/pos/0.txt"});
  EXPECT_THAT(WarningsOf(Open(dir_ / "reviews")), Mentions("LINES"));
  EXPECT_EQ(WarningsOf(Open(dir_ / "reviews", {.format = FileFormat::kLines})),
            "");
  Put({"words/no/0.wav", "words/yes/0.wav"});
  EXPECT_THAT(FailureOf(Open(dir_ / "words")),
              Mentions("is audio", "CLASS_FOLDERS"));
  ExpectQuiet(Open(dir_ / "words", Forced()), {0, 1});
}

TEST_F(ClassFolders, ClassesGiveTheLabels) {
  Put({"d/a/0.jpg", "d/b/0.jpg", "d/c/0.jpg"});
  ExpectQuiet(Open(dir_ / "d", {.classes = {"c", "x", "a", "b"}}), {2, 3, 0});
  EXPECT_EQ(Inspect(dir_ / "d", {.classes = {"c", "b", "a"}})->classes,
            (Strings{"c", "b", "a"}));
  const Dataset some = Open(dir_ / "d", {.classes = {"c", "a"}});
  EXPECT_THAT(WarningsOf(some), Mentions("left out the 1 files in \"b\""));
  EXPECT_EQ(LabelsOf(some), (Labels{1, 0}));
  ExpectQuiet(Open(dir_ / "d/{a,c}", Forced({"c", "a"})), {1, 0});

  EXPECT_THAT(FailureOf(Open(dir_ / "d", Forced({"a", "a"}))),
              Mentions("\"a\" twice"));
  EXPECT_THAT(FailureOf(Open(dir_ / "d", Forced({"d/a"}))), Mentions("slash"));
  EXPECT_THAT(FailureOf(Open(dir_ / "d", Forced({"A"}))),
              Mentions("none of the folders", "\"a\", \"b\", \"c\""));
}

TEST_F(ClassFolders, ClassesSpoilACheckpointOnlyIfTheyChangeALabel) {
  Put({"d/a/0.jpg", "d/c/0.jpg"});
  const Checkpoint saved = Open(dir_ / "d").Iterate()->Save().value();
  EXPECT_EQ(FailureOf(Open(dir_ / "d", Forced({"a", "c"})), {.resume = saved}),
            "OK");
  EXPECT_THAT(
      FailureOf(Open(dir_ / "d", Forced({"a", "b", "c"})), {.resume = saved}),
      Mentions("checkpoint"));
}

TEST_F(ClassFolders, TorchvisionsOrderIsGivenOnRequest) {
  const Strings theirs = {"d/apple/0.jpg",     "d/apple/z.jpg",
                          "d/apple/a/0.jpg",   "d/apple/a b/0.jpg",
                          "d/apple/a/b/0.jpg", "d/apple pie/0.jpg"};
  Put(theirs);
  Put({"d/apple/1.gif"});
  const Dataset asked = Open(dir_ / "d", {.torchvision_order = true});
  EXPECT_THAT(WarningsOf(asked), Mentions("1 .gif"));
  EXPECT_EQ(Column(asked, "image"), theirs);
  EXPECT_EQ(LabelsOf(asked), (Labels{0, 0, 0, 0, 0, 1}));

  Strings by_bytes = theirs;
  by_bytes.push_back("d/apple/1.gif");
  std::sort(by_bytes.begin(), by_bytes.end());
  EXPECT_EQ(Column(Open(dir_ / "d"), "image"), by_bytes);
}

TEST_F(ClassFolders, AFilterOnTheLabelReadsNoImage) {
  Put({"d/a/0.jpg", "d/a/1.jpg", "d/b/0.jpg"});
  const Dataset kept =
      Open(Watched("d")).FilterByValue("label", {.one_of = {1}});
  EXPECT_EQ(kept.StepsInEpoch().value(), 1);
  EXPECT_EQ(kept.MaskBadRecords(1).StepsInEpoch().value(), 1);
  EXPECT_EQ(LabelsOf(kept), Labels{1});
  EXPECT_EQ(watched_.bytes_read, 0);
  EXPECT_EQ(Column(kept, "image"), Strings{"d/b/0.jpg"});
  EXPECT_EQ(watched_.bytes_read, 9);
}

}  // namespace
}  // namespace isofeed
