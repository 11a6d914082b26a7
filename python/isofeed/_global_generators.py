"""Seeds the global generators of `random`, NumPy and PyTorch for each row. It runs only
in worker processes, so the trainer's own generators are left alone."""

import random
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import numpy.random

from . import _core

_T = TypeVar("_T")

# Keeps the seeds apart from what the code draws from the row's own Rng.
_SEED_STREAM = 1


def _torch_generator() -> Any:
    return getattr(sys.modules.get("torch"), "default_generator", None)


def _seed_all(rng: _core.Rng) -> None:
    seeds = _core.Rng(_core.copy_rng(rng).bits64(), _SEED_STREAM)
    random.seed(seeds.bits64())
    np.random.seed([seeds.bits32(), seeds.bits32()])
    if (generator := _torch_generator()) is not None:
        generator.manual_seed(seeds.bits64())


def _states() -> tuple[object, ...]:
    numpy_state: Any = np.random.get_state()
    generator = _torch_generator()
    torch_state = generator and generator.get_state().numpy().tobytes()
    return random.getstate(), numpy_state[1].tobytes(), numpy_state[2:], torch_state


class Seeder:
    def __init__(self) -> None:
        # Once the code has drawn from them, there is no need to go on looking.
        self.code_has_drawn = False

    def call(self, rng: _core.Rng, code: Callable[[], _T]) -> _T:
        """Runs `code` with seeds that follow from `rng`, which it leaves as it is."""
        had_torch = _torch_generator() is not None
        _seed_all(rng)
        before = None if self.code_has_drawn else _states()
        result = code()
        if not had_torch and _torch_generator() is not None:
            # The code has just imported it, too late for it to be seeded.
            sys.modules["torch"].set_num_threads(1)
            return self.call(rng, code)
        self.code_has_drawn = before is None or _states() != before
        return result
