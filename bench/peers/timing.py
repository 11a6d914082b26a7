"""Finds a peer's best variant of one workload, and takes turns with it as
bench/turns.py describes."""

import itertools
import json
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from peers.data import BATCH, RANGE_SIZE, Array

CORES = len(os.sched_getaffinity(0))
# Consumes so many batches of a stream, reading one value of each row.
Consumer = Callable[[Any, int], None]


def first_feature(batch: Any) -> Array:
    return np.asarray(batch[0] if isinstance(batch, tuple | list) else batch)


def consume_in_python(stream: Any, count: int) -> None:
    for batch in itertools.islice(stream, count):
        values = first_feature(batch)
        values.reshape(len(values), -1)[:, 0].copy()


@dataclass
class Variant:
    # For W1 one pass, and otherwise endless.
    start: Callable[[], Iterable[Any]]
    consume: Consumer = consume_in_python


Workloads = Mapping[str, Callable[[Path], Mapping[str, Variant]]]


def timed(variant: Variant, stream: Any, count: int) -> float:
    start = time.perf_counter()
    variant.consume(iter(variant.start()) if stream is None else stream, count)
    return time.perf_counter() - start


def turns(name: str, variant: Variant, seconds: float) -> Iterator[tuple[int, float]]:
    """The elements and the seconds of each turn."""
    # W1's turn is a whole pass, as its cost lies in the shuffle at its start.
    stream, count = None, RANGE_SIZE // BATCH[name]
    if name != "W1":
        stream, count = iter(variant.start()), 4
        timed(variant, stream, count)
        while (taken := timed(variant, stream, count)) < seconds:
            count *= 2
        count = max(4, round(count * seconds / taken))
    while True:
        yield count * BATCH[name], timed(variant, stream, count)


def best_rate(name: str, variant: Variant, seconds: float) -> float:
    trials = itertools.islice(turns(name, variant, seconds), 2)
    return max(elements / taken for elements, taken in trials)


def evidence(variant: Variant) -> dict[str, Any]:
    batches = [
        first_feature(batch).copy() for batch in itertools.islice(variant.start(), 8)
    ]
    return {
        "rows": len(batches[0]),
        "values": batches[0].size,
        "dtype": batches[0].dtype.name,
        "mean": float(np.mean(batches, dtype=np.float64)),
    }


def main(contender: str, workloads: Workloads) -> None:
    name, folder, seconds = sys.argv[1:]
    if name not in workloads:
        return
    variants = workloads[name](Path(folder))
    trials = {
        label: best_rate(name, variant, 2 * float(seconds))
        for label, variant in variants.items()
        if len(variants) > 1
    }
    best = max(variants, key=lambda label: trials.get(label, 0))
    proof = evidence(variants[best])
    timings = turns(name, variants[best], float(seconds))
    next(timings)
    description = {"contender": contender, "variant": best, "evidence": proof}
    print(json.dumps(description), flush=True)
    for _ in sys.stdin:
        elements, taken = next(timings)
        print(json.dumps({"elements": elements, "seconds": taken}), flush=True)
