"""Batches and checksums: what a job that runs a spec delivers."""

import bisect
import itertools
import math
import struct

import budget
import lanes
import spec
from draws import MASK64, G, mix
from history import History
from rows import Rows, Visit, listed
from schedule import Schedule
from values import Value, pad

from pipeline import BATCH_STAGES, Builder


def _varying(row):
    return [name for name, value in row.features.items() if value.variable]


def _padded(rows, options, lengths):
    """Pads a step's rows. `lengths` holds those that its bucket settles."""
    paddings = {
        p.get("feature") or _varying(rows[0])[0]: p for p in options.all("padding")
    }
    multiple = options.get("multiple", 1)
    padded = [row._replace(features=dict(row.features)) for row in rows]
    for name in _varying(rows[0]):
        padding = paddings.get(name, spec.Message([]))
        longest = max(len(row.features[name].items) for row in rows)
        length = padding.get("length") or -(-longest // multiple) * multiple
        for row in padded:
            value = row.features[name]
            filler = padding.get("value", 0)
            row.features[name] = pad(value, lengths.get(name, length), filler)
            row.features[f"{name}_length"] = Value("INT32", [len(value.items)])
    return padded


def _buckets(rows, options):
    boundaries, sizes = options.all("boundaries"), options.all("batch_sizes")
    buckets = [[] for _ in sizes]

    def name(row):
        return options.get("feature") or _varying(row)[0]

    def empty(b):
        held, buckets[b] = buckets[b], []
        to_boundary = options.get("pad_to_boundary")
        lengths = {name(held[0]): boundaries[b] - 1} if to_boundary else {}
        return sizes[b], _padded(held, options, lengths)

    for row in rows.walk():
        b = bisect.bisect_right(boundaries, len(row.features[name(row)].items))
        buckets[b].append(row)
        if len(buckets[b]) == sizes[b]:
            yield empty(b)
    if options.get("remainder") != "DROP":
        yield from (empty(b) for b in range(len(sizes)) if buckets[b])


def _by_length(rows, options):
    def length_at(p):
        row = rows.at(p)
        return len(row.features[options.get("feature") or _varying(row)[0]].items)

    for members in budget.batches(rows.size, length_at, options):
        held = [rows.at(p) for p, _ in members]
        yield len(held), held if options.get("ragged") else _padded(held, options, {})


def _steps(rows, kind, options, schedule):
    """An epoch's steps, each as (the size that replicas share, its rows)."""
    if kind == "bucket_by_sequence_length":
        return listed(_buckets(rows, options), rows.size == math.inf)
    if kind == "batch_by_length":
        return listed(_by_length(rows, options), rows.size == math.inf)

    def at(s):
        first, size = schedule.first_row(s), schedule.size(s)
        held = [rows.at(p) for p in range(first, min(first + size, rows.size))]
        return size, _padded(held, options, {}) if kind == "padded_batch" else held

    if rows.size in (0, math.inf):
        return Rows(rows.size, at)
    if options.get("remainder") == "DROP":
        return Rows(schedule.step_of(rows.size), at)
    return Rows(schedule.step_of(rows.size - 1) + 1, at)


def _feature_hash(number, data):
    whole = data + bytes(-len(data) % 8)
    words = struct.unpack(f"<{len(whole) // 8}Q", whole)
    total = sum(mix(x + (i + 1) * G) for i, x in enumerate(words))
    return mix(mix(mix(G + number) + len(data)) + total)


class Checksum:
    def __init__(self):
        self.high = self.low = 0

    def add(self, epoch, position, v):
        p = mix(mix(epoch + G) + position)
        self.high += mix(p + v)
        self.low += mix((p << 32 | p >> 32) ^ v)

    def __str__(self):
        return f"{self.high & MASK64:016x}{self.low & MASK64:016x}"


def _owner(row, size, replicas):
    shares = (size // replicas + (r < size % replicas) for r in range(replicas))
    return bisect.bisect_right(list(itertools.accumulate(shares)), row)


def run(text, epoch=0, epochs=1, start_step=0, steps=None, replicas=1, replica=None):
    """The order and content checksums, in hex. Options are those of the tool."""
    pipeline = spec.parse(text)
    kind, options, row_stages = "batch", spec.Message([]), []
    for stage in pipeline.all("stages"):
        if stage.fields[0][0] in BATCH_STAGES:
            [(kind, options)] = stage.fields
        else:
            row_stages.append(stage)
    lane_count = pipeline.get("lanes", 1)
    stride = max(options.all("batch_sizes") or [options.get("size", 1)])
    if kind == "batch_by_length":
        stride = budget.most_rows(options)

    def schedule_of(e):
        return Schedule(stride, options.all("phases"), e)

    past = pipeline.get("history", spec.Message([]))
    builder = Builder(lane_count, History(past, lane_count, schedule_of))
    root = builder.enter_lanes(builder.build(row_stages))

    def walk(visit):
        if lane_count == 1:
            return root.walk(visit)
        return lanes.merge(root.walk, lane_count, schedule_of(visit.epoch), visit)

    def delivered():
        to_skip = start_step
        for e in range(epoch, epoch + epochs):
            rows = walk(Visit(pipeline.get("seed", 0), e))
            plan = _steps(rows, kind, options, schedule_of(e))
            s, to_skip = to_skip, max(0, to_skip - plan.size)
            while s < plan.size:
                yield e, s, *plan.at(s)
                s += 1

    order, content = Checksum(), Checksum()
    for e, s, size, rows in itertools.islice(delivered(), steps):
        first = schedule_of(e).first_row(s)
        for i, row in enumerate(rows):
            if replica not in (None, _owner(i, size, replicas)):
                continue
            order.add(e, first + i, row.identity())
            for f, value in enumerate(row.features.values()):
                content.add(e, first + i, _feature_hash(f, value.to_bytes()))
    return str(order), str(content)
