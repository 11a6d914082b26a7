"""Kills and resumes jobs at random, on changing replica counts, for a long time.

The jobs read one of their two sources from a web server that fails now and then,
through a disk cache that is too small for it. Every job must end on the checksums of
an unbroken run on local files. Meanwhile one run goes on without a break. Its memory
and descriptors must stay flat, and the cache must keep to its limit.

Usage: soak.py TOOL [MINUTES]
"""

import contextlib
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from faulty_server import FaultyServer

SPEC = """
seed: 5
stages { sample_from_datasets {
  inputs { weight: 3  stages { files { name: "a" paths: "a{0..2}.txt" format: LINES } }
           stages { shuffle { block: 200 window: 600 } }
           stages { repeat { count: 2 } } }
  inputs { weight: 1  stages { files { name: "b" paths: "b*.txt" format: LINES } }
           stages { shuffle {} }  stages { filter { min_length: 50 } } }
} }
stages { pack { length: 4096 } }
stages { batch { size: 24 remainder: PAD } }
"""
JOB = ["spec", "--epochs", "12", "--json"]
CACHE_BYTES = 3_000_000
KEYS = ("steps", "elements", "order_checksum", "content_checksum")


def totals(output):
    return [json.loads(output)[key] for key in KEYS]


def cached_bytes():
    total = 0
    for folder, _, names in os.walk("cache/fetched"):
        for name in names:
            with contextlib.suppress(FileNotFoundError):
                total += Path(folder, name).stat().st_size
    return total


def usage(process):
    """Resident kilobytes that are not mapped files, open descriptors, and the cache."""
    assert process.poll() is None
    status = Path(f"/proc/{process.pid}/status").read_text()
    memory = int(status.split("RssAnon:")[1].split()[0])
    return memory, len(os.listdir(f"/proc/{process.pid}/fd")), cached_bytes()


def run_with_kills(tool, chance, longest, on_start):
    """Returns the job's totals, and how often it was killed."""
    for name in ("saved", "order", "log"):
        Path(name).unlink(missing_ok=True)
    for kills in range(1_000_000):
        on_start()
        flags = "-o order --log log --checkpoint saved"
        flags += f" --checkpoint-every {chance.randint(5, 200)}"
        flags += f" --replicas {chance.choice([1, 2, 3, 8, 30])}"
        flags += f" --threads {chance.randint(1, 7)}"
        flags += " --resume saved" if Path("saved").exists() else ""
        with subprocess.Popen(
            [tool, "record", *JOB, *flags.split()], stdout=subprocess.PIPE
        ) as process:
            try:
                output = process.communicate(timeout=chance.uniform(0, longest))[0]
            except subprocess.TimeoutExpired:
                process.kill()
                continue
        assert process.returncode == 0
        return totals(output), kills


def soak(tool, minutes):
    chance = random.Random(0)
    Path("spec").write_text(SPEC)
    for name in ("a0", "a1", "a2", "b0", "b1"):
        lines = (chance.randbytes(chance.randint(1, 900)).hex() for _ in range(2000))
        Path(f"{name}.txt").write_text("\n".join(lines))
    expected = totals(subprocess.check_output([tool, "run", *JOB]))
    server = FaultyServer(".")
    Path("spec").write_text(SPEC.replace('paths: "a', f'paths: "{server.url}/a'))
    start = time.monotonic()
    assert totals(subprocess.check_output([tool, "run", *JOB])) == expected
    unbroken_seconds = time.monotonic() - start

    jobs = kills = 0
    samples = []
    endless = ["run", "spec", "--epochs", "1000000000", "--checkpoint", "long"]
    with subprocess.Popen(
        [tool, *endless, "--threads", "2", "--replicas", "3"]
    ) as long_run:
        try:
            while jobs == 0 or time.monotonic() - start < 60 * minutes:
                seen, more_kills = run_with_kills(
                    tool,
                    chance,
                    unbroken_seconds,
                    lambda: samples.append(usage(long_run)),
                )
                assert seen == expected, f"{seen} is not {expected}"
                assert (
                    totals(subprocess.check_output([tool, "replay", "order", "--json"]))
                    == expected
                )
                assert expected[2] in subprocess.check_output(
                    [tool, "verify", "spec", "log", "--order-only"], text=True
                )
                jobs, kills = jobs + 1, kills + more_kills
        finally:
            long_run.kill()

    print(f"{jobs} jobs, {kills} kills and {server.faults} faults: {expected[2]}")
    check_flat(samples[1 + len(samples) // 10 :])


def check_flat(samples):
    """Requests in flight come and go, so the run's two halves are compared."""
    half = len(samples) // 2
    for column, unit in enumerate(["kB", "descriptors", "bytes in the cache"]):
        values = [sample[column] for sample in samples]
        early, late = map(statistics.median, (values[:half], values[half:]))
        print(f"{early:.0f} and then {late:.0f} {unit}, and at most {max(values)}")
        assert 0 < late <= 1.1 * early + 2
    assert max(cached for _, _, cached in samples) <= CACHE_BYTES


if __name__ == "__main__":
    tool_path = os.path.abspath(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["ISOFEED_CACHE_DIR"] = f"{folder}/cache"
        os.environ["ISOFEED_FETCH_CACHE_BYTES"] = str(CACHE_BYTES)
        os.environ["ISOFEED_FETCH_AHEAD_BYTES"] = str(CACHE_BYTES // 2)
        # Idle connections are kept, so the descriptors grow until the most requests
        # that are allowed have been in flight at once. This makes that come early.
        os.environ["ISOFEED_FETCH_REQUESTS"] = "8"
        soak(tool_path, float(sys.argv[2]) if len(sys.argv) > 2 else 10)
