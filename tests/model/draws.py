"""Hashes, keys, draws and the permutation, as docs/order.md defines them."""

import functools
import math

G = 0x9E3779B97F4A7C15
MASK32 = 2**32 - 1
MASK64 = 2**64 - 1
LN2 = float.fromhex("0x1.62e42fefa39efp-1")


def mix(x):
    x &= MASK64
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 & MASK64
    x = (x ^ x >> 27) * 0x94D049BB133111EB & MASK64
    return x ^ x >> 31


@functools.cache
def name_hash(text):
    h = G
    for byte in text.encode():
        h = mix(h + G + byte)
    return h


def philox(a, b, key):
    c0, c1, c2, c3 = a & MASK32, a >> 32, b & MASK32, b >> 32
    k0, k1 = key & MASK32, key >> 32
    for _ in range(10):
        p, q = 0xD2511F53 * c0, 0xCD9E8D57 * c2
        c0, c1, c2, c3 = q >> 32 ^ c1 ^ k0, q & MASK32, p >> 32 ^ c3 ^ k1, p & MASK32
        k0, k1 = k0 + 0x9E3779B9 & MASK32, k1 + 0xBB67AE85 & MASK32
    return c0, c1, c2, c3


@functools.lru_cache(4096)
def derive(key, a, b):
    words = philox(a, b, key)
    return words[0] + (words[1] << 32)


def log(x):
    m, e = math.frexp(x)
    if m < 0.75:
        m, e = 2 * m, e - 1
    t = (m - 1) / (m + 1)
    p = 0.0
    for k in range(23, 0, -2):
        p = p * (t * t) + 1 / k
    return e * LN2 + 2 * t * p


class Rng:
    def __init__(self, key, stream):
        self._words = (w for i in range(2**62) for w in philox(i, stream, key))

    def bits32(self):
        return next(self._words)

    def bits64(self):
        return self.bits32() + (self.bits32() << 32)

    def uniform(self, a=0.0, b=1.0):
        return a + (b - a) * ((self.bits64() >> 11) * 2.0**-53)

    def bernoulli(self, p):
        return self.uniform() < p

    def below(self, n):
        bits, draw = (32, self.bits32) if n < 2**32 else (64, self.bits64)
        while (m := draw() * n) % 2**bits < 2**bits % n:
            pass
        return m >> bits

    def normal(self, mean, sd):
        while True:
            u = 2 * self.uniform() - 1
            v = 2 * self.uniform() - 1
            s = u * u + v * v
            if 0 < s < 1:
                return mean + sd * (u * math.sqrt(-2 * log(s) / s))


def _round_function(x, k):
    h = (x ^ k) * 0x21F0AAAD & MASK32
    h = (h ^ h >> 15) * 0x735A2D97 & MASK32
    return h ^ h >> 15


@functools.lru_cache(1024)
def perm(n, key):
    """Perm(n, key), as a function."""
    rng = Rng(key, n)
    if n <= 256:
        table = list(range(n))
        for i in range(1, n):
            j = rng.below(i + 1)
            table[i], table[j] = table[j], table[i]
        return table.__getitem__

    k = [rng.bits32() for _ in range(12)]
    b = (n - 1).bit_length() // 2
    highs = ((n - 1) >> b) + 1

    def apply(x):
        while True:
            high, low = divmod(x, 2**b)
            for r in range(0, 12, 2):
                high = (high + (_round_function(low, k[r]) * highs >> 32)) % highs
                low = (low + _round_function(high, k[r + 1])) % 2**b
            x = high << b | low
            if x < n:
                return x

    return apply
