"""MLX Data. It has no TFRecord reader, and mixes by a list made beforehand."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mlx.data as dx
import numpy as np

from peers import data
from peers.timing import CORES, Variant, main


def endless(stream: Any, key: str) -> Iterator[Any]:
    stream = stream.prefetch(2 * CORES, CORES)
    while True:
        yield from (batch[key] for batch in stream)
        stream.reset()


def first_rows(order: Iterator[data.Array], batches: int) -> list[int]:
    return [int(row) for rows in itertools.islice(order, batches) for row in rows]


def arrays(folder: Path) -> dict[str, Variant]:
    images, labels, sources = data.fashion(folder)
    samples = dx.buffer_from_vector(
        [
            {"image": image, "label": label}
            for image, label in zip(images, labels, strict=True)
        ]
    )
    rows = first_rows(data.mixed_rows(sources, data.FASHION_WEIGHTS, 256), 1000)
    batches = (
        samples.perm(rows)
        .batch(256)
        .key_transform("image", lambda pixels: pixels * data.SCALE)
    )
    return {"buffer": Variant(lambda: endless(batches.to_stream(), "image"))}


def tokens(folder: Path) -> dict[str, Variant]:
    windows, sources = data.tokens(folder)
    # It has no 16-bit type, so the windows travel as bytes.
    samples = dx.buffer_from_vector(
        [{"tokens": window} for window in windows.view(np.uint8)]
    )
    rows = first_rows(data.mixed_rows(sources, data.TOKEN_WEIGHTS, 64), 3000)
    batches = (
        samples.perm(rows)
        .batch(64)
        .key_transform("tokens", lambda raw: raw.view(np.uint16).astype(np.int32))
    )
    return {"buffer": Variant(lambda: endless(batches.to_stream(), "tokens"))}


def photos(folder: Path) -> dict[str, Variant]:
    files = dx.buffer_from_vector(
        [{"image": path.encode()} for path in data.paths(folder, "jpeg/*/*.jpg")]
    )

    def start() -> Iterator[Any]:
        images = files.shuffle().to_stream().repeat(-1).load_image("image")
        crops = images.image_random_area_crop(
            "image", (0.08, 1), (3 / 4, 4 / 3)
        ).image_resize("image", 224, 224)
        return endless(crops.image_random_h_flip("image", 0.5).batch(64), "image")

    return {"stream": Variant(start)}


if __name__ == "__main__":
    main("MLX Data", {"W2": arrays, "W4": tokens, "W5": photos})
