"""Batches as global arrays of JAX, over any number of processes.

    for batch in dataset.iterate(**isofeed.jax.place(sharding)):
        state = train_step(state, isofeed.jax.to_global(batch, sharding))

A batch is also a pytree, which becomes a dict of its features inside jit.
"""

from __future__ import annotations

import functools
from typing import Any

import jax

from . import _pytree
from ._batch import Batch, Ragged, leaves_for_jax
from ._errors import InvalidArgumentError
from ._options import Options

__all__ = ["place", "to_global"]

_pytree.register_if_jax_is_imported()


def _cut_to_rank(sharding: Any, rank: int) -> Any:
    spec = jax.sharding.PartitionSpec(*tuple(sharding.spec)[:rank])
    return jax.sharding.NamedSharding(sharding.mesh, spec)


@functools.cache
def _place(sharding: Any) -> tuple[int, int, int, int]:
    rows = sharding.mesh.size
    owned: dict[int, set[int]] = {}
    by_device = _cut_to_rank(sharding, 1).devices_indices_map((rows,))
    for device, (part,) in by_device.items():
        owned.setdefault(device.process_index, set()).update(range(rows)[part])
    own = owned[jax.process_index()]
    for other in owned.values():
        first = min(other) // len(own) * len(own)
        if other != set(range(first, first + len(own))):
            raise InvalidArgumentError(
                f"{sharding} does not give each process an equal run of consecutive "
                "rows; order the mesh's devices by process along the batch's axis"
            )
    peers = sorted(process for process, other in owned.items() if other == own)
    peer = peers.index(jax.process_index())
    return min(own) // len(own), rows // len(own), peer, len(peers)


def place(sharding: Any) -> Options:
    """The options of iterate that give this process the rows of its own devices.

    `sharding` is a NamedSharding whose first axis is that of the rows.
    """
    replica, replicas, peer, peers = _place(sharding)
    return Options(replica=replica, replicas=replicas, peer=peer, peers=peers)


def to_global(
    batch: Batch, sharding: Any, *, mask: bool | str = False
) -> dict[str, Any]:
    """The features of the whole global batch, of which this process holds its part.

    `mask` is as for Batch.jax.
    """
    replica, replicas, _, _ = _place(sharding)
    rows = batch.rows * replicas
    if (
        (batch.replica, batch._layout.replicas) != (replica, replicas)
        or batch.first_row != replica * batch.rows
        or rows < batch.global_rows
    ):
        raise _wrong_rows(batch, replica, replicas)
    arrays = {}
    for name, local in leaves_for_jax(batch, mask).items():
        if isinstance(local, Ragged) or name in ("cu_seqlens", "max_seqlen"):
            raise InvalidArgumentError(
                f'"{name}" has no fixed size for each row, so it cannot be sharded; '
                "use padded_batch or segment_ids, or leave it out with select"
            )
        arrays[name] = jax.make_array_from_process_local_data(
            _cut_to_rank(sharding, local.ndim), local, (rows, *local.shape[1:])
        )
    return arrays


def _wrong_rows(batch: Batch, replica: int, replicas: int) -> InvalidArgumentError:
    return InvalidArgumentError(
        f"the batch has {batch.rows} of {batch.global_rows} rows from row "
        f"{batch.first_row}, but the sharding needs equal part {replica} of "
        f"{replicas}; iterate with **isofeed.jax.place(sharding), and give batch a "
        "size that they divide, with drop_remainder=True or pad_remainder=True"
    )
