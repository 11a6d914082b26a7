#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "tests/prepare/corpus.h"
#include "tests/support/documents.h"
#include "tests/support/faulty_file_system.h"
#include "tests/support/thresholds.h"

namespace isofeed {
namespace {

namespace fs = std::filesystem;

class SnapshotTest : public CorpusTest {
 protected:
  Dataset Stored(const std::string& version = "1") {
    return Tokenised(Text(), version).Snapshot(folder_);
  }
  Dataset Opened() const {
    return Files(folder_, {.name = "text", .io = Io()});
  }

  // The path of that file in one of the parts.
  std::string InAPart(const std::string& name) const {
    return fs::directory_iterator(folder_ + "/parts")->path() / name;
  }

  // The cells alone, because a snapshot numbers its records anew.
  static std::vector<std::vector<std::string>> CellsOf(const Dataset& dataset) {
    std::vector<std::vector<std::string>> cells;
    for (const SeenStep& step : Drain(dataset))
      cells.push_back(step.rows[0].cells);
    return cells;
  }

  std::string folder_ = dir_ / "tokens";
};

TEST_F(SnapshotTest, GivesTheSameBatchesAndRunsItsMapOnce) {
  const SeenSteps expected = Drain(Packed(Tokenised(Text())), {.epochs = 2});
  TakeCalls();
  EXPECT_EQ(Drain(Packed(Stored()), {.epochs = 2}), expected);
  EXPECT_EQ(TakeCalls(), 200);
  EXPECT_EQ(Drain(Packed(Stored()), {.epochs = 2}), expected);
  EXPECT_EQ(Drain(Packed(Opened()), {.epochs = 2}), expected);
  EXPECT_EQ(Drain(ParseSpec(Packed(Stored()).ToSpec()).value(), {.epochs = 2}),
            expected)
      << "with no code bound";
  EXPECT_EQ(TakeCalls(), 0);
}

TEST_F(SnapshotTest, CheckpointsAndRecordingsNeedNeitherCodeNorInputs) {
  const SeenSteps expected =
      Drain(Packed(Stored()), {.record_to = dir_ / "recording"});
  Iterator first = Packed(Stored()).Iterate().value();
  Drain(first, 3);
  const Checkpoint checkpoint = first.Save().value();
  fs::remove_all(dir_ / "text");
  EXPECT_THAT(FailureOf(Stored()),
              Mentions("text", "files { paths: \"" + folder_));
  EXPECT_EQ(Drain(Packed(Opened()), {.resume = checkpoint}),
            SeenSteps(expected.begin() + 3, expected.end()));
  const Recording recording = Recording::Open(dir_ / "recording").value();
  EXPECT_EQ(Drain(recording.LoadDataset().value(), {.replay = recording}),
            expected);
}

TEST_F(SnapshotTest, FiltersBeforeItRunNoPassOfTheirOwn) {
  const auto kept = [](const Dataset& documents) {
    return documents.FilterByLength("tokens", 3)
        .FilterByValue("number", {.max = 120})
        .Filter("odd", {.inputs = {"number"}, .version = "1"},
                [](const Row& row) { return row.Read<int64_t>(0)[0] % 2 == 1; })
        .Select({"tokens"});
  };
  const auto expected = CellsOf(kept(Tokenised(Text())));
  ASSERT_GT(expected.size(), 40);
  TakeCalls();
  EXPECT_EQ(CellsOf(kept(Tokenised(Text())).Snapshot(folder_)), expected);
  EXPECT_EQ(TakeCalls(), 200);
}

TEST_F(SnapshotTest, StoresAnyStableOrder) {
  const TinyThresholds small_parts;
  const Dataset documents = Tokenised(Text());
  const std::vector<Dataset> pipelines = {
      documents.Pack(8, {{"tokens"}}),
      documents.Pack(16, {.features = {"tokens"},
                          .method = PackOptions::Method::kBestFit}),
      documents.Skip(30).Unbatch({"tokens"}).Take(100),
      Concatenate({documents.Take(0),
                   documents.Enumerate().Select({"number", "tokens"})}),
      Zip({documents, Range(200)}).Cast("value", DType::kBfloat16),
      documents.Take(0),
      documents.Snapshot(dir_ / "inner").Shard(3, 1)};
  for (size_t i = 0; i < pipelines.size(); ++i)
    EXPECT_EQ(CellsOf(pipelines[i].Snapshot(folder_ + std::to_string(i))),
              CellsOf(pipelines[i]))
        << pipelines[i].ToSpec();
}

TEST_F(SnapshotTest, RefusesWhatWouldChangeEachEpochAndSaysWhereItBelongs) {
  EXPECT_THAT(FailureOf(Text().Shuffle().Snapshot(folder_)),
              Mentions("(snapshot)", "move the snapshot before"));
  EXPECT_THAT(FailureOf(Text().Batch(2).Snapshot(folder_)),
              Mentions("move it before batch"));
  EXPECT_THAT(FailureOf(WithNoise(Range(9)).Snapshot(folder_)),
              Mentions("random", "move that stage after"));
  EXPECT_EQ(FailureOf(WithNoise(Range(9).Snapshot(folder_)).Shuffle().Batch(2)),
            "OK");
  EXPECT_THAT(FailureOf(Range(9).Snapshot(dir_ / "text")),
              Mentions("is not a snapshot", "empty"));
  EXPECT_EQ(FilesIn(dir_ / "text").size(), 4);
}

TEST_F(SnapshotTest, OtherCodeIsRefusedUntilTheFolderIsRemoved) {
  ASSERT_OK(Prepare(Stored("1")));
  EXPECT_THAT(FailureOf(Stored("2")),
              Mentions(folder_, "stale", "version: \"1\"", "version: \"2\"",
                       "remove the folder"));
  EXPECT_THAT(FailureOf(Tokenised(Text()).Take(5).Snapshot(folder_)),
              Mentions("stale", "take"));
  fs::remove_all(folder_);
  EXPECT_EQ(FailureOf(Stored("2")), "OK");
}

TEST_F(SnapshotTest, OnlyNewAndChangedFilesAreMappedAgain) {
  ASSERT_OK(Prepare(Stored()));
  const std::string spec = Stored().ToSpec();
  const fs::file_time_type time = fs::last_write_time(dir_ / "text/1.txt");
  WriteFile(1, 'y');
  fs::last_write_time(dir_ / "text/1.txt", time);
  WriteFile(4);
  WriteFile(2);  // The same bytes.
  fs::remove(dir_ / "text/3.txt");
  EXPECT_THAT(FailureOf(ParseSpec(spec).value()),
              Mentions("1.txt is new or has changed", "tokenise"));
  TakeCalls();
  const auto cells = CellsOf(Stored());
  EXPECT_EQ(TakeCalls(), 2 * kLinesInFile);
  EXPECT_EQ(cells, CellsOf(Tokenised(Text())));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_ + "/parts"), {}), 4);
}

