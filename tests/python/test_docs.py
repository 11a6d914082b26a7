"""The Python samples in the docs run."""

import re
from pathlib import Path

import numpy as np

DOCS = Path(__file__).parents[2] / "docs"


def run_samples(page):
    names = {}
    for sample in re.findall(
        r"^```python\n(.*?)^```", (DOCS / page).read_text(), re.M | re.S
    ):
        exec(sample, names)
    return names


def test_the_samples_run_one_after_another(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in "web", "code":
        Path(name).mkdir()
        np.arange(50_000, dtype=np.uint16).tofile(f"{name}/0.bin")
    names = run_samples("python.md")
    assert capsys.readouterr().out == "(512, 2049)\n" * 10
    assert names["again"].rows == 100
    assert len(list(names["flipped"])) == 10
