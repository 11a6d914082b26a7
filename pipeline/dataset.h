#ifndef ISOFEED_PIPELINE_DATASET_H_
#define ISOFEED_PIPELINE_DATASET_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "isofeed/pipeline/image.h"
#include "isofeed/pipeline/iterator.h"
#include "isofeed/pipeline/row.h"
#include "isofeed/pipeline/schema.h"
#include "isofeed/pipeline/source.h"
#include "isofeed/pipeline/stage_options.h"

namespace isofeed {

namespace internal {
struct Description;
class DatasetAccess;
}  // namespace internal

// One of a pipeline's sources.
struct SourceInfo {
  std::string name = {};
  uint64_t records = 0;
  // With FileFormat::kClassFolders, the class name of each label. Otherwise
  // empty.
  std::vector<std::string> classes = {};
};

// A description of a pipeline: a source of records, and the stages that turn
// them into rows and batches. It is immutable, cheap to copy and thread-safe.
// Each method that returns a Dataset adds a stage to a copy. docs/stages.md has
// the details, and docs/architecture.md a glossary.
//
// Building never fails. The stages are checked and the files are opened once,
// by the first method that returns a status, and errors surface there.
class [[nodiscard]] Dataset {
 public:
  // Permutes all the rows, anew in each epoch and in each round of a Repeat.
  Dataset Shuffle(const ShuffleOptions& options = {}) const;
  // Gives the rows `count` times in one epoch, with new shuffles and random
  // draws in each round.
  Dataset Repeat(uint64_t count = kEndless) const;
  // Gives each run of `window` rows `count` times, before the next run. Each
  // copy gets random draws of its own, as repeated augmentation needs.
  Dataset RepeatEach(uint64_t count, uint64_t window = 1) const;
  // Use one of these two in place of Shuffle, to give some rows more often than
  // others. `feature` is a class number for SampleByClass, and a weight of 0 or
  // more for SampleByWeight. It is read from every record when the dataset is
  // first used.
  Dataset SampleByClass(const std::string& feature,
                        const SampleByClassOptions& options = {}) const;
  Dataset SampleByWeight(const std::string& feature,
                         const SampleByWeightOptions& options = {}) const;
  Dataset Take(uint64_t count) const;
  Dataset Skip(uint64_t count) const;
  // Keeps the rows whose position modulo `count` is `index`. Replicas need no
  // such stage: each gets its own rows of every global batch.
  Dataset Shard(uint64_t count, uint64_t index) const;
  // Divides the rows into disjoint random parts, with sizes in proportion to
  // `weights`. The parts depend only on the row count and on `seed`, not on the
  // epoch or the pipeline's seed.
  std::vector<Dataset> Split(const std::vector<double>& weights,
                             uint64_t seed = 0) const;
  // Adds each row's position, from `start`, as an int64 feature.
  Dataset Enumerate(const std::string& feature = "index",
                    int64_t start = 0) const;

  // Keeps the rows that `predicate` accepts. A filter judges each record once,
  // in parallel, when the dataset is first used. A spec refers to the predicate
  // by `name`; see Bindings.
  Dataset Filter(const std::string& name, const FilterOptions& options,
                 Predicate predicate) const;
  // Keeps the rows in which the first extent of `feature` is from `min` to
  // `max`, both included.
  Dataset FilterByLength(const std::string& feature, uint64_t min,
                         uint64_t max = kEndless) const;
  Dataset FilterByValue(const std::string& feature,
                        const ValueTest& test) const;

  // Treats each input row as a document, and joins the documents into rows of
  // `length` elements, such as tokens. The part of a document that lies in one
  // row is a segment. The stage adds the features "segment_ids" (from 1, and 0
  // in padding), "positions" (from 0 in each segment) and "token_mask".
  Dataset Pack(uint64_t length, const PackOptions& options = {}) const;
  // Makes a row of each element along the first extent of `features`, and
  // repeats the other features in each. An empty list means all the features.
  Dataset Unbatch(const std::vector<std::string>& features = {}) const;
  // A map, and then Unbatch of its outputs. The function runs for each new row.
  Dataset FlatMap(const std::string& name, const MapOptions& options,
                  MapFunction function) const;

  Dataset Select(const std::vector<std::string>& features) const;
  Dataset Rename(const std::string& feature, const std::string& name) const;
  // Keeps loaded rows in memory, up to `max_bytes`. 0 means a quarter of the
  // memory that the process may use. A cache must not change any batch, so no
  // stage before it may change rows at random. A shuffle may come before it.
  Dataset Cache(uint64_t max_bytes = 0) const;

  // Runs `function` on each row. `name` seeds the function's random draws,
  // together with the pipeline's seed. A spec refers to the function by that
  // name; see Bindings.
  Dataset Map(const std::string& name, const MapOptions& options,
              MapFunction function) const;

  // The same stage, with a function that takes many rows in one call.
  Dataset MapMany(const std::string& name, const MapOptions& options,
                  MapManyFunction function) const;

  // Stores the rows so far in the folder `path`, once, and from then on reads
  // them from there, as Files(path) would. No stage before it may be random. If
  // the input data changes, the affected parts of the snapshot are made again.
  // If the earlier stages change, using the folder is an error. The snapshot
  // becomes a source called `name`, which defaults to the name of the first
  // source before it.
  Dataset Snapshot(const std::string& path, const std::string& name = "") const;

