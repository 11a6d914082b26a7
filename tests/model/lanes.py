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


def _first_row(lanes, lane, size, step):
    return (lane * size + step % lanes) // lanes


def given(lanes, lane, schedule, steps):
    """How many rows a lane gives in the first steps of an epoch."""
    total = 0
    for size, first, end in schedule.stretches(steps):
        rounds, rest = divmod(end - first, lanes)
        total += rounds * size + sum(
            _first_row(lanes, lane + 1, size, s) - _first_row(lanes, lane, size, s)
            for s in range(first, first + rest)
        )
    return total


def merge(walk, lanes, schedule, visit):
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

    def dealt(p):
        step = schedule.step_of(p)
        row, size = p - schedule.first_row(step), schedule.size(step)
        firsts = [_first_row(lanes, n, size, step) for n in range(lanes)]
        lane = max(n for n in range(lanes) if firsts[n] <= row)
        return lists[lane].at(given(lanes, lane, schedule, step) + row - firsts[lane])

    def all_last(steps):
        due = (given(lanes, n, schedule, steps) for n in range(lanes))
        return all(n <= rows.size for n, rows in zip(due, lists, strict=True))

    shortest = min(rows.size for rows in lists)
    if shortest == math.inf:
        return Rows(math.inf, dealt)
    steps = 0
    for bit in reversed(range(64)):
        steps += 2**bit if all_last(steps + 2**bit) else 0
    rests = [
        stages.skip(rows, {"count": given(lanes, n, schedule, steps)})
        for n, rows in enumerate(lists)
    ]
    return stages.concatenate([Rows(schedule.first_row(steps), dealt), *rests])
