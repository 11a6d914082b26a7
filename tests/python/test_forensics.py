"""Questions about records, logs and recordings, and what describes a dataset."""

import subprocess
import sys

import pytest

import isofeed
from isofeed import Dataset

DATA = Dataset.range(20, name="n").shuffle().batch(4).with_seed(3)


def test_verify_names_a_skipped_step(tmp_path):
    def log(skipped):
        batches = DATA.iterate()
        log = isofeed.ChecksumLog(tmp_path / "0.log", batches)
        for batch in batches:
            if batch.step != skipped:
                log.add(batch)
        return tmp_path / "0.log"

    verdict = DATA.verify(log(skipped=None), epochs=1)
    assert verdict and verdict.steps == 5 and verdict.tally.elements == 20
    verdict = DATA.verify(log(skipped=2))
    assert not verdict
    assert (verdict.fault.cause, verdict.fault.step) == ("skipped_step", 2)
    assert verdict.end == (0, 2)


def test_inspect_takes_the_layout_of_a_csv_file(tmp_path):
    (tmp_path / "t.csv").write_text("Prices\nid;price\n1;1,5\n2;2,5\n")
    layout = isofeed.CsvOptions(separator=";", skip_lines=1, decimal_comma=True)
    info = isofeed.inspect(tmp_path / "t.csv", format="csv", csv=layout)
    assert (info.records, info.features["price"].dtype) == (2, "float64")


def test_replicas_recordings_merge_into_one(tmp_path):
    parts = [tmp_path / f"{replica}.rec" for replica in range(2)]
    for replica, path in enumerate(parts):
        list(DATA.iterate(replica=replica, replicas=2, record_to=path))
    merged = isofeed.Recording.merge(parts, tmp_path / "all.rec")
    replayed = DATA.with_seed(0).iterate(replay=merged)
    assert [b["value"].tolist() for b in replayed] == [
        b["value"].tolist() for b in DATA
    ]


def test_locate_finds_where_a_record_is_delivered():
    sightings = DATA.locate(7, epochs=2)
    assert [sighting.epoch for sighting in sightings] == [0, 1]
    for epoch, step, _, row, _ in sightings:
        assert next(DATA.iterate(first_epoch=epoch, start_step=step))["value"][row] == 7


def test_class_folders_give_their_names_and_files(tmp_path):
    for name in "ant/a", "ant/b", "bee/c":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / f"{name}.jpg").write_bytes(b"unread")
    data = Dataset.from_files(tmp_path)
    assert data.class_names == ["ant", "bee"]
    assert data.file_of(2).path == str(tmp_path / "bee/c.jpg")
    with pytest.raises(isofeed.InvalidArgumentError, match="3"):
        data.file_of(3)
    info = isofeed.inspect(tmp_path)
    assert (info.records, info.classes) == (3, ["ant", "bee"])
    assert info.features == data.element_spec


def test_a_dataset_shows_its_size_and_an_iterator_its_total_and_times():
    assert repr(DATA).endswith("range > shuffle > batch: 5 steps of value: int64[]>")
    batches = DATA.cast("float32").iterate(epochs=2, time_stages=True)
    next(batches)
    assert batches.steps_left == 9
    assert {"order", 'range "n"', "batch"} <= batches.stage_times.keys()


def test_the_package_has_the_tool(tmp_path, tool):
    spec = tmp_path / "job.txtpb"
    spec.write_text(DATA.to_spec())
    expected = tool("run", spec, "--time-stages")
    assert "order" in expected["stage_seconds"]
    command = [sys.executable, "-m", "isofeed", "run", spec]
    assert expected["order_checksum"] in subprocess.check_output(command, text=True)
