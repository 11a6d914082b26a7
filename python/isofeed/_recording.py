"""The order of a run, stored row by row."""

import os

from . import _core

Path = str | os.PathLike[str]


class Recording:
    """A file that iterate(record_to=...), the tool or a C++ program wrote.

    iterate(replay=recording) delivers it again, on any replica count.
    """

    def __init__(self, path: Path) -> None:
        self._core = _core.open_recording(os.fsencode(path))

    @property
    def steps(self) -> int:
        return self._core.steps()

    @property
    def complete(self) -> bool:
        """False if its writer was cut off. A replay then fails in place of ending."""
        return self._core.complete()

    def first_difference(self, other: "Recording") -> str | None:
        """A line that says where two orders first part, or None if they do not."""
        return self._core.first_difference(other._core)
