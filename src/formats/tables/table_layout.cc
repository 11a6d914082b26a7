#include "src/formats/tables/table_layout.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "src/base/features.h"
#include "src/base/interrupt.h"
#include "src/base/log.h"
#include "src/base/status.h"
#include "src/formats/tables/table_record_file.h"
#include "src/store/bytes.h"

namespace isofeed::internal {

namespace {

// Each file with rows adds 1 to the counts that these name. A column's name may
// hold any byte, so its length comes first.
std::string ColumnFact(const char* fact, const std::string& column) {
  return absl::StrCat(fact, " ", column.size(), " ", column);
}
std::string TypeFact(const TableColumn& column) {
  return ColumnFact("type", column.name) +
         (column.kind == TableColumn::Kind::kOther
              ? column.type
              : ToString({{"", column.dtype, column.shape}}));
}

// A column's place by its name, which is kTwice for a name that several have.
constexpr size_t kTwice = SIZE_MAX;
using ColumnPlaces = std::map<std::string_view, size_t>;

ColumnPlaces PlacesOf(const std::vector<TableColumn>& columns) {
  ColumnPlaces places;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (!places.try_emplace(columns[i].name, i).second)
      places[columns[i].name] = kTwice;
  }
  return places;
}

absl::Status NoSuchColumn(const std::string& key,
                          const std::vector<TableColumn>& columns,
                          const char* fix) {
  constexpr size_t kShown = 30;
  std::vector<std::string> names;
  std::vector<std::string> fields;
  for (const TableColumn& column : columns) {
    if (absl::EqualsIgnoreCase(column.name, key)) {
      return Invalid("has no column ", QuoteBytes(key), ", but has ",
                     QuoteBytes(column.name),
                     ", and case matters; give the feature that `key`, and use "
                     "one spelling in all "
                     "the files");
    }
    if (names.size() < kShown) names.push_back(QuoteBytes(column.name));
    if (column.name.starts_with(key + ".") && fields.size() < kShown)
      fields.push_back(QuoteBytes(column.name));
  }
  if (!fields.empty()) {
    return Invalid("column ", QuoteBytes(key),
                   " has fields; give the feature one of ",
                   absl::StrJoin(fields, ", "), " as its `key`");
  }
  return Invalid("has no column ", QuoteBytes(key), ", but only ",
                 absl::StrJoin(names, ", "),
                 columns.size() > kShown ? " and more" : "", "; ", fix);
}

absl::Status ColumnTwice(const std::string& name) {
  return Invalid("several columns are called ", QuoteBytes(name),
                 "; rename them in the file");
}

struct SettledFeature {
  // It has a dtype.
  FileFeature wanted;
  // The column that gave it that, if the user did not.
  std::optional<TableColumn> model = {};
};

// Opens each of a source's files for the features that have been settled.
struct TableBinder {
  absl::StatusOr<RecordFilePtr> operator()(const FilePtr& file) const {
    ISOFEED_ASSIGN_OR_RETURN(OpenedTable opened,
                             source->open(file, source->context));
    std::vector<ColumnReader> readers;
    if (std::ranges::any_of(opened.table->group_rows(),
                            [](uint64_t rows) { return rows > 0; })) {
      const ColumnPlaces places = PlacesOf(opened.table->columns());
      for (const SettledFeature& feature : features) {
        absl::StatusOr<ColumnReader> reader =
            Bind(feature, opened.table->columns(), places);
        if (!reader.ok()) return At(reader.status(), file->name());
        readers.push_back(*std::move(reader));
      }
    }
    return MakeTableRecordFile(source, file, std::move(opened),
                               std::move(readers));
  }

  absl::StatusOr<ColumnReader> Bind(const SettledFeature& feature,
                                    const std::vector<TableColumn>& columns,
                                    const ColumnPlaces& places) const {
    const FileFeature& wanted = feature.wanted;
    const auto found = places.find(KeyOf(wanted));
    if (found == places.end()) {
      if (wanted.default_value.has_value())
        return ColumnReader::Create(wanted, {.kind = TableColumn::Kind::kNull},
                                    0, nullptr);
      return NoSuchColumn(KeyOf(wanted), columns,
                          "list in `features` the columns that all the files "
                          "have, or give this one "
                          "a `default_value`");
    }
    if (found->second == kTwice) return ColumnTwice(KeyOf(wanted));
    const TableColumn& column = columns[found->second];
    if (!is_csv && feature.model.has_value() &&
        column.kind != TableColumn::Kind::kNull &&
        TypeFact(column) != TypeFact(*feature.model)) {
      return Invalid(
          "column ", QuoteBytes(column.name), " is ", column.type, ", but is ",
          feature.model->type,
          " in another file; give it a `dtype` in `features` that holds both");
    }
    return ColumnReader::Create(
        wanted, column, found->second,
        is_csv ? &source->context.options.csv : nullptr);
  }

