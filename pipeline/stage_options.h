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
  // The same order in every epoch and pass.
  bool fixed = false;
  // Keys the shuffle in place of its sources' names. Shuffles with the same
  // name and size give the same order.
  std::string name = {};
  // For storage that is slow to seek: shuffles blocks of this many consecutive
  // rows, and then the rows inside each window. 0 shuffles all rows freely.
  uint64_t block = 0;
  // In rows. 0 means 32 blocks.
  uint64_t window = 0;
};

struct MapOptions {
  // The features that the function reads, in this order. Empty means all.
  std::vector<std::string> inputs = {};
  // The features that it writes. Each replaces the feature of its name, or is
  // added. The others pass through.
  Schema outputs = {};
  // Any text that changes whenever the function's results do. With one, the
  // lengths and verdicts that follow from the function are stored for later
  // runs, and a snapshot notices a change.
  std::string version = {};
  // Promises that each output of variable length is as long as the input of its
  // name, or else as the first variable input. Packing, padding and bucketing
  // then need not run the function, which may so be random.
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

// What becomes of an epoch's last batch if it is short.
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
  // Keeps the verdicts here, and reuses them while the stages so far, the data
  // and `version` are the same.
  std::string cache_file = {};
  // Change it whenever the predicate's code, or that of a map before it, does.
  // A
  // `cache_file` needs one. Without that, it lets the verdicts on files be
  // stored.
  std::string version = {};
};

// A row passes if its value meets all that is given. For a float feature, the
// numbers are first rounded to its type.
struct ValueTest {
  std::optional<double> min = {};
  std::optional<double> max = {};
  std::vector<double> one_of = {};
  // Keeps the rows that fail instead.
  bool negate = false;
  // In place of the numbers, for a uint8[-1] feature: its bytes must equal one
  // of these.
  std::vector<std::string> one_of_text = {};
};

struct ReadFileOptions {
  // The feature that gets the bytes. Empty means the one that held the path.
  std::string output = {};
  // Added to each path, such as ".wav".
  std::string suffix = {};
  // Any text that changes whenever a file does. With one, the lengths and
  // verdicts that follow from the files are stored for later runs.
  std::string version = {};
};

struct AudioOptions {
  // kInt16, kInt32 or kFloat32.
  DType dtype = DType::kFloat32;
  // That of every clip. With 0, any will do, and the stage adds it as the
  // feature "NAME_sample_rate".
  uint32_t sample_rate = 0;

  // Give at most one of these three. Without any, every clip must be mono.
  // Every clip has this many channels, which become the last extent.
  uint32_t channels = 0;
  // Keeps only this channel, counted from 0.
  std::optional<uint32_t> keep_channel = {};
  bool average_channels = false;

  // Of one clip, in all its channels. 0 means 2^28.
  uint64_t max_samples = 0;
};

// Adds "labels": for each token, the next one of its document, even if that one
// is in another row.
struct LabelOptions {
  // The tokens. May be empty if there is only one feature.
  std::string feature = {};
  // The label of a document's last token, and of padding.
  int32_t ignore_value = -100;
  // kInt32 or kInt64. The tokens are cast to it too.
  DType dtype = DType::kInt64;
};

// Cuts each row of tokens into parts, which become a new first extent. Rank i
// of a context-parallel group takes part i.
struct ContextParallelOptions {
  uint32_t parts = 1;
  // Of 2 * parts equal chunks, part i holds the i-th from the front and then
  // the i-th from the back. That evens out the work of causal attention.
  bool zigzag = false;
};

struct PackOptions {
  enum class Method {
    kConcatenate,  // Lays documents end to end, and splits them between rows.
    kBestFit,      // Keeps each whole, and fills the rows as well as it can.
  };
  // What best fit does with a document that is longer than a row.
  enum class LongDocuments { kRefuse, kSplit, kTruncate, kDrop };

  // The features to pack, which must have equal lengths. The others are left
  // out. Empty means all.
  std::vector<std::string> features = {};
  Method method = Method::kConcatenate;
  LongDocuments long_documents = LongDocuments::kRefuse;
  // How many documents best fit sorts at once. The default is 2,048.
  std::optional<uint64_t> window = {};
  // One for all features, or one for each. The default is 0.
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
  // May be empty if only one feature varies.
  std::string feature = {};
  // 0 means the longest in the global batch. A longer row is an error.
  uint64_t length = 0;
  double value = 0;
};

struct PaddedBatchOptions {
  // A feature that is not listed is padded with 0 to the batch's longest.
  std::vector<Padding> padding = {};
  // Rounds the batch's longest up to a multiple of this.
  uint64_t multiple = 1;
  Remainder remainder = Remainder::kKeep;
  std::vector<BatchPhase> phases = {};
};

struct BucketOptions {
  // May be empty if only one feature varies.
  std::string feature = {};
  // Bucket i holds the lengths from boundaries[i - 1] to below boundaries[i].
  std::vector<uint64_t> boundaries = {};
  // Global sizes: one more than there are boundaries.
  std::vector<uint64_t> batch_sizes = {};
  // Pads `feature` to one less than its bucket's boundary.
  bool pad_to_boundary = false;
  // As in PaddedBatchOptions.
  std::vector<Padding> padding = {};
  uint64_t multiple = 1;
  Remainder remainder = Remainder::kKeep;
};

struct BatchByLengthOptions {
  // May be empty if only one feature varies.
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
  // A class's share follows its number of rows to this power. So 0 makes the
  // classes equal, and 1 leaves them as they are.
  double power = 0;
  // If given, a class's share is also multiplied by its entry here.
  std::vector<double> weights = {};
  // The rows that it gives. 0 means as many as its input has.
  uint64_t count = 0;
  // Keys its draws, as that of a shuffle does.
  std::string name = {};
};

struct SampleByWeightOptions {
  // As in SampleByClassOptions.
  uint64_t count = 0;
  std::string name = {};
};

struct MixPairsOptions {
  // A class number, which becomes float32[classes], or floats that are soft
  // already. If it is empty, no label is mixed.
  std::string label = {};
  uint64_t classes = 0;
  // Each is the parameter of a symmetric beta distribution, and 0 turns its
  // method off. With both, each pair gets one of the two at random.
  double mixup_alpha = 0;
  double cutmix_alpha = 0;
  // That a pair is mixed at all.
  double probability = 1;
};

}  // namespace isofeed

#endif  // ISOFEED_PIPELINE_STAGE_OPTIONS_H_
