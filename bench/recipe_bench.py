"""torchvision's ImageNet recipe on the CPU, against PyTorch's DataLoader, and the cost
of balancing classes.

Usage: recipe_bench.py CLASS_FOLDERS [SECONDS [ROUNDS]]
"""

import functools
import json
import resource
import statistics
import sys
import time
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
import torchvision
from torch_dataset_bench import BATCH, WORKERS, rate
from torchvision.transforms import v2

import isofeed
import isofeed.torch

MEAN, STDDEV = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
CLASSES = 1000


def with_isofeed(folder: str) -> Iterable[Any]:
    augment: list[Any] = [
        isofeed.RandomResizedCrop(176, 176),
        isofeed.RandomFlip(),
        isofeed.TrivialAugment(interpolation="bilinear"),
        isofeed.RandomErasing(0.1, value=[124, 116, 104]),
    ]
    data = (
        isofeed.Dataset.from_files(folder)
        .shuffle()
        .repeat()
        .image("image", augment)
        .normalize(
            "image", scale=1 / 255, mean=MEAN, stddev=STDDEV, channels_first=True
        )
        .batch(BATCH)
        .mix_pairs("image", "label", CLASSES, mixup_alpha=0.2, cutmix_alpha=1)
    )
    return (
        (batch["image"], batch["label"]) for batch in isofeed.torch.DataLoader(data)
    )


def with_pytorch(folder: str, *, tensors: bool) -> Iterable[Any]:
    """torchvision's references offer both Pillow's images and tensors."""
    steps = [
        v2.RandomResizedCrop(176),
        v2.RandomHorizontalFlip(),
        v2.TrivialAugmentWide(interpolation=v2.InterpolationMode.BILINEAR),
        v2.ToImage(),
        v2.ToDtype(torch.float32, scale=True),
        v2.Normalize(MEAN, STDDEV),
        v2.RandomErasing(0.1),
        v2.ToPureTensor(),
    ]
    decode = functools.partial(torchvision.io.decode_image, mode="RGB")
    photos = torchvision.datasets.ImageFolder(
        folder,
        v2.Compose(steps),
        loader=decode if tensors else torchvision.datasets.folder.default_loader,
    )
    mix = v2.RandomChoice(
        [v2.MixUp(alpha=0.2, num_classes=CLASSES), v2.CutMix(num_classes=CLASSES)]
    )
    loader: Iterable[Any] = torch.utils.data.DataLoader(
        photos,
        BATCH,
        sampler=torch.utils.data.RandomSampler(photos, num_samples=10**9),
        num_workers=WORKERS,
        collate_fn=lambda rows: mix(*torch.utils.data.default_collate(rows)),
    )
    return loader


def measure_balancing() -> dict[str, float]:
    """A million records of 1,000 classes, from building to the first batch."""
    labels = np.arange(10**6) ** 2 // 10**9
    peak = functools.partial(resource.getrusage, resource.RUSAGE_SELF)
    memory, start = resident_megabytes(), time.perf_counter()
    data = isofeed.Dataset.from_tensor_slices({"label": labels})
    next(iter(data.sample_by_class("label").batch(1024)))
    seconds = time.perf_counter() - start
    return {"seconds": seconds, "megabytes_at_most": peak().ru_maxrss / 1024 - memory}


def resident_megabytes() -> float:
    with open("/proc/self/statm") as sizes:
        return int(sizes.read().split()[1]) * resource.getpagesize() / 2**20


def main(folder: str, seconds: str = "4", rounds: str = "3") -> int:
    print(json.dumps({"balancing": measure_balancing()}))
    loaders = {
        "isofeed": functools.partial(with_isofeed),
        "DataLoader with Pillow": functools.partial(with_pytorch, tensors=False),
        "DataLoader with tensors": functools.partial(with_pytorch, tensors=True),
    }
    rates: dict[str, list[float]] = {name: [] for name in loaders}
    for _ in range(int(rounds)):
        for name, make in loaders.items():
            rates[name].append(round(rate(make, folder, float(seconds))))
    ours, *theirs = map(statistics.median, rates.values())
    ratio = round(ours / max(theirs), 2)
    print(json.dumps({"workers": WORKERS, "rates": rates, "ratio": ratio}))
    return 0 if ratio >= 5 else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
