"""The stages that choose and order rows. Each takes Rows and gives Rows."""

import itertools
import math

from draws import MASK64, Rng, derive, name_hash, perm
from rows import Row, Rows, count_to, listed
from values import Value, comparable

ENDLESS_COUNT = 1_000_000_000_039


def take(rows, options):
    return Rows(min(rows.size, options.get("count")), rows.at)


def skip(rows, options):
    count = options.get("count")
    return Rows(max(0, rows.size - count), lambda p: rows.at(count + p))


def shard(rows, options):
    count, index = options.get("count"), options.get("index", 0)
    size = rows.size
    if size < math.inf:
        size = len(range(index, size, count))
    return Rows(size, lambda p: rows.at(index + p * count))


def concatenate(inputs):
    def at(p):
        for rows in inputs:
            if p < rows.size:
                return rows.at(p)
            p -= rows.size
        raise IndexError(p)

    return Rows(sum(rows.size for rows in inputs), at)


def zip_(inputs):
    def at(p):
        pieces, features = [], {}
        for i, rows in enumerate(inputs):
            row = rows.at(p)
            pieces += row.pieces
            # Names reach no checksum, so any that tell features apart will do.
            for name, value in row.features.items():
                features[f"{i}.{name}" if name in features else name] = value
        return Row(pieces, features)

    return Rows(min(rows.size for rows in inputs), at)


def repeat(walk_input, visit, count, sizes_vary):
    def round_(i):
        rounds = ENDLESS_COUNT if count is None else count
        outermost = i if visit.round_ is None else visit.round_
        pass_ = visit.pass_ * rounds + i & MASK64
        return walk_input(visit._replace(pass_=pass_, round_=outermost))

    rounds = math.inf if count is None else count
    if sizes_vary and count is not None:
        return concatenate([round_(i) for i in range(count)])
    n = round_(0).size
    if rounds == 0 or n == 0:
        return listed([], endless=False)
    if n == math.inf:
        return round_(0)

    def search(p):
        for rows in map(round_, itertools.count()):
            if p < rows.size:
                return rows.at(p)
            p -= rows.size

    return Rows(
        n * rounds, search if sizes_vary else lambda p: round_(p // n).at(p % n)
    )


def shuffle(rows, options, key):
    n, block = rows.size, options.get("block", 0)
    if not block:
        return Rows(n, lambda p: rows.at(perm(n, key)(p)))
    window = options.get("window") or 32 * block
    blocks, tail = divmod(n, block)
    tail_start = block * Rng(derive(key, 0, 2), 0).below(blocks + 1)

    def at(p):
        w, i = divmod(p, window)
        q = w * window + perm(min(window, n - w * window), derive(key, w, 1))(i)
        if tail_start <= q < tail_start + tail:
            return rows.at(n - tail + q - tail_start)
        if q >= tail_start:
            q -= tail
        return rows.at(perm(blocks, key)(q // block) * block + q % block)

    return Rows(n, at)


def split(rows, options):
    n, part = rows.size, options.get("part", 0)
    sums = list(itertools.accumulate(options.all("weights"), initial=0.0))
    firsts = [min(n, math.floor(w / sums[-1] * n + 0.5)) for w in sums[:-1]] + [n]
    order = perm(n, derive(name_hash("split"), options.get("seed", 0), 0))
    first, end = firsts[part : part + 2]
    return Rows(end - first, lambda p: rows.at(order(first + p)))


def filter_(rows, options):
    def passes(row):
        value = row.features[row.named(options.get("feature"))]
        items = value.items
        lengths = options.get("min_length"), options.get("max_length")
        if lengths != (None, None):
            least, most = options.get("min_length", 0), options.get("max_length")
            return least <= len(items) <= (math.inf if most is None else most)
        x = items[0]
        bounds = [options.get("min", -math.inf), options.get("max", math.inf)]
        least, most, *allowed = (
            comparable(number, value.dtype) for number in bounds + options.all("one_of")
        )
        return least <= x <= most and x in (allowed or [x])

    kept = (row for row in rows.walk() if passes(row) != options.get("negate", False))
    return listed(kept, rows.size == math.inf)


def unbatch(rows, options):
    def elements(row):
        names = options.all("features") or list(row.features)
        for i in range(len(row.features[names[0]].items)):
            features = {
                name: Value(value.dtype, [value.items[i]]) if name in names else value
                for name, value in row.features.items()
            }
            yield Row(row.part(i, 1), features)

    return listed(
        (each for row in rows.walk() for each in elements(row)), rows.size == math.inf
    )


def interleave(inputs, options):
    def rows():
        unopened = [each.walk() for each in inputs]
        places = [None] * (options.get("cycle_length") or len(inputs))
        block = options.get("block_length", 1)
        while unopened or any(places):
            for i in range(len(places)):
                if not places[i] and unopened:
                    places[i] = unopened.pop(0)
                given = list(itertools.islice(places[i] or [], block))
                yield from given
                if len(given) < block:
                    places[i] = None

    return listed(rows(), any(each.size == math.inf for each in inputs))


def choose_from_datasets(inputs, options):
    choices = options.all("choices")
    stop = options.get("stop_on_empty_dataset", True)
    rounds = (
        options.get("repeat").get("count", math.inf) if options.get("repeat") else 1
    )

    def rows():
        walks = [each.walk() for each in inputs]
        for _ in count_to(rounds):
            given = 0
            for choice in choices:
                if row := next(walks[choice], None):
                    given += 1
                    yield row
                elif stop:
                    return
            if not given:
                return

    endless = [inputs[choice].size == math.inf for choice in choices]
    return listed(rows(), rounds == math.inf and (all if stop else any)(endless))
