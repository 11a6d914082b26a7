"""The stages, under tf.data's names. docs/stages.md has the details of each."""

import dataclasses
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, TypeVar

from . import _code, _core, _image, _options, _schema, _spec
from ._code import MapFunction, Predicate, RandomAccess
from ._errors import Error, InvalidArgumentError
from ._pipeline import Pipeline
from ._recording import Path, Recording
from ._schema import DType, Feature, FileFeature

_T = TypeVar("_T")
Paths = Path | Sequence[Path]
Access = Literal["auto", "read"]


class Dataset(Pipeline):
    """A description of a pipeline. It is immutable: each method returns a new one.

    Stages work on rows, and are checked when the dataset is first used. A source's
    `name` keys its shuffles, so give each its own.
    """

    # Sources.

    @staticmethod
    def range(start: int, stop: int | None = None, *, name: str = "") -> "Dataset":
        """Consecutive integers, as the int64 feature "value"."""
        values = range(start) if stop is None else range(start, stop)
        count = max(0, values.stop - values.start)
        return _start("range", name=name, count=count, start=values.start)

    @staticmethod
    def from_tensor_slices(tensors: object, name: str = "arrays") -> "Dataset":
        """The rows of a dict of arrays, a tuple ("0", "1"...) or one ("value").

        Arrays in C order are not copied, and must never change.
        """
        return _start(
            "custom_source", {("source", name): _code.Arrays(tensors)}, name=name
        )

    @staticmethod
    def from_source(
        source: RandomAccess,
        name: str = "source",
        *,
        features: Mapping[str, Feature] | Sequence[str] = (),
        version: str = "",
        lengths: Mapping[str, Sequence[int]] | None = None,
    ) -> "Dataset":
        """The items of any object with __len__ and __getitem__.

        Args:
            source: Gives a dict, a tuple or one value. It is read from several
                threads, and an item must be the same every time.
            name: Keys its shuffles.
            features: Their types, or only the names of a tuple's values. Types
                that are not given are those of item 0.
            version: Any text that changes when the data does.
            lengths: Of variable-length features, by item. They save packing and
                bucketing from reading every item at the start.
        """
        code = _code.Source(source, features, version, lengths)
        return _start("custom_source", {("source", name): code}, name=name)

    @staticmethod
    def from_files(
        paths: Paths,
        name: str = "",
        *,
        format: str | None = None,
        feature: str | None = None,
        features: Mapping[str, FileFeature] | Sequence[str] = (),
        raw: bool = False,
        header_bytes: int = 0,
        access: Access = "auto",
        cache_dir: Path | None = None,
        max_decompressed_bytes: int = 0,
    ) -> "Dataset":
        """The records of files, folders or globs. See docs/formats.md."""
        if not isinstance(features, Mapping):
            features = dict.fromkeys(_spec.listed(features), FileFeature())
        return _start(
            "files",
            name=name,
            format=_spec.enum(format),
            feature=feature,
            features=[_spec.file_feature(*item) for item in features.items()],
            raw=raw,
            header_bytes=header_bytes,
            **_spec.files(paths, access, cache_dir, max_decompressed_bytes),
        )

    @staticmethod
    def from_tokens(
        paths: Paths,
        name: str = "",
        *,
        length: int,
        stride: int | None = None,
        dtype: DType = None,
        access: Access = "auto",
        cache_dir: Path | None = None,
        max_decompressed_bytes: int = 0,
    ) -> "Dataset":
        """Windows over files of tokens. `dtype` is for files with no header."""
        return _start(
            "tokens",
            name=name,
            length=length,
            stride=stride,
            dtype=_spec.dtype(dtype),
            **_spec.files(paths, access, cache_dir, max_decompressed_bytes),
        )

    # Pipelines that were written down.

    @staticmethod
    def load_spec(
        path: Path,
        *,
        sources: Mapping[str, "Dataset"] | None = None,
        functions: Mapping[str, MapFunction | Predicate] | None = None,
    ) -> "Dataset":
        """Reads a spec file. Its relative paths start at its own folder.

        `sources` are from from_tensor_slices or from_source, and `functions` are
        maps and predicates, by their names in the spec.
        """
        return _parsed(_core.load_spec(os.fsencode(path)), _named(sources, functions))

    @staticmethod
    def parse_spec(
        text: str,
        *,
        sources: Mapping[str, "Dataset"] | None = None,
        functions: Mapping[str, MapFunction | Predicate] | None = None,
    ) -> "Dataset":
        """As load_spec, from text. Relative paths start at the current folder."""
        core = _core.parse_spec(text, _core.Bindings())
        return _parsed(core, _named(sources, functions))

    @staticmethod
    def from_recording(
        recording: Recording,
        data_root: Path = "",
        *,
        sources: Mapping[str, "Dataset"] | None = None,
        functions: Mapping[str, MapFunction | Predicate] | None = None,
    ) -> "Dataset":
        """The pipeline that was recorded, with its files in `data_root` if given."""
        code = _named(sources, functions)
        core = recording._core.load_dataset(_code.bind(code), os.fsencode(data_root))
        return _parsed(core, code)

    # Stages that combine datasets.

    @staticmethod
    def sample_from_datasets(
        datasets: Iterable["Dataset"],
        weights: Iterable[float] | None = None,
        *,
        stop_on_empty_dataset: bool = False,
        window: int = 1024,
        phases: Mapping[int, Sequence[float]] | None = None,
        name: str = "",
    ) -> "Dataset":
        """Mixes datasets by weight. Each `window` of draws holds each one's share.

        `phases` gives new weights from an element of the mixture onwards.
        """
        datasets = _inputs(datasets)
        shares = [1] * len(datasets) if weights is None else list(map(float, weights))
        if len(shares) != len(datasets):
            raise InvalidArgumentError(
                f"there are {len(shares)} weights for {len(datasets)} datasets; "
                "give one for each"
            )
        return _combine(
            "sample_from_datasets",
            datasets,
            inputs=[
                {**_input(dataset), "weight": weight}
                for dataset, weight in zip(datasets, shares, strict=True)
            ],
            stop_on_empty_dataset=stop_on_empty_dataset,
            window=window,
            phases=[
                {"start": start, "weights": phase}
                for start, phase in sorted((phases or {}).items())
            ],
            name=name,
        )

    @staticmethod
    def zip(*datasets: "Dataset") -> "Dataset":
        """Joins the features of each dataset's row i, until the shortest ends."""
        inputs = _inputs(datasets)
        return _combine("zip", inputs, inputs=list(map(_input, inputs)))

    def concatenate(self, *datasets: "Dataset") -> "Dataset":
        """This dataset, and then the others."""
        inputs = [self, *_inputs(datasets)]
        return _combine("concatenate", inputs, inputs=list(map(_input, inputs)))

    # Stages that choose and order rows.

    def shuffle(
        self,
        buffer_size: int | None = None,
        *,
        reshuffle_each_iteration: bool = True,
        block: int = 0,
        window: int = 0,
        name: str = "",
    ) -> "Dataset":
        """A permutation of all rows, whatever tf.data's `buffer_size` says.

        For storage that is slow to seek, `block` shuffles runs of that many rows,
        and then the rows inside each `window`.
        """
        fixed = not reshuffle_each_iteration
        return self._then("shuffle", fixed=fixed, block=block, window=window, name=name)

    def repeat(self, count: int | None = None) -> "Dataset":
        """`count` passes, or without end for None or -1."""
        return self._then("repeat", count=None if count == -1 else count)

    def take(self, count: int) -> "Dataset":
        """The first `count` rows, or all for -1."""
        return self if count == -1 else self._then("take", count=count)

    def skip(self, count: int) -> "Dataset":
        """All but the first `count` rows, or none for -1."""
        return self.take(0) if count == -1 else self._then("skip", count=count)

    # Stages that change each row.

    def map(
        self,
        map_func: MapFunction,
        name: str | None = None,
        *,
        inputs: Sequence[str] = (),
        outputs: Mapping[str, Feature] | None = None,
    ) -> "Dataset":
        """Calls map_func(row, rng) on each row, even after batch.

        Args:
            map_func: Takes a dict of arrays, and an Rng that is keyed by the
                element and the epoch. It must depend on nothing else. It returns a
                dict of features to replace or add; the others pass through.
            name: Keys its draws. The default is the function's own.
            inputs: The features that it reads. The default is all.
            outputs: The features that it returns. Without them, it is tried on
                one row now.
        """
        inputs = _spec.listed(inputs)
        if outputs is None:
            outputs = self._try_map(map_func, inputs)
        code = _code.Map(map_func)
        name = name or _code.default_name("map", code, self._code)
        return self._then(
            "map",
            {("map", name): code},
            name=name,
            inputs=inputs,
            outputs=[_spec.feature(*item) for item in outputs.items()],
        )

    def cast(self, dtype: DType, feature: str = "") -> "Dataset":
        """Converts a feature, which need not be named if it is the only one."""
        return self._then("cast", feature=feature, dtype=_spec.dtype(dtype))

    def normalize(
        self,
        feature: str = "",
        *,
        scale: float = 1,
        mean: float | Sequence[float] = (),
        stddev: float | Sequence[float] = (),
        dtype: DType = "float32",
        channels_first: bool = False,
    ) -> "Dataset":
        """(x * scale - mean) / stddev, where the channel is the last extent."""
        dtype = _schema.dtype_name(dtype)
        return self._then(
            "normalize",
            feature=feature,
            scale=None if scale == 1 else scale,
            mean=mean,
            stddev=stddev,
            dtype=None if dtype == "float32" else _spec.dtype(dtype),
            channels_first=channels_first,
        )

    def image(
        self,
        feature: str = "",
        operations: Iterable[_image.ImageOperation] = (),
        *,
        grayscale: bool = False,
        apply_exif_orientation: bool = False,
        expected_size: tuple[int, int] | None = None,
        max_pixels: int | None = None,
    ) -> "Dataset":
        """Decodes a JPEG or PNG feature, or takes pixels, and applies operations."""
        size = expected_size and {"height": expected_size[0], "width": expected_size[1]}
        return self._then(
            "image",
            feature=feature,
            operations=[_image.to_fields(operation) for operation in operations],
            grayscale=grayscale,
            apply_exif_orientation=apply_exif_orientation,
            expected_size=size,
            max_pixels=max_pixels,
        )

    # Stages of the whole pipeline.

    def batch(
        self,
        batch_size: int,
        drop_remainder: bool = False,
        *,
        pad_remainder: bool = False,
    ) -> "Dataset":
        """Global batches, which the replicas share. Batch.mask marks padding."""
        remainder = _spec.remainder(drop_remainder, pad_remainder)
        return self._then("batch", size=batch_size, remainder=remainder)

    def prefetch(self, buffer_size: int | None = None) -> "Dataset":
        """Loads that many batches ahead. None or -1 leaves it to the library."""
        if buffer_size in (None, -1):
            return self
        return self._then("prefetch", depth=buffer_size)

    def mask_bad_records(self, limit: int) -> "Dataset":
        """Masks up to `limit` damaged rows in each iterator, and fails at the next."""
        return self._then("mask_bad_records", limit=limit)

    def with_seed(self, seed: int) -> "Dataset":
        """The same pipeline, with another seed."""
        settings = {**self._settings, "seed": _options.count("seed", seed)}
        return dataclasses.replace(self, _settings=settings)

    def apply(self, transformation_func: Callable[["Dataset"], _T]) -> _T:
        """transformation_func(self), for chaining."""
        return transformation_func(self)

    def _then(
        self, kind: str, code: _code.CodeTable | None = None, /, **fields: object
    ) -> "Dataset":
        stages = (*self._stages, _spec.stage(kind, **fields))
        return Dataset(stages, _code.merge(self._code, code or {}), self._settings)

    def _try_map(
        self, function: MapFunction, inputs: Sequence[str]
    ) -> dict[str, Feature]:
        rows: list[_code.Row] = []

        def keep(row: _code.Row, _: _core.Rng) -> int:
            rows.append(row)
            return 0

        name = "the trial of a map"
        trial = self.map(keep, name, inputs=inputs, outputs={name: Feature("uint8")})
        try:
            with trial.iterate(threads=1, prefetch=0) as batches:
                any(rows for _ in batches)
            if not rows:
                raise InvalidArgumentError("the dataset is empty")
        except Error as error:
            raise type(error)(
                f"{error} (while reading a row to try the map on; with outputs=, "
                "none is read)"
            ) from None
        return _schema.infer(_schema.by_name(function(rows[0], _core.Rng(0))))


