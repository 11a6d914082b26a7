"""A loader for PyTorch and Lightning.

loader = isofeed.torch.DataLoader(dataset.shuffle().batch(256))
for epoch in range(10):
    for batch in loader:
        ...
"""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NoReturn

from . import _callers, _core, _iterator, _launch, _options
from ._batch import Batch
from ._errors import FailedPreconditionError, InvalidArgumentError
from ._options import Options
from ._passes import Passes
from ._pipeline import Pipeline
from ._recording import Path

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["DataLoader"]

_BATCHING_STAGES = {
    "batch",
    "padded_batch",
    "bucket_by_sequence_length",
    "batch_by_length",
}
_SHARDS_ITSELF = "leave it out, as the loader gives each rank its own rows"
_IN_PLACE_OF_OPTION = {
    "batch_size": "end the dataset with batch(N), where N is the global batch size",
    "shuffle": "add shuffle() to the dataset",
    "drop_last": "give drop_remainder=True to batch",
    "num_workers": "give workers= to from_torch, from_source or map",
    "pin_memory": 'give device="cuda"',
    "collate_fn": "use padded_batch, or a map",
    "sampler": _SHARDS_ITSELF,
    "batch_sampler": _SHARDS_ITSELF,
    "resume": "call load_state_dict",
    "first_epoch": "call set_epoch",
    **dict.fromkeys(["epochs", "steps", "start_step"], "loop over the loader"),
}


class DataLoader:
    """Gives this rank's rows of each global batch, as PyTorch tensors.

    Each loop over it is the next epoch. A batch is a dict of features, or has the
    form of the items of from_torch. It is no subclass of PyTorch's DataLoader, so
    that no framework shards it again.

    Args:
        dataset: It ends with a stage that batches, whose size is that of all ranks.
        steps_per_epoch: Makes each loop this long. The loops then cut one unbroken
            stream of steps, which gives an endless dataset a length.
        reads_ahead: For a reader that takes batches before it trains on earlier ones.
            It must then call mark_trained after each step. Lightning, Accelerate and
            the Hugging Face Trainer do not need this.
        mask: As for Batch.torch.
        log_to: Logs the checksums for verify, in a file for each "{replica}".
        **options: As for Dataset.iterate. Unless they have `replicas`, the rank is
            found when a loop begins, as by discover_launch.

    Attributes:
        batch: The isofeed.Batch that was given out last, for its records or its mask.
    """

    def __init__(
        self,
        dataset: Pipeline,
        *,
        steps_per_epoch: int | None = None,
        reads_ahead: bool = False,
        mask: bool | str = False,
        log_to: Path | None = None,
        **options: Unpack[Options],
    ) -> None:
        _check_arguments(dataset, options)
        if steps_per_epoch is not None and not _options.count(
            "steps_per_epoch", steps_per_epoch
        ):
            raise InvalidArgumentError("steps_per_epoch is 0; use 1 or more")
        self._dataset = dataset
        self._options = options
        self._mask = mask
        self._log_to = log_to
        self._start_afresh(steps_per_epoch, None if reads_ahead else 0)

    def _start_afresh(self, steps_per_epoch: int | None, lead: int | None) -> None:
        self._runs = _Runs(self._dataset, self._options, self._log_to)
        self._passes = Passes(self._runs.start, steps_per_epoch)
        self._passes.lead = lead
        self._lengths: dict[int, int] = {}
        self.batch: Batch | None = None

    def __iter__(self) -> Iterator[Any]:
        # Nothing here runs before the first batch is asked for. Lightning makes its
        # iterator first, and then sets the epoch.
        _callers.refuse_torch_worker()
        if self._runs.rank_has_changed():
            self._passes.stop()
        for batch in self._passes.next_pass(self._is_endless()):
            self._runs.note(batch)
            self.batch = batch
            yield self._convert(batch)

    def __len__(self) -> int:
        """The steps of the epoch that is under way, or else of the next."""
        if _callers.lightning_is_setting_up_training():
            self._suit_a_trainer_that_counts_once()
            if self._passes.steps_per_pass is None and self._is_endless():
                # Without a length, Lightning takes one batch ahead.
                self._passes.lead = 1
        passes = self._passes
        if passes.steps_per_pass is not None:
            return passes.steps_per_pass
        if self._is_endless():
            raise TypeError(
                "the dataset never ends, so the loader has no length; give it "
                "steps_per_epoch"
            )
        epoch = passes.epoch if passes.wanted_epoch is None else passes.wanted_epoch
        if epoch not in self._lengths:
            self._lengths = {epoch: self._dataset.cardinality(epoch)}
        return self._lengths[epoch]

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, _index: object) -> NoReturn:
        raise TypeError(
            "an isofeed.torch.DataLoader is not a dataset, and would be batched and "
            "sharded twice; loop over it directly, or give its dataset to "
            "isofeed.transformers.Trainer"
        )

    def __repr__(self) -> str:
        return f"<isofeed.torch.DataLoader of {self._dataset!r}>"

    @property
    def epoch(self) -> int:
        """The epoch that the next loop gets, as in range(loader.epoch, epochs)."""
        return 0 if self._has_one_pass() else self._passes.next_epoch()

    def set_epoch(self, epoch: int) -> None:
        """Chooses the next loop's epoch. A state that was loaded in it still holds."""
        self._passes.wanted_epoch = _options.count("epoch", epoch)

    @property
    def sampler(self) -> DataLoader:
        """Itself, because frameworks call loader.sampler.set_epoch."""
        return self

    @property
    def batch_sampler(self) -> NoReturn:
        raise AttributeError(
            "an isofeed.torch.DataLoader has no batch_sampler, and need not skip "
            "batches to resume; use load_state_dict, isofeed.accelerate.prepare or "
            "isofeed.transformers.Trainer"
        )

    @property
    def iterator(self) -> _iterator.Iterator | None:
        """The iterator that is running, if any, for its wait_times or stage_times."""
        return self._passes.iterator

    def mark_trained(self) -> None:
        """With reads_ahead, says that the oldest unmarked batch has been trained on."""
        self._passes.mark_trained()

    def state_dict(self) -> dict[str, Any]:
        """The state after the last batch that was trained on, which JSON can hold.

        Any one rank's restores the job, on any number of ranks.
        """
        return self._passes.state_dict(records=bool(self._options.get("record_to")))

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """The next loop gives the rest of the saved epoch, or else the next one."""
        self._passes.load_state_dict(state_dict)

    def close(self) -> None:
        """Stops the threads, and completes any recording."""
        self._passes.stop()

    def __getstate__(self) -> dict[str, Any]:
        """A copy, as for a spawned rank, goes on from the same place."""
        passes = self._passes
        kept = ("_dataset", "_options", "_mask", "_log_to")
        has_moved = passes.epoch or passes.step
        return {
            "fields": {name: getattr(self, name) for name in kept},
            "passes": (passes.steps_per_pass, passes.lead),
            "state": self.state_dict() if has_moved else None,
        }

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved["fields"])
        self._start_afresh(*saved["passes"])
        if saved["state"] is not None:
            self.load_state_dict(saved["state"])

    def _convert(self, batch: Batch) -> Any:
        return batch.torch(mask=self._mask, nested=True)

    def _is_endless(self) -> bool:
        return self._dataset._built.known_steps_in_epoch() == _core.ENDLESS

    def _has_one_pass(self) -> bool:
        return self._passes.steps_per_pass is None and self._is_endless()

    def _suit_a_trainer_that_counts_once(self) -> None:
        """Such a trainer would cut off the epochs that are longer than the first."""
        varies = self._dataset._built.known_steps_in_epoch() is None
        if varies and self._passes.steps_per_pass is None:
            self._passes.steps_per_pass = self._dataset.cardinality(0)


