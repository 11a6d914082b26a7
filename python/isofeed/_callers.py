"""Finds out which framework is calling, where using isofeed in the obvious way would
go wrong in silence. None of them tells the data that it reads, so most of this looks
at the call stack. It imports no framework."""

import sys
import warnings
from collections.abc import Iterator
from types import FrameType

from ._errors import FailedPreconditionError

_ACCELERATES_SHARDERS = ("IterableDatasetShard", "DataLoaderDispatcher")
IN_PLACE_OF_TORCHS_LOADER = (
    "use isofeed.torch.DataLoader(dataset) in place of PyTorch's DataLoader, or "
    "isofeed.transformers.Trainer in place of Hugging Face's"
)


def _frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame
        frame = frame.f_back


def _module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def lightning_is_setting_up_training() -> bool:
    """Whether Lightning's fit loop is taking in its training data just now."""
    has_lightning = "lightning" in sys.modules or "pytorch_lightning" in sys.modules
    return has_lightning and any(
        frame.f_code.co_name == "setup_data"
        and _module_of(frame).endswith(".loops.fit_loop")
        for frame in _frames()
    )


def warn_if_lightning_trains_on(what: str) -> None:
    if lightning_is_setting_up_training():
        warnings.warn(
            f"Lightning was given {what} of isofeed, which does not follow its epochs, "
            "ranks and checkpoints; give it isofeed.torch.DataLoader(dataset)",
            stacklevel=3,
        )


def torch_worker() -> tuple[int, int] | None:
    """This process's number and the count, in a worker of PyTorch's DataLoader."""
    get_info = getattr(sys.modules.get("torch.utils.data"), "get_worker_info", None)
    info = get_info and get_info()
    return None if info is None else (info.id, info.num_workers)


def refuse_torch_worker() -> None:
    if torch_worker() is not None:
        raise FailedPreconditionError(
            "isofeed is running inside a worker of PyTorch's DataLoader, where every "
            f"worker would give the same batches; {IN_PLACE_OF_TORCHS_LOADER}. For "
            "Python code, give workers= to from_torch, from_source or map"
        )


def check_before_iterating(replica: int | None, replicas: int, sharded: bool) -> None:
    """`sharded` says whether the pipeline has a shard stage."""
    if (worker := torch_worker()) is not None:
        number, count = worker
        # A program that has given each worker its own share gets right batches.
        as_replica = replicas % count == 0 and (replica or 0) % count == number
        if not (sharded or as_replica):
            refuse_torch_worker()
    if replicas > 1 and "accelerate" in sys.modules:
        for frame in _frames():
            if (
                _module_of(frame) == "accelerate.data_loader"
                and type(frame.f_locals.get("self")).__name__ in _ACCELERATES_SHARDERS
            ):
                raise FailedPreconditionError(
                    f"the batches would be sharded twice: among {replicas} replicas "
                    "here, and again by Accelerate, which would drop rows; use "
                    "isofeed.accelerate.prepare(accelerator, dataset) or "
                    "isofeed.transformers.Trainer"
                )
