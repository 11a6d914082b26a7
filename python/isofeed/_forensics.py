"""Questions about a dataset's records and about the jobs that have run on it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, NamedTuple

from . import _code, _core, _items, _options, _schema, _spec
from ._batch import Tally, tally_of
from ._errors import InvalidArgumentError
from ._options import Options
from ._pipeline import Pipeline
from ._recording import Path, Recording
from ._schema import CsvOptions, Feature

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class SourceInfo:
    """One of a pipeline's sources. `classes` has the name of each label, if any."""

    name: str
    records: int
    classes: list[str]


@dataclass(frozen=True)
class Fault:
    """The first thing that is wrong in a job's logs.

    `cause` is such as "skipped_step", and `rows` are of the global batch, where they
    can be told. `description` says all of it in one line.
    """

    cause: str
    epoch: int
    step: int
    replica: int
    peer: int
    rows: list[int]
    description: str


@dataclass(frozen=True)
class Verdict:
    """True if there is no fault. `steps` and `tally` cover the steps that are right,
    and `end` is the epoch and the step just after the last of those."""

    steps: int
    tally: Tally
    fault: Fault | None
    end: tuple[int, int]

    def __bool__(self) -> bool:
        return self.fault is None


class Sighting(NamedTuple):
    """Where a record is delivered. `row` is of the global batch."""

    epoch: int
    step: int
    replica: int
    row: int
    pass_: int


class RecordOrigin(NamedTuple):
    """A file, as its source names it, and a record's number within it."""

    path: str
    record: int


@dataclass(frozen=True)
class FileInfo:
    """What files hold. `notes` are for people to read."""

    format: str
    files: int
    records: int
    features: dict[str, Feature]
    classes: list[str]
    notes: list[str]


def _encoded(paths: Path | Sequence[Path]) -> list[bytes]:
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    return [os.fsencode(path) for path in listed]


def _decoded(names: list[bytes]) -> list[str]:
    return [os.fsdecode(name) for name in names]


def inspect(
    paths: Path | Sequence[Path],
    *,
    format: str | None = None,
    features: Sequence[str] = (),
    raw: bool = False,
    csv: CsvOptions | None = None,
) -> FileInfo:
    """Opens files as Dataset.from_files would, and says what they hold.

    With format="jsonl", features="*" lists the fields.
    """
    formats = _core.format_names()
    if format is not None and format not in formats:
        raise InvalidArgumentError(f"format is {format!r}; use one of {formats}")
    number = formats.index(format or "auto")
    layout = asdict(csv or CsvOptions())
    found, files, records, schema, classes, notes = _core.inspect(
        _encoded(paths), number, raw, _spec.listed(features), layout
    )
    listed = _schema.from_core(schema)
    return FileInfo(found, files, records, listed, _decoded(classes), _decoded(notes))


class Forensics(Pipeline):
    @property
    def sources(self) -> list[SourceInfo]:
        """Each source's name, record count and class names."""
        return [
            SourceInfo(name, records, _decoded(classes) or self._own_classes(name))
            for name, records, classes in self._built.sources()
        ]

    @property
    def class_names(self) -> list[str]:
        """Each label's name, from class folders or a PyTorch dataset's `classes`."""
        lists = [source.classes for source in self.sources if source.classes]
        if any(classes != lists[0] for classes in lists):
            raise InvalidArgumentError(
                "the sources have different classes; read each one's from `sources`, "
                "or give them all the same classes="
            )
        return lists[0] if lists else []

    def file_of(self, record: int, source: str = "") -> RecordOrigin:
        """The file that holds a record, such as one of batch.records().

        The source need not be named if it is the only one.
        """
        number = _options.count("record", record)
        path, within = _core.file_of(self._built, source, number)
        return RecordOrigin(os.fsdecode(path), within)

    def locate(
        self, record: int, source: str = "", **options: Unpack[Options]
    ) -> list[Sighting]:
        """Where iterate(**options) delivers a record. It reads no payloads."""
        number = _options.count("record", record)
        found = _core.locate(self._built, source, number, _options.to_core(options))
        return [Sighting(*sighting) for sighting in found]

    def verify(
        self,
        logs: Path | Sequence[Path],
        *,
        seed: int | None = None,
        replay: Recording | Path | None = None,
        epochs: int | None = None,
        steps: int | None = None,
        content: bool = True,
        all_replicas: bool = True,
    ) -> Verdict:
        """Checks the checksum logs of one job, and names the first fault.

        Args:
            logs: One for each process of each of its runs.
            seed: Replaces the dataset's seed.
            replay: Checks against this order in place of the dataset's.
            epochs: The logs must reach the end of this many.
            steps: The logs must hold this many.
            content: Whether to read the payloads of steps with a content checksum.
            all_replicas: False if the logs are those of only some replicas or peers.
        """
        run = Options(seed=seed, replay=replay, epochs=epochs, steps=steps)
        right, tally, found, end = _core.verify(
            self._built, _encoded(logs), _options.to_core(run), content, all_replicas
        )
        fault = None
        if found is not None:
            cause, epoch, step, replica, peer, rows, text = found
            line = text.decode(errors="backslashreplace")
            fault = Fault(cause.name.lower(), epoch, step, replica, peer, rows, line)
        return Verdict(right, tally_of(tally), fault, end)

    def _own_classes(self, source: str) -> list[str]:
        code = self._code.get(("map", source))
        if isinstance(code, _code.Map) and isinstance(code.function, _items.ReadItem):
            return list(map(str, getattr(code.function.records, "classes", ())))
        return []
