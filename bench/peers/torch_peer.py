"""PyTorch's DataLoader. It has no TFRecord reader."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader
from torchvision import io
from torchvision.transforms import v2

from peers import data
from peers.timing import CORES, Variant, main


class WholeBatches:
    """A dataset whose every item is a batch, which spares the loader collating."""

    def __init__(self, load: Callable[[Any], Any]) -> None:
        self.load = load

    def __getitem__(self, rows: Any) -> Any:
        return self.load(rows)


def on_workers(
    load: Callable[[Any], Any],
    order: Callable[[], Iterable[Any]],
    counts: Iterable[int] = (0, CORES),
) -> dict[str, Variant]:
    def start(workers: int) -> Iterable[Any]:
        loader: Iterable[Any] = DataLoader(
            WholeBatches(load), sampler=order(), batch_size=None, num_workers=workers
        )
        return loader

    return {f"{count} workers": Variant(partial(start, count)) for count in counts}


def order(_: Path) -> dict[str, Variant]:
    return on_workers(
        lambda rows: rows, lambda: torch.randperm(data.RANGE_SIZE).split(1024), [0]
    )


def arrays(folder: Path) -> dict[str, Variant]:
    pixels, classes, sources = data.fashion(folder)
    images, labels = torch.from_numpy(pixels), torch.from_numpy(classes)

    def load(rows: data.Array) -> tuple[Any, Any]:
        index = torch.from_numpy(rows)
        return images.index_select(0, index).float().mul_(1 / 255), labels[index]

    return on_workers(load, lambda: data.mixed_rows(sources, data.FASHION_WEIGHTS, 256))


def tokens(folder: Path) -> dict[str, Variant]:
    windows, sources = data.tokens(folder)
    return on_workers(
        lambda rows: torch.from_numpy(windows.take(rows, 0).astype(np.int32)),
        lambda: data.mixed_rows(sources, data.TOKEN_WEIGHTS, 64),
    )


def photos(folder: Path) -> dict[str, Variant]:
    paths = data.paths(folder, "jpeg/*/*.jpg")

    def load(augment: Any, rows: data.Array) -> Any:
        # Decoded pixels lie channels-last, so this layout needs no transpose.
        decoded = (io.decode_jpeg(io.read_file(paths[row])) for row in rows)
        return torch.stack([augment(image).permute(1, 2, 0) for image in decoded])

    variants = {}
    for antialias in (True, False):
        crop = v2.RandomResizedCrop(224, antialias=antialias)
        augment = v2.Compose([crop, v2.RandomHorizontalFlip()])
        rows = partial(data.mixed_rows, [np.arange(len(paths))], [1], 64)
        for name, variant in on_workers(partial(load, augment), rows, [CORES]).items():
            variants[f"{name}, antialias={antialias}"] = variant
    return variants


if __name__ == "__main__":
    main("DataLoader", {"W1": order, "W2": arrays, "W4": tokens, "W5": photos})
