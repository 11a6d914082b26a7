"""Times a peer's variants of one workload, and prints the best as a JSON line."""

import itertools
import json
import os
import sys
import time
from collections.abc import Callable, Iterable, Mapping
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


def measure(name: str, variant: Variant, seconds: float, rounds: int) -> list[float]:
    if name == "W1":
        # A whole pass each time, as its cost lies in the shuffle at its start.
        count = RANGE_SIZE // BATCH[name]
        return [
            count * BATCH[name] / timed(variant, None, count) for _ in range(rounds)
        ]
    stream = iter(variant.start())
    count = 8
    timed(variant, stream, count)
    while (taken := timed(variant, stream, count)) < seconds / 3:
        count *= 2
    count = max(16, round(count * seconds / taken))
    return [count * BATCH[name] / timed(variant, stream, count) for _ in range(rounds)]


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
    name, folder, seconds, rounds = sys.argv[1:]
    if name in workloads:
        variants = workloads[name](Path(folder))
        trials = {
            label: max(measure(name, variant, float(seconds) / 2, 2))
            for label, variant in variants.items()
            if len(variants) > 1
        }
        best = max(variants, key=lambda label: trials.get(label, 0))
        result = {
            "contender": contender,
            "variant": best,
            "rates": measure(name, variants[best], float(seconds), int(rounds)),
            "evidence": evidence(variants[best]),
        }
        print(json.dumps(result), flush=True)
