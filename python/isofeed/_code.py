"""The arrays, sources and functions that a spec refers to by name."""

import functools
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from . import _core, _schema
from ._errors import InvalidArgumentError
from ._schema import CoreFeature, Feature

Row = dict[str, NDArray[Any]]
MapFunction = Callable[[Row, _core.Rng], Any]
Predicate = Callable[[Row], Any]


class RandomAccess(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> Any: ...


class Code(Protocol):
    """Functions are bound by weak proxies, as the garbage collector cannot see
    references that C++ holds. Datasets and iterators keep them alive."""

    def bind(self, bindings: _core.Bindings, name: str) -> None: ...


# By kind and name.
CodeTable = Mapping[tuple[str, str], Code]


class Arrays:
    def __init__(self, values: object) -> None:
        self._arrays = {}
        for name, value in _schema.by_name(values).items():
            array = np.asarray(value)
            if array.ndim == 0 or array.dtype.kind in "OSU":
                raise InvalidArgumentError(
                    f'"{name}" is not an array of numbers with a row for each '
                    "element; use from_source for text and for rows that vary"
                )
            dtype = _schema.numpy_dtype(_schema.dtype_name(array.dtype))
            self._arrays[name] = np.ascontiguousarray(array, dtype)

    def bind(self, bindings: _core.Bindings, name: str) -> None:
        features = {k: Feature(a.dtype, a.shape[1:]) for k, a in self._arrays.items()}
        values = [array.reshape(-1).view(np.uint8) for array in self._arrays.values()]
        bindings.add_arrays(name, _schema.to_core(features), values)


class Source:
    def __init__(
        self,
        records: RandomAccess,
        features: Mapping[str, Feature] | Sequence[str] = (),
        version: str = "",
        lengths: Mapping[str, Sequence[int]] | None = None,
    ) -> None:
        self._records = records
        self._size = len(records)
        self._version = version
        if not isinstance(features, Mapping):
            if self._size == 0:
                raise InvalidArgumentError("the source is empty; declare its features")
            features = _schema.infer(_schema.by_name(records[0], features))
        self._schema = _schema.to_core(features)
        self._lengths = {}
        for name, values in (lengths or {}).items():
            if name not in features or len(values) != self._size:
                raise InvalidArgumentError(
                    f'there are {len(values)} lengths for "{name}"; give {self._size} '
                    f"for one of {list(features)}"
                )
            self._lengths[list(features).index(name)] = [int(n) for n in values]

    def __call__(self, record: int) -> list[tuple[int, bytes]]:
        return _schema.encode_row(self._schema, self._records[record])

    def bind(self, bindings: _core.Bindings, name: str) -> None:
        read = weakref.proxy(self)
        bindings.add_source(
            name, self._schema, self._size, self._version, self._lengths, read
        )


@dataclass
class Map:
    function: MapFunction

    def __call__(
        self,
        inputs: list[CoreFeature],
        cells: list[bytearray],
        outputs: list[CoreFeature],
        rng: _core.Rng,
    ) -> list[tuple[int, bytes]]:
        row = _schema.decode_row(inputs, cells)
        return _schema.encode_row(outputs, self.function(row, rng))

    def bind(self, bindings: _core.Bindings, name: str) -> None:
        bindings.add_map(name, weakref.proxy(self))


@dataclass
class Filter:
    function: Predicate

    def __call__(self, inputs: list[CoreFeature], cells: list[bytearray]) -> bool:
        keep = self.function(_schema.decode_row(inputs, cells))
        if keep is None:
            raise InvalidArgumentError("it returned None; return True or False")
        return bool(keep)

    def bind(self, bindings: _core.Bindings, name: str) -> None:
        bindings.add_predicate(name, weakref.proxy(self))


def default_name(kind: str, code: Map | Filter, taken: CodeTable) -> str:
    """The function's own name, with a number if another function has it."""
    function = code.function
    while isinstance(function, functools.partial):
        function = function.func
    name = base = getattr(function, "__name__", type(function).__name__).strip("<>")
    number = 1
    while taken.get((kind, name), code) != code:
        number += 1
        name = f"{base}_{number}"
    return name


def merge(*tables: CodeTable) -> CodeTable:
    merged: dict[tuple[str, str], Code] = {}
    for table in tables:
        for (kind, name), code in table.items():
            if merged.setdefault((kind, name), code) != code:
                raise InvalidArgumentError(
                    f'two different {kind}s are named "{name}"; pass name= to one'
                )
    return merged


def bind(table: CodeTable) -> _core.Bindings:
    bindings = _core.Bindings()
    for (_, name), code in table.items():
        code.bind(bindings, name)
    return bindings


def calls_python(table: CodeTable) -> bool:
    return not all(isinstance(code, Arrays) for code in table.values())