TEST_F(SnapshotTest, ChangedArraysAndSourcesAreNoticed) {
  std::vector<int64_t> values(100'000);
  const auto last = [&] {
    return ValuesOf(Drain(FromArrays("a", {MakeArray("v", values)})
                              .Snapshot(folder_)
                              .Skip(54'321)
                              .Take(1)))[0];
  };
  EXPECT_EQ(last(), 0);
  values[54'321] = 7;
  EXPECT_EQ(last(), 7);
  const auto source = std::make_shared<Documents>(RandomLengths(9, 5));
  for (const auto& [version, reads] : {std::pair("a", 9), {"a", 0}, {"b", 9}}) {
    source->version_text = version;
    ASSERT_OK(Prepare(FromSource("d", source).Snapshot(dir_ / "other")));
    EXPECT_EQ(source->TakeReads().size(), reads);
  }
}

TEST_F(SnapshotTest, ItsBytesDoNotDependOnTasksOrThreads) {
  const TinyThresholds small_parts;
  ASSERT_OK(Prepare(Stored(), {.threads = 1}));
  const auto alone = FilesIn(folder_);
  fs::remove_all(folder_);
  TakeCalls();
  for (const int task : {2, 0, 1}) {
    if (task != 2) {
      EXPECT_THAT(FailureOf(Opened()), Mentions("not finished", "prepare"));
    }
    EXPECT_EQ(
        Prepare(Stored(), {.task = task, .tasks = 3, .own_share_only = true})
            .value()
            .complete,
        task == 1);
  }
  EXPECT_EQ(TakeCalls(), 200);
  EXPECT_EQ(FilesIn(folder_), alone);
  fs::remove_all(folder_);
  std::vector<std::jthread> tasks;
  tasks.reserve(5);
  for (int task = 0; task < 5; ++task)
    tasks.emplace_back([&, task] {
      EXPECT_OK(Prepare(Stored(), {.task = task, .tasks = 5, .threads = 3}));
    });
  tasks.clear();
  EXPECT_EQ(TakeCalls(), 200);
  EXPECT_EQ(FilesIn(folder_), alone);
}

TEST_F(SnapshotTest, AFullDiskLosesNoFinishedPart) {
  FaultyFileSystem disk;
  const Dataset stored =
      Tokenised(Text()).Snapshot(FaultyFileSystem::PathTo(folder_));
  disk.SetRoom(45'000);
  EXPECT_THAT(ErrorOf(Prepare(stored, {.threads = 1})),
              Mentions(folder_, "No space left", "make room"));
  EXPECT_THAT(FailureOf(Opened()), Mentions("not finished"));
  disk.SetRoom(UINT64_MAX);
  TakeCalls();
  ASSERT_OK(Prepare(stored));
  EXPECT_EQ(TakeCalls(), 2 * kLinesInFile);
  EXPECT_EQ(CellsOf(Opened()), CellsOf(Tokenised(Text())));
}

TEST_F(SnapshotTest, ADamagedPartIsAnErrorAndOnlyItIsMadeAgain) {
  ASSERT_OK(Prepare(Stored()));
  const auto whole = FilesIn(folder_);
  for (const char* name : {"0-number.npy", "1-tokens.npy",
                           "1-tokens.offsets.npy", "checksums.npy"}) {
    FlipByte(InAPart(name), 4096 + 17);
    for (const FileIo::Access access :
         {FileIo::Access::kAuto, FileIo::Access::kRead}) {
      EXPECT_THAT(
          FailureOf(Files(folder_, {.io = {access}}).MaskBadRecords(1000)),
          Mentions(InAPart(""), "damaged", "prepare"))
          << name;
    }
    TakeCalls();
    ASSERT_OK(Prepare(Stored()));
    EXPECT_EQ(TakeCalls(), kLinesInFile);
    EXPECT_EQ(FilesIn(folder_), whole);
  }
}

TEST_F(SnapshotTest, AMissingOrShortPartShowsAtTheStart) {
  ASSERT_OK(Prepare(Stored()));
  const auto whole = FilesIn(folder_);
  const std::string part = InAPart("");
  fs::resize_file(part + "1-tokens.npy", 4100);
  EXPECT_THAT(ErrorOf(Opened().schema()),
              Mentions(part, "4100 bytes", "prepare"));
  fs::remove_all(part);
  EXPECT_THAT(ErrorOf(Opened().schema()), Mentions(part, "missing", "prepare"));
  EXPECT_THAT(FailureOf(ParseSpec(Stored().ToSpec()).value()),
              Mentions(part, "missing", "tokenise"));
  TakeCalls();
  EXPECT_EQ(FailureOf(Stored()), "OK");
  EXPECT_EQ(TakeCalls(), kLinesInFile);
  EXPECT_EQ(FilesIn(folder_), whole);
}

TEST_F(SnapshotTest, AnEditedManifestIsRefusedAndWrittenAgainFromTheParts) {
  ASSERT_OK(Prepare(Stored()));
  std::string text = ReadWholeFile(folder_ + "/manifest.json");
  dir_.Write("tokens/manifest.json",
             text.replace(text.find("UINT16"), 6, "INT16"));
  EXPECT_THAT(FailureOf(Opened()), Mentions("manifest.json", "edited"));
  TakeCalls();
  ASSERT_OK(Prepare(Stored()));
  EXPECT_EQ(TakeCalls(), 0);
  EXPECT_EQ(FailureOf(Opened()), "OK");
}

TEST_F(SnapshotTest, BadRecordsAreLeftOutOnlyWithinTheLimit) {
  bad_lines_ = {3, 60, 61};
  EXPECT_THAT(FailureOf(Stored()),
              Mentions("record 3 ", "0.txt", "it is bad", "mask_bad_records"));
  EXPECT_THAT(FailureOf(Stored().MaskBadRecords(2)),
              Mentions("limit of 2", "raise it"));
  EXPECT_EQ(Drain(Stored().MaskBadRecords(3)).size(), 197);
}

TEST_F(SnapshotTest, CanBeCancelledAndGoesOn) {
  const auto slow = [&] {
    return Range(4096)
        .Map("slow", {.outputs = {{"v", DType::kInt8, {}}}, .version = "1"},
             [&](const Row&, RowWriter& out, Rng&) {
               if (++calls_ > 1024 && bad_lines_.empty())
                 std::this_thread::sleep_for(std::chrono::milliseconds(5));
               return out.Write<int8_t>(0), absl::OkStatus();
             })
        .Snapshot(folder_);
  };
  PrepareProgress last;
  const auto stopped = Prepare(
      slow(), {.threads = 2, .on_progress = [&](const PrepareProgress& now) {
                 return (last = now).done <= 1024;
               }});
  EXPECT_TRUE(absl::IsCancelled(stopped.status())) << stopped.status();
  EXPECT_EQ(last.total, 4096);
  EXPECT_EQ(last.unit, "records");
  EXPECT_LT(TakeCalls(), 2048);
  bad_lines_ = {0};
  ASSERT_OK(Prepare(slow()));
  EXPECT_EQ(TakeCalls(), 3072);
}

}  // namespace
}  // namespace isofeed
