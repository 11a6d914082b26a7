#include "src/store/fetch/fetcher.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <optional>

#include "src/base/fork.h"
#include "src/base/interrupt.h"
#include "src/base/parallel_for.h"
#include "src/base/plain_threads.h"
#include "src/base/status.h"

namespace isofeed::internal {

namespace {

// What a transfer counts against the memory budget, with its bookkeeping.
uint64_t MemoryOf(const Transfer& transfer) {
  return transfer.range().size() + 512;
}

}  // namespace

Fetcher& Fetcher::Get() { return PerProcess<Fetcher>(); }

Fetcher::Fetcher() {
  const absl::StatusOr<FetchSettings> settings = FetchSettingsFromEnvironment();
  settings_error_ = settings.status();
  Reset(settings.value_or(FetchSettings()));
}

void Fetcher::Reset(FetchSettings settings) {
  WaitUntilIdle();
  const Lock lock(mutex_);
  while (!idle_.empty()) Drop(*idle_.front());
  settings_ = std::move(settings);
  disk_ =
      settings_.disk_bytes == 0
          ? nullptr
          : std::make_unique<DiskCache>(settings_.folder, settings_.disk_bytes);
}

void Fetcher::WaitUntilIdle() {
  Lock lock(mutex_);
  no_threads_.wait(lock, [&] { return threads_ == 0; });
}

// A request must not be under way while the network libraries shut down.
void Fetcher::StopAtExit() {
  exiting_ = true;
  Lock lock(mutex_);
  no_threads_.wait_for(lock, std::chrono::seconds(1),
                       [&] { return threads_ == 0; });
}

// New transfers start out idle.
void Fetcher::Enqueue(const RemoteObjectPtr& object, OffsetRange range,
                      int64_t needed_ns) {
  while (!range.empty()) {
    const uint64_t end =
        std::min({range.end, range.begin + kLargestRequestBytes,
                  (range.begin / kCacheRegionBytes + 1) * kCacheRegionBytes});
    const TransferPtr& transfer =
        queue_.emplace_back(std::make_shared<Transfer>(
            object, OffsetRange{range.begin, end}, needed_ns));
    transfers_[{object->key, end}] = transfer;
    transfer->idle_place_ = idle_.insert(idle_.end(), transfer.get());
    idle_bytes_ += MemoryOf(*transfer);
    range.begin = end;
  }
}

bool Fetcher::Cover(const RemoteObjectPtr& object, OffsetRange range,
                    absl::FunctionRef<Widened()> widen,
                    std::vector<TransferPtr>& held) {
  std::optional<Widened> wide;
  for (uint64_t at = range.begin; at < range.end;) {
    const auto next = transfers_.upper_bound({object->key, at});
    const bool has_next =
        next != transfers_.end() && next->first.first == object->key;
    if (has_next && next->second->range_.Holds(at)) {
      Transfer& transfer = *held.emplace_back(next->second);
      if (transfer.holders_++ == 0) {
        idle_.erase(transfer.idle_place_);
        idle_bytes_ -= MemoryOf(transfer);
      }
      at = transfer.range_.end;
      continue;
    }
    if (!wide.has_value()) wide = widen();
    OffsetRange hole = {
        std::min(at, wide->range.begin),
        std::max(range.end, std::min(wide->range.end, object->size))};
    if (has_next) hole.end = std::min(hole.end, next->second->range_.begin);
    if (next != transfers_.begin() &&
        std::prev(next)->first.first == object->key)
      hole.begin = std::max(hole.begin, std::prev(next)->first.second);
    Enqueue(object, hole, wide->needed_ns);
  }
  return wide.has_value();
}

bool Fetcher::Hold(const RemoteObjectPtr& object, OffsetRange range,
                   absl::FunctionRef<Widened()> widen,
                   std::vector<TransferPtr>& held) {
  Lock lock(mutex_);
  const bool missed = Cover(object, range, widen, held);
  UnlockAndStartThreads(lock);
  return missed;
}

TransferPtr Fetcher::HoldAgain(const RemoteObject& object, OffsetRange range) {
  const Lock lock(mutex_);
  const auto found = transfers_.upper_bound({object.key, range.begin});
  if (found == transfers_.end() || found->first.first != object.key)
    return nullptr;
  Transfer& transfer = *found->second;
  if (transfer.holders_ == 0 || !transfer.range_.Holds(range.begin) ||
      range.end > transfer.range_.end)
    return nullptr;
  ++transfer.holders_;
  return found->second;
}

void Fetcher::Guess(const RemoteObjectPtr& object, OffsetRange range) {
  range.end = std::min({range.end, object->size, range.begin + idle_budget()});
  std::vector<TransferPtr> held;
  Lock lock(mutex_);
  Cover(
      object, range, [&] { return Widened{range}; }, held);
  for (const TransferPtr& transfer : held) transfer->is_guess_ = true;
  LetGo(held);
  UnlockAndStartThreads(lock);
}

void Fetcher::Release(const std::vector<TransferPtr>& held) {
  const Lock lock(mutex_);
  LetGo(held);
}

void Fetcher::LetGo(const std::vector<TransferPtr>& held) {
  for (const TransferPtr& transfer : held) {
    if (--transfer->holders_ > 0 || transfer->dropped_) continue;
    transfer->idle_place_ = idle_.insert(idle_.end(), transfer.get());
    idle_bytes_ += MemoryOf(*transfer);
    if (!transfer->done_ && !transfer->is_guess_) Drop(*transfer);
  }
  while (idle_bytes_ > idle_budget()) Drop(*idle_.front());
}

void Fetcher::Drop(Transfer& transfer) {
  if (transfer.dropped_.exchange(true)) return;
  if (transfer.holders_ == 0) {
    idle_.erase(transfer.idle_place_);
    idle_bytes_ -= MemoryOf(transfer);
  }
  // This may destroy the transfer.
  transfers_.erase({transfer.object_->key, transfer.range_.end});
}

void Fetcher::DropGuesses() {
  const Lock lock(mutex_);
  for (auto next = idle_.begin(); next != idle_.end();) {
    if (Transfer& transfer = **next++; !transfer.done_) Drop(transfer);
  }
}

absl::Status Fetcher::Wait(Transfer& transfer) {
  if (!transfer.done_) NoteWaitForNetwork();
  while (!transfer.done_) {
    if (absl::Status interrupt = CheckInterrupt(); !interrupt.ok())
      return interrupt;
    Lock lock(mutex_);
    transfer.finished_.wait_for(lock, std::chrono::milliseconds(20),
                                [&] { return transfer.done_.load(); });
  }
  return transfer.status_;
}

bool Fetcher::HasBacklog() const {
  const Lock lock(mutex_);
  return queue_.size() >= settings_.requests;
}

void Fetcher::Finish(Transfer& transfer, absl::Status status) {
  if (!status.ok()) Drop(transfer);
  transfer.status_ = std::move(status);
  transfer.done_ = true;
  transfer.finished_.notify_all();
}

void Fetcher::UnlockAndStartThreads(Lock& lock) {
  // Handlers run last in, first out, and the libraries' own are in by now.
  [[maybe_unused]] static const int registered =
      std::atexit([] { Get().StopAtExit(); });
  const uint64_t wanted =
      std::min(settings_.requests, busy_threads_ + queue_.size());
  const uint64_t added = wanted - std::min(wanted, threads_);
  threads_ += added;
  lock.unlock();
  for (uint64_t i = 0; i < added; ++i) {
    const absl::Status started = Guarded([&] {
      RunOnPlainThread([this] { Serve(); });
      return absl::OkStatus();
    });
    if (started.ok()) continue;
    lock.lock();
    if (--threads_ == 0) {
      for (const TransferPtr& transfer : std::exchange(queue_, {}))
        Finish(*transfer,
               Refused("cannot start a thread to fetch remote data: ",
                       started.message(), "; raise the limit of processes"));
    }
    lock.unlock();
  }
}

void Fetcher::Serve() {
  Lock lock(mutex_);
  while (!queue_.empty()) {
    TransferPtr transfer = std::move(queue_.front());
    queue_.pop_front();
    ++busy_threads_;
    lock.unlock();
    if (!transfer->dropped_) Carry(*transfer);
    transfer = nullptr;
    lock.lock();
    --busy_threads_;
  }
  if (--threads_ == 0) no_threads_.notify_all();
}

void Fetcher::Carry(Transfer& transfer) {
  const InterruptScope scope([&] { return transfer.dropped_ || exiting_; });
  const RemoteObject& object = *transfer.object_;
  DiskCache* const disk = object.may_be_stored ? disk_.get() : nullptr;
  DiskCache::Request rest = {object.key, transfer.range_, nullptr,
                             transfer.needed_ns_};
  DiskCache::Claim claim;
  const absl::Status status = Guarded([&]() -> absl::Status {
    ISOFEED_RETURN_IF_ERROR(CheckInterrupt());
    transfer.bytes_ = NewTransferMemory(rest.range.size());
    rest.bytes = transfer.bytes_.get();
    if (disk != nullptr) claim = disk->ReadOrClaim(rest);
    if (rest.range.empty()) return absl::OkStatus();
    return object.file->ReadAt(rest.range.begin, rest.range.size(), rest.bytes);
  });
  {
    const Lock lock(mutex_);
    Finish(transfer, status);
  }
  // Readers do not wait for the disk.
  if (!status.ok() || disk == nullptr || rest.range.empty()) return;
  Guarded([&] {
    disk->Commit(rest, std::move(claim));
    return absl::OkStatus();
  }).IgnoreError();
}

}  // namespace isofeed::internal
