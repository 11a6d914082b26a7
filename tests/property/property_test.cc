// The laws that every stage obeys, on random pipelines.

#include <gtest/gtest.h>

#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "absl/strings/str_split.h"
#include "src/rng/hash.h"
#include "src/transforms/pair_mixing.h"
#include "tests/property/generator.h"
#include "tests/property/sequence_model.h"
#include "tests/support/status.h"
#include "tests/support/temp_dir.h"
#include "tests/support/thresholds.h"

namespace isofeed::model {
namespace {

// A batched pipeline, the job to run on it, and what that must deliver.
struct Trial {
  Dataset dataset;
  IterateOptions job;
  SeenSteps expected;
};

Trial MakeTrial(Generator& random, const Pair& pair, uint64_t seed,
                std::string& batching) {
  const uint64_t kind = random.Between(0, 3);
  BucketOptions options = {
      .batch_sizes = {random.Between(1, 40)},
      .padding = {{.value = -1}},
      .multiple = random.Between(1, 4),
      .remainder = static_cast<Remainder>(random.Between(0, 2))};
  std::vector<BatchPhase> phases;
  for (Position start; kind != 3 && random.Between(0, 2) == 0;) {
    start = random.Coin()
                ? Position{start.epoch, start.step + random.Between(1, 6)}
                : Position{start.epoch + 1, random.Between(0, 3)};
    phases.push_back({start.step, random.Between(1, 40), start.epoch});
  }
  Dataset batched =
      pair.dataset.Batch(options.batch_sizes[0], phases, options.remainder);
  bool padded = false;
  if (kind >= 2) {
    BucketOptions buckets = options;
    if (kind == 3) {
      buckets.boundaries = {3, random.Between(4, 10)};
      buckets.batch_sizes = {random.Between(1, 30), random.Between(1, 30),
                             random.Between(1, 30)};
    }
    const Dataset other =
        kind == 3 ? pair.dataset.BucketBySequenceLength(buckets)
                  : pair.dataset.PaddedBatch(options.batch_sizes[0],
                                             {options.padding, options.multiple,
                                              options.remainder, phases});
    if ((padded = other.WithLanes(random.lanes()).schema().ok()))
      std::tie(batched, options) = std::tie(other, buckets);
  }
  batching = !padded ? "batch" : kind == 3 ? "buckets" : "padded batch";
  if (!phases.empty()) batching += " in phases";

  Trial trial = {batched.Prefetch(static_cast<int>(random.Between(0, 6)))
                     .WithSeed(seed)
                     .WithLanes(random.lanes()),
                 {.first_epoch = random.Between(0, 2),
                  .epochs = 2,
                  .checksums = Checksums::kOrderAndContent},
                 {}};
  for (uint64_t epoch = *trial.job.first_epoch;
       epoch < *trial.job.first_epoch + 2; ++epoch) {
    const List list =
        random.Whole(pair, options.batch_sizes[0], phases)({seed, epoch, 0});
    const SeenSteps steps = Batches(list, epoch, options, padded, phases);
    trial.expected.insert(trial.expected.end(), steps.begin(), steps.end());
    if (!list.endless) continue;
    trial.job.steps = trial.expected.size();
    break;
  }
  return trial;
}

IterateOptions OnAnyLayout(Generator& random, IterateOptions job) {
  job.threads = std::array{1, 2, 7, 16}[random.Between(0, 3)];
  job.replica = AllOf(std::array{1, 2, 3, 8, 41}[random.Between(0, 4)]);
  return job;
}

testing::AssertionResult Equal(absl::Span<const SeenStep> seen,
                               absl::Span<const SeenStep> expected) {
  for (size_t i = 0; i < std::min(seen.size(), expected.size()); ++i) {
    if (seen[i] != expected[i])
      return testing::AssertionFailure()
             << testing::PrintToString(seen[i]) << "\nis not "
             << testing::PrintToString(expected[i]);
  }
  return seen.size() == expected.size() ? testing::AssertionSuccess()
                                        : testing::AssertionFailure()
                                              << seen.size() << " steps, not "
                                              << expected.size();
}

void CheckLocate(const Trial& trial, size_t step) {
  const std::vector<std::string> parts =
      absl::StrSplit(trial.expected[step].rows[0].records, ':');
  std::vector<std::pair<Position, uint64_t>> expected, found;
  for (const SeenStep& seen : trial.expected) {
    for (size_t row = 0; row < seen.rows.size(); ++row) {
      const std::string records = " " + seen.rows[row].records;
      const std::string wanted = " " + parts[0] + ":" + parts[1] + ":";
      for (size_t at = 0; (at = records.find(wanted, at)) != std::string::npos;
           ++at)
        expected.emplace_back(seen.position, row);
    }
  }
  const std::vector<Sighting> sightings =
      Locate(trial.dataset, {parts[0], std::stoull(parts[1])}, trial.job)
          .value();
  for (const Sighting& sighting : sightings)
    found.emplace_back(sighting.position, sighting.row);
  ASSERT_EQ(found, expected);
}

// A source's rows are the pieces that begin one of its records.
void CheckSourceRows(const SeenSteps& expected, const Tally& tally) {
  std::map<std::string, uint64_t> rows, counted;
  for (const SeenStep& step : expected) {
    for (const SeenRow& row : step.rows) {
      for (const auto piece :
           absl::StrSplit(row.records, ' ', absl::SkipEmpty())) {
        const std::vector<std::string> parts = absl::StrSplit(piece, ':');
        if (tally.sources.contains(parts[0]) &&
            (parts.size() == 3 || parts[3] == "0"))
          ++rows[parts[0]];
      }
    }
  }
  for (const auto& [name, given] : tally.sources) {
    if (given.records > 0) counted[name] = given.records;
  }
  ASSERT_EQ(counted, rows);
}

void CheckLaws(Generator& random, const Trial& trial) {
  const TempDir folder;
  const absl::Span<const SeenStep> expected = trial.expected;
  Iterator whole =
      trial.dataset.Iterate(OnAnyLayout(random, trial.job)).value();
  ASSERT_TRUE(Equal(Drain(whole), expected));
  ASSERT_EQ(ExpectedTally(trial.dataset, trial.job).value().order,
            whole.tally().order);
  CheckSourceRows(trial.expected, whole.tally());

  IterateOptions separate = trial.job;
  separate.replica.count = static_cast<int>(random.Between(2, 3));
  ASSERT_TRUE(Equal(DrainSeparately(trial.dataset, separate), expected))
      << "with an iterator for each replica";

  // A recorded job that is stopped twice, and resumed on other layouts.
  IterateOptions job = trial.job;
  job.record_to = folder / "recording";
  for (size_t done = 0, part = 0; part < 3; ++part) {
    const size_t count =
        part == 2 ? kEndless : random.Between(0, expected.size() - done);
    Iterator iterator = trial.dataset.Iterate(OnAnyLayout(random, job)).value();
    ASSERT_TRUE(Equal(Drain(iterator, count), expected.subspan(done, count)))
        << "after resuming at " << done;
    job.resume =
        Checkpoint::FromBytes(iterator.Save().value().ToBytes()).value();
    done += count;
    if (part == 2) {
      ASSERT_EQ(iterator.JobTally().value(), whole.tally());
      ASSERT_EQ(iterator.JobTally().value().sources, whole.tally().sources);
    }
    Drain(iterator, 2);  // Work that a crash would lose.
  }

  const size_t start = random.Between(0, expected.size());
  IterateOptions replay = {.replay = Recording::Open(job.record_to).value()};
  ASSERT_TRUE(
      Equal(Drain(trial.dataset.WithSeed(12345), OnAnyLayout(random, replay)),
            expected))
      << "in replay";
  if (start == expected.size()) return;

  IterateOptions later = trial.job;
  later.start_step = start;
  if (later.steps != kEndless) later.steps -= start;
  ASSERT_TRUE(Equal(Drain(trial.dataset, OnAnyLayout(random, later)),
                    expected.subspan(start)))
      << "from step " << start;
  replay.first_epoch = expected[start].position.epoch;
  replay.start_step = expected[start].position.step;
  ASSERT_TRUE(Equal(Drain(trial.dataset, OnAnyLayout(random, replay)),
                    expected.subspan(start)))
      << "in replay from step " << start;

  // The last replica's checkpoint serves the others too.
  separate.replica.index = separate.replica.count - 1;
  Iterator last = trial.dataset.Iterate(separate).value();
  Drain(last, start);
  separate.resume = last.Save().value();
  ASSERT_TRUE(Equal(Drain(trial.dataset, OnAnyLayout(random, separate)),
                    expected.subspan(start)))
      << "from one replica's checkpoint at " << start;

  // So does a batch's, when the iterator has gone further.
  IterateOptions ahead = trial.job;
  ahead.grow_ring = true;
  Iterator reader = trial.dataset.Iterate(ahead).value();
  Drain(reader, start);
  EXPECT_EQ(reader.steps_left().value_or(expected.size() - start),
            expected.size() - start);
  const Batch held = reader.Next().value();
  Drain(reader, 2);
  ahead.resume = held.Save().value();
  ASSERT_TRUE(Equal(Drain(trial.dataset, OnAnyLayout(random, ahead)),
                    expected.subspan(start + 1)))
      << "from the checkpoint of batch " << start;
  CheckLocate(trial, start);
}

uint64_t FromEnvironment(const char* name, uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : std::stoull(text);
}

// ISOFEED_FIRST_SEED and ISOFEED_SEEDS choose other pipelines, or more.
TEST(Property, AnyThreadsReplicasResumePointAndReplayGiveTheModelsBatches) {
  constexpr uint64_t kSeeds = 150;
  const uint64_t first = FromEnvironment("ISOFEED_FIRST_SEED", 0);
  const uint64_t seeds = FromEnvironment("ISOFEED_SEEDS", kSeeds);
  const TempDir cache;
  setenv("ISOFEED_CACHE_DIR", cache.path().c_str(), /*overwrite=*/1);
  std::map<std::string, int> uses;
  std::vector<std::string> kinds = Generator(0).Kinds();
  kinds.insert(kinds.end(), {"batch", "padded batch", "buckets", "lanes",
                             "batch in phases", "padded batch in phases"});
  // A full run goes on until it has used every kind three times.
  const auto is_done = [&](uint64_t tried) {
    const auto is_rare = [&](const std::string& kind) {
      return uses[kind] < 3;
    };
    return tried >= seeds && (seeds < kSeeds || tried >= 4 * seeds ||
                              std::ranges::none_of(kinds, is_rare));
  };
  for (uint64_t seed = first; !is_done(seed - first); ++seed) {
    std::optional<TinyThresholds> as_if_huge;
    if (seed % 2 == 1) as_if_huge.emplace();
    Generator random(seed, /*lanes=*/seed % 3 == 2 ? 2 + seed / 3 % 7 : 1);
    const Pair pair = random.Pipeline(2);
    try {
      std::string batching;
      const Trial trial = MakeTrial(random, pair, seed, batching);
      SCOPED_TRACE("seed " + std::to_string(seed));
      EXPECT_NO_THROW(CheckLaws(random, trial));
      ASSERT_FALSE(HasFailure()) << trial.dataset.ToSpec();
      if (trial.expected.empty()) continue;
      ++uses[batching];
      if (random.lanes() > 1) ++uses["lanes"];
      for (const std::string& kind : pair.kinds) ++uses[kind];
    } catch (const TooLong&) {
      continue;
    }
  }
  if (seeds < kSeeds) return;
  for (const std::string& kind : kinds) EXPECT_GE(uses[kind], 3) << kind;
}

// Two epochs, or as much of an endless one as the model knows.
Trial TrialOf(const Dataset& dataset, const Model& model, uint64_t seed,
              const std::function<SeenSteps(const List&, uint64_t)>& batches) {
  Trial trial = {
      dataset.WithSeed(seed),
      {.first_epoch = 0, .epochs = 2, .checksums = Checksums::kOrderAndContent},
      {}};
  for (uint64_t epoch = 0; epoch < 2 && trial.job.steps == kEndless; ++epoch) {
    const List list = model({seed, epoch, 0});
    const SeenSteps steps = batches(list, epoch);
    trial.expected.insert(trial.expected.end(), steps.begin(), steps.end());
    if (list.endless) trial.job.steps = trial.expected.size();
  }
  return trial;
}

// Adds a picture of 6 by 7 that follows from "value", and a mask, a box and a
// key point that go with it.
Dataset WithPictures(const Dataset& dataset) {
  const Schema outputs = {{"picture", DType::kUint8, {6, 7, 3}},
                          {"mask", DType::kUint8, {6, 7}},
                          {"box", DType::kFloat32, {4}},
                          {"point", DType::kFloat32, {2}},
                          {"label", DType::kInt64}};
  return dataset.Map("pictures", {{"value"}, outputs},
                     [](const Row& in, RowWriter& out, Rng& /*rng*/) {
                       Rng own(in.Read<int64_t>(0)[0]);
                       for (const size_t bytes : {0, 1}) {
                         for (uint8_t& byte : out.Write<uint8_t>(bytes))
                           byte = own.Bits32();
                       }
                       for (const size_t floats : {2, 3}) {
                         for (float& value : out.Write<float>(floats))
                           value = own.Below(6);
                       }
                       out.Write<int64_t>(4)[0] = own.Below(5);
                       return absl::OkStatus();
                     });
}

// Mixes one pair of the rows that WithPictures gives, in the plainest way.
void MixRows(const internal::PairDraw& draw, SeenRow& first, SeenRow& second) {
  constexpr size_t kPicture = 2;
  for (const auto& [own, other] :
       {std::pair<SeenRow&, SeenRow>{first, second}, {second, first}}) {
    for (uint32_t i = 0; i < 6 * 7 * 3; ++i) {
      char& byte = own.cells[kPicture][i];
      const char taken = other.cells[kPicture][i];
      if (draw.height == 0)
        byte = static_cast<uint8_t>(
            std::floor(uint8_t(byte) * (1 - draw.share) +
                       uint8_t(taken) * draw.share + 0.5F));
      if (i / 21 - draw.top < draw.height && i / 3 % 7 - draw.left < draw.width)
        byte = taken;
    }
    auto* const shares = reinterpret_cast<float*>(own.cells.back().data());
    for (int i = 0; i < 5; ++i)
      shares[i] = shares[i] * (1 - draw.share) +
                  reinterpret_cast<const float*>(other.cells.back().data())[i] *
                      draw.share;
  }
}

// Batches of the model's rows, with the cells that `unmixed` gives them.
SeenSteps MixedBatches(const List& list, SeenSteps steps, uint64_t seed,
                       uint64_t epoch) {
  const internal::PairMixing mixing = {
      .features = {{0, DType::kUint8, 1, 6, 7, 3, false}},
      .mixup_alpha = 0.5,
      .cutmix_alpha = 1};
  const uint64_t key = Visit{seed, epoch, 0}.Key(NamedId("mix_pairs"));
  size_t first_row = 0;
  for (SeenStep& step : steps) {
    for (SeenRow& row : step.rows) {
      std::vector<float> soft(5);
      soft[row.cells.back()[0]] = 1;
      row.cells.back() = BytesOf(soft);
    }
    for (size_t i = 0; i + 1 < step.rows.size(); i += 2) {
      const uint64_t identity =
          internal::Mix64(Identity(list.rows[first_row + i])) +
          Identity(list.rows[first_row + i + 1]);
      MixRows(mixing.Draw(Rng(key, identity)), step.rows[i], step.rows[i + 1]);
    }
    first_row += step.rows.size();
  }
  return steps;
}

// tests/python holds each image operation to torchvision's. Here their results
// on one thread stand for the model.
TEST(Property, RandomImageOperationsAndMixedPairsKeepTheLaws) {
  const std::vector<ImageOptions> recipes = {
      {.operations = {RandomResize{4, 12, 0, Interpolation::kBicubic},
                      RandomFlip{0.5, true}, RandomCrop{6, 7, 0, true},
                      ColorJitter{0.4, 0.4, 0.4, 0.1}},
       .masks = {{"mask", 255}},
       .boxes = {{"box"}},
       .key_points = {{"point"}}},
      {.operations = {TrivialAugment{}, RandomErasing{.noise = true}}},
      {.operations = {RandAugment{}, RandomGrayscale{}, GaussianBlur{3},
                      RandomSolarize{}}}};
  const uint64_t first = FromEnvironment("ISOFEED_FIRST_SEED", 0);
  const TempDir cache;
  setenv("ISOFEED_CACHE_DIR", cache.path().c_str(), /*overwrite=*/1);
  int mixed_steps = 0;
  for (uint64_t seed = first;
       seed < first + FromEnvironment("ISOFEED_SEEDS", 40); ++seed) {
    Generator random(seed, /*lanes=*/seed % 4 == 3 ? 3 : 1);
    const Pair pair = random.Pipeline(1);
    const uint64_t size = random.Between(1, 21);
    const Dataset unmixed = WithPictures(pair.dataset)
                                .Image("picture", recipes[seed % 3])
                                .Batch(size)
                                .WithLanes(random.lanes())
                                .WithSeed(seed);
    const Dataset mixed = unmixed.MixPairs("picture", {"label", 5, 0.5, 1});
    try {
      const Trial trial = TrialOf(
          mixed, random.Whole(pair, size), seed,
          [&](const List& list, uint64_t epoch) {
            const uint64_t steps =
                Batches(list, epoch, {.batch_sizes = {size}}, false).size();
            return MixedBatches(
                list, Drain(unmixed, {.first_epoch = epoch, .steps = steps}),
                seed, epoch);
          });
      SCOPED_TRACE("seed " + std::to_string(seed));
      EXPECT_NO_THROW(CheckLaws(random, trial));
      ASSERT_FALSE(HasFailure()) << trial.dataset.ToSpec();
      mixed_steps += trial.expected.size();
    } catch (const TooLong&) {
      continue;
    }
  }
  EXPECT_GT(mixed_steps, 0);
}

// The last feature holds each row's segment lengths.
void CheckCuSeqlens(Generator& random, const Trial& trial, int32_t length) {
  Iterator iterator =
      trial.dataset.Iterate(OnAnyLayout(random, trial.job)).value();
  for (const SeenStep& step : trial.expected) {
    auto row = step.rows.begin();
    const std::vector<Batch> batches = iterator.NextAll().value();
    for (const Batch& batch : batches) {
      std::vector<int32_t> ends = {0};
      int32_t longest = 0;
      for (size_t i = 0; i < batch.rows(); ++i, ++row) {
        const std::string& cell = row->cells.back();
        std::vector<int32_t> lengths(std::max<size_t>(cell.size() / 4, 1),
                                     length);
        std::memcpy(lengths.data(), cell.data(), cell.size());
        for (const int32_t each : lengths) ends.push_back(ends.back() + each);
        longest = std::max(longest, std::ranges::max(lengths));
      }
      ASSERT_THAT(batch.cu_seqlens().values<int32_t>(),
                  testing::ElementsAreArray(ends));
      ASSERT_EQ(batch.max_seqlen(), longest);
    }
  }
}

PackOptions AnyOutputs(Generator& random) {
  PackOptions options = {.cu_seqlens = random.Coin(),
                         .source_ids = random.Coin()};
  if (random.Between(0, 3) > 0)
    options.labels = {.ignore_value = random.Coin() ? -100 : -1,
                      .dtype = random.Coin() ? DType::kInt32 : DType::kInt64};
  if (random.Coin())
    options.context_parallel = {static_cast<uint32_t>(random.Between(1, 3)),
                                random.Coin()};
  return options;
}

Pair AnyPack(Generator& random, uint32_t length, PackOptions& options) {
  options.features = {"tokens"};
  options.pad_values = {-7};
  if (random.Coin()) {
    options.method = PackOptions::Method::kBestFit;
    options.long_documents =
        static_cast<PackOptions::LongDocuments>(random.Between(1, 2));
    options.window = random.Between(1, 80);
  }
  const Pair documents = random.Pipeline(1);
  return {documents.dataset.Pack(length, options),
          Pack(documents.model, length, options), documents.kinds};
}

Pair AnyWindows(Generator& random, uint32_t length, const PackOptions& outputs,
                const TempDir& folder) {
  // Some documents are shorter than the vector code's blocks, and some longer.
  const uint64_t vocabulary = random.Coin() ? 5 : 70;
  std::vector<int32_t> tokens(random.Between(200, 2000));
  for (int32_t& token : tokens) token = random.Between(0, vocabulary);
  const DType dtype = std::array{DType::kUint8, DType::kUint16, DType::kInt32,
                                 DType::kUint64}[random.Between(0, 3)];
  std::string bytes;
  for (const int32_t token : tokens)
    bytes += BytesOf<int64_t>({token}).substr(0, SizeOf(dtype));
  TokensOptions options = {.name = "t",
                           .length = length,
                           .dtype = dtype,
                           .labels = outputs.labels,
                           .cu_seqlens = outputs.cu_seqlens,
                           .source_ids = outputs.source_ids,
                           .context_parallel = outputs.context_parallel};
  if (random.Between(0, 3) > 0) options.end_of_document = 3;
  if (random.Coin()) options.stride = random.Between(5, 50);
  return {Tokens(folder.Write("t.bin", bytes), options),
          Windows(tokens, options)};
}

TEST(Property, WhatPackAndTokensGiveATrainerIsTheModels) {
  const uint64_t first = FromEnvironment("ISOFEED_FIRST_SEED", 0);
  const uint64_t seeds = FromEnvironment("ISOFEED_SEEDS", 48);
  const TempDir cache;
  setenv("ISOFEED_CACHE_DIR", cache.path().c_str(), /*overwrite=*/1);
  uint64_t checked = 0;
  for (uint64_t seed = first; seed < first + seeds; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::optional<TinyThresholds> as_if_huge;
    if (seed % 2 == 1) as_if_huge.emplace();
    Generator random(seed, /*lanes=*/seed % 5 == 4 ? 3 : 1);
    const TempDir folder;
    PackOptions options = AnyOutputs(random);
    const uint32_t length =
        random.Between(1, random.Coin() ? 3 : 24) * 2 *
        options.context_parallel.value_or(ContextParallelOptions{}).parts;
    const Pair pair = seed % 3 == 0
                          ? AnyWindows(random, length, options, folder)
                          : AnyPack(random, length, options);
    const BucketOptions batch = {.batch_sizes = {random.Between(1, 30)},
                                 .remainder = Remainder::kPad};
    const Dataset dataset =
        pair.dataset.Batch(batch.batch_sizes[0], batch.remainder)
            .WithLanes(random.lanes());
    // A pack cannot follow every stage.
    if (!dataset.schema().ok()) continue;
    const Schema schema = dataset.schema().value();
    const std::vector<std::string> sources =
        dataset.IterateOrder().value().source_names();
    try {
      const Trial trial = TrialOf(
          dataset, random.Whole(pair, batch.batch_sizes[0]), seed,
          [&](const List& list, uint64_t epoch) {
            SeenSteps steps = Batches(list, epoch, batch, /*padded=*/false);
            auto element = list.rows.begin();
            for (SeenStep& step : steps) {
              for (SeenRow& row : step.rows) {
                const TrainerRow modelled(row.valid ? *element++ : Element{},
                                          length, options, sources);
                row.cells.clear();
                for (const Feature& feature : schema)
                  row.cells.push_back(modelled.Bytes(feature));
              }
            }
            return steps;
          });
      EXPECT_NO_THROW(CheckLaws(random, trial));
      if (options.cu_seqlens) CheckCuSeqlens(random, trial, length);
      ASSERT_FALSE(HasFailure()) << dataset.ToSpec();
      checked += trial.expected.empty() ? 0 : 1;
    } catch (const TooLong&) {
      continue;
    }
  }
  EXPECT_GE(checked, seeds / 2);
}

TEST(Property, BatchesUnderABudgetAreTheModels) {
  const uint64_t first = FromEnvironment("ISOFEED_FIRST_SEED", 0);
  const uint64_t seeds = FromEnvironment("ISOFEED_SEEDS", 32);
  const TempDir cache;
  setenv("ISOFEED_CACHE_DIR", cache.path().c_str(), /*overwrite=*/1);
  uint64_t checked = 0;
  for (uint64_t seed = first; seed < first + seeds; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Generator random(seed);
    const Pair pair = random.Pipeline(1);
    const uint64_t budget = random.Between(16, random.Coin() ? 60 : 400);
    BatchByLengthOptions options = {
        .max_rows = random.Between(1, 60),
        .window = random.Between(1, random.Coin() ? 30 : 1500),
        .ragged = random.Coin()};
    if (!options.ragged) {
      options.padding = {{.value = -1}};
      options.multiple = random.Between(1, 4);
    }
    const Dataset dataset = pair.dataset.BatchByLength(budget, options);
    // Lengths cannot be planned after every stage.
    if (!dataset.schema().ok()) continue;
    try {
      const Trial trial = TrialOf(
          dataset, pair.model, seed, [&](const List& list, uint64_t epoch) {
            return BudgetBatches(list, epoch, budget, options);
          });
      EXPECT_NO_THROW(CheckLaws(random, trial));
      ASSERT_FALSE(HasFailure()) << dataset.ToSpec();
      checked += trial.expected.empty() ? 0 : 1;
    } catch (const TooLong&) {
      continue;
    }
  }
  EXPECT_GE(checked, seeds / 3);
}

}  // namespace
}  // namespace isofeed::model
