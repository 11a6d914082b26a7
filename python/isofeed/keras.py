"""Keras's `fit`, on any of its backends.

isofeed.keras.fit(model, dataset, x="image", y="label", epochs=10)
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import keras
import numpy as np

from . import _launch
from ._batch import Batch
from ._errors import InvalidArgumentError
from ._pipeline import Pipeline

__all__ = ["batches", "fit"]


def _data_shards() -> tuple[int, int] | None:
    """This process's shard and the count, if Keras is set to divide the data."""
    distribution = keras.distribution.distribution()
    if distribution is None:
        return None
    return distribution.data_shard_id, distribution.num_data_shards


class _Steps(keras.utils.PyDataset):
    """Keras asks for batches by number, and begins again at 0 after a look ahead."""

    def __init__(
        self,
        dataset: Pipeline,
        columns: tuple[Any, Any, Any],
        first_step: int,
        count: int | None,
        options: dict[str, Any],
    ) -> None:
        super().__init__()
        self._dataset = dataset
        self._columns = columns
        self._first_step = first_step
        self._count = count
        shards = _data_shards()
        if shards is None:
            launch = _launch.from_torch()
            shards = (launch.replica, launch.replicas) if launch else (0, 1)
        self._options = {"replica": shards[0], "replicas": shards[1], **options}
        # With this setting, each of n processes asks for every n-th number.
        distribution = keras.distribution.distribution()
        takes_turns = getattr(distribution, "auto_shard_dataset", False)
        self._numbers_per_step = shards[1] if takes_turns else 1
        self._batches: Iterator[Batch] = iter(())
        self._next_step: int | None = None

    @property
    def num_batches(self) -> int | None:
        return None if self._count is None else self._count * self._numbers_per_step

    def __getitem__(self, index: int) -> tuple[Any, ...]:
        step = self._first_step + index // self._numbers_per_step
        if step != self._next_step:
            self._batches = self._dataset.iterate(
                start_step=step, epochs=-1, **self._options
            )
        self._next_step = step + 1
        return self._arguments(next(self._batches))

    def _arguments(self, batch: Batch) -> tuple[Any, ...]:
        def column(name: str) -> Any:
            is_mask = name == "mask" and name not in batch._layout.features
            return batch.mask.astype(np.float32) if is_mask else batch[name]

        if self._columns[0] is not None:
            named = [names for names in self._columns if names is not None]
            return tuple(keras.tree.map_structure(column, names) for names in named)
        item = batch._nest(dict(batch))
        if not isinstance(item, tuple | list):
            raise InvalidArgumentError(
                f"nothing says which of the features {list(batch)} are the model's "
                "inputs; name them in x=, and the targets in y="
            )
        return tuple(item)


def batches(
    dataset: Pipeline,
    x: Any = None,
    y: Any = None,
    sample_weight: Any = None,
    **options: Any,
) -> Any:
    """Epoch 0, for model.evaluate and model.predict. The arguments are as for fit."""
    return _Steps(dataset, (x, y, sample_weight), 0, len(dataset), options)


def fit(
    model: Any,
    dataset: Pipeline,
    x: Any = None,
    y: Any = None,
    sample_weight: Any = None,
    *,
    epochs: int = 1,
    steps_per_epoch: int | None = None,
    start_step: int | None = None,
    options: dict[str, Any] | None = None,
    **arguments: Any,
) -> Any:
    """Calls model.fit, from the step that the model's optimizer has reached.

    So to resume, load the model with its optimizer, and make the same call. The rest
    of an interrupted epoch is a call of model.fit by itself.

    Args:
        model: A compiled model.
        dataset: It ends with a stage that batches, whose size is that of all processes.
        x: The name of the input feature, or a list or dict of names. Without it, the
            items of from_torch must be (x, y) or (x, y, sample_weight).
        y: The same for the targets.
        sample_weight: The same for the weights, where "mask" is the batch's mask.
        epochs: Those of the whole job.
        steps_per_epoch: The default is len(dataset).
        start_step: In place of the optimizer's count, as 0 is for fine-tuning.
        options: For Dataset.iterate.
        **arguments: For model.fit. validation_data may be a dataset of isofeed.

    Returns:
        The History of the last call, or None if no step was left to take.
    """
    columns, options = (x, y, sample_weight), options or {}
    _check_fit_arguments(arguments)
    if isinstance(arguments.get("validation_data"), Pipeline):
        arguments["validation_data"] = batches(arguments["validation_data"], *columns)
    steps = steps_per_epoch or len(dataset)
    if start_step is None:
        accumulated = getattr(model.optimizer, "gradient_accumulation_steps", None)
        updates = int(keras.ops.convert_to_numpy(model.optimizer.iterations))
        start_step = updates * (accumulated or 1)

    history = None
    while start_step < epochs * steps:
        epoch, done = divmod(start_step, steps)
        last = epoch + 1 if done else epochs
        history = model.fit(
            _Steps(dataset, columns, start_step, None, options),
            initial_epoch=epoch,
            epochs=last,
            steps_per_epoch=steps - done,
            shuffle=False,
            **arguments,
        )
        if model.stop_training:
            break
        start_step = last * steps
    return history


def _check_fit_arguments(arguments: dict[str, Any]) -> None:
    for name in "batch_size", "shuffle", "initial_epoch":
        if name in arguments:
            raise TypeError(
                f"there is no argument {name}; the dataset batches and shuffles, and "
                "start_step says where to begin"
            )
    callbacks = arguments.get("callbacks") or ()
    if any(isinstance(c, keras.callbacks.BackupAndRestore) for c in callbacks):
        raise InvalidArgumentError(
            "BackupAndRestore would restore the model after its place in the data is "
            "chosen; save with ModelCheckpoint, and load the model before this call"
        )
