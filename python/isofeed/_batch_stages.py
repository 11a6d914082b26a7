"""Stages of the whole pipeline."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from . import _spec
from ._errors import InvalidArgumentError
from ._pipeline import Pipeline

if TYPE_CHECKING:
    from typing_extensions import Self

Lengths = int | Mapping[str, int] | None
Phases = Mapping[int, int] | Mapping[tuple[int, int], int] | None
Values = float | Mapping[str, float] | None


class BatchStages(Pipeline):
    def batch(
        self,
        batch_size: int,
        drop_remainder: bool = False,
        *,
        pad_remainder: bool = False,
        phases: Phases = None,
    ) -> Self:
        """Global batches, which the replicas share. Batch.mask marks padding.

        `phases` maps a step of epoch 0, or an (epoch, step), to the size from there
        on. A resumed job may add or change those that it has not reached.
        """
        remainder = _spec.remainder(drop_remainder, pad_remainder)
        return self._then(
            "batch", size=batch_size, remainder=remainder, phases=_phases(phases)
        )

    def padded_batch(
        self,
        batch_size: int,
        padded_lengths: Lengths = None,
        padding_values: Values = None,
        drop_remainder: bool = False,
        *,
        pad_remainder: bool = False,
        multiple: int = 1,
        phases: Phases = None,
    ) -> Self:
        """Batches with variable-length features made dense, and "NAME_length" added.

        Lengths and values are by feature, or one for the only feature that varies.
        The default is zeros, up to the global batch's longest rounded up to a
        `multiple`. `phases` is as in batch.
        """
        return self._then(
            "padded_batch",
            size=batch_size,
            phases=_phases(phases),
            remainder=_spec.remainder(drop_remainder, pad_remainder),
            **_padding(padded_lengths, padding_values, multiple),
        )

    def bucket_by_sequence_length(
        self,
        feature: str,
        bucket_boundaries: Sequence[int],
        bucket_batch_sizes: Sequence[int],
        padded_lengths: Lengths = None,
        padding_values: Values = None,
        *,
        pad_to_bucket_boundary: bool = False,
        drop_remainder: bool = False,
        pad_remainder: bool = False,
        multiple: int = 1,
    ) -> Self:
        """As padded_batch, from rows whose lengths of `feature` share a bucket."""
        return self._then(
            "bucket_by_sequence_length",
            feature=feature,
            boundaries=bucket_boundaries,
            batch_sizes=bucket_batch_sizes,
            pad_to_boundary=pad_to_bucket_boundary,
            remainder=_spec.remainder(drop_remainder, pad_remainder),
            **_padding(padded_lengths, padding_values, multiple),
        )

    def batch_by_length(
        self,
        budget: int,
        feature: str = "",
        *,
        max_rows: int | None = None,
        window: int | None = None,
        ragged: bool = False,
        padded_lengths: Lengths = None,
        padding_values: Values = None,
        multiple: int = 1,
    ) -> Self:
        """As padded_batch, with as many rows of similar length as fit the budget.

        Args:
            budget: The most elements of `feature`, such as tokens or audio samples,
                in a global batch. Padding counts.
            max_rows: The most rows in a global batch: 65,536 by default.
            window: How many rows are sorted by length at once: 16,384 by default.
            ragged: Pads nothing, so that only the true lengths count.
        """
        return self._then(
            "batch_by_length",
            feature=feature,
            budget=budget,
            max_rows=max_rows,
            window=window,
            ragged=ragged,
            **_padding(padded_lengths, padding_values, multiple),
        )

    def prefetch(self, buffer_size: int | None = None) -> Self:
        """Loads that many batches ahead. None or -1 leaves it to the library."""
        if buffer_size in (None, -1):
            return self
        return self._then("prefetch", depth=buffer_size)

    def mask_bad_records(self, limit: int) -> Self:
        """Masks up to `limit` damaged rows in each iterator, and fails at the next."""
        return self._then("mask_bad_records", limit=limit)

    def fill_masked(self, feature: str, value: float) -> Self:
        """Rows that are masked, or that pad a batch, hold `value` in this feature,
        such as a label that the loss ignores. The default is its pad value, or 0."""
        return self._then("fill_masked", feature=feature, value=value)

    def mix_pairs(
        self,
        feature: str,
        label: str = "",
        classes: int = 0,
        *,
        mixup_alpha: float = 0,
        cutmix_alpha: float = 0,
        probability: float | None = None,
    ) -> Self:
        """MixUp and CutMix, between rows 2k and 2k + 1 of each global batch.

        A class number in `label` becomes float32[classes]. With both alphas, each pair
        gets one of the two methods at random. No stage that changes rows may follow.
        """
        return self._then(
            "mix_pairs",
            feature=feature,
            label=label,
            classes=classes,
            mixup_alpha=mixup_alpha,
            cutmix_alpha=cutmix_alpha,
            probability=probability,
        )


def _phases(phases: Phases) -> list[dict[str, int]] | None:
    if phases is None:
        return None
    if not isinstance(phases, Mapping):
        raise TypeError(f"phases is {phases!r}; give a dict, such as {{100: 128}}")
    starts = [(s if isinstance(s, tuple) else (0, s), n) for s, n in phases.items()]
    return [
        {"start_step": step, "size": size, "epoch": epoch}
        for (epoch, step), size in sorted(starts)
    ]


def _padding(lengths: Lengths, values: Values, multiple: int) -> dict[str, object]:
    padding: dict[str, dict[str, object]] = {}
    for field, given in ("length", lengths), ("value", values):
        if given is not None:
            named = given if isinstance(given, Mapping) else {"": given}
            for feature, number in named.items():
                padding.setdefault(feature, {"feature": feature})[field] = number
    if "" in padding and len(padding) > 1:
        raise InvalidArgumentError(
            "give padded_lengths and padding_values both by feature, or neither"
        )
    return {
        "padding": list(padding.values()),
        "multiple": None if multiple == 1 else multiple,
    }
