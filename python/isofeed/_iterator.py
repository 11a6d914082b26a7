"""A running pipeline."""

import os
import weakref
from collections.abc import Callable, Mapping
from dataclasses import astuple
from typing import TYPE_CHECKING, Any

from . import _callers, _code, _core, _pytree, _schema
from ._batch import Batch, Layout, Tally, state_of, tally_of
from ._checkpoint import checkpoint_of
from ._errors import FailedPreconditionError
from ._recording import Path

if TYPE_CHECKING:
    from typing_extensions import Self


class Iterator(_core.Iterator):
    """Delivers batches in order, epoch after epoch, while threads load ahead.

    It waits without the GIL, and can go on after a KeyboardInterrupt. A batch
    counts once it is returned. An error in loading comes at its own step, and
    again on every later call.
    """

    # __next__ is the base class's, so that no Python code, and hence no signal
    # handler, runs between the counting of a batch and its return. For the same
    # reason nothing here takes a lock: a handler may call any method at any line.
    _batch_type = Batch

    def __init__(
        self,
        dataset: _core.Dataset,
        code: _code.CodeTable,
        options: _core.IterateOptions,
        order_only: bool,
        record_to: bytes,
        at_end: Callable[[], object] | None,
    ) -> None:
        super().__init__(dataset, order_only, _code.calls_python(code))
        self._code = code  # It keeps alive the code that the threads call.
        self._options = options
        self._record_to = record_to
        self._owes_recording = bool(record_to)
        self._at_end = at_end
        self._logs: weakref.WeakSet[ChecksumLog] = weakref.WeakSet()
        # None until _begin has opened the recording and the logs.
        self._layout: Layout | None = None
        if not record_to:
            self._start_without_recording()

    def _start_without_recording(self) -> None:
        """With a recording, the base class calls this to answer early questions."""
        self._start(self._options, False)

    def _options_that_record(self) -> _core.IterateOptions:
        options = _core.IterateOptions(self._options)
        options.set_record_to(self._record_to)
        return options

    def _begin(self) -> Layout:
        """Opening replaces files, so it waits until load_state_dict cannot come."""
        if self._layout is None:
            if self._owes_recording:
                self._start(self._options_that_record(), False)
                self._owes_recording = False
            for log in list(self._logs):
                log._core.open(self)
            features = _schema.from_core(self._schema())
            nesting = _code.nesting_of(self._code, features)
            _pytree.register_if_jax_is_imported()
            replicas = self._options.replicas
            self._layout = Layout(features, self._source_names(), replicas, nesting)
        return self._layout

    def _note_end(self) -> None:
        if self._at_end is not None:
            self._at_end()

    def __iter__(self) -> "Self":
        _callers.warn_if_lightning_trains_on("an iterator")
        return self

    def next_all(self) -> list[Batch]:
        """The next step's batch for each replica of this process; [] at the end."""
        # Python runs signal handlers after a plain call, but not after this one.
        for batches in iter(self._next_all, None):
            return batches
        return []

    def state_dict(self, combined: Tally | None = None) -> dict[str, Any]:
        """A checkpoint of the steps delivered so far, which JSON can hold.

        Any one replica's restores the job, on any replica and thread count. It
        carries `combined`, the sum of every replica's job_tally, if given.
        """
        return state_of(self._save(combined))

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Goes on from a checkpoint, or says what differs from the saved run."""
        checkpoint = checkpoint_of(state_dict)
        if self._layout is not None and self._logs:
            raise FailedPreconditionError(
                "a ChecksumLog describes the run so far; delete it, load the state, "
                "and then make a new one"
            )
        if self._record_to and not self._owes_recording:
            self._close(False)  # A file has one writer.
        options = self._options_that_record()
        options.resume = checkpoint
        self._start(options, True)
        self._owes_recording = False

    def save(self, path: Path, combined: Tally | None = None) -> None:
        """Writes the checkpoint as a file, for resume=, the tool or C++."""
        self._save(combined).write(os.fsencode(path))

    def close(self) -> None:
        """Completes the recording, and stops the threads.

        Batches stay valid, and the tallies and state_dict can still be read.
        """
        self._owes_recording = False
        self._close(False)

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, _type: object, error: BaseException | None, *_: object) -> None:
        """After an exception, the recording is left incomplete, and replaces an
        older one only if a checkpoint has been saved."""
        is_orderly = isinstance(error, GeneratorExit | None) or (
            isinstance(error, SystemExit) and not error.code
        )
        if is_orderly:
            self.close()
        else:
            self._owes_recording = False
            self._close(True)

    @property
    def steps(self) -> int:
        """How many steps it has delivered since it started or was restored."""
        return self._steps()

    @property
    def steps_left(self) -> int | None:
        """How many it has yet to deliver, as the total of a progress bar.

        None if it never ends, or if the count depends on the order, as with packing.
        len(dataset) can then plan it.
        """
        return self._steps_left()

    @property
    def source_names(self) -> list[str]:
        """The name of each source, by its number in "source_ids"."""
        return list(self._source_names())

    @property
    def tally(self) -> Tally:
        """The counts and checksums of those steps."""
        return tally_of(self._tally())

    def job_tally(self) -> Tally:
        """Its share of the job's tally: replica 0 adds all before the checkpoint.

        The share of any peer but the first is zero.
        """
        return tally_of(self._job_tally())

    def fingerprint(self) -> dict[str, int]:
        """Hashes that must be equal on all the replicas of a job."""
        parts = ("seed", "pipeline", "data", "schedule")
        return dict(zip(parts, self._fingerprint(), strict=True))

    @property
    def wait_times(self) -> dict[str, float]:
        """How long it has waited, by the layer that it waited for."""
        layers = ("order_seconds", "load_seconds", "deliver_seconds")
        return dict(zip(layers, self._wait_times(), strict=True))

    @property
    def stage_times(self) -> dict[str, float]:
        """The seconds that all threads have spent in each stage, with time_stages=True.

        "order" is the choosing of records, and "batch" the copying of rows.
        """
        return self._stage_times()

    @property
    def images_decoded_on_gpu(self) -> int:
        """How many images of the delivered batches a GPU has decoded."""
        return self._images_decoded_on_gpu()

    def _save(self, combined: Tally | None) -> _core.Checkpoint:
        tally = None if combined is None else _core.Tally(*astuple(combined))
        self._begin()
        return self._checkpoint(tally)


class DictIterator:
    """Batches as plain dicts. One that an interrupt cuts short comes again."""

    def __init__(self, batches: Iterator) -> None:
        self._batches = batches
        self._interrupted: list[Batch] = []

    def __iter__(self) -> "Self":
        return self

    def __next__(self) -> dict[str, Any]:
        # Python runs signal handlers at calls, so a batch is taken without one.
        batch = None
        try:
            if self._interrupted:
                batch = self._interrupted[0]
                del self._interrupted[0]
                return dict(batch)
            for batch in self._batches:
                return dict(batch)
        except BaseException:
            if batch is not None:
                self._interrupted += [batch]
            raise
        raise StopIteration


class ChecksumLog:
    """A file of the checksums of the batches that were used, for `isofeed verify`.

    Give each process its own. An older log is replaced at the first `add`, unless
    the iterator was resumed.
    """

    def __init__(self, path: Path, iterator: Iterator) -> None:
        self._core = _core.ChecksumLog(os.fsencode(os.path.abspath(path)))
        iterator._logs.add(self)
        if iterator._layout is not None:
            self._core.open(iterator)

    def add(self, batch: Batch) -> None:
        """Logs a batch that the trainer has used."""
        self._core.add(batch._core)
