"""Files that other software wrote, in the folder that ISOFEED_TEST_DATA names."""

import json
import os
import zlib
from pathlib import Path

import numpy as np
import pytest
from table_reading import check_starter_spec, dataset, failure, rows

DATA = Path(os.environ.get("ISOFEED_TEST_DATA", "ISOFEED_TEST_DATA is not set"))


def listed():
    if not (DATA / "SOURCES.tsv").exists():
        return [
            pytest.param(
                "", {}, marks=pytest.mark.skip(reason="ISOFEED_TEST_DATA is not set")
            )
        ]
    lines = [
        line.split("\t")
        for line in (DATA / "SOURCES.tsv").read_text().split("\n")[1:]
        if line
    ]
    results = [(line[0], json.loads(line[-1])) for line in lines]
    return [
        pytest.param(name, result, id=name)
        for name, result in results
        if "columns" in result and not name.startswith(("mds", "jsonl"))
    ]


def column(path, options, key, more=""):
    feature = (
        f'features {{ name: "x" key: {json.dumps(key.replace("[]", ""))} {more} }}'
    )
    return rows(path, f"{options} {feature}", masked=True)["x"]


@pytest.mark.parametrize(("name", "expected"), listed())
def test_a_public_file_gives_its_listed_result(tmp_path, name, expected):
    path = DATA / name
    options = "format: CSV" if name.startswith("csv") else ""
    assert len(dataset(path, options).batch(1)) == expected["rows"]
    check_starter_spec(tmp_path, path, *(["--format", "csv"] if options else []))
    for key, total in expected.get("sum", {}).items():
        cells = column(path, options, key, "default_value: 0")
        assert sum(sum(np.ravel(cell).tolist()) for cell in cells) == total
    for key, crc in expected.get("crc32", {}).items():
        dtype = {"float": "<f4", "double": "<f8", "halffloat": "<f2"}.get(
            expected["columns"].get(key)
        )
        cells = column(
            path, options, key, "dtype: UINT8 shape: -1" if dtype is None else ""
        )
        present = [cell for cell in cells if not isinstance(cell, str)]
        joined = (
            b"".join(present) if dtype is None else np.array(present, dtype).tobytes()
        )
        assert f"{zlib.crc32(joined):08x}" == crc
    for key, count in expected["nulls"].items():
        if expected["columns"][key].startswith(
            ("bool", "int", "uint", "float", "double", "half")
        ):
            assert (
                sum(isinstance(cell, str) for cell in column(path, options, key))
                == count
            )


@pytest.mark.skipif(not DATA.exists(), reason="ISOFEED_TEST_DATA is not set")
def test_a_saved_data_set_feeds_the_image_stage():
    folder = DATA / "save_to_disk/made_dict"
    assert f'one: "{folder}/train"' in failure(folder)
    for path in folder / "train", DATA / "parquet/made_huggingface_image.parquet":
        images = dataset(
            path,
            'features { name: "image" key: "image.bytes" }',
            'stages { image { feature: "image" '
            "operations { resize { height: 4 width: 4 } } } }",
        )
        assert next(iter(images.batch(100)))["image"].shape == (12, 4, 4, 3)
