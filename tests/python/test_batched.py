"""Maps and sources that take many rows in one call, and passes that are shared."""

import gc
import pickle
import time
import weakref

import numpy as np
import pytest

import isofeed
from isofeed import Dataset, Feature, Ragged

NUMBER = {"value": Feature("int64")}
IDS = {"ids": Feature("int32", (None,))}


def rows_of(data, **options):
    return [
        {name: batch[name][row].tolist() for name in batch}
        for batch in data.iterate(**options)
        for row in range(batch.rows)
    ]


def documents(count=50):
    items = [
        {
            "ids": np.arange(i % 7),
            "pairs": np.full((i % 3, 2), i),
            "grid": np.eye(2) * i,
        }
        for i in range(count)
    ]
    features = {**IDS, "pairs": Feature("u2", (None, 2)), "grid": Feature("f4", (2, 2))}
    return Dataset.from_source(items, features=features)


@pytest.mark.parametrize("threads, size", [(1, 50), (3, 7), (2, 1)])
def test_each_row_has_its_own_values_and_draws(threads, size):
    def one(row, rng):
        return {"ids": row["ids"] + rng.below(99), "sum": row["pairs"].sum(1)}

    def many(rows, rngs):
        assert isinstance(rows["ids"], Ragged) and rows["grid"].shape[1:] == (2, 2)
        ids = [ids + rng.below(99) for ids, rng in zip(rows["ids"], rngs, strict=True)]
        pairs = rows["pairs"]
        return {"ids": ids, "sum": Ragged(pairs.values.sum(1), pairs.offsets)}

    data = documents().shuffle()
    outputs = {**IDS, "sum": Feature("int64", (None,))}
    expected = rows_of(data.map(one, "f", outputs=outputs).batch(50), epochs=2)
    batched = data.map(many, "f", outputs=outputs, batched=True).batch(size)
    assert rows_of(batched, epochs=2, threads=threads) == expected


def test_outputs_vary_in_length_unless_they_come_as_an_array():
    def many(rows, _):
        values = rows["value"]
        return {
            "fixed": np.stack([values, values], 1),
            "listed": [np.arange(value) for value in values],
            "text": [str(value) for value in values],
            "number": [float(value) for value in values],
        }

    data = Dataset.range(9, 12).batch(3).map(many, batched=True)
    assert data.element_spec == {
        **NUMBER,
        "fixed": Feature("int64", (2,)),
        "listed": Feature("int64", (None,)),
        "text": Feature("uint8", (None,)),
        "number": Feature("float64", ()),
    }
    assert rows_of(data)[2]["text"] == list(b"11")
    flat = Dataset.range(1, 4).flat_map(
        lambda rows, _: [np.arange(n) for n in rows["value"]], batched=True
    )
    assert [row["value"] for row in rows_of(flat)] == [0, 0, 1, 0, 1, 2]


@pytest.mark.parametrize(
    "result, outputs, message",
    [
        (lambda v: v[1:], NUMBER, "0 values for 1 rows; give a list"),
        (lambda v: 3, NUMBER, "a int for 1 rows"),
        (lambda v: v + 0.5, NUMBER, "cannot hold"),
        (lambda v: v[:, None], NUMBER, r"shape \(1,\)"),
        (lambda v: {"other": v}, NUMBER, "give exactly"),
        (lambda v: Ragged(v, np.arange(len(v) + 1) * 2), IDS, "offsets"),
    ],
)
def test_a_wrong_result_is_named(result, outputs, message):
    data = Dataset.range(9).map(
        lambda rows, _: result(rows["value"]), outputs=outputs, batched=True
    )
    with pytest.raises(isofeed.Error, match=message):
        list(data.batch(9))


def test_a_bad_row_masks_only_itself():
    def many(rows, _):
        if 13 in rows["value"]:
            raise isofeed.DataLossError("unlucky")
        return rows["value"]

    data = Dataset.range(40).map(many, batched=True).batch(40).mask_bad_records(1)
    (batch,) = data.fill_masked("value", -100)
    assert batch["value"].tolist() == [*range(13), -100, *range(14, 40)]
    assert batch.mask.sum() == 39


