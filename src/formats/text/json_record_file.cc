#include "src/formats/text/json_record_file.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_join.h"
#include "src/store/bytes.h"

namespace isofeed::internal {

namespace {

using JsonContent = FileFeature::Content;

absl::Status WrongJsonKind(
    const CellRule& rule, absl::string_view found,
    const char* fix = "correct the line, or the feature's dtype and shape") {
  return Damaged("feature \"", ToString({rule.feature()}), "\" cannot hold ",
                 found, "; ", fix);
}

absl::Status PutJsonStrings(const JsonColumn& column,
                            absl::Span<const std::string_view> strings,
                            size_t row, size_t feature, RowSink& sink) {
  const CellRule& rule = column.rule;
  if (column.content == JsonContent::kStringLengths) {
    std::vector<SpelledNumber> lengths;
    for (const std::string_view text : strings)
      lengths.emplace_back(static_cast<int64_t>(text.size()));
    return PutSpelledNumbers(rule, lengths, row, feature, sink);
  }
  if (column.content == JsonContent::kNumber && strings.size() == 1)
    return PutNumberInText(rule, strings[0], row, feature, sink);
  if (rule.feature().dtype != DType::kUint8 || rule.feature().shape.empty() ||
      column.content == JsonContent::kNumber) {
    return WrongJsonKind(
        rule, "the string " + QuoteBytes(strings[0]),
        "correct the line, or for a number in quotes set `content: NUMBER`");
  }
  size_t bytes = 0;
  for (const std::string_view text : strings) bytes += text.size();
  if (!rule.Fits(bytes)) return rule.Misfit(bytes, "bytes");
  char* out = reinterpret_cast<char*>(sink.Allocate(row, feature, bytes));
  for (const std::string_view text : strings)
    out += text.copy(out, text.size());
  return absl::OkStatus();
}

absl::Status PutJsonNumbers(const JsonColumn& column, const JsonValue& value,
                            size_t row, size_t feature, RowSink& sink) {
  const Feature& wanted = column.rule.feature();
  const bool bools = value.kind == JsonValue::Kind::kBools;
  if (bools && wanted.dtype != DType::kBool)
    return WrongJsonKind(column.rule, "true or false");
  // A number where text is expected must not become a character.
  const bool wants_text =
      column.only_text || column.content == JsonContent::kStringLengths ||
      (value.extents.empty() && column.content == JsonContent::kValues &&
       wanted.dtype == DType::kUint8 && column.rule.variable());
  if (wants_text && !value.numbers.empty())
    return WrongJsonKind(
        column.rule, value.extents.empty() ? "a number" : "a list of numbers");
  // A flat list may fill any shape, and nested lists a flat one.
  if (value.extents.size() > 1 && wanted.shape.size() > 1 &&
      !std::equal(value.extents.begin() + 1, value.extents.end(),
                  wanted.shape.begin() + 1, wanted.shape.end())) {
    return WrongJsonKind(column.rule,
                         absl::StrCat("lists of the shape [",
                                      absl::StrJoin(value.extents, ", "), "]"));
  }
  return PutSpelledNumbers(column.rule, value.numbers, row, feature, sink);
}

absl::Status PutJsonValue(const JsonColumn& column, const JsonValue* value,
                          size_t row, size_t feature, RowSink& sink) {
  using Kind = JsonValue::Kind;
  switch (value == nullptr ? Kind::kNull : value->kind) {
    case Kind::kNull:
      return column.rule.PutMissing(row, feature, sink);
    case Kind::kString:
      return PutJsonStrings(column, {&value->text, 1}, row, feature, sink);
    case Kind::kStrings:
      if (column.joins_strings)
        return PutJsonStrings(column, value->strings, row, feature, sink);
      return WrongJsonKind(column.rule, "a list of strings",
                           "correct the line, or to join them add a feature "
                           "with the same `key` and `content: STRING_LENGTHS`");
    case Kind::kNumbers:
    case Kind::kBools:
      return PutJsonNumbers(column, *value, row, feature, sink);
    case Kind::kObject:
      return WrongJsonKind(column.rule, "an object",
                           "correct the line, or name a field inside it");
    case Kind::kOther:
      break;
  }
  return WrongJsonKind(
      column.rule, {value->text.data(), value->text.size()},
      "correct the line, or leave the field out of `features`");
}

class JsonRecordFile final : public RecordFile {
 public:
  JsonRecordFile(const FilePtr& file, LineIndex index,
                 std::shared_ptr<const JsonLayout> layout)
      : RecordFile(file->name(), layout->schema, index.size(), {file},
                   index.words().file()),
        file_(*file),
        index_(std::move(index)),
        layout_(std::move(layout)),
        features_of_slot_(layout_->names.by_slot().size()) {
    for (size_t i = 0; i < layout_->columns.size(); ++i)
      features_of_slot_[layout_->columns[i].slot].push_back(i);
  }

