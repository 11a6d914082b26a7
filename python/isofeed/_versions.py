"""Gives Python code a version: a hash of the code and of the values that it reads.

It is the same in every process. The code of libraries counts only by its name, so
that an upgrade makes no snapshot stale.
"""

import copyreg
import enum
import functools
import hashlib
import importlib.util
import inspect
import io
import itertools
import re
import sys
import sysconfig
import warnings
from collections.abc import Iterable, Iterator
from types import BuiltinMethodType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from . import _bytecode
from ._written import MISSING, Written, closure_of, content_of

# Tells a version that was worked out here from one that the user gave.
PREFIX = "python-code-"

_LITERALS = (type(None), type(...), bool, float, complex, str, bytes, range)
_MOST_ARRAY_BYTES = 1 << 30
# What these packages pickle is an object's whole value, and is always the same.
_PLAIN_PACKAGES = (
    *("builtins", "argparse", "array", "collections", "datetime", "decimal"),
    *("fractions", "operator", "pathlib", "re", "tokenizers", "types", "uuid"),
)
# The objects of these packages have no bearing on results.
_INERT_PACKAGES = (
    *("_thread", "threading", "multiprocessing", "queue", "_queue", "logging"),
    *("tqdm", "typing"),
)
# Methods that are generated for a class, and that refer to Python's own internals.
_NO_BEARING = ("__repr__", "__annotate_func__", "__replace__")
_INSTALLED = re.compile(r"/(site|dist)-packages/")


def version_of(function: object, kind: str, name: str) -> str:
    """Warns if it depends on something that cannot be hashed."""
    hasher = _Hasher(function)
    try:
        digest = hasher.hash(function, "its function")
    except RecursionError:
        digest = sketch_of(function).encode()
        hasher.unknown.append("values that are nested too deeply")
    if hasher.unknown:
        warnings.warn(
            f'the {kind} "{name}" depends on {hasher.unknown[0]}, which isofeed '
            "cannot hash, so a snapshot after it will not notice a change there; "
            f"give the {kind} a version=, and change that along with its results",
            stacklevel=1,
        )
    return PREFIX + hashlib.sha256(digest).hexdigest()[:32]


def sketch_of(function: object) -> str:
    """A quick hash of the function's own code, without what that refers to."""
    code = getattr(_innermost(function), "__code__", None)
    return hashlib.sha256(_Hasher(None).hash(code, "")).hexdigest()[:32]


def _innermost(function: Any) -> object:
    while isinstance(function, functools.partial):
        function = function.func
    if callable(function) and not inspect.isroutine(function):
        function = inspect.getattr_static(type(function), "__call__")
    return inspect.unwrap(getattr(function, "__func__", function))


def _package(value: Any) -> str:
    """The top-level package that defines a function or a class, or holds a module."""
    name: object
    if isinstance(value, ModuleType):
        name = value.__name__
    elif isinstance(value, FunctionType):
        name = value.__globals__.get("__name__")
    else:
        name = getattr(value, "__module__", None)
    return str(name).partition(".")[0]


def _is_library(package: str) -> bool:
    if package in sys.builtin_module_names or package == "isofeed":
        return True
    if package == "__main__":
        return False
    try:
        spec = importlib.util.find_spec(package)
    except (ImportError, ValueError):
        return False
    if spec is None:
        return False
    place = next(iter(spec.submodule_search_locations or ()), spec.origin or "")
    return (
        place == "frozen"
        or bool(_INSTALLED.search(place))
        or place.startswith(sysconfig.get_path("stdlib") + "/")
    )


