"""Worker processes, as the trainer's threads use them."""

import collections
import contextlib
import os
import queue
import select
import signal
import threading
import weakref
from collections.abc import Callable, Generator
from typing import Any, TypeVar

from ._channel import Channel, pipe
from ._errors import Error
from ._worker_process import ANSWER, REPLIED, TASK, Supervisor, Work

_T = TypeVar("_T")

# A task this long makes the cost of sending it small.
_TASK_SECONDS = 0.012


class WorkerDied(Error):
    """`row` is the index of the row that the worker had in hand."""

    def __init__(self, row: int, exit_code: int) -> None:
        how = f"exited with the status {exit_code}"
        if exit_code < 0:
            how = f"was killed by signal {-exit_code} ({signal.strsignal(-exit_code)})"
        advice = "look for a crash in the code or in a library that it calls"
        if exit_code == -signal.SIGKILL:
            advice = "if the machine ran out of memory, use fewer workers"
        super().__init__(f"its worker process {how}; {advice}")
        self.row = row


def _kill(supervisor: int, owner: int) -> None:
    if os.getpid() == owner:
        # The program may have collected it already, by waiting for any child.
        with contextlib.suppress(ChildProcessError):
            if os.waitpid(supervisor, os.WNOHANG)[0] == 0:
                os.kill(supervisor, signal.SIGKILL)
                os.waitpid(supervisor, 0)


class Pool:
    """Forks at once, so `work` need not be picklable. The processes end with the pool.
    Any number of threads may call `run`."""

    def __init__(self, work: Work, workers: int) -> None:
        self._workers = workers
        self._owner = os.getpid()
        # Beside each worker's task, these hold tasks that wait, and results that wait
        # behind a slow row. Each takes descriptors, so many workers get fewer.
        self._spare_channels = min(2 * workers, max(32, workers // 4))
        channels = [Channel(n) for n in range(workers + self._spare_channels)]
        self._free: queue.SimpleQueue[Channel] = queue.SimpleQueue()
        for channel in channels:
            self._free.put(channel)
        self._tasks_read_end, self._tasks = pipe()
        # Only the pool's processes keep the other end, so this closes with the last.
        self._lifeline, _kept_by_children = pipe()
        process = Supervisor(work, workers, self._tasks_read_end, channels).start()
        self.close = weakref.finalize(self, _kill, process, self._owner)
        # One call at a time sends its rows, so that earlier batches are done first.
        self._sending = threading.Lock()
        self._row_seconds = _TASK_SECONDS

    def is_usable(self) -> bool:
        """False in a child of fork, and if its processes have been killed."""
        lifeline = select.poll()
        lifeline.register(self._lifeline.number, select.POLLIN)
        return os.getpid() == self._owner and not lifeline.poll(0)

    def run(self, setting: object, rows: list[Any]) -> Generator[Any, None, None]:
        """Gives each row's result in turn. One is valid until the next is asked for."""
        sent: collections.deque[tuple[Channel, int]] = collections.deque()
        try:
            with self._sending:
                begin = 0
                while begin < len(rows):
                    # Nobody sends while this call waits for its own results. So while
                    # other calls hold most channels, it waits for one of theirs.
                    while len(sent) > self._spare_channels and self._free.empty():
                        yield from self._collect(sent)
                    end = begin + self._task_rows(len(rows))
                    sent.append((self._free.get(), begin))
                    self._send(sent[-1][0], (setting, rows[begin:end]))
                    begin = end
            while sent:
                yield from self._collect(sent)
        finally:
            for channel, _ in sent:
                self._free.put(channel)

    def _task_rows(self, rows: int) -> int:
        most = max(1, round(_TASK_SECONDS / self._row_seconds))
        some_are_idle = self._free.qsize() > self._spare_channels
        return min(most, -(-rows // self._workers)) if some_are_idle else most

    def _send(self, channel: Channel, request: object) -> None:
        if channel.awaits_answer:
            # A call that failed has left it, and a worker may still be writing.
            self._await_answer(channel)
        channel.put_request(request)
        channel.ticket += 1
        channel.awaits_answer = True
        os.write(self._tasks.number, TASK.pack(channel.number, channel.ticket))

    def _collect(
        self, sent: collections.deque[tuple[Channel, int]]
    ) -> Generator[Any, None, None]:
        channel, first_row = sent[0]
        if (outcome := self._await_answer(channel)) != REPLIED:
            raise WorkerDied(first_row + channel.results_written(), outcome)
        results, failure, seconds = channel.get_message()
        if failure is not None:
            raise failure
        self._row_seconds += (seconds / len(results) - self._row_seconds) / 4
        for stored in results:
            yield channel.load(stored)
        self._free.put(sent.popleft()[0])

    def _await_answer(self, channel: Channel) -> int:
        events = select.poll()
        for descriptor in channel.answers, self._lifeline:
            events.register(descriptor.number, select.POLLIN)
        while channel.answers.number in dict(events.poll()):
            answer = os.read(channel.answers.number, ANSWER.size)
            ticket, outcome = ANSWER.unpack(answer)
            if ticket == channel.ticket:
                channel.awaits_answer = False
                return int(outcome)
        raise Error(
            "its worker processes have all ended; if they printed no error, they were "
            "killed, and iterating again starts new ones"
        )


def call_in_child(function: Callable[[], _T]) -> _T:
    """Whatever the function does to global state stays in a child process. Its result
    must be picklable."""
    pool = Pool(lambda _setting, _rows: [function()], 1)
    try:
        result: _T
        (result,) = pool.run(None, [None])
        return result
    finally:
        pool.close()
