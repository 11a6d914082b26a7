#ifndef ISOFEED_TESTS_PROPERTY_GENERATOR_H_
#define ISOFEED_TESTS_PROPERTY_GENERATOR_H_

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "isofeed/isofeed.h"
#include "tests/property/model.h"
#include "tests/support/temp_dir.h"

namespace isofeed::model {

// A pipeline and its model. Its features are always "value" and "tokens".
struct Pair {
  Dataset dataset;
  Model model;
  std::set<std::string> kinds = {};
};

// Builds random pipelines. A new stage needs one entry in its table.
class Generator {
 public:
  explicit Generator(uint64_t seed, uint32_t lanes = 1)
      : seed_(seed), lanes_(lanes), rng_(seed) {}

  uint32_t lanes() const { return lanes_; }
  // The model of the pair as a whole pipeline, with its lanes merged.
  Model Whole(const Pair& pair, uint64_t batch_size,
              const std::vector<BatchPhase>& phases = {}) const;

  // Makes every source from here on, in place of the usual kinds.
  using SourceFactory = std::function<Pair(
      const std::string& name, const std::vector<uint32_t>& lengths)>;
  void set_source_factory(SourceFactory factory) {
    factory_ = std::move(factory);
  }

  Pair Pipeline(int depth);
  // One of the shapes that long jobs have, most of which repeat their sources.
  Pair RepeatedPipeline();
  std::vector<std::string> Kinds();

  uint64_t Between(uint64_t low, uint64_t high) {
    return low + rng_.Below(high - low + 1);
  }
  bool Coin() { return rng_.Bernoulli(0.5); }

 private:
  using Stage = std::function<Pair(const Pair&)>;
  using Combiner = std::function<Pair(const std::vector<Dataset>&,
                                      const std::vector<Model>&)>;

  std::map<std::string, Stage> OrderStages();
  std::map<std::string, Stage> RowStages();
  std::map<std::string, Combiner> Combiners();
  Pair Source();
  Pair Start(int depth, const std::function<Pair()>& make_input);
  // The pair with one more stage, or as it is if that stage cannot follow.
  Pair Extended(const Pair& pair, const std::string& kind,
                const Stage& stage) const;
  Pair WithStages(Pair pair, uint64_t count);
  bool Works(const Pair& pair) const;
  std::vector<double> Weights(size_t count);
  std::string Name() { return "n" + std::to_string(names_++); }

  bool InLanes(const Pair& pair) const;
  // The pair's model for one lane.
  Model OneLane(const Pair& pair) const;
  Pair Shuffled(const Pair& in, const ShuffleOptions& options) const;

  uint64_t seed_;
  uint32_t lanes_;
  Rng rng_;
  int names_ = 0;
  SourceFactory factory_;
  // It holds the files of the sources.
  TempDir folder_;
};

}  // namespace isofeed::model

#endif  // ISOFEED_TESTS_PROPERTY_GENERATOR_H_
