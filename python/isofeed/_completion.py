"""Fills in what a stage could not know when it was added, because that depends on
whether a snapshot follows: the version of its code, and the outputs of a map."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from . import _code, _spec, _stage_tree, _trial, _versions
from ._stage_tree import Message, kind_and_fields, string
from ._trial import UNTRIED

if TYPE_CHECKING:
    from ._pipeline import Pipeline


def completed_stages(
    pipeline: Pipeline, before_trial: Callable[[Pipeline], object] | None = None
) -> tuple[str, ...]:
    """`before_trial` gets each dataset that holds a snapshot and is about to be run."""
    if not any("snapshot" in text or UNTRIED in text for text in pipeline._stages):
        return pipeline._stages
    stages = [_stage_tree.parse(text) for text in pipeline._stages]
    _Completion(pipeline, before_trial).complete(stages, None)
    return tuple(map(_stage_tree.to_text, stages))


class _Snapshot:
    """What the manifest of a finished snapshot says of the maps that made it."""

    def __init__(self, fields: Message) -> None:
        folder = os.path.join(string(fields, "root"), string(fields, "path"))
        try:
            with open(os.path.join(folder, "manifest.json"), "rb") as manifest:
                texts = json.load(manifest)["stages"]
            stages = [_stage_tree.parse(f"{{ {text} }}") for text in texts]
        except (OSError, ValueError, LookupError, TypeError, StopIteration):
            stages = []  # The library makes such a snapshot again, or reports it.
        self._maps = [fields for stage in stages for fields in stage.get("map", ())]

    def next_outputs(self, fields: Message) -> list[Message] | None:
        """Call it for each map in turn. None if another map had its place."""
        stored = self._maps.pop(0) if self._maps else {}
        same = all(string(stored, f) == string(fields, f) for f in ("name", "version"))
        return stored.get("outputs") if same else None


class _Completion:
    def __init__(
        self, pipeline: Pipeline, before_trial: Callable[[Pipeline], object] | None
    ) -> None:
        self._pipeline = pipeline
        self._before_trial = before_trial
        self._versions: dict[tuple[str, str], str] = {}

    def complete(self, stages: list[Message], outer: _Snapshot | None) -> None:
        """`outer` is the snapshot that follows the stage which these are input to."""
        snapshots = [outer]
        for stage in reversed(stages):
            own = stage.get("snapshot")
            snapshots.append(_Snapshot(own[0]) if own else snapshots[-1])
        for index, stage in enumerate(stages):
            snapshot = snapshots.pop()
            for inner in _stage_tree.inputs(stage):
                self.complete(inner, snapshot)
            kind, fields = kind_and_fields(stage)
            if kind == "filter" and snapshot:
                self._give_version("predicate", string(fields, "predicate"), fields)
            elif kind == "map":
                if snapshot:
                    self._give_version("map", string(fields, "name"), fields)
                stored = snapshot.next_outputs(fields) if snapshot else None
                if UNTRIED in str(fields.get("outputs")):
                    self._give_outputs(stages, index, stored)

    def _give_version(self, kind: str, name: str, fields: Message) -> None:
        code = self._pipeline._code.get((kind, name))
        given = string(fields, "version")
        # A version in a spec that was loaded may be that of other code.
        if given and not given.startswith(_versions.PREFIX):
            return
        if not isinstance(code, _code.Map | _code.Filter):
            return
        if (kind, name) not in self._versions:
            self._versions[kind, name] = _versions.version_of(code.function, kind, name)
            if isinstance(code, _code.Map):
                _trial.note_that_a_snapshot_follows(code)
        fields["version"] = [f'"{self._versions[kind, name]}"']

    def _give_outputs(
        self, stages: list[Message], index: int, stored: list[Message] | None
    ) -> None:
        fields = kind_and_fields(stages[index])[1]
        unbatch = stages[index + 1].get("unbatch") if index + 1 < len(stages) else None
        is_flat = UNTRIED in str(unbatch)
        fields["outputs"] = stored or self._try(stages[:index], fields, is_flat)
        if unbatch and is_flat:
            unbatch[0]["features"] = [output["name"][0] for output in fields["outputs"]]

    def _try(
        self, before: list[Message], fields: Message, is_flat: bool
    ) -> list[Message]:
        pipeline = self._pipeline
        code = pipeline._code["map", string(fields, "name")]
        assert isinstance(code, _code.Map)
        texts = tuple(map(_stage_tree.to_text, before))
        inputs = [string({"": [quoted]}, "") for quoted in fields.get("inputs", ())]
        key = (texts, *inputs, is_flat)
        if key not in code.tried:
            dataset = type(pipeline)(texts, pipeline._code, pipeline._settings)
            dataset = dataset.with_history("")  # It names sources that may come later.
            if self._before_trial and "snapshot" in _stage_tree.kinds(before):
                self._before_trial(dataset)
            code.tried[key] = _trial.outputs_of(code, dataset, inputs, is_flat)
        outputs = [_spec.feature(*item) for item in code.tried[key].items()]
        stage = _stage_tree.parse(_spec.stage("map", outputs=outputs))
        return kind_and_fields(stage)[1].get("outputs", [])
