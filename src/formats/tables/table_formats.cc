#include "src/formats/tables/table_formats.h"

#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "src/base/status.h"
#include "src/formats/tables/load_module.h"
#include "src/formats/tables/saved_dataset.h"
#include "src/formats/tables/table_layout.h"

namespace isofeed::internal {

namespace {

// The first page or the footer follows the mark, and starts with a field's
// header.
bool LooksLikeParquet(std::string_view head, std::string_view name) {
  return head.starts_with("PAR1\x15") ||
         ((head.starts_with("PAR1") || head.starts_with("PARE")) &&
          (name.ends_with(".parquet") || name.ends_with(".encrypted") ||
           head.find('\0') != std::string_view::npos));
}

absl::StatusOr<OpenedTable> OpenParquet(const FilePtr& file,
                                        OpenContext& context) {
  ISOFEED_ASSIGN_OR_RETURN(const std::string head, file->Head());
  if (head.starts_with("PARE"))
    return Refused(file->name(),
                   ": is encrypted; write it again without encryption");
  if (!head.starts_with("PAR1"))
    return Invalid(file->name(), ": is not Parquet, as it starts with ",
                   QuoteBytes(head.substr(0, 12)),
                   "; leave `format` out, or narrow `paths`");
  ISOFEED_ASSIGN_OR_RETURN(const TableModule* module,
                           LoadTableModule(file->name()));
  OpenedTable opened = {file, nullptr};
  ISOFEED_RETURN_IF_ERROR(ReadTableFile(
      *file, context.options.io, "its footer",
      [&](TableInput& input) { opened.table = module->OpenParquet(input); }));
  return opened;
}

// A stream starts with a mark, the length of its schema's message, and the
// place of that message's root. Before Arrow 0.15 it had no mark.
bool LooksLikeArrow(std::string_view head, std::string_view name) {
  if (head.starts_with(std::string_view("ARROW1\0\0", 8)) ||
      head.starts_with(std::string_view("FEA1\0", 5)))
    return true;
  if (head.size() < 16) return false;
  const bool marked = LoadLittle<uint32_t>(head.data()) == UINT32_MAX;
  const auto length = LoadLittle<uint32_t>(head.data(), marked ? 4 : 0);
  const auto root = LoadLittle<uint32_t>(head.data(), marked ? 8 : 4);
  return length % 4 == 0 && root % 4 == 0 && root >= 4 && root <= 64 &&
         root < length && length <= INT32_MAX &&
         (marked || name.ends_with(".arrow") || name.ends_with(".arrows") ||
          name.ends_with(".stream"));
}

absl::StatusOr<OpenedTable> OpenArrow(const FilePtr& file,
                                      OpenContext& context) {
  ISOFEED_ASSIGN_OR_RETURN(const std::string head, file->Head());
  if (head.starts_with("FEA1"))
    return Refused(file->name(),
                   ": is Feather version 1; write it again as version 2, the "
                   "default since 2020");
  ISOFEED_ASSIGN_OR_RETURN(const TableModule* module,
                           LoadTableModule(file->name()));
  const auto read = [&](const std::function<void(TableInput&)>& body) {
    return ReadTableFile(*file, context.options.io, "its metadata", body);
  };
  ISOFEED_ASSIGN_OR_RETURN(
      const Words index,
      context.store->Index(
          *file, "batches", [&]() -> absl::StatusOr<IndexWords> {
            IndexWords words;
            ISOFEED_RETURN_IF_ERROR(read(
                [&](TableInput& input) { words = module->IndexArrow(input); }));
            return words;
          }));
  OpenedTable opened = {file, nullptr};
  ISOFEED_RETURN_IF_ERROR(read([&](TableInput& input) {
    opened.table = module->OpenArrow(input, index.Range(0, index.size()));
  }));
  return opened;
}

template <TableOpener kOpen>
absl::StatusOr<FileCounts> CountTypedTable(const FilePtr& file,
                                           OpenContext& context) {
  ISOFEED_ASSIGN_OR_RETURN(const OpenedTable opened, kOpen(file, context));
  context.progress().Advance(file->size());
  return CountTable(*file, *opened.table);
}

template <TableOpener kOpen>
absl::StatusOr<RecordFileOpener> SettleTypedTables(const CountedFiles& files,
                                                   OpenContext& context) {
  return SettleTables(files, kOpen, nullptr, context);
}

}  // namespace

Format ParquetFormat() {
  return {.id = FileFormat::kParquet,
          .name = "parquet",
          .options = kTableOptions,
          .sniff = LooksLikeParquet,
          .count = CountTypedTable<OpenParquet>,
          .settle = SettleTypedTables<OpenParquet>};
}

Format ArrowFormat() {
  return {.id = FileFormat::kArrow,
          .name = "arrow",
          .options = kTableOptions,
          .sniff = LooksLikeArrow,
          .choose_files = ChooseSavedDatasetFiles,
          .count = CountTypedTable<OpenArrow>,
          .settle = SettleTypedTables<OpenArrow>};
}

}  // namespace isofeed::internal