  std::shared_ptr<TableSource> source;
  std::vector<SettledFeature> features;
  bool is_csv;
};

class FeatureChooser {
 public:
  FeatureChooser(const CountedFiles& files, TableOpener open,
                 const TextTyper& type_text, OpenContext& context)
      : files_(files), open_(open), type_text_(type_text), context_(context) {}

  absl::StatusOr<std::vector<SettledFeature>> Choose() {
    const size_t model = ModelTable(files_);
    ISOFEED_ASSIGN_OR_RETURN(columns_, ColumnsOf(model));
    places_ = PlacesOf(columns_);
    const absl::Status status =
        context_.options.features.empty() ? ChooseAll() : ChooseListed();
    // A message about one cell names that cell's own file.
    const bool names_file =
        std::ranges::any_of(files_.parts, [&](const SourcePart& part) {
          return !status.ok() &&
                 absl::StartsWith(status.message(), part.name + ": ");
        });
    if (!status.ok())
      return names_file ? status : At(status, files_.parts[model].name);
    return std::move(chosen_);
  }

  // Whether the counts show that some file cannot give a feature.
  bool Disagrees(const SettledFeature& feature) const {
    const std::string& key = KeyOf(feature.wanted);
    const uint64_t holders = CountOf(ColumnFact("has", key));
    if (holders < CountOf("tables") &&
        !feature.wanted.default_value.has_value())
      return true;
    return !type_text_ && feature.model.has_value() &&
           CountOf(TypeFact(*feature.model)) +
                   CountOf(ColumnFact("untyped", key)) <
               holders;
  }

 private:
  uint64_t CountOf(const std::string& fact) const {
    const auto found = files_.named.find(fact);
    return found == files_.named.end() ? 0 : found->second;
  }

  absl::StatusOr<std::vector<TableColumn>> ColumnsOf(size_t index) const {
    ISOFEED_RETURN_IF_ERROR(CheckInterrupt());
    ISOFEED_ASSIGN_OR_RETURN(const FilePtr file, files_.open(index));
    ISOFEED_ASSIGN_OR_RETURN(const OpenedTable opened, open_(file, context_));
    return opened.table->columns();
  }

  void Note(std::string note) {
    LogInfo(absl::StrCat(files_.parts[0].name, ": ", note));
    context_.found.notes.push_back(std::move(note));
  }

  // The column as the first file has it. If that has no values for it, a later
  // file tells its type.
  absl::StatusOr<TableColumn> FindColumn(const std::string& key) const {
    const auto found = places_.find(key);
    if (found != places_.end() && found->second == kTwice)
      return ColumnTwice(key);
    if (found != places_.end() &&
        columns_[found->second].kind != TableColumn::Kind::kNull)
      return columns_[found->second];
    const bool has_type =
        CountOf(ColumnFact("has", key)) > CountOf(ColumnFact("untyped", key));
    for (size_t i = 0; has_type && i < files_.parts.size(); ++i) {
      ISOFEED_ASSIGN_OR_RETURN(const std::vector<TableColumn> columns,
                               ColumnsOf(i));
      for (const TableColumn& column : columns) {
        if (column.name == key && column.kind != TableColumn::Kind::kNull)
          return column;
      }
    }
    if (found != places_.end()) return columns_[found->second];
    return NoSuchColumn(key, columns_, "name one of those in `features`");
  }

  absl::StatusOr<TableColumn> TypedColumn(const FileFeature& wanted) const {
    ISOFEED_ASSIGN_OR_RETURN(TableColumn column, FindColumn(KeyOf(wanted)));
    column.may_have_nulls = CountOf(ColumnFact("nulls", column.name)) > 0;
    if (!type_text_ || wanted.dtype.has_value() ||
        wanted.content != FileFeature::Content::kValues)
      return column;
    return type_text_(std::move(column));
  }

  absl::Status Infer(FileFeature wanted, const TableColumn& column) {
    ISOFEED_ASSIGN_OR_RETURN(const Feature feature,
                             FeatureOfColumn(wanted, column));
    wanted.dtype = feature.dtype;
    wanted.shape = feature.shape;
    if (!column.meaning.empty()) {
      Note(absl::StrCat("column ", QuoteBytes(column.name), " is ",
                        column.meaning, ", and is read as ",
                        ToString(feature.dtype)));
    }
    chosen_.push_back({std::move(wanted), column});
    return absl::OkStatus();
  }

  absl::Status ChooseListed() {
    for (const FileFeature& wanted : context_.options.features) {
      ISOFEED_ASSIGN_OR_RETURN(const TableColumn column, TypedColumn(wanted));
      if (wanted.dtype.has_value()) {
        chosen_.push_back({wanted});
      } else {
        ISOFEED_RETURN_IF_ERROR(Infer(wanted, column));
      }
    }
    return absl::OkStatus();
  }

