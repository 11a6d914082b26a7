"""Keeps a GPU batch until JAX has read it.

The stream that JAX names through DLPack is not the one that it computes on, and
it lets go of an array once the work on it is queued. So a batch that it has let
go of waits here, until a small computation queued after that work has finished.
"""

import collections
import importlib
from typing import Any

from . import _core


class _Fence:
    """For one GPU."""

    def __init__(self, cuda_index: int) -> None:
        jax = importlib.import_module("jax")
        devices = {d.local_hardware_id: d for d in jax.local_devices(backend="gpu")}
        self.released: collections.deque[_core.Batch] = collections.deque()
        self._waiting: list[tuple[Any, list[_core.Batch]]] = []
        self._jax = jax
        with jax.ensure_compile_time_eval():
            self._zero = jax.device_put(0, devices[cuda_index])
        self._compute = jax.jit(lambda x: x + 1)

    def advance(self) -> None:
        batches = [self.released.popleft() for _ in range(len(self.released))]
        if batches:
            with self._jax.ensure_compile_time_eval():
                self._waiting.append((self._compute(self._zero), batches))
        while self._waiting and self._waiting[0][0].is_ready():
            del self._waiting[0]


class _Loan:
    """JAX may drop it on any thread, where it must not be called back."""

    def __init__(self, batch: _core.Batch, fence: _Fence) -> None:
        self._batch = batch
        self._released = fence.released

    def __del__(self) -> None:
        self._released.append(self._batch)


_fences: dict[int, _Fence] = {}


def lend(batch: _core.Batch) -> object:
    """What JAX should hold in place of the batch."""
    if batch.cuda_index not in _fences:
        _fences[batch.cuda_index] = _Fence(batch.cuda_index)
    fence = _fences[batch.cuda_index]
    fence.advance()
    return _Loan(batch, fence)
