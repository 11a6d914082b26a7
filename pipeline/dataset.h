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

namespace isofeed {

namespace internal {
struct Description;
class DatasetAccess;
}  // namespace internal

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

// A description of a pipeline. It is immutable, cheap to copy and thread-safe.
// Each method returns a longer pipeline; docs/stages.md has the details.
//
// Building never fails. The stages are checked and the files are opened once,
// by the first method that returns a status, and errors surface there.
class Dataset {
 public:
  // A permutation of all rows, new in each epoch and pass.
  Dataset Shuffle(const ShuffleOptions& options = {}) const;
  Dataset Repeat(uint64_t count = kEndless) const;
  Dataset Take(uint64_t count) const;
  Dataset Skip(uint64_t count) const;

  // `name` keys the function's random draws, and binds it to a spec.
  Dataset Map(const std::string& name, const MapOptions& options,
              MapFunction function) const;

  // For these, an empty `feature` means the only one. At the end of a pipeline
  // they run on the GPU, if there is one, with the same result to the bit.
  Dataset Cast(const std::string& feature, DType dtype) const;
  Dataset Normalize(const std::string& feature,
                    const NormalizeOptions& options) const;

  // Decodes a JPEG or PNG feature, or takes decoded pixels, and applies the
  // operations. It gives uint8[height, width, channels]; see docs/images.md.
  Dataset Image(const std::string& feature,
                const ImageOptions& options = {}) const;

  // `size` is that of the global batch, which the replicas share. Only stages
  // that change each row, and the two below, may follow. Without this stage,
  // the size is 1.
  Dataset Batch(uint64_t size, Remainder remainder = Remainder::kKeep) const;

  // Loads `depth` batches ahead. Without this stage, the depth follows the size
  // of a batch and the thread count.
  Dataset Prefetch(int depth) const;

  // Masks up to `limit` damaged rows in each iterator, and fails at the next.
  Dataset MaskBadRecords(uint64_t limit) const;

  Dataset WithSeed(uint64_t seed) const;

  absl::StatusOr<Iterator> Iterate(const IterateOptions& options = {}) const;

  // The same steps without reading payloads. Batches have no features, only
  // records() and the order checksum.
  absl::StatusOr<Iterator> IterateOrder(
      const IterateOptions& options = {}) const;

  absl::StatusOr<Schema> schema() const;

  // kEndless if the epoch never ends. Where the count depends on the order, as
  // with packing, this plans the whole epoch.
  absl::StatusOr<uint64_t> StepsInEpoch(uint64_t epoch = 0) const;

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
