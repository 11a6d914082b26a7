"""Stages that change each row."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from . import _code, _core, _image, _schema, _spec
from ._code import MapFunction
from ._errors import Error, InvalidArgumentError
from ._pipeline import Pipeline
from ._schema import DType, Feature

if TYPE_CHECKING:
    from typing_extensions import Self


class RowStages(Pipeline):
    def map(
        self,
        map_func: MapFunction,
        name: str | None = None,
        *,
        inputs: Sequence[str] = (),
        outputs: Mapping[str, Feature] | None = None,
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

    def flat_map(
        self,
        map_func: MapFunction,
        name: str | None = None,
        *,
        inputs: Sequence[str] = (),
        outputs: Mapping[str, Feature] | None = None,
    ) -> Self:
        """As map, but each index of its results' first extent becomes a row."""
        if outputs is None:
            tried = self._try_map(map_func, inputs)
            outputs = {
                key: Feature(dtype, (None, *shape[1:]) if shape else ())
                for key, (dtype, shape) in tried.items()
            }
        mapped = self.map(map_func, name, inputs=inputs, outputs=outputs)
        return mapped._then("unbatch", features=list(outputs))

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
    ) -> Self:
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

    def _try_map(
        self, function: MapFunction, inputs: Sequence[str]
    ) -> dict[str, Feature]:
        rows: list[_code.Row] = []

        def keep(row: _code.Row, _: _core.Rng) -> int:
            rows.append(row)
            return 0

        name = "the trial of a map"
        trial = self.map(keep, name, inputs=inputs, outputs={name: Feature("uint8")})
        trial._build_without_probes()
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
        names = list(rows[0])
        result = function(rows[0], _core.Rng(0))
        if isinstance(result, Mapping):
            return _schema.infer(result)
        count = len(result) if isinstance(result, tuple) else 1
        if count != len(names):
            raise InvalidArgumentError(
                f"the map reads {names}, and returned {count} unnamed; return a dict, "
                "or one value for each input"
            )
        return _schema.infer(_schema.by_name(result, names))
