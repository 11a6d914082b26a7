"""The ways to start a dataset."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, Literal

from . import _code, _core, _items, _options, _sequences, _spec
from ._code import MapFunction, Predicate, RandomAccess, RandomAccessToMany
from ._errors import InvalidArgumentError
from ._forensics import Forensics
from ._pipeline import Pipeline
from ._recording import Path, Recording
from ._schema import CsvOptions, DType, Feature, FileFeature
from ._sequences import ContextParallel, Labels

if TYPE_CHECKING:
    from typing_extensions import Self

Paths = Path | Sequence[Path]
Access = Literal["auto", "read"]
Functions = Mapping[str, MapFunction | Predicate] | Pipeline


class Sources(Forensics):
    @classmethod
    def range(cls, start: int, stop: int | None = None, *, name: str = "") -> Self:
        """Consecutive integers, as the int64 feature "value"."""
        values = range(start) if stop is None else range(start, stop)
        count = max(0, values.stop - values.start)
        return cls(())._then("range", name=name, count=count, start=values.start)

    @classmethod
    def from_tensor_slices(cls, tensors: object, name: str = "arrays") -> Self:
        """The rows of a dict of arrays, a tuple ("0", "1"...) or one ("value").

        The columns of a DataFrame become features, each with its own dtype.
        Arrays in C order are not copied, and must never change.
        """
        return cls(())._then(
            "custom_source", {("source", name): _code.Arrays(tensors)}, name=name
        )

    @classmethod
    def from_source(
        cls,
        source: RandomAccess | RandomAccessToMany,
        name: str = "source",
        *,
        features: Mapping[str, Feature] | Sequence[str] = (),
        version: str = "",
        lengths: Mapping[str, Sequence[int]] | None = None,
        workers: int = 0,
    ) -> Self:
        """The items of any object with __len__ and __getitem__.

        Args:
            source: Gives a dict, a tuple or one value. It is read from several
                threads, and an item must be the same every time. If it has
                __getitems__, that takes a list of indices and returns their items.
            name: Keys its shuffles.
            features: Their types, or only the names of a tuple's values. Types
                that are not given are those of item 0.
            version: Any text that changes when the data does.
            lengths: Of variable-length features, by item. They save packing and
                bucketing from reading every item at the start.
            workers: Reads the items in so many processes, as from_torch does.
        """
        if not _options.workers(workers):
            code = _code.Source(source, features, version, lengths)
            return cls(())._then("custom_source", {("source", name): code}, name=name)
        if lengths:
            raise InvalidArgumentError(
                "there are both lengths and workers; leave out lengths, and give a "
                "version, so that they are measured once and then stored"
            )
        read = _items.ReadItem(source, list(features))
        if not isinstance(features, Mapping):
            features, _ = read.look_at_first_item()
        reader = _code.Map(read, workers=workers)
        return cls._read_in_workers(reader, len(source), name, features, version)

    @classmethod
    def from_torch(
        cls,
        dataset: RandomAccess,
        name: str = "torch",
        *,
        workers: int | None = None,
        features: Mapping[str, Feature] | None = None,
        version: str = "",
    ) -> Self:
        """The items of a map-style PyTorch dataset, read in worker processes.

        Before each item, the worker seeds the global generators of random, NumPy and
        PyTorch from the element and the epoch. Random transforms so give the same
        batches on any number of workers and replicas, and new ones in each epoch.

        Args:
            dataset: Its items may nest tuples, lists and dicts. Each value becomes a
                feature that is named by its path, as in "1.boxes", and
                isofeed.torch.DataLoader puts them back together.
            name: Keys its shuffles and its draws.
            workers: The default is this rank's share of the cores. 0 counts as 1.
            features: The types of any values that are not as in item 0, such as
                {"1.boxes": Feature("float32", (None, 4))} for a length that varies.
            version: Any text that changes when the items do.
        """
        if not (hasattr(dataset, "__len__") and hasattr(dataset, "__getitem__")) or any(
            base.__name__ == "IterableDataset" for base in type(dataset).__mro__
        ):
            raise InvalidArgumentError(
                f"a {type(dataset).__name__} has no random access; give a dataset with "
                "__len__ and __getitem__, and not a DataLoader or an IterableDataset"
            )
        count = _items.default_workers() if workers is None else workers
        count = max(1, _options.workers(count))
        read = _items.ReadItem(dataset, None)
        found, nesting = read.look_at_first_item()
        reader = _code.Map(read, workers=count, nesting=nesting)
        outputs = _items.with_declared(found, features or {})
        return cls._read_in_workers(reader, len(dataset), name, outputs, version)

    @classmethod
    def _read_in_workers(
        cls,
        reader: _code.Map,
        records: int,
        name: str,
        features: Mapping[str, Feature],
        version: str,
    ) -> Self:
        outputs = [_spec.feature(*item) for item in features.items()]
        items = cls.range(records, name=name)._then(
            "map", {("map", name): reader}, name=name, outputs=outputs, version=version
        )
        return items._then("select", features=list(features))

    @classmethod
    def from_files(
        cls,
        paths: Paths,
        name: str = "",
        *,
        format: str | None = None,
        feature: str | None = None,
        features: Mapping[str, FileFeature] | Sequence[str] = (),
        raw: bool = False,
        header_bytes: int = 0,
        classes: Sequence[str] = (),
        torchvision_order: bool = False,
        csv: CsvOptions | None = None,
        access: Access = "auto",
        cache_dir: Path | None = None,
        max_decompressed_bytes: int = 0,
        prepared_dir: Path | None = None,
        block_cache_bytes: int = 0,
    ) -> Self:
        """The records of files, folders or globs. See docs/formats.md.

        Args:
            paths: Files, folders, globs, or ranges such as "train-{000..127}.tar".
            name: Keys its shuffles.
            format: Told from the content, or one of "npy", "npz", "idx", "tfrecord",
                "megatron", "webdataset", "fixed_length", "lines", "jsonl",
                "class_folders", "snapshot", "parquet", "arrow", "csv", "tsv", "mds",
                "whole_files" and "parallel_folders".
            feature: Names the feature of a format that has only one.
            features: Those to read, such as columns or JSON fields, and how.
            raw: Gives each TFRecord payload as bytes, even if it is an Example.
            header_bytes: To skip at the start of each fixed_length file.
            classes: The folder of each label. The default is all, sorted.
            torchvision_order: Lists class folders as torchvision's ImageFolder does.
            csv: The layout of CSV or TSV text.
            access: "read" never maps a file.
            cache_dir: For indexes and decompressed copies.
            max_decompressed_bytes: Of one file.
            prepared_dir: A folder that all ranks can read, where prepare publishes
                what it derives from these files.
            block_cache_bytes: For decoded blocks, such as Parquet's row groups.
        """
        if not isinstance(csv, CsvOptions | None):
            raise TypeError(f"csv is {csv!r}; give a CsvOptions")
        if not isinstance(features, Mapping):
            features = dict.fromkeys(_spec.listed(features), FileFeature())
        return cls(())._then(
            "files",
            name=name,
            format=_spec.enum(format),
            feature=feature,
            features=[_spec.file_feature(*item) for item in features.items()],
            raw=raw,
            header_bytes=header_bytes,
            classes=_spec.listed(classes),
            torchvision_order=torchvision_order,
            csv=csv and asdict(csv),
            **_spec.files(
                paths,
                access,
                cache_dir,
                max_decompressed_bytes,
                prepared_dir,
                block_cache_bytes,
            ),
        )

    @classmethod
    def from_tokens(
        cls,
        paths: Paths,
        name: str = "",
        *,
        length: int,
        stride: int | None = None,
        dtype: DType = None,
        labels: Labels | bool = False,
        end_of_document: int | None = None,
        cu_seqlens: bool = False,
        source_ids: bool = False,
        context_parallel: ContextParallel | None = None,
        access: Access = "auto",
        cache_dir: Path | None = None,
        max_decompressed_bytes: int = 0,
        prepared_dir: Path | None = None,
        block_cache_bytes: int = 0,
    ) -> Self:
        """Windows over files of tokens. `dtype` is for files with no header.

        `labels`, `cu_seqlens`, `source_ids` and `context_parallel` are as for pack.
        `end_of_document` is the token that is the last of each document.
        """
        return cls(())._then(
            "tokens",
            name=name,
            length=length,
            stride=stride,
            dtype=_spec.dtype(dtype),
            end_of_document=end_of_document,
            **_sequences.fields(labels, cu_seqlens, source_ids, context_parallel),
            **_spec.files(
                paths,
                access,
                cache_dir,
                max_decompressed_bytes,
                prepared_dir,
                block_cache_bytes,
            ),
        )

    @classmethod
    def load_spec(
        cls,
        path: Path,
        *,
        sources: Mapping[str, Pipeline] | None = None,
        functions: Functions | None = None,
    ) -> Self:
        """Reads a spec file. Its relative paths start at its own folder.

        `sources` are from from_tensor_slices or from_source, and `functions` are
        maps and predicates, by their names in the spec. For a batched map or a
        tokenizer, give as `functions` a dataset that has it under the same name.
        """
        return cls._parsed(
            _core.load_spec(os.fsencode(path)), _named(sources, functions)
        )

    @classmethod
    def parse_spec(
        cls,
        text: str,
        *,
        sources: Mapping[str, Pipeline] | None = None,
        functions: Functions | None = None,
    ) -> Self:
        """As load_spec, from text. Relative paths start at the current folder."""
        core = _core.parse_spec(text, _core.Bindings())
        return cls._parsed(core, _named(sources, functions))

    @classmethod
    def from_recording(
        cls,
        recording: Recording,
        data_root: Path = "",
        *,
        sources: Mapping[str, Pipeline] | None = None,
        functions: Functions | None = None,
    ) -> Self:
        """The pipeline that was recorded, with its files in `data_root` if given."""
        code = _named(sources, functions)
        core = recording._core.load_dataset(_code.bind(code), os.fsencode(data_root))
        return cls._parsed(core, code)

    @classmethod
    def _parsed(cls, core: _core.Dataset, code: _code.CodeTable) -> Self:
        settings, stages = _spec.split(core.to_spec())
        return cls(stages, code, settings)


def _named(
    sources: Mapping[str, Pipeline] | None,
    functions: Mapping[str, Any] | Pipeline | None,
) -> _code.CodeTable:
    table: dict[tuple[str, str], _code.Code] = {}
    for name, source in (sources or {}).items():
        if not isinstance(source, Pipeline) or source._kinds() != ["custom_source"]:
            raise InvalidArgumentError(
                f'the source "{name}" is {source!r}; give what from_tensor_slices '
                "or from_source returns"
            )
        (table["source", name],) = source._code.values()
    if isinstance(functions, Pipeline):
        own = functions._code
        return {**table, **{key: own[key] for key in own if key[0] != "source"}}
    for name, function in (functions or {}).items():
        table["map", name] = _code.Map(function)
        table["predicate", name] = _code.Filter(function)
    return table
