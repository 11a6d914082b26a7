"""A running pipeline."""

import base64
import functools
import os
import threading
import weakref
from collections.abc import Callable, Mapping
from dataclasses import astuple
from typing import TYPE_CHECKING, Any

from . import _core, _schema
from ._batch import Batch, Layout, Tally
from ._errors import FailedPreconditionError, InvalidArgumentError
from ._recording import Path

if TYPE_CHECKING:
    from typing_extensions import Self

# Takes a checkpoint, and whether to open the recording, if there is one.
Start = Callable[[_core.Checkpoint | None, bool], _core.Iterator]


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

    def __init__(
        self, start: Start, *, records: bool, ended: threading.Event | None
    ) -> None:
        self._start = start  # It keeps alive the code that the threads call.
        self._records = self._owes_recording = records
        self._ended = ended
        self._logs: weakref.WeakSet[ChecksumLog] = weakref.WeakSet()
        self._begun = False
        self._beginning = threading.Lock()
        if not records:
            self._running = start(None, False)

    @functools.cached_property
    def _running(self) -> _core.Iterator:
        return self._start(None, False)  # To answer questions until _begin.

    def _begin(self) -> _core.Iterator:
        """Opening replaces files, so it waits until load_state_dict cannot come."""
        with self._beginning:
            if self._owes_recording:
                self._running = self._start(None, True)
                self._owes_recording = False
            for log in self._logs:
                log._open(self._running)
            self._begun = True
        return self._running

    @functools.cached_property
    def _layout(self) -> Layout:
        features = _schema.from_core(self._running.schema())
        return Layout(features, self._running.source_names())

    def __iter__(self) -> "Self":
        return self

    def __next__(self) -> Batch:
        batch = (self._running if self._begun else self._begin()).next()
        if batch is None:
            if self._ended is not None:
                self._ended.set()
            raise StopIteration
        return Batch(batch, self._layout)

    def next_all(self) -> list[Batch]:
        """The next step's batch for each replica of this process; [] at the end."""
        batches = (self._running if self._begun else self._begin()).next_all()
        return [Batch(batch, self._layout) for batch in batches]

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
        if self._begun and self._logs:
            raise FailedPreconditionError(
                "a ChecksumLog describes the run so far; delete it, load the state, "
                "and then make a new one"
            )
        if self._records and not self._owes_recording:
            self._running.close()  # A file has one writer.
        self._running = self._start(checkpoint, True)
        self._owes_recording = False

    def save(self, path: Path, combined: Tally | None = None) -> None:
        """Writes the checkpoint as a file, for resume=, the tool or C++."""
        self._save(combined).write(os.fsencode(path))

    def close(self) -> None:
        """Completes the recording, and stops the threads.

        Batches stay valid, and the tallies and state_dict can still be read.
        """
        self._owes_recording = False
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
        parts = ("seed", "pipeline", "data", "schedule")
        return dict(zip(parts, self._running.fingerprint(), strict=True))

    @property
    def wait_times(self) -> dict[str, float]:
        """How long it has waited, by the layer that it waited for."""
        layers = ("order_seconds", "load_seconds", "deliver_seconds")
        return dict(zip(layers, self._running.wait_times(), strict=True))

    def _save(self, combined: Tally | None) -> _core.Checkpoint:
        tally = None if combined is None else _core.Tally(*astuple(combined))
        return self._begin().save(tally)


class ChecksumLog:
    """A file of the checksums of the batches that were used, for `isofeed verify`.

    Give each process its own. It is replaced at the iterator's first step,
    unless that was resumed.
    """

    def __init__(self, path: Path, iterator: Iterator) -> None:
        self._path = os.fsencode(os.path.abspath(path))
        self._core: _core.ChecksumLog | None = None
        iterator._logs.add(self)
        if iterator._begun:
            self._open(iterator._running)

    def add(self, batch: Batch) -> None:
        """Logs a batch that the trainer has used."""
        if self._core is None:
            raise InvalidArgumentError(
                "this batch is not from the log's iterator; give each its own log"
            )
        self._core.add(batch._core)

    def _open(self, running: _core.Iterator) -> None:
        if self._core is None:
            self._core = running.open_log(self._path)
