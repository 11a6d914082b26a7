"""The order of a run, stored row by row."""

import os
from collections.abc import Iterable
from dataclasses import dataclass

from . import _core

Path = str | os.PathLike[str]


@dataclass(frozen=True)
class Difference:
    """Where two orders first part. `row` is None if only one has the step."""

    epoch: int
    step: int
    row: int | None
    description: str


class Recording:
    """A file that iterate(record_to=...), the tool or a C++ program wrote.

    iterate(replay=recording) delivers it again, on any replica count.
    """

    def __init__(self, path: Path) -> None:
        self._core = _core.open_recording(os.fsencode(path))

    @classmethod
    def merge(cls, parts: Iterable["Recording | Path"], path: Path) -> "Recording":
        """Joins the recordings of a job's replicas into one at `path`."""
        opened = [part if isinstance(part, Recording) else cls(part) for part in parts]
        _core.merge_recordings([part._core for part in opened], os.fsencode(path))
        return cls(path)

    @property
    def steps(self) -> int:
        return self._core.steps()

    @property
    def complete(self) -> bool:
        """False if its writer was cut off. A replay then fails in place of ending."""
        return self._core.complete()

    def first_difference(self, other: "Recording") -> Difference | None:
        """Where two orders first part, or None if they are the same."""
        found = self._core.first_difference(other._core)
        return None if found is None else Difference(*found)