  absl::Status ChooseAll() {
    std::string first_reason = "it has no columns; check `paths`";
    for (const TableColumn& own : columns_) {
      const FileFeature wanted = {own.name};
      absl::Status status = ColumnTwice(own.name);
      if (places_.at(own.name) != kTwice) {
        ISOFEED_ASSIGN_OR_RETURN(const TableColumn column, TypedColumn(wanted));
        status = Infer(wanted, column);
      }
      if (status.ok()) continue;
      if (&own == columns_.data()) first_reason = std::string(status.message());
      Note(absl::StrCat("left out: ", status.message()));
    }
    if (chosen_.empty())
      return Invalid("gives no feature by itself: ", first_reason);
    NoteLaterColumns();
    if (context_.purpose == Purpose::kInspect) WriteStarterFeatures();
    return absl::OkStatus();
  }

  void NoteLaterColumns() {
    std::set<std::string> known;
    for (const TableColumn& column : columns_)
      known.insert(ColumnFact("has", column.name));
    for (const auto& [fact, count] : files_.named) {
      if (!fact.starts_with("has ") || known.contains(fact)) continue;
      Note(absl::StrCat(
          "left out: column ", QuoteBytes(fact.substr(fact.find(' ', 4) + 1)),
          " is in only ", count, " of the files, and not in the first"));
    }
  }

  // Without a default, a null would stop the starter spec's first run.
  void WriteStarterFeatures() {
    std::vector<std::string> filled;
    for (const auto& [wanted, model] : chosen_) {
      FileFeature& starter =
          context_.found.options.features.emplace_back(wanted);
      const bool is_string = model->kind != TableColumn::Kind::kNumbers;
      if (!model->may_have_nulls ||
          (is_string && starter.shape[0] == kVariable))
        continue;
      const bool has_nan =
          model->dtype == DType::kFloat32 || model->dtype == DType::kFloat64;
      starter.default_value = has_nan ? std::nan("") : 0;
      filled.push_back(QuoteBytes(starter.name));
    }
    if (filled.empty()) return;
    Note(absl::StrCat(
        absl::StrJoin(filled, ", "),
        " may hold nulls, which are bad records unless the feature has a "
        "`default_value`; the starter spec gives NaN or 0"));
  }

  const CountedFiles& files_;
  const TableOpener open_;
  const TextTyper& type_text_;
  OpenContext& context_;
  // Of the model file.
  std::vector<TableColumn> columns_;
  ColumnPlaces places_;
  std::vector<SettledFeature> chosen_;
};

}  // namespace

absl::StatusOr<FileCounts> CountTable(const File& file, const Table& table) {
  constexpr uint64_t kMostGroupRows = uint64_t{1} << 31;
  FileCounts counts;
  for (const uint64_t rows : table.group_rows()) {
    if (rows > kMostGroupRows) {
      return Refused(file.name(), ": a row group claims ", rows,
                     " rows, over the limit of 2^31; write the file again in "
                     "smaller row groups");
    }
    counts.records += rows;
  }
  if (counts.records == 0) return counts;
  counts.named["tables"] = 1;
  for (const TableColumn& column : table.columns()) {
    const bool untyped = column.kind == TableColumn::Kind::kNull;
    counts.named[ColumnFact("has", column.name)] = 1;
    counts.named[untyped ? ColumnFact("untyped", column.name)
                         : TypeFact(column)] = 1;
    if (untyped || column.may_have_nulls)
      counts.named[ColumnFact("nulls", column.name)] = 1;
  }
  return counts;
}

size_t ModelTable(const CountedFiles& files) {
  const auto& parts = files.parts;
  return (std::ranges::find_if(
              parts, [](const SourcePart& part) { return part.records > 0; }) -
          parts.begin()) %
         parts.size();
}

absl::StatusOr<RecordFileOpener> SettleTables(const CountedFiles& files,
                                              TableOpener open,
                                              const TextTyper& type_text,
                                              OpenContext& context) {
  FeatureChooser chooser(files, open, type_text, context);
  ISOFEED_ASSIGN_OR_RETURN(std::vector<SettledFeature> features,
                           chooser.Choose());
  Schema schema;
  bool disagrees = false;
  for (const SettledFeature& feature : features) {
    const FileFeature& wanted = feature.wanted;
    schema.push_back(
        {wanted.name, wanted.dtype.value_or(DType::kUint8), wanted.shape});
    disagrees |= chooser.Disagrees(feature);
  }
  uint64_t records = 0;
  for (const SourcePart& part : files.parts) records += part.records;
  const std::string name =
      files.parts[0].name + (files.parts.size() > 1 ? " and others" : "");
  const TableBinder binder = {
      std::shared_ptr<TableSource>(new TableSource{
          open,
          context,
          std::move(schema),
          {context.options.io.block_cache_bytes, name, records}}),
      std::move(features), static_cast<bool>(type_text)};
  // A large source opens each file on its first use, which is too late to learn
  // that one does not fit.
  for (size_t i = 0; disagrees && i < files.parts.size(); ++i) {
    ISOFEED_ASSIGN_OR_RETURN(const FilePtr file, files.open(i));
    ISOFEED_RETURN_IF_ERROR(binder(file).status());
  }
  return RecordFileOpener(binder);
}

}  // namespace isofeed::internal
