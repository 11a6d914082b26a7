"""W9: records of 110 kB from an S3 server on loopback, behind 30 ms of delay.

Every contender reads one replica's share of an epoch with a cold cache, and they take
turns. Build the target s3_bench first. The last line has all the rates, as JSON.
"""

import argparse
import contextlib
import io
import json
import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import turns
from peers.s3_peers import OWN_SHARDS, RECORD_BYTES, RECORDS_IN_SHARD

BENCH = Path(__file__).resolve().parent
PEER_PROGRAM = str(BENCH / "peers" / "s3_peers.py")
OWN_RECORDS = OWN_SHARDS * RECORDS_IN_SHARD
# Workers, and how far each looks ahead in the peer's own unit.
PEER_VARIANTS = {
    "mosaic": ["0,2400", "2,2400", "4,1200"],
    "litdata": ["0,4", "2,4", "4,2"],
    "webdataset": ["0,960", "2,480", "4,240"],
    "zephon": ["1,0", "4,2400"],
}
Environment = dict[str, str]


def write_tars(folder: Path, files: int, records: int) -> None:
    """The files are links to one, so that the server reads from memory."""
    if folder.exists():
        return
    folder.mkdir(parents=True)
    with tarfile.open(folder / "00000.tar", "w", format=tarfile.USTAR_FORMAT) as tar:
        for number in range(records):
            member = tarfile.TarInfo(f"{number}.bin")
            member.size = RECORD_BYTES
            tar.addfile(member, io.BytesIO(os.urandom(RECORD_BYTES)))
    for number in range(1, files):
        os.link(folder / "00000.tar", folder / f"{number:05}.tar")


@contextlib.contextmanager
def server(program: str, folder: Path, delay_ms: int) -> Iterator[Environment]:
    """Gives an environment in which every client talks to this server alone."""
    command = [program, "serve", str(folder), str(delay_ms)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        url = f"http://127.0.0.1:{int(process.stdout.readline())}"
        try:
            yield {
                "PATH": os.environ["PATH"],
                "AWS_ENDPOINT_URL": url,
                "AWS_ENDPOINT": url,
                "S3_ENDPOINT_URL": url,
                "AWS_ALLOW_HTTP": "true",
                "AWS_ACCESS_KEY_ID": "dummy",
                "AWS_SECRET_ACCESS_KEY": "dummy",
                "AWS_REGION": "us-east-1",
                "AWS_DEFAULT_REGION": "us-east-1",
                "AWS_EC2_METADATA_DISABLED": "true",
                "LITDATA_DISABLE_VERSION_CHECK": "1",
                "HF_HUB_OFFLINE": "1",
                "HF_HUB_DISABLE_TELEMETRY": "1",
                "DO_NOT_TRACK": "1",
            }
        finally:
            process.kill()


def run_cold(environment: Environment, *command: str) -> list[float]:
    """Runs a command with an empty home, and gives the numbers that it prints last."""
    with tempfile.TemporaryDirectory() as home:
        output = subprocess.run(
            [word.replace("{home}", home) for word in command],
            env={**environment, "HOME": home},
            stdout=subprocess.PIPE,
            text=True,
            check=True,
            timeout=600,
        ).stdout
    return [float(word) for word in output.strip().rpartition("\n")[2].split()]


def contenders(
    arguments: argparse.Namespace, environment: Environment
) -> dict[str, Callable[[], float]]:
    """Each gives records a second, or for a first batch seconds."""
    program = arguments.program

    def rate(variables: Environment, *command: str) -> float:
        seconds, records = run_cold({**environment, **variables}, *command)
        assert records == OWN_RECORDS, f"{command} gave {records} records"
        return records / seconds

    def bare(records_in_request: int, connections: int) -> float:
        port = environment["AWS_ENDPOINT_URL"].rpartition(":")[2]
        sizes = (
            records_in_request * RECORD_BYTES,
            OWN_RECORDS // records_in_request,
            connections,
        )
        command = [program, "bare", port, "/b/photos/00000.tar", *map(str, sizes)]
        return OWN_RECORDS / run_cold(environment, *command)[0]

    def first_batch(step: int) -> float:
        return run_cold(environment, program, "first", "many", str(step))[0]

    found: dict[str, Callable[[], float]] = {
        "limit/GETs of a record, 128 at once": partial(bare, 1, 128),
        "limit/GETs of a record, 512 at once": partial(bare, 1, 512),
        "limit/GETs of 30 records, 32 at once": partial(bare, 30, 32),
    }
    for order in ("full", "lanes"):
        command = (program, "epoch", "photos", order)
        found[f"isofeed/{order}"] = partial(rate, {}, *command)
        found[f"isofeed/{order}, no disk cache"] = partial(
            rate, {"ISOFEED_FETCH_CACHE_BYTES": "0"}, *command
        )
    for step in (0, 1_000_000):
        found[f"first batch of 10,000 objects at step {step}"] = partial(
            first_batch, step
        )
    for peer in arguments.peers:
        for variant in PEER_VARIANTS[peer]:
            found[f"{peer}/{variant}"] = partial(
                rate,
                {},
                arguments.python,
                PEER_PROGRAM,
                "run",
                peer,
                variant,
                "{home}/c",
            )
    return {name: run for name, run in found.items() if arguments.only in name}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default=str(BENCH.parent / "build/bench/s3_bench"))
    parser.add_argument("--data", type=Path, default=BENCH.parent / "build/s3-data")
    parser.add_argument(
        "--peers", nargs="*", default=list(PEER_VARIANTS), choices=PEER_VARIANTS
    )
    parser.add_argument("--python", default=sys.executable, help="one with the peers")
    parser.add_argument("--only", default="", help="a part of contenders' names")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()

    bucket = arguments.data / "b"
    write_tars(bucket / "photos", 8 * OWN_SHARDS, RECORDS_IN_SHARD)
    write_tars(bucket / "many", 10_000, 2)
    with server(arguments.program, arguments.data, 0) as environment:
        for peer in arguments.peers:
            run_cold(
                environment, arguments.python, PEER_PROGRAM, "write", peer, str(bucket)
            )
        for name in ("photos", "many"):
            if not (done := arguments.data / f"prepared-{name}").exists():
                no_disk = {**environment, "ISOFEED_FETCH_CACHE_BYTES": "0"}
                run_cold(no_disk, arguments.program, "prepare", name)
                done.touch()
    with server(arguments.program, arguments.data, 30) as environment:
        runs = contenders(arguments, environment)
        first = {name: run() for name, run in runs.items()}
        values = {name: [value] for name, value in first.items()}
        slow = turns.far_behind(first)
        for _ in range(arguments.rounds - 1):
            for name, run in runs.items():
                if name not in slow:
                    values[name].append(run())
    for name, own in values.items():
        print(f"{name:50}{statistics.median(own):10,.2f}", file=sys.stderr)
    print(json.dumps({name: own for name, own in values.items() if "/" in name}))


if __name__ == "__main__":
    main()
