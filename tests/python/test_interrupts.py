"""Signals lose no batch, and end long calls."""

import contextlib
import gc
import itertools
import random
import signal
import threading
import time

import pytest

import isofeed
from isofeed import Dataset, Feature

ENDLESS = Dataset.range(10**12).batch(3)
MAPPED = ENDLESS.map(lambda row, _: row, outputs={"value": Feature("int64")})


@contextlib.contextmanager
def alarms(handler):
    """Yields a function that has `handler` run after so many seconds.

    The kernel's timer can strike at any instruction, unlike a thread of Python's.
    """
    before = signal.signal(signal.SIGALRM, handler)
    gc.disable()  # JAX's callback in the collector would swallow a KeyboardInterrupt.
    try:
        yield lambda seconds: signal.setitimer(signal.ITIMER_REAL, seconds)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
        gc.enable()


def ctrl_c():
    return alarms(signal.default_int_handler)


# A signal handler runs at a call or at the end of a pass through a loop, so these
# loops keep each batch before either.
def loop_over(batches, kept):
    for batch in batches:
        kept += [batch]


def loop_with_next_all(batches, kept):
    while True:
        kept += [batches.next_all()[0]]


def first_values(kept):
    return [int(batch["value"][0]) for batch in kept]


def interrupt(times, loop, batches, kept):
    moments = random.Random(0)
    with ctrl_c() as arm:
        for _ in range(times):
            try:
                arm(moments.uniform(1e-5, 1e-3))
                loop(batches, kept)
            except KeyboardInterrupt:
                yield


@pytest.mark.parametrize(
    ("data", "loop", "replicas"),
    [(ENDLESS, loop_over, 1), (MAPPED, loop_over, 1), (ENDLESS, loop_with_next_all, 2)],
)
def test_ctrl_c_skips_and_repeats_no_batch(data, loop, replicas, tmp_path):
    kept = []
    with data.iterate(replicas=replicas, record_to=tmp_path / "r") as batches:
        for _ in interrupt(1000, loop, batches, kept):
            assert (batches.steps, batches.tally.elements) == (len(kept), 3 * len(kept))
    assert kept and first_values(kept) == list(range(0, 3 * len(kept), 3))
    assert isofeed.Recording(tmp_path / "r").steps == len(kept)


def test_ctrl_c_skips_no_dict_of_as_numpy_iterator():
    kept = []
    assert len(list(interrupt(1000, loop_over, ENDLESS.as_numpy_iterator(), kept)))
    assert kept and first_values(kept) == list(range(0, 3 * len(kept), 3))


def test_ctrl_c_in_the_wait_of_next_leaves_the_batch_to_come():
    waiting = threading.Semaphore(0)

    def interrupt_and_finish(row, _):
        if waiting.acquire(blocking=False):
            signal.raise_signal(signal.SIGALRM)
        return row

    data = Dataset.range(99).map(interrupt_and_finish, outputs={"value": ("int64", ())})
    batches = data.iterate(prefetch=0)
    with ctrl_c():
        for step in range(99):
            waiting.release()
            with pytest.raises(KeyboardInterrupt):
                next(batches)
            assert next(batches).step == step


@pytest.mark.parametrize("data", [ENDLESS, MAPPED])
def test_a_handler_saves_what_the_loop_has_got(data):
    kept, saved = [], []
    moments = random.Random(0)
    batches = data.iterate()

    def save_and_exit(*_):
        saved.append(batches.state_dict())
        raise SystemExit

    with alarms(save_and_exit) as arm:
        for _ in range(300):
            with contextlib.suppress(SystemExit):
                arm(moments.uniform(1e-5, 1e-3))
                loop_over(batches, kept)
            batches.load_state_dict(saved[-1])
    assert len(saved) == 300
    assert kept and first_values(kept) == list(range(0, 3 * len(kept), 3))


