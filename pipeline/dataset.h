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
  // For class folders, the name of each label. Otherwise empty.
  std::vector<std::string> classes = {};
};

// A description of a pipeline. It is immutable, cheap to copy and thread-safe.
// Each method returns a longer pipeline; docs/stages.md has the details.
//
// Building never fails. The stages are checked and the files are opened once,
// by the first method that returns a status, and errors surface there.
class [[nodiscard]] Dataset {
 public:
  // A permutation of all rows, new in each epoch and pass.
  Dataset Shuffle(const ShuffleOptions& options = {}) const;
  Dataset Repeat(uint64_t count = kEndless) const;
  // Gives each run of `window` rows `count` times, before the next run. Each
  // copy gets random draws of its own, as repeated augmentation needs.
  Dataset RepeatEach(uint64_t count, uint64_t window = 1) const;
  // In place of Shuffle, these two give rows more or less often than once. They
  // read that one feature of each record when the dataset is first used. It is
  // a class number, or else a weight of 0 or more.
  Dataset SampleByClass(const std::string& feature,
                        const SampleByClassOptions& options = {}) const;
  Dataset SampleByWeight(const std::string& feature,
                         const SampleByWeightOptions& options = {}) const;
  Dataset Take(uint64_t count) const;
  Dataset Skip(uint64_t count) const;
  // Keeps the positions equal to `index` modulo `count`. Replicas need no such
  // stage: they share each batch.
  Dataset Shard(uint64_t count, uint64_t index) const;
  // Disjoint random parts, in proportion to `weights`. They depend only on the
  // row count and on `seed`, not on the epoch or the pipeline's seed.
  std::vector<Dataset> Split(const std::vector<double>& weights,
                             uint64_t seed = 0) const;
  // Adds each row's position, from `start`, as an int64 feature.
  Dataset Enumerate(const std::string& feature = "index",
                    int64_t start = 0) const;

  // Filters read each record once, in parallel, when the dataset is first used.
  // `name` binds the predicate to a spec.
  Dataset Filter(const std::string& name, const FilterOptions& options,
                 Predicate predicate) const;
  // Keeps rows whose first extent of `feature` is from `min` to `max`.
  Dataset FilterByLength(const std::string& feature, uint64_t min,
                         uint64_t max = kEndless) const;
  Dataset FilterByValue(const std::string& feature,
                        const ValueTest& test) const;

  // Joins documents into rows of `length`. It adds "segment_ids" (from 1, and 0
  // in padding), "positions" (from 0 in each segment) and "token_mask".
  Dataset Pack(uint64_t length, const PackOptions& options = {}) const;
  // Makes a row of each element along the first extent of `features`, and
  // repeats the other features. Empty means all.
  Dataset Unbatch(const std::vector<std::string>& features = {}) const;
  // A map, and then Unbatch of its outputs. The function runs for each new row.
  Dataset FlatMap(const std::string& name, const MapOptions& options,
                  MapFunction function) const;

  Dataset Select(const std::vector<std::string>& features) const;
  Dataset Rename(const std::string& feature, const std::string& name) const;
  // Keeps loaded rows in memory, up to `max_bytes`; 0 means a quarter of what
  // the
  // process may use. It changes no batch, so no random draw may come before it.
  Dataset Cache(uint64_t max_bytes = 0) const;

  // `name` keys the function's random draws, and binds it to a spec.
  Dataset Map(const std::string& name, const MapOptions& options,
              MapFunction function) const;

  // The same stage, with a function that takes many rows in one call.
  Dataset MapMany(const std::string& name, const MapOptions& options,
                  MapManyFunction function) const;

  // Stores the rows so far in the folder `path`, once, and from then on reads
  // them from there, as Files(path) would. Nothing before it may be random. If
  // the data changes, its parts are made again; if the stages do, the folder is
  // refused. `name` is its name as a source, by default that of the first
  // source before it.
  Dataset Snapshot(const std::string& path, const std::string& name = "") const;

  // For these, an empty `feature` means the only one. At the end of a pipeline
  // they run on the GPU, if there is one, with the same result to the bit.
  Dataset Cast(const std::string& feature, DType dtype) const;
  Dataset Normalize(const std::string& feature,
                    const NormalizeOptions& options) const;

