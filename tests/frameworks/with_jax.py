import json
import os

import data
import jax
import numpy as np

import isofeed.jax


def connect(rank, ranks):
    if ranks > 1 and not jax.distributed.is_initialized():
        jax.config.update("jax_cpu_collectives_implementation", "gloo")
        address = f"127.0.0.1:{os.environ['MASTER_PORT']}"
        jax.distributed.initialize(
            address, ranks, rank, coordinator_bind_address=address
        )


@jax.jit
def step(weights, batch):
    def loss(weights):
        return ((batch["x"] @ weights - batch["y"]) ** 2).mean()

    return weights - 0.001 * jax.grad(loss)(weights)


def train(folder, seen, *, rank, ranks, stop, resume):
    connect(rank, ranks)
    mesh = jax.sharding.Mesh(jax.devices(), ("data",))
    sharding = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec("data"))
    weights, state = np.zeros((4, 1), np.float32), None
    if resume:
        saved = json.loads((folder / f"state{rank}").read_text())
        weights, state = np.float32(saved["weights"]), saved["data"]

    place = isofeed.jax.place(sharding)
    for batch in data.dataset().iterate(epochs=data.EPOCHS, resume=state, **place):
        arrays = isofeed.jax.to_global(batch, sharding)
        weights = step(weights, arrays)
        seen.append(data.numbers_of(arrays["x"].addressable_data(0)))
        if len(seen) == stop:
            saved = {"weights": weights.tolist(), "data": batch.state_dict()}
            (folder / f"state{rank}").write_text(json.dumps(saved))
            return None
    return weights.tolist()
