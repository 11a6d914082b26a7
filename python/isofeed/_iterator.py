"""A running pipeline."""

import base64
import functools
import os
from collections.abc import Callable, Mapping
from dataclasses import astuple
from typing import TYPE_CHECKING, Any

from . import _core, _schema
from ._batch import Batch, Layout, Tally
from ._errors import InvalidArgumentError
from ._recording import Path

if TYPE_CHECKING:
    from typing_extensions import Self

Start = Callable[[_core.Checkpoint | None], _core.Iterator]


def checkpoint_of(state: Mapping[str, Any] | Path) -> _core.Checkpoint:
    if not isinstance(state, Mapping):
        return _core.read_checkpoint(os.fsencode(state))
    try:
        saved = base64.b64decode(state["checkpoint"], validate=True)
    except (KeyError, TypeError, ValueError):
        raise InvalidArgumentError(
            f"a dict with the keys {list(state)} holds no checkpoint; give what "
            "Iterator.state_dict returned"
        ) from None
    return _core.parse_checkpoint(saved)


class Iterator:
    """Delivers batches in order, epoch after epoch, while threads load ahead.

    It waits without the GIL, and can go on after a KeyboardInterrupt. An error
    in loading comes at its own step, and again on every later call.
    """

    def __init__(self, start: Start, *, records: bool) -> None:
        self._start = start  # It keeps alive the code that the threads call.
        self._records = records
        # Starting replaces the recording, which load_state_dict may be about to need.
        if not records:
            self._running = start(None)

    @functools.cached_property
    def _running(self) -> _core.Iterator:
        return self._start(None)

    @functools.cached_property
    def _layout(self) -> Layout:
        features = _schema.from_core(self._running.schema())
        return Layout(features, self._running.source_names())

    def __iter__(self) -> "Self":
        return self

    def __next__(self) -> Batch:
        batch = self._running.next()
        if batch is None:
            raise StopIteration
        return Batch(batch, self._layout)

    def next_all(self) -> list[Batch]:
        """The next step's batch for each replica of this process; [] at the end."""
        return [Batch(batch, self._layout) for batch in self._running.next_all()]

    def state_dict(self, combined: Tally | None = None) -> dict[str, Any]:
        """A checkpoint of the steps delivered so far, which JSON can hold.

        Any one replica's restores the job, on any replica and thread count. It
        carries `combined`, the sum of every replica's job_tally, if given.
        """
        saved = self._save(combined).to_bytes()
        return {"checkpoint": base64.b64encode(saved).decode()}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Goes on from a checkpoint, or says what differs from the saved run."""
        checkpoint = checkpoint_of(state_dict)
        if self._records:
            self.close()  # A file has one writer.
        self._running = self._start(checkpoint)

    def save(self, path: Path, combined: Tally | None = None) -> None:
        """Writes the checkpoint as a file, for resume=, the tool or C++."""
        self._save(combined).write(os.fsencode(path))

    def close(self) -> None:
        """Completes the recording, and stops the threads. Batches stay valid."""
        if "_running" in vars(self):
            self._running.close()

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def steps(self) -> int:
        """How many steps it has delivered since it started or was restored."""
        return self._running.steps()

    @property
    def tally(self) -> Tally:
        """The counts and checksums of those steps."""
        return Tally(*self._running.tally().fields())

    def job_tally(self) -> Tally:
        """Its share of the job's tally: replica 0 adds all before the checkpoint."""
        return Tally(*self._running.job_tally().fields())

    def fingerprint(self) -> dict[str, int]:
        """Hashes that must be equal on all the replicas of a job."""
        parts = ("seed", "pipeline", "data", "steps")
        return dict(zip(parts, self._running.fingerprint(), strict=True))

    @property
    def wait_times(self) -> dict[str, float]:
        """Seconds spent waiting for each layer: order, load and deliver."""
        layers = ("order", "load", "deliver")
        return dict(zip(layers, self._running.wait_times(), strict=True))

    def _save(self, combined: Tally | None) -> _core.Checkpoint:
        tally = None if combined is None else _core.Tally(*astuple(combined))
        return self._running.save(tally)


class ChecksumLog:
    """A file of the checksums of the batches that were used, for `isofeed verify`.

    Give each process its own. It is replaced, unless the iterator was resumed.
    """

    def __init__(self, path: Path, iterator: Iterator) -> None:
        self._core = iterator._running.open_log(os.fsencode(path))

    def add(self, batch: Batch) -> None:
        """Logs a batch that the trainer has used."""
        self._core.add(batch._core)