  // Decodes an image feature, or takes decoded pixels, and applies the
  // operations. It gives uint8[height, width, channels]; see docs/images.md.
  Dataset Image(const std::string& feature,
                const ImageOptions& options = {}) const;

  // Reads the file whose path `feature` holds, as in a manifest. The paths
  // start in `folder`, and may not lead out of it. See docs/media.md.
  Dataset ReadFile(const std::string& feature, const std::string& folder,
                   const ReadFileOptions& options = {}) const;
  // Decodes a WAV or FLAC feature to its samples.
  Dataset Audio(const std::string& feature,
                const AudioOptions& options = {}) const;

  // `size` is that of the global batch, which the replicas share. Only stages
  // that change each row, Prefetch and MaskBadRecords may follow. Without this
  // stage, the size is 1.
  Dataset Batch(uint64_t size, Remainder remainder = Remainder::kKeep) const;
  // The same, with a size that changes. A resumed job may add or change the
  // phases that it has not reached.
  Dataset Batch(uint64_t size, const std::vector<BatchPhase>& phases,
                Remainder remainder = Remainder::kKeep) const;

  // In place of Batch, these two make variable-length features dense, with one
  // shape on all replicas, and add their true lengths as "NAME_length".
  Dataset PaddedBatch(uint64_t size,
                      const PaddedBatchOptions& options = {}) const;
  Dataset BucketBySequenceLength(const BucketOptions& options) const;
  // Like those, with as many rows of similar length in each global batch as fit
  // in `budget` elements, such as tokens or audio samples. Padding counts.
  Dataset BatchByLength(uint64_t budget,
                        const BatchByLengthOptions& options = {}) const;
  // Loads `depth` batches ahead. Without this stage, the depth follows the size
  // of a batch and the thread count.
  Dataset Prefetch(int depth) const;

  // Masks up to `limit` damaged rows in each iterator, and fails at the next.
  Dataset MaskBadRecords(uint64_t limit) const;

  // Rows that are masked, or that pad a batch, hold `value` in this feature of
  // the batch, such as a label that the loss ignores. Without this stage they
  // hold the feature's pad value, or else 0.
  Dataset FillMasked(const std::string& feature, double value) const;

  // MixUp and CutMix: blends `feature` and the label between rows 2k and 2k + 1
  // of each global batch. No stage that changes rows may follow it.
  Dataset MixPairs(const std::string& feature,
                   const MixPairsOptions& options) const;

  // A pipeline has one seed, which is 0 unless it is given. Inputs of differing
  // seeds cannot be combined.
  Dataset WithSeed(uint64_t seed) const;
  // Runs the pipeline as so many streams, each of which shuffles, mixes,
  // filters and packs its own share of the data. A replica then fetches,
  // decodes and plans only its own lanes. It is another order, which is as
  // independent of the replica count. See docs/lanes.md.
  Dataset WithLanes(uint32_t lanes) const;
  // Gives the order of a job that gained files or changed its pack length, from
  // its first step. Pass Checkpoint::history(). Resuming, replaying and
  // verifying find the history by themselves.
  Dataset WithHistory(const std::string& history) const;

  absl::StatusOr<Iterator> Iterate(const IterateOptions& options = {}) const;

  // The same steps without reading payloads. Batches have no features, only
  // records() and the order checksum. Maps need not be bound, unless
  // the order depends on them.
  absl::StatusOr<Iterator> IterateOrder(
      const IterateOptions& options = {}) const;

  absl::StatusOr<Schema> schema() const;
  // In the order of Iterator::source_names().
  absl::StatusOr<std::vector<SourceInfo>> sources() const;

  // kEndless if the epoch never ends. Where the count depends on the order, as
  // with packing, this plans the whole epoch.
  absl::StatusOr<uint64_t> StepsInEpoch(uint64_t epoch = 0) const;

  // The same without planning, or nothing if the count depends on the order.
  absl::StatusOr<std::optional<uint64_t>> KnownStepsInEpoch() const;

  // The spec, as text that ParseSpec reads.
  std::string ToSpec() const;

 private:
  friend class internal::DatasetAccess;
  explicit Dataset(std::shared_ptr<const internal::Description> description)
      : description_(std::move(description)) {}

  std::shared_ptr<const internal::Description> description_;
};

}  // namespace isofeed

#endif  // ISOFEED_PIPELINE_DATASET_H_
