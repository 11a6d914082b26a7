#ifndef ISOFEED_SRC_LOAD_ROW_SINK_H_
#define ISOFEED_SRC_LOAD_ROW_SINK_H_

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "isofeed/pipeline/row.h"
#include "isofeed/pipeline/schema.h"
#include "src/load/context.h"

namespace isofeed::internal {

// Where a source or a transform puts its rows. Each cell of a wanted feature
// must be allocated or borrowed, unless its row fails, and no other may be
// touched.
class RowSink {
 public:
  RowSink(LoadContext& context, const Schema& schema,
          absl::Span<const RowRef> rows, Columns columns)
      : context_(context), schema_(schema), rows_(rows), columns_(columns) {}

  const Schema& schema() const { return schema_; }

  bool wants(size_t feature) const { return columns_[feature] != nullptr; }
  // Gives the unwanted features cells that nobody reads, for a producer that
  // cannot leave them out.
  void WantAll();

  // Keeps an object, such as a pinned block, for as long as the arena's memory.
  void Keep(std::shared_ptr<const void> owner) {
    context_.Keep(std::move(owner));
  }

  // Memory that lives until the rows have been copied into their batch.
  Arena& arena() { return context_.arena(); }

  // Uninitialised, aligned room for a cell. For a fixed feature, `size` must be
  // exactly UnitBytes.
  [[gnu::always_inline]] std::byte* Allocate(size_t row, size_t feature,
                                             size_t size) {
    Cell& cell = columns_[feature][row];
    if (cell.data == nullptr) cell.data = arena().Bytes(size);
    cell.size = size;
    return cell.data;
  }

  // Points a cell at bytes in the arena, or that live as long as the pipeline.
  void Borrow(size_t row, size_t feature, const void* data, size_t size) {
    columns_[feature][row] = {static_cast<std::byte*>(const_cast<void*>(data)),
                              size};
  }

  // Borrows a fixed feature's bytes, or copies them now if their place is
  // known.
  // That is quicker for bytes that have just been read.
  void PutWarm(size_t row, size_t feature, const void* data, size_t size) {
    Cell& cell = columns_[feature][row];
    if (cell.data == nullptr) return Borrow(row, feature, data, size);
    std::memcpy(cell.data, data, size);
    cell.size = size;
  }

  // Makes rows unwritten again, before a second attempt at them. Without this,
  // Allocate could take bytes that the first attempt borrowed for room to write
  // in.
  void Forget(size_t first_row, size_t count) {
    for (Cell* column : columns_) {
      if (column != nullptr)
        std::fill_n(column + first_row, count, Cell{nullptr, Cell::kUnwritten});
    }
  }

  // Damaged() errors can be masked; any other ends the run at that step.
  void Fail(size_t row, absl::Status status) {
    context_.Fail(rows_[row].id, std::move(status));
  }
  bool failed(size_t row) const { return context_.failed(rows_[row].id); }

  size_t SizeOfCell(size_t row, size_t feature) const {
    return columns_[feature][row].size;
  }

  // For a user's code: a checked writer, and a check that it wrote everything.
  RowWriter Writer(size_t row) { return {this, row}; }
  absl::Status CheckWritten(size_t row) const;

  // For a user's code: a checked view of cells, moved first if misaligned.
  static Row Reader(const Schema& schema, Columns columns, size_t row,
                    Arena& arena);

 private:
  friend class isofeed::RowWriter;

  LoadContext& context_;
  const Schema& schema_;
  absl::Span<const RowRef> rows_;
  Columns columns_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_LOAD_ROW_SINK_H_
