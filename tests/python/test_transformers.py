"""A model learns the same from packed rows as from their documents one by one."""

import numpy as np
import pytest

from isofeed import Dataset, Feature

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

LENGTH = 48


@pytest.fixture(scope="module")
def model():
    torch.manual_seed(0)
    # Large weights make the loss depend strongly on what a token attends to.
    config = transformers.LlamaConfig(
        vocab_size=50,
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=2,
        num_attention_heads=4,
        initializer_range=0.5,
        use_cache=False,
    )
    return transformers.LlamaForCausalLM(config).eval().requires_grad_(False)


@pytest.fixture(scope="module")
def documents():
    rng = np.random.default_rng(0)
    return [rng.integers(50, size=n, dtype=np.uint16) for n in rng.integers(2, 40, 20)]


def source_of(documents):
    return Dataset.from_source(
        documents, features={"value": Feature("uint16", (None,))}
    )


def packed_loss(model, rows, **changes):
    inputs = {"position_ids": rows["positions"].long(), **changes}
    labels = rows["labels"]
    return model(
        rows["value"], labels=labels, shift_labels=labels, **inputs
    ).loss.item()


def loss_one_by_one(model, texts):
    """The mean over all targets, with the labels that the model shifts itself."""
    total = 0.0
    for text in texts:
        ids = torch.tensor(text.astype(np.int64))[None]
        total += model(ids, labels=ids).loss.item() * (len(text) - 1)
    return total / sum(len(text) - 1 for text in texts)


def test_whole_documents(model, documents):
    packed = source_of(documents).shuffle()
    packed = packed.pack(LENGTH, method="best_fit", labels=True, cu_seqlens=True)
    (batch,) = packed.batch(64)
    rows = batch.torch()
    assert not rows["token_mask"].all() and rows["segment_ids"].max() > 1
    expected = loss_one_by_one(model, documents)
    assert packed_loss(model, rows) == pytest.approx(expected, rel=1e-5)
    # The comparison can tell: attention across documents gives another loss.
    assert packed_loss(model, rows, position_ids=None) != pytest.approx(
        expected, rel=1e-3
    )

    # The same as one sequence, whose attention follows cu_seqlens alone.
    flat = {
        name: rows[name].reshape(1, -1) for name in ("value", "labels", "positions")
    }
    lengths = rows["cu_seqlens"].diff()
    assert rows["max_seqlen"] == lengths.max()
    allowed = torch.block_diag(*(torch.ones(n, n).tril() for n in lengths.tolist()))
    mask = allowed.log()[None, None]
    assert packed_loss(model, flat, attention_mask=mask) == pytest.approx(
        expected, rel=1e-5
    )


def test_documents_that_span_rows(model, documents):
    (batch,) = source_of(documents).pack(LENGTH, labels=True).batch(64)
    # A part is learned from with the token that follows it.
    parts = [
        documents[at.record][at.offset :][: at.length + 1] for at in batch.records()
    ]
    assert len(parts) > len(documents)
    assert sum(len(part) - 1 for part in parts) == sum(len(d) - 1 for d in documents)
    expected = loss_one_by_one(model, [part for part in parts if len(part) > 1])
    assert packed_loss(model, batch.torch()) == pytest.approx(expected, rel=1e-5)
