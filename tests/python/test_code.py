"""Python sources and maps."""

import gc
import threading
import weakref

import numpy as np
import pytest

import isofeed
from isofeed import Dataset, Feature


def jitter(row, rng):
    return {"noise": np.float32(row["value"] + rng.normal())}


def test_a_source_of_tuples_dicts_and_text():
    items = [(np.full(2, i, np.float32), "é" * i) for i in range(3)]
    data = Dataset.from_source(items, features=["x", "text"])
    assert data.element_spec["text"] == Feature("uint8", (None,))
    (batch,) = data.batch(3)
    assert batch["x"].tolist() == [[0, 0], [1, 1], [2, 2]]
    assert [bytes(row).decode() for row in batch["text"]] == ["", "é", "éé"]

    rows = [{"ids": [1, 2]}, {"ids": []}]
    (batch,) = Dataset.from_source(rows, features={"ids": ("int16", [None])}).batch(2)
    assert (batch["ids"].values.dtype, batch["ids"].offsets.tolist()) == (
        "i2",
        [0, 2, 2],
    )


def test_draws_depend_on_the_element_and_the_epoch_only():
    data = Dataset.range(60).shuffle().map(jitter).batch(12)
    whole = [batch["noise"] for batch in data.iterate(threads=1, epochs=2)]
    assert len(np.unique(whole)) == 120
    shared = data.iterate(threads=4, replicas=5, epochs=2)
    for expected in whole:
        found = np.concatenate([batch["noise"] for batch in shared.next_all()])
        np.testing.assert_array_equal(found, expected)
    assert shared.next_all() == []


def test_a_spec_binds_sources_and_functions_by_name():
    source = Dataset.from_tensor_slices(np.arange(5), "five")
    data = source.map(jitter).batch(5)
    parsed = Dataset.parse_spec(
        data.to_spec(), sources={"five": source}, functions={"jitter": jitter}
    )
    assert next(iter(parsed))["noise"].tolist() == next(iter(data))["noise"].tolist()
    with pytest.raises(ValueError, match='no source is bound to the name "five"'):
        list(Dataset.parse_spec(data.to_spec()))


def test_lambdas_chain_and_may_keep_their_rows():
    kept = []
    data = Dataset.range(50).map(lambda row, _: row["value"] + 1)
    data = data.map(lambda row, _: kept.append(row) or row["value"] * 2)
    assert [int(batch["value"][0]) for batch in data] == list(range(2, 102, 2))
    assert {int(row["value"]) for row in kept} == set(range(1, 51))


def test_unnamed_results_replace_the_inputs():
    data = Dataset.from_tensor_slices({"x": [1], "y": [2]})
    (one,) = data.map(lambda row, _: row["y"] * 5, inputs="y")
    (both,) = data.map(lambda row, _: (row["y"], row["x"]))
    assert (dict(one), dict(both)) == ({"x": 1, "y": 10}, {"x": 2, "y": 1})
    with pytest.raises(ValueError, match="return a dict"):
        data.map(lambda row, _: row["x"])


@pytest.mark.parametrize("threads", [1, 4])
def test_an_exception_comes_at_its_own_step_with_its_traceback(threads):
    def fragile(row, _):
        return 1 // (int(row["value"]) - 17)

    batches = Dataset.range(99).map(fragile).iterate(threads=threads)
    assert [next(batches).step for _ in range(17)] == list(range(17))
    for _ in range(2):
        with pytest.raises(isofeed.Error, match=r"(?s)ZeroDivisionError.*in fragile"):
            next(batches)


