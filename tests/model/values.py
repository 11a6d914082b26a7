"""A row's features: their bytes, casts and normalisation."""

import math
import struct
from fractions import Fraction
from typing import NamedTuple

# Significant bits, and the least and greatest exponents as frexp gives them.
FLOATS = {
    "FLOAT16": (11, -13, 16),
    "BFLOAT16": (8, -125, 128),
    "FLOAT32": (24, -125, 128),
    "FLOAT64": (53, -1021, 1024),
}
INTEGERS = [f"{sign}INT{bits}" for bits in (8, 16, 32, 64) for sign in ("U", "")]
DTYPES = ["BOOL", *INTEGERS, *FLOATS]
_STRUCT_CODES = dict(zip(DTYPES, "?BbHhIiQqeffd", strict=True))


class Value(NamedTuple):
    dtype: str
    # In C order.
    items: list
    # The last extent.
    channels: int = 1
    variable: bool = False

    def to_bytes(self):
        data = struct.pack(
            f"<{len(self.items)}{_STRUCT_CODES[self.dtype]}",
            *(math.nan if x != x else x for x in self.items),
        )
        if self.dtype == "BFLOAT16":
            return b"".join(data[i + 2 : i + 4] for i in range(0, len(data), 4))
        return data


def _round(x, dtype):
    """To nearest, with ties to even."""
    if x == 0 or not math.isfinite(x):
        return float(x)
    bits, least, greatest = FLOATS[dtype]
    exponent = x.bit_length() if isinstance(x, int) else math.frexp(x)[1]
    unit = Fraction(2) ** (max(exponent, least) - bits)
    rounded = round(Fraction(abs(x)) / unit) * unit
    return math.copysign(rounded if rounded < 2**greatest else math.inf, x)


def _float32(x):
    return _round(x, "FLOAT32")


def _cast_item(x, dtype):
    if dtype == "BOOL":
        return int(x != 0)
    if dtype in FLOATS:
        return _round(x if dtype == "FLOAT64" else _float32(x), dtype)
    count = 2 ** int(dtype.removeprefix("U").removeprefix("INT"))
    least = 0 if dtype.startswith("U") else -count // 2
    if isinstance(x, int):
        return (x - least) % count + least
    return 0 if x != x else int(max(least, min(x, least + count - 1)))


def comparable(number, dtype):
    """What a filter compares values of this type with."""
    rounded = _cast_item(number, dtype) if dtype in FLOATS else number
    return rounded if math.isfinite(rounded) else number


def cast(value, dtype):
    return value._replace(
        dtype=dtype, items=[_cast_item(x, dtype) for x in value.items]
    )


def normalize(value, options):
    scale = _float32(options.get("scale", 1))
    means = [_float32(x) for x in options.all("mean") or [0]]
    gains = [_float32(1 / _float32(x)) for x in options.all("stddev") or [1]]
    items = []
    for i, x in enumerate(value.items):
        centred = _float32(_float32(_float32(x) * scale) - means[i % len(means)])
        items.append(_float32(centred * gains[i % len(gains)]))
    if options.get("channels_first"):
        items = [x for c in range(value.channels) for x in items[c :: value.channels]]
    return cast(value._replace(items=items), options.get("dtype", "FLOAT32"))


def pad(value, length, filler):
    fillers = [_cast_item(filler, value.dtype)] * (length - len(value.items))
    return Value(value.dtype, value.items + fillers)
