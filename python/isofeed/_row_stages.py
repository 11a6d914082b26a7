"""Stages that change each row."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from . import _code, _image, _options, _schema, _spec, _tokenizer, _trial
from ._code import BatchedMapFunction, MapFunction
from ._prepare import PreparingStages
from ._schema import DType, Feature

if TYPE_CHECKING:
    from typing_extensions import Self


class RowStages(PreparingStages):
    def map(
        self,
        map_func: MapFunction | BatchedMapFunction,
        name: str | None = None,
        *,
        inputs: Sequence[str] = (),
        outputs: Mapping[str, Feature] | None = None,
        batched: bool = False,
        version: str = "",
        keeps_lengths: bool = False,
        workers: int = 0,
    ) -> Self:
        """Calls map_func(row, rng) on each row, even after batch.

        Args:
            map_func: Takes a dict of arrays, and an Rng that is keyed by the
                element and the epoch. It must depend on nothing else. It returns a
                dict of features to replace or add; the others pass through. Unnamed
                values replace the inputs, one for each.
            name: Keys its draws. The default is the function's own.
            inputs: The features that it reads. The default is all.
            outputs: The features that it returns. Without them, it is tried on
                one row: now, or if it has a version or to do with a snapshot, when
                the dataset is first used.
            batched: Calls map_func(rows, rngs) on many rows at once. Each feature
                is an array with a row for each, or a Ragged if its length varies,
                and it may return lists too. Which rows share a call depends on
                timing, so a row's result must depend only on that row and its Rng.
            version: Any text that changes whenever the function's results do. With
                one, lengths and verdicts that follow from it are stored for later
                runs. Before a snapshot, the default is a hash of its code.
            keeps_lengths: Promises that each output of variable length is as long
                as the input of its name, or else as the first variable input.
                Packing, padding and bucketing then need not run it to plan.
            workers: Runs it in so many processes, as from_torch does. It may then use
                the global generators of random, NumPy and PyTorch, if not batched.
        """
        code = _code.Map(map_func, batched, _options.workers(workers))
        if outputs is None:
            outputs = self._try_map(code, inputs, version, is_flat=False)
        return self._then_map(code, name, inputs, outputs, version, keeps_lengths)

    def flat_map(
        self,
        map_func: MapFunction | BatchedMapFunction,
        name: str | None = None,
        *,
        inputs: Sequence[str] = (),
        outputs: Mapping[str, Feature] | None = None,
        batched: bool = False,
        version: str = "",
        workers: int = 0,
    ) -> Self:
        """As map, but each index of its results' first extent becomes a row."""
        code = _code.Map(map_func, batched, _options.workers(workers))
        if outputs is None:
            outputs = self._try_map(code, inputs, version, is_flat=True)
        mapped = self._then_map(code, name, inputs, outputs, version)
        return mapped._then("unbatch", features=list(outputs))

    def tokenize(
        self,
        feature: str,
        tokenizer: object,
        *,
        begin: _tokenizer.Token | None = None,
        end: _tokenizer.Token | None = None,
        add_special_tokens: bool = True,
        dtype: DType = None,
    ) -> Self:
        """Replaces a feature of UTF-8 text with its tokens. Follow it with snapshot.

        Args:
            feature: A text that is not UTF-8 is a bad record.
            tokenizer: A Tokenizer of Hugging Face's `tokenizers`, a fast one of
                `transformers`, the path of a tokenizer.json, or a name on the Hub.
                Its truncation and padding are not applied.
            begin: A token to put before each text, as its text or its id.
            end: The same, after each text. Neither is added where the tokenizer's
                own template puts that very token.
            add_special_tokens: Whether to apply that template, such as BERT's
                [CLS] and [SEP].
            dtype: The default is the narrowest that holds every id.
        """
        encode = _tokenizer.Tokenize(tokenizer, begin, end, add_special_tokens, dtype)
        code = _code.Map(encode, batched=True)
        outputs = {feature: Feature(encode.dtype, (None,))}
        return self._then_map(code, encode.name, [feature], outputs, encode.version)

    def select(self, *features: str) -> Self:
        """Keeps these features, in this order."""
        return self._then("select", features=features)

    def rename(self, feature: str, name: str) -> Self:
        """Gives a feature a new name."""
        return self._then("rename", feature=feature, name=name)

    def cache(self, *, max_bytes: int = 0) -> Self:
        """Keeps loaded rows in memory, by default in up to a quarter of it."""
        return self._then("cache", max_bytes=max_bytes)

    def cast(self, dtype: DType, *, feature: str = "") -> Self:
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
    ) -> Self:
        """(x * scale - mean) * (1 / stddev), where the channel is the last extent."""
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
        masks: Iterable[str | _image.ImageMask] | _image.ImageMask = (),
        boxes: Iterable[str | _image.ImageBoxes] | _image.ImageBoxes = (),
        key_points: Iterable[str | _image.ImageKeyPoints] | _image.ImageKeyPoints = (),
        crop_feature: str = "",
        flip_feature: str = "",
        views: Mapping[str, Iterable[_image.ImageOperation]] | None = None,
    ) -> Self:
        """Decodes an image feature, or takes pixels, and applies operations.

        `masks`, `boxes` and `key_points` name features that follow the same crops,
        resizes and flips. `crop_feature` and `flip_feature` name new ones that report
        those. `views` gives the operations of several new features, which are made from
        one decode.
        """
        size = expected_size and {"height": expected_size[0], "width": expected_size[1]}
        return self._then(
            "image",
            feature=feature,
            operations=_image.operation_fields(operations),
            grayscale=grayscale,
            apply_exif_orientation=apply_exif_orientation,
            expected_size=size,
            max_pixels=max_pixels,
            masks=_image.follower_fields(_image.ImageMask, masks),
            boxes=_image.follower_fields(_image.ImageBoxes, boxes),
            key_points=_image.follower_fields(_image.ImageKeyPoints, key_points),
            crop_feature=crop_feature or None,
            flip_feature=flip_feature or None,
            views=[
                {"name": name, "operations": _image.operation_fields(own)}
                for name, own in (views or {}).items()
            ],
        )

    def _then_map(
        self,
        code: _code.Map,
        name: str | None,
        inputs: Sequence[str],
        outputs: Mapping[str, Feature],
        version: str,
        keeps_lengths: bool = False,
    ) -> Self:
        name = name or _code.default_name("map", code, self._code)
        return self._then(
            "map",
            {("map", name): code},
            name=name,
            inputs=_spec.listed(inputs),
            outputs=[_spec.feature(*item) for item in outputs.items()],
            version=version,
            keeps_lengths=keeps_lengths,
        )

    def _try_map(
        self, code: _code.Map, inputs: Sequence[str], version: str, is_flat: bool
    ) -> dict[str, Feature]:
        if version or _trial.can_wait(code, self._stages):
            return {_trial.UNTRIED: Feature("uint8")}
        return _trial.outputs_of(code, self, _spec.listed(inputs), is_flat)
