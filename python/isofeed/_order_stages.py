"""Stages that choose and order rows."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np

from . import _code, _sequences, _spec
from ._code import Predicate
from ._errors import InvalidArgumentError
from ._pipeline import Pipeline
from ._recording import Path
from ._sequences import ContextParallel, Labels

if TYPE_CHECKING:
    from typing_extensions import Self


def _bools_as_numbers(value: object) -> object:
    if isinstance(value, list | tuple | np.ndarray):
        return [_bools_as_numbers(item) for item in np.array(value, object, ndmin=1)]
    return int(value) if isinstance(value, bool | np.bool_) else value


class OrderStages(Pipeline):
    def shuffle(
        self,
        buffer_size: int | None = None,
        *,
        reshuffle_each_iteration: bool = True,
        block: int = 0,
        window: int = 0,
        name: str = "",
    ) -> Self:
        """A permutation of all rows, whatever tf.data's `buffer_size` says.

        For storage that is slow to seek, `block` shuffles runs of that many rows,
        and then the rows inside each `window`.
        """
        if buffer_size == 1:
            raise InvalidArgumentError(
                "buffer_size is 1, but a shuffle is always whole; to keep the order, "
                "leave the stage out"
            )
        fixed = not reshuffle_each_iteration
        return self._then("shuffle", fixed=fixed, block=block, window=window, name=name)

    def repeat(self, count: int | None = None) -> Self:
        """`count` passes, or without end for None or -1."""
        return self._then("repeat", count=None if count == -1 else count)

    def repeat_each(self, count: int, window: int = 1) -> Self:
        """Each run of `window` rows `count` times, with new draws in each copy."""
        return self._then("repeat_each", count=count, window=window)

    def sample_by_class(
        self,
        feature: str,
        *,
        power: float = 0,
        weights: Sequence[float] = (),
        count: int = 0,
        name: str = "",
    ) -> Self:
        """In place of shuffle, gives each class an equal share of the rows.

        Args:
            feature: A class number. Only this is read ahead.
            power: A class's share follows its number of rows to this power.
            weights: A class's share is also multiplied by its entry here.
            count: The rows to give. 0 means as many as there are.
            name: Keys its draws, as that of a shuffle does.
        """
        return self._then(
            "sample_by_class",
            feature=feature,
            power=power,
            weights=weights,
            count=count,
            name=name,
        )

    def sample_by_weight(self, feature: str, *, count: int = 0, name: str = "") -> Self:
        """In place of shuffle, gives each row in proportion to one of its features."""
        return self._then("sample_by_weight", feature=feature, count=count, name=name)

    def take(self, count: int) -> Self:
        """The first `count` rows, or all for -1."""
        return self if count == -1 else self._then("take", count=count)

    def skip(self, count: int) -> Self:
        """All but the first `count` rows, or none for -1."""
        return self.take(0) if count == -1 else self._then("skip", count=count)

    def shard(self, num_shards: int, index: int) -> Self:
        """The positions equal to `index` modulo `num_shards`. Replicas need none."""
        return self._then("shard", count=num_shards, index=index)

    def split(self, weights: Sequence[float], seed: int = 0) -> list[Self]:
        """Disjoint random parts, which no epoch or pipeline seed changes."""
        return [
            self._then("split", weights=weights, part=part, seed=seed)
            for part in range(len(weights))
        ]

    def enumerate(self, start: int = 0, *, feature: str = "index") -> Self:
        """Adds each row's position, from `start`, as an int64 feature."""
        named = None if feature == "index" else feature
        return self._then("enumerate", feature=named, start=start)

    def filter(
        self,
        predicate: Predicate,
        name: str | None = None,
        *,
        inputs: Sequence[str] = (),
        cache_file: Path | None = None,
        version: str = "",
    ) -> Self:
        """Keeps the rows for which predicate(row) is true, judging each record once.

        `cache_file` keeps the verdicts while the stages so far, the data and
        `version` are the same. Give a `version`, and change it with the code.
        """
        code = _code.Filter(predicate)
        name = name or _code.default_name("predicate", code, self._code)
        return self._then(
            "filter",
            {("predicate", name): code},
            predicate=name,
            inputs=_spec.listed(inputs),
            cache_file=cache_file and os.path.abspath(cache_file),
            version=version,
        )

    def filter_by_length(
        self, feature: str = "", min: int = 0, max: int | None = None
    ) -> Self:
        """Keeps the rows whose first extent of `feature` is from `min` to `max`."""
        least = None if min == 0 and max is not None else min
        return self._then("filter", feature=feature, min_length=least, max_length=max)

    def filter_by_value(
        self,
        feature: str = "",
        *,
        min: float | None = None,
        max: float | None = None,
        one_of: Sequence[float] = (),
        one_of_text: Sequence[str | bytes] = (),
        negate: bool = False,
    ) -> Self:
        """Keeps the rows whose value meets all that is given, or else the others.

        `one_of_text` is for a string, in place of the numbers. A bool is 0 or 1.
        """
        texts = [one_of_text] if isinstance(one_of_text, str | bytes) else one_of_text
        return self._then(
            "filter",
            feature=feature,
            min=_bools_as_numbers(min),
            max=_bools_as_numbers(max),
            one_of=_bools_as_numbers(one_of),
            one_of_text=[t.encode() if isinstance(t, str) else t for t in texts],
            negate=negate,
        )

    def pack(
        self,
        length: int,
        features: Sequence[str] = (),
        *,
        method: Literal["concatenate", "best_fit"] = "concatenate",
        long_documents: Literal["refuse", "split", "truncate", "drop"] = "refuse",
        window: int | None = None,
        pad_values: float | Sequence[float] = (),
        labels: Labels | bool = False,
        cu_seqlens: bool = False,
        source_ids: bool = False,
        context_parallel: ContextParallel | None = None,
    ) -> Self:
        """Joins documents into rows, with "segment_ids", "positions" and "token_mask".

        "best_fit" keeps each whole, sorts a `window` of them at once, and treats
        one that is longer than a row as `long_documents` says.

        `labels` adds the next token of each as "labels", `source_ids` the number of
        its source, and `cu_seqlens` gives each batch that property. See docs/text.md.
        """
        return self._then(
            "pack",
            length=length,
            features=_spec.listed(features),
            method=_spec.enum(method),
            long_documents=_spec.enum(long_documents),
            window=window,
            pad_values=pad_values,
            **_sequences.fields(labels, cu_seqlens, source_ids, context_parallel),
        )

    def unbatch(self, features: Sequence[str] = ()) -> Self:
        """A row for each index of the first extent. Other features are repeated."""
        return self._then("unbatch", features=_spec.listed(features))