def test_a_bad_record_can_be_masked():
    def check(row, _):
        if row["value"] == 2:
            raise isofeed.DataLossError("two is bad")
        return row

    data = Dataset.range(4).map(check).batch(4)
    with pytest.raises(isofeed.DataLossError, match="two is bad"):
        list(data)
    (batch,) = data.mask_bad_records(1)
    assert (batch.mask.tolist(), batch.tally.masked) == ([True, True, False, True], 1)


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ({"x": [1, 2]}, r"shape \(2,\), not \(\)"),
        ({"x": 300}, "cannot hold"),
        ({"x": 1.5}, "cannot hold"),
        (None, "cannot hold"),
        ({"y": 1}, r"give exactly \['x'\]"),
    ],
)
def test_a_result_that_does_not_fit_is_never_bent(result, message):
    data = Dataset.range(1).map(lambda *_: result, outputs={"x": Feature("uint8")})
    with pytest.raises(isofeed.Error, match=message):
        list(data)


def test_an_iterator_keeps_its_code_and_a_cycle_through_it_is_collected():
    class Trainer:
        def __init__(self):
            self.batches = iter(Dataset.range(9).repeat().map(self.double))

        def double(self, row, _):
            return row["value"] * 2

    trainer = Trainer()
    gc.collect()
    assert [int(next(trainer.batches)["value"][0]) for _ in range(900)][-1] == 16
    alive = weakref.ref(trainer)
    del trainer
    for _ in range(100_000):  # A worker may be inside the method for a moment.
        gc.collect()
        if alive() is None:
            return
    pytest.fail("the cycle was never collected")


def test_rng_is_philox():
    rng = isofeed.Rng(0)
    assert [rng.bits32(), rng.bits32()] == [0x6627E8D5, 0xE169C58D]
    assert 0 <= rng.uniform() < 1 and 5 <= rng.uniform(5, 6) < 6 and rng.below(1) == 0


def test_a_map_keeps_its_thread_local_values():
    local, threads = threading.local(), []

    def remember(row, _):
        if not hasattr(local, "opened"):
            local.opened = True
            threads.append(threading.get_native_id())
        return row

    data = Dataset.range(200).map(remember, outputs={"value": Feature("int64")})
    assert len(list(data.batch(2).iterate(threads=3))) == 100
    assert len(set(threads)) == len(threads) < 50


def test_one_function_serves_stages_with_different_features():
    def double(row, _):
        return row["value"] * 2

    (batch,) = Dataset.range(3).map(double).cast("float32").map(double).batch(3)
    assert (batch["value"].dtype, batch["value"].tolist()) == ("f4", [0, 4, 8])


class Squares:
    def __init__(self, bad=None):
        self.calls, self.bad = [], bad

    def __len__(self):
        return 64

    def __getitems__(self, indices):
        self.calls.append(indices)
        if self.bad in indices:
            raise isofeed.DataLossError("a bad square")
        return [index**2 for index in indices]


def test_getitems_reads_many_records_in_one_call():
    squares = Squares()
    (batch,) = Dataset.from_source(squares).shuffle().batch(64)
    assert batch["value"].tolist() == [at.record**2 for at in batch.records()]
    assert max(map(len, squares.calls)) > 1


def test_an_error_in_getitems_is_blamed_on_its_own_row():
    data = Dataset.from_source(Squares(bad=2)).batch(64)
    with pytest.raises(isofeed.DataLossError, match="record 2.*a bad square"):
        list(data)
    (batch,) = data.mask_bad_records(1)
    assert np.flatnonzero(~batch.mask).tolist() == [2] and batch["value"][3] == 9


def test_getitems_is_passed_over_where_it_does_not_stand_for_getitem():
    class Overriding(Squares):
        def __getitem__(self, index):
            return -index

    class Collating(Overriding):
        def __getitems__(self, indices):
            return (-np.array(indices),)

    for source in Overriding(), Collating():
        (batch,) = Dataset.from_source(source).batch(64)
        assert batch["value"].tolist() == list(range(0, -64, -1))


def test_getitems_must_give_an_item_for_each_record():
    class Short(Squares):
        def __getitems__(self, indices):
            return []

    with pytest.raises(isofeed.Error, match="a list with an item for each"):
        list(Dataset.from_source(Short(), features={"x": Feature("int64")}))
