#include "src/formats/webdataset/webdataset.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_join.h"
#include "src/formats/webdataset/sample_column.h"
#include "src/formats/webdataset/tar.h"
#include "src/formats/webdataset/webdataset_index.h"

namespace isofeed::internal {

namespace {

// The count of samples that are parts of an earlier one. No field has a slash.
constexpr char kSplitSamples[] = "/split";

struct SampleLayout {
  Schema schema;
  std::vector<SampleColumn> columns;
  uint64_t max_decompressed_bytes = 0;
};

class WebDatasetRecordFile final : public RecordFile {
 public:
  WebDatasetRecordFile(const FilePtr& file, SampleIndex index,
                       std::shared_ptr<const SampleLayout> layout)
      : RecordFile(file->name(), layout->schema, index.samples(), {file},
                   index.file()),
        file_(*file),
        index_(std::move(index)),
        layout_(std::move(layout)) {
    const std::vector<std::string>& fields = index_.fields();
    for (const SampleColumn& column : layout_->columns) {
      std::vector<size_t>& numbers = fields_.emplace_back();
      for (const SampleColumn::Field& field : column.fields)
        numbers.push_back(std::ranges::find(fields, field.name) -
                          fields.begin());
    }
  }

  absl::Status Read(uint64_t record, size_t row, RowSink& sink) const override {
    for (size_t feature = 0; feature < fields_.size(); ++feature) {
      if (!sink.wants(feature)) continue;
      if (const absl::Status status = Put(record, row, feature, sink);
          !status.ok())
        return AtRecord(status, file_, record, index_.OffsetOf(record));
    }
    return absl::OkStatus();
  }

  void Ranges(uint64_t record, const FeatureSet& features,
              ReadHints& hints) const override {
    for (size_t feature = 0; feature < fields_.size(); ++feature) {
      if (!features[feature]) continue;
      if (const Member member = Find(record, feature); member.field != nullptr)
        hints.Add(member.range);
    }
  }

  std::optional<ByteRange> PlaceOf(uint64_t record,
                                   size_t feature) const override {
    const SampleColumn& column = layout_->columns[feature];
    // Any other shape must be checked against the whole member.
    if (!column.is_plain || !column.rule.variable() || column.rule.unit() != 1)
      return std::nullopt;
    return Find(record, feature).range;
  }

  bool CopyLengths(size_t feature, uint64_t first,
                   absl::Span<uint32_t> out) const override {
    const SampleColumn& column = layout_->columns[feature];
    if (!column.is_plain) return false;
    for (uint32_t& length : out)
      length = Find(first++, feature).range.size / column.rule.unit();
    return true;
  }

 private:
  struct Member {
    // Null if the sample has none of the feature's fields.
    const SampleColumn::Field* field;
    ByteRange range;
  };

  Member Find(uint64_t record, size_t feature) const {
    for (size_t i = 0; i < fields_[feature].size(); ++i) {
      if (const auto range = index_.Find(record, fields_[feature][i]))
        return {&layout_->columns[feature].fields[i],
                {&file_, range->offset, range->size}};
    }
    return {nullptr, {&file_, 0, 0}};
  }

  absl::Status Put(uint64_t record, size_t row, size_t feature,
                   RowSink& sink) const {
    const SampleColumn& column = layout_->columns[feature];
    auto [field, range] = Find(record, feature);
    std::string_view bytes;
    if (column.is_key) {
      field = column.fields.data();
      ISOFEED_ASSIGN_OR_RETURN(bytes, ReadKey(record, sink.arena()));
    } else {
      if (field == nullptr) return column.rule.PutMissing(row, feature, sink);
      const std::byte* stored = nullptr;
      ISOFEED_RETURN_IF_ERROR(
          file_.View(range.offset, range.size, sink.arena(), stored));
      bytes = {reinterpret_cast<const char*>(stored), range.size};
    }
    return PutSampleField(column.rule, *field, bytes,
                          layout_->max_decompressed_bytes, row, feature, sink);
  }

  // Keys are rarely wanted, so the index does not spend memory on them.
  absl::StatusOr<std::string_view> ReadKey(uint64_t record,
                                           Arena& arena) const {
    Scanner scanner(file_);
    TarMember member;
    ISOFEED_ASSIGN_OR_RETURN(
        const bool found,
        TarReader(file_, scanner, index_.OffsetOf(record)).Next(member));
    const std::optional<SamplePath> path = SplitSamplePath(member.path);
    if (!found || !path.has_value())
      return Damaged("its header has changed; copy the file again");
    char* copy = arena.Array<char>(path->key.size()).data();
    return std::string_view(copy, path->key.copy(copy, path->key.size()));
  }

