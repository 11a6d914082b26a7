#ifndef ISOFEED_PIPELINE_STAGE_OPTIONS_H_
#define ISOFEED_PIPELINE_STAGE_OPTIONS_H_

// The options of Dataset's methods. docs/stages.md has the details.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "isofeed/pipeline/schema.h"

namespace isofeed {

struct ShuffleOptions {
  // Gives the same order in every epoch and in every round of a Repeat.
  bool fixed = false;
  // Seeds the shuffle, together with the pipeline's seed. If it is empty, the
  // names of the sources do. Shuffles with the same name and size give the same
  // order.
  std::string name = {};
  // For storage that is slow to seek: shuffles blocks of this many consecutive
  // rows, and then the rows inside each window. 0 shuffles all rows freely.
  uint64_t block = 0;
  // With `block`, the number of rows in a window. 0 means 32 blocks.
  uint64_t window = 0;
};

struct MapOptions {
  // The features that the function reads, in this order. Empty means all.
  std::vector<std::string> inputs = {};
  // The features that the function writes. Each replaces the feature of its
  // name, or is added. The row's other features pass through.
  Schema outputs = {};
  // Any text that changes whenever the function's results do. If it is given,
  // the lengths and filter results that depend on the function are stored for
  // later runs, and a snapshot notices when it changes.
  std::string version = {};
  // Promises that each variable-length output is as long as the input of the
  // same name or, if there is none, as the first variable-length input.
  // Packing, padding and bucketing then need not run the function to learn the
  // lengths, so the function may be random.
  bool keeps_lengths = false;
};

// (x * scale - mean[channel]) * (1 / stddev[channel]), in float32. The channel
// is the last extent; a single mean or stddev serves all.
struct NormalizeOptions {
  float scale = 1;
  std::vector<float> mean = {};
  std::vector<float> stddev = {};
  // Any float type but float64.
  DType dtype = DType::kFloat32;
  // Moves the last extent to the front, as from HWC to CHW.
  bool channels_first = false;
};

// What becomes of an epoch's last batch if it is short. kKeep delivers it as it
// is, kPad fills it with rows that are false in Batch::mask, and kDrop leaves
// it out.
enum class Remainder { kKeep, kPad, kDrop };

// A new global batch size from a step onwards, which lasts through the later
// epochs too.
struct BatchPhase {
  uint64_t start_step = 0;
  uint64_t size = 0;
  // The epoch that `start_step` counts in.
  uint64_t epoch = 0;
};

struct FilterOptions {
  // The features that the predicate reads, in this order. Empty means all.
  std::vector<std::string> inputs = {};
  // A file in which to store which records pass. It is reused while the earlier
  // stages, the data and `version` stay the same.
  std::string cache_file = {};
  // Any text that changes whenever the code of the predicate, or of a map
  // before it, does. A `cache_file` needs a version. Even without a
  // `cache_file`, a version lets the results be stored for later runs, if the
  // records come from files.
  std::string version = {};
};

// A row passes if its value meets every test that is given. `min` and `max` are
// inclusive. For a float feature, the numbers are first rounded to its type.
struct ValueTest {
  std::optional<double> min = {};
  std::optional<double> max = {};
  std::vector<double> one_of = {};
  // Keeps the rows that fail instead.
  bool negate = false;
  // For a string feature, give this in place of `min`, `max` and `one_of`. The
  // feature's bytes must equal one of these strings.
  std::vector<std::string> one_of_text = {};
};

struct ReadFileOptions {
  // The feature that gets the bytes. Empty means the one that held the path.
  std::string output = {};
  // Appended to each path, such as ".wav".
  std::string suffix = {};
  // Any text that changes whenever a file does. If it is given, the lengths and
  // filter results that depend on the files are stored for later runs.
  std::string version = {};
};

struct AudioOptions {
  // kInt16, kInt32 or kFloat32.
  DType dtype = DType::kFloat32;
  // The sample rate, in Hz, that every clip must have. With 0, any rate is
  // allowed, and the stage adds each clip's rate as "NAME_sample_rate", where
  // NAME is the audio feature.
  uint32_t sample_rate = 0;

  // Give at most one of the next three options. Without any, every clip must be
  // mono.
  //
  // Every clip must have this many channels, which become the last extent.
  uint32_t channels = 0;
  // Keeps only this channel, counted from 0.
  std::optional<uint32_t> keep_channel = {};
  // Gives the mean of the channels. It needs kFloat32.
  bool average_channels = false;

