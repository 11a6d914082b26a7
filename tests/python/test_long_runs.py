"""A job that is killed, changed and resumed, as a language model's is."""

import collections
import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import isofeed
from isofeed import Dataset

LENGTH = 32

# It saves after `steps`, takes a few more, and is killed unless it is the last run.
TRAINER = """
import json, os, signal, sys
import isofeed

run, replica, replicas, steps, lost = map(int, sys.argv[1:])
batches = isofeed.Dataset.load_spec("job.txtpb").iterate(
    replica=replica,
    replicas=replicas,
    threads=1 + replica,
    checksums="order_and_content",
    resume=f"checkpoint-{run - 1}" if run else None,
    record_to=f"recording-{run}-{replica}",
)
log = isofeed.ChecksumLog(f"log-{replica}", batches)
with open(f"tokens-{run}-{replica}", "w") as out:
    for batch in batches:
        log.add(batch)
        parts = [(r.source, r.pass_, r.length) for r in batch.records()]
        line = [batch.step, replica, parts, batch["tokens"].ravel().tolist()]
        print(json.dumps(line), file=out, flush=True)
        if batch.step + 1 == steps:
            is_last = replica == replicas - 1
            batches.save(f"checkpoint-{run}" if is_last else f"own-{replica}")
        if batch.step + 1 == steps + lost:
            break
if lost:
    os.kill(os.getpid(), signal.SIGKILL)
batches.close()
"""


class Corpus:
    """Sources of JSONL files, in which no token occurs twice."""

    def __init__(self):
        self.tokens = collections.defaultdict(list)
        self._next_token = 1
        self._rng = np.random.default_rng(0)

    def add_file(self, source, documents, longest):
        Path(source).mkdir(exist_ok=True)
        own = self.tokens[source]
        with open(f"{source}/{len(own):06}.jsonl", "w") as file:
            for length in self._rng.integers(1, longest, documents).tolist():
                ids = list(range(self._next_token, self._next_token + length))
                self._next_token += length
                own += ids
                print(json.dumps({"tokens": ids}), file=file)


def write_spec(phases, lanes):
    def source(name):
        feature = isofeed.FileFeature(dtype="int32", shape=(None,))
        files = Dataset.from_files(
            f"{name}/*.jsonl", name, features={"tokens": feature}
        )
        return files.shuffle().repeat()

    mixture = Dataset.sample_from_datasets(
        [source("web"), source("code")], [0.7, 0.3], weight_by_length="tokens"
    )
    data = mixture.pack(LENGTH).batch(4, phases=phases).with_seed(5)
    Path("job.txtpb").write_text(f"lanes: {lanes}\n{data.to_spec()}")


def run_replicas(run, replicas, steps, lost):
    """Returns the lines of the steps that the checkpoint covers."""
    command = [sys.executable, "-c", TRAINER]
    ranks = [
        subprocess.Popen([*command, *map(str, (run, replica, replicas, steps, lost))])
        for replica in range(replicas)
    ]
    assert {rank.wait(120) for rank in ranks} == {-signal.SIGKILL if lost else 0}
    texts = (path.read_text() for path in Path().glob(f"tokens-{run}-*"))
    lines = [json.loads(line) for text in texts for line in text.splitlines()]
    return sorted(line for line in lines if line[0] < steps)


def tokens_by_pass(lines):
    passes = collections.defaultdict(lambda: collections.defaultdict(list))
    for _, _, parts, tokens in lines:
        for source, pass_, length in parts:
            passes[source][pass_] += tokens[:length]
            tokens = tokens[length:]
    return passes


