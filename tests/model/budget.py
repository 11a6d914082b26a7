"""batch_by_length. A member of a batch is (its place in the input, its length)."""

from rows import count_to

_HELD = 4


def most_rows(options):
    return min(options.get("max_rows", 65536), options.get("budget"))


def _fits(batch, options):
    lengths = [max(length, 1) for _, length in batch]
    multiple = options.get("multiple", 1)
    padded = -(-max(lengths) // multiple) * multiple * len(batch)
    cost = sum(lengths) if options.get("ragged") else padded
    return len(batch) <= most_rows(options) and cost <= options.get("budget")


def _even_out(held, options):
    mean = sum(map(len, held)) // len(held)
    for b in reversed(range(1, len(held))):
        while len(held[b]) < mean and sum(map(len, held[:b])) > mean * b:
            giver = next(batch for batch in reversed(held[:b]) if batch)
            if not _fits([giver[-1], *held[b]], options):
                break
            held[b].insert(0, giver.pop())


def batches(size, length_at, options):
    """Yields the members of each batch, for an input of `size` rows."""
    window, held = options.get("window", 16384), []
    for first in count_to(size, window):
        members = [(p, length_at(p)) for p in range(first, min(first + window, size))]
        for member in sorted(members, key=lambda member: -member[1]):
            if held and _fits([*held[-1], member], options):
                held[-1].append(member)
            else:
                held.append([member])
        ready, held = held[:-_HELD], held[-_HELD:]
        yield from (batch for batch in ready if batch[0][0] < first)
        yield from sorted(batch for batch in ready if batch[0][0] >= first)
    if held:
        _even_out(held, options)
    yield from held
