#include "src/formats/file_source.h"

#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <ctime>
#include <utility>

#include "src/base/clock.h"
#include "src/base/features.h"
#include "src/base/parallel_for.h"
#include "src/base/status.h"
#include "src/load/prefetch.h"
#include "src/rng/hash.h"

namespace isofeed::internal {

namespace {

int64_t BlocksReadByThread() {
  rusage usage = {};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_inblock;
}

int64_t MajorFaultsOfProcess() {
  rusage usage = {};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_majflt;
}

// The hardware takes over in a longer region.
void PrefetchRegion(MemoryRegion region) {
  constexpr size_t kMostBytes = 2048;
  PrefetchBytes(region.data(), std::min(region.size(), kMostBytes));
}

absl::Status CheckShardPresent(const FileShard& shard) {
  for (const FilePtr& file : shard.files())
    ISOFEED_RETURN_IF_ERROR(file->CheckPresent());
  return absl::OkStatus();
}

class FileSource final : public RecordSource {
 public:
  FileSource(Schema schema, Shards shards, std::vector<uint64_t> starts)
      : schema_(std::move(schema)),
        shards_(std::move(shards)),
        starts_(std::move(starts)) {}

  const Schema& schema() const override { return schema_; }
  uint64_t size() const override { return starts_.back(); }

  void Read(absl::Span<const uint64_t> records, RowSink& sink) const override {
    constexpr size_t kLead = 3;
    if (records.empty()) return;
    const absl::Span<Place> places = sink.arena().Array<Place>(records.size());
    const absl::Span<MemoryRegion> examined =
        sink.arena().Array<MemoryRegion>(records.size());
    for (size_t i = 0; i < records.size(); ++i) places[i] = Find(records[i]);
    // In a loop of their own, the cache misses in the indexes overlap.
    for (size_t i = 0; i < records.size(); ++i)
      examined[i] = places[i].shard->Examined(places[i].record);
    for (size_t i = 0; i < std::min(kLead, places.size()); ++i)
      PrefetchRegion(examined[i]);
    for (size_t row = 0; row < places.size(); ++row) {
      if (row + kLead < places.size()) PrefetchRegion(examined[row + kLead]);
      const Place& place = places[row];
      const absl::Status status = place.shard->Read(place.record, row, sink);
      if (!status.ok()) Fail(*place.shard, status, row, sink);
    }
    SpotCheck(places, sink);
  }

  absl::StatusOr<std::vector<SourcePart>> Parts() const override {
    std::vector<SourcePart> parts(shards_.size());
    ISOFEED_RETURN_IF_ERROR(ParallelFor(parts.size(), [&](size_t i) {
      parts[i] = {shards_[i]->name(), shards_[i]->size()};
      ISOFEED_ASSIGN_OR_RETURN(parts[i].fingerprint, shards_[i]->Fingerprint());
      return absl::OkStatus();
    }));
    return parts;
  }

  std::string Locate(uint64_t record) const override {
    const Place place = Find(record);
    return place.shard->Locate(place.record);
  }

  absl::Status CheckBorrowed() const override {
    const uint64_t faults = Mapping::Faults();
    if (faults == faults_checked_.load(std::memory_order_relaxed))
      return absl::OkStatus();
    for (const ShardPtr& shard : shards_) {
      for (const FilePtr& file : shard->files())
        ISOFEED_RETURN_IF_ERROR(file->CheckMapping());
    }
    faults_checked_ = faults;
    return absl::OkStatus();
  }

  bool wants_read_ahead() const override {
    return CoarseNow() >= next_read_ahead_.load(std::memory_order_relaxed);
  }

  // A hint costs more than a record that is in the page cache. So when a
  // batch's hints start no I/O, they pause for a multiple of what they cost.
  void ReadAhead(absl::Span<const uint64_t> records) const override {
    constexpr int64_t kPauseFactor = 200;
    constexpr int64_t kLongestPause = 1'000'000'000;
    if (records.empty()) return;
    const int64_t start = ClockNanoseconds(CLOCK_THREAD_CPUTIME_ID);
    const int64_t blocks = BlocksReadByThread();
    {
      ReadHints hints;
      for (const uint64_t record : records) {
        const Place place = Find(record);
        place.shard->Hint(place.record, hints);
      }
    }
    if (BlocksReadByThread() != blocks) return;
    // Some file systems count no blocks, but their misses show as faults.
    const int64_t faults = MajorFaultsOfProcess();
    if (major_faults_.exchange(faults) != faults) return;
    const int64_t cost = ClockNanoseconds(CLOCK_THREAD_CPUTIME_ID) - start;
    next_read_ahead_ =
        CoarseNow() + std::min(kLongestPause, kPauseFactor * cost);
  }