@pytest.mark.parametrize("lanes", [1, 4])
def test_a_packed_mixture_survives_kills_new_batch_sizes_and_new_files(
    tmp_path, monkeypatch, tool, lanes
):
    monkeypatch.chdir(tmp_path)
    corpus = Corpus()
    corpus.add_file("web", 200, 20)
    corpus.add_file("code", 24, 120)
    # For each source, its tokens from each pass on at which files joined.
    eras = {name: {0: list(tokens)} for name, tokens in corpus.tokens.items()}

    def note_growth(source, lines):
        eras[source][max(tokens_by_pass(lines)[source]) + 1] = list(
            corpus.tokens[source]
        )

    ramp_up = {5: 8, 10: 12}
    write_spec(ramp_up, lanes)
    lines = run_replicas(0, replicas=2, steps=15, lost=3)

    corpus.add_file("web", 70, 20)
    note_growth("web", lines)
    write_spec({**ramp_up, 15: 20}, lanes)
    lines += run_replicas(1, replicas=3, steps=33, lost=2)

    corpus.add_file("web", 30, 20)
    corpus.add_file("code", 9, 120)
    note_growth("web", lines)
    note_growth("code", lines)
    write_spec({**ramp_up, 15: 20, 36: 7}, lanes)
    lines += run_replicas(2, replicas=1, steps=150, lost=0)

    sizes = collections.Counter()
    for step, _, _, tokens in lines:
        sizes[step] += len(tokens) // LENGTH
    assert list(sizes.values()) == [4] * 5 + [8] * 5 + [12] * 5 + [20] * 21 + [7] * 114

    for source, passes in tokens_by_pass(lines).items():
        # Lanes differ in their pace, so the last few passes are not whole.
        whole = max(eras[source]) + 2
        assert len(passes) > whole
        for pass_, tokens in passes.items():
            expected = eras[source][max(p for p in eras[source] if p <= pass_)]
            if pass_ < whole:
                assert sorted(tokens) == expected, (source, pass_)
            assert len(set(tokens)) == len(tokens)

    logs = sorted(Path().glob("log-*"))
    assert tool("verify", "job.txtpb", *logs, "--steps", 150) == {"status": 0}

    # One recording, and one run from the first step, give the whole job again.
    history = isofeed.inspect_checkpoint("checkpoint-2").history
    data = Dataset.load_spec("job.txtpb")
    delivered = [token for line in lines for token in line[3]]
    assert tool("merge", *Path().glob("recording-*"), "-o", "merged") == {"status": 0}
    for again in (
        data.iterate(replay="merged", steps=150),
        data.with_history(history).iterate(steps=150),
    ):
        assert [t for b in again for t in b["tokens"].ravel().tolist()] == delivered


def test_phases_of_batch_sizes_by_step_or_by_epoch_and_step():
    data = Dataset.range(20).batch(2, phases={(1, 1): 9, 2: 5})
    assert [batch.rows for batch in data.iterate(epochs=2)] == [
        2,
        2,
        5,
        5,
        5,
        1,
        5,
        9,
        6,
    ]
    assert data.cardinality(2) == 3
    padded = Dataset.range(6).padded_batch(1, phases={1: 5})
    assert [batch.rows for batch in padded] == [1, 5]
    with pytest.raises(TypeError, match="give a dict"):
        Dataset.range(6).batch(1, phases=[(1, 5)])


def test_a_checkpoint_tells_its_sources_and_the_first_row_of_a_new_phase():
    def mixture(**options):
        inputs = [Dataset.range(100, name=name).repeat() for name in "ab"]
        return Dataset.sample_from_datasets(inputs, [3, 1], window=4, **options).batch(
            8
        )

    halves = [mixture().iterate(replica=r, replicas=2, steps=5) for r in (0, 1)]
    assert [sum(1 for _ in half) for half in halves] == [5, 5]
    state = halves[1].state_dict(halves[0].job_tally() + halves[1].job_tally())
    saved = isofeed.inspect_checkpoint(state)
    assert (saved.epoch, saved.step, saved.mixture_rows) == (0, 5, [40])
    assert saved.sources == {"a": (30, 0), "b": (10, 0)}

    resumed = mixture(phases={40: [0, 1]}).iterate(resume=state, steps=6)
    assert next(resumed).step == 5
    assert resumed.job_tally().sources["b"].records == 18


def test_a_history_goes_through_specs_and_is_checked():
    data = Dataset.range(5, name="a").repeat(2).batch(9)
    grown = data.with_history('growth { source: "a" records: 2 until_pass: 1 }')
    for same in grown, Dataset.parse_spec(grown.to_spec()):
        assert next(iter(same))["value"].tolist() == [0, 1, 0, 1, 2, 3, 4]
    with pytest.raises(isofeed.InvalidArgumentError, match="not a history"):
        data.with_history("grew")
    with pytest.raises(isofeed.InvalidArgumentError, match="whole pipeline"):
        Dataset.zip(grown, data)
