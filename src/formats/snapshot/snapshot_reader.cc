#include "src/formats/snapshot/snapshot_reader.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "src/base/features.h"
#include "src/base/parallel_for.h"
#include "src/base/status.h"
#include "src/formats/opening/check_options.h"
#include "src/formats/snapshot/snapshot_layout.h"

namespace isofeed::internal {
namespace {

struct StoredColumn {
  FilePtr values;
  // Empty for a fixed feature. The word kFirstOffset + i counts the elements
  // before record i.
  std::optional<Words> offsets;
  uint64_t unit_bytes;
};

constexpr uint64_t kFirstOffset = kArrayHeaderBytes / 8;

class SnapshotRecordFile final : public RecordFile {
 public:
  SnapshotRecordFile(std::string name, Schema schema, uint64_t records,
                     std::vector<FilePtr> files, FilePtr first_offsets,
                     std::vector<StoredColumn> columns)
      : RecordFile(std::move(name), std::move(schema), records,
                   std::move(files), std::move(first_offsets)),
        columns_(std::move(columns)) {}

  absl::Status Read(uint64_t record, size_t row, RowSink& sink) const override {
    for (size_t feature = 0; feature < columns_.size(); ++feature) {
      if (sink.wants(feature))
        ISOFEED_RETURN_IF_ERROR(
            PutRange(RangeOf(record, feature), row, feature, sink));
    }
    return absl::OkStatus();
  }

  bool ReadBlock(uint64_t first_record, size_t count, size_t first_row,
                 RowSink& sink) const override {
    for (size_t feature = 0; feature < columns_.size(); ++feature) {
      if (!sink.wants(feature)) continue;
      const StoredColumn& column = columns_[feature];
      const IndexWords offsets =
          column.offsets
              ? column.offsets->Range(kFirstOffset + first_record, count + 1)
              : IndexWords();
      if (!PutBlock(count, first_row, feature, sink, [&](size_t i) {
            return column.offsets ? Between(column, offsets[i], offsets[i + 1])
                                  : RangeOf(first_record + i, feature);
          }))
        return false;
    }
    return true;
  }

  void Ranges(uint64_t record, const FeatureSet& features,
              ReadHints& hints) const override {
    for (size_t feature = 0; feature < columns_.size(); ++feature) {
      if (features[feature]) hints.Add(RangeOf(record, feature));
    }
  }

  std::optional<ByteRange> PlaceOf(uint64_t record,
                                   size_t feature) const override {
    return RangeOf(record, feature);
  }

  void PrefetchIndexEntry(uint64_t record) const override {
    for (const StoredColumn& column : columns_) {
      if (column.offsets)
        column.offsets->file()->Prefetch(8 * (kFirstOffset + record));
    }
  }

  bool CopyLengths(size_t feature, uint64_t first,
                   absl::Span<uint32_t> out) const override {
    if (!columns_[feature].offsets) return false;
    columns_[feature].offsets->Differences(
        kFirstOffset + first, out,
        [](uint64_t start, uint64_t end) { return end - start; });
    return true;
  }

  std::optional<uint64_t> SumOfLengths(size_t feature, uint64_t first,
                                       uint64_t count) const override {
    const std::optional<Words>& offsets = columns_[feature].offsets;
    if (!offsets) return std::nullopt;
    return (*offsets)[kFirstOffset + first + count] -
           (*offsets)[kFirstOffset + first];
  }

  bool AppendMemory(size_t feature,
                    std::vector<MemoryRegion>& memory) const override {
    const File& file = *columns_[feature].values;
    if (columns_[feature].offsets || file.data() == nullptr ||
        !file.CheckLent(0, file.size()).ok())
      return false;
    memory.emplace_back(file.data() + kArrayHeaderBytes,
                        file.size() - kArrayHeaderBytes);
    return true;
  }

 private:
  static ByteRange Between(const StoredColumn& column, uint64_t start,
                           uint64_t end) {
    return {column.values.get(), kArrayHeaderBytes + start * column.unit_bytes,
            (end - start) * column.unit_bytes};
  }

  ByteRange RangeOf(uint64_t record, size_t feature) const {
    const StoredColumn& column = columns_[feature];
    if (!column.offsets) return Between(column, record, record + 1);
    const auto [start, end] = column.offsets->Several<2>(kFirstOffset + record);
    return Between(column, start, end);
  }

  std::vector<StoredColumn> columns_;
};

// What a source keeps of its snapshots, to open each part on its first use.
struct SnapshotParts {
  struct Part {
    std::string folder;
    proto::SnapshotPart note;
    std::vector<FileVersion> versions;
  };

  absl::StatusOr<RecordFilePtr> Open(size_t index) const {
    const Part& part = parts[index];
    ISOFEED_ASSIGN_OR_RETURN(const std::vector<FilePtr> arrays,
                             OpenPartFiles(part.versions, part.note));
    std::vector<StoredColumn> all;
    auto next = arrays.begin();
    for (const Feature& feature : stored) {
      all.push_back({*next++, std::nullopt, UnitBytes(feature)});
      if (feature.is_variable()) all.back().offsets = Words(*next++);
    }
    std::vector<StoredColumn> columns;
    std::vector<FilePtr> files;
    FilePtr first_offsets;
    for (const size_t feature : chosen) {
      const StoredColumn& column = columns.emplace_back(all[feature]);
      files.push_back(column.values);
      if (column.offsets)
        (first_offsets == nullptr ? first_offsets : files.emplace_back()) =
            column.offsets->file();
    }
    return std::make_unique<const SnapshotRecordFile>(
        part.folder, schema, part.note.records(), std::move(files),
        std::move(first_offsets), std::move(columns));
  }

