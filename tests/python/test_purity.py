"""The warning for code that gives different results for one row."""

import itertools
import random

import numpy as np
import pytest

from isofeed import Dataset, Feature, _purity

NUMBER = {"value": Feature("float64")}
pytestmark = pytest.mark.filterwarnings("error")


class Computed:
    def __init__(self, function):
        self.function = function

    def __len__(self):
        return 40

    def __getitem__(self, index):
        return self.function()


class ComputedTogether(Computed):
    def __getitems__(self, indices):
        return [self.function() for _ in indices]


def source(function):
    return Dataset.from_source(Computed(function), features=NUMBER)


def source_of_many(function):
    return Dataset.from_source(ComputedTogether(function), features=NUMBER)


def mapped(function):
    return Dataset.range(40).map(lambda *_: function(), outputs=NUMBER)


def filtered(function):
    return Dataset.range(40).filter(lambda _: function() < 0.5)


def values(data):
    batches = data.batch(8).iterate(threads=1, prefetch=0)
    return [value for batch in batches for value in batch["value"].tolist()]


@pytest.mark.parametrize("build", [source, source_of_many, mapped, filtered])
@pytest.mark.parametrize(
    "draw",
    [random.random, np.random.random, itertools.cycle([0, 1, 1, 0, 1]).__next__],
)
def test_impure_code_is_named_in_a_warning(build, draw):
    with pytest.warns(UserWarning, match='the (source|map|predicate) ".*different'):
        values(build(draw))


@pytest.mark.parametrize("build", [source, source_of_many, mapped])
@pytest.mark.parametrize("generator", [random, np.random])
def test_the_probe_changes_no_batch_and_no_global_generator(build, generator):
    def flip():
        return generator.random() < 0.5

    generator.seed(1)
    expected = [flip() for _ in range(40)], generator.random()
    generator.seed(1)
    with pytest.warns(UserWarning) as caught:
        assert (values(build(flip)), generator.random()) == expected
    assert len(caught) == 1


def test_the_advice_gives_no_warning():
    def in_place(row, rng):
        row["value"] += rng.uniform()
        return {"value": row["value"], "other": float("nan")}

    state = random.getstate()
    assert all(1 <= value < 2 for value in values(source(lambda: 1).map(in_place)))
    assert len(values(Dataset.range(40).split([1, 1])[0])) == 20
    assert random.getstate() == state


def test_only_a_few_of_the_rows_that_are_loaded_are_computed_twice():
    seen = []
    data = Dataset.range(99).map(lambda row, _: seen.append(int(row["value"])) or 0)
    data = data.map(lambda row, _: row)
    list(data.iterate_order())
    assert seen == [0, 0]  # Each map was tried on one row.
    seen.clear()
    list(data.iterate(start_step=50, threads=1))
    assert sorted(seen) == sorted([*range(50, 99), *range(50, 58)])


def test_a_failure_of_the_second_call_fails_no_row():
    once = {number: number for number in range(5)}
    data = Dataset.range(5).map(
        lambda row, _: once.pop(int(row["value"])), outputs=NUMBER
    )
    assert values(data) == [0, 1, 2, 3, 4]


def test_code_whose_results_are_stored_is_not_probed():
    stages = [
        r'{ custom_source { name: "caf\303\251" } }',
        '{ map { name: "before" } }',
        '{ snapshot { path: "p" } }',
        '{ filter { predicate: "cached" cache_file: "f" } }',
        '{ filter { predicate: "plain" } }',
        '{ map { name: "snapshot" } }',
    ]
    probed = {("predicate", "plain"), ("map", "snapshot")}
    others = {("source", "café"), ("map", "before"), ("predicate", "cached")}
    assert _purity.code_to_probe(stages, probed | others) == probed
