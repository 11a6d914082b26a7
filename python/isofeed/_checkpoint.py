"""What a saved job has consumed."""

import base64
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from . import _core
from ._batch import SourceTally, source_tallies
from ._errors import InvalidArgumentError
from ._recording import Path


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


@dataclass(frozen=True)
class CheckpointInfo:
    """Where a checkpoint stands.

    Attributes:
        seed: The job's.
        epoch: That of the next step.
        step: The next one, counted in its epoch. A new batch size may start here.
        steps: How many the job has delivered, in all its runs.
        mixture_rows: For each mixture, outermost first, the first row at which a new
            phase of weights may start, or None if none may.
        sources: What each has given to the whole job. Empty if the checkpoint was
            saved without the tally of all the replicas.
        history: When sources grew and the pack length changed, for with_history.
    """

    seed: int
    epoch: int
    step: int
    steps: int
    mixture_rows: list[int | None]
    sources: dict[str, SourceTally]
    history: str


def inspect_checkpoint(state: Mapping[str, Any] | Path) -> CheckpointInfo:
    """Reads a state dict, or a checkpoint's file."""
    seed, epoch, step, steps, rows, sources, history = checkpoint_of(state).fields()
    first_rows = [None if row == _core.ENDLESS else row for row in rows]
    return CheckpointInfo(
        seed, epoch, step, steps, first_rows, source_tallies(sources), history
    )
