#include "src/formats/text/json_fields.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/str_join.h"
#include "src/base/features.h"
#include "src/formats/text/json_census.h"
#include "src/formats/text/json_record_file.h"
#include "src/store/bytes.h"

namespace isofeed::internal {

namespace {

absl::StatusOr<LineIndex> JsonIndexOf(const File& file, OpenContext& context) {
  return LineIndex::Of(file, LineIndex::BlankLines::kSkipAndCount, context);
}

absl::StatusOr<FileCounts> CountJsonLines(const FilePtr& file,
                                          OpenContext& context) {
  ISOFEED_ASSIGN_OR_RETURN(const std::string head, file->Head());
  if (const char* fault = WhyNotJsonLines(head))
    return Invalid(file->name(), ": ", fault);
  if (head.substr(0, 2).find('\0') != std::string::npos)
    return Invalid(
        file->name(),
        ": starts with a NUL byte; if it is UTF-16, convert it to UTF-8");
  ISOFEED_ASSIGN_OR_RETURN(const LineIndex index, JsonIndexOf(*file, context));
  ISOFEED_ASSIGN_OR_RETURN(NamedCounts kinds,
                           CountJsonKinds(*file, index, context));
  return FileCounts{index.size(), std::move(kinds)};
}

// Explains a name that no line has, by what the first good line does have.
absl::Status NoSuchJsonField(const std::string& name, const File& file,
                             const LineIndex& index) {
  constexpr uint64_t kTriedLines = 100;
  constexpr size_t kShownNames = 30;
  JsonLineParser parser;
  absl::Status first_fault;
  for (uint64_t record = 0; record < std::min(index.size(), kTriedLines);
       ++record) {
    const ByteRange range = index.RangeOf(record);
    ISOFEED_ASSIGN_OR_RETURN(const std::string line,
                             file.Read(range.offset, range.size, "a line"));
    std::vector<std::string> names;
    const absl::Status status = parser.Parse(
        line,
        [&](std::string_view field) {
          if (names.size() < kShownNames) names.push_back(QuoteBytes(field));
          return JsonNames::Entry{.has_fields = true};
        },
        JsonLineParser::Strings::kLeaveEmpty);
    if (status.ok()) {
      return Invalid(
          "no valid line has the field ", QuoteBytes(name), "; line ",
          index.LineNumberOf(record), " has {", absl::StrJoin(names, ", "),
          "}, so name one of those, or give a `dtype` and a `default_value`");
    }
    first_fault.Update(At(status, "line ", index.LineNumberOf(record)));
  }
  return Invalid("no valid line has the field ", QuoteBytes(name), ": ",
                 first_fault.message());
}

// The features that "*" stands for. Those that are `named` keep their own.
std::vector<FileFeature> AllJsonFeatures(const JsonCensus& census,
                                         const std::set<std::string>& named,
                                         const std::string& file,
                                         OpenContext& context) {
  std::vector<FileFeature> features;
  std::vector<std::string> left_out;
  for (const std::string& name : census.Names()) {
    if (named.contains(name)) continue;
    const auto inferred = census.Infer(name);
    if (!inferred.ok() || inferred->disagreeing > 0 || name == kAllJsonFields ||
        !ValidateSchema({inferred->feature}).ok()) {
      left_out.push_back(QuoteBytes(name));
      continue;
    }
    Feature feature = inferred->feature;
    if (feature.shape.empty() && inferred->agreeing < census.objects())
      feature.shape = {kVariable};
    features.push_back({name, feature.dtype, feature.shape});
    if (inferred->joins_strings) {
      features.push_back({.name = name + ".lengths",
                          .key = name,
                          .content = FileFeature::Content::kStringLengths});
    }
  }
  if (!left_out.empty()) {
    WarnOfSource(context,
                 absl::StrCat(file, ": left out the fields {",
                              absl::StrJoin(left_out, ", "),
                              "}, which have no one type that a batch can "
                              "hold; name the others in `features`"));
  }
  if (census.overflowed()) {
    WarnOfSource(
        context,
        absl::StrCat(
            file,
            ": left out the fields after the first 4096, and those with "
            "names over 1024 bytes; name those that you need in `features`"));
  }
  return features;
}

// `with_lengths` holds the keys of the features of the content kStringLengths.
absl::Status AddJsonColumn(const FileFeature& wanted, const JsonCensus& census,
                           const std::set<std::string>& with_lengths,
                           JsonLayout& layout) {
  using Content = FileFeature::Content;
  const std::string& key = KeyOf(wanted);
  if (wanted.content == Content::kStepLengths)
    return Invalid(
        "`content: STEP_LENGTHS` does not apply to the format jsonl; leave it "
        "out");
  Feature stored = {"", DType::kInt64, {}};
  if (wanted.content == Content::kStringLengths) stored.shape = {kVariable};
  bool only_text = false;
  if (!wanted.dtype.has_value() && wanted.content == Content::kValues) {
    // Files without lines show no type, and need none.
    JsonCensus::Inferred inferred = {BytesFeature("")};
    if (census.Has(key)) {
      ISOFEED_ASSIGN_OR_RETURN(inferred, census.Infer(key));
    }
    if (inferred.joins_strings && !with_lengths.contains(key)) {
      return Invalid("the field ", QuoteBytes(key),
                     " holds a list of strings; to join them, add a feature "
                     "with that `key` and `content: STRING_LENGTHS`");
    }
    stored = inferred.feature;
    only_text = stored.dtype == DType::kUint8;
  }
  ISOFEED_ASSIGN_OR_RETURN(const Feature feature,
                           DeclaredFeature(wanted, stored));
  ISOFEED_RETURN_IF_ERROR(CheckTakesSpelledNumbers(feature));
  ISOFEED_ASSIGN_OR_RETURN(CellRule rule,
                           CellRule::Create(feature, wanted.default_value));
  layout.schema.push_back(feature);
  layout.columns.push_back({std::move(rule), layout.names.Add(key),
                            wanted.content, only_text,
                            with_lengths.contains(key)});
  return absl::OkStatus();
}

absl::StatusOr<RecordFileOpener> SettleJsonFields(const CountedFiles& files,
                                                  OpenContext& context) {
  const JsonCensus census(files.named);
  const size_t first = FirstWithRecords(files);
  const SourcePart& part = files.parts[first];
  const auto no_such_field = [&](const std::string& name) -> absl::Status {
    ISOFEED_ASSIGN_OR_RETURN(const FilePtr file, files.open(first));
    ISOFEED_ASSIGN_OR_RETURN(const LineIndex index,
                             JsonIndexOf(*file, context));
    return At(NoSuchJsonField(name, *file, index), part.name);
  };

  std::set<std::string> named;
  for (const FileFeature& feature : context.options.features)
    named.insert({feature.name, KeyOf(feature)});
  std::vector<FileFeature> wanted;
  for (const FileFeature& feature : context.options.features) {
    if (feature.name != kAllJsonFields) {
      const bool may_be_absent =
          feature.dtype.has_value() && feature.default_value.has_value();
      if (!census.Has(KeyOf(feature)) && part.records > 0 && !may_be_absent)
        return no_such_field(KeyOf(feature));
      wanted.push_back(feature);
    } else if (feature.dtype.has_value() || !feature.key.empty() ||
               feature.default_value.has_value() ||
               feature.content != FileFeature::Content::kValues) {
      return Invalid(
          "the feature \"*\" stands for all fields; give it nothing but its "
          "name");
    } else {
      for (FileFeature& field :
           AllJsonFeatures(census, named, part.name, context))
        wanted.push_back(std::move(field));
    }
  }
  if (wanted.empty()) {
    return Invalid(
        part.name,
        ": no line is a JSON object with a field that a batch can hold; "
        "leave out `features` to read its lines");
  }

  std::set<std::string> with_lengths;
  for (const FileFeature& feature : wanted) {
    if (feature.content == FileFeature::Content::kStringLengths)
      with_lengths.insert(KeyOf(feature));
  }
  const auto layout = std::make_shared<JsonLayout>();
  for (FileFeature& feature : wanted) {
    ISOFEED_RETURN_IF_ERROR(
        At(AddJsonColumn(feature, census, with_lengths, *layout), part.name));
    feature.dtype = layout->schema.back().dtype;
    feature.shape = layout->schema.back().shape;
  }
  context.found.options.features = std::move(wanted);
  return
      [layout, &context](const FilePtr& file) -> absl::StatusOr<RecordFilePtr> {
        ISOFEED_ASSIGN_OR_RETURN(LineIndex index, JsonIndexOf(*file, context));
        return MakeJsonRecordFile(file, std::move(index), layout);
      };
}

}  // namespace

const Format& JsonFieldsFormat() {
  static const Format& format = *new Format{
      .id = FileFormat::kJsonl,
      .name = "jsonl",
      .options = kTakesFeatures | kTakesKey | kTakesDefault | kTakesContent,
      .count = CountJsonLines,
      .settle = SettleJsonFields};
  return format;
}

const char* WhyNotJsonLines(std::string_view head) {
  constexpr std::string_view kSpace = " \t\r\n";
  if (head.starts_with(kLeadingByteOrderMark))
    head.remove_prefix(kLeadingByteOrderMark.size());
  const size_t first = head.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return nullptr;
  const size_t second = head.find_first_not_of(kSpace, first + 1);
  if (second == std::string_view::npos) return nullptr;
  const size_t line_end = head.find_first_of("\r\n", first);
  const size_t next_line = head.find_first_not_of(kSpace, line_end);
  // Each line may be an array of its own.
  const bool more_arrays =
      next_line != std::string_view::npos && head[next_line] == '[';
  if (head[first] == '[' &&
      (line_end < second || (head[second] == '{' && !more_arrays)))
    return "it is one JSON array, not a record on each line; convert it with "
           "`jq -c '.[]'`";
  if (head[first] == '{' && line_end < second && head[second] == '"')
    return "its objects span several lines; put each on one with `jq -c .`";
  return nullptr;
}

}  // namespace isofeed::internal
