"""A map in worker processes: the half that the library's threads call, and the half
that runs in the workers."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _columns, _core, _rows
from ._errors import InvalidArgumentError
from ._global_generators import Seeder
from ._pool import WorkerDied
from ._purity import Probe
from ._schema import CoreFeature

# A row's cells, and the state of its Rng.
Request = tuple[list[bytearray], bytes]
# A row's new cells, and whether they may depend on random draws.
Result = tuple[list[tuple[int, Any]], bool]

# A cell of this size is copied straight from its array into the shared memory.
_LARGE_CELL_BYTES = 1 << 14


class WorkerMapCall:
    def __init__(
        self,
        code: Any,
        probe: Probe,
        inputs: Sequence[CoreFeature],
        outputs: Sequence[CoreFeature],
    ) -> None:
        self._code = code
        self._probe = probe
        self._schemas = pickle.dumps((inputs, outputs))
        # After a call fails, the library asks again for each row to find the one at
        # fault. A new worker might well succeed then, and hide that one had died.
        self._deaths: dict[bytes, WorkerDied] = {}

    def __call__(self, rows: list[Request]) -> Iterator[Result]:
        if len(rows) == 1 and (death := self._deaths.pop(rows[0][1], None)):
            raise death
        try:
            if self._probe.rows_left > 0:
                self._probe_with(rows[0])
            yield from self._code.pool.run(self._schemas, rows)
        except WorkerDied as error:
            if len(rows) > 1:
                self._deaths[rows[min(error.row, len(rows) - 1)][1]] = error
            raise

    def _probe_with(self, row: Request) -> None:
        def compute() -> list[bytes]:
            results = self._code.pool.run(self._schemas, [row])
            return [bytes(cell) for cells, _ in results for _, cell in cells]

        self._probe.compare(compute(), compute())


def _cell_of(array: NDArray[Any]) -> object:
    if array.nbytes < _LARGE_CELL_BYTES:
        return array.tobytes()
    flat = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    return pickle.PickleBuffer(flat.data)


class MapWork:
    """The work of the pool. Each worker has its own copy."""

    def __init__(self, function: Callable[[Any, Any], Any], batched: bool) -> None:
        self._function = function
        self._batched = batched
        self._seeder = Seeder()
        self._coders: dict[bytes, tuple[Any, Any]] = {}

    def __call__(self, schemas: bytes, rows: list[Request]) -> Iterator[Result]:
        if schemas not in self._coders:
            inputs, outputs = pickle.loads(schemas)
            self._coders[schemas] = (
                (_columns.Decoder(inputs), _columns.Encoder(outputs))
                if self._batched
                else (_rows.Decoder(inputs), _rows.Encoder(outputs, _cell_of))
            )
        if self._batched:
            yield from self._map_together(rows, *self._coders[schemas])
        else:
            for row in rows:
                yield self._map_alone(row, *self._coders[schemas])

    def _map_alone(
        self, row: Request, decoder: _rows.Decoder, encoder: _rows.Encoder
    ) -> Result:
        cells, state = row

        def apply() -> tuple[Any, _core.Rng]:
            rng = _core.rng_from_state(state)
            return self._function(decoder.decode([c.copy() for c in cells]), rng), rng

        values, rng = self._seeder.call(_core.rng_from_state(state), apply)
        drew = self._seeder.code_has_drawn or _core.words_drawn(rng) > 0
        return encoder.encode(values), drew

    def _map_together(
        self, rows: list[Request], decoder: _columns.Decoder, encoder: _columns.Encoder
    ) -> Iterator[Result]:
        def apply() -> tuple[Any, list[_core.Rng]]:
            rngs = [_core.rng_from_state(state) for _, state in rows]
            columns = _columns.join([cells for cells, _ in rows])
            return self._function(decoder.decode(columns), rngs), rngs

        values, rngs = self._seeder.call(_core.Rng(0), apply)
        if self._seeder.code_has_drawn:
            raise InvalidArgumentError(
                "it is batched and draws from a global generator, which cannot be "
                "seeded for each row; draw from its rngs, or leave out batched=True"
            )
        results = _columns.split(encoder.encode(values, len(rows)))
        for cells, rng in zip(results, rngs, strict=True):
            yield [(n, _cell_of(data)) for n, data in cells], _core.words_drawn(rng) > 0
