#include <utility>

#include "arrow/config.h"
#include "arrow/util/config.h"
#include "src/formats/tables/arrow_module/ipc_index.h"
#include "src/formats/tables/arrow_module/readers.h"

namespace isofeed::internal {

namespace {

class ArrowModule final : public TableModule {
 public:
  TablePtr OpenParquet(TableInput& input) const override {
    return OpenParquetTable(input);
  }
  std::vector<uint64_t> IndexArrow(TableInput& input) const override {
    return IndexIpcMessages(input);
  }
  TablePtr OpenArrow(TableInput& input,
                     std::vector<uint64_t> index) const override {
    return OpenIpcTable(input, std::move(index));
  }
  CsvRows ParseCsv(std::string_view text, CsvDialect dialect,
                   size_t columns) const override {
    return ParseCsvRows(text, dialect, columns);
  }
};

}  // namespace

const TableModule* ISOFEED_TABLE_MODULE_ENTRY() {
  static const ArrowModule module;
  return arrow::GetBuildInfo().version_major == ARROW_VERSION_MAJOR ? &module
                                                                    : nullptr;
}

}  // namespace isofeed::internal
