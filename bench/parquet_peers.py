"""W8: shuffled texts from Parquet, on isofeed, on other loaders and on Arrow alone.

    cmake --build build --target parquet_bench
    pip install pyarrow numpy datasets zephon litdata polars
    python3 bench/parquet_peers.py

Each timing is a process of its own, and the contenders take turns. A peer that is not
installed is left out. A peer's clock starts at its first batch; isofeed's covers all.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import turns

BUILD = Path(__file__).resolve().parent.parent / "build"
FILES, GROUPS, GROUP_ROWS, TEXT_BYTES, BATCH = 8, 16, 1000, 4096, 256
ROWS = FILES * GROUPS * GROUP_ROWS
CACHE_BYTES = ROWS * TEXT_BYTES // 8
# The rows of a shuffle: a quarter of the cache, as isofeed's own warning advises.
WINDOW = ROWS // 32
CORES = len(os.sched_getaffinity(0))

Batches = Iterator[Sequence[Any]]


def make_data(folder: Path) -> None:
    """Words drawn by Zipf's law, which Snappy shrinks about as much as web text."""
    rng = np.random.default_rng(0)
    letters = list("etaoinshrdlcumwfgypbvk")
    words = np.array(
        ["".join(rng.choice(letters, rng.integers(2, 10))) for _ in range(50_000)],
        object,
    )
    folder.mkdir(parents=True, exist_ok=True)
    for file in range(FILES):
        count = GROUPS * GROUP_ROWS
        ends = np.cumsum(rng.integers(TEXT_BYTES // 2, TEXT_BYTES * 3 // 2, count))
        ranks = (len(words) ** rng.random(ends[-1] // 5)).astype(int) - 1
        text = " ".join(words[ranks]).encode()
        offsets = np.append(0, ends).astype(np.int32)
        texts = pa.StringArray.from_buffers(
            count, pa.py_buffer(offsets), pa.py_buffer(text)
        )
        table = pa.table({"text": texts, "id": range(file * count, (file + 1) * count)})
        table.validate(full=True)
        pq.write_table(
            table,
            folder / f"{file}.parquet",
            row_group_size=GROUP_ROWS,
            compression="snappy",
        )
    (folder.parent / "parquet-complete").touch()


def paths(folder: Path) -> list[str]:
    return sorted(map(str, folder.glob("*.parquet")))


def arrow(folder: Path, threads: int) -> Batches:
    """The limit: each row group decoded in order, with no shuffle and no batches."""

    def read(path: str) -> Sequence[Any]:
        file = pq.ParquetFile(path)
        return range(
            sum(
                len(file.read_row_group(group, ["text"], use_threads=False))
                for group in range(GROUPS)
            )
        )

    yield []
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(read, paths(folder))


def texts_of(rows: list[dict[str, str]]) -> list[str]:
    return [row["text"] for row in rows]


def hugging_face(folder: Path, workers: int, as_arrow: bool) -> Batches:
    import datasets

    data = datasets.load_dataset(
        "parquet",
        data_files=paths(folder),
        split="train",
        streaming=True,
        columns=["text"],
    )
    data = data.with_format("arrow") if as_arrow else data
    data = data.shuffle(seed=0, buffer_size=WINDOW)
    if workers == 0:
        return (batch["text"] for batch in data.iter(BATCH))
    from torch.utils.data import DataLoader

    return iter(DataLoader(data, BATCH, num_workers=workers, collate_fn=texts_of))


def litdata(folder: Path, workers: int, low_memory: bool) -> Batches:
    import litdata as ld
    from litdata.streaming.item_loader import ParquetLoader

    if not (folder / "index.json").exists():
        ld.index_parquet_dataset(str(folder))
    loader = ParquetLoader(low_memory=low_memory, columns=["text"])
    data = ld.StreamingDataset(str(folder), item_loader=loader, shuffle=True)
    return iter(
        ld.StreamingDataLoader(
            data,
            batch_size=BATCH,
            num_workers=workers,
            collate_fn=texts_of,
            # It reads with Polars, which does not survive a fork.
            multiprocessing_context="spawn" if workers else None,
        )
    )


def zephon(folder: Path, runner: str, cached: bool) -> Batches:
    from zephon import Pipeline
    from zephon.io import Dataset
    from zephon.work import StaticMixtureWorkSource

    data = Dataset.from_path("w8", str(folder), fmt="parquet")
    source = StaticMixtureWorkSource(
        [data], {"w8": 1.0}, chunk_size=WINDOW, shuffle_block_size=WINDOW
    )
    with tempfile.TemporaryDirectory() as root:
        cache = {"root": root, "limit_bytes": CACHE_BYTES} if cached else {}
        pipeline = Pipeline(source).batch(microbatch_size=BATCH)
        for batch in pipeline.options(
            runner=runner, io_options={"parquet": {"rg_cache": cache}}
        ):
            yield batch.records


# Each is named "contender/variant".
PEERS: dict[str, Callable[[Path], Batches]] = {
    "arrow/one thread": lambda folder: arrow(folder, 1),
    "arrow/all cores": lambda folder: arrow(folder, CORES),
    "datasets/python": lambda folder: hugging_face(folder, 0, False),
    "datasets/arrow format": lambda folder: hugging_face(folder, 0, True),
    "datasets/workers": lambda folder: hugging_face(folder, CORES, False),
    "litdata/in process": lambda folder: litdata(folder, 0, True),
    "litdata/workers": lambda folder: litdata(folder, CORES, True),
    "litdata/whole files": lambda folder: litdata(folder, 0, False),
    "zephon/inline": lambda folder: zephon(folder, "inline", False),
    "zephon/inline, cached": lambda folder: zephon(folder, "inline", True),
    "zephon/threads, cached": lambda folder: zephon(folder, "threads", True),
}
# The cache, the block and the window. The first is W8.
OWN = {
    "isofeed/block shuffle": (CACHE_BYTES, GROUP_ROWS, WINDOW),
    "isofeed in order/": (CACHE_BYTES, 1, 0),
    "isofeed full shuffle/all cached": (CACHE_BYTES * 10, 0, 0),
}


def time_peer(name: str, folder: Path, most_seconds: float) -> None:
    batches = PEERS[name](folder)
    next(batches)
    start, start_cpu, rows = time.perf_counter(), time.process_time(), 0
    for batch in batches:
        rows += len(batch)
        if time.perf_counter() - start > most_seconds and not name.startswith("arrow"):
            break
    result = {
        "rows": rows,
        "seconds": time.perf_counter() - start,
        "cpu_seconds": time.process_time() - start_cpu,
        "peak_bytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024,
    }
    print(json.dumps(result), flush=True)


def measure(name: str, options: argparse.Namespace) -> dict[str, float] | None:
    if name in OWN:
        command = [options.program, options.data / "parquet", *OWN[name], 1]
    else:
        command = [
            sys.executable,
            __file__,
            "--data",
            options.data,
            "--seconds",
            options.seconds,
            "--time",
            name,
        ]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    lines = [line for line in done.stdout.splitlines() if line.startswith("{")]
    if lines:
        return dict(json.loads(lines[-1]))
    print(
        f"{name} did not run: {done.stderr.strip().splitlines()[-1:]}", file=sys.stderr
    )
    return None


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--data", type=Path, default=BUILD / "bench-data")
    parser.add_argument("--program", type=Path, default=BUILD / "bench/parquet_bench")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--seconds", type=float, default=5, help="the most for a peer's pass"
    )
    parser.add_argument(
        "--only", nargs="+", default=[""], help="the starts of names to run"
    )
    parser.add_argument("--time", choices=list(PEERS), help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.time:
        return time_peer(options.time, options.data / "parquet", options.seconds)
    if not (options.data / "parquet-complete").exists():
        make_data(options.data / "parquet")

    results: dict[str, list[dict[str, float]]] = {
        name: [] for name in [*OWN, *PEERS] if name.startswith(tuple(options.only))
    }
    slow: set[str] = set()
    for _ in range(options.rounds):
        for name in [name for name in results if name not in slow]:
            if result := measure(name, options):
                results[name].append(result)
            else:
                del results[name]
        slow = turns.far_behind(
            {name: own[0]["rows"] / own[0]["seconds"] for name, own in results.items()}
        )

    # The last two columns leave out a peer's worker processes.
    print(f"{'W8':34}{'rows/s':>10}{'rows/CPU s':>12}{'peak MB':>9}", file=sys.stderr)
    for name, runs in results.items():
        rate = statistics.median(run["rows"] / run["seconds"] for run in runs)
        cpu_rate = statistics.median(run["rows"] / run["cpu_seconds"] for run in runs)
        peak = max(run["peak_bytes"] for run in runs) / 1e6
        print(f"{name:34}{rate:10,.0f}{cpu_rate:12,.0f}{peak:9,.0f}", file=sys.stderr)
    rates = {
        name.replace("arrow/", "limit/Arrow, "): [
            r["rows"] / r["seconds"] for r in runs
        ]
        for name, runs in results.items()
        if not name.startswith("isofeed ")  # Those are not W8.
    }
    print(json.dumps(rates))


if __name__ == "__main__":
    main()
