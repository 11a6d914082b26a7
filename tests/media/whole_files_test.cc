#include <filesystem>

#include "tests/media/fixture.h"

namespace isofeed {
namespace {

class WholeFiles : public MediaTest {
 protected:
  Dataset Whole(const Paths& paths) const {
    return Open(paths, {.format = FileFormat::kWholeFiles});
  }
};

TEST_F(WholeFiles, GiveEachFileWithItsPath) {
  Put({"d/b.txt", "d/a/x.gz", "d/.hidden"});
  dir_.Write("d/empty", "");
  EXPECT_EQ(Column(Whole(dir_ / "d"), "value"),
            (Strings{"d/a/x.gz", "d/b.txt", ""}));
  for (const char* paths : {"d", "d/", "d/*", "d/a/../../d"})
    EXPECT_EQ(Column(Whole(dir_ / paths), "path"),
              (Strings{"a/x.gz", "b.txt", "empty"}));
  EXPECT_EQ(Column(Whole(dir_ / "d/b.txt"), "path"), Strings{"b.txt"});
  Put({"e/only/deep/1"});
  EXPECT_EQ(Column(Whole(dir_ / "e"), "path"), Strings{"only/deep/1"});
}

TEST_F(WholeFiles, AreKnownByTheirNamesButNotTheirPlace) {
  for (int i = 0; i < 600; ++i) Put({absl::StrCat("d/", i % 4, "/", i)});
  const SeenSteps steps = Drain(Whole(dir_ / "d").Batch(100));
  const Checkpoint saved =
      Whole(dir_ / "d").Batch(100).Iterate()->Save().value();
  std::filesystem::rename(dir_ / "d", dir_ / "moved");
  const auto resumed = [&] { return Whole(dir_ / "moved").Batch(100); };
  EXPECT_EQ(Drain(resumed(), {.resume = saved}), steps);
  std::filesystem::rename(dir_ / "moved/3/99", dir_ / "moved/3/99x");
  EXPECT_NE(FailureOf(resumed(), {.resume = saved}), "OK");
}

TEST_F(WholeFiles, AreFilteredByPathAndSizeWithoutARead) {
  Put({"d/a", "d/bb", "d/ccc"});
  const Dataset kept =
      Whole(Watched("d"))
          .FilterByLength("value", 4)
          .FilterByValue("path", {.negate = true, .one_of_text = {"ccc"}});
  EXPECT_EQ(Column(kept, "path"), Strings{"bb"});
  EXPECT_EQ(watched_.bytes_read, 0);
}

TEST_F(WholeFiles, RefuseWhatIsHugeOrHasChanged) {
  Put({"d/a"});
  const Dataset opened = Whole(dir_ / "d").MaskBadRecords(9);
  ASSERT_OK(opened.schema());
  std::filesystem::resize_file(dir_ / "d/a", (1 << 30) + 1);
  EXPECT_THAT(FailureOf(opened), Mentions("d/a: grew"));
  EXPECT_THAT(FailureOf(Whole(dir_ / "d")), Mentions("d/a", "1 GiB"));
}

class ParallelFolders : public MediaTest {
 protected:
  // The features are "x" and "y".
  Dataset Joined(const Paths& paths, const std::string& x,
                 const std::string& y) const {
    return Open(paths, {.format = FileFormat::kParallelFolders,
                        .features = {{.name = "x", .key = x},
                                     {.name = "y", .key = y}}});
  }
  Dataset Inferred(const Paths& paths) const {
    return Open(paths, {.format = FileFormat::kParallelFolders});
  }
};

TEST_F(ParallelFolders, JoinByStemWhateverTheOrderOfTheNames) {
  Put({"d/images/a.jpg", "d/images/a.k.JPG", "d/images/s/a.jpg",
       "d/masks/a.png", "d/masks/a.k.png", "d/masks/s/a.png", "d/README"});
  for (const Dataset& joined :
       {Joined(dir_ / "d", "images", "masks/"),
        Joined(dir_ / "d", "images/*.jpg", "./masks/.png"),
        Inferred(dir_ / "d").Rename("images", "x").Rename("masks", "y")}) {
    EXPECT_EQ(Column(joined, "stem"), (Strings{"a", "a.k", "s/a"}));
    EXPECT_EQ(
        Column(joined, "x"),
        (Strings{"d/images/a.jpg", "d/images/a.k.JPG", "d/images/s/a.jpg"}));
    EXPECT_EQ(Column(joined, "y"),
              (Strings{"d/masks/a.png", "d/masks/a.k.png", "d/masks/s/a.png"}));
  }
}

TEST_F(ParallelFolders, JoinFilesSideBySideAndSeveralSplits) {
  Put({"d/1.wav", "d/1.txt", "d/s/1.wav", "d/s/1.txt"});
  EXPECT_EQ(Column(Joined(dir_ / "d", "*.wav", "*.txt"), "y"),
            (Strings{"d/1.txt", "d/s/1.txt"}));
  EXPECT_EQ(Column(Inferred(dir_ / "d"), "wav"),
            (Strings{"d/1.wav", "d/s/1.wav"}));
  Put({"e/train/a/1.x", "e/train/b/1.y", "e/val/a/1.x", "e/val/b/1.y"});
  EXPECT_EQ(Column(Joined(dir_ / "e/{train,val}", "a", "b"), "stem"),
            (Strings{"train/1", "val/1"}));
}

TEST_F(ParallelFolders, NameAMissingPartner) {
  Put({"d/images/1.jpg", "d/images/2.jpg", "d/masks/1.png"});
  EXPECT_THAT(FailureOf(Joined(dir_ / "d", "images", "masks")),
              Mentions("images/2.jpg: has no partner", "\"masks\""));
  EXPECT_THAT(FailureOf(Joined(dir_ / "d", "masks", "images")),
              Mentions("images/2.jpg: has no partner", "\"masks\""));
  Put({"d/masks/2.png"});
  EXPECT_EQ(FailureOf(Joined(dir_ / "d", "images", "masks")), "OK");

  Put({"e/images/1.jpg", "e/masks/1_mask.png"});
  EXPECT_THAT(FailureOf(Inferred(dir_ / "e")), Mentions("masks/*_mask.png"));
  EXPECT_EQ(Column(Joined(dir_ / "e", "images", "masks/*_mask.png"), "stem"),
            Strings{"1"});
}

TEST_F(ParallelFolders, NameADoubledPartnerAndABadKey) {
  Put({"d/images/1.jpg", "d/images/1.png", "d/masks/1.png"});
  EXPECT_THAT(FailureOf(Joined(dir_ / "d", "images", "masks")),
              Mentions("images/1.jpg and ", "images/1.png", "images/*.jpg"));
  EXPECT_EQ(FailureOf(Joined(dir_ / "d", "images/*.jpg", "masks")), "OK");
  EXPECT_THAT(FailureOf(Joined(dir_ / "d", "mask", "images")),
              Mentions("no file fits the key \"mask\""));
  EXPECT_THAT(FailureOf(Joined(dir_ / "d", "*/*.jpg", "masks")),
              Mentions("has a *"));
  EXPECT_THAT(FailureOf(Inferred(dir_ / "d/masks")), Mentions("WHOLE_FILES"));
  EXPECT_THAT(
      FailureOf(Open(dir_ / "d", {.format = FileFormat::kParallelFolders,
                                  .features = {{"masks", DType::kInt64}}})),
      Mentions("masks/1.png: its 13 bytes"));
}

}  // namespace
}  // namespace isofeed
