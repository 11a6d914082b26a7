"""The two ways to pack. A part is (document, offset, length)."""

import itertools
import math

from rows import Row, count_to, listed
from values import Value, cast, pad


def _length(document, names):
    return len(document.features[(names or list(document.features))[0]].items)


def _concatenate(documents, length_of, names):
    lengths = map(length_of, itertools.count())
    parts, room = [], next(lengths)
    for document in documents.walk():
        offset = 0
        while size := min(room, _length(document, names) - offset):
            parts.append((document, offset, size))
            offset, room = offset + size, room - size
            if room == 0:
                yield parts
                parts, room = [], next(lengths)
    if parts:
        yield parts


def _items(document, size, length, policy):
    if size <= length or policy == "SPLIT":
        return [(document, at, min(length, size - at)) for at in range(0, size, length)]
    return {"TRUNCATE": [(document, 0, length)], "DROP": []}[policy]


def _best_fit(documents, length, names, options):
    window = options.get("window", 2048)
    policy = options.get("long_documents", "REFUSE")
    for first in count_to(documents.size, window):
        items = []
        for p in range(first, min(first + window, documents.size)):
            document = documents.at(p)
            items += _items(document, _length(document, names), length, policy)
        # Each row is (room, item numbers), with the latest to get an item first.
        rows = []
        for i in sorted(range(len(items)), key=lambda i: -items[i][2]):
            size = items[i][2]
            fitting = [row for row in rows if row[0] >= size]
            room, held = min(fitting, key=lambda row: row[0], default=(length, []))
            if held:
                rows.remove((room, held))
            rows.insert(0, (room - size, [*held, i]))
        for held in sorted(sorted(held) for _, held in rows):
            yield [items[i] for i in held]


def _labels(parts, name, length, options):
    ignored = options.get("ignore_value", -100)
    shifted = [(d.features[name].items[1:] + [ignored], at, n) for d, at, n in parts]
    items = [x for whole, at, n in shifted for x in whole[at : at + n]]
    return pad(Value(options.get("dtype", "INT64"), items), length, ignored)


def _zigzag(value, parts):
    size = len(value.items) // (2 * parts)
    chunks = [value.items[i * size : (i + 1) * size] for i in range(2 * parts)]
    items = [x for i in range(parts) for x in chunks[i] + chunks[-1 - i]]
    return value._replace(items=items)


def _join(parts, length, names, options):
    features, fillers = {}, options.all("pad_values") or [0]
    labels = options.get("labels")
    names = names or list(parts[0][0].features)
    labelled = labels and (labels.get("feature") or names[0])
    for f, name in enumerate(names):
        items = [x for d, at, n in parts for x in d.features[name].items[at : at + n]]
        value = parts[0][0].features[name]._replace(items=items)
        if name == labelled:
            value = cast(value, labels.get("dtype", "INT64"))
        features[name] = pad(value, length, fillers[f % len(fillers)])
    places = [(s + 1, i) for s, (_, _, n) in enumerate(parts) for i in range(n)]
    features["segment_ids"] = pad(Value("INT32", [s for s, _ in places]), length, 0)
    features["positions"] = pad(Value("INT32", [i for _, i in places]), length, 0)
    features["token_mask"] = pad(Value("BOOL", [1] * len(places)), length, 0)
    if labels:
        features["labels"] = _labels(parts, labelled, length, labels)
    if (cut := options.get("context_parallel")) and cut.get("zigzag"):
        features = {k: _zigzag(v, cut.get("parts")) for k, v in features.items()}
    if options.get("cu_seqlens"):
        sizes = [n for _, _, n in parts] + [length - len(places)]
        features["segment_lengths"] = Value("INT32", [n for n in sizes if n], 1, True)
    return Row([piece for d, at, n in parts for piece in d.part(at, n)], features)


def pack(documents, options, length_of=None):
    """`length_of` gives each row's length by the history. The rows that it makes
    other than the stage's own length cannot be loaded."""
    length, names = options.get("length"), options.all("features")
    length_of = length_of or (lambda row: length)
    if options.get("method") == "BEST_FIT":
        plan = _best_fit(documents, length_of(0), names, options)
    else:
        plan = _concatenate(documents, length_of, names)
    rows = (_join(parts, length, names, options) for parts in plan)
    return listed(rows, documents.size == math.inf)
