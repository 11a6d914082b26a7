"""What runs in a pool's own processes.

The trainer forks one supervisor, which forks the workers. It replaces any that dies,
and answers that one's request in its place. It has a single thread, so the kernel can
kill the workers when it ends, and it ends when the trainer does.
"""

import contextlib
import gc
import mmap
import os
import select
import signal
import struct
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn

from . import _core, _errors
from ._channel import Channel, Descriptor

# Takes a request's setting and its rows, and gives a result for each row.
Work = Callable[[Any, list[Any]], Iterable[Any]]

# What the pool sends to any worker that is free: a channel's number and its ticket.
TASK = struct.Struct("qq")
# What comes back: the ticket, and REPLIED or else the exit code of a dead worker.
ANSWER = struct.Struct("qq")
REPLIED = 1 << 32
_POLL_SECONDS = 0.05


def flush_output() -> None:
    for stream in sys.stdout, sys.stderr:
        with contextlib.suppress(AttributeError, OSError, ValueError):
            stream.flush()


def _run_then_exit(body: Callable[[], object]) -> NoReturn:
    """A forked process must not return to the trainer's code or its exit handlers."""
    try:
        body()
    except BaseException:
        traceback.print_exc()
    os._exit(1)


def _leave_signals_to_the_trainer() -> None:
    """Ctrl-C and a scheduler's signals reach the whole process group. A trainer that
    handles one needs its workers until it has saved."""
    signal.set_wakeup_fd(-1)
    for number in signal.valid_signals():
        if callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_IGN)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)


class Supervisor:
    def __init__(
        self, work: Work, workers: int, tasks: Descriptor, channels: Sequence[Channel]
    ) -> None:
        self._work = work
        self._workers = workers
        self._tasks = tasks
        self._channels = channels
        self._trainer = os.getpid()
        # Each worker's latest task. The kernel writes it here in the very call that
        # takes it from the pipe, so no task can be lost with its worker.
        self._latest = memoryview(mmap.mmap(-1, workers * TASK.size))

    def start(self) -> int:
        """Returns its process id."""
        flush_output()
        return os.fork() or _run_then_exit(self._supervise)

    def _supervise(self) -> None:
        # The trainer's garbage is not this process's to finalise.
        gc.freeze()
        _leave_signals_to_the_trainer()
        # The workers inherit these settings. A failure here ends the pool with an
        # error, while one in a worker would only have that worker replaced.
        _core.keep_freed_memory()
        if "torch" in sys.modules:
            # Its threads did not survive the fork, and the workers use the cores.
            sys.modules["torch"].set_num_threads(1)
        numbers = {self._start_worker(n): n for n in range(self._workers)}
        while os.getppid() == self._trainer:
            process, status = os.waitpid(-1, os.WNOHANG)
            if process not in numbers:
                select.poll().poll(_POLL_SECONDS * 1000)
                continue
            number = numbers.pop(process)
            # If the worker had answered already, the pool passes over this.
            self._answer(number, os.waitstatus_to_exitcode(status))
            numbers[self._start_worker(number)] = number

    def _start_worker(self, number: int) -> int:
        supervisor = os.getpid()
        return os.fork() or _run_then_exit(lambda: self._serve(number, supervisor))

    def _task_of(self, worker: int) -> memoryview:
        return self._latest[worker * TASK.size :][: TASK.size]

    def _answer(self, worker: int, outcome: int) -> None:
        channel, ticket = TASK.unpack(self._task_of(worker))
        answers = self._channels[channel].answers_write_end
        os.write(answers.number, ANSWER.pack(ticket, outcome))

    def _serve(self, number: int, supervisor: int) -> None:
        _core.die_with_parent()
        task = self._task_of(number)
        while os.getppid() == supervisor and os.readv(self._tasks.number, [task]):
            self._reply(self._channels[TASK.unpack(task)[0]])
            flush_output()
            self._answer(number, REPLIED)

    def _reply(self, channel: Channel) -> None:
        started = time.perf_counter()
        results = []
        failure = None
        try:
            for result in self._work(*channel.take_request()):
                results.append(channel.store(result))
                channel.set_results_written(len(results))
        except BaseException as error:
            kind = type(error) if type(error) in _errors.KINDS else _errors.Error
            if isinstance(error, _errors.DataLossError):
                kind = _errors.DataLossError
            failure = kind(_errors.describe(error).decode())
        channel.put_message((results, failure, time.perf_counter() - started))
