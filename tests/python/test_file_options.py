"""The options of file sources reach the library."""

import io
import tarfile

import pytest

import isofeed
from isofeed import CsvOptions, Dataset, FileFeature


def column(data, name):
    return [batch[name][0].tolist() for batch in data]


def test_the_layout_of_csv_text():
    layout = CsvOptions(
        ";", no_header=True, skip_lines=1, no_quotes=True, decimal_comma=True
    )
    spec = " ".join(
        Dataset.from_files("t.csv", format="csv", csv=layout).to_spec().split()
    )
    assert (
        'format: CSV csv { separator: ";" no_header: true skip_lines: 1 '
        "no_quotes: true decimal_comma: true }"
    ) in spec
    with pytest.raises(TypeError, match="give a CsvOptions"):
        Dataset.from_files("t.csv", csv={"separator": ";"})


def test_text_that_spells_a_number(tmp_path):
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        member = tarfile.TarInfo("0.score")
        member.size = 3
        archive.addfile(member, io.BytesIO(b"2.5"))
    score = FileFeature("float32", content="number")
    data = Dataset.from_files(tmp_path / "a.tar", features={"score": score})
    assert column(data, "score") == [2.5]


def test_classes_and_their_order(tmp_path):
    for path in "cat/b.jpg", "cat/a/z.jpg", "dog/a.jpg":
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(path)

    def read(**options):
        data = Dataset.from_files(tmp_path, format="class_folders", **options)
        (payload,) = set(data.element_spec) - {"label"}
        names = [bytes(row).decode() for row in column(data, payload)]
        return dict(zip(names, column(data, "label"), strict=True))

    assert read(classes=["dog", "cat"]) == {
        "cat/b.jpg": 1,
        "cat/a/z.jpg": 1,
        "dog/a.jpg": 0,
    }
    assert list(read())[0] == "cat/a/z.jpg"
    assert list(read(torchvision_order=True))[0] == "cat/b.jpg"


def test_the_block_cache_and_a_folder_for_prepared_files():
    options = {
        "block_cache_bytes": 99,
        "prepared_dir": "ready",
        "cache_dir": "s3://b/c",
    }
    for data in (
        Dataset.from_files("a", **options),
        Dataset.from_tokens("a", length=2, **options),
    ):
        spec = data.to_spec()
        assert "block_cache_bytes: 99" in spec and 'prepared_dir: "ready"' in spec
        assert 'cache_dir: "s3://b/c"' in spec


def test_advice_to_set_a_format_works(tmp_path):
    (tmp_path / "a.bin").write_bytes(b"\0\1\2\3")
    options = {"header_bytes": 2, "features": {"x": FileFeature("uint8")}}
    with pytest.raises(isofeed.Error, match='format="fixed_length"'):
        list(Dataset.from_files(tmp_path / "a.bin", **options))
    data = Dataset.from_files(tmp_path / "a.bin", format="fixed_length", **options)
    assert column(data, "x") == [2, 3]
