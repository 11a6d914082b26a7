"""Runs the workloads on isofeed, on other loaders and at their limits, side by side."""

import argparse
import contextlib
import json
import math
import os
import signal
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

import turns
from environments import BUILD, PEERS, build_python_module, python_of

BENCH = Path(__file__).resolve().parent
# These are timed here, in turns. The others each have a script of their own.
TIMED_HERE = ("W1", "W2", "W3", "W4", "W5")
WORKLOADS = (*TIMED_HERE, "W7", "W8", "W9", "W10")
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(BENCH), "TF_CPP_MIN_LOG_LEVEL": "3"}

Result = dict[str, Any]


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def run(*command: object, text: str = "", path: Path = BENCH) -> str:
    return subprocess.run(
        list(map(str, command)),
        input=text,
        stdout=subprocess.PIPE,
        text=True,
        env={**ENVIRONMENT, "PYTHONPATH": str(path)},
        check=True,
    ).stdout


def check_same_work(name: str, own: Result, who: str, peer: Result) -> None:
    ours, theirs = own["evidence"], peer["evidence"]
    # tf.data resizes into float32, and is not made to round.
    keys = ["rows", "values"] if name == "W5" else ["rows", "values", "dtype"]
    if any(ours[key] != theirs[key] for key in keys) or not math.isclose(
        ours["mean"], theirs["mean"], rel_tol=0.1
    ):
        sys.exit(f"{name}: {who} gave {theirs}, but isofeed gave {ours}")


def time_in_turns(name: str, options: argparse.Namespace) -> dict[str, Result]:
    python = options.python or python_of("arrays", options.peers)
    if not (options.data / "complete").exists():
        note(f"Making the data in {options.data}")
        run(python, "-m", "peers.make_data", options.data)
    arguments = [name, str(options.data), str(options.seconds / turns.TURNS_IN_TIMING)]
    own = str(BUILD / "bench" / "workloads_bench")
    commands = {who: [own, *arguments, who] for who in ("isofeed", "limit", "bare")}
    for peer in options.peers:
        commands[peer] = [python, "-m", f"peers.{peer}_peer", *arguments]

    results: dict[str, Result] = {}
    contenders = {}
    with contextlib.ExitStack() as running:
        for who, command in commands.items():
            contender = turns.Contender(command, ENVIRONMENT)
            running.callback(contender.close)
            try:
                description = contender.await_answer()
            except ChildProcessError as error:
                if who not in PEERS:
                    raise
                note(f"{name}: {who} did not run: {error}")
                continue
            if description is None:  # The peer has no such workload.
                continue
            if who in PEERS:
                check_same_work(name, results["isofeed"], who, description)
            label = description.get("contender", who)
            results[label], contenders[label] = description, contender
        timings = [turns.time_once(contenders) for _ in range(options.rounds)]
    for who, result in results.items():
        result["rates"] = [timing[who] for timing in timings]
    return results


def run_script(name: str, options: argparse.Namespace) -> dict[str, Result]:
    """A script's last line has the rates of each contender's variants, as JSON."""
    python = options.python or python_of("stores" if name == "W9" else "text")
    data, rounds = options.data, options.rounds
    path = build_python_module(python) if name in ("W7", "W10") else BENCH
    if name == "W10" and not (data / "w6/photos").exists():
        run(python, BENCH / "make_photos.py", data / "w6")
    script, *arguments = {
        "W7": ["tokenize_bench.py", data, "--rounds", rounds],
        "W8": ["parquet_peers.py", "--data", data, "--rounds", rounds],
        "W9": ["s3_compare.py", "--data", data / "s3", "--rounds", rounds],
        "W10": ["torch_dataset_bench.py", data / "w6/photos", 4, rounds],
    }[name]
    output = run(python, BENCH / script, *arguments, path=path)
    best: dict[str, Result] = {}
    variants = json.loads(output.splitlines()[-1])
    for label in sorted(variants, key=lambda key: statistics.median(variants[key])):
        who, _, variant = label.partition("/")
        best[who] = {"variant": variant, "rates": variants[label]}
    return dict(reversed(best.items()))


def describe(name: str, results: dict[str, Result]) -> str:
    own = statistics.median(results["isofeed"]["rates"])
    lines = [
        f"{name:12}{'elements/s':>14}{'spread':>8}{'isofeed is':>12}  best variant"
    ]
    for who, result in results.items():
        median = statistics.median(result["rates"])
        spread = (max(result["rates"]) - min(result["rates"])) / median
        lines.append(
            f"  {who:10}{median:14,.0f}{spread:8.0%}"
            f"{own / median:11.2f}x  {result['variant']}"
        )
    return "\n".join(lines)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("--json", action="store_true", help="print the medians as JSON")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=WORKLOADS)
    parser.add_argument(
        "--peers",
        nargs="*",
        choices=list(PEERS),
        default=list(PEERS),
        help="of W1 to W5",
    )
    parser.add_argument(
        "--seconds", type=float, default=2, help="of a timing of W1 to W5"
    )
    parser.add_argument("--rounds", type=int, default=3, help="timings of each")
    parser.add_argument(
        "--data", type=Path, default=BUILD / "bench-data", help="made if absent (3 GB)"
    )
    parser.add_argument(
        "--python", help="one that has the peers, in place of installing them"
    )
    parser.add_argument("--chart", help="draw the medians into this SVG file")
    options = parser.parse_args()
    if options.rounds < 1 or not options.seconds > 0:
        parser.error("--rounds and --seconds must be positive")
    return options


def main() -> None:
    options = parse_options()
    # Exiting in order kills the contenders, which would otherwise stay stopped.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    medians = {}
    for name in options.workloads:
        results = (time_in_turns if name in TIMED_HERE else run_script)(name, options)
        table = describe(name, results)
        print(table, file=sys.stderr if options.json else sys.stdout, flush=True)
        medians[name] = {
            who: statistics.median(result["rates"]) for who, result in results.items()
        }
    if options.json:
        print(json.dumps(medians, indent=2))
    if options.chart:
        python = options.python or python_of("arrays")
        run(python, "-m", "peers.chart", options.chart, text=json.dumps(medians))


if __name__ == "__main__":
    main()
