#include "src/deliver/ring.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "src/base/fork.h"
#include "src/base/interrupt.h"
#include "src/base/spin.h"
#include "src/base/status.h"
#include "src/base/task_hints.h"
#include "src/deliver/trace.h"

namespace isofeed::internal {

// How long a thread spins before it gives up. It is about what it costs to
// sleep and be woken.
constexpr std::chrono::microseconds kSpinTime(50);
// How long the consumer goes without asking whether it should stop.
constexpr std::chrono::milliseconds kPatience(20);

Ring::Ring(std::unique_ptr<Filler> filler, const RingOptions& options)
    : options_(options),
      fork_generation_(ForkGeneration()),
      filler_(std::move(filler)),
      sequential_(filler_->sequential()),
      on_gpu_(filler_->uses_gpu()),
      is_remote_(filler_->is_remote()),
      pool_(options.threads, /*plain_threads=*/is_remote_),
      budget_(options.depth, options.depth_for_bytes),
      pace_(options.threads, static_cast<int>(budget_.depth()), on_gpu_) {
  for (int i = 0; i < options.threads; ++i)
    idle_workers_.push_back(std::make_unique<Worker>());
  // A remote read may take any time, and an interrupt in its midst would spoil
  // the step. Only the consumer has deadlines and interrupts.
  if (is_remote_) pace_.CountOnPoolAlone();
}

absl::StatusOr<std::shared_ptr<Ring>> Ring::Start(
    std::unique_ptr<Filler> filler, const RingOptions& options) {
  std::shared_ptr<Ring> ring(new Ring(std::move(filler), options));
  Lock lock(ring->mutex_);
  ISOFEED_RETURN_IF_ERROR(ring->AddSlots(lock));
  ring->UnlockAndWake(lock);
  return ring;
}

void Ring::Stop() {
  if (ForkGeneration() != fork_generation_) {
    // Threads that no longer exist may hold the lock, or be halfway through.
    struct Abandoned {
      std::mutex mutex;
      std::vector<std::shared_ptr<Ring>> rings ABSL_GUARDED_BY(mutex);
    };
    Abandoned& abandoned = PerProcess<Abandoned>();
    const std::lock_guard lock(abandoned.mutex);
    return abandoned.rings.push_back(shared_from_this());
  }
  Lock lock(mutex_);
  if (stopped_.exchange(true)) return;
  changed_.wait(lock, [&] { return busy_ == 0; });
  loading_.clear();
  // These are freed here, and not by whichever late pool turn is the last to
  // let go of the ring.
  const auto owned =
      std::make_tuple(std::move(filler_), std::move(free_), std::move(queue_),
                      std::move(idle_workers_));
  lock.unlock();
  pool_.Close();
}

absl::Status Ring::AddSlots(Lock& lock) {
  const auto wanted = [&] {
    if (slot_count_ <= budget_.depth()) return true;
    return free_.size() + queue_.size() <
               std::max<size_t>(budget_.depth(), 1) &&
           (options_.grow ||
            slot_count_ <= static_cast<size_t>(options_.depth));
  };
  while (wanted()) {
    lock.unlock();
    absl::StatusOr<std::unique_ptr<Slot>> slot = filler_->NewSlot();
    lock.lock();
    ISOFEED_RETURN_IF_ERROR(slot.status());
    free_.push_back(*std::move(slot));
    ++slot_count_;
  }
  return absl::OkStatus();
}

size_t Ring::Openable(Turn turn) const {
  if (ended_ || planning_ || (turn.consumer && planning_left_to_pool_))
    return 0;
  const size_t ahead =
      budget_.depth() + (consumer_waiting_ || planning_left_to_pool_ ? 1 : 0);
  return std::min(free_.size(), ahead - std::min(ahead, queue_.size()));
}

int Ring::Shortfall(uint64_t step) const {
  constexpr int kSafeLead = 2;
  const int lead = static_cast<int>(step - queue_.front()->number);
  // A shallow ring can never have that lead.
  const int safe = std::min(kSafeLead, static_cast<int>(budget_.depth()) - 1);
  const int shortfall = std::max(safe, consumer_waiting_ ? 1 : 0) - lead;
  return step < behind_until_step_ ? std::max(shortfall, 1) : shortfall;
}

// Small batches are opened several to a task. So unless the queue is empty,
// there is no task to open slots until that many can be opened.
bool Ring::HasTask(Turn turn) const {
  if (stopped_ || busy_ >= options_.threads) return false;
  if (turn.consumer && ConsumerOnlyWaits()) return false;
  return !loading_.empty() ||
         Openable(turn) >= (queue_.empty() ? 1 : pace_.BatchesPerTask());
}

// Each woken worker wakes the next, so only as many run as there is work for.
void Ring::UnlockAndWake(Lock& lock) {
  const bool wake = HasTask({}) &&
                    pool_turns_ < std::min(pace_.Workers(), pool_.workers()) &&
                    pool_turns_ <= busy_;
  const bool call = wake && lingering_ > 0;
  if (wake) ++pool_turns_;
  if (call) {
    --lingering_;
    ++calls_;
  }
  lock.unlock();
  if (wake && !call) pool_.Enqueue(shared_from_this());
}

// Handing a turn to the pool costs more than loading a light batch does, and
// the turn may land on a core with a cold cache. Giving it to a thread that
// spins here avoids both.
bool Ring::Linger(Lock& lock) {
  if (stopped_ || ended_ || pool_turns_ + lingering_ >= pace_.Workers())
    return false;
  const auto answer = [&] {
    int calls = calls_.load(std::memory_order_relaxed);
    while (calls > 0 && !calls_.compare_exchange_weak(calls, calls - 1)) {
    }
    return calls > 0;
  };
  ++lingering_;
  lock.unlock();
  const Clock::time_point until = Clock::now() + kSpinTime;
  bool called = false;
  while (!(called = answer()) && Clock::now() < until) CpuRelax();
  LockSoon(lock);
  if (called || answer()) return true;
  --lingering_;
  return false;
}

void Ring::Run() {
  Lock lock(mutex_, std::defer_lock);
  LockSoon(lock);
  do {
    while (HasTask({}) && pool_turns_ <= pace_.Workers()) DoTask(lock, {});
    --pool_turns_;
  } while (Linger(lock));
}

// Opening a slot comes before loading rows, because opening starts the
// read-ahead.
void Ring::DoTask(Lock& lock, Turn turn) {
  std::unique_ptr<Worker> worker = std::move(idle_workers_.back());
  idle_workers_.pop_back();
  ++busy_;
  std::optional<InterruptScope> until_stopped;
  if (is_remote_) until_stopped.emplace([this] { return stopped_.load(); });
  Openable(turn) > 0 ? OpenSlots(lock, *worker, turn)
                     : LoadChunk(lock, *worker);
  --busy_;
  idle_workers_.push_back(std::move(worker));
  if (stopped_ || HeadIsReady()) changed_.notify_all();
}

// On the host, it prefers the slot that this thread opened last, which is still
// in this core's cache. Otherwise it takes the slot that has been free longest,
// which is least likely to be in another core's cache or in use on a GPU.
Slot* Ring::QueueFreeSlot() {
  const std::thread::id self = std::this_thread::get_id();
  const auto own = on_gpu_ ? free_.rend()
                           : std::find_if(free_.rbegin(), free_.rend(),
                                          [&](const auto& slot) {
                                            return slot->opener == self;
                                          });
  const auto chosen =
      own == free_.rend() ? free_.begin() : std::prev(own.base());
  Slot* slot = queue_.emplace_back(std::move(*chosen)).get();
  free_.erase(chosen);
  slot->opener = self;
  slot->number = next_number_++;
  slot->ready.store(false, std::memory_order_relaxed);
  return slot;
}

// A scan may take any time, so the consumer gives it up at its deadline or on
// an interrupt, and any thread does so when the ring stops. The claimed slots
// that were not planned become free again.
void Ring::PlanInSequence(Lock& lock, Worker& worker, Turn turn) {
  const bool has_pool = pool_.workers() > 0;
  const Clock::time_point give_up =
      turn.consumer && has_pool
          ? std::max(turn.deadline, Clock::now() + kPatience)
          : Clock::time_point::max();
  const InterruptScope scope(
      [&] { return stopped_ || Clock::now() > give_up; });
  size_t planned = 0;
  bool ended = false;
  for (Slot* slot : worker.claimed) {
    filler_->Plan(*slot, worker.scratch);
    if (absl::IsCancelled(slot->status) && !CheckInterrupt().ok()) break;
    ended |= slot->past_end || !slot->status.ok();
    ++planned;
  }

  LockSoon(lock);
  planning_ = false;
  planning_left_to_pool_ = has_pool && planned < worker.claimed.size();
  ended_ |= ended;
  // No other thread has opened a slot meanwhile, so these are the queue's last.
  for (; worker.claimed.size() > planned; worker.claimed.pop_back()) {
    free_.push_back(std::move(queue_.back()));
    queue_.pop_back();
    --next_number_;
  }
  UnlockAndWake(lock);
}

size_t Ring::Measure(Slot& slot) const {
  if (!budget_.adapts()) return 0;
  const size_t bytes = slot.LoadedBytes();
  slot.most_bytes = std::max(slot.most_bytes, bytes);
  return bytes;
}

void Ring::ObserveBytes(size_t slot_bytes) {
  if (slot_bytes == 0) return;
  budget_.Observe(slot_bytes);
  pace_.set_depth(static_cast<int>(budget_.depth()));
}

void Ring::OpenSlots(Lock& lock, Worker& worker, Turn turn) {
  worker.claimed.clear();
  for (size_t count = std::min(Openable(turn), pace_.BatchesPerTask());
       count > 0; --count)
    worker.claimed.push_back(QueueFreeSlot());
  planning_ = sequential_;
  const Pace pace = pace_;
  int shortfall = Shortfall(worker.claimed[0]->number) + 1;
  UnlockAndWake(lock);

  const TraceRange trace("isofeed open");
  if (sequential_) PlanInSequence(lock, worker, turn);
  bool ended = false;
  size_t most_bytes = 0;
  size_t rows_done = 0;
  size_t batch_rows = 0;
  Clock::duration time{};
  TakeTaskHints();  // Drops any hints left from earlier work.
  for (Slot*& slot : worker.claimed) {
    if (!sequential_) {
      filler_->Plan(*slot, worker.scratch);
      ended |= slot->past_end || !slot->status.ok();
    }
    const size_t rows = slot->rows_left = filler_->Open(*slot, worker.scratch);
    slot->unclaimed_row = 0;
    --shortfall;
    if (rows > pace.RowsPerTask(rows)) continue;
    filler_->Load(*slot, 0, rows, shortfall, worker.scratch);
    filler_->Finish(*slot);
    most_bytes = std::max(most_bytes, Measure(*slot));
    time += (slot->acquiring - slot->planning) + (Clock::now() - slot->loading);
    rows_done += batch_rows = std::max<size_t>(rows, 1);
    // The consumer may take it at once, so it must not be touched again.
    std::exchange(slot, nullptr)->ready.store(true, std::memory_order_release);
  }

  const TaskHints hints = TakeTaskHints();
  LockSoon(lock);
  ended_ |= ended;
  pace_.Follow(hints, time);
  if (rows_done > 0) pace_.Observe(rows_done, batch_rows, time);
  ObserveBytes(most_bytes);
  for (Slot* slot : worker.claimed) {
    if (slot == nullptr) continue;
    loading_.insert(std::find_if(loading_.begin(), loading_.end(),
                                 [&](const Slot* other) {
                                   return other->number > slot->number;
                                 }),
                    slot);
  }
}

void Ring::LoadChunk(Lock& lock, Worker& worker) {
  Slot& slot = *loading_.front();
  const size_t rows = slot.plan.rows.size();
  const size_t begin = slot.unclaimed_row;
  const size_t end = slot.unclaimed_row =
      std::min(rows, begin + pace_.RowsPerTask(rows));
  if (end == rows) loading_.erase(loading_.begin());
  const int shortfall = Shortfall(slot.number);
  UnlockAndWake(lock);

  const TraceRange trace("isofeed load");
  TakeTaskHints();  // Drops any hints left from earlier work.
  const Clock::time_point start = Clock::now();
  filler_->Load(slot, begin, end, shortfall, worker.scratch);
  const Clock::duration time = Clock::now() - start;
  const TaskHints hints = TakeTaskHints();
  LockSoon(lock);
  pace_.Follow(hints, time);
  pace_.Observe(end - begin, rows, time);
  if ((slot.rows_left -= end - begin) > 0) return;
  UnlockAndWake(lock);
  filler_->Finish(slot);
  const size_t bytes = Measure(slot);
  slot.ready.store(true, std::memory_order_release);
  LockSoon(lock);
  ObserveBytes(bytes);
}

// The consumer collects the device's answer, so that no pool thread has to wait
// for it.
void Ring::SettleHead(Lock& lock, Turn turn) {
  constexpr std::chrono::microseconds kPollTime(200);
  Slot& head = *queue_.front();
  const bool wait = !HasTask(turn) && turn.deadline == Clock::time_point::max();
  UnlockAndWake(lock);
  const size_t rows = filler_->Settle(head, wait);
  LockSoon(lock);
  if (rows > 0) {
    head.ready.store(false, std::memory_order_relaxed);
    head.rows_left = rows;
    head.unclaimed_row = 0;
    loading_.insert(loading_.begin(), &head);
  } else if (HeadIsSettled()) {
    return;
  } else if (HasTask(turn)) {
    DoTask(lock, turn);
  } else if (turn.deadline != Clock::time_point::max()) {
    changed_.wait_until(lock,
                        std::min(turn.deadline, Clock::now() + kPollTime));
  }
}

void Ring::Rest(Lock& lock, Turn turn) {
  if (!queue_.empty()) {
    const Slot& head = *queue_.front();
    UnlockAndWake(lock);
    const Clock::time_point until = Clock::now() + kSpinTime;
    while (!head.ready.load(std::memory_order_acquire) && Clock::now() < until)
      CpuRelax();
    LockSoon(lock);
  } else if (ConsumerOnlyWaits()) {
    UnlockAndWake(lock);
    LockSoon(lock);
  }
  if (HeadIsReady() || HasTask(turn)) return;
  changed_.wait_until(lock, std::min(turn.deadline, Clock::now() + kPatience));
}

absl::StatusOr<bool> Ring::Await(Lock& lock, Clock::time_point deadline) {
  if (ForkGeneration() != fork_generation_) {
    return Refused(
        "this iterator was made before a fork, and its threads are gone; make "
        "a new one in the child");
  }
  LockSoon(lock);
  if (!ended_) ISOFEED_RETURN_IF_ERROR(AddSlots(lock));
  if (HeadIsSettled()) return true;
  if (queue_.empty() && free_.empty()) {
    return Refused("all ", options_.depth + 1,
                   " slots of the ring are held by batches; release one first, "
                   "or raise prefetch, or set grow_ring");
  }
  const TraceRange trace("isofeed wait");
  const Clock::time_point start = Clock::now();
  Clock::time_point now = start;
  consumer_waiting_ = true;
  // Every run waits for its first step, which tells nothing about the CPU.
  constexpr uint64_t kStepsToStayBehind = 32;
  if (const uint64_t head = next_number_ - queue_.size();
      head > 0 && !HeadIsReady())
    behind_until_step_ = next_number_ + kStepsToStayBehind;
  const Turn turn = {.consumer = true, .deadline = deadline};
  Clock::time_point next_question = start + kPatience;
  absl::Status interrupt;
  do {
    if (HeadIsReady()) {
      if (!HeadIsSettled()) SettleHead(lock, turn);
    } else {
      HasTask(turn) ? DoTask(lock, turn) : Rest(lock, turn);
    }
    now = Clock::now();
    if (now < next_question && !planning_left_to_pool_) continue;
    next_question = now + kPatience;
    // The caller's InterruptScope may wait for a thread that needs the lock.
    UnlockAndWake(lock);
    interrupt = CheckInterrupt();
    LockSoon(lock);
  } while (!HeadIsSettled() && now < deadline && interrupt.ok());
  // Only the pool can load the step, so it must see that the step is wanted,
  // even if this wait was too short for a pool thread to start.
  consumer_waiting_ = ConsumerOnlyWaits() && !HeadIsReady();
  if (!HeadIsSettled()) {
    (HeadIsReady() ? wait_times_.deliver_seconds : wait_times_.load_seconds) +=
        std::chrono::duration<double>(now - start).count();
    ISOFEED_RETURN_IF_ERROR(interrupt);
    return false;
  }
  NoteWait(*queue_.front(), start, now);
  return true;
}

void Ring::NoteWait(const Slot& slot, Clock::time_point from,
                    Clock::time_point to) {
  const auto overlap = [&](Clock::time_point begin, Clock::time_point end) {
    return std::chrono::duration<double>(std::clamp(end, from, to) -
                                         std::clamp(begin, from, to))
        .count();
  };
  const double order = overlap(slot.planning, slot.acquiring);
  const double deliver = overlap(slot.acquiring, slot.loading) +
                         overlap(slot.submitting, Clock::time_point::max());
  wait_times_.order_seconds += order;
  wait_times_.deliver_seconds += deliver;
  wait_times_.load_seconds += overlap(from, to) - order - deliver;
}

absl::StatusOr<bool> Ring::Wait(Clock::time_point deadline) {
  Lock lock(mutex_, std::defer_lock);
  absl::StatusOr<bool> ready = Await(lock, deadline);
  if (lock.owns_lock()) UnlockAndWake(lock);
  return ready;
}

absl::StatusOr<Slot*> Ring::Take() {
  Lock lock(mutex_, std::defer_lock);
  if (const absl::StatusOr<bool> ready = Await(lock, Clock::time_point::max());
      !ready.ok()) {
    if (lock.owns_lock()) UnlockAndWake(lock);
    return ready.status();
  }
  Slot* slot = queue_.front().release();
  queue_.erase(queue_.begin());
  consumer_waiting_ = false;
  UnlockAndWake(lock);
  slot->holders.store(slot->slices.size(), std::memory_order_relaxed);
  slot->ring = shared_from_this();
  return slot;
}

void Ring::Release(BatchSlice& slice) {
  Slot* slot = slice.slot;
  if (ForkGeneration() != slot->ring->fork_generation_) return;
  slice.staging->Release();
  if (slot->holders.fetch_sub(1, std::memory_order_acq_rel) > 1) return;
  const std::shared_ptr<Ring> ring = std::move(slot->ring);
  ring->Recycle(slot);
}

void Ring::Recycle(Slot* slot) {
  // A ring that grew keeps a few spares, as freeing device memory is slow.
  constexpr size_t kSpareSlots = 8;
  std::unique_ptr<Slot> owned(slot);
  Lock lock(mutex_, std::defer_lock);
  LockSoon(lock);
  const size_t others = free_.size() + queue_.size();
  if (stopped_ || others > options_.depth + kSpareSlots ||
      (others > 0 && budget_.ShouldFree(slot->most_bytes, others))) {
    --slot_count_;
    return;
  }
  free_.push_back(std::move(owned));
  UnlockAndWake(lock);
}

}  // namespace isofeed::internal
