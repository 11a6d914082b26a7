"""Stores rows, and does the work of a job's start ahead of it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

from . import _core, _launch, _options
from ._errors import InvalidArgumentError
from ._pipeline import Pipeline
from ._recording import Path

if TYPE_CHECKING:
    from typing_extensions import Self


class PrepareProgress(NamedTuple):
    """How far the pass that is under way has come, in "bytes" or "records"."""

    activity: str
    unit: str
    done: int
    total: int


class _OtherTasksRemain(Exception):
    """A snapshot that later stages need is not finished yet."""


class PreparingStages(Pipeline):
    def snapshot(self, path: Path, name: str = "") -> Self:
        """Stores the rows so far in a folder, once, and then reads them from there.

        Nothing before it may be random. If the data changes, its parts are made
        again. If the stages or their code do, the folder is refused: a map or a
        predicate with no `version` gets one from its code. `name` is its name as a
        source, by default that of the first source before it.
        """
        root = None if os.path.isabs(path) else os.getcwd()
        return self._then("snapshot", path=path, name=name, root=root)

    def prepare(
        self,
        *,
        task: int | None = None,
        tasks: int | None = None,
        threads: int = 0,
        on_progress: Callable[[PrepareProgress], object] | None = None,
        masked_records: Iterable[tuple[str, int]] = (),
    ) -> bool:
        """Makes the snapshots, indexes, lengths and verdicts that iterating would.

        It also checks those that are there. After a crash or Ctrl-C, what was
        finished stays.

        Args:
            task: Which of `tasks` this process is. It makes only its own share of a
                snapshot, and the task that ends last finishes it. Without the two,
                they come from torch.distributed, the launcher or a Slurm array.
            tasks: How many processes prepare this dataset.
            threads: The most that work at once. 0 means every available core.
            on_progress: Called on this thread about ten times a second, in place of
                the line on a terminal. What it raises stops the work.
            masked_records: (source, record) of records to get past, as in iterate.

        Returns:
            False if a snapshot still waits for other tasks.
        """
        options = _options_of_task(task, tasks)
        options.threads = _options.count("threads", threads, _options.MAX_INT)
        for source, record in masked_records:
            options.mask_record(source, _options.count("a masked record", record))
        report = (
            None
            if on_progress is None
            else lambda *state: on_progress(PrepareProgress(*state))
        )

        def prepare_first(before_a_map: Pipeline) -> None:
            if not before_a_map._built.prepare(options, report):
                raise _OtherTasksRemain

        try:
            return self._build_once(prepare_first).prepare(options, report)
        except _OtherTasksRemain:
            return False


def _options_of_task(task: int | None, tasks: int | None) -> _core.PrepareOptions:
    options = _core.PrepareOptions()
    if (task is None) != (tasks is None):
        raise InvalidArgumentError(
            f"task is {task} and tasks is {tasks}; give both, or neither"
        )
    if task is not None:
        options.task = _options.count("task", task, _options.MAX_INT)
        options.tasks = _options.count("tasks", tasks, _options.MAX_INT)
        options.own_share_only = True
    elif (launch := _launch.from_torch()) is not None:
        options.task, options.tasks = launch.replica, launch.replicas
    else:
        options.take_task_from_launcher()
    return options
