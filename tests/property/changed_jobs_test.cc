// Random jobs that gain files and batch sizes each time that they are resumed.

#include <gtest/gtest.h>

#include <cstdlib>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "tests/property/generator.h"
#include "tests/support/documents.h"
#include "tests/support/status.h"
#include "tests/support/temp_dir.h"
#include "tests/support/thresholds.h"

namespace isofeed::model {
namespace {

// Folders of JSONL files that get more, and the models of their sources.
class GrowingFolders {
 public:
  Pair Add(const std::string& name, const std::vector<uint32_t>& lengths) {
    AddFile(name, lengths.empty() ? std::vector<uint32_t>{1} : lengths);
    FilesOptions options = {.name = name, .format = FileFormat::kJsonl};
    options.features = {
        {.name = "value", .dtype = DType::kInt64},
        {.name = "tokens", .dtype = DType::kInt32, .shape = {kVariable}}};
    return {Files(folder_ / name + "/*.jsonl", options),
            [=, this](Visit visit) {
              std::vector<uint32_t> seen = sources_[name].lengths;
              for (const auto& [until, records] : sources_[name].earlier) {
                if (std::pair(visit.epoch, visit.round.value_or(0)) < until)
                  seen.resize(std::min(seen.size(), records));
              }
              return Source(name, seen)(visit);
            }};
  }

  void Grow(Generator& random) {
    for (const auto& [name, source] : sources_) {
      if (random.Between(0, 2) > 0)
        AddFile(name, RandomLengths(random.Between(1, 30), 12, source.files));
    }
  }

  // Has the models follow a checkpoint's history.
  void Follow(const std::string& history) {
    for (auto& [name, source] : sources_) source.earlier.clear();
    for (const auto entry :
         absl::StrSplit(history, '}', absl::SkipWhitespace())) {
      const std::vector<std::string> words =
          absl::StrSplit(entry, absl::ByAnyChar(" :{\""), absl::SkipEmpty());
      std::map<std::string, std::string> fields;
      for (size_t i = 1; i + 1 < words.size(); i += 2)
        fields[words[i]] = words[i + 1];
      const auto number = [&](const char* key) {
        return std::stoull("0" + fields[key]);
      };
      sources_.at(fields["source"])
          .earlier.emplace(
              std::pair(number("until_epoch"), number("until_pass")),
              number("records"));
    }
  }

 private:
  struct Folder {
    std::vector<uint32_t> lengths;
    int files = 0;
    // How many records it had until each epoch and pass.
    std::multimap<std::pair<uint64_t, uint64_t>, size_t> earlier;
  };

  void AddFile(const std::string& name, const std::vector<uint32_t>& lengths) {
    Folder& source = sources_[name];
    std::string text;
    for (const uint32_t length : lengths) {
      const uint64_t record = source.lengths.size();
      std::vector<int32_t> tokens(length);
      for (size_t i = 0; i < length; ++i)
        tokens[i] = Documents::Token(record, i);
      absl::StrAppend(&text, R"({"value": )", record, R"(, "tokens": [)",
                      absl::StrJoin(tokens, ", "), "]}\n");
      source.lengths.push_back(length);
    }
    folder_.Write(absl::StrCat(name, "/", source.files++, ".jsonl"), text);
  }

