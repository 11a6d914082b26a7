#ifndef ISOFEED_SRC_DELIVER_RING_H_
#define ISOFEED_SRC_DELIVER_RING_H_

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "src/base/worker_pool.h"
#include "src/deliver/depth_budget.h"
#include "src/deliver/filler.h"
#include "src/deliver/pace.h"

namespace isofeed::internal {

struct RingOptions {
  // The most threads that work at once. The consumer counts while it helps.
  int threads = 1;
  // The most steps that are loaded ahead. The ring makes up to `depth` + 1
  // slots, so the consumer can hold no more batches than that, unless `grow` is
  // set.
  int depth = 1;
  // Whether to add slots while the consumer holds more than one batch, so that
  // as many steps can still be loaded ahead.
  bool grow = false;
  // If set, the depth follows the size of the batches, and is at most `depth`.
  DepthBudget::Rule depth_for_bytes = {};
};

// Loads steps ahead of one consumer, in a set of slots that it uses over and
// over. The ring decides which thread does what and when, and the Filler does
// the work. Pool threads run only while there is work. A consumer that would
// have to wait takes a share of that work, unless ConsumerOnlyWaits().
//
// A slot goes through these states, and then starts again:
//
//   free     It is in `free_`.
//   opening  It is in `queue_`, and has a step's number. The one thread that
//            claimed it plans the step and readies the buffers. If the step has
//            few rows or none, that thread also loads and finishes it, and it
//            skips the next state. If planning in order is cut short, the slot
//            gives its number back and is free again.
//   loading  It is in `queue_`, and also in `loading_` while some of its rows
//            are unclaimed. Any thread may claim a chunk of rows. The thread
//            that brings Slot::rows_left to 0 finishes the slot.
//   ready    It is in `queue_`, with Slot::ready set. Only the consumer may
//            change it now, and takes it once its verdict is kSettled. If rows
//            that were left to the device must be made on the CPU after all,
//            the consumer puts it back to loading. That happens if the device
//            refuses a row, or if the step has errors that the CPU must
//            confirm.
//   leased   It is in no list. Its Batch objects own it, and it keeps the ring
//            alive. The last of them to let go makes it free again, or destroys
//            it if the ring has stopped or has no use for it.
//
// These hold whenever the mutex is not held. The first two end with Stop, which
// destroys the free and the queued slots.
//
// - The slots of `queue_` have consecutive numbers that end just below
//   `next_number_`. The consumer takes only the first, so steps come in order.
// - `slot_count_` is the number of free, queued and leased slots together.
// - `busy_` threads are inside a task, each with a Worker of its own, and they
//   are never more than RingOptions::threads.
// - If the steps must be planned in order, only the thread that set `planning_`
//   plans, and no other claims a free slot until it has cleared that flag.
// - Once `ended_` is set, no free slot is claimed, though those in `queue_` are
//   still filled. An error in loading does not set it.
// - Once `stopped_` is set, no task starts.
//
// If the filler's Steps are sequential, they must allow a step to be planned
// again after a Cancelled error.
class Ring final : public PoolTask, public std::enable_shared_from_this<Ring> {
 public:
  static absl::StatusOr<std::shared_ptr<Ring>> Start(
      std::unique_ptr<Filler> filler, const RingOptions& options);

  // Cuts any planning and remote reads short, waits for the rows that are being
  // loaded, and frees all but the leased slots. Wait and Take must not be
  // called during or after it. In a child of fork it frees nothing.
  void Stop();

  // Waits until Take would return at once, and gives true, or until the
  // deadline, and gives false. If the caller's InterruptScope stops Wait or
  // Take, they return a Cancelled error, and may be called again.
  absl::StatusOr<bool> Wait(Clock::time_point deadline);

  // Waits for the next step's slot and leases it. The caller must call Release
  // once for each of its slices. If the slot is past the end or holds an error,
  // the caller must take no more. Take fails if every slot is leased.
  absl::StatusOr<Slot*> Take();

  // Gives up the hold that one slice has on its leased slot. Any thread may
  // call it.
  static void Release(BatchSlice& slice);

  // Only the consumer may call this.
  WaitTimes wait_times() const { return wait_times_; }

 private:
  using Lock = std::unique_lock<std::mutex>;

  // What a thread uses during one task. A task either opens some slots or loads
  // one chunk of rows.
  struct Worker {
    WorkerScratch scratch;
    // The slots that this task is opening.
    std::vector<Slot*> claimed;
  };

  // Who asks for tasks: a pool thread, or the consumer until its deadline.
  struct Turn {
    bool consumer = false;
    Clock::time_point deadline = Clock::time_point::max();
  };

  Ring(std::unique_ptr<Filler> filler, const RingOptions& options);

  // A pool thread's turn, in which it does tasks until none is left for it.
  void Run() override;

  // The next two methods are entered without the lock. Await implements Wait,
  // and returns with the lock held, unless this is a child of fork.
  absl::StatusOr<bool> Await(Lock& lock, Clock::time_point deadline);
  // Plans the worker's claimed slots in order, and returns without the lock.
  void PlanInSequence(Lock& lock, Worker& worker, Turn turn);

  // Releases the lock, and starts one more pool turn if there is work for it.
  void UnlockAndWake(Lock& lock) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  // The other methods that take `lock` may drop it for a while, and hold it
  // again when they return.

