"""What a dataset holds, and how it is run. Subclasses add the stages."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping
from collections.abc import Iterator as Generator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from . import _callers, _code, _completion, _core, _options, _purity, _schema, _spec
from ._code import CodeTable
from ._errors import Error
from ._iterator import DictIterator, Iterator
from ._options import Options
from ._recording import Path, Recording
from ._schema import Feature
from ._trial import UNTRIED

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

_T = TypeVar("_T")
_FIELDS = ("_stages", "_code", "_settings")
_RESHUFFLES = re.compile(
    r"\{ *(shuffle \{(?! *fixed: [Tt]rue)|sample_(from|by)_\w+ \{)"
)
# The stages that may read every record when a dataset is opened.
_READS_AHEAD = re.compile(
    r"\b(filter|pack|unbatch|padded_batch|bucket_by_sequence_length|batch_by_length"
    r"|sample_(from|by)_\w+) \{"
)
_REPR_SECONDS = 1.0


@dataclass(frozen=True, eq=False, repr=False)
class Pipeline:
    _stages: tuple[str, ...]
    _code: CodeTable = field(default_factory=dict)
    # The seed, and whatever else stands beside the stages of a spec.
    _settings: Mapping[str, int | str] = field(default_factory=dict)

    # Not a functools.cached_property, whose lock a child of fork may find held.
    @property
    def _built(self) -> _core.Dataset:
        return self._build_once()

    def _build_once(
        self, before_trial: Callable[[Pipeline], object] | None = None
    ) -> _core.Dataset:
        _code.start_workers(self._code)
        if "_core" not in vars(self):
            stages = _completion.completed_stages(self, before_trial)
            self._build(stages, _purity.code_to_probe(stages, self._code))
        built: _core.Dataset = vars(self)["_core"]
        return built

    def _build(
        self, stages: tuple[str, ...], probed: Collection[tuple[str, str]]
    ) -> None:
        bindings = _code.bind(self._code, probed)
        text = _spec.join(self._settings, stages)
        vars(self).setdefault("_core", _core.parse_spec(text, bindings))

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name in _FIELDS}

    def __repr__(self) -> str:
        """It has the size and the features too, if they can be had quickly."""
        text = " > ".join(self._kinds())
        with contextlib.suppress(Error):
            if self._opens_quickly():
                text += f": {self._size_in_words()} of {self._features_in_words()}"
        return f"<isofeed.Dataset {text}>"

    def _opens_quickly(self) -> bool:
        """Printing a dataset must not make a snapshot, or run the user's code."""
        text = " ".join(self._stages)
        if "_core" not in vars(self) and (
            "snapshot {" in text
            or UNTRIED in text
            or (_code.calls_python(self._code) and _READS_AHEAD.search(text))
        ):
            return False
        return self._built.open_within(_REPR_SECONDS)

    def _size_in_words(self) -> str:
        steps = self._built.known_steps_in_epoch()
        if steps is None or steps == _core.ENDLESS:
            return "steps" if steps is None else "endless steps"
        return f"{steps:,} step{'' if steps == 1 else 's'}"

    def _features_in_words(self) -> str:
        return ", ".join(
            f"{name}: {dtype}{list(shape)}"
            for name, (dtype, shape) in self.element_spec.items()
        )

    def __getitem__(self, _index: object) -> NoReturn:
        raise TypeError(
            "an isofeed.Dataset gives whole batches in its own order, and has no "
            f"items; iterate it, or {_callers.IN_PLACE_OF_TORCHS_LOADER}"
        )

    def to_spec(self) -> str:
        """The spec, as text that the C++ library and the isofeed tool read."""
        return self._built.to_spec()

    @property
    def element_spec(self) -> dict[str, Feature]:
        """The features of each row."""
        return _schema.from_core(self._built.schema())

    def cardinality(self, epoch: int = 0) -> int:
        """The steps in an epoch, or -1 if it never ends."""
        steps = self._built.steps_in_epoch(_options.count("epoch", epoch))
        return -1 if steps == _core.ENDLESS else steps

    def __len__(self) -> int:
        steps = self.cardinality()
        if steps < 0:
            raise TypeError("the dataset never ends, so it has no length")
        return steps

    def __bool__(self) -> bool:
        return True

    def iterate(self, **options: Unpack[Options]) -> Iterator:
        """Starts the pipeline.

        Args:
            seed: Replaces the dataset's seed, which is 0 unless it was given one.
            replicas: How many consumers share each global batch.
            replica: Which of them this is. Without it, next_all feeds them all.
            peers: How many processes feed each replica with the same rows, as under
                tensor, pipeline or context parallelism.
            peer: Which of them this is. Only peer 0 counts in job_tally, and records.
            device: "cpu", "cuda:N", or "cuda" for the GPU of the local rank. With
                all replicas in one process, it may be a list.
            stream: The CUDA stream that reads the batches, as an integer. DLPack
                adds each consumer's own.
            threads: The most that load at once. 0 means every available core.
            prefetch: Batches loaded ahead, in place of the dataset's own depth.
            resident_bytes: GPU memory that may hold copies of whole sources.
            pinned_source_bytes: Host memory that may be pinned where it lies, so that
                the GPU gathers the rows of those sources itself.
            first_epoch: The epoch to start in.
            epochs: How many to deliver, each in a new order: 1 by default, and
                without end for -1.
            start_step: Steps to pass over without loading them.
            steps: The most to deliver. It adds no epochs.
            checksums: "none", "order" (the default), or "order_and_content".
            resume: A state dict, or a checkpoint's path. The four bounds above are
                those of the whole job, so give the same values again.
            replay: Takes the order and the seed from a Recording, or its path.
            record_to: Records the rows of this process's replicas in this file.
            skipped_steps: (epoch, begin, end) of steps to leave out; `end` stays.
            masked_records: (source, record) of records to mask without reading.
            decode_on: Where images for a GPU are decoded: "cpu", "gpu", or "auto" for
                the GPU only when the trainer would wait. The batches are the same.
            time_stages: Measures the iterator's stage_times.
        """
        return self._start(options, order_only=False)

    def iterate_order(self, **options: Unpack[Options]) -> Iterator:
        """The same steps without payloads: only records() and the order checksum."""
        return self._start(options, order_only=True)

    def __iter__(self) -> Iterator:
        """Epoch 0, every time. For a new order in each epoch, see iterate."""
        _callers.warn_if_lightning_trains_on("a Dataset")
        if "_ended_once" in vars(self) and _RESHUFFLES.search(" ".join(self._stages)):
            warnings.warn(
                "this loop gives epoch 0 again, in the same order; for a new order "
                "in each epoch, loop once over iterate(epochs=N)",
                stacklevel=2,
            )
        note_end = functools.partial(vars(self).setdefault, "_ended_once", True)
        return self._start({}, order_only=False, at_end=note_end)

    def as_numpy_iterator(self) -> Generator[dict[str, Any]]:
        """Epoch 0, as plain dicts."""
        return DictIterator(iter(self))

    def record_indices(self, indices: Iterable[int], path: Path) -> Recording:
        """Records another loader's order of this dataset's rows, for a replay."""
        rows = [_options.count("an index", index) for index in indices]
        _core.record_indices(self._built, rows, os.fsencode(path))
        return Recording(path)

    def with_seed(self, seed: int) -> Self:
        """The same pipeline, with another seed."""
        settings = {**self._settings, "seed": _options.count("seed", seed)}
        return replace(self, _settings=settings)

    def with_lanes(self, lanes: int) -> Self:
        """The same pipeline as this many streams, each with its own blocks of the data.

        A replica then fetches, decodes and packs only for the lanes of its own rows.
        Lanes are a part of the order, and any replica count gives the same batches.
        """
        settings = {**self._settings, "lanes": _options.count("lanes", lanes)}
        return replace(self, _settings=settings)

    def with_history(self, history: str) -> Self:
        """The order of a job that gained files or changed its pack length, from its
        first step. Give it inspect_checkpoint(state).history.

        Resuming, replaying and verifying find the history by themselves.
        """
        settings = {k: v for k, v in self._settings.items() if k != "history"}
        if history:
            settings["history"] = _spec.history(history)
        return replace(self, _settings=settings)

    def apply(self, transformation_func: Callable[[Self], _T]) -> _T:
        """transformation_func(self), for chaining."""
        return transformation_func(self)

    def _then(
        self, kind: str, code: CodeTable | None = None, /, **fields: object
    ) -> Self:
        stages = (*self._stages, _spec.stage(kind, **fields))
        return type(self)(stages, _code.merge(self._code, code or {}), self._settings)

    def _start(
        self,
        options: Options,
        order_only: bool,
        at_end: Callable[[], object] | None = None,
    ) -> Iterator:
        core = _options.to_core(options)
        _callers.check_before_iterating(
            options.get("replica"), options.get("replicas", 1), "shard" in self._kinds()
        )
        record_to = os.fsencode(options.get("record_to") or "")
        return Iterator(self._built, self._code, core, order_only, record_to, at_end)

    def _kinds(self) -> list[str]:
        return [stage.split()[1] for stage in self._stages]
