#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "src/base/log.h"
#include "src/base/status.h"
#include "src/formats/tables/csv_copy.h"
#include "src/formats/tables/csv_start.h"
#include "src/formats/tables/csv_types.h"
#include "src/formats/tables/load_module.h"
#include "src/formats/tables/table_formats.h"
#include "src/formats/tables/table_layout.h"

namespace isofeed::internal {

namespace {

// Runs body(text, start), where `text` stands at the file's first row as the
// options have it, and `start` is how the rows from there seem to be laid out.
template <typename Body>
absl::Status WithCsvText(const File& file, const FilesOptions& options,
                         const Body& body) {
  ISOFEED_ASSIGN_OR_RETURN(const CsvDialect dialect, DialectOf(options));
  ISOFEED_ASSIGN_OR_RETURN(const TableModule* module,
                           LoadTableModule(file.name()));
  // The text is read in order, and not through this input. The call is for what
  // the parser may throw.
  return ReadTableFile(file, options.io, "its text", [&](TableInput&) {
    CsvText text(*module, file, dialect);
    ThrowIfError(text.Start(options.csv.skip_lines));
    const CsvStart start =
        GuessCsvStart(*module, text.ahead(), dialect,
                      !options.csv.separator.empty(), !options.csv.no_header);
    CsvOptions guessed = options.csv;
    if (start.separator != dialect.separator)
      guessed.separator = {start.separator};
    if (start.title_lines > 0)
      guessed.skip_lines = text.lines_taken() + start.title_lines;
    ThrowIfError(body(text, guessed));
  });
}

// What the file shows, and the options that would suit it.
std::string DescribeGuess(const CsvOptions& given, const CsvOptions& guessed) {
  const bool separator = guessed.separator != given.separator;
  const bool title = guessed.skip_lines != given.skip_lines;
  const std::string quoted =
      absl::StrCat("\"", absl::CEscape(guessed.separator), "\"");
  return absl::StrCat(
      separator ? absl::StrCat("its cells are separated by ", quoted) : "",
      separator && title ? ", and " : "",
      title ? absl::StrCat(
                  "it has a title above its table, which starts at line ",
                  guessed.skip_lines + 1)
            : "",
      "; set `csv {", separator ? absl::StrCat(" separator: ", quoted) : "",
      title ? absl::StrCat(" skip_lines: ", guessed.skip_lines) : "", " }`");
}

absl::StatusOr<std::vector<std::string>> ReadColumnNames(CsvText& text,
                                                         const File& file,
                                                         bool no_header) {
  constexpr size_t kMostColumns = 100'000;
  ISOFEED_ASSIGN_OR_RETURN(const CsvRows header,
                           text.Next(0, /*peek=*/no_header));
  std::vector<std::string> names;
  for (const CsvRows::Column& column : header.columns) {
    const std::string name(absl::StripAsciiWhitespace(column.bytes));
    if (!no_header && !IsUtf8(name))
      return Invalid(file.name(), ": its header holds ", QuoteBytes(name),
                     ", which is not UTF-8; save the file as UTF-8");
    // pandas leaves the name of its index empty.
    names.push_back(no_header      ? absl::StrCat(names.size())
                    : name.empty() ? absl::StrCat("unnamed_", names.size())
                                   : name);
  }
  if (names.size() <= kMostColumns) return names;
  return Refused(file.name(), ": has ", names.size(),
                 " columns, over the limit of ", kMostColumns,
                 "; store such rows as arrays");
}

absl::Status CopyCsv(const File& file, OpenContext& context,
                     const ByteSink& sink) {
  const CsvOptions& csv = context.options.csv;
  return WithCsvText(
      file, context.options,
      [&](CsvText& text, const CsvOptions& guessed) -> absl::Status {
        if (guessed != csv) {
          return Invalid(
              file.name(), ": ", DescribeGuess(csv, guessed),
              guessed.separator == csv.separator
                  ? ""
                  : ", or name the usual separator there if it has one column");
        }
        ISOFEED_ASSIGN_OR_RETURN(const std::vector<std::string> names,
                                 ReadColumnNames(text, file, csv.no_header));
        return WriteCsvCopy(text, names, csv.decimal_comma, context.progress(),
                            sink);
      });
}

absl::StatusOr<OpenedTable> OpenCsv(const FilePtr& file, OpenContext& context) {
  const CsvOptions& csv = context.options.csv;
  ISOFEED_ASSIGN_OR_RETURN(const CsvDialect dialect,
                           DialectOf(context.options));
  // Raise the number with any change to what the copy holds.
  const Stamp settings = Stamp().With(absl::StrCat(
      "1 ", csv.separator, " ", int{dialect.separator}, " ", csv.skip_lines,
      " ", csv.no_header, csv.no_quotes, csv.decimal_comma));
  ISOFEED_ASSIGN_OR_RETURN(
      const FilePtr copy,
      context.store->Copy(
          *file, "cells-" + settings.ToHex().substr(0, 16),
          [&](const ByteSink& sink) { return CopyCsv(*file, context, sink); }));
  OpenedTable opened = {copy, nullptr};
  ISOFEED_RETURN_IF_ERROR(Guarded([&] {
    opened.table = std::make_unique<CsvCopy>(*copy);
    return absl::OkStatus();
  }));
  return opened;
}

// Names such as 0, 1, 2 are those that pandas gives by default.
bool HeaderLooksLikeData(const CsvCopy& copy, bool decimal_comma) {
  size_t numbers = 0;
  size_t places = 0;
  for (size_t c = 0; c < copy.columns().size(); ++c) {
    const Spelled name = ReadSpelling(copy.columns()[c].name, decimal_comma);
    if (name.spelling < Spelling::kInteger || name.spelling > Spelling::kFloat)
      continue;
    ++numbers;
    places +=
        name.spelling == Spelling::kInteger && name.integer + 1 == numbers;
  }
  return numbers > 0 &&
         (places < numbers || (numbers == 1 && copy.columns().size() > 2));
}

absl::StatusOr<FileCounts> CountCsv(const FilePtr& file, OpenContext& context) {
  ISOFEED_ASSIGN_OR_RETURN(const OpenedTable opened, OpenCsv(file, context));
  const auto& copy = static_cast<const CsvCopy&>(*opened.table);
  ISOFEED_ASSIGN_OR_RETURN(FileCounts counts, CountTable(*file, copy));
  CountSpellings(copy, counts.named);
  return counts;
}

absl::StatusOr<RecordFileOpener> SettleCsv(const CountedFiles& files,
                                           OpenContext& context) {
  const CsvOptions& csv = context.options.csv;
  if (!csv.no_header && context.options.features.empty()) {
    ISOFEED_ASSIGN_OR_RETURN(const FilePtr file, files.open(ModelTable(files)));
    ISOFEED_ASSIGN_OR_RETURN(const OpenedTable opened, OpenCsv(file, context));
    if (HeaderLooksLikeData(static_cast<const CsvCopy&>(*opened.table),
                            csv.decimal_comma)) {
      LogWarning(absl::StrCat(file->name(),
                              ": its first row, which is taken for the header, "
                              "holds numbers; if it is "
                              "a record, set `csv { no_header: true }`"));
    }
  }
  return SettleCsvTypes(files, OpenCsv, context);
}

absl::Status ChooseCsvOptions(const FilePtr& file, OpenContext& context) {
  CsvOptions& csv = context.options.csv;
  return WithCsvText(
      *file, context.options, [&](CsvText&, const CsvOptions& guessed) {
        if (guessed != csv)
          context.found.notes.push_back(DescribeGuess(csv, guessed) +
                                        ", as the starter spec does");
        context.found.options.csv = csv = guessed;
        return absl::OkStatus();
      });
}

// Neither is sniffed, because such a file has always given its lines.
Format SeparatedFormat(FileFormat id, const char* name) {
  return {.id = id,
          .name = name,
          .options = kTableOptions | kTakesCsv,
          .choose_options = ChooseCsvOptions,
          .count = CountCsv,
          .settle = SettleCsv};
}

}  // namespace

Format CsvFormat() { return SeparatedFormat(FileFormat::kCsv, "csv"); }
Format TsvFormat() { return SeparatedFormat(FileFormat::kTsv, "tsv"); }

}  // namespace isofeed::internal
