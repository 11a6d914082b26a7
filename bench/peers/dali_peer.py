"""NVIDIA DALI's CPU pipeline, on the workloads that it has readers for."""

import struct
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from nvidia.dali import Pipeline, fn, tfrecord, types

from peers import data
from peers.timing import CORES, Variant, main


def run(batch: int, define: Callable[[], Any]) -> Iterator[Any]:
    pipeline = Pipeline(batch_size=batch, num_threads=CORES, device_id=None, seed=1)
    with pipeline:
        pipeline.set_outputs(*define())
    pipeline.build()
    while True:
        yield pipeline.run()[0].as_array()


def write_index(path: str) -> str:
    """DALI needs each record's offset and size, in a text file."""
    records = Path(path).read_bytes()
    lines, offset = [], 0
    while offset < len(records):
        size = struct.unpack_from("<Q", records, offset)[0] + 16
        lines.append(f"{offset} {size}\n")
        offset += size
    index = Path(path).with_suffix(".dali")
    index.write_text("".join(lines))
    return str(index)


def records(folder: Path) -> dict[str, Variant]:
    paths = data.paths(folder, "*.tfrecord")
    features = {
        "image": tfrecord.FixedLenFeature((), tfrecord.string, ""),
        "label": tfrecord.FixedLenFeature([1], tfrecord.int64, -1),
    }
    indexes = [write_index(path) for path in paths]

    def define() -> Any:
        parsed = fn.readers.tfrecord(
            path=paths,
            index_path=indexes,
            features=features,
            random_shuffle=True,
            initial_fill=10_000,
        )
        return parsed["image"], parsed["label"]

    return {"no CRC checks": Variant(partial(run, 256, define))}


def photos(folder: Path) -> dict[str, Variant]:
    def define(antialias: bool) -> Any:
        jpegs, labels = fn.readers.file(
            file_root=str(folder / "jpeg"), shuffle_after_epoch=True
        )
        crops = fn.decoders.image_random_crop(
            jpegs, output_type=types.RGB, random_area=[0.08, 1]
        )
        resized = fn.resize(crops, size=[224, 224], antialias=antialias)
        return fn.flip(resized, horizontal=fn.random.coin_flip()), labels

    return {
        f"antialias={antialias}": Variant(partial(run, 64, partial(define, antialias)))
        for antialias in (True, False)
    }


if __name__ == "__main__":
    main("DALI", {"W3": records, "W5": photos})
