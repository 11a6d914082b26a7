#ifndef ISOFEED_SRC_DELIVER_SLOT_H_
#define ISOFEED_SRC_DELIVER_SLOT_H_

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "isofeed/pipeline/batch.h"
#include "src/compile/source_counts.h"
#include "src/deliver/device_rows.h"
#include "src/deliver/format.h"
#include "src/deliver/staging.h"
#include "src/load/context.h"
#include "src/order/planner.h"

namespace isofeed::internal {

class Job;
class Ring;
struct Slot;

using Clock = std::chrono::steady_clock;

// The alignment that DLPack asks of a tensor's data.
inline constexpr size_t kTensorAlignment = 256;

inline size_t AlignUp(size_t size, size_t alignment = kTensorAlignment) {
  return (size + alignment - 1) & ~(alignment - 1);
}

// A buffer that has had to grow gets room to spare, so that growth soon ends.
inline size_t GrownCapacity(size_t capacity, size_t needed) {
  return capacity == 0 ? needed : needed + needed / 2;
}

absl::Status OutOfBatchMemory(const char* kind, size_t bytes);

// One replica's part of a step: what a Batch shows. All of it is loaded into
// one buffer, so that it reaches a GPU in one copy.
struct BatchSlice {
  // Where a feature lies in the buffer.
  struct Place {
    // The offset of the feature's rows. For a ragged feature, whose rows differ
    // in length, it is the offset of the array that says where each row starts.
    size_t offset = 0;
    size_t row_bytes = 0;
    // The offset of a ragged feature's values, which follow all that LayOut
    // places. It is 0 for any other feature.
    size_t values_offset = 0;
    // For a feature that mix_pairs mixes: the offset of two more cells, each of
    // the delivered size. They hold the rows just before and just after the
    // slice, where an end of the slice splits a pair.
    size_t partners_offset = 0;
  };

  // Places the mask, the fixed and padded features and the ragged offsets.
  void LayOut(const BatchFormat& format,
              absl::Span<const uint32_t> padded_lengths);

  // Points the tensors into `buffer`, which must have this slice's layout.
  void PointTensorsAt(std::byte* buffer);

  // How many of the slice's cells were left to the device.
  size_t device_jobs() const {
    return device_rows == nullptr ? 0 : device_rows->count();
  }

  Slot* slot = nullptr;
  int replica = 0;
  Device device;
  std::unique_ptr<Staging> staging;
  // Null unless the format has device columns.
  std::unique_ptr<DeviceRows> device_rows;

  // The slice has `rows` rows of the global batch, from `first_row` on. The
  // first `valid_rows` of them hold records, and the rest are padding.
  uint64_t first_row = 0;
  size_t rows = 0;
  size_t valid_rows = 0;
  // The buffer on the host, which `staging` owns. It starts with the mask,
  // which has one byte for each row.
  std::byte* host = nullptr;
  size_t bytes = 0;
  std::vector<Place> places;
  // If pairs are mixed: the offset of an array with a PairDraw for each pair
  // that has a row in this slice.
  size_t draws_offset = 0;

  std::vector<Tensor> tensors;
  Tensor mask;
  // Used only if BatchFormat::has_cu_seqlens is set. Its values lie last in the
  // buffer.
  Tensor cu_seqlens;
  size_t cu_seqlens_offset = 0;
  int64_t max_seqlen = 0;
  Tally tally;
};

struct RowError {
  // The row's index in StepPlan::rows.
  size_t index;
  absl::Status status;
  // In a packed row, the document at fault.
  std::optional<Piece> document = {};
};

// One step on its way through the ring.
struct Slot {
  // About how much memory the step that was loaded last takes.
  size_t LoadedBytes() const;

  std::shared_ptr<const BatchFormat> format;
  StepPlan plan;
  std::vector<LeafCount> leaf_counts;
  // One slice for each replica of this process.
  std::vector<BatchSlice> slices;

  // Set if the run has no step with this slot's number.
  bool past_end = false;
  // The error that ends the run at this step, or OK.
  absl::Status status;

  // What is known of the rows that were left to the device.
  enum class Verdict {
    // There are no such rows, or the device has made them all.
    kSettled,
    // The device has not yet said whether it could make them.
    kAwaited,
    // The step must be loaded again, with some of them on the CPU.
    kReload
  };
  Verdict verdict = Verdict::kSettled;
  // Whether the step is being loaded again.
  bool reloading = false;

  // While chunks load, this guards the slices' tallies, `row_errors`,
  // `kept_contexts` and `kept_count`. Before and after that, one thread has the
  // slot to itself and uses them without the lock.
  std::mutex mutex;
  std::vector<RowError> row_errors;
  // Ragged cells stay in the memory of their chunk's LoadContext until all
  // their sizes are known. This step uses the first `kept_count` contexts.
  std::deque<LoadContext> kept_contexts;
  size_t kept_count = 0;
  // For each ragged feature, a cell for each row of plan.rows.
  std::vector<std::vector<Cell>> ragged_cells;

  // When each phase began, to tell what a consumer waited for.
  Clock::time_point planning, acquiring, loading, submitting;

  // Set when the step is delivered, so that a batch can make its checkpoint:
  // the job, and how many steps and rows it has delivered, this step included.
  std::shared_ptr<Job> job;
  uint64_t job_steps = 0;
  uint64_t job_elements = 0;

  // The rest belongs to the ring. This is the step's number within the run.
  uint64_t number = 0;
  // The thread that opened it last.
  std::thread::id opener;
  // The first row that no thread has claimed, and how many rows are not yet
  // loaded.
  size_t unclaimed_row = 0;
  size_t rows_left = 0;
  // The most that LoadedBytes has been, if the ring's depth follows it.
  size_t most_bytes = 0;
  std::atomic<bool> ready = false;
  // While the slot is leased, how many of its slices have not been released.
  std::atomic<size_t> holders = 0;
  // Set while the slot is leased.
  std::shared_ptr<Ring> ring;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_DELIVER_SLOT_H_
