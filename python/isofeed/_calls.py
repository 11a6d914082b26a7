"""What the library's threads call for each row: the user's code, on bytes.

The garbage collector cannot see the references that C++ holds to these objects, so
they hold the user's code weakly. Datasets and iterators keep it alive.
"""

import weakref
from collections.abc import Iterable, Sequence
from typing import Any

from . import _columns, _core
from ._errors import InvalidArgumentError
from ._purity import Probe
from ._rows import Cells, Decoder, Encoder
from ._schema import CoreFeature


def reads_many(records: object) -> bool:
    """Whether __getitems__ stands for __getitem__. One that is inherited from above
    the class that defines __getitem__ would bypass that class's."""
    for base in type(records).__mro__:
        if "__getitems__" in vars(base):
            return callable(vars(base)["__getitems__"])
        if "__getitem__" in vars(base):
            break
    return False


def read_item(records: Any, record: int) -> Any:
    if hasattr(records, "__getitem__"):
        return records[record]
    (item,) = records.__getitems__([record])
    return item


class SourceCall:
    def __init__(self, code: Any, schema: Sequence[CoreFeature], probe: Probe) -> None:
        self._code = weakref.proxy(code)
        self._schema = schema
        self._probe = probe
        self._reads_many = reads_many(code.records)
        # It is made at the first read, because a dtype may need a later import.
        self._encoder: Encoder | None = None

    def __call__(self, records: list[int]) -> Iterable[Cells]:
        if self._reads_many:
            return self._read_together(records)
        return (self._read_alone(record) for record in records)

    def _read_alone(self, record: int) -> Cells:
        if self._probe.rows_left <= 0:
            return self._encode(self._code.records[record])

        def read() -> Cells:
            return self._encode(self._code.records[record])

        return self._probe.run(read, read, 1)

    def _read_together(self, records: list[int]) -> list[Cells]:
        def read() -> list[Cells]:
            source = self._code.records
            items = source.__getitems__(list(records))
            try:
                if not isinstance(items, list) or len(items) != len(records):
                    raise InvalidArgumentError(
                        f"__getitems__ of {len(records)} records gave {items!r:.80}; "
                        "return a list with an item for each"
                    )
                return [self._encode(item) for item in items]
            except InvalidArgumentError:
                # Some sources return a whole collated batch, for PyTorch's loader.
                if not hasattr(source, "__getitem__"):
                    raise
            rows = [self._encode(source[record]) for record in records]
            self._reads_many = False
            return rows

        if self._probe.rows_left <= 0:
            return read()
        return self._probe.run(read, read, len(records))

    def _encode(self, item: object) -> Cells:
        if self._encoder is None:
            self._encoder = Encoder(self._schema)
        return self._encoder.encode(item)


class MapCall:
    def __init__(
        self,
        code: Any,
        probe: Probe,
        inputs: Sequence[CoreFeature],
        outputs: Sequence[CoreFeature],
    ) -> None:
        self._code = code
        self._probe = probe
        self._decode = Decoder(inputs).decode
        self._encode = Encoder(outputs).encode

    def __call__(self, cells: list[bytearray], rng: _core.Rng) -> Cells:
        if self._probe.rows_left <= 0:
            return self._encode(self._code.function(self._decode(cells), rng))

        def apply(rng: _core.Rng) -> Cells:
            return self._encode(self._code.function(self._decode(_copy(cells)), rng))

        unused = _core.copy_rng(rng)
        return self._probe.run(
            lambda: apply(rng), lambda: apply(_core.copy_rng(unused)), 1
        )


class BatchedMapCall:
    def __init__(
        self,
        code: Any,
        probe: Probe,
        inputs: Sequence[CoreFeature],
        outputs: Sequence[CoreFeature],
    ) -> None:
        self._code = code
        self._probe = probe
        self._decode = _columns.Decoder(inputs).decode
        self._encode = _columns.Encoder(outputs).encode

    def __call__(
        self, rows: _columns.Given, rngs: list[_core.Rng]
    ) -> _columns.Returned:
        if self._probe.rows_left <= 0:
            return self._apply(rows, rngs)
        # The last row is mapped again by itself, which also shows whether it
        # depends on the other rows of the call.
        last, unused = _columns.copy_of_last_row(rows), _core.copy_rng(rngs[-1])
        results = []

        def together() -> Cells:
            results.append(self._apply(rows, rngs))
            return _columns.last_cells(results[0])

        def alone() -> Cells:
            row = _columns.copy_of_last_row(last)
            return _columns.last_cells(self._apply(row, [_core.copy_rng(unused)]))

        self._probe.run(together, alone, 1)
        return results[0]

    def _apply(self, rows: _columns.Given, rngs: list[_core.Rng]) -> _columns.Returned:
        count = len(rngs)
        return self._encode(self._code.function(self._decode(rows), rngs), count)


class PredicateCall:
    def __init__(self, code: Any, probe: Probe, inputs: Sequence[CoreFeature]) -> None:
        self._code = code
        self._probe = probe
        self._decode = Decoder(inputs).decode

    def __call__(self, cells: list[bytearray]) -> bool:
        if self._probe.rows_left <= 0:
            return self._test(cells)

        def test() -> bool:
            return self._test(_copy(cells))

        return self._probe.run(test, test, 1)

    def _test(self, cells: list[bytearray]) -> bool:
        keep = self._code.function(self._decode(cells))
        if keep is None:
            raise InvalidArgumentError("it returned None; return True or False")
        return bool(keep)


def _copy(cells: list[bytearray]) -> list[bytearray]:
    """A function may change its row in place, so each call needs its own."""
    return [cell.copy() for cell in cells]