class _Runs:
    """Starts a loader's iterators on this rank, and watches what they deliver."""

    def __init__(
        self, dataset: Pipeline, options: Options, log_to: Path | None
    ) -> None:
        self._dataset = dataset
        self._options = options
        self._log_to = log_to
        self._log: _iterator.ChecksumLog | None = None
        self._place: Options | None = None
        self._has_delivered = False

    def rank_has_changed(self) -> bool:
        """It does if the loader was used before torch.distributed was initialised."""
        return self._place is not None and self._place != self._find_place()

    def start(self, origin: Options) -> _iterator.Iterator:
        place = self._find_place()
        _check_sharded_once(self._dataset, place["replicas"])
        options: Options = {**self._options, **place, **origin, "epochs": -1}
        if "prefetch" in origin:  # It only gives the state of the start.
            return self._dataset.iterate(**options)
        keeps_files = self._log_to or self._options.get("record_to")
        if keeps_files and self._has_delivered and "resume" not in origin:
            raise FailedPreconditionError(
                "the loader was asked to jump to another epoch, which would replace "
                "its log or its recording; finish each epoch, or give steps_per_epoch"
            )
        self._place, self._log = place, None
        iterator = self._dataset.iterate(**options)
        if self._log_to is not None:
            self._log = _iterator.ChecksumLog(self._log_to, iterator)
        return iterator

    def note(self, batch: Batch) -> None:
        self._has_delivered = True
        if self._log is not None:
            self._log.add(batch)
        if batch.rows == 0:
            warnings.warn(
                "this rank has no rows of an epoch's last, short batch; give "
                "drop_remainder=True or pad_remainder=True to batch",
                stacklevel=3,
            )

    def _find_place(self) -> Options:
        if "replicas" in self._options:
            replica = self._options.get("replica") or 0
            return Options(replica=replica, replicas=self._options["replicas"])
        launch = _launch.discover_launch()
        return Options(replica=launch.replica, replicas=launch.replicas)


def _check_arguments(dataset: object, options: Options) -> None:
    for name in options:
        if name in _IN_PLACE_OF_OPTION:
            raise TypeError(f"there is no option {name}; {_IN_PLACE_OF_OPTION[name]}")
    if not isinstance(dataset, Pipeline):
        raise TypeError(
            f"dataset is a {type(dataset).__name__}; give an isofeed.Dataset, such as "
            "Dataset.from_torch(dataset).shuffle().batch(256)"
        )
    has_replica = options.get("replica") is not None
    if has_replica != ("replicas" in options) and options.get("replicas") != 1:
        raise InvalidArgumentError(
            "there is only one of replica and replicas; give both, or neither to have "
            "the rank found"
        )
    if "peers" in options and "replicas" not in options:
        raise InvalidArgumentError(
            "there are peers, so the rank is not the replica; give replica and replicas"
        )
    _options.to_core({**options, "device": None})


def _check_sharded_once(dataset: Pipeline, replicas: int) -> None:
    if replicas == 1:
        return
    if re.search(rf"\bshard {{ *count: {replicas}\b", " ".join(dataset._stages)):
        raise InvalidArgumentError(
            f"the rows would be sharded twice: by shard({replicas}, ...), and again "
            f"among the {replicas} ranks; leave that stage out, as the loader gives "
            "each rank its own rows of the global batch"
        )
    if not _BATCHING_STAGES.intersection(dataset._kinds()):
        raise InvalidArgumentError(
            f"each step has one row for {replicas} ranks; end the dataset with "
            "batch(N), where N is the global batch size"
        )
