"""tf.data, deterministic, with and without its autotuning and extra threads."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from peers import data
from peers.timing import CORES, Variant, main

Dataset = tf.data.Dataset
# Makes a dataset from the parallelism of its maps.
Recipe = Callable[[int], Any]


@tf.function
def pull_in_graph(stream: Any, count: Any) -> Any:
    total = 0.0
    for _ in tf.range(count):
        values = tf.nest.flatten(next(stream))[0]
        firsts = tf.reshape(values, [tf.shape(values)[0], -1])[:, 0]
        total += tf.reduce_sum(tf.cast(firsts, tf.float32))
    return total


def consume_in_graph(stream: Any, count: int) -> None:
    pull_in_graph(stream, tf.constant(count))


def build(recipe: Recipe, lean: bool) -> Any:
    options = tf.data.Options()
    options.deterministic = True
    options.autotune.enabled = not lean
    options.experimental_optimization.map_parallelization = not lean
    options.experimental_optimization.inject_prefetch = not lean
    return recipe(CORES if lean else tf.data.AUTOTUNE).with_options(options)


def variants(recipes: dict[str, Recipe]) -> dict[str, Variant]:
    found = {}
    for name, recipe in recipes.items():
        found[f"{name}, autotuned, in a graph"] = Variant(
            partial(build, recipe, False), consume_in_graph
        )
        found[f"{name}, lean, in a graph"] = Variant(
            partial(build, recipe, True), consume_in_graph
        )
        found[f"{name}, lean"] = Variant(partial(build, recipe, True))
    return found


def sampled_rows(
    sources: Sequence[data.Array], weights: Sequence[float], batch: int
) -> Any:
    inputs = [
        Dataset.from_tensor_slices(rows).shuffle(len(rows), seed=i).repeat()
        for i, rows in enumerate(sources)
    ]
    return Dataset.sample_from_datasets(inputs, list(weights), seed=0).batch(
        batch, True
    )


def rows_by_numpy(
    sources: Sequence[data.Array], weights: Sequence[float], batch: int
) -> Any:
    """The same mixture with no operation for each element: 256 batches a call."""
    stream = data.mixed_rows(sources, weights, batch)

    def block(_: Any) -> Any:
        rows = tf.numpy_function(
            lambda: np.stack([next(stream) for _ in range(256)]), [], tf.int64
        )
        return Dataset.from_tensor_slices(tf.ensure_shape(rows, [256, batch]))

    return Dataset.counter().flat_map(block)


def gathered(
    sources: Sequence[data.Array], weights: Sequence[float], batch: int, load: Any
) -> dict[str, Variant]:
    return variants(
        {
            "sample_from_datasets": lambda calls: (
                sampled_rows(sources, weights, batch).map(load, calls).prefetch(8)
            ),
            "rows in blocks": lambda calls: (
                rows_by_numpy(sources, weights, batch).map(load, calls).prefetch(8)
            ),
            "rows in blocks, serial": lambda _: (
                rows_by_numpy(sources, weights, batch).map(load).prefetch(8)
            ),
        }
    )


def order(_: Path) -> dict[str, Variant]:
    starts = Dataset.range(0, data.RANGE_SIZE - 1024, 1024)
    shuffles = tf.random.experimental

    def permutation(_: int) -> Any:
        shuffled = shuffles.stateless_shuffle(
            tf.range(data.RANGE_SIZE, dtype=tf.int64), [1, 2]
        )
        return starts.map(lambda start: shuffled[start : start + 1024])

    def index_shuffle(calls: int) -> Any:
        last = tf.constant(data.RANGE_SIZE - 1, tf.int64)
        return starts.map(
            lambda start: shuffles.index_shuffle(
                tf.range(start, start + 1024), [1, 2], last
            ),
            calls,
        )

    return variants({"permutation": permutation, "index_shuffle": index_shuffle})


def arrays(folder: Path) -> dict[str, Variant]:
    pixels, classes, sources = data.fashion(folder)
    images, labels = tf.constant(pixels), tf.constant(classes)

    def load(rows: Any) -> tuple[Any, Any]:
        return tf.cast(tf.gather(images, rows), tf.float32) * data.SCALE, tf.gather(
            labels, rows
        )

    return gathered(sources, data.FASHION_WEIGHTS, 256, load)


def records(folder: Path) -> dict[str, Variant]:
    files = (
        Dataset.from_tensor_slices(data.paths(folder, "*.tfrecord"))
        .shuffle(8, seed=0)
        .repeat()
    )
    features = {
        "image": tf.io.FixedLenFeature([], tf.string),
        "label": tf.io.FixedLenFeature([], tf.int64),
    }

    def parse(payloads: Any) -> tuple[Any, Any]:
        parsed = tf.io.parse_example(payloads, features)
        return tf.io.decode_raw(parsed["image"], tf.uint8), parsed["label"]

    def finish(payloads: Any, calls: int) -> Any:
        return (
            payloads.shuffle(10_000, seed=0)
            .batch(256, True)
            .map(parse, calls)
            .prefetch(8)
        )

    return variants(
        {
            "interleaved": partial(
                finish, files.interleave(tf.data.TFRecordDataset, 8)
            ),
            "file by file": partial(
                finish, tf.data.TFRecordDataset(files, buffer_size=1 << 20)
            ),
        }
    )


def tokens(folder: Path) -> dict[str, Variant]:
    values, sources = data.tokens(folder)
    windows = tf.constant(values)
    return gathered(
        sources,
        data.TOKEN_WEIGHTS,
        64,
        lambda rows: tf.cast(tf.gather(windows, rows), tf.int32),
    )


def photos(folder: Path) -> dict[str, Variant]:
    paths = data.paths(folder, "jpeg/*/*.jpg")

    def load(number: Any, path: Any) -> Any:
        jpeg = tf.io.read_file(path)
        corner, size, _ = tf.image.stateless_sample_distorted_bounding_box(
            tf.image.extract_jpeg_shape(jpeg),
            tf.zeros([1, 0, 4]),
            tf.stack([number, 0]),
            min_object_covered=0,
            area_range=(0.08, 1),
            max_attempts=10,
            use_image_if_no_bounding_boxes=True,
        )
        # The fastest settings, which are less exact than isofeed's.
        crop = tf.image.decode_and_crop_jpeg(
            jpeg,
            tf.concat([corner[:2], size[:2]], 0),
            3,
            fancy_upscaling=False,
            dct_method="INTEGER_FAST",
        )
        flipped = tf.image.stateless_random_flip_left_right(crop, tf.stack([number, 1]))
        return tf.image.resize(flipped, [224, 224])

    numbered = (
        Dataset.from_tensor_slices(paths)
        .shuffle(len(paths), seed=0)
        .repeat()
        .enumerate()
    )
    return variants(
        {
            "decode and crop": lambda calls: (
                numbered.map(load, calls).batch(64, True).prefetch(2)
            )
        }
    )


if __name__ == "__main__":
    main(
        "tf.data",
        {"W1": order, "W2": arrays, "W3": records, "W4": tokens, "W5": photos},
    )
