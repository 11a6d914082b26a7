#ifndef ISOFEED_SRC_PYTHON_CELLS_H_
#define ISOFEED_SRC_PYTHON_CELLS_H_

// How rows cross to and from Python's code: one row as a list of cells, and
// many rows as a list of columns. python/isofeed/_rows.py gives the bytes their
// types. Call these with the GIL.

#include <nanobind/ndarray.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <stdexcept>

#include "absl/types/span.h"
#include "isofeed/pipeline/row.h"
#include "src/python/interpreter.h"

namespace isofeed::python {

template <typename T>
using FlatArray =
    nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Bytes = FlatArray<uint8_t>;

// Copies, because the function may keep them.
inline nb::list ReadRow(const Row& row) {
  nb::list cells;
  for (size_t i = 0; i < row.schema().size(); ++i) {
    const auto bytes = row.Bytes(i, row.schema()[i].dtype);
    cells.append(nb::bytearray(bytes.data(), bytes.size()));
  }
  return cells;
}

// Each cell is (length or -1, values). The values are bytes, or else a large
// array in a worker's shared memory, which is copied without the GIL.
inline void WriteRow(nb::handle cells, RowWriter& row) {
  for (size_t i = 0; i < row.schema().size(); ++i) {
    const nb::object cell = cells[i];
    const auto length = nb::cast<int64_t>(cell[0]);
    const auto write = [&](const void* values, size_t size) {
      const auto room = row.Bytes(i, row.schema()[i].dtype, length);
      if (room.size() != size)
        throw std::invalid_argument("a value does not fit its feature");
      std::copy_n(static_cast<const std::byte*>(values), size, room.data());
    };
    if (nb::isinstance<nb::bytes>(cell[1])) {
      const auto bytes = nb::cast<nb::bytes>(cell[1]);
      write(bytes.data(), bytes.size());
    } else {
      const auto array = nb::cast<Bytes>(cell[1], /*convert=*/false);
      WithoutGil([&] { write(array.data(), array.size()); });
    }
  }
}

inline nb::bytearray UnfilledBytes(size_t size) {
  PyObject* const bytes =
      PyByteArray_FromStringAndSize(nullptr, static_cast<Py_ssize_t>(size));
  if (bytes == nullptr) throw nb::python_error();
  return nb::steal<nb::bytearray>(bytes);
}

// Each column is (the bytes of all rows, int64 offsets into those bytes).
inline nb::list ReadColumns(absl::Span<const Row> rows) {
  const Schema& schema = rows[0].schema();
  nb::list columns;
  for (size_t i = 0; i < schema.size(); ++i) {
    nb::bytearray offsets = UnfilledBytes((rows.size() + 1) * sizeof(int64_t));
    auto* const starts = static_cast<int64_t*>(offsets.data());
    starts[0] = 0;
    for (size_t row = 0; row < rows.size(); ++row)
      starts[row + 1] =
          starts[row] +
          static_cast<int64_t>(rows[row].Bytes(i, schema[i].dtype).size());
    nb::bytearray values = UnfilledBytes(starts[rows.size()]);
    for (size_t row = 0; row < rows.size(); ++row) {
      const auto bytes = rows[row].Bytes(i, schema[i].dtype);
      std::copy_n(bytes.data(), bytes.size(),
                  static_cast<std::byte*>(values.data()) + starts[row]);
    }
    columns.append(nb::make_tuple(values, offsets));
  }
  return columns;
}

// Each column is (the length of each row or -1, the bytes of all rows).
inline void WriteColumns(nb::handle columns, absl::Span<RowWriter> rows) {
  const Schema& schema = rows[0].schema();
  for (size_t i = 0; i < schema.size(); ++i) {
    const nb::object column = columns[i];
    const auto lengths =
        nb::cast<FlatArray<int64_t>>(column[0], /*convert=*/false);
    const auto bytes = nb::cast<Bytes>(column[1], /*convert=*/false);
    if (lengths.size() != rows.size())
      throw std::invalid_argument(
          "a column does not have a value for each row");
    size_t used = 0;
    for (size_t row = 0; row < rows.size(); ++row) {
      const auto room = rows[row].Bytes(i, schema[i].dtype, lengths(row));
      if (room.size() > bytes.size() - used)
        throw std::invalid_argument("a value does not fit its feature");
      std::copy_n(reinterpret_cast<const std::byte*>(bytes.data()) + used,
                  room.size(), room.data());
      used += room.size();
    }
  }
}

}  // namespace isofeed::python

#endif  // ISOFEED_SRC_PYTHON_CELLS_H_
