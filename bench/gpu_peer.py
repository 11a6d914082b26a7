"""Feeds W2 and W4 to a GPU with PyTorch's DataLoader, and then with isofeed.

Usage: gpu_peer.py DATA_DIR GPU_BENCH

The DataLoader gets every advantage that we know: whole batches gathered by one
call, narrow types widened on the device, and a search over workers and pinning.
"""

import itertools
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray

Indices = NDArray[np.int64]


@dataclass
class Workload:
    """A map-style dataset whose items are whole batches."""

    name: str
    batch_size: int
    sources: Sequence[Indices]
    weights: Sequence[float]
    gather: Callable[[Indices], Any]
    to_device: Callable[[Any], Any]

    def __getitem__(self, rows: Indices) -> Any:
        return self.gather(rows)

    def order(self) -> Iterator[Indices]:
        """Mixed batches, drawn a thousand at a time to spread the cost."""
        rng = np.random.default_rng(0)
        queues = [rows[:0] for rows in self.sources]
        while True:
            picks = rng.choice(len(queues), 1000 * self.batch_size, p=self.weights)
            drawn = np.empty(len(picks), np.int64)
            for i, rows in enumerate(self.sources):
                places = np.flatnonzero(picks == i)
                while len(queues[i]) < len(places):
                    queues[i] = np.concatenate([queues[i], rng.permutation(rows)])
                drawn[places], queues[i] = np.split(queues[i], [len(places)])
            yield from drawn.reshape(-1, self.batch_size)


def arrays(folder: Path) -> Workload:
    images = np.load(folder / "fashion_x.npy")
    labels = np.load(folder / "fashion_y.npy")
    classes = [(0, 4), (5, 7), (8, 9)]
    return Workload(
        "W2",
        256,
        [np.flatnonzero((labels >= a) & (labels <= b)) for a, b in classes],
        [0.5, 0.3, 0.2],
        lambda rows: (
            torch.from_numpy(images.take(rows, 0)),
            torch.from_numpy(labels.take(rows)),
        ),
        lambda batch: (
            batch[0].cuda(non_blocking=True) * (1 / 255),
            batch[1].cuda(non_blocking=True),
        ),
    )


def tokens(folder: Path) -> Workload:
    files = [np.fromfile(folder / f"tokens{i}.bin", np.uint16) for i in range(3)]
    count = len(files[0]) // 2049
    windows = np.concatenate([f[: count * 2049].reshape(count, -1) for f in files])
    return Workload(
        "W4",
        64,
        [np.arange(count) + i * count for i in range(3)],
        [0.6, 0.3, 0.1],
        lambda rows: torch.from_numpy(windows.take(rows, 0)),
        lambda batch: batch.cuda(non_blocking=True).to(torch.int32),
    )


def rows_a_second(workload: Workload, workers: int, pin: bool) -> float:
    batches = iter(
        torch.utils.data.DataLoader(
            cast(Any, workload),
            sampler=workload.order(),
            batch_size=None,
            num_workers=workers,
            pin_memory=pin,
            collate_fn=lambda batch: batch,
        )
    )

    def measure() -> float:
        start = time.perf_counter()
        count = 0
        while time.perf_counter() - start < 0.3:
            workload.to_device(next(batches))
            count += 1
        torch.cuda.synchronize()
        return count * workload.batch_size / (time.perf_counter() - start)

    measure()
    return statistics.median(measure() for _ in range(3))


def best_rate(workload: Workload) -> float:
    rates = []
    for workers, pin in itertools.product((0, 4, 14), (False, True)):
        rates.append(rows_a_second(workload, workers, pin))
        print(
            f"{workload.name} DataLoader, {workers} workers, pin_memory={pin}: "
            f"{rates[-1]:.0f} rows/s",
            flush=True,
        )
    return max(rates)


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    folder, gpu_bench = Path(sys.argv[1]), sys.argv[2]
    # Its own threads only slow down copies this small.
    torch.set_num_threads(1)
    best = {w.name: best_rate(w) for w in (arrays(folder), tokens(folder))}
    output = subprocess.check_output([gpu_bench, str(folder), "workloads"], text=True)
    for line in output.splitlines():
        found = re.match(r"(W\d) \w+: (\d+) rows/s", line)
        if found:
            ratio = int(found[2]) / best[found[1]]
            print(f"{line}, {ratio:.1f} times the best DataLoader")
        else:
            print(line)


if __name__ == "__main__":
    main()
