#ifndef ISOFEED_PIPELINE_BATCH_H_
#define ISOFEED_PIPELINE_BATCH_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "isofeed/pipeline/checkpoint.h"
#include "isofeed/pipeline/checksum.h"
#include "isofeed/pipeline/device.h"
#include "isofeed/pipeline/schema.h"
#include "isofeed/sharding/replica.h"

namespace isofeed {

namespace internal {
class Access;
class Run;
struct Shard;
}  // namespace internal

// One feature of a batch, in C order. It is valid while its Batch lives, and on
// a GPU its pointers are device pointers.
struct Tensor {
  DType dtype = DType::kUint8;
  // {rows, ...}. For a variable-length feature, {sum of the rows' lengths,
  // ...}.
  std::vector<int64_t> shape = {};
  void* data = nullptr;
  // Null unless the length varies. Row i is then [offsets[i], offsets[i + 1])
  // along the first extent.
  const int64_t* offsets = nullptr;

  size_t size_bytes() const;

  // Throws std::invalid_argument if T is not the dtype.
  template <typename T>
  absl::Span<T> values() const {
    CheckType(DTypeOf<std::remove_const_t<T>>());
    return absl::Span<T>(static_cast<T*>(data), size_bytes() / sizeof(T));
  }

 private:
  void CheckType(DType wanted) const;
};

// A record, or part of one, in a row. Zipped and packed rows have several.
struct RecordRef {
  // In the global batch.
  uint64_t row = 0;
  // An index into Iterator::source_names().
  size_t source = 0;
  uint64_t record = 0;
  // Tells apart the visits of one record in one epoch.
  uint64_t pass = 0;
  // The part that the row holds. A length of 0 means the whole record.
  uint64_t offset = 0;
  uint64_t length = 0;

  bool operator==(const RecordRef&) const = default;
};

// Consecutive rows of a batch. A variable-length tensor keeps the whole batch's
// values and shape, and its offsets start at these rows.
struct MicroBatch {
  // Within the replica's batch.
  RowRange rows = {};
  // In the order of the schema.
  std::vector<Tensor> tensors = {};
  Tensor mask = {};
};

// One replica's slice of one global batch, and a lease on the buffers that hold
// it: destroying it lets the pipeline fill them again. It may outlive its
// iterator, and may be read and destroyed on any thread. Its values
// are yours to overwrite; its checksums are of what was delivered.
//
// On a GPU, work queued on the device's stream while the Batch lives sees its
// data, however late that work runs. The host is never synchronised.
class Batch {
 public:
  // The end of the data. The methods of such a batch throw std::logic_error.
  Batch() = default;
  Batch(Batch&&) noexcept = default;
  Batch& operator=(Batch&&) noexcept = default;

  explicit operator bool() const { return shard_ != nullptr; }

  uint64_t epoch() const;
  // Counts from 0 in each epoch.
  uint64_t step() const;
  int replica() const;
  Device device() const;

  // Rows in each tensor, padding included. It may be 0.
  size_t rows() const;
  // The row of the global batch that is row 0 here.
  uint64_t first_row() const;
  // Rows of the global batch, without padding: what to divide a loss by. Masked
  // rows count too, because no replica knows which of the others' are bad. To
  // leave them out, sum tally().masked over the replicas and subtract it.
  uint64_t global_rows() const;

  const Schema& schema() const;
  // These throw std::out_of_range if there is no such feature.
  const Tensor& operator[](size_t feature) const&;
  const Tensor& operator[](const std::string& name) const&;

  // bool[rows]: false for padding and masked rows, whose values are all zero.
  const Tensor& mask() const&;

  // A variable-length feature's offsets, as a tensor of int64[rows + 1]. Throws
  // std::invalid_argument for a feature of fixed length.
  Tensor OffsetsOf(const Tensor& feature) const;

  // For attention over these rows laid end to end: int32[segments + 1], where
  // each segment starts and the last ends. Padding makes segments of its own.
  // It needs the option cu_seqlens of Pack or Tokens, without which this and
  // max_seqlen throw std::logic_error.
  const Tensor& cu_seqlens() const&;
  // The length of the longest of those segments. It is known on the host.
  int64_t max_seqlen() const;

  // A temporary's buffers are refilled at once, so keep the Batch in a
  // variable.
  const Tensor& operator[](size_t feature) const&& = delete;
  const Tensor& operator[](const std::string& name) const&& = delete;
  const Tensor& mask() const&& = delete;
  const Tensor& cu_seqlens() const&& = delete;

  // This batch's counts and checksums.
  const Tally& tally() const;

  // The records behind the rows, in order.
  std::vector<RecordRef> records() const;

  // The checkpoint from which a job goes on with the step after this one,
  // however far the iterator has gone since. Use it where batches are taken
  // ahead of training. It carries no tally, and it does not write a recording
  // to the disk, so a job that records calls Iterator::Save first.
  absl::StatusOr<Checkpoint> Save() const;

  // Views of `count` nearly equal parts, for gradient accumulation. The global
  // batch stays as it is. Throws std::invalid_argument if count < 1.
  std::vector<MicroBatch> Split(int count) const;

  // Copies a tensor's values to memory of your own, such as the input of a CUDA
  // graph. On a GPU, the copy is queued on the device's stream.
  absl::Status CopyTo(const Tensor& tensor, void* destination,
                      size_t capacity_bytes) const;

  // Lets one more CUDA stream read this batch: it waits for the data, and the
  // buffers are not reused before it has run what was queued while the Batch
  // lived. Does nothing for a batch on the host.
  absl::Status UseOnStream(CUstream_st* stream) const;

 private:
  friend class internal::Access;
  friend class internal::Run;
  struct Releaser {
    void operator()(internal::Shard* shard) const;
  };

  explicit Batch(internal::Shard* shard) : shard_(shard) {}

  internal::Shard& shard() const;

  std::unique_ptr<internal::Shard, Releaser> shard_;
};

}  // namespace isofeed

#endif  // ISOFEED_PIPELINE_BATCH_H_
