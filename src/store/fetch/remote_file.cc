#include "src/store/fetch/remote_file.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "src/base/fork.h"
#include "src/base/parallel_for.h"
#include "src/base/status.h"
#include "src/store/fetch/sequential_reads.h"

namespace isofeed::internal {

namespace {

thread_local std::vector<RemoteNeed>* collected_needs = nullptr;
thread_local absl::Status* planned_reads_error = nullptr;

class FileThroughFetcher final : public ReadableFile {
 public:
  explicit FileThroughFetcher(RemoteObjectPtr object)
      : object_(std::move(object)) {}

  absl::Status ReadAt(uint64_t offset, size_t size, void* out) const override {
    // An empty read asks the server whether the file has changed, and one past
    // the end is the file system's to refuse.
    if (size == 0 || offset > object_->size || size > object_->size - offset) {
      NoteWaitForNetwork();
      return object_->file->ReadAt(offset, size, out);
    }
    // A huge read must not hold a second copy of itself in memory.
    constexpr uint64_t kMostAtOnce = 16 * kLargestRequestBytes;
    for (uint64_t done = 0; done < size; done += kMostAtOnce) {
      ISOFEED_RETURN_IF_ERROR(
          Read({offset + done,
                offset + std::min<uint64_t>(size, done + kMostAtOnce)},
               static_cast<std::byte*>(out) + done));
    }
    return absl::OkStatus();
  }

  // Only a transfer that a look-ahead holds is shared, because that one stays
  // in memory until its step is loaded in any case.
  std::shared_ptr<const std::byte> Share(uint64_t offset,
                                         size_t size) const override {
    if (planned_reads_error == nullptr || !planned_reads_error->ok())
      return nullptr;
    Fetcher& fetcher = Fetcher::Get();
    const TransferPtr transfer =
        fetcher.HoldAgain(*object_, {offset, offset + size});
    if (transfer == nullptr) return nullptr;
    planned_reads_error->Update(fetcher.Wait(*transfer));
    fetcher.Release({transfer});
    if (!planned_reads_error->ok()) return nullptr;
    return {transfer, transfer->bytes() + (offset - transfer->range().begin)};
  }

  void WillNeed(uint64_t offset, uint64_t size) const override {
    const OffsetRange range = {offset, std::min(offset + size, object_->size)};
    if (range.empty()) return;
    if (collected_needs != nullptr) {
      collected_needs->push_back({object_, range});
    } else if (planned_reads_error == nullptr) {
      Fetcher::Get().Guess(object_, range);
    }
  }

 private:
  // What costs hardly more to fetch than `range` alone, and is likely to be
  // read next: all of a small file, or the footer before a file's last bytes.
  OffsetRange WithLikelyNeighbours(OffsetRange range) const {
    constexpr uint64_t kSmallBytes = 64 << 10;
    if (object_->size <= kSmallBytes) return {0, object_->size};
    if (collected_needs != nullptr) {
      constexpr size_t kRecentNeeds = 4;
      const auto& needs = *collected_needs;
      for (size_t i = needs.size() - std::min(needs.size(), kRecentNeeds);
           i < needs.size(); ++i) {
        if (needs[i].object == object_ && needs[i].range.Holds(range.begin))
          return needs[i].range;
      }
    }
    if (range.end == object_->size)
      range.begin = std::min(range.begin, range.end - kSmallBytes);
    return range;
  }

  void GuessAhead(Fetcher& fetcher, OffsetRange read, bool missed) const {
    auto [range, request_bytes] = PerProcess<SequentialReads>().Note(
        object_->key, read, missed, fetcher.idle_budget() / 3);
    range.end = std::min(range.end, object_->size);
    for (; !range.empty(); range.begin += request_bytes) {
      fetcher.Guess(
          object_,
          {range.begin, std::min(range.end, range.begin + request_bytes)});
    }
  }

  absl::Status Read(OffsetRange range, std::byte* out) const {
    const bool planned = planned_reads_error != nullptr;
    Fetcher& fetcher = Fetcher::Get();
    std::vector<TransferPtr> held;
    const bool missed = fetcher.Hold(
        object_, range,
        [&] { return Fetcher::Widened{WithLikelyNeighbours(range)}; }, held);
    if (missed || !planned) GuessAhead(fetcher, range, missed);
    absl::Status status;
    for (const TransferPtr& transfer : held) {
      status = planned && !planned_reads_error->ok() && !transfer->done()
                   ? *planned_reads_error
                   : fetcher.Wait(*transfer);
      if (!status.ok()) break;
      const uint64_t begin = std::max(range.begin, transfer->range().begin);
      std::memcpy(out + (begin - range.begin),
                  transfer->bytes() + (begin - transfer->range().begin),
                  std::min(range.end, transfer->range().end) - begin);
    }
    fetcher.Release(held);
    if (absl::IsCancelled(status)) fetcher.DropGuesses();
    if (planned) planned_reads_error->Update(status);
    return status;
  }

  const RemoteObjectPtr object_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<ReadableFile>> OpenThroughFetcher(
    FileSystem& file_system, FileVersion version) {
  ISOFEED_RETURN_IF_ERROR(Fetcher::Get().settings_error());
  const FileStatus& status = version.status;
  const bool has_version = !status.tag.empty() || status.modified_ns != 0;
  static std::atomic<uint64_t> files_without_version = 0;
  RemoteObject object = {Stamp()
                             .With(version.path)
                             .With(status.tag)
                             .With(status.size)
                             .With(status.modified_ns)
                             .With(has_version ? 0 : ++files_without_version),
                         status.size, has_version, nullptr};
  object.file = file_system.Open(std::move(version));
  return std::make_unique<FileThroughFetcher>(
      std::make_shared<const RemoteObject>(std::move(object)));
}

NeedsScope::NeedsScope(std::vector<RemoteNeed>& needs) {
  collected_needs = &needs;
}

NeedsScope::~NeedsScope() { collected_needs = nullptr; }

bool NeedsScope::IsActive() { return collected_needs != nullptr; }

PlannedReadsScope::PlannedReadsScope(absl::Status& first_error)
    : outer_(std::exchange(planned_reads_error, &first_error)) {}

PlannedReadsScope::~PlannedReadsScope() { planned_reads_error = outer_; }

}  // namespace isofeed::internal
