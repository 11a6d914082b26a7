"""Kills and resumes jobs at random, on changing replica counts, for a long time.

Every job must end on the unbroken run's checksums. Meanwhile one run goes on
without a break, and its memory and descriptors must stay flat.

Usage: soak.py TOOL [MINUTES]
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SPEC = """
seed: 5
stages { sample_from_datasets {
  inputs { weight: 3  stages { files { name: "a" paths: "a*.txt" format: LINES } }
           stages { shuffle {} }  stages { repeat { count: 2 } } }
  inputs { weight: 1  stages { files { name: "b" paths: "b*.txt" format: LINES } }
           stages { shuffle {} }  stages { filter { min_length: 50 } } }
} }
stages { pack { length: 4096 } }
stages { batch { size: 24 remainder: PAD } }
"""
JOB = ["spec", "--epochs", "60", "--json"]
KEYS = ("steps", "elements", "order_checksum", "content_checksum")


def totals(output):
    return [json.loads(output)[key] for key in KEYS]


def usage(process):
    """Resident kilobytes that are not mapped files, and open descriptors."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    memory = int(status.split("RssAnon:")[1].split()[0])
    return memory, len(os.listdir(f"/proc/{process.pid}/fd"))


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
    start = time.monotonic()
    expected = totals(subprocess.check_output([tool, "run", *JOB]))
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

    memory, descriptors = zip(*samples[1 + len(samples) // 10 :], strict=True)
    print(f"{jobs} jobs and {kills} kills ended on {expected[2]}")
    print(f"the long run held {min(memory)} to {max(memory)} kB")
    print(f"and {min(descriptors)} to {max(descriptors)} descriptors")
    # Writing a checkpoint holds up to two descriptors for a moment.
    assert max(memory) < 1.1 * min(memory) and max(descriptors) <= min(descriptors) + 2


if __name__ == "__main__":
    tool_path = os.path.abspath(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["ISOFEED_CACHE_DIR"] = f"{folder}/cache"
        soak(tool_path, float(sys.argv[2]) if len(sys.argv) > 2 else 10)
