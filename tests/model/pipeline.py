"""Turns a spec's stages into a function from a visit to its Rows."""

import collections
import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import fixtures
import lanes
import stages
import values
from draws import MASK64, Rng, derive, name_hash
from mixture import first_weights, sample_from_datasets
from pack import pack
from rows import Piece, Row, Rows
from values import Value

_PLAIN_STAGES = {
    "take": stages.take,
    "skip": stages.skip,
    "shard": stages.shard,
    "split": stages.split,
    "filter": stages.filter_,
    "unbatch": stages.unbatch,
    "pack": pack,
}
_COMBINERS = {
    "concatenate": lambda inputs, options: stages.concatenate(inputs),
    "zip": lambda inputs, options: stages.zip_(inputs),
    "interleave": stages.interleave,
    "choose_from_datasets": stages.choose_from_datasets,
}
BATCH_STAGES = ("batch", "padded_batch", "bucket_by_sequence_length", "batch_by_length")


class Node(NamedTuple):
    walk: Callable
    names: frozenset
    # Whether the number of rows can differ between visits.
    sizes_vary: bool = False
    in_lanes: bool = False


def _change_features(kind, options, row):
    features = row.features
    name = row.named(options.get("feature"))
    if kind == "cast":
        return features | {name: values.cast(features[name], options.get("dtype"))}
    if kind == "normalize":
        return features | {name: values.normalize(features[name], options)}
    if kind == "rename":
        return {options.get("name") if k == name else k: v for k, v in features.items()}
    if kind == "select":
        return {k: features[k] for k in options.all("features")}
    raise ValueError(f"the model has no stage {kind}")


def _each_row(node, change):
    def walk(visit):
        rows = node.walk(visit)

        def at(p):
            row = rows.at(p)
            return row._replace(features=change(visit, row))

        return Rows(rows.size, at)

    return node._replace(walk=walk)


