// Jobs that are resumed with other batch sizes, stages, pack lengths or files.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "tests/replay/fixtures.h"
#include "tests/support/status.h"

namespace isofeed {
namespace {

SeenSteps Joined(SeenSteps first, const SeenSteps& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Runs one job after another, each from the checkpoint of the last, with one
// log.
class ChangedJob : public testing::Test {
 protected:
  SeenSteps Go(const Dataset& data, uint64_t steps) {
    Iterator iterator = data.Iterate(job_).value();
    ChecksumLog log = ChecksumLog::Open(folder_ / "log", iterator).value();
    const SeenSteps seen = Drain(iterator, steps, &log);
    job_.resume = iterator.Save().value();
    tally_ = iterator.JobTally().value();
    Drain(iterator, 2, &log);  // Work that a crash would lose.
    return seen;
  }

  std::string Refusal(const Dataset& data) {
    return ErrorOf(data.Iterate(job_));
  }

  std::string FaultOf(const Dataset& data) {
    return Verify(data, {folder_ / "log"})
        .value()
        .fault.value_or(Fault{})
        .description;
  }

  // Each window of 4 tokens is a record, so a file of `records` holds 4 times
  // as many tokens.
  void AddFile(const std::string& name, size_t records) {
    WriteShard(folder_, name, 100 * name.back(), 4 * records);
  }
  Dataset Windows(const std::string& name) const {
    return Tokens(folder_ / name + "/*",
                  {.name = name, .length = 4, .dtype = DType::kUint16});
  }

  const TempDir folder_;
  IterateOptions job_ = {.epochs = 3, .checksums = Checksums::kOrderAndContent};
  Tally tally_;
};

// For each pass over a source, how often each record began.
std::map<uint64_t, std::map<uint64_t, int>> PassesOver(
    const std::string& source, const SeenSteps& steps) {
  std::map<uint64_t, std::map<uint64_t, int>> passes;
  for (const SeenStep& step : steps) {
    for (const SeenRow& row : step.rows) {
      for (const auto piece : absl::StrSplit(row.records, ' ')) {
        const std::vector<std::string> parts = absl::StrSplit(piece, ':');
        if (parts[0] == source && (parts.size() == 3 || parts[3] == "0"))
          ++passes[std::stoull(parts[2])][std::stoull(parts[1])];
      }
    }
  }
  return passes;
}

TEST_F(ChangedJob, BatchSizesCanChangeOnlyForStepsNotYetTaken) {
  const Dataset rows = WithNoise(Range(100).Shuffle());
  job_.record_to = folder_ / "recording";
  SeenSteps seen = Go(rows.Batch(4, {{2, 8}, {9, 1}}), 5);
  EXPECT_THAT(Refusal(rows.Batch(16)),
              Mentions("add phases { start_step: 5 size: 16 }"));
  EXPECT_THAT(Refusal(rows.Batch(4, {{2, 8}, {4, 16}})),
              Mentions("keep the batch sizes", "start_step: 5 size: 16"));
  seen = Joined(seen, Go(rows.Batch(4, {{2, 8}, {5, 16}}), 8));
  EXPECT_THAT(Refusal(rows.Batch(4, {{2, 8}, {5, 16}, {20, 50}})),
              Mentions("add phases { epoch: 1 start_step: 3 size: 50 }"));
  const Dataset last = rows.Batch(4, {{2, 8}, {5, 16}, {3, 50, 1}});
  seen = Joined(seen, Go(last, kEndless));

  Iterator unbroken =
      rows.Batch(4).Iterate({.epochs = 3, .checksums = job_.checksums}).value();
  EXPECT_EQ(ValuesOf(seen), ValuesOf(Drain(unbroken)));
  EXPECT_EQ(tally_, unbroken.tally());
  EXPECT_EQ(Drain(last, {.replay = Recording::Open(job_.record_to).value()}),
            seen);
  EXPECT_EQ(FaultOf(last), "");
  EXPECT_THAT(FaultOf(rows.Batch(4, {{2, 8}})), Mentions("epoch 0, step 5"));
}

TEST_F(ChangedJob, NewFilesJoinAtTheVeryNextPassWithAnyLanesAndScans) {
  for (const uint32_t lanes : {1, 2}) {
    const std::string a = "a" + std::to_string(lanes);
    const auto open = [&] {
      return SampleFromDatasets({{Windows(a).Shuffle().Repeat()},
                                 {Windows("b").Shuffle().Repeat()}},
                                {.window = 2})
          .Pack(6)
          .Batch(2)
          .WithLanes(lanes);
    };
    AddFile(a + "/0", 20);
    AddFile("b/0", 30);
    job_.resume.reset();
    SeenSteps seen = Go(open(), 20);
    ASSERT_EQ(PassesOver(a, seen).size(), 2);
    AddFile(a + "/1", 7);
    seen = Joined(seen, Go(open(), 50));
    EXPECT_EQ(job_.resume->history(),
              "growth { source: \"" + a + "\" records: 20 until_pass: 2 }");
    auto passes = PassesOver(a, seen);
    for (const uint64_t pass : {0, 1, 2, 3}) {
      EXPECT_THAT(passes[pass], testing::SizeIs(pass < 2 ? 20 : 27));
      EXPECT_THAT(passes[pass], testing::Each(testing::Pair(testing::_, 1)));
    }
    EXPECT_EQ(FaultOf(open()), "");
  }
}

TEST_F(ChangedJob, WithoutARepeatNewFilesJoinAtTheNextEpoch) {
  AddFile("a/0", 10);
  const auto open = [&] { return Windows("a").Shuffle().Batch(5); };
  job_.record_to = folder_ / "before";
  const SeenSteps first = Go(open(), 1);
  AddFile("a/1", 5);
  job_.record_to = folder_ / "after";
  const SeenSteps seen = Joined(first, Go(open(), kEndless));
  EXPECT_EQ(job_.resume->history(),
            R"(growth { source: "a" records: 10 until_epoch: 1 })");
  EXPECT_EQ(job_.resume->sources().at("a"), (SourceTally{40, 160}));

  // The earlier recording still replays, and the two merge.
  const Recording before = Recording::Open(folder_ / "before").value();
  const Recording after = Recording::Open(folder_ / "after").value();
  EXPECT_EQ(Drain(before.LoadDataset().value(), {.steps = 1, .replay = before}),
            first);
  const Recording merged =
      Recording::Merge({before, after}, folder_ / "all").value();
  EXPECT_EQ(Drain(merged.LoadDataset().value(), {.replay = merged}), seen);
}

TEST_F(ChangedJob, FilesThatCannotJoinAreRefusedWithTheFix) {
  AddFile("a/1", 10);
  const auto refusal_after = [&](const std::string& file, const auto& build) {
    const Checkpoint saved = SaveAfter(build(Windows("a")), 2);
    AddFile(file, 3);
    const std::string error =
        ErrorOf(build(Windows("a")).Iterate({.resume = saved}));
    std::filesystem::remove(folder_ / file);
    return error;
  };
  EXPECT_THAT(
      refusal_after("a/0", [](const Dataset& a) { return a; }),
      Mentions("a/0 is new, but comes before older", "list new ones after"));
  EXPECT_THAT(refusal_after("a/2",
                            [](const Dataset& a) {
                              return a.Split({1, 1})[0];
                            }),
              Mentions("\"a\" cannot grow", "`split`", "source of their own"));
  EXPECT_THAT(refusal_after("a/2",
                            [](const Dataset& a) {
                              return Concatenate({a, a.Repeat()});
                            }),
              Mentions("3 new records", "no next pass"));
}

TEST_F(ChangedJob, VerifyStillFindsAnOlderFileThatHasChanged) {
  AddFile("a/0", 10);
  const auto open = [&] { return Windows("a").Repeat().Batch(5); };
  job_.checksums = Checksums::kOrder;
  Go(open(), 1);
  AddFile("a/1", 5);
  Go(open(), 5);
  EXPECT_EQ(FaultOf(open()), "");
  WriteShard(folder_, "a/0", 7, 40);
  EXPECT_THAT(FaultOf(open()), Mentions("step 0", "had other data"));
}

TEST_F(ChangedJob, ASpecsHistoryMayNotRewriteThePast) {
  const Dataset data = Range(20).Repeat().Batch(5);
  Go(data, 3);
  EXPECT_THAT(Refusal(data.WithHistory(
                  R"(growth { source: "range" records: 9 until_pass: 1 })")),
              Mentions("would change steps that were taken"));
  EXPECT_THAT(FailureOf(data.WithHistory("grew")), Mentions("not a history"));
  EXPECT_THAT(FailureOf(data.WithHistory(R"(growth { source: "x" })")),
              Mentions("source \"x\"", "has 0 uses"));
  EXPECT_THAT(
      FailureOf(data.WithHistory(R"(growth { source: "range" records: 21 })")),
      Mentions("had 21 records", "only 20"));
}

Dataset ShuffledText(const std::string& name = "d") {
  return FromSource(
             name, std::make_shared<Documents>(RandomLengths(200, 30, name[0])))
      .Select({"tokens"})
      .Shuffle();
}

std::vector<int32_t> PackedTokens(const SeenSteps& steps) {
  std::vector<int32_t> tokens;
  for (const SeenStep& step : steps) {
    for (const SeenRow& row : step.rows) {
      const size_t first = tokens.size();
      tokens.resize(first + row.cells[0].size() / sizeof(int32_t));
      std::memcpy(&tokens[first], row.cells[0].data(), row.cells[0].size());
    }
  }
  std::erase(tokens, 0);
  return tokens;
}

TEST_F(ChangedJob, ANewPackLengthGoesOnFromTheNextToken) {
  job_.epochs = 1;
  for (const uint32_t lanes : {1, 3}) {
    const auto packed = [&](uint64_t length) {
      return ShuffledText().Pack(length).Batch(4).WithLanes(lanes);
    };
    job_.resume.reset();
    SeenSteps seen = Go(packed(16), 7);
    seen = Joined(seen, Go(packed(50), 3));
    seen = Joined(seen, Go(packed(9), kEndless));
    EXPECT_EQ(seen[7].rows[0].cells[0].size(), 50 * sizeof(int32_t));
    std::vector<int32_t> tokens = PackedTokens(seen);
    std::vector<int32_t> expected = PackedTokens(Drain(packed(16)));
    // Lanes take turns by rows, so their tokens interleave in another way.
    if (lanes > 1) {
      std::ranges::sort(tokens);
      std::ranges::sort(expected);
    }
    EXPECT_EQ(tokens, expected);
    EXPECT_EQ(tally_.sources.at("d").tokens, expected.size());
    EXPECT_EQ(FaultOf(packed(9)), "");
    EXPECT_THAT(FailureOf(packed(9).WithHistory(job_.resume->history())),
                Mentions("earlier length", "start at epoch 0, step 10"));
  }
}

TEST_F(ChangedJob, OtherPacksChangeTheirLengthOnlyBetweenEpochs) {
  const auto best_fit = [](uint64_t length) {
    return ShuffledText()
        .Pack(length, {.method = PackOptions::Method::kBestFit})
        .Batch(4);
  };
  Go(best_fit(32), 3);
  EXPECT_THAT(Refusal(best_fit(64)),
              Mentions("lose or repeat tokens", "BEST_FIT", "keep length: 32",
                       "after an epoch's last step"));
  Go(best_fit(32), best_fit(32).StepsInEpoch().value() - 3);
  EXPECT_EQ(Go(best_fit(64), kEndless),
            Drain(best_fit(64), {.first_epoch = 1, .epochs = 2}));
  EXPECT_EQ(FaultOf(best_fit(64)), "");

  const auto repeated = [](uint64_t length) {
    return ShuffledText().Pack(length).Repeat();
  };
  EXPECT_THAT(FailureOf(repeated(8), {.resume = SaveAfter(repeated(4), 1)}),
              Mentions("`repeat` comes after the pack", "or start a new job"));
}

TEST_F(ChangedJob, StagesThatMoveNoRowMayBeAdded) {
  const Dataset before = ShuffledText().Pack(16).Batch(4);
  const Dataset after = ShuffledText()
                            .Cast("tokens", DType::kInt64)
                            .Pack(16)
                            .Batch(4)
                            .Select({"tokens", "positions"});
  job_.record_to = folder_ / "recording";
  Go(before, 5);
  EXPECT_THAT(Refusal(after), Mentions("other bytes", "record to a new file"));
  job_.record_to = folder_ / "second";
  EXPECT_EQ(Go(after, 6), Drain(after, {.start_step = 5, .steps = 6}));
  EXPECT_EQ(tally_.order, ExpectedTally(before, {.steps = 11}).value().order);
  EXPECT_EQ(FaultOf(after), "");
  EXPECT_THAT(FaultOf(before), Mentions("step 5", "another pipeline"));

  EXPECT_THAT(Refusal(before), Mentions("the pipeline has changed"));
  EXPECT_THAT(
      FailureOf(Range(9).Cast("", DType::kInt8),
                {.resume = SaveAfter(Range(9).Cast("", DType::kInt16), 1)}),
      Mentions("cast.dtype: INT16 -> INT8"));
}

TEST_F(ChangedJob, AnAddedMapThatChangesLengthsIsRefused) {
  const auto shortened = [](const Dataset& data, DType dtype, int64_t extent) {
    return data.Map("cut", {{"tokens"}, {{"tokens", dtype, {extent}}}},
                    [=](const Row&, RowWriter& out, Rng&) {
                      if (extent == kVariable) out.Write<int32_t>(0, 2);
                      return absl::OkStatus();
                    });
  };
  EXPECT_THAT(
      FailureOf(shortened(ShuffledText(), DType::kInt32, kVariable).Pack(8),
                {.resume = SaveAfter(ShuffledText().Pack(8), 3)}),
      Mentions("leave out any new stage that changes a length"));
  AddFile("a/0", 10);
  EXPECT_THAT(FailureOf(shortened(Windows("a"), DType::kUint16, 2).Pack(8),
                        {.resume = SaveAfter(Windows("a").Pack(8), 3)}),
              Mentions("the pipeline has changed"));
}

TEST_F(ChangedJob, TokenWeightsAndInputsCanChangeFromTheCheckpointsRow) {
  const Dataset a = ShuffledText("a").FilterByLength("tokens", 2).Repeat();
  const Dataset b = ShuffledText("b").Repeat(), c = ShuffledText("c").Repeat();
  const auto changed_at = [&](uint64_t row) {
    return SampleFromDatasets(
               {{c, 0}, {a}, {b}},
               {.phases = {{row, {2, 1, 0}}}, .weight_by_length = "tokens"})
        .Pack(40)
        .Batch(20);
  };
  job_.record_to = folder_ / "recording";
  const SeenSteps first =
      Go(SampleFromDatasets({{a}, {b}}, {.weight_by_length = "tokens"})
             .Pack(40)
             .Batch(20),
         30);
  const uint64_t row = job_.resume->mixture_rows()[0];
  EXPECT_THAT(Refusal(changed_at(row - 1)),
              Mentions("from row " + std::to_string(row)));
  const SeenSteps seen = Joined(first, Go(changed_at(row), 30));
  EXPECT_TRUE(seen == Drain(changed_at(row), {.steps = 60}));
  EXPECT_GT(tally_.sources.at("c").tokens, 0);
  const Recording recording = Recording::Open(job_.record_to).value();
  EXPECT_TRUE(seen ==
              Drain(changed_at(row), {.steps = 60, .replay = recording}));
  EXPECT_EQ(FaultOf(changed_at(row)), "");
}

TEST_F(ChangedJob, WithLanesANewPhaseOfWeightsIsRefused) {
  const auto mixture = [](std::vector<WeightPhase> phases) {
    return SampleFromDatasets({{Endless("a", 0)}, {Endless("b", 0)}},
                              {.phases = std::move(phases)})
        .Batch(4)
        .WithLanes(2);
  };
  Go(mixture({}), 3);
  EXPECT_THAT(job_.resume->mixture_rows(), testing::ElementsAre(kEndless));
  EXPECT_THAT(Refusal(mixture({{9000, {1, 2}}})), Mentions("with lanes"));
}

TEST(SourceTallies, CoverTheWholeJobOrAreLeftOut) {
  const Dataset data =
      SampleFromDatasets({{ShuffledText("a")}, {ShuffledText("b")}})
          .Pack(16)
          .Batch(6);
  const auto expected = ExpectedTally(data, {.steps = 9}).value().sources;
  EXPECT_EQ(expected.at("a").tokens + expected.at("b").tokens, 9 * 6 * 16);

  Iterator first = data.Iterate({.replica = {0, 2}, .steps = 4}).value();
  Iterator second = data.Iterate({.replica = {1, 2}, .steps = 4}).value();
  Drain(first);
  Drain(second);
  const Tally both = first.JobTally().value() + second.JobTally().value();
  const auto sources_after = [&](const Checkpoint& saved) {
    Iterator resumed = data.Iterate({.steps = 9, .resume = saved}).value();
    Drain(resumed);
    return resumed.JobTally().value().sources;
  };
  EXPECT_EQ(second.Save(both).value().sources(), both.sources);
  EXPECT_EQ(sources_after(second.Save(both).value()), expected);
  // Without any tally the earlier steps are planned again, but a tally that
  // has only the checksums is trusted to spare that.
  EXPECT_THAT(second.Save().value().sources(), testing::IsEmpty());
  EXPECT_EQ(sources_after(second.Save().value()), expected);
  EXPECT_THAT(
      sources_after(second.Save(Tally::FromWords(both.ToWords())).value()),
      testing::IsEmpty());
}

}  // namespace
}  // namespace isofeed
