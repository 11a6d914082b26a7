#ifndef ISOFEED_SRC_LOAD_ROW_SINK_H_
#define ISOFEED_SRC_LOAD_ROW_SINK_H_

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <utility>

#include "absl/status/status.h"
#include "isofeed/pipeline/row.h"
#include "isofeed/pipeline/schema.h"
#include "src/load/context.h"

namespace isofeed::internal {

// Where a source or a transform puts its rows. For each row that it does not
// fail, it must allocate or borrow the cell of every wanted feature. It must
// not touch the cells of the other features. A `row` here is an index into the
// rows that the sink was made with, and not a RowRef::id.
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

  bool reads_once() const { return context_.setting().reads_once; }

  // Memory that lives until the rows have been copied into their batch.
  Arena& arena() { return context_.arena(); }

  // Returns uninitialised, aligned room for a cell's bytes: the place that the
  // cell offers, or else memory in the arena. For a fixed feature, `size` must
  // be exactly its UnitBytes.
  [[gnu::always_inline]] std::byte* Allocate(size_t row, size_t feature,
                                             size_t size) {
    Cell& cell = columns_[feature][row];
    if (cell.data == nullptr) cell.data = arena().Bytes(size);
    cell.size = size;
    return cell.data;
  }

  // Points a cell at existing bytes, without a copy. They must lie in the
  // arena or in something that it keeps, or live as long as the pipeline.
  void Borrow(size_t row, size_t feature, const void* data, size_t size) {
    columns_[feature][row] = {static_cast<std::byte*>(const_cast<void*>(data)),
                              size};
  }

  // Copies a fixed feature's bytes now if the cell offers a place, and
  // otherwise borrows them. For bytes that are still in the CPU's cache,
  // copying now is quicker than copying later.
  void PutWarm(size_t row, size_t feature, const void* data, size_t size) {
    Cell& cell = columns_[feature][row];
    if (cell.data == nullptr) return Borrow(row, feature, data, size);
    std::memcpy(cell.data, data, size);
    cell.size = size;
  }

  // Makes rows unwritten again, before a second attempt at them. Otherwise
  // Allocate could mistake bytes that the first attempt borrowed for a place to
  // write in.
  void Forget(size_t first_row, size_t count) {
    for (Cell* column : columns_) {
      if (column != nullptr)
        std::fill_n(column + first_row, count, Cell{nullptr, Cell::kUnwritten});
    }
  }

  // Fails a row. A Damaged() error can be masked, and any other ends the run at
  // that step.
  void Fail(size_t row, absl::Status status) {
    context_.Fail(rows_[row].id, std::move(status));
  }
  bool failed(size_t row) const { return context_.failed(rows_[row].id); }

  size_t SizeOfCell(size_t row, size_t feature) const {
    return columns_[feature][row].size;
  }

  // For a user's code: Writer gives a writer that checks its arguments, and
  // CheckWritten then fails if the code has left a cell of the row unwritten.
  RowWriter Writer(size_t row) { return {this, row}; }
  absl::Status CheckWritten(size_t row) const;

  // For a user's code: a checked view of one row's cells. A cell that is
  // misaligned is first copied into the arena.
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
