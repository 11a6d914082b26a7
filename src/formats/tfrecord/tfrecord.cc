#include "src/formats/tfrecord/tfrecord.h"

#include <algorithm>

#include "src/formats/tfrecord/example_parser.h"
#include "src/formats/tfrecord/tfrecord_index.h"

namespace isofeed::internal {

namespace {

// How payloads become features: one of the two is set.
struct PayloadReader {
  Schema schema;
  std::optional<CellRule> raw;
  std::optional<ExampleParser> examples;
};

std::string_view PayloadOf(std::string_view record) {
  return record.substr(kTfRecordHeaderBytes,
                       record.size() - kTfRecordFrameBytes);
}

class TfRecordRecordFile final : public RecordFile {
 public:
  TfRecordRecordFile(const FilePtr& file, Words offsets,
                     std::shared_ptr<const PayloadReader> reader)
      : RecordFile(file->name(), reader->schema, offsets.size() - 1, {file},
                   offsets.file()),
        file_(*file),
        offsets_(std::move(offsets)),
        reader_(std::move(reader)) {}

  absl::Status Read(uint64_t record, size_t row, RowSink& sink) const override {
    const ByteRange range = RangeOf(record);
    const std::byte* bytes = nullptr;
    ISOFEED_RETURN_IF_ERROR(
        file_.View(range.offset, range.size, sink.arena(), bytes));
    absl::Status status =
        Put({reinterpret_cast<const char*>(bytes), range.size}, row, sink);
    if (status.ok()) return status;
    return AtRecord(status, file_, record, range.offset);
  }

  void Ranges(uint64_t record, const FeatureSet& /*features*/,
              ReadHints& hints) const override {
    hints.Add(RangeOf(record));
  }

  MemoryRegion Examined(uint64_t record) const override {
    if (file_.data() == nullptr || offsets_.file()->checked_data() == nullptr)
      return {};
    const ByteRange range = RangeOf(record);
    return {file_.data() + std::min(range.offset, file_.size()), range.size};
  }

  bool CopyLengths(size_t /*feature*/, uint64_t first,
                   absl::Span<uint32_t> out) const override {
    if (!reader_->raw.has_value()) return false;
    const size_t unit = reader_->raw->unit();
    offsets_.Differences(first, out, [=](uint64_t start, uint64_t end) {
      return (end - start - kTfRecordFrameBytes) / unit;
    });
    return true;
  }

 private:
  ByteRange RangeOf(uint64_t record) const {
    const auto [start, end] = offsets_.Several<2>(record);
    // The bound matters if another process cuts a mapped index.
    return {&file_, start, std::max(end - start, kTfRecordFrameBytes)};
  }

  absl::Status Put(std::string_view record, size_t row, RowSink& sink) const {
    ISOFEED_RETURN_IF_ERROR(CheckTfRecord(record));
    const std::string_view payload = PayloadOf(record);
    if (reader_->examples.has_value())
      return reader_->examples->Parse(payload, row, sink);
    if (!reader_->raw->Fits(payload.size()))
      return reader_->raw->Misfit(payload.size(), "bytes");
    sink.Borrow(row, 0, payload.data(), payload.size());
    return absl::OkStatus();
  }

