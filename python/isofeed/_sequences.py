"""The options that pack and from_tokens share."""

from dataclasses import asdict, dataclass

from . import _schema, _spec


@dataclass(frozen=True)
class Labels:
    """Adds "labels": for each token, the next one of its document.

    Attributes:
        feature: The tokens. It may be empty if there is only one feature.
        ignore_value: The label of a document's last token, and of padding.
        dtype: "int32" or "int64", for the tokens too.
    """

    feature: str = ""
    ignore_value: int = -100
    dtype: _schema.DType = "int64"


@dataclass(frozen=True)
class ContextParallel:
    """Cuts each row of tokens into parts, which become a new first extent.

    Attributes:
        parts: Rank i of a context-parallel group takes part i.
        zigzag: Of 2 * parts equal chunks, part i holds the i-th from the front and
            then the i-th from the back.
    """

    parts: int
    zigzag: bool = False


def fields(
    labels: Labels | bool,
    cu_seqlens: bool,
    source_ids: bool,
    context_parallel: ContextParallel | None,
) -> dict[str, object]:
    if not isinstance(labels, Labels | bool):
        raise TypeError(f"labels is {labels!r}; give True, or a Labels")
    if not isinstance(context_parallel, ContextParallel | None):
        raise TypeError(
            f"context_parallel is {context_parallel!r}; give a ContextParallel"
        )
    return {
        "labels": _label_fields(Labels() if labels is True else labels or None),
        "cu_seqlens": cu_seqlens,
        "source_ids": source_ids,
        "context_parallel": context_parallel and asdict(context_parallel),
    }


def _label_fields(labels: Labels | None) -> dict[str, object] | None:
    """Defaults are left out, as the C++ builder leaves them out."""
    if labels is None:
        return None
    ignore_value, dtype = labels.ignore_value, _schema.dtype_name(labels.dtype)
    return {
        "feature": labels.feature,
        "ignore_value": None if ignore_value == Labels.ignore_value else ignore_value,
        "dtype": None if dtype == Labels.dtype else _spec.enum(dtype),
    }
