"""Labels, cu_seqlens, sources, context parallelism, budgets and peers."""

import io
import wave

import numpy as np
import pytest

import isofeed
from isofeed import ContextParallel, Dataset, Feature, Labels

IGNORED = -100


def documents(lengths, name="docs", vocabulary=60000):
    rng = np.random.default_rng(len(lengths))
    items = [rng.integers(1, vocabulary, n).astype(np.uint16) for n in lengths]
    features = {"tokens": Feature("uint16", (None,))}
    return items, Dataset.from_source(items, name, features=features)


def stacked(dataset, name):
    return np.concatenate([batch[name] for batch in dataset])


@pytest.mark.parametrize("stored", [False, True])
def test_no_target_is_lost_between_rows(tmp_path, stored):
    # From a snapshot, only a part's own bytes are read.
    items, source = documents([5000, 1, 33, 64, 700, 2, 31])
    source = source.snapshot(tmp_path / "stored") if stored else source
    rows = source.pack(128, labels=True).batch(5)
    real = stacked(rows, "token_mask")
    labels = stacked(rows, "labels")
    assert labels.dtype == np.int64
    assert (stacked(rows, "tokens")[real] == np.concatenate(items)).all()
    targets = [t for item in items for t in [*item[1:].tolist(), IGNORED]]
    assert labels[real].tolist() == targets
    assert (labels[~real] == IGNORED).all() and not real.all()
    assert (stacked(rows.select("labels"), "labels") == labels).all()


def test_labels_come_from_the_named_feature():
    row = {"ids": np.int32([7, 8, 9, 10]), "targets": np.int32([-100, -100, 9, 10])}
    rows = Dataset.from_source([row]).pack(3, labels=Labels("targets", dtype="int32"))
    (batch,) = rows.batch(2)
    assert batch["ids"].tolist() == [[7, 8, 9], [10, 0, 0]]
    assert batch["labels"].tolist() == [[IGNORED, 9, 10], [IGNORED] * 3]


def test_masked_documents_and_rows_have_no_targets():
    options = {"labels": True, "cu_seqlens": True, "source_ids": True}
    first = documents([2, 3, 4], "a")[1].pack(4, pad_values=9, **options)
    second = documents([4], "b")[1].pack(4, **options)
    rows = first.concatenate(second).batch(5, pad_remainder=True)
    batches = rows.iterate(masked_records=[("a", 1), ("a", 2)])
    batch = next(batches)
    assert batches.source_names == ["a", "b"]
    assert batch.mask.tolist() == [True, False, False, True, False]
    sources = [[0, 0, -1, -1], [-1] * 4, [-1] * 4, [1] * 4, [-1] * 4]
    assert batch["source_ids"].tolist() == sources
    assert (batch["labels"] != IGNORED).sum(axis=1).tolist() == [1, 0, 0, 3, 0]
    assert batch.cu_seqlens.tolist() == [0, 2, 4, 8, 12, 16, 20]
    assert batch.max_seqlen == 4


def test_windows_in_zigzag_order(tmp_path):
    np.save(tmp_path / "t.npy", np.uint16([1, 2, 0, 4, 5, 6, 7, 8, 9]))
    (batch,) = Dataset.from_tokens(
        tmp_path / "t.npy",
        length=8,
        labels=True,
        end_of_document=0,
        cu_seqlens=True,
        context_parallel=ContextParallel(2, zigzag=True),
    )
    assert batch["tokens"].tolist() == [[[1, 2, 7, 8], [0, 4, 5, 6]]]
    assert batch["labels"].tolist() == [[[2, 0, 8, 9], [IGNORED, 5, 6, 7]]]
    assert batch["positions"].tolist() == [[[0, 1, 3, 4], [2, 0, 1, 2]]]
    assert batch.cu_seqlens.tolist() == [0, 3, 8]


