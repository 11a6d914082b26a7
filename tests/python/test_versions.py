"""The version that Python code gets before a snapshot."""

import subprocess
import sys
import textwrap

import pytest

from isofeed import _versions

PRELUDE = """
import collections, dataclasses, enum, functools, itertools, logging, math, pathlib
import re, threading, types
import numpy as np
"""

# Each defines `f`, whose results depend on the number in place of @.
CODE = {
    "constant": "f = lambda row, _: row * @",
    "default": "def f(row, _, by=@): return row * by",
    "keyword": "def f(row, _, *, by=@): return row * by",
    "global": "BY = @\ndef f(row, _): return [x * BY for x in [row]]",
    "closure": "f = (lambda by: lambda row, _: row * by)(@)",
    "helper": "def g(x): return x and g(x - 1) + @\ndef f(row, _): return g(row)",
    "partial": "f = functools.partial(lambda row, _, by: row * by, by=@)",
    "cached": "g = functools.cache(lambda x: x * @)\nf = lambda row, _: g(row)",
    "set": "S = {'a', 'b', 'c', '@'}\nf = lambda row, _: row in S or row in {'x', 'y'}",
    "dict": "D = {'a': [@]}\ndef f(r, _):\n out = {}\n out[r] = D['a']\n return out",
    "array": "A = np.arange(5000)\nA[2500] = @\nf = lambda row, _: np.add(A[row], 1)",
    "pattern": "SUB = re.compile('@').sub\nf = lambda row, _: SUB('', 'a')",
    "path": "P = pathlib.Path('@')\nf = lambda row, _: P.name",
    "namespace": "C = types.SimpleNamespace(by=@)\nf = lambda row, _: C.by",
    "enum": "class E(enum.IntEnum): A = @\nf = lambda row, _: E.A",
    "tuple": "T = collections.namedtuple('T', 'a')(@)\nf = lambda row, _: T.a",
    "handler": "def f(row, _):\n try: return 1 / 0\n except Exception: return @",
    "object": """
        @dataclasses.dataclass
        class Scale:
            by: int
            calls: int = 0
            def count(self): self.calls += 1
            def __call__(self, row, _):
                self.count()
                return row * self.by
        f = Scale(@)""",
    "method": """
        class Base:
            __slots__ = ("seen",)
            @staticmethod
            def by(): return @
        class Scale(Base):
            def __init__(self): self.seen = []
            def apply(self, row, _):
                self.seen.append(row)
                return row * self.by()
        f = Scale().apply""",
    "counters": """
        n, box, seen, stats = 0, [0], set(), {"by": @, "calls": 0}
        tally, groups = collections.Counter(), collections.defaultdict(list)
        lock, ids, log = threading.Lock(), itertools.count(), logging.getLogger("x")
        def f(row, _, own=[]):
            global n
            with lock:
                n += 1
                box[0] += 1
                stats["calls"] += 1
                tally[int(row) % 2] += 1
                groups[row].append(next(ids))
                seen.add(row)
                own.append(log.debug("called"))
                f.calls = getattr(f, "calls", 0) + 1
            return row * stats["by"]""",
    "counters in a closure": """
        def make(by):
            n, calls, memo = 0, [], {}
            def note(row):
                nonlocal n
                n += 1
                memo[row] = n
            return lambda row, _: note(row) or calls.append(row) or row * by
        f = make(@)""",
}


def source_of(name, number):
    code = textwrap.dedent(CODE[name]).replace("@dataclasses", "\0")
    code = code.replace("@staticmethod", "\1").replace("@", str(number))
    return PRELUDE + code.replace("\0", "@dataclasses").replace("\1", "@staticmethod")


def define(source, file_name="a.py"):
    names = {"__name__": "__main__"}
    exec(compile(source, file_name, "exec"), names)
    return names["f"]


def version(function):
    return _versions.version_of(function, "map", "f")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", CODE)
def test_it_follows_results_and_not_calls_or_places(name):
    function = define(source_of(name, 2))
    first = version(function)
    assert version(define(source_of(name, 3))) != first
    function(1, None)
    function(2, None)
    assert version(function) == first
    moved = "# A comment.\n" + source_of(name, 2).replace("\n", "\n\n")
    assert version(define(moved, "elsewhere/b.py")) == first


def test_it_is_the_same_in_every_process(monkeypatch):
    sources = [source_of(name, 2) for name in CODE]
    program = f"""
from isofeed import _versions
for source in {sources!r}:
    names = {{"__name__": "__main__"}}
    exec(source, names)
    print(_versions.version_of(names["f"], "map", "f"))"""
    for seed in "1", "2":
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        printed = subprocess.check_output([sys.executable, "-c", program], text=True)
        assert printed.split() == [version(define(source)) for source in sources]


def test_a_docstring_or_the_name_of_a_local_changes_nothing():
    plain = define("def f(row, _):\n x = row + 1\n return x")
    assert version(plain) == version(
        define('def f(r, _):\n "Adds."\n y = (r\n + 1)\n return y')
    )


def test_it_follows_the_user_s_own_modules(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def with_helpers(text, code="import helpers\nf = lambda r, _: helpers.g(r)"):
        (tmp_path / "helpers.py").write_text(text)
        try:
            return version(define(code))
        finally:
            sys.modules.pop("helpers", None)

    first = with_helpers("BY = 2\ng = lambda x: x * BY")
    assert with_helpers("BY = 3\ng = lambda x: x * BY") != first
    assert with_helpers("UNUSED = 1\nBY = 2\ng = lambda x: x * BY") == first
    with pytest.warns(UserWarning, match="the import of helpers in a function"):
        with_helpers("", "def f(row, _):\n import helpers, json")


@pytest.mark.parametrize(
    "value",
    ["np.random.default_rng()", "(x for x in [1])", "__import__('json').JSONDecoder()"],
)
def test_what_cannot_be_hashed_gets_a_warning(value):
    source = f"{PRELUDE}model = {value}\nf = lambda row, _: model"
    with pytest.warns(UserWarning, match='"f" depends on model, a .*a version='):
        assert version(define(source)) == version(define(source))
