"""Finds the outputs of a map by calling it on one row."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _code, _columns, _core, _purity, _schema, _spec, _stage_tree, _versions
from ._errors import Error, InvalidArgumentError
from ._schema import Feature

if TYPE_CHECKING:
    from ._pipeline import Pipeline

# The name of the only output of a map that has yet to be tried. The `unbatch` of a
# flat_map has it as its feature.
UNTRIED = "(the outputs of a map that is not tried yet)"

_NAME = "the trial of a map"
# With only these after a source, each row follows from one record.
_BY_RECORD = ("filter", "map", "select", "rename", "cast", "normalize", "image")
_MOST_RECORDS = 1 << 20


def outputs_of(
    code: _code.Map, before: Pipeline, inputs: Sequence[str], is_flat: bool
) -> dict[str, Feature]:
    """`before` must be complete: its own maps have their outputs."""
    try:
        row = _first_row(before, inputs, code.batched)
    except Error as error:
        raise type(error)(
            f"{error} (while reading a row to try the map on; with outputs=, "
            "none is read)"
        ) from None
    if code.workers:
        return _code.try_as_in_a_worker(lambda: _outputs_for(code, row, is_flat))
    return _outputs_for(code, row, is_flat)


def _outputs_for(code: _code.Map, row: Any, is_flat: bool) -> dict[str, Feature]:
    names = list(row)
    rng = _core.Rng(0)
    result = code.function(row, [rng] if code.batched else rng)
    if not isinstance(result, Mapping):
        count = len(result) if isinstance(result, tuple) else 1
        if count != len(names):
            raise InvalidArgumentError(
                f"the map reads {names}, and returned {count} unnamed; return a dict, "
                "or one value for each input"
            )
    infer = _columns.infer if code.batched else _schema.infer
    outputs = infer(_schema.by_name(result, names))
    return {
        name: Feature(dtype, (None, *shape[1:]) if is_flat and shape else shape)
        for name, (dtype, shape) in outputs.items()
    }


def _first_row(before: Pipeline, inputs: Sequence[str], batched: bool) -> Any:
    rows: list[Any] = []

    def keep(row: Any, rng: Any) -> object:
        rows.append(_columns.first_row(row) if batched else row)
        return [0] * len(rng) if batched else 0

    output = _spec.feature(_NAME, Feature("uint8"))
    stage = _spec.stage("map", name=_NAME, inputs=inputs, outputs=[output])
    code = {**before._code, ("map", _NAME): _code.Map(keep, batched)}
    for stages, is_whole in _places_to_look(before._stages):
        trial = type(before)((*stages, stage), code, before._settings)
        # A whole pass is shared with the real dataset, so it is the one to probe.
        probed = _purity.code_to_probe(stages, code) if is_whole else ()
        trial._build(trial._stages, [key for key in probed if key[0] == "predicate"])
        with trial.iterate(threads=1, prefetch=0) as batches:
            if any(rows for _ in batches):
                return rows[0]
    raise InvalidArgumentError("the dataset is empty")


def _places_to_look(stages: tuple[str, ...]) -> Iterator[tuple[Sequence[str], bool]]:
    """Stages that give the first row if any of those before gave none, and whether
    they are the whole dataset. A filter so need not judge every record."""
    kinds = [stage.split()[1] for stage in stages]
    if (
        "filter" in kinds
        and kinds[0] in ("files", "tokens", "range", "custom_source")
        and all(kind in _BY_RECORD for kind in kinds[1:])
        and not any("cache_file" in stage for stage in stages)
    ):
        count = 1
        while count <= _MOST_RECORDS:
            run = _spec.stage("skip", count=count - 1), _spec.stage("take", count=count)
            yield (stages[0], *run, *stages[1:]), False
            count *= 2
    yield stages, True


def can_wait(code: _code.Map, stages: Sequence[str]) -> bool:
    """Whether to try a map when the dataset is first used, and not when it is added.

    Trying it now would make a snapshot before it. And if a snapshot has followed
    this function in an earlier run, that may be ready and know its outputs.
    """
    if any(UNTRIED in stage for stage in stages):
        return True
    suspects = [_stage_tree.parse(stage) for stage in stages if "snapshot" in stage]
    if "snapshot" in _stage_tree.kinds(suspects):
        return True
    return os.path.exists(_note_of(code))


def note_that_a_snapshot_follows(code: _code.Map) -> None:
    # Without the note, the map is only called once more than it need be.
    with contextlib.suppress(OSError):
        note = _note_of(code)
        note.parent.mkdir(0o700, parents=True, exist_ok=True)
        note.touch()


def _note_of(code: _code.Map) -> Path:
    """An empty file in the library's cache folder, or the user's if that is remote."""
    folder = os.environ.get("ISOFEED_CACHE_DIR")
    if not folder or "://" in folder:
        caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        folder = os.path.join(caches, "isofeed")
    return Path(folder, f"{_versions.sketch_of(code.function)}.stored-map")
