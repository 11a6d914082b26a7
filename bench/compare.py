"""Runs the workloads on isofeed, a bare loop and other loaders, side by side."""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

BENCH = Path(__file__).resolve().parent
BUILD = BENCH.parent / "build"
WORKLOADS = ("W1", "W2", "W3", "W4", "W5")
# Making the data needs these too.
REQUIRED = [
    "tensorflow-cpu==2.19.0",
    "pillow",
    "scikit-image",
    "scikit-learn",
    "matplotlib",
]
# Each peer's module, and the further packages that it needs.
PEERS = {
    "tf": [],
    "numpy": [],
    "torch": ["torch", "torchvision"],
    "grain": ["grain"],
    "mlx": ["mlx-data"],
    "dali": ["nvidia-dali-cuda120"],
}

Result = dict[str, Any]


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def install_peers(peers: list[str]) -> str:
    """Returns the Python of an environment that holds those that install."""
    folder = BUILD / "peers"
    python = folder / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    for name, packages in [
        ("required", REQUIRED),
        *((peer, PEERS[peer]) for peer in peers),
    ]:
        marker = folder / f"installed-{name}"
        if packages and not marker.exists():
            note(f"Installing into {folder}: {' '.join(packages)}")
            pip = subprocess.run(
                [python, "-m", "pip", "install", "--quiet", *packages],
                stdout=sys.stderr,
                check=name == "required",
            )
            if pip.returncode == 0:
                marker.touch()
    return str(python)


def run(command: list[str], text: str = "") -> subprocess.CompletedProcess[str]:
    environment = {**os.environ, "PYTHONPATH": str(BENCH), "TF_CPP_MIN_LOG_LEVEL": "3"}
    return subprocess.run(
        command, input=text, capture_output=True, text=True, env=environment
    )


def require(process: subprocess.CompletedProcess[str]) -> None:
    if process.returncode != 0:
        sys.exit(f"{' '.join(process.args)} failed:\n{process.stderr}")


def check_same_work(name: str, own: Result, peer: Result) -> None:
    ours, theirs = own["evidence"], peer["evidence"]
    # tf.data resizes into float32, and is not made to round.
    keys = ["rows", "values"] if name == "W5" else ["rows", "values", "dtype"]
    if any(ours[key] != theirs[key] for key in keys) or not math.isclose(
        ours["mean"], theirs["mean"], rel_tol=0.1
    ):
        sys.exit(f"{name}: {peer['contender']} gave {theirs}, but isofeed gave {ours}")


def run_own(arguments: list[str], rounds: int) -> list[Result]:
    """The results of isofeed, and of the bare loop."""
    process = run([str(BUILD / "bench" / "workloads_bench"), *arguments, str(rounds)])
    require(process)
    return [json.loads(line) for line in process.stdout.splitlines()]


def run_workload(name: str, python: str, options: argparse.Namespace) -> list[Result]:
    arguments = [name, str(options.data), str(options.seconds)]
    results = run_own(arguments, options.rounds)
    for peer in options.peers:
        module = f"peers.{peer}_peer"
        process = run([python, "-m", module, *arguments, str(options.rounds)])
        lines = [line for line in process.stdout.splitlines() if line.startswith("{")]
        if lines:
            results.append(json.loads(lines[0]))
            check_same_work(name, results[0], results[-1])
            # The machine drifts, so isofeed is timed beside every peer.
            for result, again in zip(results, run_own(arguments, 2), strict=False):
                result["rates"] += again["rates"]
        elif process.returncode != 0:
            reason = (process.stderr.strip().splitlines() or ["it crashed"])[-1]
            note(f"{name}: {peer} did not run: {reason}")
    return results


def describe(name: str, results: list[Result]) -> str:
    own = statistics.median(results[0]["rates"])
    lines = [
        f"{name:12}{'elements/s':>14}{'spread':>8}{'isofeed is':>12}  best variant"
    ]
    for result in results:
        median = statistics.median(result["rates"])
        spread = (max(result["rates"]) - min(result["rates"])) / median
        lines.append(
            f"  {result['contender']:10}{median:14,.0f}{spread:8.0%}"
            f"{own / median:11.2f}x  {result['variant']}"
        )
    return "\n".join(lines)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("--json", action="store_true", help="print the medians as JSON")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=WORKLOADS)
    parser.add_argument("--peers", nargs="*", choices=list(PEERS), default=list(PEERS))
    parser.add_argument("--seconds", type=float, default=1, help="of each timing")
    parser.add_argument("--rounds", type=int, default=3, help="timings of each")
    parser.add_argument(
        "--data", type=Path, default=BUILD / "bench-data", help="made if absent (1 GB)"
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
    python = options.python or install_peers(options.peers)
    if not (options.data / "complete").exists():
        note(f"Making the data in {options.data}")
        require(run([python, "-m", "peers.make_data", str(options.data)]))

    medians = {}
    for name in options.workloads:
        results = run_workload(name, python, options)
        print(
            describe(name, results),
            file=sys.stderr if options.json else sys.stdout,
            flush=True,
        )
        medians[name] = {
            result["contender"]: statistics.median(result["rates"])
            for result in results
        }
    if options.json:
        print(json.dumps(medians, indent=2))
    if options.chart:
        require(run([python, "-m", "peers.chart", options.chart], json.dumps(medians)))


if __name__ == "__main__":
    main()