class Builder:
    """Reads stages in order, and keeps the counts that names and ids need."""

    def __init__(self, lane_count=1, history=None):
        self._lanes, self._history = lane_count, history
        self._unnamed = collections.Counter()
        self._uses = collections.Counter()
        self._ranks = collections.Counter()

    def build(self, stage_list):
        node = None
        for stage in stage_list:
            [(kind, options)] = stage.fields
            node = self._stage(node, kind, options)
            node = node._replace(walk=functools.lru_cache(64)(node.walk))
        return node

    def enter_lanes(self, node):
        if self._lanes == 1 or node.in_lanes:
            return node
        return node._replace(
            walk=lambda visit: lanes.run_of(node.walk, self._lanes, visit),
            in_lanes=True,
        )

    def _rank(self, *what):
        self._ranks[what] += 1
        return self._ranks[what] - 1

    def _id(self, kind, options, names):
        if name := options.get("name"):
            return derive(name_hash(f"{kind} {name}"), 0, 0)
        total = sum(map(name_hash, names)) & MASK64
        return derive(name_hash(kind), total, self._rank(kind, total))

    def _source(self, name, size, read):
        use = self._uses[name]
        self._uses[name] += 1

        def walk(visit):
            pass_ = visit.pass_ * self._uses[name] + use & MASK64
            held = self._history.records(name, use, size, visit) if grows else size
            return Rows(held, lambda p: Row([Piece(name, p, pass_)], read(p)))

        grows = self._history is not None and self._history.has_growth()
        return Node(walk, frozenset([name]), sizes_vary=grows)

    def _range(self, name, size, start, feature):
        return self._source(
            name, size, lambda p: {feature: Value("INT64", [start + p])}
        )

    def _first_stage(self, kind, options):
        name = options.get("name")
        if kind == "range":
            if not name:
                self._unnamed[kind] += 1
                number = self._unnamed[kind]
                name = kind if number == 1 else f"{kind}_{number}"
            size, start = options.get("count", 0), options.get("start", 0)
            return self._range(name, size, start, "value")
        if kind in ("custom_source", "files"):
            size = fixtures.SOURCES[name][0]
            return self._source(name, size, lambda p: {"value": fixtures.read(name, p)})

        inputs = [self.build(each.all("stages")) for each in options.all("inputs")]
        if kind not in _COMBINERS or any(node.in_lanes for node in inputs):
            inputs = [self.enter_lanes(node) for node in inputs]
        weighted = zip(inputs, first_weights(options), strict=True)
        names = frozenset().union(*(node.names for node, w in weighted if w))
        stage_id = None if kind in _COMBINERS else self._id(kind, options, names)

        def walk(visit):
            rows = [node.walk(visit) for node in inputs]
            if kind in _COMBINERS:
                return _COMBINERS[kind](rows, options)
            return sample_from_datasets(
                rows, options, stage_id, visit.key(stage_id), self._lanes
            )

        phased = bool(options.all("phases") or options.get("weight_by_length"))
        sizes_vary = phased or any(node.sizes_vary for node in inputs)
        return Node(walk, names, sizes_vary, inputs[0].in_lanes)

    def _enumerate(self, node, options):
        start = options.get("start", 0)
        name = f"enumerate from {start}" if start else "enumerate"
        counter = self._range(name, math.inf, start, options.get("feature", "index"))
        return node._replace(
            walk=lambda visit: stages.zip_([node.walk(visit), counter.walk(visit)])
        )

    def _shuffle(self, node, options):
        stage_id = self._id("shuffle", options, node.names)

        def key(visit):
            keyed = visit._replace(epoch=0, pass_=0) if options.get("fixed") else visit
            return keyed.key(stage_id)

        def shuffled(settings):
            return node._replace(
                walk=lambda v: stages.shuffle(node.walk(v), settings, key(v))
            )

        if self._lanes == 1 or node.in_lanes:
            return shuffled(options)
        block = options.get("block", 0)
        runs = self.enter_lanes(shuffled({"block": block, "window": 1}))
        window = options.get("window") or 32 * block or 1
        return runs._replace(
            walk=lambda v: lanes.mix_windows(runs.walk(v), window, key(v))
        )

    def _plain(self, node, kind, options):
        def walk(visit):
            own = options
            if node.in_lanes and kind in ("take", "skip"):
                own = {
                    "count": lanes.share(options.get("count"), self._lanes, visit.lane)[
                        1
                    ]
                }
            if kind == "pack" and self._history:
                length = options.get("length")
                length_of = functools.partial(self._history.pack_length, length, visit)
                return pack(node.walk(visit), own, length_of)
            return _PLAIN_STAGES[kind](node.walk(visit), own)

        scans = kind in ("filter", "unbatch", "pack")
        return node._replace(walk=walk, sizes_vary=node.sizes_vary or scans)

    def _map(self, node, options):
        name = options.get("name")
        stage_id = derive(name_hash(f"map {name}"), 0, self._rank("map", name))
        output = options.get("outputs").get("name")

        def change(visit, row):
            rng = Rng(
                visit.outside_lanes()._replace(pass_=0).key(stage_id), row.identity()
            )
            return row.features | {output: fixtures.draw_everything(rng)}

        return _each_row(node, change)

    def _stage(self, node, kind, options):
        if node is None:
            return self._first_stage(kind, options)
        if kind in ("cache", "prefetch"):
            return node
        if kind in _PLAIN_STAGES:
            return self._plain(node, kind, options)
        if kind == "repeat":
            count, node = options.get("count"), self.enter_lanes(node)
            return node._replace(
                walk=lambda v: stages.repeat(node.walk, v, count, node.sizes_vary)
            )
        if kind == "enumerate":
            return self._enumerate(node, options)
        if kind == "shuffle":
            return self._shuffle(node, options)
        if kind == "map":
            return self._map(node, options)
        return _each_row(node, lambda _, row: _change_features(kind, options, row))
