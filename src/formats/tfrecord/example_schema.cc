#include "src/formats/tfrecord/example_schema.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "src/base/features.h"
#include "src/base/log.h"
#include "src/formats/common/record_file.h"

namespace isofeed::internal {

namespace {

using Content = FileFeature::Content;

constexpr size_t kMaxSurveyedKeys = 16384;
// After a key, it chooses the feature list over the context.
constexpr char kListSuffix[] = "[]";

bool HasOnlyMessageFields(std::string_view message, uint64_t highest) {
  return ForEachField(message, [&](const WireField& field) {
    return field.tag % 8 == WireField::kBytes && field.tag / 8 <= highest;
  });
}

// Other messages often parse as Examples whose fields are all unknown.
bool HasExampleOutline(std::string_view payload) {
  return HasOnlyMessageFields(payload, 2) &&
         ForEachField(payload, [](const WireField& map) {
           return HasOnlyMessageFields(map.bytes, 1) &&
                  ForEachItem(map.bytes, [](std::string_view entry) {
                    return HasOnlyMessageFields(entry, 2);
                  });
         });
}

bool IsWellFormedExample(std::string_view payload) {
  return ForEachExampleEntry(payload, [](Section section, std::string_view key,
                                         std::string_view value) {
    size_t count = 0;
    return IsUtf8(key) &&
           HasOnlyMessageFields(value, section == Section::kContext ? 3 : 1) &&
           ForEachStep(section, value, [&](const ValueList& values) {
             return values.Count(count);
           });
  });
}

absl::Status CheckKind(const ExampleColumn& column, ValueKind stored) {
  const Feature& feature = column.rule.feature();
  const auto mismatch = [&](const auto&... why) {
    return Invalid("feature \"", ToString({feature}), "\" ", why...);
  };
  if (column.content != Content::kValues) {
    if (!IsInteger(feature.dtype))
      return mismatch("holds lengths; give an integer dtype");
    if (column.content == Content::kStepLengths || stored <= ValueKind::kBytes)
      return absl::OkStatus();
    return mismatch("asks for the lengths of strings, but is stored as ",
                    NameOf(stored), "; leave out `content`");
  }
  if (stored == ValueKind::kFloat && feature.dtype != DType::kFloat32)
    return mismatch("is stored as float; give FLOAT32, and add a cast stage");
  if (stored == ValueKind::kInt64 && IsFloat(feature.dtype))
    return mismatch(
        "is stored as int64; give an integer dtype, and add a cast stage");
  return absl::OkStatus();
}

}  // namespace

ValueKind ExampleSurvey::KeyStats::kind() const {
  const auto* common =
      std::max_element(steps_of_kind.begin() + 1, steps_of_kind.end());
  return *common == 0 ? ValueKind::kNone
                      : static_cast<ValueKind>(common - steps_of_kind.begin());
}

void ExampleSurvey::Add(std::string_view payload) {
  ++records_;
  if (!IsWellFormedExample(payload)) return;
  examples_ += HasExampleOutline(payload) ? 1 : 0;
  Key wanted;
  ForEachExampleEntry(payload, [&](Section section, std::string_view key,
                                   std::string_view value) {
    wanted.first = key;
    wanted.second = section;
    if (keys_.size() == kMaxSurveyedKeys && !keys_.contains(wanted))
      return too_many_keys_ = true;
    KeyStats& stats = keys_[wanted];
    return ForEachStep(section, value, [&](const ValueList& values) {
      if (values.kind() == ValueKind::kNone && section == Section::kContext)
        return true;
      size_t count = 0;
      values.Count(count);
      ++stats.steps_of_kind[static_cast<int>(values.kind())];
      if (std::exchange(stats.last_record, records_) != records_)
        ++stats.records;
      stats.fewest = std::min(stats.fewest, count);
      stats.most = std::max(stats.most, count);
      return true;
    });
  });
}

Feature ExampleSurvey::StoredFeature(Section section,
                                     const KeyStats& stats) const {
  if (stats.kind() <= ValueKind::kBytes) return BytesFeature("");
  Feature feature = {
      "", stats.kind() == ValueKind::kFloat ? DType::kFloat32 : DType::kInt64};
  const std::optional<size_t> count = stats.step_values();
  if (section == Section::kFeatureLists || !count.has_value())
    feature.shape = {kVariable};
  if (count > 1) feature.shape.push_back(static_cast<int64_t>(*count));
  return feature;
}

std::vector<FileFeature> ExampleSurvey::AllFeatures() const {
  std::vector<FileFeature> features;
  for (const auto& [place, stats] : keys_) {
    const auto& [stored_key, section] = place;
    if (stored_key.empty()) continue;
    const bool is_list = section == Section::kFeatureLists;
    const bool is_bytes = stats.kind() == ValueKind::kBytes;
    const std::string key =
        stored_key + (is_list && keys_.contains({stored_key, Section::kContext})
                          ? kListSuffix
                          : "");
    features.push_back({.name = key});
    if (is_bytes && (is_list || stats.most > 1))
      features.push_back({.name = key + ".lengths",
                          .key = key,
                          .content = Content::kStringLengths});
    if (is_list &&
        (!stats.step_values().has_value() || (is_bytes && stats.most > 1)))
      features.push_back({.name = key + ".step_lengths",
                          .key = key,
                          .content = Content::kStepLengths});
  }
  return features;
}

absl::Status ExampleSurvey::NoSuchKey(const std::string& key,
                                      const char* advice) const {
  constexpr size_t kShown = 40;
  std::vector<std::string> known;
  for (auto it = keys_.begin(); it != keys_.end() && known.size() < kShown;
       ++it)
    known.push_back(QuoteBytes(it->first.first));
  return Invalid(
      "none of ", records_, " sampled records has the key ", QuoteBytes(key),
      ", only {", absl::StrJoin(known, ", "),
      keys_.size() > kShown ? ", ..." : "", "}; ",
      keys_.empty() ? "if they are not Examples, set `raw: true`" : advice);
}

absl::StatusOr<ExampleColumn> ExampleSurvey::Column(
    const FileFeature& wanted) const {
  std::string key = KeyOf(wanted);
  std::optional<Section> section;
  auto found = keys_.find({key, Section::kContext});
  if (found == keys_.end()) found = keys_.find({key, Section::kFeatureLists});
  if (found == keys_.end() && key.ends_with(kListSuffix)) {
    key.resize(key.size() - 2);
    section = Section::kFeatureLists;
    found = keys_.find({key, *section});
  }
  const bool seen = found != keys_.end();
  if (seen) section = found->first.second;
  const KeyStats stats = seen ? found->second : KeyStats();
  const bool infer = !wanted.dtype.has_value();
  if (!seen && infer)
    return NoSuchKey(key, "check the name, or give its dtype and shape");

  Feature stored = {"", DType::kInt64, {kVariable}};
  if (wanted.content == Content::kValues) {
    stored = StoredFeature(section.value_or(Section::kContext), stats);
    if (!stored.is_variable() && stats.records < examples_ &&
        !wanted.default_value.has_value())
      stored.shape = {kVariable};
  }
  ISOFEED_ASSIGN_OR_RETURN(Feature feature, DeclaredFeature(wanted, stored));
  ISOFEED_ASSIGN_OR_RETURN(
      CellRule rule,
      CellRule::Create(std::move(feature), wanted.default_value));
  if (!seen && records_ > 0 && !too_many_keys_) {
    if (!rule.may_be_missing() || examples_ == 0)
      return NoSuchKey(key, "check the name, or give a `default_value`");
    LogWarning(absl::StrCat(NoSuchKey(key, "check the name").message()));
  }

  ExampleColumn column = {std::move(rule), key, section, wanted.content};
  ISOFEED_RETURN_IF_ERROR(CheckKind(column, stats.kind()));
  if (wanted.content != Content::kValues) return column;
  column.kind = stats.kind();
  if (infer && column.kind == ValueKind::kNone) column.kind = ValueKind::kBytes;
  if (section == Section::kFeatureLists && column.kind != ValueKind::kBytes &&
      column.rule.variable() &&
      (infer ? stats.step_values().has_value() : wanted.shape.size() > 1)) {
    column.step_values = column.rule.unit() / column.rule.width();
  }
  column.one_string = infer && section == Section::kContext && stats.most <= 1;
  return column;
}

absl::StatusOr<std::vector<ExampleColumn>> ExampleSurvey::Columns(
    std::vector<FileFeature> wanted) const {
  if (wanted.empty() && too_many_keys_) {
    return Invalid("its Examples have over ", kMaxSurveyedKeys,
                   " keys; list those to read in `features`");
  }
  if (wanted.empty()) wanted = AllFeatures();
  if (wanted.empty())
    return Invalid("no key of its Examples has a name; set `raw: true`");
  std::vector<ExampleColumn> columns;
  for (const FileFeature& feature : wanted) {
    ISOFEED_ASSIGN_OR_RETURN(ExampleColumn column, Column(feature));
    columns.push_back(std::move(column));
  }
  return columns;
}

FileFeature Describe(const ExampleColumn& column) {
  const Feature& feature = column.rule.feature();
  FileFeature described = {feature.name, feature.dtype, feature.shape};
  if (column.key != feature.name)
    described.key =
        column.key +
        (column.section == Section::kFeatureLists ? kListSuffix : "");
  described.content = column.content;
  return described;
}

}  // namespace isofeed::internal
