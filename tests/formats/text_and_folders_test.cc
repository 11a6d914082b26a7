#include <filesystem>

#include "tests/formats/reading.h"
#include "tests/formats/writers.h"

namespace isofeed {
namespace {

using LinesTest = FilesTest;
using ClassFoldersTest = FilesTest;
using PathsTest = FilesTest;

TEST_F(LinesTest, LineEndsAndMarksChangeNothing) {
  for (const std::string& text :
       Strings{"é a\n\nb\rc\n", "é a\r\n\r\nb\rc\r\n", "é a\n\r\nb\rc",
               "\xEF\xBB\xBFé a\n\nb\rc\n", Deflate("é a\n\nb\rc", kGzip)}) {
    dir_.Write("a", text);
    for (const FileIo& io : {FileIo(), kUnmapped}) {
      EXPECT_EQ(Column(Open("a", {.io = io})), (Strings{"é a", "", "b\rc"}))
          << text;
    }
    EXPECT_EQ(LengthsOf(Open("a"), 0), (std::vector<uint32_t>{4, 0, 3}));
  }
  dir_.Write("a", "\xEF\xBB\xBF");
  EXPECT_EQ(Open("a")->size(), 0);
  // This starts like zlib.
  dir_.Write("a", "x^2\n");
  EXPECT_EQ(Column(Open("a")), Strings{"x^2"});
}

TEST_F(LinesTest, CarriageReturnsEndTheLinesOfAFileWithNoLineFeed) {
  for (const std::string& text : Strings{"a\r\rbc\r", "a\r\rbc",
                                         "\xEF\xBB\xBF"
                                         "a\r\rbc\r"}) {
    dir_.Write("a", text);
    EXPECT_EQ(Column(Open("a")), (Strings{"a", "", "bc"}));
    EXPECT_EQ(
        Column(Open("a", {.format = FileFormat::kJsonl, .io = kUnmapped})),
        (Strings{"a", "bc"}));
  }
  // Other line ends may follow, as in files that were joined.
  const std::string long_line(1 << 20, 'b');
  dir_.Write("a", "a\r" + long_line + "\r\nc\nd\r");
  EXPECT_TRUE(Column(Open("a")) == (Strings{"a", long_line, "c", "d"}));
}

TEST_F(LinesTest, Utf16IsNamedWhateverTheFormat) {
  const std::string unmarked("{\0}\0\n\0", 6);
  for (const FileFormat format :
       {FileFormat::kAuto, FileFormat::kLines, FileFormat::kJsonl}) {
    for (const std::string& text :
         Strings{"\xFF\xFE" + unmarked, std::string("\xFE\xFF\0a", 4),
                 Zstd("\xFF\xFE" + unmarked)})
      EXPECT_THAT(Refusal("a", text, {.format = format}),
                  Mentions("a: ", "UTF-16"));
  }
  EXPECT_THAT(Refusal("a.txt", unmarked), Mentions("UTF-16"));
  EXPECT_THAT(Warnings("a.txt", {.format = FileFormat::kLines}),
              Mentions("UTF-16"));
}

TEST_F(LinesTest, HintsAtTablesAndJsonDocuments) {
  const auto hint = [&](const std::string& name, const std::string& text) {
    dir_.Write(name, text);
    EXPECT_EQ(Warnings(name, {.format = FileFormat::kLines}), "");
    return Warnings(name);
  };
  EXPECT_THAT(hint("a.csv", "x,y\n1,2\n"),
              Mentions("a.csv: ", "`format: CSV`"));
  EXPECT_EQ(Column(Open("a.csv")), (Strings{"x,y", "1,2"}));
  EXPECT_THAT(hint("a.TSV.xz", Xz("x\ty\n")), Mentions("`format: TSV`"));
  EXPECT_THAT(hint("a.json", R"([{"x": 1}, {"x": 2}])"),
              Mentions("JSON array", "jq"));
  EXPECT_THAT(hint("a.jsonl", "[\r\n {\"x\": 1}\r\n]"), Mentions("JSON array"));
  EXPECT_THAT(hint("a.json", "{\n \"x\": 1\n}"), Mentions("several lines"));
  EXPECT_EQ(hint("a.json", "{\"x\": 1}\n{\"x\": 2}\n"), "");
  EXPECT_EQ(hint("a.jsonl", "[{\"x\": 1}]\n[{\"x\": 2}]\n"), "");
  EXPECT_EQ(hint("a.txt", "one, two\n[\n"), "");
}

TEST_F(LinesTest, JsonlHasNoBlankRecords) {
  dir_.Write("a.jsonl", "\xEF\xBB\xBF\n{}\r\n \t\r\n\n [1]\n\n ");
  EXPECT_EQ(Column(Open("a.jsonl", {.feature = "json"}), "json"),
            (Strings{"{}", " [1]"}));
  EXPECT_EQ(Open("a.jsonl", {.format = FileFormat::kLines})->size(), 7);
  EXPECT_THAT(Refusal("a.jsonl", std::string(1 << 21, '\n') + "{}"),
              Mentions("blank lines"));
}

TEST_F(LinesTest, LinesCrossTheScannersBlocks) {
  for (size_t size = (128 << 10) - 3; size < (128 << 10) + 2; ++size) {
    const Strings lines = {std::string(size, 'a'),
                           std::string(300000, ' ') + "b", "c"};
    dir_.Write("a", lines[0] + "\r\n" + lines[1] + "\r\n" + lines[2]);
    for (const FileFormat format : {FileFormat::kLines, FileFormat::kJsonl})
      EXPECT_TRUE(Column(Open("a", {.format = format})) == lines) << size;
  }
}

TEST_F(ClassFoldersTest, LabelsFollowTheFoldersInByteOrder) {
  for (const char* name :
       {"d/cat/2.jpg", "d/cat/deep/1.PNG", "d/Dog/1.jpg", "d/é/1.jpeg",
        "d/cat/notes.txt", "d/cat/._2.jpg", "d/.git/x.png", "d/top.jpg"})
    dir_.Write(name, name);
  std::filesystem::create_directory(dir_ / "d/empty");
  const SourcePtr source = Open("d");
  EXPECT_EQ(Column(source, "image"),
            (Strings{"d/Dog/1.jpg", "d/cat/2.jpg", "d/cat/deep/1.PNG",
                     "d/é/1.jpeg"}));
  const auto label = [](int64_t value) { return Raw<int64_t>({value}); };
  EXPECT_EQ(Column(source, "label"),
            (Strings{label(0), label(1), label(1), label(3)}));
  EXPECT_EQ(LengthsOf(source, 0), (std::vector<uint32_t>{11, 11, 16, 11}));
  EXPECT_EQ(source->stored()->Locate(2), "d/cat/deep/1.PNG");
  EXPECT_EQ(Inspect(dir_ / "d")->classes,
            (Strings{"Dog", "cat", "empty", "é"}));
  EXPECT_EQ(
      Column(Open("d/*/*.jpg", {.format = FileFormat::kClassFolders}), "label"),
      (Strings{label(0), label(1)}));
}

TEST_F(ClassFoldersTest, AnyFilesWhenAsked) {
  dir_.Write("d/neg/a.txt", "bad\nfilm");
  dir_.Write("d/pos/a.txt", "good");
  EXPECT_EQ(Column(Open("d", {.feature = "text",
                              .format = FileFormat::kClassFolders}),
                   "text"),
            (Strings{"bad\nfilm", "good"}));
  EXPECT_EQ(Open("d")->size(), 3);
}

TEST_F(ClassFoldersTest, AFewPicturesDoNotHideOtherData) {
  dir_.Write("d/0.tfrecord", TfRecords({"a"}));
  dir_.Write("d/1.tfrecord", TfRecords({"b"}));
  dir_.Write("d/assets/logo.png", "\x89PNG");
  EXPECT_THAT(ErrorOf(TryOpen("d")), Mentions("d/assets/logo.png", "`paths`"));
  testing::internal::CaptureStderr();
  EXPECT_EQ(Open("d", {.format = FileFormat::kClassFolders})->size(), 1);
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              Mentions("left out 2 of 3 files"));
}

TEST_F(ClassFoldersTest, AChangedFileIsNamedAndNotMasked) {
  for (const char* name : {"d/a/1.jpg", "d/a/2.jpg", "d/a/3.jpg"})
    dir_.Write(name, "abc");
  const SourcePtr source = Open("d");
  std::filesystem::remove(dir_ / "d/a/1.jpg");
  dir_.Write("d/a/2.jpg", "ab");
  dir_.Write("d/a/3.jpg", "abcd");
  const Loaded loaded = LoadAll(*source);
  EXPECT_THAT(ErrorOf(loaded.status[0]), Mentions("d/a/1.jpg: vanished"));
  EXPECT_THAT(ErrorOf(loaded.status[1]), Mentions("d/a/2.jpg: shrank"));
  EXPECT_THAT(ErrorOf(loaded.status[2]), Mentions("d/a/3.jpg: grew"));
  for (const absl::Status& status : loaded.status)
    EXPECT_FALSE(absl::IsDataLoss(status));
}

TEST_F(PathsTest, EverySpellingGivesTheSameFiles) {
  dir_.Write("my data/ü-10.txt", "c");
  dir_.Write("my data/ü-08.txt", "a");
  dir_.Write("my data/ü-11.txt", "");
  dir_.Write("my data/._ü-08.txt", std::string("\0\5\26\7", 4));
  dir_.Write("my data/.DS_Store", "?");
  std::filesystem::create_symlink(dir_.Write(".elsewhere/x", "b"),
                                  dir_ / "my data/ü-09.txt");
  std::filesystem::create_directory_symlink(dir_ / "my data",
                                            dir_ / "my data/loop");
  std::filesystem::create_directory_symlink(dir_ / "my data", dir_ / ".link");
  for (const Paths& paths : std::vector<Paths>{
           "my data",
           ".link",
           ".",
           "my data/*.txt",
           "**/*.txt",
           "my data/ü-{08..11}.txt",
           dir_ / "my data/ü-[01]?.txt",
           {"my data/ü-{08,09}.txt", "my data/._ü-08.txt", "my data/*-1*"}}) {
    EXPECT_EQ(Column(Open(paths)), (Strings{"a", "b", "c"}))
        << paths.patterns[0];
  }
  EXPECT_EQ(Column(Open("my data/ü-{10,08}.txt")), (Strings{"c", "a"}));
}

TEST_F(PathsTest, GlobsSortByBytes) {
  for (const char* name : {"b", "é", "a2", "B", "a10"}) dir_.Write(name, name);
  EXPECT_EQ(Column(Open("*")), (Strings{"B", "a10", "a2", "b", "é"}));
}

TEST_F(PathsTest, RefusesWhatIsMissingOrMixed) {
  dir_.Write("a0", "text");
  EXPECT_THAT(ErrorOf(TryOpen("a{0..1}")), Mentions("no file matches \"a1\""));
  EXPECT_THAT(ErrorOf(TryOpen("*.npy")), Mentions("*.npy", dir_.path()));
  EXPECT_THAT(ErrorOf(TryOpen("a{0..99999999999}")),
              Mentions("a{0..99999999999}"));
  dir_.Write("a1", TfRecords({"x"}));
  EXPECT_THAT(ErrorOf(TryOpen("a*")),
              Mentions("a1 is tfrecord", "a0 is lines"));
  EXPECT_THAT(Refusal("b", ""), Mentions("b: is empty"));
  EXPECT_THAT(Refusal("b", std::string("\1\0\2\0", 4)),
              Mentions("b: ", "FIXED_LENGTH"));
  EXPECT_THAT(Refusal("b", "\x28\xB5\x2F\xFD"), Mentions("zstd"));
  EXPECT_THAT(ErrorOf(TryOpen("a0", {.raw = true})),
              Mentions("`raw`", "lines"));
  EXPECT_THAT(ErrorOf(TryOpen("a0", {.features = {{"x"}}})),
              Mentions("`features`", "lines"));
  EXPECT_THAT(ErrorOf(TryOpen("a0", {.format = FileFormat::kTfRecord})),
              Mentions("a0: "));
  EXPECT_THAT(ErrorOf(TryOpen("a0", {.format = static_cast<FileFormat>(99)})),
              Mentions("99"));
}

}  // namespace
}  // namespace isofeed