  std::optional<uint64_t> Stamp() const override {
    uint64_t stamp = 0;
    for (const ShardPtr& shard : shards_) {
      if (shard->files().empty()) return std::nullopt;
      for (const FilePtr& file : shard->files())
        stamp =
            Mix64(stamp + HashName(absl::StrCat(file->path(), " ", file->size(),
                                                " ", file->modified_ns(), " ",
                                                file->changed_ns())));
    }
    return stamp;
  }

  std::optional<std::vector<uint32_t>> Lengths(size_t feature) const override {
    std::vector<uint32_t> lengths;
    for (const ShardPtr& shard : shards_) {
      if (!shard->AppendLengths(feature, lengths)) return std::nullopt;
    }
    return lengths;
  }

  std::optional<std::vector<MemoryRegion>> Memory(
      size_t feature) const override {
    std::vector<MemoryRegion> memory;
    for (const ShardPtr& shard : shards_) {
      if (!shard->AppendMemory(feature, memory)) return std::nullopt;
    }
    return memory;
  }

 private:
  struct Place {
    const FileShard* shard;
    uint64_t record;
  };

  // A binary search with no branch to mispredict on shuffled records.
  Place Find(uint64_t record) const {
    size_t first = 0;
    for (size_t count = shards_.size(); count > 1; count -= count / 2) {
      first += static_cast<size_t>(starts_[first + count / 2] <= record) *
               (count / 2);
    }
    return {shards_[first].get(), record - starts_[first]};
  }

  // A file that is cut during a read looks damaged, but must not be masked.
  static void Fail(const FileShard& shard, const absl::Status& status,
                   size_t row, RowSink& sink) {
    const absl::Status present = CheckShardPresent(shard);
    sink.Fail(row, present.ok() ? status : present);
  }

  // A deleted file stays readable while it is open. Looking now and then tells
  // the user at once, and not when the job next resumes.
  void SpotCheck(absl::Span<const Place> places, RowSink& sink) const {
    constexpr int64_t kInterval = 20'000'000;
    const int64_t now = CoarseNow();
    if (now < next_spot_check_.load(std::memory_order_relaxed)) return;
    next_spot_check_ = now + kInterval;
    const size_t row = spot_checks_++ % places.size();
    const absl::Status present = CheckShardPresent(*places[row].shard);
    if (!present.ok()) sink.Fail(row, present);
  }

  Schema schema_;
  Shards shards_;
  // Each shard's first record, and then the total.
  std::vector<uint64_t> starts_;
  mutable std::atomic<int64_t> next_read_ahead_{0};
  mutable std::atomic<int64_t> major_faults_{MajorFaultsOfProcess()};
  mutable std::atomic<int64_t> next_spot_check_{0};
  mutable std::atomic<size_t> spot_checks_{0};
  mutable std::atomic<uint64_t> faults_checked_{0};
};

}  // namespace

absl::StatusOr<std::shared_ptr<const RecordSource>> JoinShards(
    Shards shards, FileIo::Access access) {
  const auto is_empty = [](const ShardPtr& shard) {
    return shard->size() == 0;
  };
  const auto with_records =
      std::find_if_not(shards.begin(), shards.end(), is_empty);
  const FileShard& model =
      with_records != shards.end() ? **with_records : *shards[0];
  Schema schema = model.schema();
  ISOFEED_RETURN_IF_ERROR(At(ValidateSchema(schema), model.name()));
  std::erase_if(shards, is_empty);

  std::vector<uint64_t> starts = {0};
  for (const ShardPtr& shard : shards) {
    if (shard->schema() != schema) {
      return Invalid(shard->name(), " holds {", ToString(shard->schema()),
                     "}, but ", shards[0]->name(), " holds {", ToString(schema),
                     "}; the files of a source must agree, so use a source for "
                     "each and zip them");
    }
    if (shard->size() > INT64_MAX - starts.back()) {
      return Invalid(shard->name(), ": its ", shard->size(),
                     " records take the total over 2^63");
    }
    starts.push_back(starts.back() + shard->size());
    if (access == FileIo::Access::kRead) continue;
    for (const FilePtr& file : shard->files()) file->Map();
  }
  return std::make_shared<const FileSource>(
      std::move(schema), std::move(shards), std::move(starts));
}

}  // namespace isofeed::internal
