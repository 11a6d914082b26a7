"""Trains a small model with PyTorch, on the same batches for any process count.

    torchrun --standalone --nproc-per-node 2 examples/torchrun_train.py

It uses a GPU for each process if there are enough, and else the CPU.
"""

import os

import numpy as np
import torch
import torch.distributed as dist

# Training imports this anyway. If that happens after init_process_group, it keeps the
# group alive, and Gloo's threads may then abort the process as Python exits.
import torch.distributed.nn

import isofeed


def make_dataset() -> isofeed.Dataset:
    """Noisy points around ten centres."""
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 10, 5000)
    points = rng.normal(size=(10, 32))[labels] + rng.normal(size=(5000, 32))
    data = isofeed.Dataset.from_tensor_slices({"x": points, "y": labels}, "points")
    return data.shuffle().cast("float32", feature="x").batch(125)


def train(launch: isofeed.Launch, device: torch.device) -> isofeed.Tally:
    torch.manual_seed(0)
    model = torch.nn.parallel.DistributedDataParallel(
        torch.nn.Linear(32, 10).to(device)
    )
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)

    batches = make_dataset().iterate(
        seed=42,
        epochs=3,
        replica=launch.replica,
        replicas=launch.replicas,
        device=device,
        checksums="order_and_content",
    )
    for batch in batches:
        tensors = batch.torch()
        loss = torch.nn.functional.cross_entropy(
            model(tensors["x"]), tensors["y"], reduction="sum"
        )
        optimizer.zero_grad()
        # Slices may differ in size, and DistributedDataParallel averages them.
        (loss * launch.replicas / batch.global_rows).backward()
        optimizer.step()
    return batches.tally


def main() -> None:
    launch = isofeed.discover_launch()
    gpus = min(torch.cuda.device_count(), isofeed.cuda_device_count())
    on_gpu = gpus >= int(os.environ["LOCAL_WORLD_SIZE"])
    device = torch.device("cuda", launch.local_rank) if on_gpu else torch.device("cpu")
    if on_gpu:
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if on_gpu else "gloo")

    tallies = [isofeed.Tally()] * launch.replicas
    dist.all_gather_object(tallies, train(launch, device))
    total = sum(tallies, isofeed.Tally())
    if launch.replica == 0:
        print(f"elements: {total.elements}")
        print(f"order_checksum: {total.order}")
        print(f"content_checksum: {total.content}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
