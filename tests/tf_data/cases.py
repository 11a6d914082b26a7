"""Pipelines without randomness, each as an isofeed spec and in tf.data."""

import random
from typing import NamedTuple

import numpy as np
import tensorflow as tf

Dataset = tf.data.Dataset


class Pair(NamedTuple):
    """One pipeline in both forms. Elements are dicts, named as in isofeed."""

    spec: str
    dataset: Dataset

    def then(self, kind, fields, step):
        return Pair(self.spec + stage(kind, fields), step(self.dataset))

    def take(self, count):
        return self.then("take", f"count: {count}", lambda d: d.take(count))

    def skip(self, count):
        return self.then("skip", f"count: {count}", lambda d: d.skip(count))

    def repeat(self, count=None):
        fields = "" if count is None else f"count: {count}"
        return self.then("repeat", fields, lambda d: d.repeat(count))

    def shard(self, count, index):
        fields = f"count: {count} index: {index}"
        return self.then("shard", fields, lambda d: d.shard(count, index))

    def map(self, kind, fields, function):
        return self.then(kind, fields, lambda d: d.map(function))

    def rename(self, name):
        return self.map("rename", f'name: "{name}"', lambda x: {name: x["value"]})

    def cast(self, dtype):
        fields = f"dtype: {dtype.upper()}"
        return self.map("cast", fields, lambda x: {"value": tf.cast(x["value"], dtype)})

    def filter(self, fields, test):
        return self.then(
            "filter", fields, lambda d: d.filter(lambda x: test(x["value"]))
        )

    def enumerate(self, start=0):
        def step(d):
            return d.enumerate(start).map(lambda i, x: x | {"index": i})

        return self.then("enumerate", f"start: {start}", step)

    def batch(self, size, drop=False):
        fields = f"size: {size}{remainder(drop)}"
        return self.then("batch", fields, lambda d: d.batch(size, drop))

    def ragged_batch(self, size):
        return self.then("batch", f"size: {size}", lambda d: d.ragged_batch(size))

    def padded_batch(self, size, length=None, value=0, drop=False):
        def step(d):
            shapes = {"value": [length], "value_length": []}
            return with_length(d).padded_batch(size, shapes, value, drop)

        padding = f"padding {{ length: {length or 0} value: {value} }}"
        return self.then(
            "padded_batch", f"size: {size} {padding}{remainder(drop)}", step
        )

    def buckets(self, boundaries, sizes, to_boundary=False, drop=False):
        def step(d):
            return with_length(d).bucket_by_sequence_length(
                lambda x: x["value_length"],
                boundaries,
                sizes,
                pad_to_bucket_boundary=to_boundary,
                drop_remainder=drop,
            )

        fields = f"boundaries: {boundaries} batch_sizes: {sizes}{remainder(drop)}"
        fields += " pad_to_boundary: true" * to_boundary
        return self.then("bucket_by_sequence_length", fields, step)


def stage(kind, fields):
    return f"stages {{ {kind} {{ {fields} }} }}\n"


def remainder(drop):
    return " remainder: DROP" * drop


def with_length(dataset):
    return dataset.map(lambda x: x | {"value_length": tf.shape(x["value"])[0]})


def named(dataset):
    return dataset.map(lambda x: {"value": x})


def numbers(count, start=0):
    spec = stage("range", f"count: {count} start: {start}")
    return Pair(spec, named(Dataset.range(start, start + count)))


# tf_data_test.cc has the same three sources, maps and predicate.
def source(name):
    documents = [[10 * r + i for i in range((7 * r + 3) % 11)] for r in range(24)]
    tensors = {
        "documents": tf.ragged.constant(documents, tf.int32),
        "grids": np.arange(30, dtype=np.int32).reshape(5, 3, 2),
        "reals": (np.arange(12, dtype=np.float32) - 5) * np.float32(7.3),
    }
    dataset = named(Dataset.from_tensor_slices(tensors[name]))
    return Pair(stage("custom_source", f'name: "{name}"'), dataset)


def combine(kind, inputs, fields, step):
    listing = "".join(f"inputs {{\n{each.spec}}} " for each in inputs)
    return Pair(stage(kind, listing + fields), step([each.dataset for each in inputs]))


