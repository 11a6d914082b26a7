"""Stages that combine datasets."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from . import _code, _spec
from ._errors import InvalidArgumentError
from ._pipeline import Pipeline

if TYPE_CHECKING:
    from typing_extensions import Self


if TYPE_CHECKING:
    _class_only = classmethod
else:

    class _class_only(classmethod):  # noqa: N801
        """a.zip(b) would leave out a."""

        def __get__(self, instance: object, owner: type | None = None) -> object:
            if instance is None:
                return super().__get__(instance, owner)

            def refuse(*_: object, **__: object) -> None:
                name = self.__func__.__name__
                raise TypeError(f"call Dataset.{name}, and give it all the datasets")

            return refuse


class CombiningStages(Pipeline):
    @_class_only
    def sample_from_datasets(
        cls,
        datasets: Iterable[Pipeline],
        weights: Iterable[float] | None = None,
        *,
        stop_on_empty_dataset: bool = False,
        window: int = 1024,
        phases: Mapping[int, Sequence[float]] | None = None,
        name: str = "",
        weight_by_length: str = "",
    ) -> Self:
        """Mixes datasets by weight. Each `window` of draws holds each one's share.

        `phases` gives new weights from an element of the mixture onwards. With
        `weight_by_length`, the weights are shares of that feature's length, such as
        its tokens, and not of the rows.
        """
        datasets = _inputs(datasets)
        shares = [1] * len(datasets) if weights is None else list(map(float, weights))
        if len(shares) != len(datasets):
            raise InvalidArgumentError(
                f"there are {len(shares)} weights for {len(datasets)} datasets; "
                "give one for each"
            )
        return cls._combine(
            "sample_from_datasets",
            datasets,
            inputs=[
                {**_input(dataset), "weight": weight}
                for dataset, weight in zip(datasets, shares, strict=True)
            ],
            stop_on_empty_dataset=stop_on_empty_dataset,
            window=window,
            phases=[
                {"start": start, "weights": phase}
                for start, phase in sorted((phases or {}).items())
            ],
            name=name,
            weight_by_length=weight_by_length or None,
        )

    @_class_only
    def zip(cls, *datasets: Pipeline) -> Self:
        """Joins the features of each dataset's row i, until the shortest ends."""
        inputs = _inputs(datasets)
        return cls._combine("zip", inputs, inputs=list(map(_input, inputs)))

    def concatenate(self, *datasets: Pipeline) -> Self:
        """This dataset, and then the others."""
        inputs = _inputs((self, *datasets))
        return self._combine("concatenate", inputs, inputs=list(map(_input, inputs)))

    @_class_only
    def interleave(
        cls, datasets: Iterable[Pipeline], cycle_length: int = 0, block_length: int = 1
    ) -> Self:
        """Up to `cycle_length` datasets, or all, take turns of `block_length` rows."""
        if isinstance(datasets, Pipeline) or callable(datasets):
            raise TypeError("interleave takes a list of datasets, not a function")
        inputs = _inputs(datasets)
        return cls._combine(
            "interleave",
            inputs,
            inputs=list(map(_input, inputs)),
            cycle_length=cycle_length,
            block_length=None if block_length == 1 else block_length,
        )

    @_class_only
    def choose_from_datasets(
        cls,
        datasets: Iterable[Pipeline],
        choices: Sequence[int],
        stop_on_empty_dataset: bool = True,
        *,
        repeat: int = 1,
    ) -> Self:
        """Row i is the next of datasets[choices[i]]. `repeat=-1` never ends."""
        count = None if repeat == -1 else repeat
        inputs = _inputs(datasets)
        return cls._combine(
            "choose_from_datasets",
            inputs,
            inputs=list(map(_input, inputs)),
            choices=choices,
            repeat=None if count == 1 else {"count": count},
            stop_on_empty_dataset=None if stop_on_empty_dataset else False,
        )

    @classmethod
    def _combine(
        cls, kind: str, datasets: Sequence[Pipeline], /, **fields: object
    ) -> Self:
        settings = datasets[0]._settings if datasets else {}
        for dataset in datasets:
            if "history" in dataset._settings:
                raise InvalidArgumentError(
                    "an input has a history; set it on the whole pipeline"
                )
            for name, default in ("seed", 0), ("order_version", 1), ("lanes", 1):
                first = settings.get(name) or default
                if (own := dataset._settings.get(name) or default) != first:
                    raise InvalidArgumentError(
                        f"the inputs have the {name.rstrip('s')}s {first} and {own}; "
                        "a pipeline has one, so set it on the whole"
                    )
        code = _code.merge(*(dataset._code for dataset in datasets))
        return cls((), code, settings)._then(kind, **fields)


def _inputs(datasets: Iterable[Any]) -> list[Pipeline]:
    """As in tf.data, they may come in a tuple of their own."""
    inputs = []
    for item in [datasets] if isinstance(datasets, Pipeline) else datasets:
        for dataset in item if isinstance(item, tuple | list) else [item]:
            if not isinstance(dataset, Pipeline):
                raise TypeError(f"a {type(dataset).__name__} is not a Dataset")
            inputs.append(dataset)
    return inputs


def _input(dataset: Pipeline) -> dict[str, object]:
    return {"stages": [_spec.Text(stage) for stage in dataset._stages]}
