"""Snapshots, and preparing ahead of a job."""

import signal
import sys
import threading
import time
import types

import numpy as np
import pytest

import isofeed
from isofeed import Dataset, Feature

NUMBER = {"value": Feature("int64")}
ROWS = 4096  # They make four parts.


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ISOFEED_CACHE_DIR", str(tmp_path / "cache"))


def values(data):
    return [int(value) for batch in data.batch(999) for value in batch["value"]]


def counting(calls, by=2):
    def scale(row, _):
        calls.append(int(row["value"]))
        return row["value"] * by

    return scale


def bytes_in(folder):
    files = sorted(folder.rglob("*.npy"))
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.mark.filterwarnings("error")
def test_code_runs_once_for_each_record_over_runs_epochs_and_a_resume():
    calls, judged = [], []

    def job():
        kept = Dataset.range(99).filter(lambda r: judged.append(1) or r["value"] < 90)
        mapped = kept.map(counting(calls), outputs=NUMBER)
        return mapped.snapshot("rows").shuffle().batch(9)

    assert job().prepare()
    batches = job().iterate(epochs=2)
    seen = [next(batches) for _ in range(13)]
    seen += job().iterate(epochs=2, resume=batches.state_dict())
    assert sorted(np.concatenate([b["value"] for b in seen])) == sorted(
        2 * [*range(0, 180, 2)]
    )
    assert sorted(calls) == [*range(90)] and len(judged) == 99


@pytest.mark.parametrize("version", ["", "1"])
def test_a_map_is_tried_once_and_not_at_all_for_a_ready_snapshot(version):
    calls = []

    def pairs(row, _):
        calls.append(-1)
        return np.stack([row["value"], row["value"]])

    def job():
        data = Dataset.range(5).map(counting(calls), version=version)
        data = data.concatenate(data).flat_map(pairs, version=version)
        return data.snapshot("rows")

    expected = 2 * [0, 0, 2, 2, 4, 4, 6, 6, 8, 8]
    assert values(job()) == expected and calls
    calls.clear()
    assert values(job()) == expected and not calls

    def lone():
        return Dataset.range(5).map(counting(calls, 3), version=version).snapshot("b")

    assert values(lone()) == values(lone()) == [0, 3, 6, 9, 12]
    assert sorted(calls) == [0, 0, 1, 2, 3, 4]


@pytest.mark.parametrize("changed", ["map", "predicate"])
def test_other_code_is_refused_and_another_path_works(changed):
    def job(path, map=2, predicate=2):
        kept = Dataset.range(9).filter(lambda row: row["value"] < predicate)
        return Dataset.zip(kept.map(counting([], map))).snapshot(path)

    def column(data):
        return [int(*next(iter(batch.values()))) for batch in data]

    first = column(job("rows"))
    with pytest.raises(isofeed.FailedPreconditionError, match="stale"):
        column(job("rows", **{changed: 3}))
    assert column(job("other", **{changed: 3})) != first == column(job("rows"))


def test_a_version_stands_in_for_the_code():
    def job(by, version):
        return Dataset.range(3).map(counting([], by), version=version).snapshot("rows")

    assert values(job(2, "1")) == values(job(3, "1")) == [0, 2, 4]
    with pytest.raises(isofeed.FailedPreconditionError, match="stale"):
        values(job(2, "2"))


def test_a_spec_opens_the_snapshot_with_no_code_and_refuses_other_code(tool, tmp_path):
    data = Dataset.range(9).map(counting([])).snapshot("rows").shuffle().batch(4)
    spec = tmp_path / "job.txtpb"
    spec.write_text(data.to_spec())
    with pytest.raises(isofeed.Error, match="functions="):
        list(Dataset.load_spec(spec))
    assert Dataset.load_spec(spec, functions=data).prepare()
    batches = data.iterate(checksums="order_and_content")
    assert len(list(batches)) == len(list(Dataset.load_spec(spec))) == 3
    assert tool("run", spec)["content_checksum"] == batches.tally.content
    with pytest.raises(isofeed.FailedPreconditionError, match="stale"):
        list(Dataset.load_spec(spec, functions={"scale": counting([], 3)}))


def test_advice_on_a_snapshot_whose_inputs_are_gone(tmp_path):
    np.save("a.npy", np.arange(3))
    assert Dataset.from_files("a.npy").snapshot("rows").prepare()
    (tmp_path / "a.npy").unlink()
    with pytest.raises(isofeed.Error, match=r'use from_files\(".*rows"\)'):
        list(Dataset.from_files("a.npy").snapshot("rows"))
    assert values(Dataset.from_files("rows")) == [0, 1, 2]


def test_random_code_is_refused():
    data = Dataset.range(9).map(
        lambda _, rngs: [r.below(9) for r in rngs], batched=True
    )
    with pytest.raises(isofeed.InvalidArgumentError, match="random"):
        data.snapshot("rows").prepare()


