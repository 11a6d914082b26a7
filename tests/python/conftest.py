"""The package under test is whichever `import isofeed` finds."""

import csv
import json
import os
import subprocess
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def tool_path() -> Path:
    path = Path(os.environ.get("ISOFEED_TOOL", ROOT / "build/isofeed"))
    if not path.exists():
        pytest.skip(f"{path} is not built; build it, or set ISOFEED_TOOL")
    return path


@pytest.fixture
def tool(tool_path: Path) -> Callable[..., dict]:
    """Runs the isofeed tool, and returns its JSON, its rows or its exit status."""

    def run(*arguments: object) -> dict:
        command = [tool_path, *map(str, arguments)]
        if arguments[0] in ("verify", "merge"):
            return {"status": subprocess.call(command)}
        if arguments[0] == "order":
            lines = subprocess.check_output(command, text=True).splitlines()
            return {"rows": list(csv.DictReader(lines, delimiter="\t"))}
        return json.loads(subprocess.check_output([*command, "--json"]))

    return run


@pytest.fixture
def script() -> Callable[[str], str]:
    """Runs code in a new interpreter, which must exit cleanly."""

    def run(code: str) -> str:
        command = [sys.executable, "-c", textwrap.dedent(code)]
        done = subprocess.run(
            command, capture_output=True, text=True, timeout=300, check=False
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run
