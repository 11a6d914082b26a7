"""Grain, with whole batches as its elements where that is faster."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import grain
import numpy as np
from PIL import Image

from peers import data
from peers.timing import CORES, Variant, main


def on_threads(batches: Any, counts: Sequence[int] = (0, CORES)) -> dict[str, Variant]:
    def start(threads: int) -> Any:
        return batches.to_iter_dataset(grain.ReadOptions(threads, 2 * threads))

    return {f"{count} threads": Variant(partial(start, count)) for count in counts}


def mixed(
    sources: Sequence[data.Array],
    weights: Sequence[float],
    batch: int,
    load: Callable[[Any], Any],
) -> dict[str, Variant]:
    inputs = [
        grain.MapDataset.source(rows).shuffle(i).repeat()
        for i, rows in enumerate(sources)
    ]
    return on_threads(
        grain.MapDataset.mix(inputs, weights).batch(batch, batch_fn=np.array).map(load)
    )


def order(_: Path) -> dict[str, Variant]:
    # Its own shuffle, of one element at a time, would take a minute a pass.
    def start() -> Any:
        shuffled = np.random.default_rng(0).permutation(data.RANGE_SIZE)
        batches = grain.MapDataset.range(0, data.RANGE_SIZE, 1024).map(
            lambda at: shuffled[at : at + 1024]
        )
        return batches.to_iter_dataset(grain.ReadOptions(0, 0))

    return {"NumPy's permutation": Variant(start)}


def arrays(folder: Path) -> dict[str, Variant]:
    images, labels, sources = data.fashion(folder)
    return mixed(
        sources,
        data.FASHION_WEIGHTS,
        256,
        lambda rows: (images.take(rows, 0) * data.SCALE, labels[rows]),
    )


def tokens(folder: Path) -> dict[str, Variant]:
    windows, sources = data.tokens(folder)
    return mixed(
        sources,
        data.TOKEN_WEIGHTS,
        64,
        lambda rows: windows.take(rows, 0).astype(np.int32),
    )


def photos(folder: Path) -> dict[str, Variant]:
    def load(path: str, rng: np.random.Generator) -> data.Array:
        with Image.open(path) as image:
            crop = image.resize(
                (224, 224), Image.Resampling.BILINEAR, data.crop_box(rng, *image.size)
            )
        return np.asarray(
            crop.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
            if rng.random() < 0.5
            else crop
        )

    paths = grain.MapDataset.source(data.paths(folder, "jpeg/*/*.jpg"))
    return on_threads(
        paths.shuffle(0).repeat().random_map(load, seed=0).batch(64), [CORES]
    )


if __name__ == "__main__":
    main("Grain", {"W1": order, "W2": arrays, "W4": tokens, "W5": photos})
