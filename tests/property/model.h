#ifndef ISOFEED_TESTS_PROPERTY_MODEL_H_
#define ISOFEED_TESTS_PROPERTY_MODEL_H_

// Each stage as the plainest operation on a list of rows.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "isofeed/isofeed.h"
#include "tests/support/batches.h"

namespace isofeed::model {

struct Piece {
  std::string source;
  RecordRef record;
};

// A part of a document, in a row that was packed or is a window.
struct Segment {
  size_t length;
  // The document's token after the part.
  std::optional<int32_t> next;
  std::string source;
};

struct Element {
  std::vector<Piece> pieces;
  int64_t value = 0;
  std::vector<int32_t> tokens;
  std::vector<Segment> segments = {};
};

// All the rows of one visit, or for an endless one as many as are known.
struct List {
  std::vector<Element> rows;
  bool endless = false;
};

// Thrown when a result needs rows that are not known, or too many.
struct TooLong {};

struct Visit {
  uint64_t seed, epoch, pass;
  // Inside a lane: its number, and the seed of the pipeline itself.
  uint64_t lane = 0;
  std::optional<uint64_t> pipeline_seed = {};
  // Of the outermost repeat, if there is one.
  std::optional<uint64_t> round = {};

  uint64_t Key(uint64_t id) const {
    return DeriveKey(DeriveKey(seed, id), epoch, pass);
  }
};

using Model = std::function<List(Visit)>;

uint64_t NamedId(const std::string& kind_and_name);
uint64_t Identity(const Element& row);

Model Source(const std::string& name, const std::vector<uint32_t>& lengths);
// `change` returns false to drop the row.
Model EachRow(
    Model input,
    std::function<bool(Element& row, uint64_t position, Visit)> change);
Model Take(Model input, uint64_t count);
Model Shuffle(Model input, const ShuffleOptions& options);
Model Repeat(Model input, uint64_t count);
Model RepeatEach(Model input, uint64_t count, uint64_t window);
// A row's class is its value modulo 3, and its weight is that too. Each class
// has the share of its number plus 1.
Model Sample(Model input, bool by_class, uint64_t count,
             const std::string& name);
Model Split(Model input, double first_weight, size_t part, uint64_t seed);
Model Unbatch(Model input);
// A packed row's value is the sum of its segment ids times its positions.
Model Pack(Model input, uint32_t length, const PackOptions& options);

Model Concatenate(std::vector<Model> inputs);
// The value is the sum of the two, and the tokens are the first's.
Model Zip(Model first, Model second);
Model Interleave(std::vector<Model> inputs, const InterleaveOptions& options);
Model Choose(std::vector<Model> inputs, const std::vector<uint32_t>& choices,
             const ChooseOptions& options);
Model Mix(std::vector<Model> inputs, const std::vector<double>& weights,
          const SampleOptions& options);
Model MixByLength(std::vector<Model> inputs, const std::vector<double>& weights,
                  const SampleOptions& options);

uint64_t BatchSizeAt(Position step, uint64_t first_size,
                     const std::vector<BatchPhase>& phases);

// One bucket, without boundaries, stands for a plain or a padded batch. Of an
// endless list, only the whole batches come.
SeenSteps Batches(const List& list, uint64_t epoch,
                  const BucketOptions& options, bool padded,
                  const std::vector<BatchPhase>& phases = {});

}  // namespace isofeed::model

#endif  // ISOFEED_TESTS_PROPERTY_MODEL_H_