@pytest.mark.parametrize("source", ["arguments", "array"])
def test_tasks_make_only_their_own_shares(source, tmp_path, monkeypatch):
    calls = []

    def job(path):
        stored = Dataset.range(ROWS).map(counting(calls), outputs=NUMBER).snapshot(path)
        return stored.map(lambda row, _: row["value"] + 1)

    monkeypatch.setenv("SLURM_ARRAY_TASK_COUNT", "2")
    for task in 1, 0:
        monkeypatch.setenv("SLURM_ARRAY_TASK_ID", str(task))
        given = {"task": task, "tasks": 2} if source == "arguments" else {}
        assert job("shared").prepare(**given) == (task == 0)
        assert len(calls) == (ROWS // 2 if task else ROWS)
    assert values(job("shared")) == [*range(1, 2 * ROWS, 2)] and len(calls) == ROWS
    assert job("alone").prepare(task=0, tasks=1, threads=1)
    assert bytes_in(tmp_path / "alone") == bytes_in(tmp_path / "shared") != {}


@pytest.mark.parametrize("source", ["torchrun", "torch.distributed"])
def test_a_rank_starts_with_its_own_share(source, monkeypatch):
    if source == "torchrun":
        for name, value in ("RANK", "1"), ("WORLD_SIZE", "2"), ("LOCAL_RANK", "1"):
            monkeypatch.setenv(name, value)
    else:
        module = types.SimpleNamespace(
            is_initialized=lambda: True, get_rank=lambda: 1, get_world_size=lambda: 2
        )
        monkeypatch.setitem(sys.modules, source, module)
    calls = []
    data = Dataset.range(ROWS).map(counting(calls), outputs=NUMBER).snapshot("rows")
    assert data.prepare(threads=1)
    assert calls[0] > 0 and sorted(calls) == [*range(ROWS)]


@pytest.mark.parametrize(
    "options, message",
    [
        ({"task": 0}, "both"),
        ({"task": 2, "tasks": 2}, "task 2 of 2"),
        ({"threads": -1}, "threads"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(isofeed.InvalidArgumentError, match=message):
        Dataset.range(3).prepare(**options)


class Slow:
    """Takes a long time until it is told to hurry."""

    def __init__(self):
        self.calls = 0
        self.hurry = threading.Event()

    def __call__(self, row, _):
        self.calls += 1
        self.hurry.wait(0.005)
        return row

    def wait_until_idle(self):
        before = -1
        while before != self.calls:
            before = self.calls
            time.sleep(0.2)
        assert self.calls < ROWS // 2


def test_progress_comes_on_the_calling_thread_and_can_stop_the_work():
    slow, seen = Slow(), []

    def report(progress):
        assert threading.current_thread() is threading.main_thread()
        seen.append(progress)
        if progress.done:
            raise ZeroDivisionError

    data = Dataset.range(ROWS).map(slow, outputs=NUMBER).snapshot("rows")
    with pytest.raises(ZeroDivisionError):
        data.prepare(on_progress=report, threads=2)
    assert seen[-1][:2] == ("making the snapshot", "records") and seen[-1].total == ROWS
    slow.wait_until_idle()


@pytest.mark.parametrize("start", [Dataset.prepare, iter, len])
def test_ctrl_c_stops_a_snapshot_which_then_goes_on(start):
    slow = Slow()
    data = Dataset.range(ROWS).map(slow, outputs=NUMBER).snapshot("rows")
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            start(data)
    finally:
        signal.signal(signal.SIGALRM, before)
    slow.wait_until_idle()
    slow.hurry.set()
    start(data)
    assert values(data) == [*range(ROWS)]


def test_the_interpreter_exits_in_the_midst_of_a_snapshot(script):
    code = """
        import signal, time
        from isofeed import Dataset
        slow = lambda rows, _: time.sleep(0.01) or rows
        data = Dataset.range(10**7).filter(bool).map(slow, batched=True)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        try:
            data.snapshot("rows").prepare()
        except KeyboardInterrupt:
            print("stopped")
    """
    assert script(code) == "stopped"


def test_prepared_dir_serves_a_rank_with_an_empty_cache(tmp_path):
    (tmp_path / "a.txt").write_text("one\ntwo\nthree\n")
    judged = []

    def job(cache):
        lines = Dataset.from_files("a.txt", prepared_dir="ready", cache_dir=cache)
        return lines.filter(
            lambda r: judged.append(1) or len(r["value"]) == 3, version="1"
        )

    assert job("first").prepare() and judged
    judged.clear()
    assert len(job("second")) == 2 and not judged


def test_masked_records_let_a_pass_go_on():
    def check(row):
        if row["value"] == 3:
            raise isofeed.DataLossError("broken")
        return True

    data = Dataset.from_source(range(9), "nine").filter(check)
    with pytest.raises(isofeed.DataLossError):
        data.prepare()
    assert data.prepare(masked_records=[("nine", 3)])
