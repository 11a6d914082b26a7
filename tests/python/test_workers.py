"""Sources and maps in worker processes."""

import collections
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import isofeed
from isofeed import Dataset, Feature


class Items:
    def __init__(self, item, count=24):
        self.item, self.count = item, count

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        return self.item(index)


def noisy(index):
    return index, random.random(), np.random.rand(3)


def tally_of(data, replicas=1, **options):
    total = isofeed.Tally()
    for replica in range(replicas):
        batches = data.iterate(
            replica=replica, replicas=replicas, checksums="order_and_content", **options
        )
        collections.deque(batches, 0)
        total += batches.tally
    return total


def test_global_generators_give_the_same_draws_on_any_layout():
    def data(workers):
        return Dataset.from_torch(Items(noisy), workers=workers).shuffle().batch(6)

    expected = tally_of(data(1), epochs=2)
    assert tally_of(data(3), replicas=4, epochs=2, threads=3) == expected
    draws = [x for batch in data(2).iterate(epochs=2) for x in batch["1"]]
    assert len(set(draws)) == 48


def test_the_trainers_generators_are_left_alone():
    before = random.getstate(), np.random.get_state()[1].tobytes()
    mapped = Dataset.range(20).map(lambda row, _: {"x": random.random()}, workers=2)
    assert len(list(mapped)) == len(list(Dataset.from_torch(Items(noisy, 20))))
    assert (random.getstate(), np.random.get_state()[1].tobytes()) == before


@pytest.mark.parametrize("batched", [False, True])
def test_a_map_gives_the_same_rows_in_workers_as_on_threads(batched):
    def one(row, rng):
        return {"x": np.full(5000 + int(row["value"]), rng.bits32(), np.uint32)}

    def many(rows, rngs):
        pairs = zip(rows["value"], rngs, strict=True)
        return {"x": [one({"value": value}, rng)["x"] for value, rng in pairs]}

    def data(workers):
        outputs = {"x": Feature("uint32", (None,))}
        return Dataset.range(50).map(
            many if batched else one,
            "draw",
            outputs=outputs,
            batched=batched,
            workers=workers,
        )

    assert tally_of(data(2).batch(8)) == tally_of(data(0).batch(8))


@pytest.mark.filterwarnings("ignore:.*two different results")
def test_a_source_may_be_read_in_workers():
    source = Items(lambda index: (index, os.getpid()))
    data = Dataset.from_source(source, features=["index", "process"], workers=2)
    (batch,) = data.batch(24)
    assert batch["index"].tolist() == list(range(24))
    assert os.getpid() not in batch["process"]


@pytest.mark.parametrize(
    ("fail", "words"),
    [
        (lambda: os.kill(os.getpid(), signal.SIGKILL), "killed by signal 9"),
        (lambda: os._exit(3), "exited with the status 3"),
        (lambda: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_failure_in_a_worker_is_an_error_at_its_rows_step(fail, words):
    source = Items(lambda index: fail() if index == 13 else index)
    batches = Dataset.from_torch(source, workers=2).batch(4).iterate()
    assert [next(batches).step for _ in range(3)] == [0, 1, 2]
    with pytest.raises(isofeed.Error, match=words) as raised:
        next(batches)
    assert "13" in str(raised.value)


def test_workers_that_cannot_start_are_an_error(monkeypatch):
    monkeypatch.setattr(isofeed._core, "keep_freed_memory", lambda: 1 / 0)
    with pytest.raises(isofeed.Error, match="worker processes"):
        list(Dataset.from_torch(Items(int), workers=2).batch(4))


def test_a_worker_can_mark_a_record_as_bad():
    def item(index):
        if index == 2:
            raise isofeed.DataLossError("it is torn")
        return index

    (batch,) = Dataset.from_torch(Items(item, 4)).mask_bad_records(1).batch(4)
    assert batch.mask.tolist() == [True, True, False, True]


def is_running(process):
    try:
        return ") Z " not in Path(f"/proc/{process}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_no_worker_outlives_a_killed_trainer():
    code = """if True:
        import os, time, isofeed
        def stuck(row, rng):
            os.write(1, b"%d %d\\n" % (os.getpid(), os.getppid()))
            time.sleep(600)
        outputs = {"x": isofeed.Feature("int64")}
        list(isofeed.Dataset.range(9).map(stuck, outputs=outputs, workers=2))
    """
    with subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE
    ) as trainer:
        processes = [int(number) for number in trainer.stdout.readline().split()]
        assert len(processes) == 2 and all(map(is_running, processes))
        trainer.kill()
    deadline = time.monotonic() + 60
    while any(map(is_running, processes)):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_what_cannot_be_a_source_is_refused():
    with pytest.raises(isofeed.InvalidArgumentError, match="random access"):
        Dataset.from_torch(iter([1]))
    with pytest.raises(isofeed.InvalidArgumentError, match='"1" of item 0 is a object'):
        Dataset.from_torch([(1, object())])
    ragged = [{"ids": [1, 2]}, {"ids": [3]}]
    with pytest.raises(isofeed.Error, match="ids.*None as its first"):
        list(Dataset.from_torch(ragged).batch(2))
    features = {"ids": Feature("int64", (None,))}
    (batch,) = Dataset.from_torch(ragged, features=features).padded_batch(2)
    assert batch["ids"].tolist() == [[1, 2], [3, 0]]


def test_image_folder_has_one_checksum_while_the_trainer_uses_dropout(tmp_path):
    torch = pytest.importorskip("torch")
    torchvision = pytest.importorskip("torchvision")
    from PIL import Image
    from torchvision.transforms import v2

    import isofeed.torch

    rng = np.random.default_rng(0)
    for number in range(24):
        folder = tmp_path / ("cat", "dog")[number % 2]
        folder.mkdir(exist_ok=True)
        pixels = rng.integers(0, 256, (40 + number, 50, 3), np.uint8)
        Image.fromarray(pixels).save(folder / f"{number}.jpg")
    steps = [v2.RandomResizedCrop(16), v2.RandomHorizontalFlip(), v2.RandAugment()]
    steps += [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.RandomErasing()]
    photos = torchvision.datasets.ImageFolder(tmp_path, v2.Compose(steps))

    def train(workers, replicas):
        data = Dataset.from_torch(photos, workers=workers).shuffle().batch(6)
        assert data.class_names == ["cat", "dog"]
        total = isofeed.Tally()
        for replica in range(replicas):
            loader = isofeed.torch.DataLoader(
                data, replica=replica, replicas=replicas, checksums="order_and_content"
            )
            for _ in range(2):
                for images, labels in loader:
                    assert images.shape == (len(labels), 3, 16, 16)
                    torch.nn.functional.dropout(images)
                    total += loader.batch.tally
        return total

    tallies = [train(workers, replicas) for workers in (1, 2, 7) for replicas in (1, 3)]
    assert tallies[0].elements == 48
    assert all(tally == tallies[0] for tally in tallies)