  // The most samples that one clip may have, in all its channels together. A
  // longer clip is a bad record. 0 means 2^28.
  uint64_t max_samples = 0;
};

// Adds "labels": for each token, the next one of its document, even if that one
// is in another row.
struct LabelOptions {
  // The feature that holds the tokens. It may be empty if there is only one.
  std::string feature = {};
  // The label of a document's last token, and of padding.
  int32_t ignore_value = -100;
  // The labels' type, which is kInt32 or kInt64. The tokens are cast to it too.
  DType dtype = DType::kInt64;
};

// Cuts each row of tokens into parts, which become a new first extent. Rank i
// of a context-parallel group takes part i.
struct ContextParallelOptions {
  uint32_t parts = 1;
  // Cuts the row into 2 * parts equal chunks, and gives part i the i-th chunk
  // from the front and then the i-th from the back. That evens out the work of
  // causal attention.
  bool zigzag = false;
};

struct PackOptions {
  enum class Method {
    kConcatenate,  // Lays documents end to end, and splits them between rows.
    kBestFit,      // Keeps documents whole, and fills rows as well as it can.
  };
  // What kBestFit does with a document that is longer than a row.
  enum class LongDocuments { kRefuse, kSplit, kTruncate, kDrop };

  // The features to pack, which must have equal lengths. The others are left
  // out. Empty means all.
  std::vector<std::string> features = {};
  Method method = Method::kConcatenate;
  LongDocuments long_documents = LongDocuments::kRefuse;
  // How many documents kBestFit sorts at once. A larger window fills the rows
  // better. The default is 2,048.
  std::optional<uint64_t> window = {};
  // The value that pads a row: one for all the packed features, or one for
  // each. The default is 0.
  std::vector<double> pad_values = {};

  std::optional<LabelOptions> labels = {};
  // Adds "segment_lengths", and gives each batch its Batch::cu_seqlens.
  bool cu_seqlens = false;
  // Adds "source_ids": each token's index into Iterator::source_names(), and -1
  // in padding.
  bool source_ids = false;
  std::optional<ContextParallelOptions> context_parallel = {};
};

// How one variable-length feature is padded.
struct Padding {
  // May be empty if only one feature has a variable length.
  std::string feature = {};
  // The length to pad to. A longer row is an error. 0 means the length of the
  // longest row in the global batch.
  uint64_t length = 0;
  double value = 0;
};

struct PaddedBatchOptions {
  // A variable-length feature that is not listed is padded with 0, to the
  // length of the longest row in the global batch.
  std::vector<Padding> padding = {};
  // Rounds the length of the longest row up to a multiple of this.
  uint64_t multiple = 1;
  Remainder remainder = Remainder::kKeep;
  std::vector<BatchPhase> phases = {};
};

struct BucketOptions {
  // The feature whose length counts. It may be empty if only one feature has a
  // variable length.
  std::string feature = {};
  // Bucket i holds the lengths from boundaries[i - 1] to below boundaries[i].
  std::vector<uint64_t> boundaries = {};
  // The global batch size of each bucket. Give one more than there are
  // boundaries.
  std::vector<uint64_t> batch_sizes = {};
  // Pads `feature` to one less than its bucket's upper boundary.
  bool pad_to_boundary = false;
  // As in PaddedBatchOptions.
  std::vector<Padding> padding = {};
  uint64_t multiple = 1;
  Remainder remainder = Remainder::kKeep;
};

struct BatchByLengthOptions {
  // The feature whose length counts. It may be empty if only one feature has a
  // variable length.
  std::string feature = {};
  // The most rows in a global batch. The default is 65,536.
  std::optional<uint64_t> max_rows = {};
  // How many rows are sorted by length at once. The default is 16,384, and 1
  // keeps the rows in their order.
  std::optional<uint64_t> window = {};
  // Pads nothing, so that only the true lengths count against the budget.
  bool ragged = false;
  // As in PaddedBatchOptions.
  std::vector<Padding> padding = {};
  uint64_t multiple = 1;
};

struct SampleByClassOptions {
  // A class's share of the output is in proportion to its number of rows,
  // raised to this power. So 0 makes the classes equal, and 1 leaves them as
  // they are.
  double power = 0;
  // If given, a class's share is also multiplied by its entry here.
  std::vector<double> weights = {};
  // How many rows the stage gives. 0 means as many as its input has.
  uint64_t count = 0;
  // Seeds the stage's draws, as ShuffleOptions::name does for a shuffle.
  std::string name = {};
};

struct SampleByWeightOptions {
  // As in SampleByClassOptions.
  uint64_t count = 0;
  std::string name = {};
};

struct MixPairsOptions {
  // The feature that holds the label. It is either a class number below
  // `classes`, which becomes float32[classes], or floats that are a soft label
  // already. If this is empty, no label is mixed.
  std::string label = {};
  uint64_t classes = 0;
  // Each alpha is the parameter of the symmetric beta distribution from which
  // its method draws a pair's shares. 0 turns that method off. If both are on,
  // each pair gets one of the two at random.
  double mixup_alpha = 0;
  double cutmix_alpha = 0;
  // The probability that a pair is mixed at all.
  double probability = 1;
};

}  // namespace isofeed

#endif  // ISOFEED_PIPELINE_STAGE_OPTIONS_H_
