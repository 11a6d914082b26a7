"""Compares the read_file and audio stages with Python that handles each row.

    pip install . soundfile
    python3 bench/media_bench.py SCRATCH_DIR

Each contestant goes once through the same shuffled manifest, from the page cache,
on one thread. The contestants take turns, and the figures are medians of CPU time.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import soundfile  # type: ignore[import-not-found,import-untyped,unused-ignore]

from isofeed import Dataset, Feature

RATE = 16000
BATCH = 32
Contestants = dict[str, Callable[[], int]]


def write_clips(folder: Path, count: int) -> list[str]:
    """Clips of 1 to 9 seconds, which FLAC packs about as well as speech."""
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    names = [f"{index:06}" for index in range(count)]
    for name in names:
        steps = np.arange(rng.integers(RATE, 9 * RATE))
        tone = 0.2 * np.sin(steps * rng.uniform(0.05, 0.2))
        samples = tone + rng.normal(0, 0.002, len(steps))
        for suffix in ".wav", ".flac":
            soundfile.write(folder / (name + suffix), samples, RATE, "PCM_16")
    (folder / "list.txt").write_text("\n".join(names))
    return [names[index] for index in rng.permutation(count)]


def drain(dataset: Dataset) -> int:
    """The number of values in all the rows of feature "x"."""
    with dataset.select("x").batch(BATCH).iterate(threads=1) as batches:
        return sum(len(batch["x"].values) for batch in batches)


def loop(paths: list[Path], load: Callable[[Path], Any]) -> int:
    return sum(
        len(np.concatenate([load(path) for path in paths[first : first + BATCH]]))
        for first in range(0, len(paths), BATCH)
    )


def workloads(folder: Path, names: list[str]) -> dict[str, Contestants]:
    manifest = Dataset.from_files(folder / "list.txt", feature="x").shuffle()

    def paths(suffix: str) -> list[Path]:
        return [folder / (name + suffix) for name in names]

    def files(suffix: str) -> Dataset:
        return manifest.read_file("x", folder, suffix=suffix)

    def three_ways(
        stages: Dataset, suffix: str, load: Callable[[Path], Any], dtype: str
    ) -> Contestants:
        mapped = manifest.map(
            lambda row, _: {"x": load(folder / (bytes(row["x"]).decode() + suffix))},
            outputs={"x": Feature(dtype, (None,))},
        )
        return {
            "stages": lambda: drain(stages),
            "a Python map": lambda: drain(mapped),
            "a Python loop": lambda: loop(paths(suffix), load),
        }

    def read(path: Path) -> Any:
        return np.frombuffer(path.read_bytes(), np.uint8)

    def decode(path: Path) -> Any:
        return soundfile.read(path, dtype="float32")[0]

    result = {"read_file": three_ways(files(".wav"), ".wav", read, "uint8")}
    for suffix in ".wav", ".flac":
        clips = files(suffix).audio("x", sample_rate=RATE)
        result[f"audio, {suffix}"] = three_ways(clips, suffix, decode, "float32")
    result["lengths, .flac"] = {
        "stages": lambda: len(clips.filter_by_length("x", 5 * RATE)),
        "a Python loop": lambda: sum(
            soundfile.info(path).frames >= 5 * RATE for path in paths(".flac")
        ),
    }
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="gets about 250 kB for each clip")
    parser.add_argument("--clips", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=7)
    args = parser.parse_args()

    names = write_clips(args.folder, args.clips)
    for workload, contestants in workloads(args.folder, names).items():
        if len({run() for run in contestants.values()}) != 1:
            raise RuntimeError(f"{workload}: the contestants' counts differ")
        seconds: dict[str, list[float]] = {name: [] for name in contestants}
        for _ in range(args.rounds):
            for name, run in contestants.items():
                start = time.process_time()
                run()
                seconds[name].append(time.process_time() - start)
        rates = (
            f"{name} {args.clips / statistics.median(times):,.0f}"
            for name, times in seconds.items()
        )
        print(f"{workload}, in clips a CPU second: {'; '.join(rates)}")


if __name__ == "__main__":
    main()
