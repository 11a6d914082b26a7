"""A loader for Hugging Face Accelerate.

loader = isofeed.accelerate.prepare(accelerator, dataset)
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from accelerate.state import GradientState
from accelerate.utils import send_to_device

from . import _core
from ._batch import Batch
from ._pipeline import Pipeline
from .torch import DataLoader

__all__ = ["prepare"]


def _place_of(accelerator: Any) -> dict[str, Any]:
    """The options that say where this process stands, and where its batches go."""
    # Accelerate gives consecutive ranks the same data under model parallelism.
    config = getattr(accelerator, "parallelism_config", None)
    peers = getattr(config, "non_data_parallel_size", 1)
    replica, peer = divmod(accelerator.process_index, peers)
    stages_on_gpu = accelerator.device.type == "cuda" and _core.cuda_device_count() > 0
    return {
        "replica": replica,
        "replicas": accelerator.num_processes // peers,
        "peer": peer,
        "peers": peers,
        "device": accelerator.device if stages_on_gpu else "cpu",
    }


class _Loader(DataLoader):
    """Tells Accelerate where an epoch ends, so that it steps on the last gradients."""

    # Accelerate reads these two from the loader that is running. A remainder of 0 says
    # that no row was repeated to fill a batch.
    end_of_dataloader = False
    remainder = 0
    device: Any = None

    def __iter__(self) -> Iterator[Any]:
        state = GradientState()
        state._add_dataloader(self)
        try:
            for batch in super().__iter__():
                self.end_of_dataloader = self._passes.is_at_end_of_pass()
                yield batch
        finally:
            state._remove_dataloader(self)

    def _convert(self, batch: Batch) -> Any:
        return send_to_device(super()._convert(batch), self.device)


def prepare(accelerator: Any, dataset: Pipeline, **options: Any) -> DataLoader:
    """An isofeed.torch.DataLoader on the accelerator's rank and device.

    accelerator.save_state and load_state include it, so do not call skip_first_batches.
    `options` are those of the DataLoader.
    """
    loader = _Loader(dataset, **{**_place_of(accelerator), **options})
    loader.device = accelerator.device
    accelerator.register_for_checkpointing(loader)
    return loader
