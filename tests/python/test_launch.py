"""Finding this process's rank, and its GPU."""

import os
import re
import sys
from types import SimpleNamespace

import pytest

import isofeed
from isofeed import Dataset, Launch, _core

LIGHTNING = {"WORLD_SIZE": 8, "NODE_RANK": 1, "LOCAL_RANK": 2}


@pytest.fixture
def launched(monkeypatch):
    """Sets a launcher's variables, on a machine that seems to have four GPUs."""
    for name in list(os.environ):
        if re.search("RANK|_SIZE|^SLURM_|^PMI_|^MASTER_", name):
            monkeypatch.delenv(name)
    monkeypatch.setattr(_core, "cuda_device_count", lambda: 4)

    def launch(variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))

    return launch


def initialise_torch(monkeypatch, rank, size, gpu=None):
    distributed = SimpleNamespace(
        is_initialized=lambda: True, get_rank=lambda: rank, get_world_size=lambda: size
    )
    cuda = SimpleNamespace(
        is_initialized=lambda: gpu is not None, current_device=lambda: gpu
    )
    monkeypatch.setitem(sys.modules, "torch.distributed", distributed)
    monkeypatch.setitem(sys.modules, "torch.cuda", cuda)


def test_torch_distributed_answers_where_the_launcher_is_refused(launched, monkeypatch):
    launched(LIGHTNING)
    with pytest.raises(isofeed.Error, match="initialise torch.distributed"):
        isofeed.discover_launch()
    initialise_torch(monkeypatch, 6, 8)
    assert isofeed.discover_launch() == Launch(6, 8, 2)


@pytest.mark.parametrize(("gpu", "local_rank"), [(None, 2), (3, 3)])
def test_torch_distributed_comes_before_the_launcher_of_a_parent(
    launched, monkeypatch, gpu, local_rank
):
    launched({"SLURM_PROCID": 1, "SLURM_STEP_NUM_TASKS": 2, "SLURM_LOCALID": 0})
    assert isofeed.discover_launch() == Launch(1, 2, 0)
    initialise_torch(monkeypatch, 6, 8, gpu)
    assert isofeed.discover_launch() == Launch(6, 8, local_rank)


def test_torch_is_not_imported_for_it(script):
    code = "import sys, isofeed; isofeed.discover_launch(); print(*sys.modules)"
    assert "torch" not in script(code).split()


@pytest.mark.parametrize(
    ("variables", "gpu"),
    [
        ({}, 0),
        (LIGHTNING, 2),
        ({"PALS_RANKID": 7, "PALS_LOCAL_RANKID": 1}, 1),
        ({"PMIX_RANK": 7}, 3),
        ({"PMI_RANK": 7, "PMI_SIZE": 8}, 3),
        ({"PMI_RANK": 7, "PMI_SIZE": 8, "MPI_LOCALRANKID": 0}, 0),
    ],
)
def test_cuda_finds_a_gpu_for_an_explicit_replica(
    launched, monkeypatch, variables, gpu
):
    launched(variables)
    chosen = []
    monkeypatch.setattr(
        _core.IterateOptions, "add_device", lambda _, index, __: chosen.append(index)
    )
    batches = Dataset.range(8).batch(8).iterate(device="cuda", replica=7, replicas=8)
    assert (chosen, next(batches).first_row) == ([gpu], 7)
