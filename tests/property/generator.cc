#include "tests/property/generator.h"

#include <algorithm>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <utility>

#include "tests/property/lane_model.h"
#include "tests/property/sources.h"
#include "tests/support/documents.h"

namespace isofeed::model {

namespace {

const Feature kValue = {"value", DType::kInt64, {}};
const Feature kTokens = {"tokens", DType::kInt32, {kVariable}};

// Adds another feature, which is one number, to "value", and then drops it.
Dataset Absorb(const Dataset& dataset, const std::string& name,
               const std::string& feature) {
  return dataset.Cast(feature, DType::kInt64)
      .Map(name, {{"value", feature}, {kValue}},
           [](const Row& in, RowWriter& out, Rng& /*rng*/) {
             out.Write<int64_t>(0)[0] =
                 in.Read<int64_t>(0)[0] + in.Read<int64_t>(1)[0];
             return absl::OkStatus();
           })
      .Select({"value", "tokens"});
}

// Adds "extra", whose bytes count up from the low bits of "value".
Dataset WithBytes(const Dataset& dataset, const std::string& name,
                  std::vector<int64_t> shape) {
  return dataset.Map(name,
                     {{"value"}, {{"extra", DType::kUint8, std::move(shape)}}},
                     [](const Row& in, RowWriter& out, Rng& /*rng*/) {
                       uint8_t next = in.Read<int64_t>(0)[0] & 63;
                       for (uint8_t& byte : out.Write<uint8_t>(0))
                         byte = next++;
                       return absl::OkStatus();
                     });
}

absl::Status Unpad(const Row& in, RowWriter& out, Rng& /*rng*/) {
  const auto mask = in.Read<bool>(3);
  const auto tokens =
      out.Write<int32_t>(1, std::count(mask.begin(), mask.end(), true));
  std::copy_n(in.Read<int32_t>(0).begin(), tokens.size(), tokens.begin());
  int64_t& value = out.Write<int64_t>(0)[0];
  for (size_t i = 0; i < mask.size(); ++i) {
    if (!mask[i] &&
        (in.Read<int32_t>(0)[i] != -7 || in.Read<int32_t>(1)[i] != 0))
      return absl::InternalError("the padding is wrong");
    value += in.Read<int32_t>(1)[i] * in.Read<int32_t>(2)[i];
  }
  return absl::OkStatus();
}

absl::Status AsList(const Row& in, RowWriter& out, Rng& /*rng*/) {
  out.Write<int32_t>(0, 1)[0] = in.Read<int32_t>(0)[0];
  return absl::OkStatus();
}

Model Keep(const Model& input,
           const std::function<bool(const Element&, uint64_t)>& test) {
  return EachRow(input, [=](Element& row, uint64_t position, Visit) {
    return test(row, position);
  });
}

Model AddToValue(const Model& input,
                 const std::function<int64_t(int64_t)>& amount) {
  return EachRow(input, [=](Element& row, uint64_t, Visit) {
    return row.value += amount(row.value), true;
  });
}

// Adds to each value the first draw of the map that is called `name`.
Model AddNoise(const Model& input, const std::string& name) {
  return EachRow(input, [=](Element& row, uint64_t, Visit visit) {
    const uint64_t key =
        Visit{visit.pipeline_seed.value_or(visit.seed), visit.epoch, 0}.Key(
            NamedId("map " + name));
    return row.value += Rng(key, Identity(row)).Bits32(), true;
  });
}

bool HasDraws(const Pair& pair) {
  return pair.kinds.contains("random map") ||
         pair.kinds.contains("map of many rows");
}

template <typename Table>
auto Pick(const Table& table, uint64_t number) {
  return *std::next(table.begin(), number % table.size());
}

}  // namespace

std::map<std::string, Generator::Stage> Generator::OrderStages() {
  std::map<std::string, Stage> stages;
  stages["shuffle"] = [this](const Pair& in) -> Pair {
    const ShuffleOptions options = {.fixed = Between(0, 3) == 0,
                                    .name = Name()};
    return Shuffled(in, options);
  };
  stages["block shuffle"] = [this](const Pair& in) -> Pair {
    const ShuffleOptions options = {
        .name = Name(), .block = Between(1, 9), .window = Between(1, 300)};
    return Shuffled(in, options);
  };
  stages["repeat"] = [this](const Pair& in) -> Pair {
    const uint64_t count = Between(1, 4);
    return {in.dataset.Repeat(count), Repeat(OneLane(in), count)};
  };
  stages["endless repeat"] = [this](const Pair& in) -> Pair {
    return {in.dataset.Repeat(), Repeat(OneLane(in), kEndless)};
  };
  stages["each row's repeat"] = [this](const Pair& in) -> Pair {
    // The model draws before the copies get their passes, and isofeed after.
    if (HasDraws(in)) throw TooLong();
    const uint64_t count = Between(1, 3);
    const uint64_t window = Coin() ? 1 : Between(2, 9);
    return {in.dataset.RepeatEach(count, window),
            RepeatEach(OneLane(in), count, window)};
  };
  for (const bool by_class : {false, true}) {
    stages[by_class ? "by-class shuffle" : "by-weight shuffle"] =
        [=, this](const Pair& in) -> Pair {
      if (HasDraws(in)) throw TooLong();
      const uint64_t count = Between(1, 150);
      const std::string name = Name();
      const Dataset classed = in.dataset.Map(
          Name(), {{"value"}, {{"class", DType::kInt32}}},
          [](const Row& row, RowWriter& out, Rng& /*rng*/) {
            out.Write<int32_t>(0)[0] =
                static_cast<int32_t>(std::abs(row.Read<int64_t>(0)[0] % 3));
            return absl::OkStatus();
          });
      const Dataset sampled =
          by_class ? classed.SampleByClass(
                         "class",
                         {.weights = {1, 2, 3}, .count = count, .name = name})
                   : classed.SampleByWeight("class", {count, name});
      const Model model = Sample(in.model, by_class, count, name);
      return {sampled.Select({"value", "tokens"}),
              lanes_ == 1 ? model : LaneRun(model, lanes_)};
    };
  }
  stages["take"] = [this](const Pair& in) -> Pair {
    const uint64_t count = Between(0, Coin() ? 100 : 2000);
    return {in.dataset.Take(count),
            [=, lanes = InLanes(in) ? lanes_ : 1](Visit visit) {
              return Take(in.model, ShareOf(count, lanes, visit))(visit);
            }};
  };
  stages["skip"] = [this](const Pair& in) -> Pair {
    const uint64_t count = Between(0, 12);
    return {in.dataset.Skip(count),
            EachRow(in.model, [=, lanes = InLanes(in) ? lanes_ : 1](
                                  Element&, uint64_t at, Visit visit) {
              return at >= ShareOf(count, lanes, visit);
            })};
  };
  stages["shard"] = [this](const Pair& in) -> Pair {
    const uint64_t count = Between(1, 3);
    const uint64_t index = Between(0, count - 1);
    return {in.dataset.Shard(count, index),
            Keep(in.model, [=](const Element&, uint64_t at) {
              return at % count == index;
            })};
  };
  stages["split"] = [this](const Pair& in) -> Pair {
    const size_t part = Between(0, 1);
    return {in.dataset.Split({0.625, 0.375}, 5)[part],
            Split(in.model, 0.625, part, 5)};
  };
  stages["enumerate"] = [this](const Pair& in) -> Pair {
    const int start = ++names_;
    return {Absorb(in.dataset.Enumerate("index", start), Name(), "index"),
            EachRow(in.model, [=](Element& row, uint64_t at, Visit visit) {
              row.pieces.push_back({"enumerate from " + std::to_string(start),
                                    {.record = at, .pass = visit.pass}});
              return row.value += start + static_cast<int64_t>(at), true;
            })};
  };
  stages["filter by predicate"] = [this](const Pair& in) -> Pair {
    return {in.dataset.Filter(Name(), {.inputs = {"value"}},
                              [](const Row& row) {
                                return row.Read<int64_t>(0)[0] % 3 != 1;
                              }),
            Keep(in.model, [](const Element& row, uint64_t) {
              return row.value % 3 != 1;
            })};
  };
  stages["filter by length"] = [](const Pair& in) -> Pair {
    return {in.dataset.FilterByLength("tokens", 2, 9),
            Keep(in.model, [](const Element& row, uint64_t) {
              return row.tokens.size() >= 2 && row.tokens.size() <= 9;
            })};
  };
  stages["filter by value"] = [](const Pair& in) -> Pair {
    return {in.dataset.FilterByValue("value",
                                     {.min = 3, .max = 11, .negate = true}),
            Keep(in.model, [](const Element& row, uint64_t) {
              return row.value < 3 || row.value > 11;
            })};
  };
  for (const bool best_fit : {false, true}) {
    stages[best_fit ? "pack by best fit" : "pack"] =
        [=, this](const Pair& in) -> Pair {
      PackOptions options = {.features = {"tokens"}, .pad_values = {-7}};
      if (best_fit) {
        options.method = PackOptions::Method::kBestFit;
        options.long_documents =
            static_cast<PackOptions::LongDocuments>(Between(1, 3));
        options.window = Between(1, 80);
      }
      const uint32_t length = Between(3, Coin() ? 20 : 90);
      return {in.dataset.Pack(length, options)
                  .Map(Name(), {{}, {kValue, kTokens}}, Unpad)
                  .Select({"value", "tokens"}),
              Pack(in.model, length, options)};
    };
  }
  stages["unbatch"] = [this](const Pair& in) -> Pair {
    return {in.dataset.Unbatch({"tokens"})
                .Map(Name(), {{"tokens"}, {kTokens}}, AsList),
            Unbatch(in.model)};
  };
  stages["flat map"] = [this](const Pair& in) -> Pair {
    const auto two = [](const Row&, RowWriter& out, Rng&) {
      return out.Write<int32_t>(0, 2)[1] = 5, absl::OkStatus();
    };
    return {in.dataset.FlatMap(Name(), {{}, {kTokens}}, two)
                .Map(Name(), {{"tokens"}, {kTokens}}, AsList),
            Unbatch(EachRow(in.model, [](Element& row, uint64_t, Visit) {
              return row.tokens = {0, 5}, true;
            }))};
  };
  return stages;
}

std::map<std::string, Generator::Stage> Generator::RowStages() {
  std::map<std::string, Stage> stages;
  stages["random map"] = [this](const Pair& in) -> Pair {
    const std::string name = Name();
    const auto noise = [](const Row& row, RowWriter& out, Rng& rng) {
      return out.Write<int64_t>(0)[0] = row.Read<int64_t>(0)[0] + rng.Bits32(),
             absl::OkStatus();
    };
    return {in.dataset.Map(name, {{"value"}, {kValue}}, noise),
            AddNoise(in.model, name)};
  };
  stages["map of many rows"] = [this](const Pair& in) -> Pair {
    const std::string name = Name();
    const auto noise = [](absl::Span<const Row> rows, absl::Span<RowWriter> out,
                          absl::Span<Rng> rngs) {
      for (size_t i = 0; i < rows.size(); ++i)
        out[i].Write<int64_t>(0)[0] =
            rows[i].Read<int64_t>(0)[0] + rngs[i].Bits32();
      return absl::OkStatus();
    };
    return {in.dataset.MapMany(name, {{"value"}, {kValue}}, noise),
            AddNoise(in.model, name)};
  };
  stages["cast"] = [](const Pair& in) -> Pair {
    return {in.dataset.Cast("tokens", DType::kFloat64)
                .Cast("tokens", DType::kInt32),
            in.model};
  };
  stages["normalize"] = [this](const Pair& in) -> Pair {
    return {Absorb(WithBytes(in.dataset, Name(), {})
                       .Normalize("extra",
                                  {.scale = 3, .mean = {1}, .stddev = {0.5}}),
                   Name(), "extra"),
            AddToValue(in.model, [](int64_t value) {
              return ((value & 63) * 3 - 1) * 2;
            })};
  };
  stages["image"] = [this](const Pair& in) -> Pair {
    return {
        Absorb(WithBytes(in.dataset, Name(), {3, 3, 1})
                   .Image("extra", {.operations = {CenterCrop{1, 1}}}),
               Name(), "extra"),
        AddToValue(in.model, [](int64_t value) { return (value & 63) + 4; })};
  };
  stages["image views and effects"] = [this](const Pair& in) -> Pair {
    const ImageOptions options = {
        .views = {
            {"twice", {Adjust{Adjustment::kBrightness, 2}, CenterCrop{1, 1}}},
            {"turned",
             {Adjust{Adjustment::kRotate, 90},
              Resize{1, 1, Interpolation::kNearest}}}}};
    const Dataset views =
        WithBytes(in.dataset, Name(), {3, 3, 1}).Image("extra", options);
    const bool twice = Coin();
    return {Absorb(views, Name(), twice ? "twice" : "turned"),
            AddToValue(in.model, [=](int64_t value) {
              return twice ? 2 * ((value & 63) + 4) : (value & 63) + 2;
            })};
  };
  stages["rename and select"] = [](const Pair& in) -> Pair {
    return {in.dataset.Rename("value", "v")
                .Select({"tokens", "v"})
                .Rename("v", "value")
                .Select({"value", "tokens"}),
            in.model};
  };
  stages["cache"] = [this](const Pair& in) -> Pair {
    if (HasDraws(in)) throw TooLong();
    return {in.dataset.Cache(Coin() ? 0 : 900), in.model};
  };
  return stages;
}

bool Generator::InLanes(const Pair& pair) const {
  return lanes_ > 1 &&
         std::ranges::any_of(pair.kinds, [](const std::string& kind) {
           return kind.ends_with("shuffle") || kind.ends_with("repeat") ||
                  kind.starts_with("mix");
         });
}

Model Generator::OneLane(const Pair& pair) const {
  return lanes_ == 1 || InLanes(pair) ? pair.model
                                      : LaneRun(pair.model, lanes_);
}

Model Generator::Whole(const Pair& pair, uint64_t batch_size,
                       const std::vector<BatchPhase>& phases) const {
  return lanes_ == 1 ? pair.model
                     : MergeLanes(OneLane(pair), lanes_, batch_size, phases);
}

Pair Generator::Shuffled(const Pair& in, const ShuffleOptions& options) const {
  return {in.dataset.Shuffle(options),
          lanes_ == 1 || InLanes(in)
              ? Shuffle(in.model, options)
              : ShuffleIntoLanes(in.model, options, lanes_)};
}

std::vector<double> Generator::Weights(size_t count) {
  std::vector<double> weights(count);
  for (double& weight : weights) weight = static_cast<double>(Between(0, 5));
  weights[Between(0, count - 1)] += 0.5;
  return weights;
}

std::map<std::string, Generator::Combiner> Generator::Combiners() {
  using Datasets = std::vector<Dataset>;
  using Models = std::vector<Model>;
  std::map<std::string, Combiner> combiners;
  combiners["concatenate"] = [](const Datasets& datasets,
                                const Models& models) -> Pair {
    return {isofeed::Concatenate(datasets), Concatenate(models)};
  };
  combiners["zip"] = [this](const Datasets& datasets,
                            const Models& models) -> Pair {
    return {
        Absorb(isofeed::Zip({datasets[0], datasets[1].Select({"value"}).Rename(
                                              "value", "other")}),
               Name(), "other"),
        Zip(models[0], models[1])};
  };
  combiners["interleave"] = [this](const Datasets& datasets,
                                   const Models& models) -> Pair {
    const InterleaveOptions options = {Between(1, 4), Between(1, 5)};
    return {isofeed::Interleave(datasets, options),
            Interleave(models, options)};
  };
  combiners["choose"] = [this](const Datasets& datasets,
                               const Models& models) -> Pair {
    std::vector<uint32_t> choices(Between(1, 7));
    for (uint32_t& choice : choices) choice = Between(0, models.size() - 1);
    const ChooseOptions options = {Coin() ? kEndless : Between(1, 30), Coin()};
    return {ChooseFromDatasets(datasets, choices, options),
            Choose(models, choices, options)};
  };
  for (const std::string kind : {"mix", "mix in phases", "mix by length"}) {
    combiners[kind] = [=, this](const Datasets& datasets,
                                const Models& models) -> Pair {
      SampleOptions options = {.stop_on_empty_dataset = Between(0, 3) == 0,
                               .window = Between(1, Coin() ? 20 : 600),
                               .name = Name()};
      const bool by_length = kind == "mix by length";
      if (by_length) {
        options.window = SampleOptions().window;
        options.weight_by_length = "tokens";
      }
      if (kind == "mix in phases" || (by_length && Coin()))
        options.phases.push_back({Between(1, 60), Weights(models.size())});
      const std::vector<double> weights = Weights(models.size());
      std::vector<WeightedDataset> inputs;
      inputs.reserve(weights.size());
      for (size_t i = 0; i < weights.size(); ++i)
        inputs.push_back({datasets[i], weights[i]});
      const Dataset mixture = SampleFromDatasets(inputs, options);
      for (WeightPhase& phase : options.phases)
        phase.start = (phase.start + lanes_ - 1) / lanes_;
      return {mixture,
              (by_length ? MixByLength : Mix)(models, weights, options)};
    };
  }
  return combiners;
}

std::vector<std::string> Generator::Kinds() {
  std::vector<std::string> kinds;
  for (const auto& [kind, stage] : OrderStages()) kinds.push_back(kind);
  for (const auto& [kind, stage] : RowStages()) kinds.push_back(kind);
  for (const auto& [kind, stage] : Combiners()) kinds.push_back(kind);
  for (const auto& [kind, make] : SourceKinds()) kinds.push_back(kind);
  return kinds;
}

// False for a pipeline that isofeed rightly refuses, or that is too long to
// model. Every refusal must name a fix.
bool Generator::Works(const Pair& pair) const {
  const absl::Status status = pair.dataset.WithLanes(lanes_).schema().status();
  if (!status.ok() && (!absl::IsInvalidArgument(status) ||
                       status.message().find("; ") == std::string::npos))
    throw std::logic_error(status.ToString());
  try {
    if (status.ok()) Whole(pair, 1)({seed_, 0, 0});
  } catch (const TooLong&) {
    return false;
  }
  return status.ok();
}

Pair Generator::Source() {
  const std::string name = Name();
  const uint64_t kind = Between(0, 11);
  const auto lengths = RandomLengths(kind == 0  ? Between(0, 2)
                                     : kind < 3 ? Between(1000, 1500)
                                                : Between(3, 70),
                                     12, rng_.Bits64());
  if (factory_) return factory_(name, lengths);
  if (lengths.size() >= 3 && Coin()) {
    const auto [stored_as, make] = Pick(SourceKinds(), rng_.Bits32());
    std::filesystem::create_directory(folder_ / name);
    const Dataset dataset = make(folder_ / name, name, lengths, rng_);
    if (const absl::Status status = dataset.schema().status(); !status.ok())
      throw std::logic_error(status.ToString());
    return {dataset, model::Source(name, lengths), {stored_as}};
  }
  return {FromSource(name, std::make_shared<Documents>(lengths, Coin())),
          model::Source(name, lengths)};
}

Pair Generator::Start(int depth, const std::function<Pair()>& make_input) {
  if (depth == 0 || Between(0, 2) == 0) return Source();
  std::vector<Dataset> datasets;
  std::vector<Model> models;
  std::set<std::string> kinds;
  const auto [kind, combine] = Pick(Combiners(), rng_.Bits32());
  std::vector<Pair> inputs;
  for (uint64_t count = kind == "zip" ? 2 : Between(1, 3); count > 0; --count)
    inputs.push_back(make_input());
  const bool in_lanes = kind.starts_with("mix") ||
                        std::ranges::any_of(inputs, [&](const Pair& input) {
                          return InLanes(input);
                        });
  for (const Pair& input : inputs) {
    datasets.push_back(input.dataset);
    models.push_back(in_lanes ? OneLane(input) : input.model);
    kinds.insert(input.kinds.begin(), input.kinds.end());
  }
  Pair pair = combine(datasets, models);
  pair.kinds = kinds;
  pair.kinds.insert(kind);
  return Works(pair) ? pair : Source();
}

Pair Generator::Extended(const Pair& pair, const std::string& kind,
                         const Stage& stage) const {
  try {
    Pair longer = stage(pair);
    longer.kinds = pair.kinds;
    longer.kinds.insert(kind);
    return Works(longer) ? longer : pair;
  } catch (const TooLong&) {
    return pair;
  }
}

Pair Generator::WithStages(Pair pair, uint64_t count) {
  for (; count > 0; --count) {
    const auto [kind, stage] =
        Pick(Between(0, 3) == 0 ? RowStages() : OrderStages(), rng_.Bits32());
    pair = Extended(pair, kind, stage);
  }
  return pair;
}

Pair Generator::Pipeline(int depth) {
  const Pair start = Start(depth, [=, this] { return Pipeline(depth - 1); });
  return WithStages(start, Between(0, 4));
}

Pair Generator::RepeatedPipeline() {
  const auto repeated = [this] {
    const Pair once = Pipeline(Between(0, 3) == 0 ? 1 : 0);
    const char* const kind = Between(0, 3) == 0 ? "repeat" : "endless repeat";
    return Extended(once, kind, OrderStages().at(kind));
  };
  const Pair start = Between(0, 3) == 0 ? repeated() : Start(1, repeated);
  return WithStages(start, Between(0, 2));
}

}  // namespace isofeed::model
