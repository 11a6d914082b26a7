"""Each framework trains on the dataset's own batches, and resumes to the bit."""

import importlib.util
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import data
import pytest

STOPS = [data.STEPS_IN_EPOCH, data.STEPS_IN_EPOCH + 2, 2 * data.STEPS_IN_EPOCH]
FRAMEWORKS = ["pytorch", "lightning", "transformers", "accelerate", "jax", "keras"]


def launch_variables(ranks):
    """What torchrun would set for each rank."""
    if ranks == 1:
        return [{}]
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    job = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "GLOO_SOCKET_IFNAME": "lo"}
    job |= {"WORLD_SIZE": ranks, "LOCAL_WORLD_SIZE": ranks}
    return [{**job, "RANK": rank, "LOCAL_RANK": rank} for rank in range(ranks)]


def run_job(framework, ranks, folder):
    script = Path(__file__).with_name("rank.py")
    command = [sys.executable, script, framework, folder, *map(str, STOPS)]
    common = {**os.environ, "KERAS_BACKEND": "jax", "JAX_PLATFORMS": "cpu"}
    common["HF_HUB_OFFLINE"] = "1"
    processes = [
        subprocess.Popen(command, env=common | {k: str(v) for k, v in own.items()})
        for own in launch_variables(ranks)
    ]
    try:
        assert all(process.wait(240) == 0 for process in processes)
    finally:
        for process in processes:
            process.kill()
    return [json.loads((folder / f"rank{r}.json").read_text()) for r in range(ranks)]


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_it_sees_each_global_batch_once_and_resumes_to_the_bit(
    framework, ranks, tmp_path
):
    if importlib.util.find_spec(framework.removeprefix("py")) is None:
        pytest.skip(f"{framework} is not installed")
    batches = data.dataset().iterate(epochs=data.EPOCHS)
    expected = [data.numbers_of(batch["x"]) for batch in batches]

    results = run_job(framework, ranks, tmp_path)

    for stop in map(str, [0, *STOPS]):
        steps = zip(*(result[stop]["seen"] for result in results), strict=True)
        assert [sum(parts, []) for parts in steps] == expected, stop
        for result in results:
            assert result[stop]["weights"] == results[0]["0"]["weights"], stop
