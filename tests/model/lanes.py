"""Lanes: each lane's share, and the dealing of their rows into batches."""

import math

import stages
from draws import derive, perm
from rows import Rows


def share(count, lanes, lane):
    """Where a lane's run of `count` rows starts, and how long it is."""
    each, odd = divmod(count, lanes)
    return lane * each + min(lane, odd), each + (lane < odd)


def run_of(walk, lanes, visit):
    rows = walk(visit.outside_lanes())
    first, size = share(rows.size, lanes, visit.lane)
    return Rows(size, lambda p: rows.at(first + p))


def mix_windows(rows, window, key):
    def at(p):
        w, i = divmod(p, window)
        size = min(window, rows.size - w * window)
        return rows.at(w * window + perm(size, derive(key, w, 1))(i))

    return Rows(rows.size, at)


def merge(walk, lanes, size, visit):
    lists = [
        walk(
            visit._replace(
                seed=derive(visit.seed, lane, lanes),
                lane=lane,
                pipeline_seed=visit.seed,
            )
        )
        for lane in range(lanes)
    ]

    def first_row(lane, step):
        return (lane * size + step % lanes) // lanes

    def given(lane, steps):
        rounds, rest = divmod(steps, lanes)
        return rounds * size + sum(
            first_row(lane + 1, s) - first_row(lane, s) for s in range(rest)
        )

    def dealt(p):
        step, row = divmod(p, size)
        lane = max(n for n in range(lanes) if first_row(n, step) <= row)
        return lists[lane].at(given(lane, step) + row - first_row(lane, step))

    shortest = min(rows.size for rows in lists)
    if shortest == math.inf:
        return Rows(math.inf, dealt)
    steps = shortest // size * lanes
    while all(given(n, steps + 1) <= rows.size for n, rows in enumerate(lists)):
        steps += 1
    rests = [
        stages.skip(rows, {"count": given(n, steps)}) for n, rows in enumerate(lists)
    ]
    return stages.concatenate([Rows(steps * size, dealt), *rests])
