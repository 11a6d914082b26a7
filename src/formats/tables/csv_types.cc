#include "src/formats/tables/csv_types.h"

#include <algorithm>
#include <functional>
#include <initializer_list>
#include <string>
#include <utility>

#include "src/base/interrupt.h"
#include "src/base/log.h"
#include "src/base/status.h"
#include "src/formats/tables/table_layout.h"

namespace isofeed::internal {

namespace {

constexpr char kBlankRowsFact[] = "blank rows";

std::string SpellingFact(const std::string& column, size_t spelling) {
  return absl::StrCat("spells ", spelling, " ", column);
}

class CsvTyper {
 public:
  CsvTyper(const CountedFiles& files, TableOpener open, OpenContext& context)
      : files_(files), open_(open), context_(context) {}

  absl::StatusOr<TableColumn> TypeOf(TableColumn column) const {
    using enum Spelling;
    const std::string name = column.name;
    const auto count = [&](std::initializer_list<Spelling> spellings) {
      uint64_t sum = 0;
      for (const Spelling spelling : spellings)
        sum += CountOf(SpellingFact(name, static_cast<size_t>(spelling)));
      return sum;
    };
    const uint64_t numbers =
        count({kInteger, kNegative, kUnsigned, kHuge, kFloat});
    const uint64_t words = count({kText, kBool});
    if (count({kNotUtf8}) > 0) {
      ISOFEED_RETURN_IF_ERROR(
          Report(name, kNotUtf8, /*fatal=*/true,
                 "which is not UTF-8; save the file as UTF-8, or give the "
                 "column `dtype: UINT8 shape: -1` in "
                 "`features` to have its bytes"));
    } else if (words == 0 && count({kOtherNotation}) > 0) {
      ISOFEED_RETURN_IF_ERROR(
          Report(name, kOtherNotation, /*fatal=*/true, NotationAdvice()));
    } else if (words > 0 && numbers > 0 &&
               numbers + count({kOtherNotation}) >= words) {
      ISOFEED_RETURN_IF_ERROR(
          Report(name, count({kText}) > 0 ? kText : kBool, /*fatal=*/false,
                 "so it is read as text, though most of its cells are numbers; "
                 "give it a `dtype` in "
                 "`features`: a number's makes such rows bad records, and "
                 "`UINT8 shape: -1` keeps the text"));
    } else if (words > 0 && words == count({kBool}) &&
               numbers + count({kOtherNotation}) == 0) {
      return AsNumbers(std::move(column), DType::kBool);
    } else if (words == 0 && count({kFloat}) > 0) {
      return AsNumbers(std::move(column), DType::kFloat64);
    } else if (words == 0 && numbers > 0) {
      // Longer integers are identifiers, whose digits a float would lose.
      if (count({kUnsigned, kHuge}) == 0)
        return AsNumbers(std::move(column), DType::kInt64);
      if (count({kNegative, kHuge}) == 0)
        return AsNumbers(std::move(column), DType::kUint64);
    }
    return column;
  }

  absl::Status WarnOfBlankRows() const {
    if (CountOf(kBlankRowsFact) == 0) return absl::OkStatus();
    ISOFEED_ASSIGN_OR_RETURN(
        const Example example,
        FindExample([](const CsvCopy& copy) { return copy.blank_rows(); }));
    Warn(absl::StrCat(example.place, " has only separators (as do ",
                      CountOf(kBlankRowsFact),
                      " records in all), and is read as a row of empty cells; "
                      "if it is no record, delete it"));
    return absl::OkStatus();
  }

 private:
  struct Example {
    std::string place;
    std::string text;
  };

  uint64_t CountOf(const std::string& fact) const {
    const auto found = files_.named.find(fact);
    return found == files_.named.end() ? 0 : found->second;
  }

  static TableColumn AsNumbers(TableColumn column, DType dtype) {
    column.kind = TableColumn::Kind::kNumbers;
    column.dtype = dtype;
    column.shape.clear();
    return column;
  }

  std::string NotationAdvice() const {
    return absl::StrCat(context_.options.csv.decimal_comma
                            ? "which has a point; if that is a decimal point, "
                              "leave out `csv.decimal_comma`"
                            : "which has a comma; if that is a decimal comma, "
                              "set `csv { decimal_comma: true }`",
                        ", if it marks thousands, save the numbers without "
                        "such marks, and if the cell is text, give "
                        "the column `dtype: UINT8 shape: -1` in `features`");
  }

  absl::StatusOr<Example> FindExample(
      const std::function<SpellingTally(const CsvCopy&)>& tally_of) const {
    for (size_t i = 0; i < files_.parts.size(); ++i) {
      ISOFEED_RETURN_IF_ERROR(CheckInterrupt());
      ISOFEED_ASSIGN_OR_RETURN(const FilePtr file, files_.open(i));
      ISOFEED_ASSIGN_OR_RETURN(const OpenedTable opened, open_(file, context_));
      const SpellingTally tally =
          tally_of(static_cast<const CsvCopy&>(*opened.table));
      if (tally.count > 0)
        return Example{absl::StrCat(file->name(), ": record ", tally.record),
                       tally.example};
    }
    return Example{files_.parts[0].name, ""};
  }

  void Warn(const std::string& message) const {
    if (context_.purpose == Purpose::kInspect) {
      context_.found.notes.push_back(message);
    } else {
      LogWarning(message);
    }
  }

  // Tells of the first cell with a spelling. Inspect goes on whatever it finds,
  // and its starter spec then reads the column as text.
  absl::Status Report(const std::string& name, Spelling spelling, bool fatal,
                      const std::string& advice) const {
    ISOFEED_ASSIGN_OR_RETURN(
        const Example example, FindExample([&](const CsvCopy& copy) {
          const auto column =
              std::ranges::find(copy.columns(), name, &TableColumn::name);
          return column == copy.columns().end()
                     ? SpellingTally()
                     : copy.tallies()[column - copy.columns().begin()]
                                     [static_cast<size_t>(spelling)];
        }));
    const std::string message =
        absl::StrCat(example.place, ": column ", QuoteBytes(name), " holds ",
                     QuoteBytes(example.text), ", ", advice);
    if (fatal && context_.purpose != Purpose::kInspect) return Invalid(message);
    Warn(message);
    return absl::OkStatus();
  }

  const CountedFiles& files_;
  const TableOpener open_;
  OpenContext& context_;
};

}  // namespace

void CountSpellings(const CsvCopy& copy, NamedCounts& counts) {
  if (copy.blank_rows().count > 0)
    counts[kBlankRowsFact] = copy.blank_rows().count;
  for (size_t c = 0; c < copy.columns().size(); ++c) {
    for (size_t spelling = 0; spelling < kSpellings; ++spelling) {
      if (const uint64_t count = copy.tallies()[c][spelling].count; count > 0)
        counts[SpellingFact(copy.columns()[c].name, spelling)] += count;
    }
  }
}

absl::StatusOr<RecordFileOpener> SettleCsvTypes(const CountedFiles& files,
                                                TableOpener open,
                                                OpenContext& context) {
  const CsvTyper typer(files, open, context);
  ISOFEED_RETURN_IF_ERROR(typer.WarnOfBlankRows());
  return SettleTables(
      files, open,
      [&](TableColumn column) { return typer.TypeOf(std::move(column)); },
      context);
}

}  // namespace isofeed::internal
