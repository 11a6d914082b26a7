#include "src/formats/folders/named_records.h"

#include <memory>
#include <string_view>
#include <utility>

#include "src/base/features.h"
#include "src/formats/folders/file_run.h"

namespace isofeed::internal {
namespace {

class NamedRecordsRecordFile final : public RecordFile {
 public:
  NamedRecordsRecordFile(const std::string& name, const Schema& schema,
                         absl::Span<const std::string> names,
                         std::vector<FileRun> runs)
      : RecordFile(name, schema, names.size(), {}), runs_(std::move(runs)) {
    for (const std::string& own : names) names_.Add(own);
    names_.ShrinkToFit();
  }

  absl::Status Read(uint64_t record, size_t row, RowSink& sink) const override {
    for (size_t f = 0; f < runs_.size(); ++f) {
      if (sink.wants(f))
        ISOFEED_RETURN_IF_ERROR(runs_[f].Put(record, row, f, sink));
    }
    if (sink.wants(runs_.size()))
      sink.Borrow(row, runs_.size(), names_[record].data(),
                  names_[record].size());
    return absl::OkStatus();
  }

  void Ranges(uint64_t record, const FeatureSet& features,
              ReadHints& /*hints*/) const override {
    // The hints would outlive the files, which are not kept open.
    for (size_t f = 0; f < runs_.size(); ++f) {
      if (features[f]) runs_[f].WillNeed(record);
    }
  }

  std::pair<std::string, uint64_t> FileOf(uint64_t record) const override {
    return {std::string(runs_[0].name(record)), 0};
  }

  std::string Locate(uint64_t record) const override {
    std::string files;
    for (const FileRun& run : runs_)
      absl::StrAppend(&files, files.empty() ? "" : " and ",
                      std::string(run.name(record)));
    return files;
  }

  absl::StatusOr<uint64_t> Fingerprint() const override {
    uint64_t fingerprint = HashOfNames().low;
    for (const FileRun& run : runs_) {
      ISOFEED_ASSIGN_OR_RETURN(fingerprint, run.Fingerprint(fingerprint));
    }
    return fingerprint;
  }

  absl::StatusOr<Stamp> HashOfContent() const override {
    Stamp hash = HashOfNames();
    for (const FileRun& run : runs_) {
      ISOFEED_ASSIGN_OR_RETURN(hash, run.HashOfContent(hash));
    }
    return hash;
  }

  bool CopyLengths(size_t feature, uint64_t first,
                   absl::Span<uint32_t> out) const override {
    const size_t unit = UnitBytes(schema()[feature]);
    for (size_t i = 0; i < out.size(); ++i)
      out[i] = feature < runs_.size() ? runs_[feature].sizes()[first + i] / unit
                                      : names_[first + i].size();
    return true;
  }

  Stamp HashOfNames() const {
    Stamp hash;
    for (uint64_t record = 0; record < size(); ++record)
      hash = hash.With(names_[record]);
    return hash;
  }

 private:
  std::vector<FileRun> runs_;
  PackedStrings names_;
};

absl::Status CheckFilesFit(const Feature& feature,
                           absl::Span<const FoundPath> files,
                           absl::Span<const FileStatus> statuses) {
  const size_t unit = UnitBytes(feature);
  for (size_t i = 0; i < files.size(); ++i) {
    const uint64_t size = statuses[i].size;
    if (feature.is_variable() ? size % unit != 0 : size != unit)
      return Invalid(files[i].name, ": its ", size, " bytes are not a \"",
                     ToString({feature}),
                     "\"; leave out the dtype and the shape to get its bytes");
  }
  return absl::OkStatus();
}

// A part ends where a folder does, so that a new folder changes few parts. Each
// part has a cost in checkpoints, so small folders share one.
size_t EndOfPart(const std::vector<std::string>& names, size_t begin) {
  constexpr size_t kFewestRecords = 256;
  size_t end = std::min(names.size(), begin + kFewestRecords);
  while (end < names.size() && FolderOf(names[end]) == FolderOf(names[end - 1]))
    ++end;
  return end;
}

}  // namespace

absl::StatusOr<SourceFiles> OpenNamedRecords(const NamedRecords& records) {
  ISOFEED_RETURN_IF_ERROR(ValidateSchema(records.schema));
  std::vector<std::vector<FileStatus>> statuses(records.files.size());
  for (size_t f = 0; f < statuses.size(); ++f) {
    ISOFEED_ASSIGN_OR_RETURN(statuses[f], StatusOfEach(records.files[f]));
    ISOFEED_RETURN_IF_ERROR(
        CheckFilesFit(records.schema[f], records.files[f], statuses[f]));
  }
  SourceFiles source = {.schema = records.schema,
                        .may_hold_bad_records = false};
  for (size_t begin = 0, end = 0; begin < records.names.size(); begin = end) {
    end = EndOfPart(records.names, begin);
    SourcePart part = {records.files[0][begin].name, end - begin};
    if (part.records > 1) part.name += " and the files after it";
    std::vector<FileRun> runs;
    for (size_t f = 0; f < statuses.size(); ++f) {
      const auto files =
          absl::MakeSpan(records.files[f]).subspan(begin, part.records);
      const auto own = absl::MakeSpan(statuses[f]).subspan(begin, part.records);
      AddToPart(files, own, part);
      runs.emplace_back(files, own);
    }
    auto record_file = std::make_unique<const NamedRecordsRecordFile>(
        part.name, records.schema,
        absl::MakeSpan(records.names).subspan(begin, part.records),
        std::move(runs));
    part.stamp = record_file->HashOfNames().With(part.stamp.value_or(Stamp()));
    source.parts.push_back(std::move(part));
    source.record_files.push_back(std::move(record_file));
  }
  return source;
}

}  // namespace isofeed::internal