def test_a_thousand_sigints_and_sigterms_lose_no_batch(script):
    assert (
        script("""
        import os, random, signal, time, isofeed
        read, write = os.pipe()
        if os.fork() == 0:
            os.close(write)
            while os.read(read, 1):
                time.sleep(random.random() / 1000)
                os.kill(os.getppid(), random.choice([signal.SIGINT, signal.SIGTERM]))
            os._exit(0)

        def save_and_exit(*_):
            raise SystemExit(batches.state_dict())

        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGTERM, save_and_exit)
        data = isofeed.Dataset.range(10**12).shuffle().batch(50)
        batches, steps = data.iterate(), []
        for _ in range(1000):
            kept = []
            try:
                os.write(write, b".")
                for batch in batches:
                    kept += [batch]
            except KeyboardInterrupt:
                pass
            except SystemExit as exit:
                batches = data.iterate(resume=exit.code)
            steps += [batch.step for batch in kept]
        print(bool(steps) and steps == list(range(len(steps))))
    """)
        == "True"
    )


def test_a_handler_may_save_while_the_first_step_opens_the_files(tmp_path):
    def slow(row):
        if row["value"] == 0:
            time.sleep(0.1)
        return True

    data = Dataset.range(20).filter(slow)
    batches = data.iterate(record_to=tmp_path / "r")
    log = isofeed.ChecksumLog(tmp_path / "log", batches)
    saved = []
    with alarms(lambda *_: saved.append(batches.state_dict())) as arm:
        arm(0.01)
        for batch in batches:
            log.add(batch)
    assert len(saved) == 1 and isofeed.Recording(tmp_path / "r").steps == 20
    assert (tmp_path / "log").read_text().count("\nstep\t") == 20


def test_a_handler_may_save_while_a_map_is_stuck():
    release = threading.Event()
    data = Dataset.range(1).map(
        lambda *_: release.wait(60), outputs={"released": Feature("bool")}
    )
    batches = data.iterate(prefetch=0)

    def save(*_):
        batches.state_dict()
        release.set()

    with alarms(save) as arm:
        arm(0.1)
        assert next(batches)["released"].all()


@pytest.mark.parametrize(
    "call",
    [
        len,
        iter,
        lambda data: data.element_spec,
        lambda data: data.record_indices([0], "r"),
        lambda data: data.iterate(record_to="r").state_dict(),
    ],
)
def test_ctrl_c_ends_a_pass_over_the_data_and_its_work(call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows, calls, slow = 100_000, itertools.count(), True

    def keep(_):
        next(calls)
        if slow:
            time.sleep(0.001)
        return True

    data = Dataset.range(rows).filter(keep)
    with ctrl_c() as arm, pytest.raises(KeyboardInterrupt):
        arm(0.05)
        call(data)
    while next(calls) + 1 != (time.sleep(0.1) or next(calls)):
        pass
    assert next(calls) < rows // 2
    slow = False
    assert len(data) == rows


def test_ctrl_c_ends_a_close_that_waits_for_a_map():
    entered, release = threading.Event(), threading.Event()
    data = Dataset.range(1).map(
        lambda *_: entered.set() or release.wait(60), outputs={"x": Feature("bool")}
    )
    batches = data.iterate(threads=2)
    entered.wait()
    with ctrl_c() as arm, pytest.raises(KeyboardInterrupt):
        arm(0.05)
        batches.close()
    release.set()
    batches.close()


def test_ctrl_c_ends_a_far_scan_and_nothing_else_waits_for_it():
    rows = Dataset.range(1000).shuffle().repeat().filter_by_value(min=500)
    batches = rows.iterate(start_step=10**15)
    for _ in range(2):
        with ctrl_c() as arm, pytest.raises(KeyboardInterrupt):
            arm(0.05)
            next(batches)
        assert batches.state_dict() and batches.steps == 0
    batches.close()


def test_close_starts_no_pass_over_the_data(tmp_path):
    seen = []
    data = Dataset.range(9).filter(lambda row: seen.append(row) or True)
    with data.iterate(record_to=tmp_path / "r") as batches:
        pass
    assert not seen
    with pytest.raises(isofeed.Error, match="closed"):
        next(batches)
