#include "src/formats/reading/file_source.h"

#include <algorithm>
#include <atomic>
#include <string>
#include <utility>

#include "absl/types/span.h"
#include "src/base/features.h"
#include "src/base/status.h"
#include "src/formats/common/block_record_file.h"
#include "src/formats/reading/read_ahead_pace.h"
#include "src/formats/reading/record_file_list.h"
#include "src/load/prefetch.h"

namespace isofeed::internal {

namespace {

// The hardware takes over in a longer region.
void PrefetchRegion(MemoryRegion region) {
  constexpr size_t kMostBytes = 2048;
  PrefetchBytes(region.data(), std::min(region.size(), kMostBytes));
}

// Calls `check` on each file that a record file reads, until one fails.
absl::Status CheckFilesOf(const RecordFile& record_file,
                          absl::Status (File::*check)() const) {
  for (const FilePtr& file : record_file.files())
    ISOFEED_RETURN_IF_ERROR((*file.*check)());
  return record_file.index_file() == nullptr
             ? absl::OkStatus()
             : (*record_file.index_file().*check)();
}

class FileSource final : public RecordSource,
                         public SourceIdentity,
                         public KnownLengths,
                         public StoredRecords {
 public:
  FileSource(SourceFiles files, std::shared_ptr<DerivedStore> store)
      : files_(std::move(files)),
        store_(std::move(store)),
        record_files_(files_, store_) {}

  const Schema& schema() const override { return files_.schema; }
  uint64_t size() const override { return record_files_.records(); }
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
      for (size_t part = 0; part < record_files_.size(); ++part) {
        if (!record_files_[part].AppendMemory(feature, memory))
          return Refused("");
      }
      return absl::OkStatus();
    });
    if (!status.ok()) return std::nullopt;
    return memory;
  }

  const std::vector<SourcePart>& parts() const override { return files_.parts; }

  absl::StatusOr<uint64_t> Fingerprint(size_t part) const override {
    if (!files_.fingerprints.empty()) return files_.fingerprints[part];
    return record_files_[part].Fingerprint();
  }

  absl::StatusOr<Stamp> HashOfContent(size_t part) const override {
    return record_files_[part].HashOfContent();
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
      const auto [record_file, record] = record_files_.Find(first);
      const auto own = out.subspan(0, record_file->size() - record);
      if (!record_file->CopyLengths(feature, record, own)) return false;
      out.remove_prefix(own.size());
      first += own.size();
    }
    return true;
  }

  std::optional<uint64_t> SumOfLengths(size_t feature, uint64_t first,
                                       uint64_t count) const override {
    const auto [record_file, record] = record_files_.Find(first);
    return record_file->SumOfLengths(feature, record, count);
  }

  const std::shared_ptr<DerivedStore>& store() const override { return store_; }
  bool may_hold_bad_records() const override {
    return files_.may_hold_bad_records;
  }

  std::string Locate(uint64_t record) const override {
    const auto [record_file, own] = record_files_.Find(record);
    return record_file->Locate(own);
  }

  std::pair<std::string, uint64_t> FileOf(uint64_t record) const override {
    const auto [record_file, own] = record_files_.Find(record);
    return record_file->FileOf(own);
  }

  const std::vector<std::string>& classes() const override {
    return files_.classes;
  }

  bool reads_ranges(size_t feature) const override {
    return size() > 0 && record_files_[0].PlaceOf(0, feature).has_value();
  }

  const std::byte* ReadRange(uint64_t record, size_t feature,
                             const CellRange& range,
                             Arena& arena) const override {
    const std::byte* bytes = nullptr;
    const absl::Status status = Guarded([&] {
      const auto [record_file, own] = record_files_.Find(record);
      const std::optional<ByteRange> cell = record_file->PlaceOf(own, feature);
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
      const auto [record_file, own] = record_files_.Find(record);
      record_file->PrefetchIndexEntry(own);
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
        if (!pieces.empty() &&
            HasBlocks(record_files_.Find(pieces[0].record))) {
          std::vector<Place> places;
          for (const Piece& piece : pieces)
            places.push_back(record_files_.Find(piece.record));
          HintBlocks(places, features, hints);
          return absl::OkStatus();
        }
        for (const Piece& piece : pieces) {
          const auto [record_file, own] = record_files_.Find(piece.record);
          if (piece.length == 0 ||
              !HintPart(*record_file, own, piece, features, hints))
            record_file->Ranges(own, features, hints);
        }
        return absl::OkStatus();
      }).IgnoreError();
    });
  }

  absl::Status ConfirmReads(bool thorough) const override {
    const uint64_t losses = Mapping::LookForChanges(thorough);
    if (losses == losses_checked_.load(std::memory_order_relaxed))
      return absl::OkStatus();
    for (size_t part = 0; part < record_files_.size(); ++part) {
      if (const RecordFile* record_file = record_files_.IfOpen(part))
        ISOFEED_RETURN_IF_ERROR(
            CheckFilesOf(*record_file, &File::CheckMapping));
    }
    losses_checked_ = losses;
    return absl::OkStatus();
  }

 private:
  using Place = RecordFileList::Place;

  // The record files of a source are all of one kind.
  static bool HasBlocks(Place place) {
    return dynamic_cast<const BlockRecordFile*>(place.record_file) != nullptr;
  }

  // A record's own fault goes to its row. Any other is thrown.
  absl::Status ReadRows(absl::Span<const uint64_t> records, size_t first_row,
                        RowSink& sink) const {
    constexpr size_t kLead = 3;
    const absl::Span<Place> places = sink.arena().Array<Place>(records.size());
    const absl::Span<MemoryRegion> examined =
        sink.arena().Array<MemoryRegion>(records.size());
    for (size_t i = 0; i < records.size(); ++i)
      places[i] = record_files_.Find(records[i]);
    if (!places.empty() && HasBlocks(places[0])) {
      ReadByBlocks(places, first_row, sink);
      return absl::OkStatus();
    }
    // In a loop of their own, the cache misses in the indexes overlap.
    for (size_t i = 0; i < records.size(); ++i)
      examined[i] = places[i].record_file->Examined(places[i].record);

    for (size_t i = 0; i < std::min(kLead, places.size()); ++i)
      PrefetchRegion(examined[i]);
    for (size_t i = 0, run_end = 0; i < places.size(); ++i) {
      if (i + kLead < places.size()) PrefetchRegion(examined[i + kLead]);
      const auto [record_file, record] = places[i];
      if (i >= run_end) {
        run_end = i + RunLength(places.subspan(i));
        if (run_end > i + 1 &&
            ReadAsBlock(places[i], run_end - i, first_row + i, sink)) {
          i = run_end - 1;
          continue;
        }
      }
      const absl::Status status =
          record_file->Read(record, first_row + i, sink);
      if (!status.ok()) Fail(*record_file, status, first_row + i, sink);
    }
    return absl::OkStatus();
  }

  // Names only the part of a record that a packed or unbatched row holds, or
  // returns false if the whole record will be read.
  bool HintPart(const RecordFile& record_file, uint64_t record,
                const Piece& piece, const FeatureSet& features,
                ReadHints& hints) const {
    for (size_t f = 0; f < features.size(); ++f) {
      if (!features[f]) continue;
      const std::optional<ByteRange> cell = record_file.PlaceOf(record, f);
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
           places[run].record_file == places[0].record_file)
      ++run;
    return run;
  }

  static bool ReadAsBlock(Place first, size_t count, size_t first_row,
                          RowSink& sink) {
    const std::vector<FilePtr>& files = first.record_file->files();
    if (files.empty() || files[0]->data() != nullptr) return false;
    if (first.record_file->ReadBlock(first.record, count, first_row, sink))
      return true;
    sink.Forget(first_row, count);
    return false;
  }

  // A file that changes during a read looks damaged, but must not be masked.
  static void Fail(const RecordFile& record_file, const absl::Status& status,
                   size_t row, RowSink& sink) {
    absl::Status unchanged;
    if (absl::IsDataLoss(status))
      unchanged = CheckFilesOf(record_file, &File::CheckUnchanged);
    sink.Fail(row, unchanged.ok() ? status : unchanged);
  }

  SourceFiles files_;
  std::shared_ptr<DerivedStore> store_;
  RecordFileList record_files_;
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
