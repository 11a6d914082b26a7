"""Takes the nested items of a PyTorch dataset apart into features, and puts batches
of those features back together. A feature's name is its path, as in "1.boxes"."""

import numbers
import pickle
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ._errors import InvalidArgumentError

_LONE_VALUE = "value"
_DEEPEST = 32


def _children(item: object) -> Mapping[Any, Any] | None:
    """None for a leaf. A list of numbers is one, such as the tokens of a text."""
    if isinstance(item, Mapping):
        return item
    if isinstance(item, tuple):
        return dict(enumerate(item))
    if isinstance(item, list) and not _holds_numbers(item):
        return dict(enumerate(item))
    return None


def _holds_numbers(values: object) -> bool:
    if isinstance(values, list):
        return all(map(_holds_numbers, values))
    return isinstance(values, numbers.Number)


def _name(path: tuple[object, ...]) -> str:
    return ".".join(map(str, path)) or _LONE_VALUE


def flatten(item: object) -> dict[str, Any]:
    """The item's leaves by name. None is left out."""
    leaves: dict[str, Any] = {}

    def add(value: object, path: tuple[object, ...]) -> None:
        if len(path) > _DEEPEST:
            raise InvalidArgumentError(
                f"the item is nested deeper than the limit of {_DEEPEST}; flatten it"
            )
        if (children := _children(value)) is not None:
            for key, child in children.items():
                add(child, (*path, key))
        elif _name(path) in leaves:
            raise InvalidArgumentError(
                f'two values of the item are named "{_name(path)}"; rename one'
            )
        elif value is not None:
            leaves[_name(path)] = value

    add(item, ())
    return leaves


@dataclass(frozen=True)
class Nesting:
    """The form of an item, or of a part of one."""

    # The type of a container, or for a leaf one of str, bytes, NoneType and object.
    kind: type
    name: str
    # None for a leaf.
    children: dict[Any, "Nesting"] | None

    @classmethod
    def of(cls, item: object, path: tuple[object, ...] = ()) -> "Nesting":
        children = _children(item)
        if children is None:
            kinds = (str, bytes, type(None), object)
            return cls(next(k for k in kinds if isinstance(item, k)), _name(path), None)
        nested = {key: cls.of(child, (*path, key)) for key, child in children.items()}
        return cls(_container_type(item), _name(path), nested)

    def names(self) -> set[str]:
        if self.children is None:
            return set() if self.kind is type(None) else {self.name}
        return set().union(*(child.names() for child in self.children.values()))

    def nest(self, values: Mapping[str, Any]) -> Any:
        """Strings and bytes become lists, as PyTorch's own loader gives them."""
        if self.children is None:
            value = values.get(self.name)
            is_text = self.kind in (str, bytes) and hasattr(value, "offsets")
            return self._texts(value) if is_text else value
        children = {key: child.nest(values) for key, child in self.children.items()}
        if self.kind is dict:
            return children
        return getattr(self.kind, "_make", self.kind)(children.values())

    def _texts(self, ragged: Any) -> list[Any]:
        values = ragged.values
        data = (values.cpu().numpy() if hasattr(values, "cpu") else values).tobytes()
        ends = ragged.offsets.tolist()
        texts = [data[begin:end] for begin, end in zip(ends, ends[1:], strict=False)]
        return [text.decode() for text in texts] if self.kind is str else texts


def _container_type(item: object) -> type:
    if isinstance(item, Mapping):
        return dict
    if isinstance(item, list):
        return list
    try:
        # A named tuple's type must reach the trainer from a worker process.
        pickle.dumps(type(item))
    except (pickle.PicklingError, AttributeError):
        return tuple
    return type(item) if hasattr(item, "_make") else tuple
