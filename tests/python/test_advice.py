"""Messages use Python's names, and following them works."""

import numpy as np
import pytest

import isofeed
from isofeed import Dataset, _errors


def test_several_replicas_need_next_all():
    batches = Dataset.range(4).batch(4).iterate(replicas=2)
    with pytest.raises(isofeed.Error, match="2 replicas; call next_all$"):
        next(batches)
    assert [batch.step for batch in batches.next_all()] == [0, 0]


def test_a_spec_needs_its_functions():
    def same(row, _):
        return row

    spec = Dataset.range(3).map(same).to_spec()
    with pytest.raises(isofeed.Error, match="; pass it in sources= or functions="):
        list(Dataset.parse_spec(spec))
    assert len(list(Dataset.parse_spec(spec, functions={"same": same}))) == 3


def test_a_log_needs_checksums(tmp_path):
    def log_one(**options):
        batches = Dataset.range(3).iterate(**options)
        log = isofeed.ChecksumLog(tmp_path / "log", batches)
        log.add(next(batches))

    with pytest.raises(isofeed.Error, match="order checksums, which is the default"):
        log_one(checksums="none")
    log_one()


def test_empty_rows_need_from_source():
    rows = np.zeros((3, 0))
    with pytest.raises(isofeed.Error, match="from_source"):
        list(Dataset.from_tensor_slices(rows))
    assert len(list(Dataset.from_source(rows, features={"x": ("f8", [None])}))) == 3


def test_a_format_that_is_not_read_needs_from_source(tmp_path):
    (tmp_path / "a.h5").write_bytes(b"\x89HDF\r\n\x1a\n" + bytes(99))
    with pytest.raises(isofeed.Error, match="from_source"):
        list(Dataset.from_files(tmp_path / "a.h5"))


def test_a_recording_with_a_gap_needs_a_new_file(tmp_path):
    data = Dataset.range(9)
    list(data.iterate(steps=2, record_to=tmp_path / "old"))
    later = data.iterate()
    for _ in range(5):
        next(later)
    state = later.state_dict()
    with pytest.raises(isofeed.Error, match="state_dict or save"):
        list(data.iterate(resume=state, record_to=tmp_path / "old"))
    assert len(list(data.iterate(resume=state, record_to=tmp_path / "new"))) == 4


@pytest.mark.parametrize(
    "quoted, arguments",
    [
        ("`format: CLASS_FOLDERS`", 'format="class_folders"'),
        ("`dtype: UINT8 shape: -1`", 'dtype="uint8", shape=[None]'),
        ("`io { block_cache_bytes: 9 }`", "block_cache_bytes=9"),
        ("`shuffle { block: 2 window: 8 }`", "shuffle(block=2, window=8)"),
        (
            '`csv { separator: ";" no_header: true }`',
            'csv=CsvOptions(separator=";", no_header=True)',
        ),
        ("`features`", "`features`"),
    ],
)
def test_a_part_of_a_spec_is_quoted_as_arguments(quoted, arguments):
    error = _errors.from_status("INVALID_ARGUMENT", f"a: b; set {quoted}".encode())
    assert str(error) == f"a: b; set {arguments}"