  // Makes slots until there are enough for the depth.
  absl::Status AddSlots(Lock& lock) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Has the consumer spin and then sleep for a short while, or until the head
  // is ready.
  void Rest(Lock& lock, Turn turn) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Has a pool thread spin briefly after its turn. Returns whether it was given
  // another turn meanwhile.
  bool Linger(Lock& lock) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Requires HasTask(turn).
  void DoTask(Lock& lock, Turn turn) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void OpenSlots(Lock& lock, Worker& worker, Turn turn)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void LoadChunk(Lock& lock, Worker& worker)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // For a head that is ready but not settled: asks for the device's answer, and
  // puts the head back to loading if some of its rows need the CPU.
  void SettleHead(Lock& lock, Turn turn) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  // Moves a free slot to the end of `queue_`, and gives it the next number.
  Slot* QueueFreeSlot() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  // The head is the first slot of `queue_`, which the consumer takes next.
  bool HeadIsReady() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return !queue_.empty() &&
           queue_.front()->ready.load(std::memory_order_acquire);
  }
  // Whether the consumer leaves all tasks to the pool for now. With local
  // sources it steps in if no pool thread is at work, because the program may
  // be keeping all of oneTBB's workers busy.
  bool ConsumerOnlyWaits() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return pace_.pool_alone() && (is_remote_ ? pool_.workers() > 0 : busy_ > 0);
  }
  // Whether the consumer may take the head: it is ready, and any rows that were
  // left to the device have been made.
  bool HeadIsSettled() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return HeadIsReady() && queue_.front()->verdict == Slot::Verdict::kSettled;
  }
  // How many more batches the trainer would need to have in hand before a
  // queued step, for the CPU to have time to load that step without the GPU's
  // help. It is 0 or less if there is time.
  int Shortfall(uint64_t step) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // How many free slots this turn may open now.
  size_t Openable(Turn turn) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool HasTask(Turn turn) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Returns the bytes that a loaded slot takes, or 0 if the depth is fixed. It
  // needs no lock, but the slot must not be ready yet.
  size_t Measure(Slot& slot) const;
  // Adapts the depth to a result of Measure.
  void ObserveBytes(size_t slot_bytes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Takes back a slot whose lease has ended, and frees it or keeps it for
  // reuse.
  void Recycle(Slot* slot);
  // Divides the consumer's wait for `slot` among the kinds of WaitTimes.
  void NoteWait(const Slot& slot, Clock::time_point from, Clock::time_point to);

  const RingOptions options_;
  const int fork_generation_;
  // Tasks and the consumer use it without the lock. Stop destroys it once no
  // task is running.
  std::unique_ptr<Filler> filler_;
  const bool sequential_;
  const bool on_gpu_;
  const bool is_remote_;
  WorkerPool pool_;

  std::mutex mutex_;
  // Wakes the consumer when the head is ready, and Stop when a task ends.
  std::condition_variable changed_;
  // Slots are owned by these two lists, or by their holders.
  std::vector<std::unique_ptr<Slot>> free_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::unique_ptr<Slot>> queue_ ABSL_GUARDED_BY(mutex_);
  // The slots of `queue_` that have rows left to claim, oldest first.
  std::vector<Slot*> loading_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::unique_ptr<Worker>> idle_workers_ ABSL_GUARDED_BY(mutex_);
  // The mutex guards it, except that Measure reads adapts(), which never
  // changes, without the lock.
  DepthBudget budget_;
  Pace pace_ ABSL_GUARDED_BY(mutex_);
  // The number of slots, with the leased ones.
  size_t slot_count_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t next_number_ ABSL_GUARDED_BY(mutex_) = 0;
  // Once the consumer has had to wait for loading, the CPU counts as too slow
  // until this step, and Shortfall stays above 0. If the CPU took all rows back
  // from the GPU whenever the ring filled, the consumer would soon wait again.
  uint64_t behind_until_step_ ABSL_GUARDED_BY(mutex_) = 0;
  // Pool turns that were asked for and have not ended.
  int pool_turns_ ABSL_GUARDED_BY(mutex_) = 0;
  // Pool threads that spin in Linger and have not been given another turn.
  int lingering_ ABSL_GUARDED_BY(mutex_) = 0;
  // Turns that were given to lingering threads and are not yet taken. Those
  // threads poll it without the lock, so it has a cache line of its own.
  alignas(64) std::atomic<int> calls_ = 0;
  // Threads inside a task.
  alignas(64) int busy_ ABSL_GUARDED_BY(mutex_) = 0;
  // Set while a thread plans steps that must be planned in order.
  bool planning_ ABSL_GUARDED_BY(mutex_) = false;
  // Set when planning was cut short, as by the consumer's deadline. A pool
  // thread must then plan the next step, and the consumer opens no slot.
  bool planning_left_to_pool_ ABSL_GUARDED_BY(mutex_) = false;
  bool consumer_waiting_ ABSL_GUARDED_BY(mutex_) = false;
  // Set once planning has failed, or has reached the end of the run.
  bool ended_ ABSL_GUARDED_BY(mutex_) = false;
  // Stop sets it with the lock held. Planning and remote reads poll it without
  // the lock.
  std::atomic<bool> stopped_ = false;
  // Only the consumer touches it, so it is read without the lock.
  WaitTimes wait_times_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_DELIVER_RING_H_
