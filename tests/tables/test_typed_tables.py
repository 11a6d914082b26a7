"""Parquet and Arrow: columns, shards, folders and damage."""

import json
import resource
import struct

import numpy as np
import pytest
from table_reading import (
    BAD,
    check_starter_spec,
    dataset,
    failure,
    pa,
    pq,
    rows,
    run_spec,
    spec,
    write_ipc,
)


def parquet(path, options=None, **columns):
    pq.write_table(pa.table(columns), path, **(options or {}))
    return path


def test_a_declared_dtype_converts_what_fits(tmp_path):
    path = parquet(
        tmp_path / "a", n=[1, 300, -1], f=[2.0, 2.5, None], t=["7", "x", " 1e1 "]
    )
    assert rows(path, 'features { name: "n" dtype: UINT8 }', True)["n"] == [1, BAD, BAD]
    assert rows(path, 'features { name: "n" dtype: FLOAT32 }')["n"] == [1, 300, -1]
    assert rows(path, 'features { name: "f" dtype: INT8 default_value: -1 }', True)[
        "f"
    ] == [2, BAD, -1]
    assert 'content="number"' in failure(path, 'features { name: "t" dtype: INT64 }')
    assert rows(path, 'features { name: "t" content: NUMBER }', True)["t"] == [
        7,
        BAD,
        10,
    ]
    assert f'{path}: record 2: feature "f: float64[]" is null' in failure(path)


def test_lists_take_a_declared_shape_or_are_joined(tmp_path):
    grid = [[[1, 2], [3, 4]], [[1, 2, 3], [4]], [[1, 2]]]
    path = parquet(tmp_path / "a", g=grid, w=[["ab", "c"], [], [None, "d"]])
    assert rows(path, 'features { name: "g" dtype: INT64 shape: [2, 2] }', True)[
        "g"
    ] == [grid[0], BAD, BAD]
    assert rows(path, 'features { name: "g" dtype: INT64 shape: [-1, 2] }', True)[
        "g"
    ] == [grid[0], BAD, grid[2]]
    assert rows(
        path,
        """features { name: "g" dtype: INT64 shape: -1 }
        features { name: "steps" key: "g" content: STEP_LENGTHS }
        features { name: "w" dtype: UINT8 shape: -1 }
        features { name: "sizes" key: "w" content: STRING_LENGTHS }""",
    ) == {
        "g": [[1, 2, 3, 4], [1, 2, 3, 4], [1, 2]],
        "steps": [[2, 2], [3, 1], [2]],
        "w": [b"abc", b"", b"d"],
        "sizes": [[2, 1], [], [0, 1]],
    }


@pytest.mark.parametrize("write", [pq.write_table, write_ipc])
def test_tensors_and_maps(tmp_path, write):
    values = np.arange(12, dtype=np.float32).reshape(2, 2, 3)
    hugging_face = {
        "ARROW:extension:name": "datasets.features.features.Array2DExtensionType",
        "ARROW:extension:metadata": '[[2, 3], "float32"]',
    }
    arrays = [
        pa.FixedShapeTensorArray.from_numpy_ndarray(values),
        pa.array(values.tolist()),
        pa.array([[(1, 2.5), (3, 4.5)], []], pa.map_(pa.int8(), pa.float32())),
    ]
    fields = [
        ("t", arrays[0].type),
        pa.field("h", arrays[1].type, metadata=hugging_face),
        ("m", arrays[2].type),
    ]
    write(pa.table(arrays, schema=pa.schema(fields)), tmp_path / "a")
    assert rows(tmp_path / "a") == {
        "t": values.tolist(),
        "h": values.tolist(),
        "m.key": [[1, 3], []],
        "m.value": [[2.5, 4.5], []],
    }
    # The tool has another simdjson than Arrow, which reads a tensor's shape with it.
    check_starter_spec(tmp_path, tmp_path / "a")


def test_rarer_arrow_layouts(tmp_path):
    union = pa.UnionArray.from_sparse(
        pa.array([0, 0, 0], pa.int8()), [pa.array([1, 2, 3])]
    )
    table = pa.table(
        {
            "union": union,
            "nothing": pa.nulls(3),
            "runs": pa.RunEndEncodedArray.from_arrays([2, 3], ["a", "b"]),
            "views": pa.array([[1], None, [2, 3]], pa.list_view(pa.int16())),
        }
    )
    for options in {}, {"use_legacy_format": True}:
        path = write_ipc(table, tmp_path / "a.arrow", stream=True, **options)
        assert rows(path) == {"runs": [b"a", b"a", b"b"], "views": [[1], [], [2, 3]]}
    assert "a type that a batch cannot hold" in failure(
        path, 'features { name: "union" }'
    )


@pytest.mark.parametrize("deltas", [False, True])
def test_a_stream_may_change_its_dictionaries(tmp_path, deltas):
    words = [["a"], ["a", "b"], ["c"], ["c", "d"]]
    chunks = [
        pa.DictionaryArray.from_arrays([len(known) - 1], known) for known in words
    ]
    table = pa.table(
        {
            "d": pa.chunked_array(chunks),
            "n": [0, 1, 2, 3],
            "e": pa.chunked_array(chunks[::-1]),
        }
    )
    path = write_ipc(table, tmp_path / "a", stream=True, emit_dictionary_deltas=deltas)
    assert rows(path) == {
        "d": [b"a", b"b", b"c", b"d"],
        "n": [0, 1, 2, 3],
        "e": [b"d", b"c", b"b", b"a"],
    }