def concatenate(a, b):
    return combine("concatenate", [a, b], "", lambda d: d[0].concatenate(d[1]))


def zip_(a, b):
    return combine("zip", [a, b], "", lambda d: Dataset.zip(*d).map(lambda x, y: x | y))


def interleave(inputs, cycle, block):
    def step(datasets):
        nested = Dataset.from_tensor_slices(datasets)
        return nested.interleave(lambda d: d, cycle, block)

    fields = f"cycle_length: {cycle} block_length: {block}"
    return combine("interleave", inputs, fields, step)


def choose(inputs, choices, rounds=1, stop=None):
    options = {} if stop is None else {"stop_on_empty_dataset": stop}

    def step(datasets):
        picks = Dataset.from_tensor_slices(np.int64(choices)).repeat(rounds)
        return Dataset.choose_from_datasets(datasets, picks, **options)

    fields = f"choices: {choices} repeat {{ {f'count: {rounds}' if rounds else ''} }}"
    fields += "".join(f" {k}: {str(v).lower()}" for k, v in options.items())
    return combine("choose_from_datasets", inputs, fields, step)


def sized(*counts):
    return [numbers(count, 100 * i) for i, count in enumerate(counts)]


def order_cases():
    ten = numbers(10)
    return {
        "Range": numbers(4, -2).batch(1),
        "RangeEmpty": numbers(0).batch(2),
        "Batch": ten.batch(4),
        "BatchExact": ten.batch(5),
        "BatchDrop": ten.batch(4, drop=True),
        "BatchLargerThanData": ten.batch(11),
        "BatchDropsEverything": ten.batch(11, drop=True),
        "Take": ten.take(7).batch(3),
        "TakeNone": ten.take(0).batch(3),
        "TakeTooMany": ten.take(99).batch(8),
        "Skip": ten.skip(3).batch(4),
        "SkipTooMany": ten.skip(99).batch(4),
        "Repeat": ten.repeat(3).batch(8),
        "RepeatNever": ten.repeat(0).batch(8),
        "RepeatEndless": numbers(3).repeat().skip(100).take(8).batch(5),
        "RepeatEmpty": numbers(0).repeat().batch(2),
        "Shard": ten.shard(3, 1).batch(2),
        "ShardPastTheEnd": ten.shard(20, 15).batch(2),
        "ShardAcrossRepeats": ten.repeat(3).shard(4, 3).batch(4),
        "Concatenate": concatenate(*sized(3, 4)).batch(5),
        "ConcatenateEmpty": concatenate(*sized(0, 4)).batch(3),
        "Zip": zip_(ten, numbers(7, 50).rename("b")).batch(4),
        "ZipEndless": zip_(ten, numbers(3).repeat().rename("b")).batch(4),
        "Enumerate": ten.skip(4).enumerate(-2).batch(4),
        "EnumerateRepeats": numbers(3).repeat(2).enumerate().repeat(2).batch(7),
        "FilterByValue": ten.filter(
            "min: 2 max: 6", lambda x: (x >= 2) & (x <= 6)
        ).batch(3),
        "FilterByPredicate": ten.repeat(2)
        .filter('predicate: "odd"', lambda x: x % 2 == 1)
        .batch(4),
        "FilterEverything": ten.filter("min: 99", lambda x: x >= 99).repeat().batch(3),
    }


