"""W7: text in Parquet, through GPT-2's tokeniser, stored for training.

    pip install . 'tokenizers>=1' datasets 'datatrove[io]' regex
    python3 bench/tokenize_bench.py DATA_DIR

Each run is a new process with empty caches. Its clock starts once the libraries are
imported and the tokeniser is loaded, and stops once all tokens are in files. All
must store the same tokens, with an end token after each document.
"""

# mypy: disable-error-code="import-not-found, import-untyped"

import argparse
import functools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import tokenize_data
import tokenizers
import turns

MODEL = "openai-community/gpt2"
END = 50256
CORES = len(os.sched_getaffinity(0))

# The number of tokens, and the sum of their ids.
Evidence = tuple[int, int]
# Sets up. What it returns does the work, and what that returns reads the result.
Contender = Callable[[list[str], Path], Callable[[], Callable[[], Evidence]]]


@functools.cache
def compiled() -> Any:
    """With a template that adds the end token."""
    tokenizer = tokenizers.Tokenizer.from_pretrained(MODEL)
    template: Any = [{"seq": "A"}, {"ids": [END]}]
    tokenizer.post_processor = tokenizers.processors.TemplateProcessing(template)
    return tokenizer.compile()


def evidence_of(arrays: Any) -> Evidence:
    sums = np.array([(len(ids), ids.sum(dtype=np.int64)) for ids in arrays]).sum(0)
    return int(sums[0]), int(sums[1])


def tokenizer_alone(rows: int, paths: list[str], _: Path) -> Any:
    """The texts are in memory already, and the ids are left inside the library."""
    encode = compiled().encode_batch
    texts = pq.read_table(paths)["text"].to_pylist()
    batches = [texts[first : first + rows] for first in range(0, len(texts), rows)]

    def work() -> Any:
        for batch in batches:
            encode(batch)
        return lambda: evidence_of(
            np.from_dlpack(one.ids_dlpack) for batch in batches for one in encode(batch)
        )

    return work


def isofeed(own_threads: bool, paths: list[str], out: Path) -> Any:
    from isofeed import Dataset

    if not own_threads:
        tokenizers.set_max_threads(1)
    texts = Dataset.from_files(paths, features=["text"], cache_dir=out / "cache")
    job = texts.tokenize("text", MODEL, end=END).snapshot(out / "tokens")

    def work() -> Any:
        job.prepare()
        return lambda: evidence_of(batch["text"].values for batch in job.batch(1000))

    return work


def as_lists(batch: Any) -> Any:
    return {"ids": [one.ids for one in compiled().encode_batch(batch["text"])]}


def as_arrow(batch: Any) -> Any:
    encodings = compiled().encode_batch(batch["text"].to_pylist())
    arrays = [np.from_dlpack(one.ids_dlpack).astype(np.uint16) for one in encodings]
    offsets = np.cumsum([0, *map(len, arrays)], dtype=np.int32)
    return pa.table({"ids": pa.ListArray.from_arrays(offsets, np.concatenate(arrays))})


