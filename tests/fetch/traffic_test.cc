// How many bytes and requests pipelines over remote files take.

#include <gtest/gtest.h>

#include <atomic>

#include "tests/formats/writers.h"
#include "tests/support/batches.h"
#include "tests/support/distant_file_system.h"
#include "tests/support/status.h"
#include "tests/support/thresholds.h"

namespace isofeed {
namespace {

using Traffic = DistantFileSystem::Traffic;

class FetchTraffic : public testing::Test {
 protected:
  // Writes data/0 and so on, in place of what was there.
  void Write(FileFormat format, int files, int records, size_t record_bytes) {
    format_ = format;
    data_bytes_ = 0;
    for (int file = 0; file < files; ++file) {
      std::vector<std::string> payloads;
      Entries members;
      for (int i = 0; i < records; ++i) {
        payloads.push_back(NoiseBytes(record_bytes, file * records + i));
        members.emplace_back(absl::StrCat(i, ".bin"), payloads.back());
      }
      const std::string bytes =
          format == FileFormat::kTfRecord ? TfRecords(payloads) : Tar(members);
      data_bytes_ += bytes.size();
      dir_.Write(absl::StrCat("data/", file), bytes);
    }
  }

  Dataset In(const std::string& root) const {
    return Files(root + "/data/*", {.name = "r",
                                    .raw = format_ == FileFormat::kTfRecord,
                                    .io = {.cache_dir = dir_ / "cache",
                                           .prepared_dir = root + "/index"}});
  }
  Dataset Local() const { return In(dir_.path()); }
  Dataset Remote() const { return In(DistantFileSystem::PathTo(dir_.path())); }

  // What a replica fetches on a machine of its own, start-up included.
  template <typename Make>
  Traffic OfReplica(Replica replica, const Make& make) {
    distant_.RestartCold();
    distant_.TakeTraffic();
    const IterateOptions options = {.replica = replica};
    EXPECT_TRUE(Drain(make(Remote()), options) ==
                Drain(make(Local()), options));
    return distant_.TakeTraffic();
  }

