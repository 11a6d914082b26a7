"""Reads tables through a spec, and through pyarrow for comparison."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import isofeed

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

TOOL = os.environ.get("ISOFEED_TOOL", str(Path(__file__).parents[2] / "build/isofeed"))
BAD = "a bad record"


def spec(path, options="", stages=""):
    return f'stages {{ files {{ paths: "{path}" {options} }} }} {stages}'


def dataset(path, options="", stages=""):
    return isofeed.Dataset.parse_spec(spec(path, options, stages))


def rows(path, options="", masked=False):
    """Each feature's values by row: lists, numbers, or bytes for strings."""
    data = dataset(path, options)
    columns = {}
    for batch in (data.mask_bad_records(10**9) if masked else data).batch(97).iterate():
        for name, values in batch.items():
            is_text = (
                isinstance(values, isofeed.Ragged) and values.values.dtype == np.uint8
            )
            columns.setdefault(name, []).extend(
                BAD
                if not batch.mask[i]
                else bytes(values[i])
                if is_text
                else values[i].tolist()
                for i in range(batch.rows)
            )
    return columns


def failure(path, options=""):
    with pytest.raises(isofeed.Error) as error:
        rows(path, options)
    return str(error.value)


def tool(*arguments, **options):
    command = [TOOL, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, check=False, timeout=120, **options
    )


def run_spec(folder, text, *arguments, **options):
    (folder / "job.txtpb").write_text(text)
    return tool("run", folder / "job.txtpb", "--json", *arguments, **options)


def check_starter_spec(folder, *arguments):
    """The spec that `inspect` writes must deliver every record."""
    starter = tool("inspect", "--spec", *arguments)
    assert starter.returncode == 0, starter.stderr
    run = run_spec(folder, starter.stdout)
    assert run.returncode == 0, run.stderr
    assert json.loads(run.stdout)["elements"] == int(starter.stdout.split()[1])
    return starter.stdout


def write_ipc(table, path, stream=False, batch_rows=None, **options):
    new = pa.ipc.new_stream if stream else pa.ipc.new_file
    with new(
        str(path), table.schema, options=pa.ipc.IpcWriteOptions(**options)
    ) as writer:
        writer.write_table(table, batch_rows)
    return path
