#ifndef ISOFEED_SRC_DELIVER_PACE_H_
#define ISOFEED_SRC_DELIVER_PACE_H_

#include <algorithm>
#include <chrono>
#include <cstddef>

#include "src/base/task_hints.h"

namespace isofeed::internal {

// Chooses the size of the ring's tasks, and the number of its threads, from how
// long rows have been taking to load. It affects only speed. Not thread-safe.
class Pace {
 public:
  Pace(int threads, int depth, bool on_gpu)
      : threads_(threads), depth_(depth), on_gpu_(on_gpu) {}

  void set_depth(int depth) { depth_ = depth; }

  // Notes the hints of a task that took `time`.
  void Follow(TaskHints hints, std::chrono::nanoseconds time) {
    many_rows_ |= hints.wants_many_rows;
    if (hints.decoded_block && time > kLongDecode && threads_ > 1) {
      tasks_left_to_pool_ = kTasksAfterLongDecode;
    } else if (tasks_left_to_pool_ > 0) {
      --tasks_left_to_pool_;
    }
  }

  // Says that the consumer should never do a task.
  void CountOnPoolAlone() { always_pool_alone_ = true; }

  // Whether the consumer should do no tasks. That also holds while large blocks
  // are being decoded: a consumer that met one would take no batches meanwhile,
  // so the ring would fill and the other threads would have nothing to do.
  bool pool_alone() const {
    return always_pool_alone_ || tasks_left_to_pool_ > 0;
  }

  // Notes that loading `rows` rows took `time`, in batches of `batch_rows`.
  void Observe(size_t rows, size_t batch_rows, std::chrono::nanoseconds time) {
    const double row_ns =
        static_cast<double>(time.count() + 1) / std::max<size_t>(rows, 1);
    // One task that was preempted must not swing the estimate far.
    row_ns_ = row_ns_ == 0
                  ? row_ns
                  : 0.75 * row_ns_ + 0.25 * std::min(row_ns, 4 * row_ns_);
    batch_ns_ = row_ns_ * std::max<size_t>(batch_rows, 1);
  }

  size_t RowsPerTask(size_t batch_rows) const {
    if (row_ns_ == 0) return std::min<size_t>(batch_rows, 4);
    if (many_rows_) {
      // A batch is cut up only as far as it takes to give each thread a task.
      const size_t tasks = (threads_ - 1) / std::max(depth_, 1) + 1;
      return (batch_rows + tasks - 1) / tasks;
    }
    // One thread to a batch keeps each slot in one core's cache.
    if (!on_gpu_ && depth_ > threads_ && batch_ns_ < kWholeBatchNs)
      return batch_rows;
    // With a shallow ring, threads can be kept busy only within a batch.
    const double task_ns =
        depth_ >= threads_
            ? kTaskNs
            : std::clamp(batch_ns_ / threads_, kShortestTaskNs, kTaskNs);
    const auto tasks =
        static_cast<size_t>(std::max(1.0, row_ns_ * batch_rows / task_ns));
    return (batch_rows + tasks - 1) / tasks;
  }

  // Small batches go several to a task, which spreads the cost of scheduling.
  size_t BatchesPerTask() const {
    if (row_ns_ == 0) return 1;
    return static_cast<size_t>(
        std::clamp(kTaskNs / batch_ns_, 1.0,
                   std::max(1.0, depth_ / (2.0 * std::min(threads_, 4)))));
  }

  // How many pool threads should run. With quick batches it leaves room for the
  // consumer to do tasks, because falling asleep and waking would take the
  // consumer longer than loading a batch.
  int Workers() const {
    if (pool_alone() || batch_ns_ > kSlowBatchNs) return threads_;
    // More would only queue for the lock that the consumer needs.
    const double useful =
        on_gpu_ || batch_ns_ == 0 ? threads_ : 2 + batch_ns_ / kHandOverNs;
    return std::max(1,
                    static_cast<int>(std::min<double>(threads_ - 1, useful)));
  }

 private:
  static constexpr double kShortestTaskNs = 15'000;
  static constexpr double kTaskNs = 80'000;
  static constexpr double kWholeBatchNs = 500'000;
  static constexpr double kHandOverNs = 2'000;
  static constexpr double kSlowBatchNs = 5'000'000;
  static constexpr std::chrono::milliseconds kLongDecode{1};
  static constexpr int kTasksAfterLongDecode = 1024;

  int threads_;
  int depth_;
  bool on_gpu_;
  // Whether some stage's every call is costly, however few rows it gets.
  bool many_rows_ = false;
  bool always_pool_alone_ = false;
  int tasks_left_to_pool_ = 0;
  double row_ns_ = 0;
  double batch_ns_ = 0;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_DELIVER_PACE_H_