  // For Cast and Normalize, `feature` may be empty if rows have only one. If
  // such a stage ends the pipeline and the batches go to a GPU, it runs there,
  // with the same result to the bit.
  Dataset Cast(const std::string& feature, DType dtype) const;
  Dataset Normalize(const std::string& feature,
                    const NormalizeOptions& options) const;

  // Decodes an image feature, or takes decoded pixels, and applies the
  // operations. It gives uint8[height, width, channels]; see docs/images.md.
  Dataset Image(const std::string& feature,
                const ImageOptions& options = {}) const;

  // Reads the file whose path `feature` holds, as in a manifest. The paths are
  // relative to `folder`, and may not lead out of it. See docs/media.md.
  Dataset ReadFile(const std::string& feature, const std::string& folder,
                   const ReadFileOptions& options = {}) const;
  // Decodes a WAV or FLAC feature to its samples.
  Dataset Audio(const std::string& feature,
                const AudioOptions& options = {}) const;

  // Groups the rows into global batches of `size`, of which each replica gets
  // its own rows. Only stages that change each row, MixPairs, FillMasked,
  // Prefetch and MaskBadRecords may follow. Without a batch stage, the size is
  // 1.
  Dataset Batch(uint64_t size, Remainder remainder = Remainder::kKeep) const;
  // The same, with a size that starts at `size` and changes at each of
  // `phases`. A resumed job may add or change the phases that it has not
  // reached.
  Dataset Batch(uint64_t size, const std::vector<BatchPhase>& phases,
                Remainder remainder = Remainder::kKeep) const;

  // Use one of these two in place of Batch, to pad variable-length features to
  // one shape on all replicas. For each padded feature NAME, they add the rows'
  // true lengths as "NAME_length". BucketBySequenceLength also batches rows of
  // similar length together.
  Dataset PaddedBatch(uint64_t size,
                      const PaddedBatchOptions& options = {}) const;
  Dataset BucketBySequenceLength(const BucketOptions& options) const;
  // Like PaddedBatch, but each global batch has as many rows of similar length
  // as fit in `budget` elements, such as tokens or audio samples. Padding
  // counts against the budget.
  Dataset BatchByLength(uint64_t budget,
                        const BatchByLengthOptions& options = {}) const;
  // Loads `depth` batches ahead. Without this stage, the depth follows the size
  // of a batch and the thread count.
  Dataset Prefetch(int depth) const;

  // Lets each iterator go on past `limit` rows whose records are damaged, and
  // fail at the next. Such a row keeps its place, and is false in Batch::mask.
  // In a packed row, only the bad document's tokens are masked.
  Dataset MaskBadRecords(uint64_t limit) const;

  // Rows that are masked, or that pad a batch, hold `value` in this feature of
  // the batch, such as a label that the loss ignores. Without this stage they
  // hold the feature's pad value, or else 0.
  Dataset FillMasked(const std::string& feature, double value) const;

  // MixUp and CutMix: blends `feature` and options.label between rows 2k and 2k
  // + 1 of each global batch. No stage that changes rows may follow it.
  Dataset MixPairs(const std::string& feature,
                   const MixPairsOptions& options) const;

  // A pipeline has one seed, which is 0 unless it is given. Inputs of differing
  // seeds cannot be combined.
  Dataset WithSeed(uint64_t seed) const;
  // Runs the pipeline as `lanes` streams, each of which shuffles, mixes,
  // filters and packs its own share of the data. A replica then fetches,
  // decodes and plans only the lanes that its rows come from. The order depends
  // on the number of lanes, but still not on the number of replicas. See
  // docs/lanes.md.
  Dataset WithLanes(uint32_t lanes) const;
  // Reproduces, from its first step, the order of a job that gained files or
  // changed its pack length on the way. Pass Checkpoint::history(). You do not
  // need this to resume, replay or verify, which find the history by
  // themselves.
  Dataset WithHistory(const std::string& history) const;

  absl::StatusOr<Iterator> Iterate(const IterateOptions& options = {}) const;

  // Goes through the same steps as Iterate, but loads no rows. The batches have
  // no features, only records() and the order checksum. A spec's maps need no
  // function in Bindings, unless the order depends on their results.
  absl::StatusOr<Iterator> IterateOrder(
      const IterateOptions& options = {}) const;

  absl::StatusOr<Schema> schema() const;
  // In the order of Iterator::source_names().
  absl::StatusOr<std::vector<SourceInfo>> sources() const;

  // The number of global batches in `epoch`, or kEndless if it never ends.
  // Where the count depends on the order, as with packing, this works out the
  // order of the whole epoch.
  absl::StatusOr<uint64_t> StepsInEpoch(uint64_t epoch = 0) const;

  // Like StepsInEpoch, but returns nullopt where the count depends on the
  // order.
  absl::StatusOr<std::optional<uint64_t>> KnownStepsInEpoch() const;

  // The pipeline as a spec: the text form of proto/pipeline.proto, which
  // ParseSpec reads.
  std::string ToSpec() const;

 private:
  friend class internal::DatasetAccess;
  explicit Dataset(std::shared_ptr<const internal::Description> description)
      : description_(std::move(description)) {}

  std::shared_ptr<const internal::Description> description_;
};

}  // namespace isofeed

#endif  // ISOFEED_PIPELINE_DATASET_H_
