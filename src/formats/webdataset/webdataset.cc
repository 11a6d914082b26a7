#include "src/formats/webdataset/webdataset.h"

#include <algorithm>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "src/base/features.h"
#include "src/formats/arrays/npy.h"
#include "src/formats/cell_rule.h"
#include "src/formats/webdataset/tar.h"
#include "src/formats/webdataset/webdataset_index.h"
#include "src/store/bytes.h"
#include "src/store/inflate.h"

namespace isofeed::internal {

namespace {

// How one feature is read from samples.
struct SampleColumn {
  enum class Decoding { kBytes, kInteger, kNpy, kKey };

  CellRule rule;
  std::string field;
  Decoding decoding = Decoding::kBytes;
  bool gzipped = false;
};

struct SampleLayout {
  Schema schema;
  std::vector<SampleColumn> columns;
  uint64_t max_decompressed_bytes = 0;
};

using Decoding = SampleColumn::Decoding;

absl::Status PutClass(const CellRule& rule, std::string_view text, size_t row,
                      size_t feature, RowSink& sink) {
  int64_t value = 0;
  if (!absl::SimpleAtoi({text.data(), text.size()}, &value)) {
    return Damaged("feature \"", rule.feature().name, "\" is ",
                   QuoteBytes(text),
                   ", not an integer; to read it as text, give it the dtype "
                   "UINT8 and the shape -1");
  }
  if (!rule.Fits(rule.width())) return rule.Misfit(1, "value");
  return rule.StoreInteger(value, sink.Allocate(row, feature, rule.width()))
             ? absl::OkStatus()
             : rule.OutOfRange(value);
}

// The values of a .npy file that holds an array of the feature's kind.
absl::StatusOr<std::string_view> NpyValues(const CellRule& rule,
                                           std::string_view bytes,
                                           const std::string& field) {
  const FilePtr file = File::FromBytes(field, bytes);
  const absl::StatusOr<NpyArray> array =
      ReadNpyArray(file, 0, bytes.size(), field);
  if (!array.ok()) return Damaged(array.status().message());
  const ArrayColumn& column = array->columns[0];
  const Feature& wanted = rule.feature();
  const bool row_major =
      column.axes.empty() || column.axes.back().stride <= column.stride;
  if (!column.feature.name.empty() || column.feature.dtype != wanted.dtype ||
      column.big_endian || !row_major ||
      (wanted.shape.size() > 1 &&
       !std::equal(wanted.shape.begin() + 1, wanted.shape.end(),
                   column.feature.shape.begin(), column.feature.shape.end()))) {
    return Damaged(
        "feature \"", ToString({wanted}), "\" cannot hold ", array->records,
        " rows of {",
        ToString({{field, column.feature.dtype, column.feature.shape}}),
        "}; give the array's dtype and shape, and save it little-endian in C "
        "order");
  }
  return bytes.substr(column.offset);
}

class WebDatasetShard final : public FileShard {
 public:
  WebDatasetShard(const FilePtr& file, SampleIndex index,
                  std::shared_ptr<const SampleLayout> layout)
      : FileShard(file->name(), layout->schema, index.samples(), {file},
                  index.file()),
        file_(*file),
        index_(std::move(index)),
        layout_(std::move(layout)) {
    const std::vector<std::string>& fields = index_.fields();
    for (const SampleColumn& column : layout_->columns)
      fields_.push_back(std::find(fields.begin(), fields.end(), column.field) -
                        fields.begin());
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
      if (const auto range = index_.Find(record, fields_[feature]))
        hints.Add({&file_, range->offset, range->size});
    }
  }

  std::optional<ByteRange> PlaceOf(uint64_t record,
                                   size_t feature) const override {
    const SampleColumn& column = layout_->columns[feature];
    // Any other shape must be checked against the whole member.
    if (!IsPlain(column) || !column.rule.variable() || column.rule.unit() != 1)
      return std::nullopt;
    const auto range =
        index_.Find(record, fields_[feature]).value_or(SampleIndex::Range{});
    return ByteRange{&file_, range.offset, range.size};
  }

  bool CopyLengths(size_t feature, uint64_t first,
                   absl::Span<uint32_t> out) const override {
    const SampleColumn& column = layout_->columns[feature];
    if (!IsPlain(column)) return false;
    for (uint32_t& length : out) {
      const auto range = index_.Find(first++, fields_[feature]);
      length = range.has_value() ? range->size / column.rule.unit() : 0;
    }
    return true;
  }

 private:
  static bool IsPlain(const SampleColumn& column) {
    return column.decoding == Decoding::kBytes && !column.gzipped;
  }