  const File& file_;
  SampleIndex index_;
  std::shared_ptr<const SampleLayout> layout_;
  // The numbers of each column's fields in this file's index. They may be ones
  // that no sample has.
  std::vector<std::vector<size_t>> fields_;
};

absl::StatusOr<SampleIndex> SampleIndexOf(const File& file,
                                          OpenContext& context) {
  ISOFEED_ASSIGN_OR_RETURN(
      Words words, context.store->Index(file, "webdataset", [&] {
        return SampleIndex::Build(file, context.progress());
      }));
  return SampleIndex(std::move(words));
}

absl::StatusOr<FileCounts> CountSamples(const FilePtr& file,
                                        OpenContext& context) {
  ISOFEED_ASSIGN_OR_RETURN(const SampleIndex index,
                           SampleIndexOf(*file, context));
  FileCounts counts = {index.samples()};
  bool all_whole = true;
  for (size_t i = 0; i < index.fields().size(); ++i) {
    counts.named[index.fields()[i]] = index.SamplesWith(i);
    all_whole &= index.SamplesWith(i) == index.samples();
  }
  if (all_whole) return counts;
  ISOFEED_ASSIGN_OR_RETURN(
      const Words split,
      context.store->Index(*file, "split-samples",
                           [&]() -> absl::StatusOr<IndexWords> {
                             ISOFEED_ASSIGN_OR_RETURN(const uint64_t count,
                                                      CountSplitSamples(*file));
                             return IndexWords{count};
                           }));
  if (split[0] > 0) counts.named[kSplitSamples] = split[0];
  return counts;
}

absl::StatusOr<RecordFileOpener> SettleSamples(const CountedFiles& files,
                                               OpenContext& context) {
  NamedCounts counts = files.named;
  uint64_t samples = 0;
  for (const SourcePart& part : files.parts) samples += part.records;
  if (const auto split = counts.extract(kSplitSamples)) {
    WarnOfSource(
        context,
        absl::StrCat(files.parts[0].name,
                     files.parts.size() > 1 ? " and the other archives" : "",
                     ": ", split.mapped(), " of ", samples,
                     " samples are parts of an earlier one with the same key, "
                     "as its files are "
                     "not adjacent (samples with each field: ",
                     absl::StrJoin(counts, ", ", absl::PairFormatter(" ")),
                     "); make the archive again with `tar --sort=name`"));
  }

  std::vector<FileFeature> wanted = context.options.features;
  if (wanted.empty()) {
    for (const auto& [field, count] : counts) wanted.push_back({.name = field});
    // A source needs a feature, even if it has no records.
    if (wanted.empty()) wanted.push_back({.name = "__key__"});
  }

  const auto layout = std::make_shared<SampleLayout>();
  layout->max_decompressed_bytes = context.options.io.max_decompressed_bytes;
  for (const FileFeature& feature : wanted) {
    absl::StatusOr<SampleColumn> column =
        ChooseSampleColumn(feature, counts, samples);
    if (!column.ok()) return At(column.status(), files.parts[0].name);
    const Feature& chosen = layout->schema.emplace_back(column->rule.feature());
    if (context.options.features.empty())
      context.found.options.features.push_back(
          {chosen.name, chosen.dtype, chosen.shape});
    layout->columns.push_back(*std::move(column));
  }
  return [layout,
          &context](const FilePtr& file) -> absl::StatusOr<RecordFilePtr> {
    ISOFEED_ASSIGN_OR_RETURN(SampleIndex index, SampleIndexOf(*file, context));
    return std::make_unique<const WebDatasetRecordFile>(file, std::move(index),
                                                        layout);
  };
}

}  // namespace

Format WebDatasetFormat() {
  return {
      .id = FileFormat::kWebDataset,
      .name = "webdataset",
      .options = kTakesFeatures | kTakesKey | kTakesDefault | kTakesNumberText,
      .sniff = [](std::string_view head,
                  std::string_view /*name*/) { return LooksLikeTar(head); },
      .count = CountSamples,
      .settle = SettleSamples};
}

}  // namespace isofeed::internal