def datasets_map(style: str, processes: int, paths: list[str], out: Path) -> Any:
    import datasets

    datasets.disable_progress_bars()
    tokenizers.set_max_threads(CORES // processes)
    compiled()

    def work() -> Any:
        if style == "in memory":
            texts = datasets.Dataset(pq.read_table(paths), fingerprint="texts")
        else:
            texts = datasets.Dataset.from_parquet(paths, cache_dir=str(out / "cache"))
        stored = texts.with_format(None if style == "lists" else "arrow").map(
            as_lists if style == "lists" else as_arrow,
            batched=True,
            remove_columns=["text"],
            features=datasets.Features(ids=datasets.List(datasets.Value("uint16"))),
            num_proc=processes if processes > 1 else None,
            cache_file_name=str(out / "tokens.arrow"),
            new_fingerprint="tokens",
        )
        return lambda: evidence_of(
            chunk.flatten().to_numpy() for chunk in stored.data["ids"].chunks
        )

    return work


def datatrove(processes: int, paths: list[str], out: Path) -> Any:
    from datatrove.executor import LocalPipelineExecutor
    from datatrove.pipeline.readers import ParquetReader
    from datatrove.pipeline.tokens import DocumentTokenizer

    # By itself it works only with tokenizers 0.x, which is many times slower.
    DocumentTokenizer.tokenizer = property(lambda _: compiled())
    tokenizers.set_max_threads(CORES // processes)
    compiled()
    steps = [
        ParquetReader(os.path.dirname(paths[0]), read_metadata=False),
        DocumentTokenizer(str(out), MODEL, shuffle_documents=False, batch_size=1000),
    ]
    executor = LocalPipelineExecutor(
        steps, tasks=processes, logging_dir=str(out / "logs"), start_method="fork"
    )

    def work() -> Any:
        executor.run()
        return lambda: evidence_of(np.fromfile(p, np.uint16) for p in out.glob("*.ds"))

    return work


CONTENDERS: dict[str, Contender] = {
    "isofeed: as it comes": functools.partial(isofeed, True),
    "isofeed: as the command runs it": functools.partial(isofeed, False),
    **{
        f"tokenizer: {rows} texts a call": functools.partial(tokenizer_alone, rows)
        for rows in (250, 1000, 4000)
    },
    **{
        f"datasets: {style}, {n} processes": functools.partial(datasets_map, style, n)
        for style in ("lists", "arrow", "in memory")
        for n in sorted({1, CORES})
    },
    **{
        f"datatrove: {n} processes": functools.partial(datatrove, n)
        for n in sorted({1, CORES})
    },
}


def run_here(name: str, data: Path) -> None:
    with tempfile.TemporaryDirectory(dir=data.parent) as out:
        work = CONTENDERS[name](sorted(map(str, data.glob("*.parquet"))), Path(out))
        start, before = time.perf_counter(), sum(os.times()[:4])
        read_back = work()
        seconds, cpu = time.perf_counter() - start, sum(os.times()[:4]) - before
        print(json.dumps({"seconds": seconds, "cpu": cpu, "evidence": read_back()}))


def run_apart(name: str, data: Path) -> dict[str, Any]:
    command = [sys.executable, __file__, str(data), "--run", name]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{name} failed:\n{done.stderr}")
    result: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])
    return result


def label_of(name: str) -> str:
    return name.replace("tokenizer: ", "limit/tokeniser, ").replace(": ", "/")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the benchmarks' data folder")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", nargs="+", default=[""], help="parts of names")
    parser.add_argument("--run", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.run:
        run_here(args.run, args.data)
        return 0

    data = args.data / "w7"
    if len(list(data.glob("*.parquet"))) < tokenize_data.FILES:
        tokenize_data.make(data)
    text_bytes = pq.read_table(data)["text"].nbytes
    names = [name for name in CONTENDERS if any(part in name for part in args.only)]
    runs = {name: [run_apart(name, data)] for name in names}
    slow = turns.far_behind({label_of(n): 1 / runs[n][0]["seconds"] for n in names})
    for _ in range(args.rounds - 1):
        for name in names:
            if label_of(name) not in slow:
                runs[name].append(run_apart(name, data))
    if len({tuple(run["evidence"]) for own in runs.values() for run in own}) != 1:
        sys.exit(f"they did not all store the same tokens: {runs}")

    rates = {}
    for name, own in runs.items():
        label = label_of(name)
        rates[label] = [text_bytes / run["seconds"] for run in own]
        rate = statistics.median(rates[label]) / 1e6
        cpu = statistics.median(run["cpu"] for run in own)
        print(f"{name:36} {rate:6.1f} MB/s, {cpu:5.2f} s of CPU", file=sys.stderr)
    print(json.dumps(rates))
    return 0


if __name__ == "__main__":
    sys.exit(main())
