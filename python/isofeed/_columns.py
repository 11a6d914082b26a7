"""The values of many rows, as they cross to and from the library for a batched map."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _rows, _schema
from ._batch import Ragged
from ._errors import InvalidArgumentError
from ._schema import VARIABLE, CoreFeature, Feature

# For each feature, the bytes of all rows, and int64 offsets into them.
Given = list[tuple[bytearray, bytearray]]
# For each feature, the length of each row if that varies, and the bytes of all.
Returned = list[tuple[NDArray[np.int64], NDArray[np.uint8]]]


class Decoder:
    def __init__(self, schema: Sequence[CoreFeature]) -> None:
        self._features = _rows.with_numpy_types(schema)

    def decode(self, columns: Given) -> dict[str, Any]:
        rows: dict[str, Any] = {}
        for (name, dtype, shape), (data, starts) in zip(
            self._features, columns, strict=True
        ):
            values = np.frombuffer(data, dtype)
            offsets = np.frombuffer(starts, np.int64)
            if shape[:1] == (VARIABLE,):
                unit = dtype.itemsize * int(np.prod(shape[1:]))
                rows[name] = Ragged(values.reshape(shape), offsets // unit)
            else:
                rows[name] = values.reshape(len(offsets) - 1, *shape)
        return rows


class Encoder:
    def __init__(self, schema: Sequence[CoreFeature]) -> None:
        self._features = _rows.with_numpy_types(schema)
        self._names = [name for name, _, _ in schema]

    def encode(self, values: object, rows: int) -> Returned:
        columns = _schema.by_name(values, self._names)
        if columns.keys() != set(self._names):
            raise InvalidArgumentError(
                f"the rows have the features {list(columns)}; "
                f"give exactly {self._names}"
            )
        return [
            _encode(name, _counted(name, columns[name], rows), dtype, shape)
            for name, dtype, shape in self._features
        ]


def _counted(name: str, column: Any, rows: int) -> Any:
    if hasattr(column, "__array__"):
        column = np.asarray(column)
    is_sequence = isinstance(column, list | tuple | Ragged) or np.ndim(column) > 0
    if not is_sequence or len(column) != rows:
        given = f"{len(column)} values" if is_sequence else f"a {type(column).__name__}"
        raise InvalidArgumentError(
            f'feature "{name}" has {given} for {rows} rows; give a list, an array or '
            "a Ragged with a value for each row"
        )
    return column


def _encode(
    name: str, column: Any, dtype: np.dtype[Any], shape: tuple[int, ...]
) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
    def fitted(array: NDArray[Any]) -> NDArray[Any]:
        return array if array.dtype == dtype else _rows.convert(name, array, dtype)

    def length(array: NDArray[Any]) -> int:
        return VARIABLE if array.shape == shape else _rows.length_of(name, array, shape)

    if isinstance(column, Ragged) and shape[:1] == (VARIABLE,):
        offsets = np.asarray(column.offsets, np.int64)
        values = fitted(np.asarray(column.values)[offsets[0] : offsets[-1]])
        length(values)
        lengths = np.diff(offsets)
        if (lengths < 0).any() or offsets[-1] - offsets[0] != len(values):
            raise InvalidArgumentError(
                f'feature "{name}" has offsets that fall, or pass the end of its '
                "values; give the start of each row, and then the end of the last"
            )
    elif isinstance(column, np.ndarray) and column.dtype.kind not in "OSU":
        values = fitted(column)
        lengths = np.full(len(column), length(values[0, ...]), np.int64)
    else:
        arrays = [fitted(_schema.as_array(value)) for value in column]
        lengths = np.array([length(array) for array in arrays], np.int64)
        values = np.concatenate(arrays, axis=None)
    return lengths, np.ascontiguousarray(values).reshape(-1).view(np.uint8)


def infer(columns: Mapping[str, Any]) -> dict[str, Feature]:
    """Features that fit the columns of one row. What is in a list or a Ragged may
    vary in length, and what is in an array may not."""
    features = {}
    for name, column in columns.items():
        column = _counted(name, column, 1)
        ((dtype, shape),) = _schema.infer({name: column[0]}).values()
        varies = shape and not isinstance(column, np.ndarray)
        features[name] = Feature(dtype, (None, *shape[1:]) if varies else shape)
    return features


def first_row(rows: Mapping[str, Any]) -> dict[str, Any]:
    """The same columns, cut to one row."""
    return {
        name: Ragged(column[0], column.offsets[:2])
        if isinstance(column, Ragged)
        else column[:1]
        for name, column in rows.items()
    }


def copy_of_last_row(columns: Given) -> Given:
    row = []
    for data, starts in columns:
        cell = data[np.frombuffer(starts, np.int64)[-2] :]
        row.append((cell, bytearray(np.array([0, len(cell)], np.int64).tobytes())))
    return row


def join(rows: Sequence[Sequence[bytearray]]) -> Given:
    """The columns of rows that are given as their cells."""
    return [
        (
            bytearray().join(cells),
            bytearray(np.cumsum([0, *map(len, cells)], dtype=np.int64).tobytes()),
        )
        for cells in zip(*rows, strict=True)
    ]


def split(columns: Returned) -> list[tuple[tuple[int, NDArray[np.uint8]], ...]]:
    """Each row's cells: the length of each feature if that varies, and its bytes."""
    cells = []
    for lengths, data in columns:
        # A fixed feature's length of -1 gives each row an equal share.
        ends = np.cumsum(lengths) * (len(data) // (int(lengths.sum()) or 1))
        cells.append(zip(lengths.tolist(), np.split(data, ends[:-1]), strict=True))
    return list(zip(*cells, strict=True))


def last_cells(columns: Returned) -> _rows.Cells:
    """The last row, in a form that == compares."""
    return [(length, data.tobytes()) for length, data in split(columns)[-1]]
