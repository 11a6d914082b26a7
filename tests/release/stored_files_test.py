"""What the released tool stores must open whole in today's. .ci/release runs this."""

import gzip
import io
import json
import os
import struct
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import pytest

OLD, NEW = os.environ["RELEASED_TOOL"], os.environ["ISOFEED_TOOL"]
TEXT = 'files { paths: "text/*.txt" }'
TOKENS = 'files { paths: "tokens/*.idx" }'
SCORES = 'files { paths: "scores.npz" }'
GOOD_SCORES = 'filter { feature: "score" min: 0.4 cache_file: "verdicts" version: "1" }'
PIPELINES = {
    "lines": [TEXT, "shuffle {}"],
    "gzip": ['files { paths: "all.txt.gz" }', "shuffle {}", "take { count: 3000 }"],
    "pack_after_shuffle": [TOKENS, "shuffle {}", "pack { length: 64 }"],
    "pack_before_shuffle": [TOKENS, "pack { length: 64 }", "shuffle {}"],
    "best_fit": [TOKENS, "shuffle {}", "pack { length: 128 method: BEST_FIT }"],
    "filter_and_pack": [
        TOKENS,
        "filter { min_length: 20 }",
        "pack { length: 50 }",
        "shuffle {}",
    ],
    "unbatch": [TOKENS, "take { count: 90 }", "unbatch {}", "shuffle {}"],
    "filter_cache": [SCORES, GOOD_SCORES, "shuffle {}"],
    "filter_after_split": [
        SCORES,
        "split { weights: [3, 1] part: 0 }",
        "shuffle {}",
        'filter { feature: "score" max: 0.5 }',
    ],
    "webdataset": ['files { paths: "samples.tar" }', "shuffle {}"],
    "class_folders": ['files { paths: "classes" format: CLASS_FOLDERS }', "shuffle {}"],
    "token_windows": ['tokens { paths: "tokens/*.idx" length: 33 }', "shuffle {}"],
}


def write_megatron(prefix, lengths, random):
    random.integers(0, 50000, lengths.sum()).astype("<u2").tofile(f"{prefix}.bin")
    count = len(lengths)
    Path(f"{prefix}.idx").write_bytes(
        b"MMIDIDX\0\0"
        + struct.pack("<QBQQ", 1, 8, count, count + 1)
        + lengths.astype("<i4").tobytes()
        + (2 * (lengths.cumsum() - lengths)).astype("<i8").tobytes()
        + np.arange(count + 1, dtype="<i8").tobytes()
    )


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    random = np.random.default_rng(0)
    for name in "text", "tokens", "classes/a", "classes/b":
        (folder / name).mkdir(parents=True)
    # The release stores the index of a file of 1 MiB or more.
    text = "".join(f"{i} {'x' * (i % 900)}\n" for i in range(3000)).encode()
    (folder / "text/0.txt").write_bytes(text)
    (folder / "text/1.txt").write_bytes(b"one\n\ntwo\r\nthree")
    (folder / "all.txt.gz").write_bytes(gzip.compress(text))
    for part in range(3):
        write_megatron(folder / f"tokens/{part}", random.integers(0, 99, 700), random)
    np.savez(folder / "scores", score=random.random(5000), id=range(5000))
    with tarfile.open(folder / "samples.tar", "w") as archive:
        for i in range(1200):
            for field, value in ("cls", b"%d" % (i % 7)), ("txt", b"y" * (i % 50)):
                member = tarfile.TarInfo(f"{i}.{field}")
                member.size = len(value)
                archive.addfile(member, io.BytesIO(value))
    for i in range(200):
        (folder / f"classes/{'ab'[i % 2]}/{i}.dat").write_bytes(b"z" * (1 + i))
    return folder


def call(tool, line, folder, cache):
    environment = {**os.environ, "ISOFEED_CACHE_DIR": str(cache), "ISOFEED_LOG": "info"}
    done = subprocess.run(
        [tool, *line.split()],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, f"{line}: {done.stderr}"
    return done


def totals(done):
    run = json.loads(done.stdout)
    return [run[key] for key in ("steps", "order_checksum", "content_checksum")]


def write_spec(folder, name):
    stages = [*PIPELINES[name], "batch { size: 16 }"]
    (folder / name).write_text(
        "seed: 5" + "".join(f" stages {{ {s} }}" for s in stages)
    )


@pytest.mark.parametrize("name", PIPELINES)
def test_checkpoints_recordings_and_logs(name, data, tmp_path):
    write_spec(data, name)

    def run(tool, line):
        return call(tool, line, data, tmp_path / "cache")

    job = f"{name} --epochs 2 --json"
    whole = totals(run(OLD, f"record {job} -o {tmp_path}/order --log {tmp_path}/log"))
    run(OLD, f"run {job} --steps 7 --checkpoint {tmp_path}/saved")
    assert totals(run(NEW, f"run {job}")) == whole
    assert totals(run(NEW, f"run {job} --resume {tmp_path}/saved")) == whole
    assert totals(run(NEW, f"replay {tmp_path}/order --json")) == whole
    assert whole[2] in run(NEW, f"verify {name} {tmp_path}/log").stdout


def test_the_filter_cache_is_used(data, tmp_path):
    write_spec(data, "filter_cache")
    (data / "verdicts").unlink(missing_ok=True)
    line, reading = "run filter_cache --json", "of every record"
    assert reading in call(NEW, line, data, tmp_path / "first").stderr
    (data / "verdicts").unlink()
    before = totals(call(OLD, line, data, tmp_path / "cache"))
    after = call(NEW, line, data, tmp_path / "cache")
    assert totals(after) == before
    assert reading not in after.stderr
