"""Tables of pandas, Polars and Arrow, recognised without importing any of them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import InvalidArgumentError


def columns_of(table: Any) -> dict[str, NDArray[Any]] | None:
    """Each column with its own dtype, or None if this is not a table."""
    labels = _labels(table)
    if labels is None:
        return None
    names = [str(label) for label in labels]
    if len(set(names)) < len(names):
        raise InvalidArgumentError(
            f"the table has the columns {names}; give each a name of its own"
        )
    return {str(label): _column(str(label), table[label]) for label in labels}


def to_array(name: str, value: Any) -> NDArray[Any]:
    """As np.asarray, but no column of integers is rounded to fit a common type."""
    labels = _labels(value)
    if labels is None:
        return _column(name, value)
    matrix = np.asarray(value)
    for number, label in enumerate(labels):
        column = np.asarray(value[label])
        if column.ndim == 1 and column.dtype.kind in "iu":
            with np.errstate(invalid="ignore"):
                kept = np.array_equal(matrix[:, number].astype(column.dtype), column)
            if not kept:
                raise InvalidArgumentError(
                    f'"{name}" would be one array of {matrix.dtype}, which cannot hold '
                    f'its column "{label}"; give the table by itself, so that each '
                    "column is a feature"
                )
    return matrix


def _labels(table: Any) -> list[Any] | None:
    kind = type(table)
    if hasattr(kind, "columns") and hasattr(kind, "__array__"):
        return list(getattr(table, "column_names", table.columns))
    return None


def _column(name: str, column: Any) -> NDArray[Any]:
    array = np.asarray(column)
    declared = str(getattr(column, "dtype", getattr(column, "type", ""))).lower()
    if array.dtype.kind in "fO" and declared.startswith(("int", "uint")):
        raise InvalidArgumentError(
            f'"{name}" holds integers, but NumPy makes {array.dtype} of it, as it does '
            "where values are missing; fill those in, and convert it to int64"
        )
    return array
