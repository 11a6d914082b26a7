"""The library's statuses as exceptions, and exceptions as its messages."""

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


def from_status(code: str, message: bytes) -> Error:
    return _BY_CODE.get(code, Error)(message.decode(errors="backslashreplace"))


def describe(error: BaseException) -> bytes:
    """What a worker thread passes on of an exception in the user's code."""
    text = str(error)
    if not isinstance(error, Error):
        trace = "".join(traceback.format_exception(error)).rstrip()
        text = f"{type(error).__name__}: {text}\n\n{trace}"
    return text.encode(errors="backslashreplace")