def test_rows_that_depend_on_one_another_get_a_warning():
    def centre(rows, _):
        return rows["value"] - rows["value"].min()

    with pytest.warns(UserWarning, match="let no row depend on another"):
        list(Dataset.range(40).map(centre, batched=True).batch(20))


class Remote:
    """Takes long for each call, however few rows that has."""

    def __init__(self):
        self.calls = []

    def __len__(self):
        return 4096

    def __getitems__(self, indices):
        self.calls.append(len(indices))
        time.sleep(0.012)
        return indices

    def __call__(self, rows, _):
        return self.__getitems__(rows["value"])


@pytest.mark.parametrize("kind", ["map", "source"])
@pytest.mark.parametrize("use", ["batches", "pass", "snapshot"])
def test_calls_get_many_rows(kind, use, tmp_path):
    code = Remote()
    if kind == "source":
        data = Dataset.from_source(code, features=NUMBER)
    else:
        data = Dataset.range(4096).map(code, outputs=NUMBER, batched=True)
    if use == "batches":
        assert len(list(data.batch(256).iterate(threads=2))) == 16
    elif use == "pass":
        data.filter_by_value(min=5).prepare(threads=1)
    else:
        data.snapshot(tmp_path / "rows").prepare(threads=1)
    assert sum(code.calls) >= 4096
    assert len(code.calls) < 100


def test_a_map_that_keeps_lengths_may_be_random_and_is_not_run_to_plan():
    calls = []

    def noise(row, rng):
        calls.append(1)
        return row["ids"] + rng.below(9)

    ids = documents().select("ids")
    packed = ids.map(noise, outputs=IDS, keeps_lengths=True).pack(8)
    assert len(packed) == len(ids.pack(8)) and not calls
    assert len(list(packed)) == len(packed) and calls
    shorter = ids.map(lambda row, _: row["ids"][1:], outputs=IDS, keeps_lengths=True)
    with pytest.raises(isofeed.Error, match="or leave out keeps_lengths="):
        list(shorter)


@pytest.mark.parametrize("kind", ["range", "arrays", "source", "files"])
def test_derived_datasets_share_a_filter_s_pass(kind, tmp_path):
    np.save(tmp_path / "a.npy", np.arange(300))
    source = {
        "range": lambda: Dataset.range(300),
        "arrays": lambda: Dataset.from_tensor_slices(np.arange(300)),
        "source": lambda: Dataset.from_source(range(300)),
        "files": lambda: Dataset.from_files(tmp_path / "a.npy"),
    }[kind]()
    judged = []

    def even(row):
        judged.append(int(row["value"]))
        return row["value"] % 2 == 0

    kept = source.map(lambda rows, _: rows, batched=True).filter(even)
    assert len(kept) == 150
    assert 300 <= len(judged) < 400  # The first few are computed twice.
    judged.clear()
    train, test = kept.split([2, 1])
    assert len(list(train.shuffle().batch(200))) == 1 and len(test) == 50
    assert len(kept.concatenate(kept).with_seed(3)) == 300
    assert not judged


def test_a_new_filter_shares_nothing_with_an_old_one():
    def small(row):
        return row["value"] < limit

    source, alive = Dataset.range(99), []
    for limit in 10, 20:
        alive.append(source.filter(small))
        assert len(alive[-1]) == limit


def test_trying_a_map_judges_only_the_first_records():
    judged = []
    data = Dataset.range(10**9).filter(lambda row: judged.append(1) or row["value"] > 9)
    assert data.map(lambda row, _: row["value"] * 0.5) and len(judged) == 15


def is_odd(row):
    return row["value"] % 2


def test_shared_passes_keep_nothing_alive_and_do_not_stop_pickling():
    class Holder:
        def keep(self, row):
            return True

    holder, array = Holder(), np.arange(99)
    holder.data = Dataset.from_tensor_slices(array).filter(holder.keep)
    assert len(holder.data.batch(1)) == 99
    gone = weakref.ref(holder), weakref.ref(array)
    del holder, array
    deadline = time.monotonic() + 10  # Another thread may drop the last reference.
    while any(ref() is not None for ref in gone) and time.monotonic() < deadline:
        gc.collect()
    assert [ref() for ref in gone] == [None, None]

    odd = Dataset.from_tensor_slices(np.arange(9)).filter(is_odd)
    assert len(odd) == len(pickle.loads(pickle.dumps(odd))) == 4
