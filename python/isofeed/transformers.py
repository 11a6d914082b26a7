"""Hugging Face's Trainer, for datasets of isofeed.

trainer = isofeed.transformers.Trainer(model, args, train_dataset=dataset)
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Collection, Iterator
from typing import Any

import transformers

from ._batch import Batch
from ._errors import FailedPreconditionError, InvalidArgumentError
from ._pipeline import Pipeline
from .accelerate import _place_of
from .torch import DataLoader

__all__ = ["Trainer"]

# The key of the loader's state among the callbacks' in trainer_state.json.
_STATE = "isofeed"


def _model_inputs(
    values: dict[str, Any], has_shifted_labels: bool, accepted: Collection[str] | None
) -> dict[str, Any]:
    """Gives the features of pack and from_tokens the names that models know."""
    for ours, theirs in ("tokens", "input_ids"), ("positions", "position_ids"):
        if ours in values and theirs not in values and ours not in (accepted or ()):
            values[theirs] = values.pop(ours).long()
    if accepted is not None:
        values = {name: value for name, value in values.items() if name in accepted}
    if has_shifted_labels and "labels" in values:
        # A model would shift `labels` once more, but takes these as they are.
        values["labels"] = values["shift_labels"] = values["labels"].long()
    if "position_ids" in values and "use_cache" in (accepted or ["use_cache"]):
        # Only without a cache does a model keep packed documents apart.
        values["use_cache"] = False
    return values


class _Loader(DataLoader):
    to_inputs: Callable[[dict[str, Any]], dict[str, Any]]

    def _convert(self, batch: Batch) -> Any:
        return self.to_inputs(batch.torch(mask=self._mask))


class _EvaluationLoader(_Loader):
    def __iter__(self) -> Iterator[Any]:
        self.set_epoch(0)
        return super().__iter__()

    def _convert(self, batch: Batch) -> Any:
        # All ranks come to the same answer, so none is left waiting for the others.
        replicas = self._options["replicas"]
        is_short = batch.global_rows != self.__dict__.setdefault(
            "_full_rows", batch.global_rows
        )
        if replicas > 1 and (is_short or batch.global_rows % replicas):
            raise InvalidArgumentError(
                f"the Trainer cannot gather a batch of {batch.global_rows} rows from "
                f"{replicas} ranks; batch eval_dataset by a multiple of {replicas}, "
                "with drop_remainder=True"
            )
        return super()._convert(batch)


class _Restore(transformers.TrainerCallback):
    def __init__(self) -> None:
        self.loader: DataLoader | None = None

    def on_train_begin(self, args: Any, state: Any, *_: Any, **__: Any) -> None:
        if self.loader is None or state.global_step == 0 or args.ignore_data_skip:
            return
        if _STATE not in state.stateful_callbacks:
            raise FailedPreconditionError(
                "the checkpoint was not saved by isofeed's Trainer, so it has no place "
                "in the data; set ignore_data_skip=True to start its epoch again"
            )
        self.loader.load_state_dict(state.stateful_callbacks[_STATE])


class Trainer(transformers.Trainer):
    """Takes batched datasets of isofeed as train_dataset and eval_dataset.

    A dataset's batch size is that of all ranks for one forward pass, so the per-device
    batch sizes and the data collator are not used. Checkpoints hold the place in the
    data, and a resumed job reads no earlier batch. `loader_options` are those of
    isofeed.torch.DataLoader, for the training data.
    """

    def __init__(
        self, *args: Any, loader_options: dict[str, Any] | None = None, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self._loader_options = loader_options or {}
        self._restore = _Restore()
        self.add_callback(self._restore)

    def get_train_dataloader(self) -> Any:
        if not isinstance(self.train_dataset, Pipeline):
            return super().get_train_dataloader()
        loader = self._make_loader(_Loader, self.train_dataset, self._loader_options)
        loader._suit_a_trainer_that_counts_once()
        self._restore.loader = loader
        return loader

    def get_resumed_dataloader(self, dataloader: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(dataloader, DataLoader):
            return dataloader
        return super().get_resumed_dataloader(dataloader, *args, **kwargs)

    def get_eval_dataloader(self, eval_dataset: Any = None) -> Any:
        dataset = self.eval_dataset if eval_dataset is None else eval_dataset
        if isinstance(dataset, str):
            dataset = self.eval_dataset[dataset]
        if not isinstance(dataset, Pipeline):
            return super().get_eval_dataloader(eval_dataset)
        return self._make_loader(_EvaluationLoader, dataset, {})

    def get_test_dataloader(self, test_dataset: Any) -> Any:
        if not isinstance(test_dataset, Pipeline):
            return super().get_test_dataloader(test_dataset)
        return self._make_loader(_EvaluationLoader, test_dataset, {})

    def _save_checkpoint(self, *args: Any, **kwargs: Any) -> None:
        # The Trainer saves only when it has trained on every batch that it has taken.
        if self._restore.loader is not None:
            self.state.stateful_callbacks[_STATE] = self._restore.loader.state_dict()
        super()._save_checkpoint(*args, **kwargs)

    def _make_loader(
        self, kind: type[_Loader], dataset: Pipeline, options: dict[str, Any]
    ) -> _Loader:
        self._set_signature_columns_if_needed()
        loader = kind(dataset, **{**_place_of(self.accelerator), **options})
        loader.to_inputs = functools.partial(
            _model_inputs,
            has_shifted_labels=bool(re.search(r"^ *labels {", dataset.to_spec(), re.M)),
            accepted=self._signature_columns
            if self.args.remove_unused_columns
            else None,
        )
        return loader
