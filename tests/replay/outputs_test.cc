// What becomes of checkpoints, recordings and logs when something goes wrong.

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <set>
#include <thread>

#include "src/base/whole_file.h"
#include "tests/replay/fixtures.h"
#include "tests/support/status.h"

namespace {
std::atomic<bool> mount_lacks_rename = false;
}  // namespace

// Stands in for the C library's, so that a test can play a mount without it.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int rename(const char* from, const char* to) noexcept {
  if (!mount_lacks_rename) return renameat(AT_FDCWD, from, AT_FDCWD, to);
  errno = ENOSYS;
  return -1;
}

namespace isofeed {
namespace {

using testing::ElementsAre;

class OutputsTest : public testing::Test {
 protected:
  OutputsTest() {
    Drain(data_, {.seed = 1, .record_to = path_});
    old_ = ReadWholeFile(path_);
  }
  ~OutputsTest() override { mount_lacks_rename = false; }

  std::set<std::string> Names() const {
    std::set<std::string> names;
    for (const auto& entry :
         std::filesystem::directory_iterator(folder_.path()))
      names.insert(entry.path().filename());
    return names;
  }

  // Calls `write` while no file may grow past a kilobyte.
  template <typename Write>
  static std::string ErrorOnFullDisk(const Write& write) {
    rlimit before = {};
    getrlimit(RLIMIT_FSIZE, &before);
    const rlimit tight = {1000, before.rlim_max};
    std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &tight);
    const auto result = write();
    setrlimit(RLIMIT_FSIZE, &before);
    return ErrorOf(result);
  }

