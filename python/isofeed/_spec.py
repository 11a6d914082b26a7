"""Writes stages in the text form of a spec, which the library then checks."""

import numbers
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from . import _core, _schema
from ._errors import InvalidArgumentError
from ._recording import Path


@dataclass(frozen=True)
class Text:
    """Goes into a spec as it is."""

    text: str


def enum(name: str | None) -> Text | None:
    if name is not None and not name.isidentifier():
        raise InvalidArgumentError(f"{name!r} is not the name of a choice")
    return None if name is None else Text(name.upper())


def dtype(value: _schema.DType) -> Text | None:
    return None if value is None else enum(_schema.dtype_name(value))


def listed(names: Iterable[str]) -> list[str]:
    """A lone name is not a list of letters."""
    return [names] if isinstance(names, str) else list(names)


def feature(name: str, value: _schema.Feature) -> dict[str, object]:
    kind, shape = value
    return {"name": name, "dtype": dtype(kind), "shape": _schema.core_shape(shape)}


def file_feature(name: str, read: _schema.FileFeature) -> dict[str, object]:
    if not isinstance(read, _schema.FileFeature):
        raise TypeError(f'feature "{name}" is {read!r}; give a FileFeature')
    return {
        **feature(name, _schema.Feature(read.dtype, read.shape)),
        "key": read.key,
        "default_value": read.default_value,
        "content": enum(read.content),
    }


def _folder(path: Path | None) -> Path | None:
    """Absolute, unless it is remote."""
    return path if not path or "://" in str(path) else os.path.abspath(path)


def files(
    paths: object,
    access: str,
    cache_dir: Path | None,
    max_decompressed_bytes: int,
    prepared_dir: Path | None,
    block_cache_bytes: int,
) -> dict[str, object]:
    io = {
        "access": None if access == "auto" else enum(access),
        "cache_dir": _folder(cache_dir),
        "max_decompressed_bytes": max_decompressed_bytes,
        "prepared_dir": prepared_dir,
        "block_cache_bytes": block_cache_bytes,
    }
    return {"paths": paths, "root": os.getcwd(), "io": io if any(io.values()) else None}


def remainder(drop: bool, pad: bool) -> Text | None:
    if drop and pad:
        raise InvalidArgumentError("give drop_remainder or pad_remainder, not both")
    return enum("drop" if drop else "pad" if pad else "keep")


def _quote(text: bytes) -> str:
    escaped = re.sub(rb'["\\]|[^ -~]', lambda match: b"\\%03o" % match[0][0], text)
    return f'"{escaped.decode()}"'


def _value(name: str, value: object) -> str:
    if isinstance(value, Text):
        return value.text
    if isinstance(value, Mapping):
        fields = (f"{k}: {_value(k, v)}" for k, v in value.items() if v is not None)
        return f"{{ {' '.join(fields)} }}"
    if isinstance(value, np.ndarray | np.generic):
        return _value(name, value.tolist())
    if isinstance(value, list | tuple | range):
        return f"[{', '.join(_value(name, item) for item in value)}]"
    if isinstance(value, str | bytes | os.PathLike):
        return _quote(os.fsencode(value))
    if isinstance(value, numbers.Integral):
        return str(value)
    if isinstance(value, numbers.Real):
        return repr(float(value))
    raise TypeError(f"{name} cannot be a {type(value).__name__}")


def stage(kind: str, **fields: object) -> str:
    """One stage. A field that is None is left out."""
    text = f"{{ {kind} {_value(kind, fields)} }}"
    try:
        _core.parse_spec(f"stages {text}", _core.Bindings())
    except InvalidArgumentError as error:
        # Quotes the place, as the user has never seen this text.
        found = re.match(r"spec:1:(\d+): (.*)", str(error))
        if found is None:
            raise
        column = int(found[1]) - len("stages ")
        near = text[max(0, column - 40) : column + 20]
        raise InvalidArgumentError(f"{kind}, near `{near}`: {found[2]}") from None
    return text


def history(text: str) -> str:
    """As the value of a setting."""
    try:
        _core.parse_spec(f"history {{ {text} }}", _core.Bindings())
    except InvalidArgumentError:
        raise InvalidArgumentError(
            f"{text!r:.80} is not a history; give the one that a checkpoint has"
        ) from None
    return f"{{ {text} }}"


def split(spec: str) -> tuple[dict[str, int | str], tuple[str, ...]]:
    """The settings and the stages of a spec that the library printed."""
    counts = re.findall(r"^(\w+): (\d+)$", spec, re.MULTILINE)
    settings: dict[str, int | str] = {name: int(value) for name, value in counts}
    for text in re.findall(r"^history (\{$.*?^\})$", spec, re.MULTILINE | re.DOTALL):
        settings["history"] = text.replace("\n", " ")
    stages = re.findall(r"^stages (\{$.*?^\})$", spec, re.MULTILINE | re.DOTALL)
    return settings, tuple(text.replace("\n", " ") for text in stages)


def join(settings: Mapping[str, int | str], stages: tuple[str, ...]) -> str:
    lines = [f"{name}: {value}" for name, value in settings.items()]
    return "\n".join([*lines, *(f"stages {text}" for text in stages)])
