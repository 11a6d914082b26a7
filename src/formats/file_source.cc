#include "src/formats/file_source.h"

#include <algorithm>
#include <atomic>
#include <string>
#include <utility>

#include "absl/types/span.h"
#include "src/base/features.h"
#include "src/base/status.h"
#include "src/formats/block_shard.h"
#include "src/formats/read_ahead_pace.h"
#include "src/formats/shard_list.h"
#include "src/load/prefetch.h"

namespace isofeed::internal {

namespace {

// The hardware takes over in a longer region.
void PrefetchRegion(MemoryRegion region) {
  constexpr size_t kMostBytes = 2048;
  PrefetchBytes(region.data(), std::min(region.size(), kMostBytes));
}

// Calls `check` on each file that a shard reads, until one fails.
absl::Status CheckFilesOf(const FileShard& shard,
                          absl::Status (File::*check)() const) {
  for (const FilePtr& file : shard.files())
    ISOFEED_RETURN_IF_ERROR((*file.*check)());
  return shard.index_file() == nullptr ? absl::OkStatus()
                                       : (*shard.index_file().*check)();
}

class FileSource final : public RecordSource,
                         public SourceIdentity,
                         public KnownLengths,
                         public StoredRecords {
 public:
  FileSource(SourceFiles files, std::shared_ptr<DerivedStore> store)
      : files_(std::move(files)),
        store_(std::move(store)),
        shards_(files_, store_) {}

  const Schema& schema() const override { return files_.schema; }
  uint64_t size() const override { return shards_.records(); }
  const SourceIdentity& identity() const override { return *this; }
  const KnownLengths* lengths() const override { return this; }
  const StoredRecords* stored() const override { return this; }

  void Read(absl::Span<const uint64_t> records, RowSink& sink) const override {
    if (Guarded([&] { return ReadRows(records, 0, sink); }).ok()) return;
    // A file or an index cannot be read. Which rows share a call depends on
    // timing, so the blame must not.
    sink.Forget(0, records.size());
    for (size_t row = 0; row < records.size(); ++row) {
      absl::Status status =
          Guarded([&] { return ReadRows(records.subspan(row, 1), row, sink); });
      if (!status.ok()) sink.Fail(row, std::move(status));
    }
  }

  std::optional<std::vector<MemoryRegion>> Memory(
      size_t feature) const override {
    std::vector<MemoryRegion> memory;
    const absl::Status status = Guarded([&] {
      for (size_t part = 0; part < shards_.size(); ++part) {
        if (!shards_[part].AppendMemory(feature, memory)) return Refused("");
      }
      return absl::OkStatus();
    });
    if (!status.ok()) return std::nullopt;
    return memory;
  }

  const std::vector<SourcePart>& parts() const override { return files_.parts; }

  absl::StatusOr<uint64_t> Fingerprint(size_t part) const override {
    if (!files_.fingerprints.empty()) return files_.fingerprints[part];
    return shards_[part].Fingerprint();
  }

  absl::StatusOr<Stamp> HashOfContent(size_t part) const override {
    return shards_[part].HashOfContent();
  }

  std::optional<uint64_t> VersionForFilterCache() const override {
    if (files_.version_for_filter_cache) return files_.version_for_filter_cache;
    Stamp all;
    for (const SourcePart& part : parts()) {
      if (!part.stamp.has_value()) return std::nullopt;
      all = all.With(*part.stamp);
    }
    return all.low;
  }

  bool CopyLengths(size_t feature, uint64_t first,
                   absl::Span<uint32_t> out) const override {
    while (!out.empty()) {
      const auto [shard, record] = shards_.Find(first);
      const auto own = out.subspan(0, shard->size() - record);
      if (!shard->CopyLengths(feature, record, own)) return false;
      out.remove_prefix(own.size());
      first += own.size();
    }
    return true;
  }

  std::optional<uint64_t> SumOfLengths(size_t feature, uint64_t first,
                                       uint64_t count) const override {
    const auto [shard, record] = shards_.Find(first);
    return shard->SumOfLengths(feature, record, count);
  }

  const std::shared_ptr<DerivedStore>& store() const override { return store_; }
  bool may_hold_bad_records() const override {
    return files_.may_hold_bad_records;
  }

  std::string Locate(uint64_t record) const override {
    const auto [shard, own] = shards_.Find(record);
    return shard->Locate(own);
  }

  std::pair<std::string, uint64_t> FileOf(uint64_t record) const override {
    const auto [shard, own] = shards_.Find(record);
    return shard->FileOf(own);
  }

  const std::vector<std::string>& classes() const override {
    return files_.classes;
  }

  bool reads_ranges(size_t feature) const override {
    return size() > 0 && shards_[0].PlaceOf(0, feature).has_value();
  }

  const std::byte* ReadRange(uint64_t record, size_t feature,
                             const CellRange& range,
                             Arena& arena) const override {
    const std::byte* bytes = nullptr;
    const absl::Status status = Guarded([&] {
      const auto [shard, own] = shards_.Find(record);
      const std::optional<ByteRange> cell = shard->PlaceOf(own, feature);
      if (!cell.has_value() || cell->size != range.cell_bytes ||
          range.offset > cell->size || range.size > cell->size - range.offset)
        return absl::OkStatus();
      return cell->file->View(cell->offset + range.offset, range.size, arena,
                              bytes);
    });
    return status.ok() ? bytes : nullptr;
  }

  void PrefetchIndexEntry(uint64_t record) const override {
    // The read itself will meet any fault again, and report it at its row.
    Guarded([&] {
      const auto [shard, own] = shards_.Find(record);
      shard->PrefetchIndexEntry(own);
      return absl::OkStatus();
    }).IgnoreError();
  }

  bool wants_read_ahead() const override { return pace_.due(); }

  void ReadAhead(absl::Span<const Piece> pieces,
                 const FeatureSet& features) const override {
    pace_.Run([&] {
      ReadHints hints;
      // The read itself will meet any fault again, and report it at its row.
      Guarded([&] {
        if (!pieces.empty() && HasBlocks(shards_.Find(pieces[0].record))) {
          std::vector<Place> places;
          for (const Piece& piece : pieces)
            places.push_back(shards_.Find(piece.record));
          HintBlocks(places, features, hints);
          return absl::OkStatus();
        }
        for (const Piece& piece : pieces) {
          const auto [shard, own] = shards_.Find(piece.record);
          if (piece.length == 0 ||
              !HintPart(*shard, own, piece, features, hints))
            shard->Ranges(own, features, hints);
        }
        return absl::OkStatus();
      }).IgnoreError();
    });
  }

  absl::Status ConfirmReads(bool thorough) const override {
    const uint64_t losses = Mapping::LookForChanges(thorough);
    if (losses == losses_checked_.load(std::memory_order_relaxed))
      return absl::OkStatus();
    for (size_t part = 0; part < shards_.size(); ++part) {
      if (const FileShard* shard = shards_.IfOpen(part))
        ISOFEED_RETURN_IF_ERROR(CheckFilesOf(*shard, &File::CheckMapping));
    }
    losses_checked_ = losses;
    return absl::OkStatus();
  }

 private:
  using Place = ShardList::Place;

  // The shards of a source are all of one kind.
  static bool HasBlocks(Place place) {
    return dynamic_cast<const BlockShard*>(place.shard) != nullptr;
  }

  // A record's own fault goes to its row. Any other is thrown.
  absl::Status ReadRows(absl::Span<const uint64_t> records, size_t first_row,
                        RowSink& sink) const {
    constexpr size_t kLead = 3;
    const absl::Span<Place> places = sink.arena().Array<Place>(records.size());
    const absl::Span<MemoryRegion> examined =
        sink.arena().Array<MemoryRegion>(records.size());
    for (size_t i = 0; i < records.size(); ++i)
      places[i] = shards_.Find(records[i]);
    if (!places.empty() && HasBlocks(places[0])) {
      ReadByBlocks(places, first_row, sink);
      return absl::OkStatus();
    }
    // In a loop of their own, the cache misses in the indexes overlap.
    for (size_t i = 0; i < records.size(); ++i)
      examined[i] = places[i].shard->Examined(places[i].record);

    for (size_t i = 0; i < std::min(kLead, places.size()); ++i)
      PrefetchRegion(examined[i]);
    for (size_t i = 0, run_end = 0; i < places.size(); ++i) {
      if (i + kLead < places.size()) PrefetchRegion(examined[i + kLead]);
      const auto [shard, record] = places[i];
      if (i >= run_end) {
        run_end = i + RunLength(places.subspan(i));
        if (run_end > i + 1 &&
            ReadAsBlock(places[i], run_end - i, first_row + i, sink)) {
          i = run_end - 1;
          continue;
        }
      }
      const absl::Status status = shard->Read(record, first_row + i, sink);
      if (!status.ok()) Fail(*shard, status, first_row + i, sink);
    }
    return absl::OkStatus();
  }

  // Names only the part of a record that a packed or unbatched row holds, or
  // returns false if the whole record will be read.
  bool HintPart(const FileShard& shard, uint64_t record, const Piece& piece,
                const FeatureSet& features, ReadHints& hints) const {
    for (size_t f = 0; f < features.size(); ++f) {
      if (!features[f]) continue;
      const std::optional<ByteRange> cell = shard.PlaceOf(record, f);
      if (!cell.has_value() || schema()[f].shape.empty()) return false;
      const uint64_t unit = ElementBytes(schema()[f]);
      const uint64_t skip = std::min(cell->size, piece.offset * unit);
      // The element after the part may be read too, as the label of its last.
      hints.Add({cell->file, cell->offset + skip,
                 std::min(cell->size - skip, (piece.length + 1) * unit)});
    }
    return true;
  }

  // How many of the first places are consecutive records of one file.
  static size_t RunLength(absl::Span<const Place> places) {
    size_t run = 1;
    while (run < places.size() &&
           places[run].record == places[0].record + run &&
           places[run].shard == places[0].shard)
      ++run;
    return run;
  }

  static bool ReadAsBlock(Place first, size_t count, size_t first_row,
                          RowSink& sink) {
    const std::vector<FilePtr>& files = first.shard->files();
    if (files.empty() || files[0]->data() != nullptr) return false;
    if (first.shard->ReadBlock(first.record, count, first_row, sink))
      return true;
    sink.Forget(first_row, count);
    return false;
  }

  // A file that changes during a read looks damaged, but must not be masked.
  static void Fail(const FileShard& shard, const absl::Status& status,
                   size_t row, RowSink& sink) {
    absl::Status unchanged;
    if (absl::IsDataLoss(status))
      unchanged = CheckFilesOf(shard, &File::CheckUnchanged);
    sink.Fail(row, unchanged.ok() ? status : unchanged);
  }

  SourceFiles files_;
  std::shared_ptr<DerivedStore> store_;
  ShardList shards_;
  mutable ReadAheadPace pace_;
  mutable std::atomic<uint64_t> losses_checked_ = 0;
};

}  // namespace

absl::StatusOr<RecordSourcePtr> MakeFileSource(
    SourceFiles files, std::shared_ptr<DerivedStore> store) {
  uint64_t records = 0;
  for (const SourcePart& part : files.parts) {
    if (part.records > INT64_MAX - records)
      return Invalid(part.name, ": its ", part.records,
                     " records take the total over 2^63");
    records += part.records;
  }
  return std::make_shared<const FileSource>(std::move(files), std::move(store));
}

}  // namespace isofeed::internal