def test_a_spelled_out_default_resumes():
    source = documents([9] * 20)[1]
    spec = (
        'stages {{ custom_source {{ name: "docs" }} }} '
        "stages {{ pack {{ length: 8 labels {{ {} }} }} }}"
    )
    plain, spelled, other = (
        Dataset.parse_spec(spec.format(fields), sources={"docs": source})
        for fields in ("", "ignore_value: -100 dtype: INT64", "ignore_value: -1")
    )
    assert plain.iterate().fingerprint() == spelled.iterate().fingerprint()
    assert plain.iterate().fingerprint() != other.iterate().fingerprint()


def in_lanes(dataset):
    return Dataset.parse_spec(
        f"lanes: 2 {dataset.to_spec()}", sources={"docs": documents([3, 9])[1]}
    )


def broken_lengths(row, rng):
    return {"segment_lengths": row["segment_lengths"] + 1}


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda d: d.pack(8, labels=Labels(dtype="uint16")), "use INT32 or INT64"),
        (lambda d: d.cast("float32").pack(8, labels=True), "not a list of integers"),
        (lambda d: d.rename("tokens", "labels").pack(8, labels=True), "which exists"),
        (lambda d: d.pack(6, context_parallel=ContextParallel(2, True)), "such as 8"),
        (lambda d: d.pack(6, context_parallel=ContextParallel(0)), "parts is 0"),
        (lambda d: d.pack(8, cu_seqlens=True).select("tokens"), "keep that feature"),
        (lambda d: d.pack(8, cu_seqlens=True).snapshot("s"), "cannot be stored"),
        (lambda d: d.pack(8, cu_seqlens=True).padded_batch(2), "no fixed length"),
        (lambda d: d.pack(8, cu_seqlens=True).padded_batch(2, 9), "may not be padded"),
        (
            lambda d: d.pack(8, cu_seqlens=True).map(
                broken_lengths, outputs={"segment_lengths": Feature("int32", (None,))}
            ),
            "add up to 8",
        ),
        (lambda d: d.batch_by_length(8), 'record 1 of "docs" has a length of 9'),
        (lambda d: d.batch_by_length(11, multiple=4), "above 8; raise the budget"),
        (lambda d: d.batch_by_length(0), "budget is 0"),
        (lambda d: d.batch_by_length(99, ragged=True, multiple=2), "is not padded"),
        (lambda d: d.batch_by_length(99, padded_lengths=9), "use padded_batch"),
        (lambda d: in_lanes(d.batch_by_length(99)), "does not work with lanes"),
    ],
)
def test_refusals(build, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(isofeed.InvalidArgumentError, match=message):
        list(build(documents([3, 9])[1]))


def test_what_a_batch_lacks_is_named(tmp_path):
    batch = next(iter(documents([3])[1].pack(4)))
    with pytest.raises(isofeed.FailedPreconditionError, match="cu_seqlens=True"):
        _ = batch.cu_seqlens
    np.save(tmp_path / "t.npy", np.zeros(9, np.uint16))
    windows = Dataset.from_tokens(tmp_path / "t.npy", length=4, end_of_document=70000)
    with pytest.raises(isofeed.InvalidArgumentError, match="no uint16 token"):
        list(windows)


@pytest.mark.parametrize("count", range(200, 213))
def test_a_budget_leaves_no_replica_empty(count):
    # Cut greedily, most of these counts would leave a last batch below 8 rows.
    items, source = documents([50] * count)
    batches = source.shuffle().batch_by_length(12 * 50, window=64).iterate(replicas=8)
    seen = []
    while step := batches.next_all():
        assert all(batch.rows > 0 for batch in step)
        assert sum(batch["tokens"].size for batch in step) <= 12 * 50
        seen += [record.record for batch in step for record in batch.records()]
    assert sorted(seen) == list(range(len(items)))


def test_a_budget_of_audio_seconds(tmp_path, tool):
    rate = 8000
    for number, samples in enumerate(
        np.random.default_rng(0).integers(1, 9, 60) * 1000
    ):
        with wave.open(str(tmp_path / f"{number:02}.wav"), "wb") as clip:
            clip.setparams((1, 2, rate, 0, "NONE", ""))
            clip.writeframes(bytes(2 * samples))
    clips = Dataset.from_files(tmp_path / "*.wav", format="whole_files", feature="clip")
    data = clips.select("clip").audio("clip", sample_rate=rate).shuffle()
    data = data.batch_by_length(4 * rate)
    batches = data.iterate(checksums="order_and_content")
    log = isofeed.ChecksumLog(tmp_path / "log", batches)
    seconds = []
    for batch in batches:
        seconds.append(batch["clip"].size / rate)
        log.add(batch)
    assert max(seconds) <= 4 and np.mean(seconds) > 3
    (tmp_path / "spec").write_text(data.to_spec())
    assert tool("verify", tmp_path / "spec", tmp_path / "log", "--epochs", 1) == {
        "status": 0
    }


def test_peers_get_the_same_rows_and_count_once():
    data = Dataset.range(50).shuffle().batch(10)
    ranks = [
        data.iterate(replica=rank // 2, replicas=2, peer=rank % 2, peers=2)
        for rank in range(4)
    ]
    rows = [stacked(batches, "value").tolist() for batches in ranks]
    assert rows[0] == rows[1] != rows[2] == rows[3]
    whole = data.iterate()
    list(whole)
    assert sum((it.job_tally() for it in ranks), isofeed.Tally()) == whole.tally
    with pytest.raises(isofeed.InvalidArgumentError, match="give peer"):
        data.iterate(peers=2)


def test_show_decodes_each_segment():
    words = ["<eos>", "the", "cat", "sat", "down"]
    items = [np.int32([1, 2, 0]), np.int32([3, 4, 0])]
    batch = next(iter(Dataset.from_source(items, "s").pack(8, labels=True)))
    text = batch.show(
        lambda ids: " ".join(words[i] for i in ids), features=["value", "labels"]
    )
    assert text.splitlines()[1:] == [
        "row 0: s:0[0:3] s:1[0:3]",
        "  value int64[8]:",
        '    "the cat <eos>"',
        '    "sat down <eos>"',
        "    <2 padding>",
        "  labels int64[8]:",
        '    "cat <eos>" <1 ignored>',
        '    "down <eos>" <1 ignored>',
        "    <2 padding>",
    ]
    assert '"ab" ... 1 more' in batch.show(lambda ids: "ab"[: len(ids)], values=2)
    with pytest.raises(ZeroDivisionError):
        batch.show(lambda ids: 1 / 0)


def test_show_keeps_a_tokenizers_special_tokens():
    tokenizers = pytest.importorskip("tokenizers")
    model = tokenizers.models.WordLevel({"<eos>": 0, "hello": 1}, unk_token="<eos>")
    tokenizer = tokenizers.Tokenizer(model)
    tokenizer.add_special_tokens(["<eos>"])
    batch = next(iter(Dataset.from_tensor_slices(np.int32([[1, 0]]))))
    assert '"hello <eos>"' in batch.show(tokenizer)


def test_a_picture_holds_the_images():
    pil = pytest.importorskip("PIL.Image")
    pixels = np.random.default_rng(0).integers(256, size=(3, 5, 6, 3), dtype=np.uint8)
    pixels[0, 0, 0] = 0, 255, 0
    images = Dataset.from_tensor_slices(pixels)
    scaled = images.normalize(scale=1 / 255, mean=[0.5], channels_first=True)
    for data in images, scaled:
        png = next(iter(data.batch(4, pad_remainder=True))).picture()
        drawn = np.asarray(pil.open(io.BytesIO(png)))
        for row, image in enumerate(pixels):
            top, left = 7 * (row // 2), 8 * (row % 2)
            assert (drawn[top : top + 5, left : left + 6, :3] == image).all()
        assert (drawn[7:, 8:] == 0).all()
