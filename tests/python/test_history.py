"""Checksums, checkpoints and recordings, shared with the tool."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest

import isofeed
from isofeed import Dataset, Recording

PACKAGE = Path(__file__).parents[1] / "package"
SPEC = PACKAGE / "job.txtpb"
DATA = Dataset.load_spec(SPEC)


def drain(iterator):
    while iterator.next_all():
        pass
    return iterator.tally


def pair(run):
    if isinstance(run, dict):
        return run["order_checksum"], run["content_checksum"]
    return run.order, run.content


def test_the_builder_the_spec_and_the_tool_agree(tool):
    built = runpy.run_path(str(PACKAGE / "trainer.py"))["total"]
    assert built == drain(DATA.iterate(replicas=7, checksums="order_and_content"))
    assert pair(built) == pair(tool("run", SPEC))
    assert drain(DATA.iterate_order()).order == built.order


@pytest.mark.parametrize("stop", [0, 7, 40, 80])
def test_a_state_dict_resumes_on_other_replicas(stop):
    options = {"epochs": 2, "checksums": "order_and_content"}
    first = DATA.iterate(replicas=2, **options)
    for _ in range(stop):
        first.next_all()
    state = json.loads(json.dumps(first.state_dict()))

    second = DATA.iterate(replicas=3, **options)
    second.next_all()
    second.load_state_dict(state)
    whole = drain(DATA.iterate(**options))
    assert first.tally + drain(second) == whole == second.job_tally()
    assert second.steps == 80 - stop
    assert drain(DATA.iterate(resume=state, **options)) == second.tally


def test_a_wrong_state_is_refused_and_changes_nothing():
    batches = DATA.iterate()
    next(batches)
    with pytest.raises(isofeed.FailedPreconditionError, match="seed"):
        batches.load_state_dict(DATA.iterate(seed=1).state_dict())
    for state in {}, {"checkpoint": "?"}, {"checkpoint": "AAAA"}:
        with pytest.raises(isofeed.Error, match="checkpoint"):
            batches.load_state_dict(state)
    assert next(batches).step == 1


def test_checkpoints_cross_to_the_tool_and_back(tool, tmp_path):
    rest = drain(DATA.iterate(start_step=9, checksums="order_and_content"))
    first = DATA.iterate(steps=9, checksums="order_and_content")
    drain(first)
    first.save(tmp_path / "python")
    resumed = tool("run", SPEC, "--resume", tmp_path / "python")
    assert pair(resumed) == pair(first.tally + rest)

    tool("run", SPEC, "--steps", 9, "--checkpoint", tmp_path / "tool")
    assert (
        drain(DATA.iterate(resume=tmp_path / "tool", checksums="order_and_content"))
        == rest
    )


def test_recordings_cross_to_the_tool_and_back(tool, tmp_path):
    ours = drain(
        DATA.iterate(seed=5, record_to=tmp_path / "a", checksums="order_and_content")
    )
    assert pair(tool("replay", tmp_path / "a")) == pair(ours)

    theirs = tool("record", SPEC, "-o", tmp_path / "b", "--seed", 6)
    recording = Recording(tmp_path / "b")
    assert (recording.steps, recording.complete) == (40, True)
    replay = Dataset.from_recording(recording).iterate(
        replay=recording, replicas=3, checksums="order_and_content"
    )
    assert pair(drain(replay)) == pair(theirs)
    assert recording.first_difference(recording) is None
    difference = recording.first_difference(Recording(tmp_path / "a"))
    assert (difference.epoch, difference.step) == (0, 0)
    assert f"row {difference.row}" in difference.description


def test_load_state_dict_adds_to_a_recording_and_a_log(tmp_path):
    with DATA.iterate(record_to=tmp_path / "parts") as first:
        log = isofeed.ChecksumLog(tmp_path / "log", first)
        log.add(next(first))
        state = first.state_dict()
        next(first)
        with pytest.raises(isofeed.FailedPreconditionError, match="ChecksumLog"):
            first.load_state_dict(state)
    del log
    assert first.steps == 2 and first.state_dict() != state

    # Nothing before load_state_dict may replace either file.
    second = DATA.iterate(record_to=tmp_path / "parts")
    log = isofeed.ChecksumLog(tmp_path / "log", second)
    assert (second.steps, second.fingerprint()["seed"]) == (0, 42)
    second.load_state_dict(state)
    for batch in second:
        log.add(batch)
    assert (tmp_path / "log").read_text().count("\nstep\t") == 40
    whole = drain(DATA.iterate(record_to=tmp_path / "whole"))
    assert drain(DATA.iterate(replay=tmp_path / "parts")) == whole


def test_an_exit_completes_a_recording(script, tmp_path):
    script(f"""
        import isofeed
        batches = isofeed.Dataset.range(99).iterate(record_to="{tmp_path}/r")
        next(batches)
    """)
    recording = Recording(tmp_path / "r")
    assert (recording.steps, recording.complete) == (1, True)


def test_another_loaders_order_replays(tmp_path):
    data = Dataset.from_tensor_slices(np.arange(5) * 10).batch(2)
    recording = data.record_indices(np.array([4, 0, 4]), tmp_path / "r")
    replayed = [batch["value"].tolist() for batch in data.iterate(replay=recording)]
    assert replayed == [[40, 0], [40]]


def test_steps_can_be_skipped_and_records_masked():
    data = Dataset.range(8, name="r").batch(2)
    batches = data.iterate(skipped_steps=[(0, 1, 3)], masked_records=[("r", 7)])
    assert [(b.step, b.mask.tolist()) for b in batches] == [
        (0, [True, True]),
        (3, [True, False]),
    ]
    ours, theirs = data.iterate().fingerprint(), data.iterate(seed=1).fingerprint()
    assert [part for part in ours if ours[part] != theirs[part]] == ["seed"]


@pytest.mark.parametrize("lost", [None, 3])
def test_the_tool_verifies_a_log(tool, tmp_path, lost):
    batches = DATA.iterate(checksums="order_and_content")
    log = isofeed.ChecksumLog(tmp_path / "log", batches)
    for batch in batches:
        if batch.step != lost:
            log.add(batch)
    del log
    assert tool("verify", SPEC, tmp_path / "log") == {"status": 1 if lost else 0}


@pytest.mark.parametrize(
    "error, is_complete",
    [
        (ValueError(), False),
        (SystemExit(1), False),
        (SystemExit(0), True),
        (GeneratorExit(), True),
    ],
)
def test_a_run_that_fails_leaves_an_older_recording(error, is_complete, tmp_path):
    list(DATA.iterate(steps=5, record_to=tmp_path / "old"))
    for name in "old", "new":
        with pytest.raises(type(error)), DATA.iterate(record_to=tmp_path / name) as run:
            next(run)
            raise error
    assert Recording(tmp_path / "old").steps == (1 if is_complete else 5)
    assert Recording(tmp_path / "new").complete == is_complete
