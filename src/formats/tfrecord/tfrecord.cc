#include "src/formats/tfrecord/tfrecord.h"

#include <algorithm>

#include "src/base/parallel_for.h"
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

class TfRecordShard final : public FileShard {
 public:
  TfRecordShard(const FilePtr& file, IndexWords offsets,
                std::shared_ptr<const PayloadReader> reader)
      : FileShard(file->name(), reader->schema, offsets.size() - 1, {file}),
        file_(*file),
        offsets_(std::move(offsets)),
        reader_(std::move(reader)) {}

  absl::Status Read(uint64_t record, size_t row, RowSink& sink) const override {
    const size_t size = BytesIn(record);
    const std::byte* bytes = nullptr;
    ISOFEED_RETURN_IF_ERROR(
        file_.View(offsets_[record], size, sink.arena(), bytes));
    absl::Status status =
        Put({reinterpret_cast<const char*>(bytes), size}, row, sink);
    if (status.ok()) return status;
    return AtRecord(status, file_, record, offsets_[record]);
  }

  void Hint(uint64_t record, ReadHints& hints) const override {
    hints.Add(file_, offsets_[record], BytesIn(record));
  }

  MemoryRegion Examined(uint64_t record) const override {
    if (file_.data() == nullptr) return {};
    return {file_.data() + offsets_[record], BytesIn(record)};
  }

  bool AppendLengths(size_t /*feature*/,
                     std::vector<uint32_t>& lengths) const override {
    if (!reader_->raw.has_value()) return false;
    const size_t unit = reader_->raw->unit();
    for (uint64_t i = 0; i < size(); ++i)
      lengths.push_back((BytesIn(i) - kTfRecordFrameBytes) / unit);
    return true;
  }

 private:
  uint64_t BytesIn(uint64_t record) const {
    return offsets_[record + 1] - offsets_[record];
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
  IndexWords offsets_;
  std::shared_ptr<const PayloadReader> reader_;
};

// Surveys about `budget` bytes: all records if they fit, or else runs at even
// distances. The choice does not depend on how the records are split in files.
absl::StatusOr<ExampleSurvey> SurveyTfRecords(
    const std::vector<FilePtr>& files, const std::vector<IndexWords>& indexes,
    uint64_t budget) {
  constexpr uint64_t kRunBytes = 256 << 10;
  std::vector<uint64_t> starts = {0};
  uint64_t total_bytes = 0;
  for (const IndexWords& offsets : indexes) {
    starts.push_back(starts.back() + offsets.size() - 1);
    total_bytes += offsets.back();
  }
  const uint64_t runs = total_bytes <= budget ? 1 : budget / kRunBytes;
  ExampleSurvey survey;
  uint64_t record = 0;
  uint64_t surveyed = 0;
  // A run has at least one record, so very large records get fewer runs.
  for (uint64_t run = 0; run < runs && surveyed < 16 * budget; ++run) {
    record = std::max(record, starts.back() * run / runs);
    const uint64_t goal = surveyed + budget / runs;
    while (record < starts.back() && surveyed < goal) {
      const size_t file =
          std::upper_bound(starts.begin(), starts.end(), record) -
          starts.begin() - 1;
      const auto first =
          indexes[file].begin() + static_cast<ptrdiff_t>(record - starts[file]);
      const auto last = std::lower_bound(first + 1, indexes[file].end() - 1,
                                         *first + (goal - surveyed));
      ISOFEED_ASSIGN_OR_RETURN(
          const std::string block,
          files[file]->Read(*first, *last - *first, "the index"));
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

absl::Status ChoosePayloadReader(const std::vector<FilePtr>& files,
                                 const std::vector<IndexWords>& indexes,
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
      SurveyTfRecords(files, indexes, given ? kBytesToCheck : kBytesToInfer));
  if (wanted.empty() && !survey.found_examples())
    return ReadAsRaw(context, reader);
  if (!context.options.feature.empty()) {
    return Invalid(files[0]->name(),
                   ": holds Examples, so `feature` does not apply; list "
                   "`features`, or set `raw: true`");
  }

  absl::StatusOr<std::vector<ExampleColumn>> columns = survey.Columns(wanted);
  if (!columns.ok()) return At(columns.status(), files[0]->name());
  for (const ExampleColumn& column : *columns) {
    reader.schema.push_back(column.rule.feature());
    if (wanted.empty())
      context.found.options.features.push_back(Describe(column));
  }
  reader.examples.emplace(*std::move(columns));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Shards> OpenTfRecords(const std::vector<FilePtr>& files,
                                     OpenContext& context) {
  std::vector<IndexWords> indexes(files.size());
  ISOFEED_RETURN_IF_ERROR(ParallelFor(files.size(), [&](size_t i) {
    ISOFEED_ASSIGN_OR_RETURN(
        indexes[i], context.cache.Index(*files[i], "tfrecord", [&] {
          return IndexTfRecord(*files[i], context.progress);
        }));
    return absl::OkStatus();
  }));
  const auto reader = std::make_shared<PayloadReader>();
  ISOFEED_RETURN_IF_ERROR(
      ChoosePayloadReader(files, indexes, context, *reader));
  Shards shards;
  for (size_t i = 0; i < files.size(); ++i)
    shards.push_back(std::make_unique<const TfRecordShard>(
        files[i], std::move(indexes[i]), reader));
  return shards;
}

}  // namespace isofeed::internal