def _start(
    kind: str, code: _code.CodeTable | None = None, /, **fields: object
) -> Dataset:
    return Dataset(())._then(kind, code, **fields)


def _parsed(core: _core.Dataset, code: _code.CodeTable) -> Dataset:
    settings, stages = _spec.split(core.to_spec())
    return Dataset(stages, code, settings)


def _named(
    sources: Mapping[str, Dataset] | None, functions: Mapping[str, Any] | None
) -> _code.CodeTable:
    table: dict[tuple[str, str], _code.Code] = {}
    for name, source in (sources or {}).items():
        if not isinstance(source, Dataset) or source._kinds() != ["custom_source"]:
            raise InvalidArgumentError(
                f'the source "{name}" is {source!r}; give what from_tensor_slices '
                "or from_source returns"
            )
        (table["source", name],) = source._code.values()
    for name, function in (functions or {}).items():
        table["map", name] = _code.Map(function)
        table["predicate", name] = _code.Filter(function)
    return table


def _inputs(datasets: Iterable[Any]) -> list[Dataset]:
    """As in tf.data, they may come in a tuple of their own."""
    inputs = []
    for item in [datasets] if isinstance(datasets, Dataset) else datasets:
        for dataset in item if isinstance(item, tuple | list) else [item]:
            if not isinstance(dataset, Dataset):
                raise TypeError(f"a {type(dataset).__name__} is not a Dataset")
            inputs.append(dataset)
    return inputs


def _input(dataset: Dataset) -> dict[str, object]:
    return {"stages": [_spec.Text(stage) for stage in dataset._stages]}


def _combine(kind: str, datasets: Sequence[Dataset], /, **fields: object) -> Dataset:
    settings: dict[str, int] = {}
    for dataset in datasets:
        for name, value in dataset._settings.items():
            if value != 0 and settings.setdefault(name, value) != value:
                raise InvalidArgumentError(
                    f"the inputs have the {name}s {settings[name]} and {value}; "
                    "a pipeline has one, so set it on the whole"
                )
    code = _code.merge(*(dataset._code for dataset in datasets))
    return Dataset((), code, settings)._then(kind, **fields)
