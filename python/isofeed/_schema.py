"""Features: their names and types."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._errors import InvalidArgumentError

# A name such as "float32", or a dtype of NumPy, PyTorch or JAX.
DType = Any
# How isofeed._core lists a feature: its name, dtype and shape.
CoreFeature = tuple[str, str, list[int]]

VARIABLE = -1
_DTYPES = (
    *("bool", "uint8", "int8", "uint16", "int16", "uint32", "int32"),
    *("uint64", "int64", "float16", "bfloat16", "float32", "float64"),
)


class Feature(NamedTuple):
    """The type of one row's value. A first extent of None varies by row."""

    dtype: DType
    shape: Sequence[int | None] = ()


@dataclass(frozen=True)
class FileFeature:
    """How to read a feature from files. What is left out is the file's own."""

    dtype: DType = None
    shape: Sequence[int | None] = ()
    key: str | None = None
    default_value: float | None = None
    content: Literal["values", "string_lengths", "step_lengths", "number"] | None = None


@dataclass(frozen=True)
class CsvOptions:
    """How the text of a CSV or TSV file is laid out.

    Attributes:
        separator: One character. The default is a comma, or for TSV a tab.
        no_header: The first row holds values, and the columns are "0", "1" and so on.
        skip_lines: Lines above the table, such as a title.
        no_quotes: A quotation mark is a character like any other.
        decimal_comma: Numbers are written as in 1,5.
    """

    separator: str = ""
    no_header: bool = False
    skip_lines: int = 0
    no_quotes: bool = False
    decimal_comma: bool = False


def dtype_name(dtype: DType) -> str:
    name = str(dtype).removeprefix("torch.")
    if name not in _DTYPES and dtype is not None:
        with contextlib.suppress(TypeError):
            name = np.dtype(dtype).name
    if name not in _DTYPES:
        raise InvalidArgumentError(
            f"the dtype {name} is not supported; use one of {', '.join(_DTYPES)}"
        )
    return name


def numpy_dtype(name: str) -> np.dtype[Any]:
    try:
        return np.dtype(name)
    except TypeError:
        raise InvalidArgumentError(
            f"NumPy has no {name}; import ml_dtypes, or cast after this stage"
        ) from None


def core_shape(shape: Iterable[int | None]) -> list[int]:
    return [VARIABLE if extent is None else extent for extent in shape]


def to_core(features: Mapping[str, Feature]) -> list[CoreFeature]:
    return [
        (name, dtype_name(dtype), core_shape(shape))
        for name, (dtype, shape) in features.items()
    ]


def from_core(schema: Iterable[CoreFeature]) -> dict[str, Feature]:
    return {
        name: Feature(dtype, tuple(None if n == VARIABLE else n for n in shape))
        for name, dtype, shape in schema
    }


def by_name(values: object, names: Sequence[str] = ()) -> Mapping[str, Any]:
    """A dict as it is. A tuple's items, or a lone value, get `names`."""
    if isinstance(values, Mapping):
        return values
    if not isinstance(values, tuple):
        values, names = (values,), names or ["value"]
    if names and len(names) != len(values):
        raise InvalidArgumentError(
            f"there are {len(values)} values for the features {list(names)}; "
            "give one for each, or a dict"
        )
    return dict(zip(names or map(str, range(len(values))), values, strict=True))


def as_array(value: object) -> NDArray[Any]:
    if isinstance(value, str):
        value = value.encode()
    if isinstance(value, bytes | bytearray):
        return np.frombuffer(value, np.uint8)
    return np.asarray(value)


def infer(row: Mapping[str, Any]) -> dict[str, Feature]:
    """Features that fit this row. Only text and bytes may vary in length."""
    features = {}
    for name, value in row.items():
        array = as_array(value)
        is_text = isinstance(value, str | bytes | bytearray)
        shape = (None,) if is_text else array.shape
        features[name] = Feature(dtype_name(array.dtype), shape)
    return features