  TempDir dir_;
  DistantFileSystem distant_;
  FileFormat format_ = FileFormat::kAuto;
  uint64_t data_bytes_ = 0;
};

TEST_F(FetchTraffic, AFullShuffleOfPhotosFetchesLittleMoreThanItsOwnBytes) {
  for (const FileFormat format :
       {FileFormat::kTfRecord, FileFormat::kWebDataset}) {
    Write(format, 4, 100, 110'000);
    ASSERT_OK(Prepare(Remote()));
    const Traffic traffic = OfReplica(
        {3, 8}, [](const Dataset& data) { return data.Shuffle().Batch(40); });
    EXPECT_GE(traffic.bytes, 50 * 110'000);
    EXPECT_LE(traffic.bytes, 1.1 * 50 * 110'000);
  }
}

TEST_F(FetchTraffic, WithLanesAllReplicasTogetherFetchTheDataAboutOnce) {
  Write(FileFormat::kTfRecord, 4, 1280, 8000);
  ASSERT_OK(Prepare(Remote()));
  const auto in_lanes = [](const Dataset& data) {
    return data.Shuffle({.block = 16, .window = 32}).Batch(128).WithLanes(64);
  };
  for (const int replicas : {3, 8, 64}) {
    uint64_t bytes = 0;
    for (int replica = 0; replica < replicas; ++replica)
      bytes += OfReplica({replica, replicas}, in_lanes).bytes;
    RecordProperty(absl::StrCat("percent_on_", replicas),
                   static_cast<int>(100 * bytes / data_bytes_));
    EXPECT_GE(bytes, 0.99 * data_bytes_);
    EXPECT_LE(bytes, 1.3 * data_bytes_) << replicas;
  }
}

TEST_F(FetchTraffic, ASnapshotFetchesOnlyTheChosenFeaturesOfItsOwnRows) {
  Write(FileFormat::kTfRecord, 2, 200, 110'000);
  const Dataset rows = Zip({Local().Rename("value", "photo"), Range(400)});
  ASSERT_OK(Prepare(rows.Snapshot(dir_ / "rows")));
  const auto traffic_of = [&](const std::string& feature) {
    const auto drain = [&](const std::string& path) {
      return Drain(
          Files(path, {.name = "r"}).Select({feature}).Shuffle().Batch(40),
          {.replica = {3, 8}});
    };
    distant_.RestartCold();
    EXPECT_TRUE(drain(DistantFileSystem::PathTo(dir_ / "rows")) ==
                drain(dir_ / "rows"));
    return distant_.TakeTraffic();
  };
  const Traffic photos = traffic_of("photo");
  EXPECT_LE(photos.bytes, 1.1 * 50 * 110'000);
  EXPECT_LE(photos.requests, 100);
  EXPECT_LE(traffic_of("value").bytes, 110'000);
}

TEST_F(FetchTraffic, SmallRecordsShareRequests) {
  Write(FileFormat::kTfRecord, 2, 8000, 200);
  ASSERT_OK(Prepare(Remote()));
  distant_.SetDelay(std::chrono::milliseconds(20));
  const Traffic traffic = OfReplica({}, [](const Dataset& data) {
    return data.Shuffle({.block = 1000, .window = 4000}).Batch(100);
  });
  EXPECT_LE(traffic.bytes, 1.1 * data_bytes_);
  EXPECT_LE(traffic.requests, 400);
}

TEST_F(FetchTraffic, ALargePublishedIndexIsFetchedOnlyAsFarAsItIsUsed) {
  std::string text;
  for (int i = 0; i < 400'000; ++i) absl::StrAppend(&text, i, "\n");
  dir_.Write("data/a.txt", text);
  ASSERT_OK(Prepare(Remote()));
  const Traffic traffic = OfReplica({}, [](const Dataset& data) {
    return data.Skip(200'000).Take(5000).Batch(100);
  });
  EXPECT_LE(traffic.bytes, 600'000);
  EXPECT_LE(traffic.requests, 70);
}

TEST_F(FetchTraffic, IndexingTakesNoRoundTripForEachRecord) {
  for (const FileFormat format :
       {FileFormat::kTfRecord, FileFormat::kWebDataset}) {
    Write(format, 1, 400, 60'000);
    distant_.SetDelay(std::chrono::milliseconds(5));
    ASSERT_OK(Prepare(Remote()));
    const Traffic traffic = distant_.TakeTraffic();
    EXPECT_LE(traffic.requests, 70);
    EXPECT_LE(traffic.bytes, 1.01 * data_bytes_);
  }
}

TEST_F(FetchTraffic, APassTakesNoRoundTripForEachRecord) {
  Write(FileFormat::kTfRecord, 2, 2000, 2000);
  ASSERT_OK(Prepare(Remote()));
  distant_.RestartCold();
  distant_.TakeTraffic();
  ASSERT_OK(Prepare(Remote().Snapshot(dir_ / "rows")));
  EXPECT_LE(distant_.TakeTraffic().requests, 100);
  EXPECT_TRUE(Drain(Files(dir_ / "rows", {.name = "r"}).Batch(100)) ==
              Drain(Local().Batch(100)));
}

TEST_F(FetchTraffic, AFirstBatchOpensOnlyItsOwnFilesAndAllAtOnce) {
  Write(FileFormat::kTfRecord, 200, 2, 100);
  ASSERT_OK(Prepare(Remote()));
  distant_.RestartCold();
  const Dataset data = Remote().Shuffle().Batch(40);
  ASSERT_OK(Prepare(data));
  distant_.RestartCold();
  distant_.TakeTraffic();
  // No request is answered before many are in flight.
  std::atomic<bool> many = false;
  distant_.SetHook([&](const std::string&, internal::OffsetRange) {
    return DistantFileSystem::StallUntil(
        [&] { return many || (distant_.in_flight() >= 25 && (many = true)); });
  });
  Drain(data, {.threads = 1, .start_step = 7, .steps = 1});
  EXPECT_LE(distant_.TakeTraffic().requests, 80);
}

}  // namespace
}  // namespace isofeed