  absl::Status Choose(const std::vector<FileFeature>& wanted) {
    ISOFEED_RETURN_IF_ERROR(ValidateSchema(stored));
    std::vector<std::string> keys;
    keys.reserve(wanted.size());
    for (const FileFeature& feature : wanted) keys.push_back(KeyOf(feature));
    ISOFEED_ASSIGN_OR_RETURN(chosen, FindFeatures(stored, keys));
    schema = Subschema(stored, chosen);
    for (size_t i = 0; i < wanted.size(); ++i) {
      if (wanted[i].dtype.has_value() && (wanted[i].dtype != schema[i].dtype ||
                                          wanted[i].shape != schema[i].shape))
        return Invalid("holds {", ToString({schema[i]}),
                       "}; leave out the dtype and the shape, and convert with "
                       "a cast or a map");
      schema[i].name = wanted[i].name;
    }
    return ValidateSchema(schema);
  }

  Schema stored;
  // The source's features, and where each stands in `stored`.
  Schema schema;
  std::vector<size_t> chosen;
  std::vector<Part> parts;
};

absl::Status AddParts(const std::string& snapshot,
                      const proto::SnapshotManifest& manifest,
                      std::vector<SnapshotParts::Part>& parts) {
  const size_t first = parts.size();
  for (const proto::SnapshotPart& part : manifest.parts()) {
    if (part.records() > 0)
      parts.push_back({FolderOfPart(snapshot, part), part, {}});
  }
  // A part that is missing must show now, and not in the midst of an epoch.
  return ParallelFor(parts.size() - first, [&](size_t i) {
    ISOFEED_ASSIGN_OR_RETURN(
        parts[first + i].versions,
        FindPartFiles(snapshot, manifest.columns(), parts[first + i].note));
    return absl::OkStatus();
  });
}

}  // namespace

Format SnapshotFormat() {
  return {.id = FileFormat::kSnapshot,
          .name = "snapshot",
          .options = kTakesFeatures | kTakesKey};
}

absl::StatusOr<std::vector<FoundPath>> FindSnapshots(
    const std::vector<std::string>& patterns, const std::string& root,
    bool required) {
  std::vector<FoundPath> snapshots;
  for (const std::string& name : patterns) {
    const std::string path = JoinPath(root, name);
    const std::string marker = JoinPath(path, kSnapshotMarker);
    if (!name.empty() && FileSystemOf(marker).Stat(marker).ok()) {
      snapshots.push_back({path, name, ""});
    } else if (required || !snapshots.empty()) {
      ISOFEED_RETURN_IF_ERROR(StatusOfFile(path, name).status());
      return Invalid(name, ": is not a snapshot, as it lacks the file ",
                     kSnapshotMarker,
                     "; give each snapshot's own folder, and nothing else");
    } else {
      break;
    }
  }
  return snapshots;
}

absl::StatusOr<SourceFiles> OpenSnapshots(
    const std::vector<FoundPath>& snapshots, OpenContext& context) {
  ISOFEED_RETURN_IF_ERROR(At(
      CheckOptionsApply(context.options, SnapshotFormat()), snapshots[0].name));
  const auto opened = std::make_shared<SnapshotParts>();
  for (const auto& [path, name, subfolder] : snapshots) {
    const absl::StatusOr<proto::SnapshotManifest> manifest = ReadManifest(path);
    if (absl::IsNotFound(manifest.status()))
      return Refused(name, ": this snapshot is not finished, as it has no ",
                     kSnapshotManifest,
                     "; prepare the pipeline that makes it, which goes on "
                     "where it stopped");
    ISOFEED_RETURN_IF_ERROR(manifest.status());
    const Schema stored = SchemaOf(manifest->columns());
    if (!opened->stored.empty() && stored != opened->stored)
      return Invalid(name, " holds {", ToString(stored), "}, but ",
                     snapshots[0].name, " holds {", ToString(opened->stored),
                     "}; use a source for each");
    opened->stored = stored;
    ISOFEED_RETURN_IF_ERROR(AddParts(path, *manifest, opened->parts));
  }
  ISOFEED_RETURN_IF_ERROR(
      At(opened->Choose(context.options.features), snapshots[0].name));
  SourceFiles source = {
      .schema = opened->schema,
      .open = [opened](size_t part) { return opened->Open(part); },
      .may_hold_bad_records = false};
  for (const auto& [folder, note, versions] : opened->parts) {
    const uint64_t bytes = std::accumulate(
        note.value_bytes().begin(), note.value_bytes().end(), uint64_t{0});
    source.parts.push_back(
        {folder, note.records(), bytes,
         Stamp().With(note.checksum()).With(note.records())});
    source.fingerprints.push_back(note.checksum());
  }
  context.found.format = FileFormat::kSnapshot;
  context.found.files = source.parts.size();
  return source;
}

}  // namespace isofeed::internal
