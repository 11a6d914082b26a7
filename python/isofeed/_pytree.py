"""Makes batches pytrees, without importing JAX for programs that do not use it."""

import functools
import sys
from typing import Any

from ._batch import Batch, Ragged, leaves_for_jax


def register_if_jax_is_imported() -> None:
    if (tree_util := getattr(sys.modules.get("jax"), "tree_util", None)) is not None:
        _register(tree_util)


@functools.cache
def _register(tree_util: Any) -> None:
    def flatten(batch: Batch) -> tuple[list[Any], tuple[str, ...]]:
        values = leaves_for_jax(batch)
        # JAX sorts a dict's keys, so the leaves of the two line up.
        names = tuple(sorted(values))
        return [(tree_util.DictKey(name), values[name]) for name in names], names

    def unflatten(names: tuple[str, ...], values: Any) -> dict[str, Any]:
        return dict(zip(names, values, strict=True))

    tree_util.register_pytree_with_keys(Batch, flatten, unflatten)
    tree_util.register_dataclass(Ragged, ["values", "offsets"], [])