  TempDir folder_;
  std::map<std::string, Folder> sources_;
};

// Returns the job's history, or nothing if its new files were rightly refused.
std::optional<std::string> CheckChangedJob(uint64_t seed) {
  GrowingFolders folders;
  Generator random(seed, /*lanes=*/seed % 3 == 2 ? 2 + seed / 3 % 4 : 1);
  random.set_source_factory([&](const std::string& name, const auto& lengths) {
    return folders.Add(name, lengths);
  });
  const Pair pair = random.RepeatedPipeline();
  const BucketOptions batch = {
      .batch_sizes = {random.Between(1, 25)},
      .remainder = static_cast<Remainder>(random.Between(0, 2))};
  std::vector<BatchPhase> phases;
  // Each call lists the folders again.
  const auto open = [&] {
    return pair.dataset.Batch(batch.batch_sizes[0], phases, batch.remainder)
        .WithSeed(seed)
        .WithLanes(random.lanes());
  };

  const TempDir outputs;
  IterateOptions job = {.epochs = 3,
                        .checksums = Checksums::kOrderAndContent,
                        .record_to = outputs / "recording"};
  SeenSteps seen;
  Tally tally;
  for (int run = 0; run < 3; ++run) {
    if (run > 0) {
      folders.Grow(random);
      const Position next = job.resume->position();
      while (!phases.empty() &&
             Position{phases.back().epoch, phases.back().start_step} >= next)
        phases.pop_back();
      if (random.Coin())
        phases.push_back({next.step + random.Between(next.step == 0, 3),
                          random.Between(1, 25), next.epoch});
    }
    job.replica = AllOf(static_cast<int>(random.Between(1, 4)));
    job.threads = static_cast<int>(random.Between(1, 3));
    absl::StatusOr<Iterator> iterator = open().Iterate(job);
    if (!iterator.ok()) {
      EXPECT_THAT(
          ErrorOf(iterator),
          testing::ContainsRegex("take the new files away|list new ones"));
      return std::nullopt;
    }
    ChecksumLog log = ChecksumLog::Open(outputs / "log", *iterator).value();
    const SeenSteps steps = Drain(*iterator, random.Between(1, 25), &log);
    seen.insert(seen.end(), steps.begin(), steps.end());
    job.resume = iterator->Save().value();
    tally = iterator->JobTally().value();
    if (run < 2) Drain(*iterator, 2, &log);  // Work that a crash would lose.
  }
  if (seen.empty()) return "";

  const std::string history = job.resume->history();
  SCOPED_TRACE(open().WithHistory(history).ToSpec());
  folders.Follow(history);
  SeenSteps expected;
  for (uint64_t epoch = 0; epoch <= seen.back().position.epoch; ++epoch) {
    const SeenSteps steps = Batches(
        random.Whole(pair, batch.batch_sizes[0], phases)({seed, epoch, 0}),
        epoch, batch, /*padded=*/false, phases);
    expected.insert(expected.end(), steps.begin(), steps.end());
  }
  if (expected.size() < seen.size()) throw TooLong();
  expected.resize(seen.size());
  EXPECT_TRUE(seen == expected) << "by the model";

  Iterator unbroken = open()
                          .WithHistory(history)
                          .Iterate({.epochs = 3,
                                    .steps = seen.size(),
                                    .checksums = Checksums::kOrderAndContent})
                          .value();
  EXPECT_TRUE(Drain(unbroken) == seen) << "in an unbroken run";
  EXPECT_EQ(unbroken.tally(), tally);
  EXPECT_EQ(unbroken.tally().sources, job.resume->sources());
  EXPECT_TRUE(
      Drain(open(), {.replica = AllOf(2),
                     .replay = Recording::Open(job.record_to).value()}) == seen)
      << "in replay";
  const Verdict verdict = Verify(open(), {outputs / "log"}).value();
  EXPECT_EQ(verdict.fault.value_or(Fault{}).description, "");
  EXPECT_EQ(verdict.tally, tally);
  return history;
}

TEST(Property, JobsThatGainFilesAndBatchSizesKeepTheirPastAndFollowTheModel) {
  const char* const asked = std::getenv("ISOFEED_SEEDS");
  const char* const from = std::getenv("ISOFEED_FIRST_SEED");
  const uint64_t seeds = asked == nullptr ? 45 : std::stoull(asked);
  const uint64_t first = from == nullptr ? 0 : std::stoull(from);
  const TempDir cache;
  setenv("ISOFEED_CACHE_DIR", cache.path().c_str(), /*overwrite=*/1);
  uint64_t grew_in_an_epoch = 0;
  for (uint64_t seed = first; seed < first + seeds; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::optional<TinyThresholds> as_if_huge;
    if (seed % 2 == 1) as_if_huge.emplace();
    try {
      const std::string history = CheckChangedJob(seed).value_or("");
      grew_in_an_epoch +=
          history.find("until_pass") != std::string::npos ? 1 : 0;
    } catch (const TooLong&) {
      continue;
    } catch (const std::exception& error) {
      ADD_FAILURE() << error.what();
    }
    ASSERT_FALSE(HasFailure());
  }
  EXPECT_GE(grew_in_an_epoch, seeds / 5);
}

}  // namespace
}  // namespace isofeed::model
