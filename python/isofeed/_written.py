"""Finds the variables that a function itself changes, such as counters and caches.

A map must give the same results whatever these hold, so they are no part of its
version. Nothing here runs any of the user's code.
"""

import collections
import contextlib
import functools
import inspect
from collections.abc import Callable, Mapping
from types import FunctionType, MethodType, ModuleType
from typing import Any

from . import _bytecode
from ._bytecode import ANY_KEY, Reference, Step

MISSING = object()

_CONTAINERS = (list, set, dict, bytearray, collections.deque)
_CHANGING_METHODS = (
    *("append", "appendleft", "extend", "insert", "add", "update", "setdefault"),
    *("pop", "popleft", "popitem", "remove", "discard", "clear"),
)
# A list or a dict that is larger than this holds data, and not functions to call.
_MOST_CALLABLES = 100


def closure_of(function: FunctionType) -> dict[str, Any]:
    """Its cells, by the names of their variables."""
    names = function.__code__.co_freevars
    return dict(zip(names, function.__closure__ or (), strict=True))


def content_of(cell: Any) -> object:
    try:
        return cell.cell_contents
    except ValueError:
        return MISSING


class Written:
    """What is changed by a call of `root`, or by the user's code that it calls."""

    def __init__(self, root: object, is_users: Callable[[object], bool]) -> None:
        self._is_users = is_users
        # By the id of an object, and its attribute or key. ANY_KEY is the whole.
        self._places: set[tuple[int, object]] = set()
        self._visited: set[tuple[int, ...]] = set()
        self._visit(root)

    def includes(self, owner: object, key: object = ANY_KEY) -> bool:
        return (id(owner), key) in self._places

    def _visit(self, value: Any, /, *first: object, **named: object) -> None:
        """`first` and `named` are the arguments that it is known to be called with."""
        visit = (id(value), *map(id, first), *map(id, named.values()))
        if visit in self._visited:
            return
        self._visited.add(visit)
        if isinstance(value, functools.partial):
            self._visit(value.func, *value.args, *first, **{**value.keywords, **named})
        elif isinstance(value, MethodType):
            self._visit(value.__func__, value.__self__, *first, **named)
        elif isinstance(value, FunctionType) and self._is_users(value):
            arguments = _arguments(value, first, named)
            for reference in _bytecode.references(value.__code__):
                self._follow(value, arguments, reference)
        elif isinstance(value, list | tuple | dict):
            if len(value) <= _MOST_CALLABLES:
                for item in value.values() if isinstance(value, dict) else value:
                    self._visit(item)
        elif callable(value) and not isinstance(value, type):
            if self._is_users(type(value)):
                method = inspect.getattr_static(type(value), "__call__")
                self._visit(method, value, *first, **named)
            elif inner := inspect.getattr_static(value, "__wrapped__", None):
                self._visit(inner, *first, **named)

    def _follow(
        self, function: FunctionType, arguments: Mapping[str, object], use: Reference
    ) -> None:
        owner: object = None
        key: object = use.name
        if use.scope == "global":
            owner = function.__globals__
            value = function.__globals__.get(use.name, MISSING)
        elif use.scope == "closure" and use.name in closure_of(function):
            owner = closure_of(function)[use.name]
            value = content_of(owner)
        else:
            value = arguments.get(use.name, MISSING)
        for step in use.steps:
            if value is MISSING:
                break
            owner, key = value, step.key
            if step.is_attribute and isinstance(owner, _CONTAINERS):
                if key in _CHANGING_METHODS:
                    self._places.add((id(owner), ANY_KEY))
                    return
            elif isinstance(owner, collections.defaultdict):
                if use.steps[-1].key in _CHANGING_METHODS:
                    self._places.add((id(owner), ANY_KEY))
                    return
            elif not step.is_attribute and not isinstance(owner, dict):
                key = ANY_KEY
            value = _take(owner, step)
        if use.is_written and owner is not None:
            owner = vars(owner) if isinstance(owner, ModuleType) else owner
            self._places.add((id(owner), key))
        elif value is not MISSING:
            self._visit_member(owner, key, value)
        elif isinstance(owner, list | tuple | dict):
            self._visit(owner)

    def _visit_member(self, owner: object, key: object, value: Any) -> None:
        if isinstance(value, classmethod):
            cls = owner if isinstance(owner, type) else type(owner)
            self._visit(value.__func__, cls)
        elif isinstance(value, staticmethod):
            self._visit(value.__func__)
        elif isinstance(key, str) and value is _static(type(owner), key):
            self._visit(value.fget if isinstance(value, property) else value, owner)
        else:
            self._visit(value)


def _static(owner: object, attribute: str) -> Any:
    return inspect.getattr_static(owner, attribute, MISSING)


def _take(owner: Any, step: Step) -> object:
    if not step.is_attribute:
        return (
            dict.get(owner, step.key, MISSING) if isinstance(owner, dict) else MISSING
        )
    value = _static(owner, str(step.key))
    if inspect.ismemberdescriptor(value) and not isinstance(owner, type):
        with contextlib.suppress(AttributeError):
            return value.__get__(owner)
    return value


def _arguments(
    function: FunctionType, first: tuple[object, ...], named: Mapping[str, object]
) -> dict[str, object]:
    code = function.__code__
    names = code.co_varnames[: code.co_argcount]
    defaults = zip(reversed(names), reversed(function.__defaults__ or ()), strict=False)
    given = dict(zip(names, first, strict=False))
    return {**dict(defaults), **(function.__kwdefaults__ or {}), **given, **named}
