"""A source whose items are read in worker processes.

A source gets no Rng, so this is a range of record numbers and a map that reads them.
The map's Rng then seeds the workers anew for each element and epoch.
"""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from . import _calls, _code, _core, _nesting, _schema
from ._errors import InvalidArgumentError
from ._schema import Feature


def default_workers() -> int:
    """This rank's share of the machine's cores."""
    ranks = os.environ.get("LOCAL_WORLD_SIZE", "")
    return max(
        1, _core.available_cores() // max(1, int(ranks) if ranks.isdigit() else 1)
    )


class ReadItem:
    """The map. `names` is None for items that keep their nesting."""

    def __init__(self, records: Any, names: Sequence[str] | None) -> None:
        self.records = records
        self._names = names

    def __call__(self, row: _code.Row, _rng: _core.Rng) -> dict[str, Any]:
        return self._named(_calls.read_item(self.records, int(row["value"])))

    def _named(self, item: object) -> dict[str, Any]:
        if self._names is None:
            return _nesting.flatten(item)
        return dict(_schema.by_name(item, self._names))

    def look_at_first_item(self) -> tuple[dict[str, Feature], _nesting.Nesting]:
        if len(self.records) == 0:
            raise InvalidArgumentError("the source is empty; give one that has items")

        def look() -> tuple[dict[str, Feature], _nesting.Nesting]:
            item = _calls.read_item(self.records, 0)
            features: dict[str, Feature] = {}
            for name, value in self._named(item).items():
                try:
                    features |= _schema.infer({name: value})
                except (TypeError, ValueError, RuntimeError) as error:
                    raise InvalidArgumentError(
                        f'"{name}" of item 0 is a {type(value).__name__} that a batch '
                        f"cannot hold ({error}); give an array, a number or a string"
                    ) from None
            return features, _nesting.Nesting.of(item)

        return _code.try_as_in_a_worker(look)


def with_declared(
    found: dict[str, Feature], declared: Mapping[str, Feature]
) -> dict[str, Feature]:
    if unknown := [name for name in declared if name not in found]:
        raise InvalidArgumentError(
            f'the items have no feature "{unknown[0]}"; use one of {list(found)}'
        )
    return {**found, **declared}
