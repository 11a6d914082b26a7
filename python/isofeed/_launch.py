"""Where this process stands in a job."""

import contextlib
import sys
from dataclasses import dataclass

from . import _core
from ._errors import Error


@dataclass(frozen=True)
class Launch:
    """This process's place in a job. `local_rank` usually picks the GPU."""

    replica: int
    replicas: int
    local_rank: int


def discover_launch() -> Launch:
    """Asks torch.distributed if it is initialised, and else the launcher's variables.

    Without either, the process is replica 0 of 1. It raises an error where the
    variables show a launcher, but not this process's rank and the job's size.
    """
    return from_torch() or Launch(*_core.discover_launch())


def default_gpu(replica: int | None) -> int:
    """The index that device="cuda" stands for. `replica` is None unless given."""
    if (launch := from_torch()) is not None:
        return launch.local_rank % _gpus()
    local_rank = _core.find_local_rank()
    try:
        rank, size, _ = _core.discover_launch()
    except Error:
        if replica is None:
            raise
        rank = replica
    else:
        if size == 1 or replica is None:
            return (local_rank or 0) % _gpus()
    return (rank if local_rank is None else local_rank) % _gpus()


def _gpus() -> int:
    return max(1, _core.cuda_device_count())


def from_torch() -> Launch | None:
    # A program that has not imported it has not initialised it.
    distributed = sys.modules.get("torch.distributed")
    if not getattr(distributed, "is_initialized", bool)():
        return None
    assert distributed is not None
    rank, size = distributed.get_rank(), distributed.get_world_size()
    local_rank = _core.find_local_rank()
    with contextlib.suppress(Error):
        if size > 1 and _core.discover_launch()[:2] != (rank, size):
            local_rank = None  # The launcher started this process's parent.
    if local_rank is None:
        cuda = sys.modules.get("torch.cuda")
        chosen = cuda is not None and cuda.is_initialized()
        local_rank = cuda.current_device() if cuda and chosen else rank % _gpus()
    return Launch(rank, size, local_rank)