  absl::Status Put(uint64_t record, size_t row, size_t feature,
                   RowSink& sink) const {
    const SampleColumn& column = layout_->columns[feature];
    const CellRule& rule = column.rule;
    std::string_view bytes;
    if (column.decoding == Decoding::kKey) {
      ISOFEED_ASSIGN_OR_RETURN(bytes, ReadKey(record, sink.arena()));
    } else {
      const std::optional<SampleIndex::Range> range =
          index_.Find(record, fields_[feature]);
      if (!range.has_value()) return rule.PutMissing(row, feature, sink);
      const std::byte* stored = nullptr;
      ISOFEED_RETURN_IF_ERROR(
          file_.View(range->offset, range->size, sink.arena(), stored));
      bytes = {reinterpret_cast<const char*>(stored), range->size};
    }
    if (column.gzipped) {
      ISOFEED_ASSIGN_OR_RETURN(bytes,
                               Gunzip(bytes, column.field, sink.arena()));
    }
    if (column.decoding == Decoding::kInteger)
      return PutClass(rule, bytes, row, feature, sink);
    if (column.decoding == Decoding::kNpy) {
      ISOFEED_ASSIGN_OR_RETURN(bytes, NpyValues(rule, bytes, column.field));
    }
    if (!rule.Fits(bytes.size())) return rule.Misfit(bytes.size(), "bytes");
    sink.Borrow(row, feature, bytes.data(), bytes.size());
    return absl::OkStatus();
  }

  static std::string_view Keep(std::string_view bytes, Arena& arena) {
    char* copy = arena.Array<char>(bytes.size()).data();
    return {copy, bytes.copy(copy, bytes.size())};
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
    return Keep(path->key, arena);
  }

  absl::StatusOr<std::string_view> Gunzip(std::string_view bytes,
                                          const std::string& field,
                                          Arena& arena) const {
    Progress progress;
    std::string expanded;
    const absl::Status status = Inflate(
        *File::FromBytes(field, bytes), {0, bytes.size(), Wrapper::kGzip},
        layout_->max_decompressed_bytes, progress, [&](std::string_view part) {
          if (expanded.size() + part.size() > kMaxRecordBytes)
            return Damaged(field, ": expands to over the limit of 1 GiB");
          expanded += part;
          return absl::OkStatus();
        });
    if (!status.ok()) return Damaged(status.message());
    return Keep(expanded, arena);
  }

  const File& file_;
  SampleIndex index_;
  std::shared_ptr<const SampleLayout> layout_;
  // Each column's field in this file's index. It may be one that none has.
  std::vector<size_t> fields_;
};

// `counts` says how many samples have each field.
absl::StatusOr<SampleColumn> ChooseSampleColumn(const FileFeature& wanted,
                                                const NamedCounts& counts,
                                                uint64_t samples) {
  const std::string key = absl::AsciiStrToLower(KeyOf(wanted));
  const bool gzipped = !counts.contains(key) && counts.contains(key + ".gz");
  const std::string field = gzipped ? key + ".gz" : key;
  const std::string_view type =
      std::string_view{key}.substr(key.rfind('.') + 1);
  const bool is_key = key == "__key__";
  const auto count = counts.find(field);

  Feature stored = BytesFeature("");
  if (type == "cls" || type == "cls2") {
    stored.dtype = DType::kInt64;
    if (wanted.default_value.has_value() || count == counts.end() ||
        count->second == samples)
      stored.shape = {};
  }
  ISOFEED_ASSIGN_OR_RETURN(const Feature feature,
                           DeclaredFeature(wanted, stored));
  ISOFEED_ASSIGN_OR_RETURN(CellRule rule,
                           CellRule::Create(feature, wanted.default_value));
  if (count == counts.end() && !is_key && samples > 0 &&
      !wanted.default_value.has_value()) {
    return Invalid("no sample has the field \"", key, "\"; name one of {",
                   absl::StrJoin(counts, ", ",
                                 [](std::string* out, const auto& entry) {
                                   *out += entry.first;
                                 }),
                   "}");
  }

  Decoding decoding = is_key ? Decoding::kKey : Decoding::kBytes;
  if (feature != BytesFeature(feature.name)) {
    if (stored.dtype == DType::kInt64) decoding = Decoding::kInteger;
    if (type == "npy") decoding = Decoding::kNpy;
  }
  if (decoding == Decoding::kInteger && IsFloat(feature.dtype))
    return Invalid(
        "feature \"", ToString({feature}),
        "\" is a class; give an integer dtype, and add a cast stage");
  return SampleColumn{std::move(rule), field, decoding, gzipped};
}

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
  for (size_t i = 0; i < index.fields().size(); ++i)
    counts.named[index.fields()[i]] = index.SamplesWith(i);
  return counts;
}

absl::StatusOr<ShardOpener> SettleSamples(const CountedFiles& files,
                                          OpenContext& context) {
  const NamedCounts& counts = files.named;
  uint64_t samples = 0;
  for (const SourcePart& part : files.parts) samples += part.records;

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
  return [layout, &context](const FilePtr& file) -> absl::StatusOr<ShardPtr> {
    ISOFEED_ASSIGN_OR_RETURN(SampleIndex index, SampleIndexOf(*file, context));
    return std::make_unique<const WebDatasetShard>(file, std::move(index),
                                                   layout);
  };
}

}  // namespace

Format WebDatasetFormat() {
  return {.id = FileFormat::kWebDataset,
          .name = "webdataset",
          .options = kTakesFeatures | kTakesKey | kTakesDefault,
          .sniff = [](std::string_view head,
                      std::string_view /*name*/) { return LooksLikeTar(head); },
          .count = CountSamples,
          .settle = SettleSamples};
}

}  // namespace isofeed::internal
