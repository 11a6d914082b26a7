"""The sources and the map that specs name. golden_test.cc has the same ones."""

import math

from draws import Rng
from values import Value

_SPECIAL = [math.nan, math.inf, -math.inf, 0.0, -0.0, 65520.0, 2.0**63, -(2.0**31)]


def _document(record, rng):
    tokens = [100 * record + i for i in range(rng.below(41))]
    return Value("INT32", tokens, variable=True)


def _pixels(record, rng):
    return Value("UINT8", [rng.below(256) for _ in range(9 * 11 * 3)], channels=3)


def _reals(record, rng):
    items = []
    for i in range(67):
        # Short fractions make ties, and wide exponents subnormals and overflow.
        fraction = rng.bits32()
        fraction >>= rng.below(32)
        exponent = rng.below(300) - 180 if i % 4 == 0 else rng.below(50) - 40
        items.append(math.ldexp(-fraction if i % 3 == 0 else fraction, exponent))
    if record == 0:
        items[: len(_SPECIAL)] = _SPECIAL
    return Value("FLOAT64", items)


def _integers(record, rng):
    return Value("UINT64", [rng.bits64() >> i % 64 for i in range(67)])


SOURCES = {
    "docs": (600, _document),
    "notes": (90, _document),
    "pixels": (12, _pixels),
    "reals": (8, _reals),
    "integers": (6, _integers),
}


def read(source, record):
    size, make = SOURCES[source]
    return make(record, Rng(size, record))


def draw_everything(rng):
    """What every map writes."""
    draws = [
        rng.bits32(),
        rng.bits64() >> 11,
        rng.uniform(),
        rng.uniform(-3.3, 7.1),
        rng.bernoulli(0.3),
        rng.below(10),
        rng.below(3 << 30),
        rng.below(1 << 32),
        rng.below(3 << 62) >> 11,
        rng.normal(0, 1),
        rng.normal(3.7, 0.1),
    ]
    return Value("FLOAT64", [float(x) for x in draws])