class _Hasher:
    def __init__(self, root: object) -> None:
        # What could not be hashed, in words.
        self.unknown: list[str] = []
        # A user's package may be installed too, so the root's counts as theirs.
        self._libraries = {_package(_innermost(root)): False, "builtins": True}
        self._written = Written(root, self._is_users)
        # By id. Each value is kept, so that no other takes its id.
        self._hashes: dict[int, tuple[object, bytes]] = {}

    def hash(self, value: Any, name: str) -> bytes:
        """`name` is what a warning would call it."""
        if type(value) in _LITERALS:
            return repr(value).encode(errors="backslashreplace")
        if type(value) is int:
            return b"%x" % value
        if id(value) not in self._hashes:
            self._hashes[id(value)] = value, b"itself"
            digest = hashlib.sha256()
            for part in self._parts(value, name):
                digest.update(b"%d:%b" % (len(part), part))
            self._hashes[id(value)] = value, digest.digest()
        return self._hashes[id(value)][1]

    def _is_users(self, value: object) -> bool:
        return self._is_users_package(_package(value))

    def _is_users_package(self, package: str) -> bool:
        if package not in self._libraries:
            self._libraries[package] = _is_library(package)
        return not self._libraries[package]

    def _each(self, values: Iterable[object], name: str) -> Iterator[bytes]:
        return (self.hash(value, name) for value in values)

    def _named(
        self, owner: object, items: Iterable[tuple[str, Any]]
    ) -> Iterator[bytes]:
        for name, value in items:
            if not self._written.includes(owner, name):
                yield from self._each((name, value), name)

    def _parts(self, value: Any, name: str) -> Iterator[bytes]:
        cls = type(value)
        yield cls.__name__.encode()
        if value is MISSING or self._written.includes(value):
            return
        if isinstance(value, FunctionType):
            yield from self._function(value)
        elif isinstance(value, CodeType):
            yield from self._each(_bytecode.essence(value), name)
        elif isinstance(value, type):
            yield from self._class(value)
        elif isinstance(value, ModuleType):
            if self._is_users(value):
                self.unknown.append(f"the whole module {value.__name__}")
            yield value.__name__.encode()
        elif isinstance(value, enum.Enum):
            yield from self._each((value.name, value.value), name)
        elif (inner := self._wrapped(value)) is not None:
            yield from self._each(inner, name)
        elif self._is_users(cls):
            yield from self._instance(value, name)
        elif (items := self._items(value, name)) is not None:
            yield from items
        elif not _is_inert(value):
            yield from self._library_object(value, name)

    def _wrapped(self, value: Any) -> tuple[object, ...] | None:
        """What a wrapper of a function stands for."""
        if isinstance(value, functools.partial | functools.partialmethod):
            return value.func, value.args, value.keywords
        if isinstance(value, MethodType):
            return value.__func__, value.__self__
        if isinstance(value, staticmethod | classmethod):
            return (value.__func__,)
        if isinstance(value, functools.cached_property):
            return (value.func,)
        if isinstance(value, property):
            return (value.fget,)
        if isinstance(value, BuiltinMethodType):
            return value.__name__, value.__self__
        if isinstance(value, np.ufunc) or inspect.ismethoddescriptor(value):
            inner = inspect.getattr_static(value, "__wrapped__", None)
            return (inner or getattr(value, "__name__", None),)
        inner = inspect.getattr_static(value, "__wrapped__", None)
        return (inner,) if callable(value) and inner is not None else None

    def _items(self, value: Any, name: str) -> Iterable[bytes] | None:
        """Of a container. Otherwise None."""
        if isinstance(value, list | tuple):
            return self._each(value, name)
        if isinstance(value, set | frozenset):
            return sorted(self._each(value, name))
        if not isinstance(value, dict):
            return None
        kept = (
            item for item in value.items() if not self._written.includes(value, item[0])
        )
        factory = getattr(value, "default_factory", None)
        return self._each(itertools.chain([factory], *kept), name)

    def _function(self, function: FunctionType) -> Iterator[bytes]:
        if self._is_users(function):
            values = function.__code__, function.__defaults__, function.__kwdefaults__
            yield from self._each(values, f"a default of {function.__name__}")
            yield from self._named(function, sorted(vars(function).items()))
            yield from self._globals(function)
        else:
            yield f"{_package(function)} {function.__code__.co_name}".encode()
            # Only a function that a library has made for the user holds their values.
            if wrapped := getattr(function, "__wrapped__", None):
                yield self.hash(wrapped, function.__name__)
                return
            if "<locals>" not in function.__qualname__:
                return
        for name, cell in closure_of(function).items():
            if not isinstance(content_of(cell), ModuleType):
                yield from self._named(cell, [(name, content_of(cell))])

    def _globals(self, function: FunctionType) -> Iterator[bytes]:
        """Also what it takes from the modules in its closure."""
        cells = closure_of(function)
        for scope, name, steps, _ in _bytecode.references(function.__code__):
            owner: dict[str, Any] = function.__globals__
            if scope == "global" and name not in ("__file__", "__name__"):
                value = owner.get(name, MISSING)
            elif scope == "closure" and name in cells:
                owner, value = {}, content_of(cells[name])
                if not isinstance(value, ModuleType):
                    continue
            else:
                continue
            for step in steps:
                if not (isinstance(value, ModuleType) and self._is_users(value)):
                    break
                owner, name = vars(value), str(step.key)
                value = owner.get(name, MISSING)
            yield from self._named(owner, [(name, value)])
        for module in _bytecode.imports(function.__code__):
            if self._is_users_package(module.partition(".")[0]):
                self.unknown.append(f"the import of {module or '.'} in a function")

    def _class(self, cls: type) -> Iterator[bytes]:
        if not self._is_users(cls):
            yield f"{_package(cls)} {cls.__name__}".encode()
            return
        yield from self._each(cls.__bases__, cls.__name__)
        # Python adds private names of its own, and some of them only later.
        members = [
            (name, member)
            for name, member in sorted(vars(cls).items())
            if not inspect.isdatadescriptor(member) or isinstance(member, property)
            if not (name.startswith(("__", "_abc_")) or re.fullmatch("_.*_", name))
            or (isinstance(member, FunctionType) and name not in _NO_BEARING)
        ]
        yield from self._named(cls, members)

    def _instance(self, value: Any, name: str) -> Iterator[bytes]:
        cls = type(value)
        yield self.hash(cls, name)
        if (items := self._items(value, name)) is not None:
            yield from items
        elif isinstance(value, str | bytes | int | float | np.ndarray):
            yield self.hash(np.asarray(value), name)
        state = dict(getattr(value, "__dict__", {}))
        for base in cls.__mro__:
            for key, member in vars(base).items():
                if inspect.ismemberdescriptor(member):
                    state[key] = getattr(value, key, MISSING)
                elif isinstance(member, functools.cached_property):
                    state.pop(key, None)
        yield from self._named(value, sorted(state.items()))

    def _library_object(self, value: Any, name: str) -> Iterator[bytes]:
        cls = type(value)
        try:
            if isinstance(value, np.dtype):
                return iter([str(value).encode()])
            if isinstance(value, np.generic) or hasattr(cls, "__dlpack__"):
                return iter(self._array(np.asarray(value), name))
            if cls.__name__ in ("SimpleNamespace", "Namespace"):
                return self._named(value, sorted(vars(value).items()))
            if _package(cls) in _PLAIN_PACKAGES:
                reduce = copyreg.dispatch_table.get(cls)
                pickled: Any = reduce(value) if reduce else value.__reduce_ex__(4)
                parts = [list(p) if isinstance(p, Iterator) else p for p in pickled]
                return self._each(parts, name)
        except Exception:  # A library may refuse in any way.
            pass
        self.unknown.append(f"{name}, a {cls.__module__}.{cls.__qualname__}")
        return iter(())

    def _array(self, array: np.ndarray, name: str) -> list[bytes]:
        if array.nbytes > _MOST_ARRAY_BYTES:
            self.unknown.append(f"{name}, an array of more than 1 GiB")
            content = b""
        elif array.dtype.hasobject:
            content = self.hash(array.tolist(), name)
        else:
            content = hashlib.sha256(array.tobytes()).digest()
        return [f"{array.dtype} {array.shape}".encode(), content]


def _is_inert(value: object) -> bool:
    if isinstance(value, io.IOBase):
        return value.closed or not value.readable()
    return _package(type(value)) in _INERT_PACKAGES or type(value) is itertools.count