  absl::Status Read(uint64_t record, size_t row, RowSink& sink) const override {
    const ByteRange line = index_.RangeOf(record);
    const std::byte* bytes = nullptr;
    ISOFEED_RETURN_IF_ERROR(
        file_.View(line.offset, line.size, sink.arena(), bytes));
    const absl::Status status = Put(bytes, line.size, row, sink);
    return status.ok() ? status : At(status, Locate(record));
  }

  bool ReadBlock(uint64_t first_record, size_t count, size_t first_row,
                 RowSink& sink) const override {
    constexpr uint64_t kLargestBlock = 4 << 20;
    const IndexWords words = index_.words().Range(first_record, count + 1);
    const ByteRange all = index_.RangeBetween(words[0], words[count]);
    const std::byte* block = nullptr;
    if (all.size > kLargestBlock ||
        !file_.View(all.offset, all.size, sink.arena(), block).ok())
      return false;
    for (size_t i = 0; i < count; ++i) {
      const ByteRange line = index_.RangeBetween(words[i], words[i + 1]);
      if (!Put(block + (line.offset - all.offset), line.size, first_row + i,
               sink)
               .ok())
        return false;
    }
    return true;
  }

  void Ranges(uint64_t record, const FeatureSet& /*features*/,
              ReadHints& hints) const override {
    hints.Add(index_.RangeOf(record));
  }

  MemoryRegion Examined(uint64_t record) const override {
    if (file_.data() == nullptr) return {};
    const ByteRange line = index_.RangeOf(record);
    return {file_.data() + line.offset, line.size};
  }

  std::string Locate(uint64_t record) const override {
    return absl::StrCat(name(), ": line ", index_.LineNumberOf(record));
  }

 private:
  absl::Status Put(const std::byte* bytes, size_t size, size_t row,
                   RowSink& sink) const {
    // A thread must not keep the buffers of one huge line for ever.
    constexpr size_t kLargestKeptLine = 4 << 20;
    thread_local JsonLineParser kept;
    std::optional<JsonLineParser> own;
    JsonLineParser& parser = size > kLargestKeptLine ? own.emplace() : kept;

    ISOFEED_RETURN_IF_ERROR(parser.Parse(
        {reinterpret_cast<const char*>(bytes), size},
        [&](std::string_view field) {
          JsonNames::Entry entry = layout_->names.Find(field);
          if (entry.slot != JsonNames::kNoSlot &&
              std::ranges::none_of(features_of_slot_[entry.slot],
                                   [&](size_t i) { return sink.wants(i); }))
            entry.slot = JsonNames::kNoSlot;
          return entry;
        },
        JsonLineParser::Strings::kDecode));
    for (size_t feature = 0; feature < layout_->columns.size(); ++feature) {
      if (!sink.wants(feature)) continue;
      const JsonColumn& column = layout_->columns[feature];
      ISOFEED_RETURN_IF_ERROR(PutJsonValue(column, parser.ValueOf(column.slot),
                                           row, feature, sink));
    }
    return absl::OkStatus();
  }

  const File& file_;
  LineIndex index_;
  std::shared_ptr<const JsonLayout> layout_;
  std::vector<std::vector<size_t>> features_of_slot_;
};

}  // namespace

RecordFilePtr MakeJsonRecordFile(const FilePtr& file, LineIndex index,
                                 std::shared_ptr<const JsonLayout> layout) {
  return std::make_unique<const JsonRecordFile>(file, std::move(index),
                                                std::move(layout));
}

}  // namespace isofeed::internal
