"""sample_from_datasets."""

import bisect
import functools
import math
from fractions import Fraction

from draws import derive, perm
from rows import Rows, listed


def _whole(weights):
    return [
        max(1, math.floor(Fraction(w / max(weights)) * 2**46 + Fraction(1, 2)))
        for w in weights
    ]


class Segment:
    def __init__(self, stage_id, key, number, weights, left, window):
        """`weights` and `left` are those of the live inputs."""
        self._phase_key = derive(stage_id, number, 0)
        self._key, self._number, self._window = key, number, window
        self._weights = _whole(weights)
        self._leaves_of = functools.cache(self._list_window)
        self.full_size = self._largest_draw_count(left)

    def _counts(self, draws, lo=0, hi=None):
        hi = hi or len(self._weights)
        if hi - lo == 1:
            return [draws]
        mid = (lo + hi) // 2
        whole = sum(self._weights[lo:hi])
        phase = derive(self._phase_key, mid, 0) * whole >> 64
        left = (draws * sum(self._weights[lo:mid]) + phase) // whole
        return self._counts(left, lo, mid) + self._counts(draws - left, mid, hi)

    def _largest_draw_count(self, left):
        if min(left) == math.inf:
            return math.inf

        def fits(draws):
            return all(c <= n for c, n in zip(self._counts(draws), left, strict=True))

        step, draws = 1, 0
        while fits(step):
            step *= 2
        while step := step // 2:
            draws += step if fits(draws + step) else 0
        return draws

    def _list_window(self, j):
        a = j * self._window
        b = min(a + self._window, self.full_size)
        counts = zip(self._counts(a), self._counts(b), strict=True)
        leaves = [i for i, (x, y) in enumerate(counts) for _ in range(y - x)]
        order = perm(b - a, derive(self._key, self._number, j))
        return [leaves[order(i)] for i in range(b - a)]

    def leaf(self, draw):
        return self._leaves_of(draw // self._window)[draw % self._window]

    def given(self, draws):
        """How many rows each leaf has given after so many draws."""
        j, i = divmod(draws, self._window)
        drawn = self._leaves_of(j)[:i] if i else []
        return [c + drawn.count(n) for n, c in enumerate(self._counts(draws - i))]


def first_weights(options):
    return [each.get("weight", 1) for each in options.all("inputs")]


def _by_length(inputs, feature, stop, weights, ends):
    def length(i):
        return len(inputs[i].at(used[i]).features[feature].items)

    used = [0] * len(inputs)
    for shares, end in zip(weights, ends, strict=True):
        given, whole = [0] * len(inputs), _whole(shares)
        while sum(used) < end:
            weighted = [i for i, w in enumerate(shares) if w]
            live = [i for i in weighted if used[i] < inputs[i].size]
            if stop and live != weighted:
                return
            if not live:
                break
            _, i = min((Fraction(2 * given[i] + length(i), whole[i]), i) for i in live)
            yield inputs[i].at(used[i])
            given[i] += length(i)
            used[i] += 1


def _is_endless(inputs, stop, weights):
    endless = [rows.size == math.inf for rows in inputs]
    if stop:
        return all(e or not any(w) for e, *w in zip(endless, *weights, strict=True))
    return any(e and w for e, w in zip(endless, weights[-1], strict=True))


def sample_from_datasets(inputs, options, stage_id, key, lanes):
    stop = options.get("stop_on_empty_dataset", False)
    window = options.get("window", 1024)
    phases = options.all("phases")
    weights = [first_weights(options)] + [p.all("weights") for p in phases]
    ends = [-(-p.get("start", 0) // lanes) for p in phases] + [math.inf]
    if feature := options.get("weight_by_length"):
        rows = _by_length(inputs, feature, stop, weights, ends)
        return listed(rows, _is_endless(inputs, stop, weights))

    used = [0] * len(inputs)
    starts, segments = [], []
    size = phase = number = 0
    while phase < len(weights) and size < math.inf:
        left = [rows.size - n for rows, n in zip(inputs, used, strict=True)]
        live = [i for i, w in enumerate(weights[phase]) if w and (stop or left[i])]
        if live:
            live_weights = [weights[phase][i] for i in live]
            live_left = [left[i] for i in live]
            segment = Segment(stage_id, key, number, live_weights, live_left, window)
            starts.append(size)
            segments.append((segment, live, list(used)))
            draws = min(segment.full_size, ends[phase] - size)
            size += draws
            if size < math.inf:
                for i, count in zip(live, segment.given(draws), strict=True):
                    used[i] += count
        number += 1
        if not live or size == ends[phase]:
            phase += 1
        elif stop:
            break

    def at(p):
        index = bisect.bisect_right(starts, p) - 1
        segment, live, before = segments[index]
        draw = p - starts[index]
        leaf = segment.leaf(draw)
        return inputs[live[leaf]].at(before[live[leaf]] + segment.given(draw)[leaf])

    return Rows(size, at)
