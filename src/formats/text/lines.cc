#include "src/formats/text/lines.h"

#include "absl/strings/match.h"
#include "src/formats/common/cell_rule.h"
#include "src/formats/opening/detect.h"
#include "src/formats/text/json_fields.h"
#include "src/formats/text/line_index.h"
#include "src/store/decompress.h"

namespace isofeed::internal {

namespace {

class LineRecordFile final : public RecordFile {
 public:
  LineRecordFile(const FilePtr& file, const std::string& feature,
                 LineIndex index)
      : RecordFile(file->name(), {BytesFeature(feature)}, index.size(), {file},
                   index.words().file()),
        index_(std::move(index)) {}

  absl::Status Read(uint64_t record, size_t row, RowSink& sink) const override {
    return PutRange(index_.RangeOf(record), row, 0, sink);
  }

  bool ReadBlock(uint64_t first_record, size_t count, size_t first_row,
                 RowSink& sink) const override {
    const IndexWords words = index_.words().Range(first_record, count + 1);
    return PutBlock(count, first_row, 0, sink, [&](size_t i) {
      return index_.RangeBetween(words[i], words[i + 1]);
    });
  }

  void Ranges(uint64_t record, const FeatureSet& /*features*/,
              ReadHints& hints) const override {
    hints.Add(index_.RangeOf(record));
  }

  std::optional<ByteRange> PlaceOf(uint64_t record,
                                   size_t /*feature*/) const override {
    return index_.RangeOf(record);
  }

  bool CopyLengths(size_t /*feature*/, uint64_t first,
                   absl::Span<uint32_t> out) const override {
    index_.words().Differences(first, out, [&](uint64_t word, uint64_t next) {
      return index_.RangeBetween(word, next).size;
    });
    return true;
  }

 private:
  LineIndex index_;
};

template <LineIndex::BlankLines kBlankLines>
absl::StatusOr<RecordFilePtr> OpenLines(const FilePtr& file,
                                        OpenContext& context) {
  ISOFEED_ASSIGN_OR_RETURN(LineIndex index,
                           LineIndex::Of(*file, kBlankLines, context));
  return std::make_unique<const LineRecordFile>(file, context.feature_name(),
                                                std::move(index));
}

bool TextHasExtension(std::string_view name, const char* extension) {
  name = WithoutCompression(name);
  return absl::EndsWithIgnoreCase({name.data(), name.size()}, extension);
}

bool LooksLikeJsonl(std::string_view head, std::string_view name) {
  return LooksLikeText(head) && (TextHasExtension(name, ".jsonl") ||
                                 TextHasExtension(name, ".ndjson"));
}

std::string DoubtLines(std::string_view head, const std::string& name,
                       const OpenContext& context) {
  if (head.substr(0, 2).find('\0') != std::string_view::npos) {
    return absl::StrCat(name,
                        ": starts with a NUL byte, and is read as it is; if it "
                        "is UTF-16, convert it to UTF-8");
  }
  if (context.options.format == FileFormat::kLines) return "";
  const bool is_json = context.found.format == FileFormat::kJsonl ||
                       TextHasExtension(name, ".json");
  if (const char* fault = is_json ? WhyNotJsonLines(head) : nullptr)
    return absl::StrCat(name, ": is read as lines, but ", fault,
                        ", or set `format: LINES` to keep the lines");
  const bool is_tsv = TextHasExtension(name, ".tsv");
  if (is_json || (!is_tsv && !TextHasExtension(name, ".csv"))) return "";
  return absl::StrCat(
      name, ": is read as lines, its header too; set `format: ",
      is_tsv ? "TSV" : "CSV",
      "` to read its columns, or `format: LINES` to keep the lines");
}

}  // namespace

Format LinesFormat() {
  return {
      .id = FileFormat::kLines,
      .name = "lines",
      .options = kTakesFeature,
      .sniff = [](std::string_view head,
                  std::string_view /*name*/) { return LooksLikeText(head); },
      .doubt = DoubtLines,
      .open = OpenLines<LineIndex::BlankLines::kKeep>};
}

Format JsonlFormat() {
  return {.id = FileFormat::kJsonl,
          .name = "jsonl",
          .options = kTakesFeature,
          .sniff = LooksLikeJsonl,
          .variant =
              [](const FilesOptions& options) {
                return options.features.empty() ? nullptr : &JsonFieldsFormat();
              },
          .doubt = DoubtLines,
          .open = OpenLines<LineIndex::BlankLines::kSkip>};
}

}  // namespace isofeed::internal
