"""Times contenders in short turns, so that a machine's drift meets them all alike.

A contender is a process. When it is warm, it prints a JSON line that describes it. For
each line that it then reads, it works for one turn, and prints the `elements` and
`seconds` of that turn as a JSON line. Between turns it is stopped together with its
children, so it can neither load ahead nor disturb another.
"""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from typing import Any

TURNS_IN_TIMING = 8


class Contender:
    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self._errors = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            text=True,
            env=environment,
            start_new_session=True,
        )

    def await_answer(self) -> dict[str, Any] | None:
        """Gives None if the process ends well without an answer."""
        assert self._process.stdout is not None
        for line in self._process.stdout:
            if line.startswith("{"):
                os.killpg(self._process.pid, signal.SIGSTOP)
                return dict(json.loads(line))
        if self._process.wait() != 0:
            self._errors.seek(0)
            lines = self._errors.read().strip().splitlines()
            raise ChildProcessError(lines[-1] if lines else "it crashed")
        return None

    def take_turn(self) -> tuple[int, float]:
        os.killpg(self._process.pid, signal.SIGCONT)
        print(file=self._process.stdin, flush=True)
        if (answer := self.await_answer()) is None:
            raise ChildProcessError(f"{self._process.args!r} ended early")
        return answer["elements"], answer["seconds"]

    def close(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._errors.close()


def far_behind(rates: Mapping[str, float]) -> set[str]:
    """The peers' variants that are too slow to be worth timing again.

    `rates` has a rate for each "contender/variant".
    """
    best: dict[str, float] = {}
    for label, rate in rates.items():
        who = label.partition("/")[0]
        best[who] = max(best.get(who, 0), rate)
    return {
        label
        for label, rate in rates.items()
        if (who := label.partition("/")[0]) not in ("isofeed", "limit")
        and rate < 0.6 * best[who]
    }


def time_once(contenders: Mapping[str, Contender]) -> dict[str, float]:
    """Each one's elements a second, over several turns."""
    turns = [
        {name: contender.take_turn() for name, contender in contenders.items()}
        for _ in range(TURNS_IN_TIMING)
    ]
    return {
        name: sum(turn[name][0] for turn in turns)
        / sum(turn[name][1] for turn in turns)
        for name in contenders
    }
