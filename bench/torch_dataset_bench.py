"""W10: ImageFolder with torchvision's transforms, against PyTorch's DataLoader.

Usage: torch_dataset_bench.py CLASS_FOLDERS [SECONDS [ROUNDS]]
"""

import json
import multiprocessing
import os
import random
import sys
import time
from collections.abc import Callable, Iterable
from typing import Any

import torch
import torchvision
from torchvision.transforms import v2

import isofeed.torch

BATCH = 64
WORKERS = len(os.sched_getaffinity(0))
TRANSFORM = v2.Compose(
    [
        v2.RandomResizedCrop(224),
        v2.RandomHorizontalFlip(),
        v2.ToImage(),
        v2.ToDtype(torch.float32, scale=True),
        v2.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
    ]
)


def with_isofeed(photos: Any) -> Iterable[Any]:
    data = isofeed.Dataset.from_torch(photos, workers=WORKERS)
    return isofeed.torch.DataLoader(data.shuffle().repeat().batch(BATCH))


def with_pytorch(photos: Any) -> Iterable[Any]:
    # One long pass spares it the pause at each epoch's end.
    sampler = torch.utils.data.RandomSampler(photos, num_samples=10**9)
    loader: Iterable[Any] = torch.utils.data.DataLoader(
        photos, BATCH, sampler=sampler, num_workers=WORKERS
    )
    return loader


def rate(make: Callable[[Any], Iterable[Any]], photos: Any, seconds: float) -> float:
    """Each timing has a new loader, so that an idle one cannot load ahead."""
    batches = iter(make(photos))

    def take_one_from_each_worker() -> int:
        return sum(len(next(batches)[0][:, 0, 0, 0].clone()) for _ in range(WORKERS))

    for _ in range(3):
        take_one_from_each_worker()
    start, images = time.perf_counter(), 0
    while (taken := time.perf_counter() - start) < seconds:
        images += take_one_from_each_worker()
    return images / taken


def rate_of_items(photos: Any, seconds: float) -> float:
    """The limit: each worker makes items, and drops them."""
    context = multiprocessing.get_context("fork")
    rates: Any = context.SimpleQueue()

    def make_items(first: int) -> None:
        torch.set_num_threads(1)
        # As in isofeed's workers, malloc then keeps the memory that is freed.
        isofeed._core.keep_freed_memory()
        start, count = time.perf_counter(), 0
        while (taken := time.perf_counter() - start) < seconds:
            photos[(first + count) % len(photos)]
            count += 1
        rates.put(count / taken)

    for _ in range(WORKERS):
        context.Process(target=make_items, args=[random.randrange(len(photos))]).start()
    return float(sum(rates.get() for _ in range(WORKERS)))


def main(folder: str, seconds: str = "4", rounds: str = "3") -> int:
    photos = torchvision.datasets.ImageFolder(folder, TRANSFORM)
    loaders = {"isofeed": with_isofeed, "DataLoader": with_pytorch}
    rates: dict[str, list[float]] = {name: [] for name in [*loaders, "limit"]}
    for _ in range(int(rounds)):
        for name, make in loaders.items():
            rates[name].append(round(rate(make, photos, float(seconds))))
        rates["limit"].append(round(rate_of_items(photos, float(seconds))))
    print(json.dumps(rates))
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
