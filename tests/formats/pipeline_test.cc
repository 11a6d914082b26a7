// File sources under a whole pipeline, through the public API.

#include <sys/resource.h>

#include <filesystem>
#include <fstream>
#include <numeric>
#include <set>

#include "isofeed/isofeed.h"
#include "tests/formats/reading.h"
#include "tests/formats/writers.h"

namespace isofeed {
namespace {

namespace fs = std::filesystem;

class FilePipelineTest : public FilesTest {
 protected:
  Dataset FilesIn(const std::string& pattern, FilesOptions options = {}) const {
    options.io.cache_dir = cache_.path();
    return Files(dir_ / pattern, options);
  }
};

// What an epoch delivered of one feature, row by row. Masked rows are "MASKED".
struct Delivered {
  Strings rows;
  std::vector<uint64_t> records;
  uint64_t steps = 0;
  Tally tally;
  absl::Status status;
};

Delivered Deliver(const Dataset& dataset, const IterateOptions& options = {},
                  size_t feature = 0) {
  Delivered delivered;
  absl::StatusOr<Iterator> iterator = dataset.Iterate(options);
  for (delivered.status = iterator.status(); delivered.status.ok();
       ++delivered.steps) {
    const absl::StatusOr<std::vector<Batch>> batches = iterator->NextAll();
    delivered.status = batches.status();
    if (!batches.ok() || batches->empty()) break;
    for (const Batch& batch : *batches) {
      const Tensor& tensor = batch[feature];
      const size_t unit =
          tensor.size_bytes() / std::max<int64_t>(tensor.shape[0], 1);
      for (size_t row = 0; row < batch.rows(); ++row) {
        const size_t begin =
            tensor.offsets != nullptr ? tensor.offsets[row] : row;
        const size_t end =
            tensor.offsets != nullptr ? tensor.offsets[row + 1] : row + 1;
        const std::string bytes(
            static_cast<const char*>(tensor.data) + begin * unit,
            (end - begin) * unit);
        const bool valid = batch.mask().values<bool>()[row];
        EXPECT_TRUE(valid ||
                    bytes.find_first_not_of('\0') == std::string::npos);
        delivered.rows.push_back(valid ? bytes : "MASKED");
      }
      for (const RecordRef& record : batch.records())
        delivered.records.push_back(record.record);
    }
    delivered.tally = iterator->tally();
  }
  return delivered;
}

// Record i has a bytes feature of i letters, and i % 4 numbers.
std::string Text(uint64_t i) { return std::string(i, 'a' + i % 26); }
std::vector<int64_t> Numbers(uint64_t i) {
  return std::vector<int64_t>(i % 4, i);
}

Strings RaggedExamples(int count) {
  Strings examples;
  for (int i = 0; i < count; ++i)
    examples.push_back(
        Example({{"a", ByteStrings({Text(i)})}, {"b", Int64s(Numbers(i))}}));
  return examples;
}

TEST_F(FilePipelineTest, RaggedBatchesAreTheSameHoweverTheyAreLoaded) {
  dir_.Write("a", TfRecords(RaggedExamples(500)));
  std::optional<Tally> first;
  for (const auto& [threads, replicas] :
       {std::pair(1, 1), {4, 1}, {3, 7}, {2, 70}}) {
    for (const FileIo& io : {FileIo(), kUnmapped}) {
      const Dataset dataset = FilesIn("a", {.io = io}).Shuffle().Batch(64);
      const IterateOptions options = {.replica = {kAllReplicas, replicas},
                                      .threads = threads,
                                      .checksums = Checksums::kOrderAndContent};
      const Delivered text = Deliver(dataset, options);
      const Delivered numbers = Deliver(dataset, options, 1);
      ASSERT_OK(text.status);
      ASSERT_EQ(text.rows.size(), 500);
      for (size_t row = 0; row < 500; ++row) {
        ASSERT_EQ(text.rows[row], Text(text.records[row]));
        ASSERT_EQ(numbers.rows[row], Raw(Numbers(text.records[row])));
      }
      if (!first.has_value()) first = text.tally;
      EXPECT_TRUE(text.tally == *first);
    }
  }
  const Delivered padded =
      Deliver(FilesIn("a").Take(3).Batch(5, Remainder::kPad));
  EXPECT_EQ(padded.rows, (Strings{"", "b", "cc", "MASKED", "MASKED"}));
}

TEST_F(FilePipelineTest, ADamagedRecordFailsItsStepOrIsMasked) {
  const Strings examples = RaggedExamples(100);
  const std::string clean = TfRecords(examples);
  const size_t offset =
      TfRecords({examples.begin(), examples.begin() + 37}).size();
  dir_.Write("clean", clean);
  const Delivered expected = Deliver(FilesIn("clean").Shuffle().Batch(8));
  const size_t position =
      std::find(expected.records.begin(), expected.records.end(), 37) -
      expected.records.begin();
  Strings masked_rows = expected.rows;
  masked_rows.at(position) = "MASKED";

  // The length, its checksum, and the payload.
  for (const size_t at : {0, 9, 30}) {
    std::string bytes = clean;
    bytes[offset + at] ^= 0x40;
    dir_.Write("bad", bytes);
    const Dataset dataset = FilesIn("bad").Shuffle().Batch(8);
    const Delivered failed = Deliver(dataset);
    EXPECT_EQ(failed.steps, position / 8);
    EXPECT_THAT(
        ErrorOf(failed.status),
        Mentions(dir_ / "bad: record 37 at offset " + std::to_string(offset),
                 "mask_bad_records"));

    const Delivered masked = Deliver(dataset.MaskBadRecords(1));
    EXPECT_OK(masked.status);
    EXPECT_EQ(masked.rows, masked_rows);
    EXPECT_EQ(masked.tally.masked, 1);
    EXPECT_EQ(masked.tally.order, expected.tally.order);
    for (int replica = 0; replica < 3; ++replica)
      EXPECT_EQ(
          Deliver(dataset.MaskBadRecords(1), {.replica = {replica, 3}}).steps,
          13);

    const Delivered over = Deliver(dataset.MaskBadRecords(1), {.epochs = 2});
    EXPECT_GE(over.steps, 13);
    EXPECT_THAT(ErrorOf(over.status), Mentions("record 37", "limit"));
  }
}

TEST_F(FilePipelineTest, ALaterStagesErrorNamesTheFile) {
  dir_.Write("d/cat/1.jpg", "not an image");
  const auto dataset = ParseSpec("stages { files { paths: '" + dir_ / "d" +
                                 "' } } stages { image { feature: 'image' } }");
  ASSERT_OK(dataset);
  EXPECT_THAT(ErrorOf(Deliver(*dataset).status), Mentions("d/cat/1.jpg: "));
}

TEST_F(FilePipelineTest, MoreShardsThanDescriptorsOrMappings) {
  // The library maps 16,384 files at most.
  constexpr int kShards = 17000;
  dir_.Write("d/0", TfRecords({"x"}));
  for (int i = 1; i < kShards; ++i)
    fs::create_hard_link(dir_ / "d/0", dir_ / ("d/" + std::to_string(i)));
  rlimit usual = {};
  getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit low = {64, usual.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &low), 0);
  for (const FileIo& io : {FileIo(), kUnmapped}) {
    const Delivered epoch =
        Deliver(FilesIn("d", {.io = io}).Shuffle().Batch(100), {.threads = 4});
    EXPECT_OK(epoch.status);
    EXPECT_TRUE(epoch.rows == Strings(kShards, "x"));
    EXPECT_EQ(std::set(epoch.records.begin(), epoch.records.end()).size(),
              kShards);
  }
  setrlimit(RLIMIT_NOFILE, &usual);
}

TEST_F(FilePipelineTest, OffsetsBeyondFourGibibytes) {
  // The files are sparse, so they take no room.
  constexpr uint64_t kGiB = 1 << 30;
  const auto put = [&](const char* name, uint64_t offset,
                       const std::string& bytes) {
    std::ofstream(dir_ / name, std::ios::app).close();
    std::fstream(dir_ / name, std::ios::in | std::ios::out).seekp(offset)
        << bytes;
  };
  for (uint64_t i = 0; i < 5; ++i) {
    put("tfrecord", i * kGiB, TfRecordHeader(kGiB - 16));
    put("tar", i * (kGiB + 512),
        TarEntry(std::to_string(i) + ".txt", "", '0', "10000000000"));
  }
  put("tfrecord", 5 * kGiB, TfRecords({"last"}));
  put("tar", 5 * (kGiB + 512), Tar({{"z.txt", "last"}}));
  const std::string header = Npy("'|u1'", "(5368709120, 4)", "");
  put("npy", 0, header);
  put("npy", header.size() + 20 * kGiB - 4, "last");
  put("m.idx", 0,
      MegatronIdx({1 << 29, 1 << 29, 1 << 29, 1 << 29, 1 << 29, 2},
                  {0, 1, 2, 3, 4, 5, 6}));
  put("m.bin", 5 * kGiB, "last");

  for (const FileIo& io : {FileIo(), kUnmapped}) {
    for (const Dataset& last :
         {FilesIn("tfrecord", {.raw = true, .io = io}).Skip(5),
          FilesIn("tar", {.io = io}).Skip(5),
          FilesIn("npy", {.io = io}).Skip(5 * kGiB - 1),
          FilesIn("m.idx", {.io = io}).Skip(5),
          Tokens(dir_ / "m.bin", {.length = 2, .io = io}).Skip(5 * kGiB / 4)}) {
      const Delivered delivered = Deliver(last);
      EXPECT_OK(delivered.status);
      EXPECT_EQ(delivered.rows, Strings{"last"}) << last.ToSpec();
    }
  }
}

TEST_F(FilePipelineTest, AFileThatShrinksEndsTheRunEvenWhenMasking) {
  for (const FileIo& io : {FileIo(), kUnmapped}) {
    const std::string path =
        dir_.Write("a", Npy("'|u1'", "(4000, 100)", std::string(400000, 'a')));
    Iterator iterator = FilesIn("a", {.io = io})
                            .Shuffle()
                            .Batch(8)
                            .MaskBadRecords(4000)
                            .Iterate()
                            .value();
    ASSERT_OK(iterator.Next());
    fs::resize_file(path, 8192);
    absl::StatusOr<Batch> batch;
    while ((batch = iterator.Next()).ok() && *batch)
      EXPECT_THAT((*batch)[0].values<char>(), testing::Each('a'));
    EXPECT_THAT(ErrorOf(batch), Mentions(path + ": shrank"));
  }
}

TEST_F(FilePipelineTest, ABlockShuffleStaysInFewBlocksAtATime) {
  std::string text;
  for (int i = 0; i < 1003; ++i) text += std::to_string(i) + "\n";
  dir_.Write("a", text);
  const Dataset dataset =
      FilesIn("a").Shuffle({.block = 10, .window = 50}).Batch(16);
  const Delivered epoch = Deliver(dataset);
  ASSERT_EQ(std::set(epoch.records.begin(), epoch.records.end()).size(), 1003);
  int neighbours = 0;
  for (size_t start = 0; start < 1000; start += 50) {
    std::set<uint64_t> blocks;
    for (size_t i = start; i < start + 50; ++i) {
      ASSERT_EQ(epoch.rows[i], std::to_string(epoch.records[i]));
      blocks.insert(epoch.records[i] / 10);
      neighbours += epoch.records[i + 1] == epoch.records[i] + 1;
    }
    // The short block shifts the later ones against the windows.
    EXPECT_LE(blocks.size(), 7);
    EXPECT_GT(*blocks.rbegin() - *blocks.begin(), 7);
  }
  EXPECT_LT(neighbours, 60);
  EXPECT_EQ(Deliver(dataset, {.replica = {kAllReplicas, 5}, .threads = 3}).rows,
            epoch.rows);
  EXPECT_EQ(Deliver(dataset, {.start_step = 40}).rows,
            Strings(epoch.rows.begin() + 640, epoch.rows.end()));
  EXPECT_NE(Deliver(dataset, {.first_epoch = 1}).rows, epoch.rows);
}

TEST_F(FilePipelineTest, SpecFilesMayBeUntidy) {
  dir_.Write("my dätä [1]/shard 0.txt", "a\nb\n");
  dir_.Write("my dätä [1]/shard 1.txt", "");
  dir_.Write("my dätä [1]/._shard 0.txt", "junk");
  fs::create_directory_symlink(dir_ / "my dätä [1]", dir_ / "link");
  for (const std::string spec :
       {"# é\nstages { files { paths: \"*.txt\" } }\nstages { batch { size: 2 "
        "} }\n",
        "\xEF\xBB\xBF# é\r\nstages { files { paths: \"shard {0..1}.txt\" } "
        "}\r\n# end",
        "stages { files { paths: \"../my dätä [1]/sh*\" } }"}) {
    const std::string path = dir_.Write("my dätä [1]/é spec.pbtxt", spec);
    for (const std::string& place : {path, dir_ / "link/é spec.pbtxt"}) {
      const absl::StatusOr<Dataset> dataset = LoadSpec(place);
      ASSERT_OK(dataset);
      EXPECT_EQ(Deliver(*dataset).rows, (Strings{"a", "b"})) << spec;
    }
  }
}

TEST_F(FilePipelineTest, EveryOptionSurvivesASpec) {
  dir_.Write("a", TfRecords({Example({{"s", ByteStrings({"ab", "c"})}}),
                             Example({{"n", Int64s({1})}})}));
  const Dataset dataset =
      FilesIn("a", {.format = FileFormat::kTfRecord,
                    .features = {{"n", DType::kUint8, {1}, "", 'x'},
                                 {"l",
                                  DType::kUint8,
                                  {kVariable},
                                  "s",
                                  {},
                                  FileFeature::Content::kStringLengths}}});
  const Dataset parsed = ParseSpec(dataset.ToSpec()).value();
  EXPECT_EQ(Deliver(parsed).rows, (Strings{"x", "\1"}));
  EXPECT_EQ(Deliver(parsed, {}, 1).rows, (Strings{"\2\1", ""}));
}

}  // namespace
}  // namespace isofeed
