"""Reads what a function does from its bytecode, as its source may be missing."""

import bisect
import dis
import inspect
from collections.abc import Iterator
from types import CodeType
from typing import Literal, NamedTuple

# Stands for a subscript that is not a constant.
ANY_KEY = object()

_JUMPS = {*dis.hasjrel, *dis.hasjabs}
_CALLING_FLAGS = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS | inspect.CO_GENERATOR


class Step(NamedTuple):
    """`.key` if `is_attribute`, and otherwise `[key]`."""

    is_attribute: bool
    key: object


class Reference(NamedTuple):
    """A use of a variable, such as `stats.calls["map"] += 1`."""

    scope: Literal["global", "closure", "local"]
    name: str
    steps: tuple[Step, ...]
    # Whether it assigns to the last step, or with none, to the variable.
    is_written: bool


def _instructions(code: CodeType) -> list[dis.Instruction]:
    """Without those that depend on how the source is laid out."""
    fillers = ("NOP", "EXTENDED_ARG")
    return [one for one in dis.get_instructions(code) if one.opname not in fillers]


def essence(code: CodeType) -> list[object]:
    """All that decides what the code does. It holds no file name, line number,
    docstring or name of a local variable."""
    instructions = _instructions(code)
    offsets = [one.offset for one in instructions]

    def place(offset: int) -> int:
        return bisect.bisect_left(offsets, offset)

    parts: list[object] = [code.co_argcount, code.co_kwonlyargcount]
    parts.append(code.co_flags & _CALLING_FLAGS)
    argument: object
    for one in instructions:
        if one.opcode in _JUMPS:
            argument = place(one.argval)
        elif one.opcode in dis.haslocal:
            argument = one.arg
        elif one.opcode in dis.hasconst and one.arg is not None:
            argument = code.co_consts[one.arg]
        elif one.opcode in dis.hasname or one.opcode in dis.hasfree:
            argument = one.argval
        else:
            argument = one.arg
        parts.append((one.opname, argument))
    for entry in getattr(dis.Bytecode(code), "exception_entries", ()):
        parts.append((place(entry.start), place(entry.end), place(entry.target)))
    return parts


def _with_inner_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner_code(constant)


def imports(code: CodeType) -> list[str]:
    """The modules that it imports while it runs. `from . import x` gives ""."""
    return [
        one.argval
        for inner in _with_inner_code(code)
        for one in _instructions(inner)
        if one.opname == "IMPORT_NAME"
    ]


def references(code: CodeType) -> Iterator[Reference]:
    """Those of the code, and of the functions and comprehensions inside it."""
    for inner in _with_inner_code(code):
        instructions = _instructions(inner)
        for index, one in enumerate(instructions):
            verb, _, kind = one.opname.partition("_")
            if kind in ("GLOBAL", "NAME", "DEREF") and verb != "IMPORT":
                path = _path(instructions, index, 1) if verb == "LOAD" else ((), True)
                scope: Literal["global", "closure"]
                scope = "closure" if kind == "DEREF" else "global"
                yield Reference(scope, one.argval, *path)
            elif "LOAD_FAST" in one.opname and inner is code:
                # From Python 3.13, one instruction may load two variables.
                names = [one.argval] if isinstance(one.argval, str) else one.argval
                loaded = names[1:] if verb == "STORE" else names
                for depth, name in enumerate(reversed(loaded), 1):
                    yield Reference("local", name, *_path(instructions, index, depth))


def _path(
    instructions: list[dis.Instruction], load: int, depth: int
) -> tuple[tuple[Step, ...], bool]:
    """Follows a value that has been loaded, `depth` from the top of the stack,
    through attributes and subscripts until something else consumes it."""
    steps: list[Step] = []
    key = ANY_KEY
    for index in range(load + 1, len(instructions) - 1):
        one, following = instructions[index : index + 2]
        name = one.opname
        growth = dis.stack_effect(one.opcode, one.arg, jump=False)
        if depth == 1 and name in ("LOAD_ATTR", "LOAD_METHOD"):
            steps.append(Step(True, one.argval))
            if growth > 0:
                break  # It is a method that is about to be called.
            continue
        if depth == 1 and name in ("STORE_ATTR", "DELETE_ATTR"):
            return (*steps, Step(True, one.argval)), True
        # An assignment such as += copies its target before it reads from it.
        if depth == 1 and _copies(one, 1) and following.opname == "LOAD_ATTR":
            return (*steps, Step(True, following.argval)), True
        if depth == 2 and (
            name in ("STORE_SUBSCR", "DELETE_SUBSCR", "DUP_TOP_TWO")
            or (_copies(one, 2) and _copies(following, 2))
        ):
            return (*steps, Step(False, key)), True
        if depth == 2 and (name == "BINARY_SUBSCR" or one.argrepr == "[]"):
            steps.append(Step(False, key))
            depth = 1
            continue
        is_constant = name in ("LOAD_CONST", "LOAD_SMALL_INT")
        key = one.argval if depth == 1 and is_constant else ANY_KEY
        depth += growth
        if depth <= 1:
            break
    return tuple(steps), False


def _copies(one: dis.Instruction, depth: int) -> bool:
    return (one.opname, one.arg) == ("COPY", depth) or (
        one.opname == "DUP_TOP" and depth == 1
    )
