"""A row's values as the bytes that cross to and from the library.

This runs for every row, so all that depends only on the schema is worked out once.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import InvalidArgumentError
from ._schema import VARIABLE, CoreFeature, as_array, by_name, numpy_dtype

# For each feature, its length if that varies, and its bytes.
Cells = list[tuple[int, bytes]]


def with_numpy_types(
    schema: Sequence[CoreFeature],
) -> list[tuple[str, np.dtype[Any], tuple[int, ...]]]:
    return [(name, numpy_dtype(dtype), tuple(shape)) for name, dtype, shape in schema]


class Decoder:
    def __init__(self, schema: Sequence[CoreFeature]) -> None:
        self._features = with_numpy_types(schema)

    def decode(self, cells: list[bytearray]) -> dict[str, NDArray[Any]]:
        row = {}
        for number, (name, dtype, shape) in enumerate(self._features):
            values = np.frombuffer(cells[number], dtype)
            row[name] = values if len(shape) == 1 else values.reshape(shape)
        return row


class Encoder:
    def __init__(
        self,
        schema: Sequence[CoreFeature],
        to_bytes: Callable[[NDArray[Any]], Any] = np.ndarray.tobytes,
    ) -> None:
        self._to_bytes = to_bytes
        self._features = with_numpy_types(schema)
        self._names = [name for name, _, _ in schema]
        self._name_set = set(self._names)

    def encode(self, values: object) -> Cells:
        row = values if type(values) is dict else by_name(values, self._names)
        if row.keys() != self._name_set:
            raise InvalidArgumentError(
                f"the row has the features {list(row)}; give exactly {self._names}"
            )
        cells = []
        for name, dtype, shape in self._features:
            array = row[name]
            if type(array) is not np.ndarray:
                array = as_array(array)
            if array.dtype != dtype:
                array = convert(name, array, dtype)
            length = VARIABLE if array.shape == shape else length_of(name, array, shape)
            cells.append((length, self._to_bytes(array)))
        return cells


def length_of(name: str, array: NDArray[Any], shape: tuple[int, ...]) -> int:
    if array.ndim > 0 and shape[:1] == (VARIABLE,):
        length = len(array)
        if length == 0 or array.shape[1:] == shape[1:]:
            return length
    raise InvalidArgumentError(
        f'feature "{name}" has the shape {array.shape}, not {shape}; '
        "give every row one shape, as by resizing images, or if only its length "
        "varies, declare it with None as its first extent"
    )


def convert(name: str, array: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Rounds to a float type, but never changes a value to fit an integer one."""
    if array.dtype.kind in "biuf":
        with np.errstate(invalid="ignore"):
            converted = array.astype(dtype)
        if dtype.kind not in "biu" or np.array_equal(converted, array):
            return converted
    raise InvalidArgumentError(
        f'feature "{name}" is {dtype}, which cannot hold these {array.dtype} '
        "values; convert them, or declare another dtype"
    )