@pytest.mark.parametrize("files", [2, 70])
def test_shards_must_agree_in_all_but_order_and_nulls(tmp_path, files):
    parquet(tmp_path / "00", n=[0], t=pa.nulls(1))
    for i in range(1, files):
        parquet(tmp_path / f"{i:02}", t=pa.array(["x"], pa.large_string()), n=[i])
    parquet(tmp_path / "98", other=pa.array([], pa.int8()))
    assert rows(tmp_path) == {
        "n": list(range(files)),
        "t": [b""] + [b"x"] * (files - 1),
    }

    parquet(tmp_path / "99", n=pa.array([files], pa.int32()), t=["y"])
    with pytest.raises(Exception, match='99: column "n" is int32, but is int64'):
        len(dataset(tmp_path))
    assert rows(tmp_path, 'features { name: "n" dtype: INT64 }')["n"] == list(
        range(files + 1)
    )
    parquet(tmp_path / "99", t=["y"])
    with pytest.raises(Exception, match='99: has no column "n"'):
        len(dataset(tmp_path))
    assert rows(tmp_path, 'features { name: "n" default_value: -1 }')["n"][-1] == -1


def test_a_wrong_name_is_told_the_right_ones(tmp_path):
    path = parquet(tmp_path / "a", Text=["a"], image=[{"bytes": b"", "path": ""}])
    assert 'but has "Text"' in failure(path, 'features { name: "text" }')
    assert 'one of "image.bytes", "image.path"' in failure(
        path, 'features { name: "image" }'
    )
    assert 'but only "Text", ' in failure(
        path, 'features { name: "x" default_value: 0 }'
    )


def test_a_saved_folder_is_read_in_the_order_of_its_state(tmp_path):
    for n, name in enumerate(["b.arrow", "a.arrow", "cache-1.arrow"]):
        write_ipc(pa.table({"n": [n]}), tmp_path / name, stream=True)
    (tmp_path / "dataset_info.json").write_text("{}")
    (tmp_path / "state.json").write_text(
        json.dumps({"_data_files": [{"filename": "b.arrow"}, {"filename": "a.arrow"}]})
    )
    assert rows(tmp_path) == {"n": [0, 1]}
    (tmp_path / "a.arrow").unlink()
    assert 'lists "a.arrow", which is not in its folder' in failure(tmp_path)


def test_a_failed_page_checksum_spoils_only_its_group_and_column(tmp_path):
    options = {
        "row_group_size": 2,
        "write_page_checksum": True,
        "compression": "none",
        "write_statistics": False,
    }
    path = parquet(
        tmp_path / "a", options, n=range(6), t=["a", "b", "marker", "d", "e", "f"]
    )
    path.write_bytes(path.read_bytes().replace(b"marker", b"markeR"))
    assert "record 2: row group 1 is truncated or damaged" in failure(path)
    assert "CRC" in failure(path)
    assert rows(path, masked=True)["n"] == [0, 1, BAD, BAD, 4, 5]
    kept = dataset(path).select("n").batch(6)
    assert next(iter(kept))["n"].tolist() == list(range(6))


@pytest.mark.parametrize(
    "write", [pq.write_table, write_ipc, lambda *given: write_ipc(*given, True)]
)
def test_a_truncated_file_is_refused_when_it_is_opened(tmp_path, write):
    write(pa.table({"n": range(1000)}), tmp_path / "a")
    whole = (tmp_path / "a").read_bytes()
    for size in 20, len(whole) // 2, len(whole) - 1:
        (tmp_path / "a").write_bytes(whole[:size])
        with pytest.raises(Exception, match=r"/a: its \w+ is truncated or damaged"):
            len(dataset(tmp_path / "a"))


def test_small_files_that_claim_much_memory_fail_under_a_cap(tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    def error_of(path):
        job = spec(
            path,
            stages="stages { mask_bad_records { limit: 99999999 } } "
            "stages { batch { size: 2 } }",
        )
        run = run_spec(tmp_path, job, "--threads", 1, "--steps", 1, preexec_fn=cap)
        assert run.returncode > 0, run.stderr
        return run.stderr

    # One string of 1 MB, a million times.
    bomb = pa.table(
        {
            "t": pa.DictionaryArray.from_arrays(
                np.zeros(10**6, np.int8), pa.array(["x" * 10**6], pa.large_string())
            )
        }
    )
    pq.write_table(
        bomb,
        tmp_path / "a",
        store_schema=False,
        write_statistics=False,
        dictionary_pagesize_limit=2**22,
    )
    write_ipc(bomb, tmp_path / "b", compression="zstd")
    # A buffer that claims to expand to a petabyte.
    path = write_ipc(
        pa.table({"n": np.zeros(1001, np.int64)}), tmp_path / "c", compression="zstd"
    )
    path.write_bytes(
        path.read_bytes().replace(struct.pack("<q", 8008), struct.pack("<q", 2**50))
    )
    for name in "abc":
        assert "smaller row groups" in error_of(tmp_path / name)
    path = write_ipc(pa.table({"n": np.zeros(1001, np.int8)}), tmp_path / "d")
    path.write_bytes(
        path.read_bytes().replace(struct.pack("<q", 1001), struct.pack("<q", 2**50))
    )
    assert "over the limit of 2^31" in error_of(path)
