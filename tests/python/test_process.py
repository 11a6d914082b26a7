"""The GIL, signals, forks, exits, and other libraries in the same process."""

import importlib.util
import os
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from isofeed import Dataset, Error, Feature


def needs(*modules):
    missing = [name for name in modules if importlib.util.find_spec(name) is None]
    return pytest.mark.skipif(bool(missing), reason=f"{missing} not installed")


def test_a_wait_lets_other_threads_run():
    entered, release = threading.Event(), threading.Event()

    def blocked(*_):
        entered.set()
        return release.wait(60)

    data = Dataset.range(1).map(blocked, outputs={"released": Feature("bool")})
    threading.Thread(target=lambda: entered.wait() and release.set()).start()
    assert next(data.iterate(prefetch=0))["released"].all()


def test_threads_may_share_an_iterator():
    batches = iter(Dataset.range(3000))
    seen = []
    threads = [
        threading.Thread(target=lambda: seen.extend(b.step for b in batches))
        for _ in range(3)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(seen) == list(range(3000))
    batches.close()
    with pytest.raises(Error, match="closed"):
        next(batches)


def test_ctrl_c_ends_a_wait_for_a_map_and_loses_nothing(script):
    assert (
        script("""
        import os, signal, threading, isofeed
        signal.signal(signal.SIGINT, signal.default_int_handler)
        release = threading.Event()

        def stuck(row, rng):
            if not release.is_set():
                os.kill(os.getpid(), signal.SIGINT)
            release.wait()
            return row

        data = isofeed.Dataset.range(3).map(stuck, outputs={"value": ("int64", ())})
        batches = data.iterate(threads=1, prefetch=0)
        try:
            next(batches)
        except KeyboardInterrupt:
            release.set()
            print("interrupted", [int(batch["value"][0]) for batch in batches])
    """)
        == "interrupted [0, 1, 2]"
    )


def test_ctrl_c_ends_a_wait_for_the_library(script):
    assert (
        script("""
        import os, signal, threading, numpy as np, isofeed
        signal.signal(signal.SIGINT, signal.default_int_handler)
        # One batch of these takes minutes.
        data = isofeed.Dataset.from_tensor_slices(np.zeros((1, 9, 9), "u1"))
        sizes = [isofeed.Resize(2000, 2000), isofeed.Resize(1, 1)]
        batches = data.repeat().image("", sizes).batch(200_000).iterate(threads=1)
        try:
            threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
            next(batches)
        except KeyboardInterrupt:
            print("interrupted" if batches.steps == 0 else "too late")
    """)
        == "interrupted"
    )


def test_an_exit_is_clean_while_threads_are_in_python_code(script):
    for _ in range(3):
        assert (
            script("""
            import threading, time, isofeed
            def slow(row, rng):
                time.sleep(0.001)
                return row
            data = isofeed.Dataset.range(9).repeat().map(slow).batch(50)
            batches = data.iterate(threads=4)
            for endless in data, isofeed.Dataset.range(9).repeat():
                drain = lambda source=endless: sum(1 for _ in source)
                threading.Thread(target=drain, daemon=True).start()
            next(batches)
            print("done")
        """)
            == "done"
        )


def test_an_iterator_may_be_dropped_inside_its_own_map(script):
    assert (
        script("""
        import threading, isofeed
        held, ready, dropped = [], threading.Event(), threading.Event()
        def drop(row, rng):
            ready.wait()
            held.clear()
            dropped.set()
            return row
        data = isofeed.Dataset.range(99).map(drop, outputs={"value": ("int64", ())})
        held.append(data.iterate(threads=2))
        ready.set()
        print(dropped.wait(60))
    """)
        == "True"
    )


def test_a_forked_child_needs_an_iterator_of_its_own(script):
    assert (
        script("""
        import os, sys, isofeed
        data = isofeed.Dataset.range(50).map(lambda row, rng: row)
        batches = iter(data)
        next(batches)
        if os.fork() == 0:
            try:
                next(batches)
            except isofeed.Error:
                print("refused", len(list(data)), end=" ")
            sys.exit()
        print(os.wait()[1], len(list(batches)))
    """)
        == "refused 50 0 49"
    )


def test_a_forked_child_loads_on_all_its_threads(script):
    assert (
        script("""
        import os, threading, isofeed
        def four_rows_load_at_once():
            barrier, met = threading.Barrier(4, timeout=30), set()
            def meet(row, rng):
                if int(row["value"]) not in met:
                    met.add(int(row["value"]))
                    barrier.wait()
                return row
            data = isofeed.Dataset.range(4).map(meet, outputs={"value": ("int64", ())})
            return len(list(data.iterate(threads=4, prefetch=8))) == 4
        assert four_rows_load_at_once()
        if os.fork() == 0:
            os._exit(not four_rows_load_at_once())
        print(os.wait()[1])
    """)
        == "0"
    )


def test_a_forked_child_waits_for_nothing_that_other_threads_were_doing(script):
    assert (
        script("""
        import os, signal, threading, isofeed
        entered, release = threading.Semaphore(0), threading.Event()
        def block(*_):
            entered.release()
            return release.wait()
        one = isofeed.Dataset.range(1)
        starting = one.filter(block).iterate(record_to="never opened")
        waiting = one.map(block, outputs={"x": ("bool", ())}).iterate(prefetch=0)
        for work in lambda: starting.steps, lambda: next(waiting):
            threading.Thread(target=work).start()
            entered.acquire()
        if os.fork() == 0:
            signal.alarm(60)
            own = isofeed.Dataset.range(5).iterate(record_to="never opened")
            own.steps, waiting.state_dict()
            try:
                next(waiting)
            except isofeed.Error:
                waiting.close()
                os._exit(0)
            os._exit(1)
        print(os.wait()[1])
        release.set()
    """)
        == "0"
    )


@needs("tensorflow", "torch")
@pytest.mark.parametrize(
    "modules", ["isofeed, tensorflow, torch", "tensorflow, torch, isofeed"]
)
def test_it_lives_beside_tensorflow_and_torch(script, modules):
    assert (
        script(f"""
        import {modules}
        spec = isofeed.Dataset.range(10).shuffle().batch(10).to_spec()
        batches = isofeed.Dataset.parse_spec(spec).iterate()
        batches.load_state_dict(batches.state_dict())
        batch = next(batches)
        theirs = tensorflow.data.Dataset.from_tensor_slices(batch["value"])
        stored = tensorflow.io.serialize_tensor(next(iter(theirs.batch(10))))
        restored = tensorflow.io.parse_tensor(stored, "int64").numpy()
        print(batch["value"].sum(), restored.sum(), int(batch.torch()["value"].sum()))
    """)
        == "45 45 45"
    )


@needs("torch")
def test_the_torchrun_example_is_the_same_on_one_and_two_processes():
    def run(processes):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        command = [
            *(sys.executable, "-m", "torch.distributed.run"),
            *(f"--nproc-per-node={processes}", f"--master-port={port}"),
            "--master-addr=127.0.0.1",
            Path(__file__).parents[2] / "examples/torchrun_train.py",
        ]
        loopback = {
            **os.environ,
            "GLOO_SOCKET_IFNAME": "lo",
            "NCCL_SOCKET_IFNAME": "lo",
        }
        output = subprocess.check_output(command, env=loopback, text=True, timeout=300)
        return output[output.index("elements:") :].splitlines()[:3]

    one = run(1)
    assert one[0] == "elements: 15000"
    assert run(2) == one
