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
struct BatchSlice;
}  // namespace internal

// One feature of a batch, in C order. It is valid while its Batch lives, and on
// a GPU its pointers are device pointers.
struct Tensor {
  DType dtype = DType::kUint8;
  // The first extent is the number of rows or, for a variable-length feature,
  // the sum of the rows' lengths. The other extents are the feature's own.
  std::vector<int64_t> shape = {};
  void* data = nullptr;
  // Null unless the feature's length varies. It then has one entry more than
  // there are rows, and row i is [offsets[i], offsets[i + 1]) along the first
  // extent.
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

// A record, or a part of one, that a row was made from. A zipped or packed row
// has several.
struct RecordRef {
  // The row's number in the global batch.
  uint64_t row = 0;
  // An index into Iterator::source_names().
  size_t source = 0;
  // The record's number in its source, counted from 0.
  uint64_t record = 0;
  // If the record comes more than once in an epoch, as under Repeat, this
  // number tells those times apart.
  uint64_t pass = 0;
  // The range of the record's elements, such as tokens, that the row holds. A
  // length of 0 means the whole record.
  uint64_t offset = 0;
  uint64_t length = 0;

  bool operator==(const RecordRef&) const = default;
};

// A view of consecutive rows of a Batch, which is valid while the Batch lives.
// A variable-length tensor keeps the whole batch's `data` and `shape`, and only
// its `offsets` start at these rows.
struct MicroBatch {
  // Counted from the first row of the Batch, not of the global batch.
  RowRange rows = {};
  // In the order of the schema.
  std::vector<Tensor> tensors = {};
  Tensor mask = {};
};

// One replica's rows of one global batch. A Batch borrows its buffers from the
// iterator, and destroying it lets the iterator fill them again. It may outlive
// the iterator, and may be read and destroyed on any thread. You may overwrite
// its values: its checksums stay those of what was delivered.
//
// On a GPU, work that is queued on device().stream while the Batch lives sees
// its data, however late that work runs. The host is never synchronised.
class Batch {
 public:
  // Makes the batch that marks the end of the data. It converts to false, and
  // its other methods throw std::logic_error.
  Batch() = default;
  Batch(Batch&&) noexcept = default;
  Batch& operator=(Batch&&) noexcept = default;

  explicit operator bool() const { return slice_ != nullptr; }

  uint64_t epoch() const;
  // Counts from 0 in each epoch.
  uint64_t step() const;
  int replica() const;
  Device device() const;

  // The number of rows that this replica has, including any that pad a short
  // last batch. It may be 0.
  size_t rows() const;
  // The row of the global batch that is row 0 here.
  uint64_t first_row() const;
  // The number of rows in the global batch, without padding. Divide a loss by
  // this. Masked rows count too, because a replica cannot know which of the
  // other replicas' rows are bad. To leave them out, sum tally().masked over
  // the replicas and subtract that sum.
  uint64_t global_rows() const;

  const Schema& schema() const;
  // These throw std::out_of_range if there is no such feature.
  const Tensor& operator[](size_t feature) const&;
  const Tensor& operator[](const std::string& name) const&;

  // A bool[rows] that is false for rows that pad the batch, and for rows that
  // are masked because their record is bad or is in
  // IterateOptions::masked_records. Dataset::FillMasked says what such rows
  // hold. A packed row stays true if other documents remain in it.
  const Tensor& mask() const&;

  // A variable-length feature's offsets, as a tensor of int64[rows + 1]. Throws
  // std::invalid_argument for a feature of fixed length.
  Tensor OffsetsOf(const Tensor& feature) const;

  // The boundaries that variable-length attention takes, for this replica's
  // rows laid end to end. It is an int32[segments + 1] of where each segment
  // starts, and where the last ends. A segment is the part of a document that
  // lies in one row, or a row's padding. Unless Pack or Tokens has the option
  // cu_seqlens, this and max_seqlen throw std::logic_error.
  const Tensor& cu_seqlens() const&;
  // The length of the longest segment in cu_seqlens(). Reading it does not wait
  // for a GPU.
  int64_t max_seqlen() const;

  // A temporary Batch gives its buffers back at once, which would leave the
  // tensor dangling. Keep the Batch in a variable.
  const Tensor& operator[](size_t feature) const&& = delete;
  const Tensor& operator[](const std::string& name) const&& = delete;
  const Tensor& mask() const&& = delete;
  const Tensor& cu_seqlens() const&& = delete;

  // This batch's counts and checksums.
  const Tally& tally() const;

  // The records behind the rows, in order.
  std::vector<RecordRef> records() const;

  // Returns a checkpoint that resumes at the step after this batch, however far
  // the iterator has gone since. Use it if you take batches ahead of training.
  // The checkpoint carries no tally. This does not write a recording to the
  // disk, so a job that records must call Iterator::Save first.
  absl::StatusOr<Checkpoint> Save() const;

  // Cuts this replica's rows into `count` views of nearly equal size, for
  // gradient accumulation. Throws std::invalid_argument if count < 1.
  std::vector<MicroBatch> Split(int count) const;

  // Copies a tensor's values to memory of your own, such as the input of a CUDA
  // graph. On a GPU, the copy is queued on the device's stream.
  absl::Status CopyTo(const Tensor& tensor, void* destination,
                      size_t capacity_bytes) const;

  // Lets one more CUDA stream read this batch. `stream` waits for the data, and
  // the buffers are not reused until it has run the work that was queued while
  // the Batch lived. Does nothing for a batch on the host.
  absl::Status UseOnStream(CUstream_st* stream) const;

 private:
  friend class internal::Access;
  friend class internal::Run;
  struct Releaser {
    void operator()(internal::BatchSlice* slice) const;
  };

  explicit Batch(internal::BatchSlice* slice) : slice_(slice) {}

  internal::BatchSlice& slice() const;

  std::unique_ptr<internal::BatchSlice, Releaser> slice_;
};

}  // namespace isofeed

#endif  // ISOFEED_PIPELINE_BATCH_H_
