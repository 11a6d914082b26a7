#!/usr/bin/env python3
"""Checks that the model gives every checksum in tests/golden/table.inc.

With --fill, it first writes the checksums of the cases that have none yet.
"""

import pathlib
import re
import sys

import job

TABLE = pathlib.Path(__file__).parent.parent / "golden" / "table.inc"


def check(case, fill):
    """Returns the case's text, and whether the model agrees with it."""
    title, *lines = case.splitlines()
    settings = dict(re.findall(r"^@(\w+) (\w+)$", case, flags=re.MULTILINE))
    stored = settings.pop("order", None), settings.pop("content", None)
    text = "\n".join(line for line in lines if not line.startswith("@"))
    computed = job.run(text, **{name: int(n) for name, n in settings.items()})
    if fill and stored == (None, None):
        return "{}\n@order {}\n@content {}\n\n".format(case.rstrip(), *computed), True
    if computed != stored:
        print(f"{title}: the model gives {computed}, the table {stored}")
    return case, computed == stored


def main():
    fill = sys.argv[1:] == ["--fill"]
    head, *cases, tail = re.split(r'^(?=== |\)")', TABLE.read_text(), flags=re.M)
    texts, agreed = zip(*(check(case, fill) for case in cases), strict=True)
    if fill:
        TABLE.write_text(head + "".join(texts) + tail)
    print(f"{sum(agreed)} of {len(cases)} cases agree")
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())