  TempDir folder_;
  Dataset data_ = Range(2000).Shuffle().Batch(100);
  std::string path_ = folder_ / "order";
  std::string old_;
};

TEST_F(OutputsTest, ARunThatFailsLeavesTheOldRecording) {
  const auto source = std::make_shared<Documents>(RandomLengths(90, 3));
  source->damaged = {80};
  EXPECT_THAT(FailureOf(FromSource("d", source), {.record_to = path_}),
              Mentions("damaged"));
  EXPECT_OK(data_.Iterate({.record_to = path_}));
  Iterator abandoned = data_.Iterate({.record_to = path_}).value();
  Drain(abandoned, 3);
  abandoned.Abandon();
  EXPECT_EQ(ReadWholeFile(path_), old_);
  EXPECT_THAT(Names(), ElementsAre("order"));
}

TEST_F(OutputsTest, ACheckpointPutsTheNewRecordingInPlace) {
  Iterator iterator = data_.Iterate({.record_to = path_}).value();
  Drain(iterator, 3);
  EXPECT_THAT(FailureOf(data_, {.record_to = path_}),
              Mentions("being written"));
  const Checkpoint saved = iterator.Save().value();
  EXPECT_EQ(Recording::Open(path_).value().steps(), 3);
  EXPECT_THAT(FailureOf(data_, {.record_to = path_}),
              Mentions("being written"));
  Drain(iterator);

  // A resumed run that never takes a step cuts nothing off.
  EXPECT_OK(data_.Iterate({.resume = saved, .record_to = path_}));
  EXPECT_EQ(Drain(data_, {.replay = Recording::Open(path_).value()}),
            Drain(data_));
}

TEST_F(OutputsTest, AMergeImportOrExportThatFailsLeavesWhatWasThere) {
  const TempDir other;
  Drain(data_, {.record_to = other / "part"});
  const Recording part = Recording::Open(other / "part").value();
  std::vector<uint64_t> indices(2000);
  std::iota(indices.begin(), indices.end(), 0);
  for (const std::string& path : {path_, folder_ / "new"}) {
    EXPECT_THAT(ErrorOnFullDisk([&] { return Recording::Merge({part}, path); }),
                Mentions("cannot write"));
    EXPECT_THAT(ErrorOnFullDisk([&] {
                  return Recording::FromIndices(data_, indices, path);
                }),
                Mentions("cannot write"));
  }
  EXPECT_THAT(
      ErrorOnFullDisk([&] { return ExportOrder(data_, {}, folder_ / "new"); }),
      Mentions("cannot write"));
  EXPECT_EQ(ReadWholeFile(path_), old_);
  EXPECT_THAT(Names(), ElementsAre("order"));
}

TEST_F(OutputsTest, ALogIsReplacedOnlyByARunThatGetsUnderWay) {
  const std::string path = folder_ / "log";
  const auto log_steps = [&](const IterateOptions& options, bool start) {
    Iterator iterator = data_.Iterate(options).value();
    ChecksumLog log = ChecksumLog::Open(path, iterator).value();
    if (!start) return;
    while (const Batch batch = iterator.Next().value())
      ASSERT_OK(log.Add(batch));
  };
  log_steps({}, true);
  const std::string old = ReadWholeFile(path);
  log_steps({}, false);
  log_steps({.resume = SaveAfter(data_, 2)}, false);
  EXPECT_EQ(ReadWholeFile(path), old);
  log_steps({.steps = 0}, true);
  EXPECT_THAT(ErrorOf(Verify(data_, {path})), Mentions("no steps"));
}

TEST_F(OutputsTest, PathsAndNamesNeedNotBeUtf8) {
  WriteShard(folder_, "caf\xE9/\xFF.bin", 0, 200);
  const Dataset data = LoadSpec(folder_.Write("caf\xE9/spec", R"(
        stages { tokens { name: "n\351" paths: "\377.bin" length: 4 dtype: UINT16 } }
        stages { shuffle {} })"))
                           .value();
  const std::string path = folder_ / "caf\xE9/order\xE9";
  const SeenSteps whole = Drain(data, {.record_to = path});
  ASSERT_OK(SaveAfter(data, 7).Write(folder_ / "saved"));
  EXPECT_EQ(Drain(data, {.resume = Checkpoint::Read(folder_ / "saved").value(),
                         .record_to = path}),
            Slice(whole, 7));
  const Recording merged =
      Recording::Merge({Recording::Open(path).value()}, path_).value();
  EXPECT_EQ(Drain(merged.LoadDataset().value(), {.replay = merged}), whole);
}

TEST_F(OutputsTest, ABadCheckpointPathIsFoundBeforeTheFirstSave) {
  const std::string path = folder_ / "absent/saved";
  EXPECT_THAT(ErrorOf(Checkpoint::CheckWritable(path)),
              Mentions(path, "create its folder"));
  std::filesystem::create_directory(folder_ / "absent");
  EXPECT_OK(Checkpoint::CheckWritable(path));
  EXPECT_TRUE(std::filesystem::is_empty(folder_ / "absent"));
  EXPECT_OK(SaveAfter(data_, 1).Write(path));

  EXPECT_THAT(ErrorOf(Checkpoint::CheckWritable(path_)),
              Mentions("not a checkpoint"));
  for (const std::string& bad :
       {folder_.path(), folder_ / "slash/", std::string(),
        folder_ / std::string(300, 'x')})
    EXPECT_FALSE(Checkpoint::CheckWritable(bad).ok()) << bad;
  EXPECT_OK(SaveAfter(data_, 1).Write(folder_ / std::string(255, 'x')));
}

TEST_F(OutputsTest, AMountWithoutRenameTakesRecordingsButNoCheckpoints) {
  mount_lacks_rename = true;
  EXPECT_THAT(ErrorOf(Checkpoint::CheckWritable(folder_ / "saved")),
              Mentions("saved", "renamed"));
  const SeenSteps seen = Drain(data_, {.record_to = path_});
  EXPECT_EQ(Drain(data_, {.replay = Recording::Open(path_).value()}), seen);
  EXPECT_THAT(Names(), ElementsAre("order"));
}

TEST_F(OutputsTest, LinksAreFollowedAndPermissionsKept) {
  namespace fs = std::filesystem;
  fs::create_symlink("saved", folder_ / "inner");
  fs::create_symlink("inner", folder_ / "latest");
  for (const uint64_t steps : {1, 2}) {
    ASSERT_OK(SaveAfter(data_, steps).Write(folder_ / "latest"));
    EXPECT_EQ(Checkpoint::Read(folder_ / "saved").value().steps(), steps);
  }
  fs::create_symlink("order", folder_ / "link");
  fs::permissions(path_, fs::perms::owner_all);
  Drain(data_, {.steps = 2, .record_to = folder_ / "link"});
  EXPECT_EQ(Recording::Open(path_).value().steps(), 2);
  EXPECT_EQ(fs::status(path_).permissions(), fs::perms::owner_all);
}

TEST_F(OutputsTest, AKilledWritersTemporaryFileGoesButALiveOnesStays) {
  const pid_t child = fork();
  if (child == 0) {
    internal::FileReplacement file;
    if (file.Open(folder_ / "saved").ok()) raise(SIGKILL);
    _exit(1);
  }
  waitpid(child, nullptr, 0);
  const auto live = internal::OpenForOneWriter(folder_ / ".saved.isofeed-tmp1");
  std::filesystem::last_write_time(
      folder_.Write(".saved.isofeed-tmp2", "left"),
      std::filesystem::file_time_type::clock::now() - std::chrono::hours(1));
  ASSERT_OK(SaveAfter(data_, 1).Write(folder_ / "saved"));
  EXPECT_THAT(Names(), ElementsAre(".saved.isofeed-tmp1", "order", "saved"));
}

TEST_F(OutputsTest, ManyWritersSaveToOnePath) {
  const Checkpoint saved = SaveAfter(data_, 1);
  std::array<std::thread, 6> writers;
  for (std::thread& writer : writers) {
    writer = std::thread([&] {
      for (int i = 0; i < 20; ++i) {
        EXPECT_OK(Checkpoint::CheckWritable(folder_ / "saved"));
        EXPECT_OK(saved.Write(folder_ / "saved"));
        EXPECT_OK(Checkpoint::Read(folder_ / "saved"));
      }
    });
  }
  for (std::thread& writer : writers) writer.join();
  EXPECT_THAT(Names(), ElementsAre("order", "saved"));
}

TEST_F(OutputsTest, AForkedChildHoldsNoLockAndRemovesNothing) {
  std::optional<Iterator> iterator =
      data_.Iterate({.record_to = folder_ / "new"}).value();
  std::optional<ChecksumLog> log =
      ChecksumLog::Open(folder_ / "log", *iterator).value();
  const Batch batch = iterator->Next().value();
  pid_t child = fork();
  if (child == 0) {
    const bool refused =
        ErrorOf(log->Add(batch)).find("fork") != std::string::npos;
    log.reset();
    iterator.reset();
    _exit(refused ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_THAT(FailureOf(data_, {.record_to = folder_ / "new"}),
              Mentions("being written"));

  child = fork();
  if (child == 0) _exit(static_cast<int>(sleep(60)));
  const Checkpoint saved = iterator->Save().value();
  log.reset();
  iterator.reset();
  auto resumed = data_.Iterate({.resume = saved, .record_to = folder_ / "new"});
  EXPECT_OK(resumed.ok() ? ChecksumLog::Open(folder_ / "log", *resumed).status()
                         : resumed.status());
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
}

TEST_F(OutputsTest, AChildThatOutlivesItsParentHoldsNoLock) {
  std::array<int, 2> started = {}, finished = {};
  ASSERT_EQ(pipe(started.data()) + pipe(finished.data()), 0);
  char byte = 0;
  const pid_t parent = fork();
  if (parent == 0) {
    const auto file = internal::OpenForOneWriter(path_);
    if (fork() != 0) _exit(0);
    close(finished[1]);
    _exit(static_cast<int>(write(started[1], &byte, 1) +
                           read(finished[0], &byte, 1)));
  }
  waitpid(parent, nullptr, 0);
  ASSERT_EQ(read(started[0], &byte, 1), 1);
  EXPECT_EQ(FailureOf(data_, {.record_to = path_}), "OK");
  for (const int end : {started[0], started[1], finished[0], finished[1]})
    close(end);
}

}  // namespace
}  // namespace isofeed