def weaving_cases():
    sixes = [numbers(1, i).repeat(6) for i in range(1, 6)]
    cases = {
        "Interleave": interleave(sixes, 2, 4).batch(10),
        "InterleaveWholeBlocks": interleave(sized(4, 2, 6, 2), 2, 2).batch(8),
        "InterleaveEmpty": interleave(sized(0, 3, 0, 0, 2), 2, 1).batch(8),
        "InterleaveOneAtATime": interleave(sized(2, 3, 1), 1, 2).batch(8),
        "InterleaveEndless": interleave([numbers(2, -2).repeat(), *sized(3, 2)], 2, 2)
        .take(20)
        .batch(8),
        "Choose": choose(sized(5, 5), [0, 1, 1, 0]).batch(3),
        "ChooseStopsByDefault": choose(sized(2, 9), [1, 0, 1], None).batch(4),
        "ChoosePassesOn": choose(sized(2, 9), [1, 0, 1], None, stop=False).batch(4),
    }
    rng = random.Random(0)
    for i in range(8):
        inputs = sized(*(rng.randrange(9) for _ in range(5)))
        cycle, block = rng.randint(1, 6), rng.randint(1, 4)
        cases[f"InterleaveRandom{i}"] = interleave(inputs, cycle, block).batch(16)
        choices = rng.choices(range(3), k=5)
        cases[f"ChooseRandom{i}"] = choose(inputs[:3], choices, 3, i % 2 == 0).batch(16)
    return cases


def shape_cases():
    documents, grids = source("documents"), source("grids")

    def elements(x):
        return Dataset.from_tensor_slices(x)

    def labelled_elements(x):
        return elements(x["value"]).map(lambda value: x | {"value": value})

    count_up = 'name: "count_up" outputs { name: "value" dtype: INT64 shape: -1 }'
    counted = numbers(5).map("map", count_up, lambda x: {"value": tf.range(x["value"])})
    return {
        "BatchOfMatrices": grids.batch(2),
        "RaggedBatch": documents.take(7).ragged_batch(3),
        "FilterByLength": documents.filter(
            "min_length: 9", lambda x: tf.size(x) >= 9
        ).ragged_batch(3),
        "Unbatch": grids.then("unbatch", "", Dataset.unbatch).batch(4),
        "UnbatchVariable": documents.take(6)
        .then("unbatch", "", Dataset.unbatch)
        .batch(9),
        "FlatMap": counted.then("unbatch", "", lambda d: d.flat_map(elements)).batch(4),
        "FlatMapKeepsALabel": documents.take(4)
        .enumerate()
        .then("unbatch", 'features: "value"', lambda d: d.flat_map(labelled_elements))
        .batch(8),
        "PaddedBatch": documents.take(8).padded_batch(3),
        "PaddedBatchFixed": documents.take(5).padded_batch(2, 12, -1, drop=True),
        "PaddedBatchOfEmptyRows": documents.shard(11, 9).padded_batch(2),
        "Buckets": documents.buckets([3, 7], [4, 3, 2]),
        "BucketsDrop": documents.buckets([3, 7], [4, 5, 2], drop=True),
        "BucketsNeverFull": documents.take(9).buckets([1, 2, 8], [9, 9, 9, 9]),
        "BucketsToBoundary": documents.buckets([4, 12], [3, 5, 1], to_boundary=True),
    }


def value_cases():
    reals, five = source("reals"), numbers(5)
    square = 'name: "square" outputs { name: "square" dtype: INT64 }'
    squared = five.map("map", square, lambda x: x | {"square": x["value"] ** 2})

    def normalize(x):
        return {"value": (x["value"] * 0.1 - 0.4) * (np.float32(1) / np.float32(0.3))}

    cases = {
        "Map": squared.batch(3),
        "Select": squared.map(
            "select", 'features: "square"', lambda x: {"square": x["square"]}
        ).batch(3),
        "Normalize": reals.map(
            "normalize", "scale: 0.1 mean: 0.4 stddev: 0.3", normalize
        ).batch(6),
        "CastAfterBatch": five.batch(3).cast("float32"),
        "Cache": squared.then("cache", "", Dataset.cache).repeat(2).batch(4),
        "Prefetch": five.batch(2).then("prefetch", "depth: 2", lambda d: d.prefetch(2)),
    }
    for dtype in "bool", "int8", "int64", "float16", "bfloat16", "float64":
        cases[f"CastRealsTo{dtype.title()}"] = reals.cast(dtype).batch(12)
    for dtype in "uint8", "int8", "uint32", "bfloat16":
        wide = numbers(700, -301).shard(67, 0)
        cases[f"CastIntegersTo{dtype.title()}"] = wide.cast(dtype).batch(12)
    return cases


def all_cases():
    return order_cases() | weaving_cases() | shape_cases() | value_cases()
