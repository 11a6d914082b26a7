#ifndef ISOFEED_SRC_DELIVER_RING_H_
#define ISOFEED_SRC_DELIVER_RING_H_

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/status/statusor.h"
#include "src/base/worker_pool.h"
#include "src/deliver/depth_budget.h"
#include "src/deliver/filler.h"
#include "src/deliver/pace.h"

namespace isofeed::internal {

struct RingOptions {
  int threads = 1;
  // The most steps loaded ahead. The consumer may hold one batch more than
  // this.
  int depth = 1;
  // Adds slots while the consumer holds more than one.
  bool grow = false;
  // If set, fewer steps are loaded ahead once batches turn out to be large.
  DepthBudget::Rule depth_for_bytes = {};
};

// Loads steps ahead of one consumer, in a set of slots that it uses over and
// over. The ring decides which thread does what and when, and the Filler does
// the work. Pool threads run only while there is work, and a consumer that
// would have to wait takes a share of it.
//
// A slot goes through these states, and then starts again:
//
//   free     It is in `free_`.
//   opening  It is in `queue_`, and has a step's number. The one thread that
//            claimed it plans the step and readies the buffers. That thread
//            also loads a small batch, which so skips the next state.
//   loading  It is in `queue_`, and also in `loading_` while some of its rows
//            are unclaimed. Any thread may claim a chunk of rows. The thread
//            that brings `rows_left` to 0 finishes the slot.
//   ready    It is in `queue_`, with Slot::ready set. Only the consumer may
//            touch it now. If a GPU refuses one of its images, the consumer
//            puts it back to loading.
//   leased   It is in no list. Its Batch objects own it, and it keeps the ring
//            alive. The last of them to let go makes it free again.
//
// These hold whenever the mutex is not held:
//
// - The slots of `queue_` have consecutive numbers that end just below
//   `next_number_`. The consumer takes only the first, so steps come in order.
// - `slot_count_` is the number of free, queued and leased slots together.
// - `busy_` threads are inside a task, each with a Worker of its own, and they
//   are never more than RingOptions::threads.
// - If the steps must be planned in order, only the thread that set `planning_`
//   plans, and no other opens a slot until it has cleared that flag.
// - Once `ended_` is set, no slot is opened. Once `stopped_` is set, no task
//   starts.
//
// Steps that are planned in order must allow a step to be planned again after a
// Cancelled error.
class Ring final : public PoolTask, public std::enable_shared_from_this<Ring> {
 public:
  static absl::StatusOr<std::shared_ptr<Ring>> Start(
      std::unique_ptr<Filler> filler, const RingOptions& options);

  // Cuts any planning and remote reads short, waits for the rows that are being
  // loaded, and frees all but the leased slots.
  void Stop();

  // Waits until Take would not, or until the deadline. Both return a Cancelled
  // error if the caller's InterruptScope stops them, and may be called again.
  absl::StatusOr<bool> Wait(Clock::time_point deadline);

  // The next step's slot, leased to one holder for each slice. It may be past
  // the end or hold an error, and then no other follows.
  absl::StatusOr<Slot*> Take();

  // Gives up one hold on a leased slot. Any thread may call it.
  static void Release(BatchSlice& slice);

  WaitTimes wait_times() const { return wait_times_; }

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct Worker {
    WorkerScratch scratch;
    std::vector<Slot*> claimed;
  };

  // Who does a task: a pool thread, or the consumer until its deadline.
  struct Turn {
    bool consumer = false;
    Clock::time_point deadline = Clock::time_point::max();
  };

  Ring(std::unique_ptr<Filler> filler, const RingOptions& options);

  // A pool thread's turn.
  void Run() override;

  // These are called with the lock held, and may drop it for a while.
  absl::StatusOr<bool> Await(Lock& lock, Clock::time_point deadline);
  absl::Status AddSlots(Lock& lock);
  void Rest(Lock& lock, Turn turn);
  bool Linger(Lock& lock);
  void DoTask(Lock& lock, Turn turn);
  Slot* QueueFreeSlot();
  void OpenSlots(Lock& lock, Worker& worker, Turn turn);
  void PlanInSequence(Lock& lock, Worker& worker, Turn turn);
  void LoadChunk(Lock& lock, Worker& worker);
  void SettleHead(Lock& lock, Turn turn);
  void UnlockAndWake(Lock& lock);

  bool HeadIsReady() const {
    return !queue_.empty() &&
           queue_.front()->ready.load(std::memory_order_acquire);
  }
  // A remote read may take any time, and an interrupt in its midst would spoil
  // the step. So the consumer, who has deadlines and interrupts, makes none.
  bool ConsumerOnlyWaits() const { return is_remote_ && pool_.workers() > 0; }
  // Whether the consumer may take it.
  bool HeadIsSettled() const {
    return HeadIsReady() && queue_.front()->verdict == Slot::Verdict::kSettled;
  }
  int Shortfall(uint64_t step) const;
  size_t Openable(Turn turn) const;
  bool HasTask(Turn turn) const;
  // Needs no lock, but the slot must not be ready yet. Returns 0 if the depth
  // is fixed.
  size_t Measure(Slot& slot) const;
  void ObserveBytes(size_t slot_bytes);
  void Recycle(Slot* slot);
  void NoteWait(const Slot& slot, Clock::time_point from, Clock::time_point to);

  const RingOptions options_;
  const int fork_generation_;
  std::unique_ptr<Filler> filler_;
  const bool sequential_;
  const bool on_gpu_;
  const bool is_remote_;
  WorkerPool pool_;

  std::mutex mutex_;
  std::condition_variable changed_;
  // Slots are owned by these two lists, or by their holders.
  std::vector<std::unique_ptr<Slot>> free_;
  std::vector<std::unique_ptr<Slot>> queue_;
  // Those of the queue that have rows left to claim, oldest first.
  std::vector<Slot*> loading_;
  std::vector<std::unique_ptr<Worker>> idle_workers_;
  DepthBudget budget_;
  Pace pace_;
  // Leased ones included.
  size_t slot_count_ = 0;
  uint64_t next_number_ = 0;
  // Once the consumer has waited for loading, the CPU counts as too slow until
  // this step. If it took rows whenever the ring filled, it would stall again.
  uint64_t behind_until_step_ = 0;
  // Pool turns that were asked for and have not ended.
  int pool_turns_ = 0;
  // Pool threads that spin in the hope of another turn, less those called.
  int lingering_ = 0;
  // Turns that were given to them and not yet taken. It has a cache line of its
  // own.
  alignas(64) std::atomic<int> calls_ = 0;
  // Threads inside a task.
  alignas(64) int busy_ = 0;
  bool planning_ = false;
  // The consumer could not stay to plan the next step, so a pool thread must.
  bool planning_left_to_pool_ = false;
  bool consumer_waiting_ = false;
  bool ended_ = false;
  // Planning reads it without the lock.
  std::atomic<bool> stopped_ = false;
  WaitTimes wait_times_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_DELIVER_RING_H_
