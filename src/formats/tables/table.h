#ifndef ISOFEED_SRC_FORMATS_TABLES_TABLE_H_
#define ISOFEED_SRC_FORMATS_TABLES_TABLE_H_

// The interface between the library and the module in arrow_module/, which
// holds all use of Apache Arrow. The module links nothing of the library's, so
// only the standard library's types appear here, and errors are thrown.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "isofeed/pipeline/schema.h"

namespace isofeed::internal {

struct TableError : std::runtime_error {
  enum class Kind { kDamaged, kUnsupported, kOverLimit, kOutOfMemory };
  TableError(Kind error_kind, const std::string& message)
      : std::runtime_error(message), kind(error_kind) {}
  Kind kind;
};

// A table's file, for the length of one call. When a read fails, the call
// throws, and it is for the caller to remember why.
class TableInput {
 public:
  virtual uint64_t size() const = 0;
  virtual bool Read(uint64_t offset, size_t size, void* out) = 0;
  // The bytes in place, for as long as the file lives. Null unless it is
  // mapped.
  virtual const std::byte* Lend(uint64_t offset, size_t size) = 0;
  // The most memory that the call may hold at one time.
  virtual uint64_t memory_limit() const = 0;

 protected:
  ~TableInput() = default;
};

// One leaf of a table's schema: a column, or a field inside one.
struct TableColumn {
  enum class Kind {
    kNumbers,
    kBytes,
    kText,
    kNull,   // It has no type, because it has no values.
    kOther,  // No batch can hold it.
  };
  // With a dot before the name of each field of a struct.
  std::string name = {};
  // As Arrow spells it, for messages.
  std::string type = {};
  Kind kind = Kind::kOther;
  DType dtype = DType::kUint8;
  // An extent for each list around the values, and one for a string's bytes.
  // Unlike in a Feature, any of them may be kVariable.
  std::vector<int64_t> shape = {};
  // What the numbers stand for, if the file's type is not a plain number.
  std::string meaning = {};
  // False if the file's metadata rules them out.
  bool may_have_nulls = false;
};

struct ColumnRequest {
  enum class Part {
    kValues,
    kStringLengths,  // The bytes in each string, as int64.
    kStepLengths,    // The values in each item of the outer list, as int64.
  };
  size_t column = 0;
  Part part = Part::kValues;
  // The length that the lists at each depth must have, or kVariable for any.
  std::vector<int64_t> extents = {};
};

// The cells of one column in consecutive rows, each as a flat run of values.
struct Cells {
  enum class State : uint8_t {
    kPresent,
    kNull,
    // A list inside it has the wrong length, or is null and so has none.
    kMisshapen,
  };
  uint64_t rows = 0;
  const std::byte* values = nullptr;
  // Row i has the values from offsets[i] to offsets[i + 1]. Without offsets, it
  // has value i.
  std::vector<uint64_t> offsets = {};
  // For each row, or empty if all are present.
  std::vector<State> states = {};
  // For each value, whether it is a null inside a list. Empty if none is.
  std::vector<bool> null_values = {};
};

struct DecodedGroup {
  // For each request, its cells in one or more runs of rows.
  std::vector<std::vector<Cells>> columns;
  // Holds the values, except those that the input has lent.
  std::shared_ptr<const void> owner;
  uint64_t owned_bytes = 0;
};

// What a file's metadata says. Its rows lie in groups, which are decoded whole:
// Parquet's row groups or Arrow's record batches. Thread-safe.
class Table {
 public:
  struct Range {
    uint64_t offset;
    uint64_t size;
  };

  virtual ~Table() = default;

  const std::vector<TableColumn>& columns() const { return columns_; }
  const std::vector<uint64_t>& group_rows() const { return group_rows_; }
  // Roughly what this object takes.
  virtual uint64_t memory_bytes() const = 0;

  // Where a group's part of a column is stored.
  virtual Range RangeOf(size_t group, size_t column) const = 0;

  virtual DecodedGroup Decode(
      TableInput& input, size_t group,
      const std::vector<ColumnRequest>& requests) const = 0;

 protected:
  std::vector<TableColumn> columns_;
  std::vector<uint64_t> group_rows_;
};

using TablePtr = std::unique_ptr<const Table>;

struct CsvDialect {
  char separator = ',';
  bool quotes = true;
};

// The whole rows at the start of some CSV text.
struct CsvRows {
  struct Column {
    // Where each cell ends in `bytes`.
    std::vector<uint32_t> ends;
    std::string bytes;
  };
  std::vector<Column> columns;
  uint32_t rows = 0;
  // The bytes of the text that they took.
  size_t consumed = 0;
  // If a row has another number of cells, that number and the row's place in
  // the text. There are no rows then.
  size_t odd_cells = 0;
  size_t odd_offset = 0;
};

class TableModule {
 public:
  virtual TablePtr OpenParquet(TableInput& input) const = 0;

  // An Arrow stream has no footer, so it takes a walk to find its batches. The
  // result can be stored.
  virtual std::vector<uint64_t> IndexArrow(TableInput& input) const = 0;
  virtual TablePtr OpenArrow(TableInput& input,
                             std::vector<uint64_t> index) const = 0;

  // Passes over blank lines, and leaves a last row that lacks its line end.
  // With `columns` 0, it reads only the first row, however many cells that has.
  virtual CsvRows ParseCsv(std::string_view text, CsvDialect dialect,
                           size_t columns) const = 0;

 protected:
  ~TableModule() = default;
};

// The module's only symbol. It gives null if the Arrow that it has been bound
// to is not the one that it was built for. Raise the number with any change
// here.
#define ISOFEED_TABLE_MODULE_ENTRY isofeed_table_module_1
extern "C" const TableModule* ISOFEED_TABLE_MODULE_ENTRY();

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TABLES_TABLE_H_
