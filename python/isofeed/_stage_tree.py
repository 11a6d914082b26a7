"""Stages as trees that can be edited, from and to the text of a spec."""

import ast
import os
import re
from collections.abc import Iterator
from typing import Any

# The values of each field. One that is not a Message is its text in the spec.
Message = dict[str, list[Any]]

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[{}\[\]]|[^\s{}\[\],:"]+')


def parse(text: str) -> Message:
    """Of a message in braces, which the library has printed or accepted."""
    tokens = iter(_TOKEN.findall(text))
    next(tokens)
    return _message(tokens)


def _message(tokens: Iterator[str]) -> Message:
    message: Message = {}
    for name in iter(tokens.__next__, "}"):
        first = next(tokens)
        for token in iter(tokens.__next__, "]") if first == "[" else [first]:
            value = _message(tokens) if token == "{" else token
            message.setdefault(name, []).append(value)
    return message


def to_text(message: Message) -> str:
    fields = (
        f"{name} {to_text(value)}" if isinstance(value, dict) else f"{name}: {value}"
        for name, values in message.items()
        for value in values
    )
    return f"{{ {' '.join(fields)} }}"


def kind_and_fields(stage: Message) -> tuple[str, Message]:
    for kind, (fields,) in stage.items():
        return kind, fields
    return "", {}


def string(message: Message, name: str) -> str:
    """A field of text, which is empty if it is left out."""
    (quoted,) = message.get(name, ['""'])
    return os.fsdecode(ast.literal_eval(f"b{quoted}"))


def inputs(stage: Message) -> Iterator[list[Message]]:
    """The stages of each dataset that this stage combines."""
    for values in kind_and_fields(stage)[1].values():
        for value in values:
            if isinstance(value, dict) and "stages" in value:
                yield value["stages"]


def kinds(stages: list[Message]) -> set[str]:
    """Those of the stages, and of all their inputs."""
    found = {kind_and_fields(stage)[0] for stage in stages}
    return found.union(*(kinds(own) for stage in stages for own in inputs(stage)))
