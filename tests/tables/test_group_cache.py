"""What is read and decoded, and what is loaded into the process."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest
from table_reading import dataset, pa, pq, run_spec, spec, write_ipc

import isofeed

GROUPS, GROUP_ROWS, TEXT_BYTES = 32, 100, 200
BATCH = "stages { batch { size: 50 } }"
PEAK = """
def peak():
    return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024
"""


@pytest.fixture(scope="module")
def table():
    count = GROUPS * GROUP_ROWS
    rng = np.random.default_rng(0)
    return pa.table(
        {"n": range(count), "text": [rng.bytes(TEXT_BYTES) for _ in range(count)]}
    )


@pytest.fixture
def path(tmp_path, table):
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=GROUP_ROWS)
    return tmp_path / "a.parquet"


def bytes_read(data, **options):
    """What the process reads from files in running a pipeline that has been built."""

    def total():
        with open("/proc/self/io") as counts:
            return int(counts.readline().split()[1])

    len(data)
    # The first iterator of a process loads libraries and modules.
    list(isofeed.Dataset.range(999).batch(9).iterate(threads=4))
    start = total()
    for _ in data.iterate(**options):
        pass
    return total() - start


def test_a_full_shuffle_reads_each_group_once(path):
    read = bytes_read(dataset(path).shuffle().batch(50), epochs=2, threads=4)
    assert 0.9 < read / path.stat().st_size < 1.1


@pytest.mark.parametrize("replicas", [3, 8, 64])
def test_with_lanes_all_replicas_together_decode_each_group_about_once(
    tmp_path, replicas
):
    rng = np.random.default_rng(0)
    path = tmp_path / "a.parquet"
    texts = [rng.bytes(2000) for _ in range(20 * 333)]
    pq.write_table(
        pa.table({"text": texts}), path, row_group_size=20, write_statistics=False
    )
    read = 0
    for replica in range(replicas):
        # A cache of its own stands for a machine of its own.
        data = dataset(path, "io { block_cache_bytes: 100000000 }")
        data = data.shuffle(block=20, window=40).batch(128).with_lanes(64)
        read += bytes_read(data, replica=replica, replicas=replicas)
    assert 0.9 < read / path.stat().st_size < 1.3


def test_a_pass_in_order_needs_no_room_in_the_cache(path):
    read = bytes_read(dataset(path, "io { block_cache_bytes: 1 }").batch(50), threads=1)
    assert 0.9 < read / path.stat().st_size < 1.1


def test_only_the_needed_columns_are_read(path, table):
    for file in path, write_ipc(table, path.with_suffix(".arrow"), True, GROUP_ROWS):
        read = bytes_read(dataset(file, "io { access: READ }").select("n").batch(50))
        assert 0 < read < file.stat().st_size / 10


def test_a_cache_that_is_too_small_gives_one_warning_whose_fixes_work(tmp_path, path):
    def run(io, stages):
        done = run_spec(tmp_path, spec(path, io, f"{stages} {BATCH}"), "--threads", 2)
        assert json.loads(done.stdout)["elements"] == GROUPS * GROUP_ROWS
        return done.stderr

    small = f"io {{ block_cache_bytes: {GROUPS * GROUP_ROWS * TEXT_BYTES // 4} }}"
    warning = run(small, "stages { shuffle {} }")
    assert warning.count("reading is slow") == 1
    shuffle, larger, _ = re.findall("`(.*?)`", warning)
    assert run(small, f"stages {{ {shuffle} }}") == ""
    assert (
        bytes_read(dataset(path, small, f"stages {{ {shuffle} }} {BATCH}"))
        < 1.5 * path.stat().st_size
    )
    assert run(larger, "stages { shuffle {} }") == ""
    assert (
        run(
            small,
            f'stages {{ snapshot {{ path: "{tmp_path}/stored" }} }} '
            "stages { shuffle {} }",
        )
        == ""
    )


def python(code):
    done = subprocess.run(
        [sys.executable, "-c", code],
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("prefetch", [0, 1, 8])
def test_rows_of_large_groups_are_whole_and_pin_no_more_than_the_cache(
    tmp_path, prefetch
):
    rows, groups = 100, 100  # Each group has 2 MB, and takes a while to decode.
    path = tmp_path / "a.parquet"
    texts = [b"%05d" % n * (4000 + n % 7) for n in range(rows * groups)]
    table = pa.table({"n": range(len(texts)), "text": texts})
    pq.write_table(table, path, row_group_size=rows, use_dictionary=False)
    python(f"""
import isofeed
{PEAK}
data = isofeed.Dataset.from_files("{path}", block_cache_bytes=10_000_000)
next(iter(data.batch(1)))
start = peak()
for batch in data.shuffle().batch(200).iterate(threads=2, prefetch={prefetch}, steps=3):
    expected = b"".join(b"%05d" % n * (4000 + n % 7) for n in batch["n"])
    assert batch["text"].values.tobytes() == expected
    del batch
# A batch has rows of 87 groups on average.
assert peak() - start < 120_000_000, peak() - start
""")


def test_making_a_snapshot_keeps_no_group_that_it_has_read(tmp_path):
    path = tmp_path / "a.parquet"
    texts = pa.table({"text": [b"%05d" % n * 1000 for n in range(40_000)]})
    pq.write_table(texts, path, row_group_size=400, use_dictionary=False)
    python(f"""
import isofeed
{PEAK}
data = isofeed.Dataset.from_files("{path}", block_cache_bytes=10**9)
next(iter(data.batch(1)))
start = peak()
data.snapshot("{tmp_path}/stored").prepare(threads=2)
assert peak() - start < {texts.nbytes // 2}, peak() - start
""")


def test_arrow_is_loaded_for_the_first_table_and_not_before(tmp_path, path):
    (tmp_path / "a.csv").write_text("a,b\n1,2\n")
    python(f"""
import sys, isofeed
def loaded():
    maps = open("/proc/self/maps").read()
    return any(name in maps for name in ("isofeed_arrow", "libisoar", "libarrow"))
assert len(list(isofeed.Dataset.from_files("{tmp_path}/a.csv").batch(1))) == 2
assert not loaded()
next(iter(isofeed.Dataset.from_files("{path}").batch(1)))
assert loaded() and "pyarrow" not in sys.modules
""")


@pytest.mark.parametrize("order", ["ours(); theirs()", "theirs(); ours()"])
def test_it_reads_beside_pyarrow(path, order):
    python(f"""
def ours():
    import isofeed
    assert next(iter(isofeed.Dataset.from_files("{path}").batch(9)))["n"][8] == 8
def theirs():
    import pyarrow.parquet
    assert pyarrow.parquet.read_table("{path}")["n"][8].as_py() == 8
{order}; {order}
""")


def test_a_child_of_fork_reads_while_its_parent_does(path, table):
    arrow = write_ipc(
        table, path.with_suffix(".arrow"), False, GROUP_ROWS, compression="lz4"
    )
    python(f"""
import os, signal, isofeed
for path in "{path}", "{arrow}":
    data = isofeed.Dataset.from_files(path).shuffle().batch(50)
    running = data.iterate(epochs=-1)
    first = next(running)["n"].tolist()
    if (child := os.fork()) == 0:
        signal.alarm(60)
        batches = [batch["n"].tolist() for batch in data.iterate()]
        os._exit(batches[0] != first or len(batches) != len(data))
    assert os.waitpid(child, 0)[1] == 0
""")
