"""Warns of Python code that does not give the same result every time.

The first few rows that such code is called for are computed twice, on the thread
that loads them. The batch always gets the first result.
"""

import ast
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

_T = TypeVar("_T")

_ROWS = 8
# Code that draws from a global generator may still give equal results by chance,
# as a random flip does, so it gets this many tries.
_TRIES_WHILE_IT_DRAWS = 20
# The code before one of these stages runs exactly once for each record.
_STORING_STAGES = ("snapshot",)
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|\w+')
# A module, and its functions that get and set its global generator's state.
_GENERATORS = (
    ("random", "getstate", "setstate"),
    ("numpy.random", "get_state", "set_state"),
    ("torch", "get_rng_state", "set_rng_state"),
)
_ADVICE = {
    "source": "move what is random into a map, and draw from the map's rng",
    "map": "keep no state, take all randomness from its rng, and if it is batched, "
    "let no row depend on another",
    "predicate": "decide from the row alone, or use split for a random part",
}


def code_to_probe(
    stages: Sequence[str], code: Iterable[tuple[str, str]]
) -> set[tuple[str, str]]:
    """Which code, by kind and name, may be called twice for a row.

    Code whose results are stored is left out: all that the spec names before a
    storing stage, and the predicate of a filter with a cache_file.
    """
    named: list[str] = []
    stored: set[str] = set()
    predicate = previous = ""
    for token in _TOKEN.findall(" ".join(stages)):
        if token.startswith('"'):
            named.append(ast.literal_eval(f"b{token}").decode(errors="replace"))
            if previous == "predicate":
                predicate = named[-1]
            elif previous == "cache_file":
                stored.add(predicate)
        elif token in _STORING_STAGES:
            stored.update(named)
        previous = token
    return {(kind, name) for kind, name in code if name not in stored}


class Probe:
    """Watches one source, map or predicate, for as long as `rows_left` is above 0."""

    def __init__(self, kind: str, name: str, enabled: bool) -> None:
        self._kind = kind
        self._name = name
        self.rows_left = _ROWS if enabled else 0

    def run(self, compute: Callable[[], _T], again: Callable[[], _T], rows: int) -> _T:
        """Returns compute(), and warns if again() gives something else."""
        before = _generator_states()
        result = compute()
        after = latest = _generator_states()
        drawn = _moved(before, after)
        for _ in range(_TRIES_WHILE_IT_DRAWS):
            try:
                differs = again() != result
            except Exception:
                break  # The row has been loaded, and a probe must not fail it.
            before, latest = latest, _generator_states()
            drawn &= _moved(before, latest)
            if differs:
                # Only these: the trainer may be drawing from the others just now.
                for module, _get, set_state in _GENERATORS:
                    if module in drawn:
                        getattr(sys.modules[module], set_state)(after[module])
                self._warn()
                break
            if not drawn:
                break
        self.rows_left -= rows
        return result

    def compare(self, first: object, second: object) -> None:
        """For code in worker processes, whose global generators are seeded."""
        if first != second:
            self._warn()
        self.rows_left -= 1

    def _warn(self) -> None:
        if self.rows_left > 0:
            warnings.warn(
                f'the {self._kind} "{self._name}" gave two different results for one '
                "row, so batches will differ between runs and replica counts, though "
                f"the order checksum may agree; {_ADVICE[self._kind]}",
                stacklevel=1,
            )
        self.rows_left = 0


def _generator_states() -> dict[str, Any]:
    """The states of the global generators of the modules that have been imported."""
    return {
        module: function()
        for module, get_state, _set in _GENERATORS
        if (function := getattr(sys.modules.get(module), get_state, None))
    }


def _moved(before: dict[str, Any], after: dict[str, Any]) -> set[str]:
    return {
        module
        for module, state in after.items()
        if module not in before or _plain(state) != _plain(before[module])
    }


def _plain(state: Any) -> Any:
    """A state with lists in place of arrays and tensors, so that == compares it."""
    if isinstance(state, dict):
        return {key: _plain(part) for key, part in state.items()}
    if isinstance(state, tuple) and not isinstance(state[-1], int):
        return [_plain(part) for part in state]
    return state.tolist() if hasattr(state, "tolist") else state
