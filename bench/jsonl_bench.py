"""Compares reading JSONL fields with Python's json, row by row, on one thread.

    python3 bench/jsonl_bench.py TOOL

Both read the same fields of the same file from the page cache. The figures are
CPU time. That of the tool is of its whole process, so it includes starting,
batching and the checksum of the content. "First run" has an empty cache, and so
also indexes the file and infers the dtypes.
"""

import json
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

ROUNDS = 3
Row = dict[str, object]


def web_page(rng: random.Random, number: int) -> Row:
    words = ["the", "of", "naïve", "training", '"quoted"', "pipeline", "end.\n", "a"]
    text = " ".join(rng.choices(words, k=rng.randrange(100, 700)))
    meta = {"url": f"https://example.org/{number}", "score": rng.random()}
    return {"id": number, "text": text, "meta": meta}


def token_ids(rng: random.Random, number: int) -> Row:
    return {"id": number, "ids": rng.choices(range(50257), k=256)}


def small_row(rng: random.Random, number: int) -> Row:
    return {"id": number, "text": "a short title", "meta": {"score": rng.random()}}


WORKLOADS: dict[str, tuple[Callable[[random.Random, int], Row], int, list[str]]] = {
    "web pages": (web_page, 40_000, ["id", "text", "meta.score"]),
    "token ids": (token_ids, 20_000, ["id", "ids"]),
    "small rows": (small_row, 400_000, ["id", "text", "meta.score"]),
}


def python_seconds(path: Path, fields: list[str]) -> float:
    keys = [field.split(".") for field in fields]
    start = time.process_time()
    with path.open(encoding="utf-8") as lines:
        for line in lines:
            row = json.loads(line)
            for parts in keys:
                value = row
                for part in parts:
                    value = value[part]
    return time.process_time() - start


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def tool_seconds(tool: str, spec: Path, rows: int) -> float:
    start = children_seconds()
    command = [tool, "run", str(spec), "--threads", "1", "--json"]
    output = subprocess.run(command, check=True, capture_output=True).stdout
    if json.loads(output)["elements"] != rows:
        raise RuntimeError(f"the tool did not read {rows} rows: {output!r}")
    return children_seconds() - start


def measure(tool: str, name: str, folder: Path) -> None:
    make_row, rows, fields = WORKLOADS[name]
    rng = random.Random(1)
    path, spec = folder / "rows.jsonl", folder / "spec"
    with path.open("w") as out:
        out.writelines(json.dumps(make_row(rng, i)) + "\n" for i in range(rows))
    features = " ".join(f'features {{ name: "{field}" }}' for field in fields)
    seconds: dict[str, list[float]] = {"json": [], "first run": [], "later runs": []}
    for turn in range(ROUNDS):
        spec.write_text(
            f'stages {{ files {{ paths: "{path}" {features} '
            f'io {{ cache_dir: "{folder / str(turn)}" }} }} }} '
            "stages { batch { size: 256 } }"
        )
        seconds["json"].append(python_seconds(path, fields))
        seconds["first run"].append(tool_seconds(tool, spec, rows))
        seconds["later runs"].append(tool_seconds(tool, spec, rows))
    rates = ", ".join(
        f"{label} {rows / statistics.median(times):,.0f}"
        for label, times in seconds.items()
    )
    print(f"{name} ({path.stat().st_size // rows} B), rows a CPU second: {rates}")


if __name__ == "__main__":
    for workload in WORKLOADS:
        with tempfile.TemporaryDirectory() as scratch:
            measure(sys.argv[1], workload, Path(scratch))
