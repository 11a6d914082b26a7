"""NumPy by hand, on one thread."""

from pathlib import Path

import numpy as np

from peers import data
from peers.timing import Variant, main


def order(_: Path) -> dict[str, Variant]:
    def batches() -> data.Array:
        shuffled = np.random.default_rng(0).permutation(data.RANGE_SIZE)
        return shuffled[: data.RANGE_SIZE // 1024 * 1024].reshape(-1, 1024)

    return {"permutation": Variant(batches)}


def arrays(folder: Path) -> dict[str, Variant]:
    images, labels, sources = data.fashion(folder)

    def load(rows: data.Array) -> tuple[data.Array, data.Array]:
        return np.multiply(images.take(rows, 0), data.SCALE, dtype=np.float32), labels[
            rows
        ]

    return {
        "take": Variant(
            lambda: map(load, data.mixed_rows(sources, data.FASHION_WEIGHTS, 256))
        )
    }


def tokens(folder: Path) -> dict[str, Variant]:
    windows, sources = data.tokens(folder)

    def load(rows: data.Array) -> data.Array:
        return windows.take(rows, 0).astype(np.int32)

    return {
        "take": Variant(
            lambda: map(load, data.mixed_rows(sources, data.TOKEN_WEIGHTS, 64))
        )
    }


if __name__ == "__main__":
    main("NumPy", {"W1": order, "W2": arrays, "W4": tokens})
