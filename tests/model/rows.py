"""Rows, visits, and the two ways in which a stage can give its rows."""

import functools
import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

from draws import derive, mix, name_hash


class Piece(NamedTuple):
    source: str
    record: int
    pass_: int
    offset: int = 0
    length: int = 0


class Row(NamedTuple):
    pieces: list
    # Values by name, in the schema's order.
    features: dict

    def identity(self):
        h = 0
        for piece in self.pieces:
            h = mix(mix(h + name_hash(piece.source) + piece.pass_) + piece.record)
            if piece.length:
                h = mix(mix(h + piece.offset) + piece.length)
        return h

    def part(self, offset, length):
        """The pieces of a part of this row."""
        return [self.pieces[0]._replace(offset=offset, length=length), *self.pieces[1:]]

    def named(self, name):
        """A feature's name, where an empty one means the only feature."""
        return name or next(iter(self.features))


class Visit(NamedTuple):
    seed: int
    epoch: int
    pass_: int = 0
    # Inside a lane: its number, and the seed of the pipeline itself.
    lane: int = 0
    pipeline_seed: int | None = None
    # Of the outermost repeat, if there is one.
    round_: int | None = None

    def outside_lanes(self):
        seed = self.seed if self.pipeline_seed is None else self.pipeline_seed
        return Visit(seed, self.epoch, self.pass_, round_=self.round_)

    def key(self, stage_id):
        return derive(derive(self.seed, stage_id, 0), self.epoch, self.pass_)


class Rows(NamedTuple):
    """What a stage gives on one visit. An endless size is math.inf."""

    size: int | float
    at: Callable

    def walk(self):
        return map(self.at, count_to(self.size))


def count_to(size, step=1):
    return itertools.count(0, step) if size == math.inf else range(0, size, step)


def listed(rows, endless):
    """The rows of an iterator, which is read only as far as needed if endless."""
    seen = [] if endless else list(rows)

    @functools.cache
    def at(p):
        seen.extend(itertools.islice(rows, max(0, p + 1 - len(seen))))
        return seen[p]

    return Rows(math.inf if endless else len(seen), at)
