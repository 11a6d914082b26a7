"""The arrays, sources and functions that a spec refers to by name."""

import functools
import weakref
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _calls, _core, _frames, _pool, _schema, _worker_calls
from ._errors import InvalidArgumentError
from ._global_generators import Seeder
from ._nesting import Nesting
from ._purity import Probe
from ._schema import Feature

_T = TypeVar("_T")

Row = dict[str, NDArray[Any]]
MapFunction = Callable[[Row, _core.Rng], Any]
BatchedMapFunction = Callable[[dict[str, Any], list[_core.Rng]], Any]
Predicate = Callable[[Row], Any]


class RandomAccess(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> Any: ...


class RandomAccessToMany(Protocol):
    def __len__(self) -> int: ...
    def __getitems__(self, indices: list[int], /) -> list[Any]: ...


class Code(Protocol):
    """Functions are bound by weak proxies, as the garbage collector cannot see
    references that C++ holds. Datasets and iterators keep them alive."""

    def bind(self, bindings: _core.Bindings, name: str, probe: Probe) -> None: ...


# By kind and name.
CodeTable = Mapping[tuple[str, str], Code]


class _Shared:
    """Code that several datasets may hold. The library knows it by `identity`, so
    that they share their passes over the data."""

    @property
    def _memory(self) -> dict[object, Any]:
        """What is worked out once in each process."""
        memory: dict[object, Any] = vars(self).setdefault("_remembered", {})
        return memory

    @property
    def identity(self) -> _core.Identity:
        identity: _core.Identity = self._memory.setdefault("identity", _core.Identity())
        return identity

    def __getstate__(self) -> dict[str, object]:
        return {key: value for key, value in vars(self).items() if key != "_remembered"}


class Arrays(_Shared):
    def __init__(self, values: object) -> None:
        self._arrays = {}
        columns = _frames.columns_of(values)
        for name, value in (columns or _schema.by_name(values)).items():
            array = _frames.to_array(name, value)
            if array.ndim == 0 or array.dtype.kind in "OSU":
                raise InvalidArgumentError(
                    f'"{name}" is not an array of numbers with a row for each '
                    "element; use from_source for text and for rows that vary"
                    + (", and give it a dict for each row" if columns else "")
                )
            dtype = _schema.numpy_dtype(_schema.dtype_name(array.dtype))
            self._arrays[name] = np.ascontiguousarray(array, dtype)

    def bind(self, bindings: _core.Bindings, name: str, probe: Probe) -> None:
        features = {k: Feature(a.dtype, a.shape[1:]) for k, a in self._arrays.items()}
        values = [array.reshape(-1).view(np.uint8) for array in self._arrays.values()]
        arrays = _core.Arrays(name, _schema.to_core(features), values)
        bindings.add_arrays(name, self._memory.setdefault("arrays", arrays))


class Source(_Shared):
    def __init__(
        self,
        records: RandomAccess | RandomAccessToMany,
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
            first = _calls.read_item(records, 0)
            features = _schema.infer(_schema.by_name(first, features))
        self._schema = _schema.to_core(features)
        self._lengths = {}
        for name, values in (lengths or {}).items():
            if name not in features or len(values) != self._size:
                raise InvalidArgumentError(
                    f'there are {len(values)} lengths for "{name}"; give {self._size} '
                    f"for one of {list(features)}"
                )
            self._lengths[list(features).index(name)] = [int(n) for n in values]

    @property
    def records(self) -> RandomAccess | RandomAccessToMany:
        return self._records

    def bind(self, bindings: _core.Bindings, name: str, probe: Probe) -> None:
        read = _calls.SourceCall(self, self._schema, probe)
        bindings.add_source(
            name,
            self._schema,
            self._size,
            self._version,
            self._lengths,
            read,
            _calls.reads_many(self._records),
            self.identity,
        )


@dataclass
class Map(_Shared):
    function: Callable[[Any, Any], Any]
    batched: bool = False
    # With none, it runs on the library's threads.
    workers: int = 0
    # The form of the items, if it reads those of from_torch.
    nesting: Nesting | None = None

    @property
    def pool(self) -> _pool.Pool:
        pool: _pool.Pool = self._memory["pool"]
        return pool

    def start_workers(self) -> None:
        """Call it on the user's own thread. On one of the library's, the fork could
        catch the trainer holding a lock, such as that of PyTorch's generator."""
        if self.workers and not ("pool" in self._memory and self.pool.is_usable()):
            work = _worker_calls.MapWork(self.function, self.batched)
            self._memory["pool"] = _pool.Pool(work, self.workers)

    @property
    def tried(self) -> dict[object, dict[str, Feature]]:
        """The outputs that it gave when it was tried, by what it was tried on."""
        tried: dict[object, dict[str, Feature]] = self._memory.setdefault("tried", {})
        return tried

    def bind(self, bindings: _core.Bindings, name: str, probe: Probe) -> None:
        code = weakref.proxy(self)
        if self.workers:
            remote = functools.partial(_worker_calls.WorkerMapCall, code, probe)
            bindings.add_worker_map(name, remote, self.identity)
        elif self.batched:
            batched = functools.partial(_calls.BatchedMapCall, code, probe)
            bindings.add_many_map(name, batched, self.identity)
        else:
            call = functools.partial(_calls.MapCall, code, probe)
            bindings.add_map(name, call, self.identity)


@dataclass
class Filter(_Shared):
    function: Predicate

    def bind(self, bindings: _core.Bindings, name: str, probe: Probe) -> None:
        code = weakref.proxy(self)
        bindings.add_predicate(
            name,
            lambda inputs, _: _calls.PredicateCall(code, probe, inputs),
            self.identity,
        )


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


def bind(table: CodeTable, probed: Collection[tuple[str, str]] = ()) -> _core.Bindings:
    bindings = _core.Bindings()
    for (kind, name), code in table.items():
        code.bind(bindings, name, Probe(kind, name, (kind, name) in probed))
    return bindings


def calls_python(table: CodeTable) -> bool:
    return not all(isinstance(code, Arrays) for code in table.values())


def start_workers(table: CodeTable) -> None:
    for code in table.values():
        if isinstance(code, Map):
            code.start_workers()


def try_as_in_a_worker(code: Callable[[], _T]) -> _T:
    """Runs code once in a child process, with its global generators seeded."""
    return _pool.call_in_child(lambda: Seeder().call(_core.Rng(0), code))


def nesting_of(table: CodeTable, features: Collection[str]) -> Nesting | None:
    """The form of the items of from_torch, if these are still their features."""
    for code in table.values():
        nesting = code.nesting if isinstance(code, Map) else None
        if nesting is not None and nesting.names() == set(features):
            return nesting
    return None
