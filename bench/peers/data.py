"""The workloads' data as NumPy sees it, and the order that peers draw it in."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

RANGE_SIZE = 10_000_000
WINDOW = 2049
BATCH = {"W1": 1024, "W2": 256, "W3": 256, "W4": 64, "W5": 64}
FASHION_WEIGHTS = (0.5, 0.3, 0.2)
TOKEN_WEIGHTS = (0.6, 0.3, 0.1)
SCALE = np.float32(1 / 255)


def fashion(folder: Path) -> tuple[Array, Array, list[Array]]:
    """The images, the labels, and the rows of each of the three sources."""
    images, labels = (np.load(folder / f"fashion_{part}.npy") for part in "xy")
    source = np.digitize(labels, [5, 8])
    return images, labels, [np.flatnonzero(source == i) for i in range(3)]


def tokens(folder: Path) -> tuple[Array, list[Array]]:
    """Every window, in memory, and the rows of each of the three sources."""
    files = [np.fromfile(folder / f"tokens{i}.bin", np.uint16) for i in range(3)]
    count = len(files[0]) // WINDOW
    windows = np.concatenate([file[: count * WINDOW] for file in files])
    return windows.reshape(-1, WINDOW), np.split(np.arange(3 * count), 3)


def paths(folder: Path, pattern: str) -> list[str]:
    return sorted(str(path) for path in folder.glob(pattern))


def mixed_rows(
    sources: Sequence[Array], weights: Sequence[float], batch: int
) -> Iterator[Array]:
    """Endless batches from sources that are shuffled anew in each pass.

    Rows are drawn for many batches at once, so that the order costs peers little.
    """
    rng = np.random.default_rng(0)
    queues = [rows[:0] for rows in sources]
    while True:
        labels = rng.choice(len(sources), 256 * batch, p=weights)
        drawn = np.empty_like(labels)
        for i, rows in enumerate(sources):
            places = np.flatnonzero(labels == i)
            while len(queues[i]) < len(places):
                queues[i] = np.append(queues[i], rng.permutation(rows))
            drawn[places], queues[i] = np.split(queues[i], [len(places)])
        yield from drawn.reshape(-1, batch)


def crop_box(
    rng: np.random.Generator, width: int, height: int
) -> tuple[int, int, int, int]:
    """The left, top, right and bottom of a random resized crop."""
    for _ in range(10):
        area = width * height * rng.uniform(0.08, 1)
        aspect = (4 / 3) ** rng.uniform(-1, 1)
        across, down = round((area * aspect) ** 0.5), round((area / aspect) ** 0.5)
        if across <= width and down <= height:
            left = int(rng.integers(width - across + 1))
            top = int(rng.integers(height - down + 1))
            return left, top, left + across, top + down
    return 0, 0, width, height