  const File& file_;
  Words offsets_;
  std::shared_ptr<const PayloadReader> reader_;
};

absl::StatusOr<Words> TfRecordOffsets(const File& file, OpenContext& context) {
  return context.store->Index(file, "tfrecord", [&] {
    return IndexTfRecord(file, context.progress());
  });
}

// Surveys about `budget` bytes: all records if they fit, or else runs at even
// distances. The choice does not depend on how the records are split in files.
absl::StatusOr<ExampleSurvey> SurveyTfRecords(const CountedFiles& files,
                                              uint64_t budget,
                                              OpenContext& context) {
  constexpr uint64_t kRunBytes = 256 << 10;
  std::vector<uint64_t> starts = {0};
  uint64_t total_bytes = 0;
  for (const SourcePart& part : files.parts) {
    starts.push_back(starts.back() + part.records);
    total_bytes += part.bytes;
  }
  const uint64_t runs = total_bytes <= budget ? 1 : budget / kRunBytes;
  ExampleSurvey survey;
  uint64_t record = 0;
  uint64_t surveyed = 0;
  size_t open_index = SIZE_MAX;
  FilePtr open;
  Words offsets;
  // A run has at least one record, so very large records get fewer runs.
  for (uint64_t run = 0; run < runs && surveyed < 16 * budget; ++run) {
    record = std::max(record, starts.back() * run / runs);
    const uint64_t goal = surveyed + budget / runs;
    while (record < starts.back() && surveyed < goal) {
      const size_t file =
          std::upper_bound(starts.begin(), starts.end(), record) -
          starts.begin() - 1;
      if (std::exchange(open_index, file) != file) {
        ISOFEED_ASSIGN_OR_RETURN(open, files.open(file));
        ISOFEED_ASSIGN_OR_RETURN(offsets, TfRecordOffsets(*open, context));
      }
      const IndexWords near = offsets.Range(
          record - starts[file],
          1 + std::min(starts[file + 1] - record,
                       1 + (goal - surveyed) / kTfRecordFrameBytes));
      const auto first = near.begin();
      const auto last = std::lower_bound(first + 1, near.end() - 1,
                                         *first + (goal - surveyed));
      ISOFEED_ASSIGN_OR_RETURN(const std::string block,
                               open->Read(*first, *last - *first, "the index"));
      for (auto at = first; at != last; ++at) {
        const std::string_view bytes =
            std::string_view{block}.substr(*at - *first, at[1] - *at);
        if (CheckTfRecord(bytes).ok()) survey.Add(PayloadOf(bytes));
      }
      record += last - first;
      surveyed += block.size();
    }
  }
  return survey;
}

absl::Status ReadAsRaw(OpenContext& context, PayloadReader& reader) {
  const std::vector<FileFeature>& wanted = context.options.features;
  Feature feature = BytesFeature(context.feature_name());
  if (wanted.size() > 1)
    return Invalid("`raw` gives one feature, but `features` has ",
                   wanted.size(), "; leave out one or the other");
  if (!wanted.empty()) {
    ISOFEED_ASSIGN_OR_RETURN(feature, DeclaredFeature(wanted[0], feature));
  }
  reader.schema = {feature};
  ISOFEED_ASSIGN_OR_RETURN(reader.raw, CellRule::Create(feature, std::nullopt));
  context.found.options.raw = true;
  return absl::OkStatus();
}

absl::Status ChoosePayloadReader(const CountedFiles& files,
                                 OpenContext& context, PayloadReader& reader) {
  constexpr uint64_t kBytesToInfer = 16 << 20;
  constexpr uint64_t kBytesToCheck = 1 << 20;
  const std::vector<FileFeature>& wanted = context.options.features;
  if (context.options.raw) return ReadAsRaw(context, reader);
  const bool given =
      !wanted.empty() &&
      std::all_of(wanted.begin(), wanted.end(), [](const FileFeature& feature) {
        return feature.dtype.has_value();
      });
  ISOFEED_ASSIGN_OR_RETURN(
      const ExampleSurvey survey,
      SurveyTfRecords(files, given ? kBytesToCheck : kBytesToInfer, context));
  if (wanted.empty() && !survey.found_examples())
    return ReadAsRaw(context, reader);
  if (!context.options.feature.empty()) {
    return Invalid(files.parts[0].name,
                   ": holds Examples, so `feature` does not apply; list "
                   "`features`, or set `raw: true`");
  }

  absl::StatusOr<std::vector<ExampleColumn>> columns = survey.Columns(wanted);
  if (!columns.ok()) return At(columns.status(), files.parts[0].name);
  for (const ExampleColumn& column : *columns) {
    reader.schema.push_back(column.rule.feature());
    if (wanted.empty())
      context.found.options.features.push_back(Describe(column));
  }
  reader.examples.emplace(*std::move(columns));
  return absl::OkStatus();
}

absl::StatusOr<FileCounts> CountTfRecords(const FilePtr& file,
                                          OpenContext& context) {
  ISOFEED_ASSIGN_OR_RETURN(const Words offsets,
                           TfRecordOffsets(*file, context));
  return FileCounts{offsets.size() - 1};
}

absl::StatusOr<RecordFileOpener> SettleTfRecords(const CountedFiles& files,
                                                 OpenContext& context) {
  const auto reader = std::make_shared<PayloadReader>();
  ISOFEED_RETURN_IF_ERROR(ChoosePayloadReader(files, context, *reader));
  return [reader,
          &context](const FilePtr& file) -> absl::StatusOr<RecordFilePtr> {
    ISOFEED_ASSIGN_OR_RETURN(Words offsets, TfRecordOffsets(*file, context));
    return std::make_unique<const TfRecordRecordFile>(file, std::move(offsets),
                                                      reader);
  };
}

}  // namespace

Format TfRecordFormat() {
  return {.id = FileFormat::kTfRecord,
          .name = "tfrecord",
          .options = kTakesFeature | kTakesFeatures | kTakesKey |
                     kTakesDefault | kTakesContent | kTakesRaw,
          .sniff =
              [](std::string_view head, std::string_view /*name*/) {
                return LooksLikeTfRecord(head);
              },
          .count = CountTfRecords,
          .settle = SettleTfRecords};
}

}  // namespace isofeed::internal
