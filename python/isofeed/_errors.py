"""The library's statuses as exceptions, and exceptions as its messages."""

import re
import traceback


class Error(Exception):
    """The base of all errors that a pipeline reports."""


class InvalidArgumentError(Error, ValueError):
    """A stage or an option is wrong."""


class NotFoundError(Error, FileNotFoundError):
    """A file is missing."""


class FailedPreconditionError(Error):
    """The request is valid, but does not fit the data or the state at hand."""


class DataLossError(Error):
    """Damaged data. Raise it in a map or a source to mark a bad record."""


_BY_CODE: dict[str, type[Error]] = {
    "INVALID_ARGUMENT": InvalidArgumentError,
    "NOT_FOUND": NotFoundError,
    "FAILED_PRECONDITION": FailedPreconditionError,
    "DATA_LOSS": DataLossError,
}
KINDS = tuple(_BY_CODE.values())


# The library's advice is written for C++. Whole phrases are replaced, so that a
# path or a name that a message quotes stays as it is.
_IN_PYTHON = {
    "; call NextAll": "; call next_all",
    "; pass it in the Bindings of a C++ or Python program": (
        "; pass it in sources= or functions="
    ),
    "; use FromSource for others": "; use from_source for others",
    "or write a Source": "or read it with from_source",
    "did not call Save;": "did not call state_dict or save;",
    "tokens use `tokens` with": "tokens use from_tokens with",
    "io.cache_dir, or": "cache_dir=, or",
    "run `isofeed prepare` again": "call prepare again",
    "read it with `files`": "read it with from_files",
    "into rows with `pack`": "into rows with pack",
    "leave out `keeps_lengths`": "leave out keeps_lengths=",
}
# Advice also quotes parts of a spec, such as `csv { no_header: true }`.
_FIELD = r'(\w+): ("(?:[^"\\]|\\.)*"|-?\w+)'
_QUOTED_SPEC = re.compile(rf"`(?:(\w+) {{ )?((?:{_FIELD} ?)+)}}?`")
_AROUND_ARGUMENTS = {None: "{}", "io": "{}", "csv": "csv=CsvOptions({})"}


def _as_arguments(quoted: re.Match[str]) -> str:
    arguments = []
    for name, value in re.findall(_FIELD, quoted[2]):
        if name == "shape":
            value = "[None]" if value == "-1" else f"[{value}]"
        elif value in ("true", "false"):
            value = value.capitalize()
        elif value[0].isupper():
            value = f'"{value.lower()}"'
        arguments.append(f"{name}={value}")
    around = _AROUND_ARGUMENTS.get(quoted[1], f"{quoted[1]}({{}})")
    return around.format(", ".join(arguments))


def from_status(code: str, message: bytes) -> Error:
    text = message.decode(errors="backslashreplace")
    for phrase, replacement in _IN_PYTHON.items():
        text = text.replace(phrase, replacement)
    text = re.sub(r'use files \{ paths: (".*?") \}', r"use from_files(\1)", text)
    text = _QUOTED_SPEC.sub(_as_arguments, text)
    return _BY_CODE.get(code, Error)(text)


def describe(error: BaseException) -> bytes:
    """What a worker thread passes on of an exception in the user's code."""
    text = str(error)
    if not isinstance(error, Error):
        trace = "".join(traceback.format_exception(error)).rstrip()
        text = f"{type(error).__name__}: {text}\n\n{trace}"
    return text.encode(errors="backslashreplace")
