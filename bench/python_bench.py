"""Compares a Python loop over W2 and W4 with a C++ loop over the same specs.

    cmake --build build --target spec_bench && pip install .
    python3 bench/python_bench.py DATA_DIR

The Python loop takes every feature of every batch as a NumPy array.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from isofeed import Dataset, Iterator

TARGET = 0.8


def w2(data: Path, scratch: Path) -> Dataset:
    images, labels = np.load(data / "fashion_x.npy"), np.load(data / "fashion_y.npy")
    sources = []
    for first, last in (0, 4), (5, 7), (8, 9):
        rows = (labels >= first) & (labels <= last)
        path = scratch / f"{first}.npz"
        np.savez(path, image=images[rows], label=labels[rows])
        sources.append(Dataset.from_files(path, path.stem).shuffle().repeat())
    mixed = Dataset.sample_from_datasets(sources, [5, 3, 2])
    return mixed.normalize("image", scale=1 / 255).batch(256)


def w4(data: Path) -> Dataset:
    sources = []
    for path in sorted(data.glob("tokens*.bin")):
        path.read_bytes()  # Warms the page cache.
        windows = Dataset.from_tokens(path, path.stem, length=2049, dtype="uint16")
        sources.append(windows.shuffle().repeat())
    return Dataset.sample_from_datasets(sources, [6, 3, 1]).cast("int32").batch(64)


def loop(batches: Iterator, names: list[str], seconds: float) -> float:
    elements, start = 0, time.perf_counter()
    for batch in batches:
        for name in names:
            values = batch[name]
        elements += len(values)
        if time.perf_counter() - start > seconds:
            break
    return elements / (time.perf_counter() - start)


def python_rate(spec: Path, seconds: float) -> float:
    dataset = Dataset.load_spec(spec)
    names = list(dataset.element_spec)
    with dataset.iterate() as batches:
        loop(batches, names, seconds)  # Maps the pages of the files.
        return loop(batches, names, seconds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the benchmarks' data folder")
    parser.add_argument("--program", default="build/bench/spec_bench")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=0.5)
    args = parser.parse_args()

    shares = []
    with tempfile.TemporaryDirectory() as folder:
        spec = Path(folder, "spec.txtpb")
        for name, dataset in ("W2", w2(args.data, spec.parent)), ("W4", w4(args.data)):
            spec.write_text(dataset.to_spec())
            command = [args.program, str(spec), str(args.seconds)]
            rounds = [
                (
                    float(subprocess.check_output(command)),
                    python_rate(spec, args.seconds),
                )
                for _ in range(args.rounds)
            ]
            cpp, python = map(statistics.median, zip(*rounds, strict=True))
            shares.append(python / cpp)
            print(f"{name}: C++ {cpp:,.0f}/s, Python {python:,.0f}/s, {shares[-1]:.0%}")
    return int(min(shares) < TARGET)


if __name__ == "__main__":
    sys.exit(main())
