"""The Python samples in the docs run."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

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


def test_the_frameworks_page_trains_for_three_epochs():
    pytest.importorskip("torch")
    names = run_samples("frameworks.md")
    assert (names["state"]["epoch"], names["state"]["step"]) == (2, 5)


def test_the_readmes_sample_reads_a_quarter_of_three_epochs():
    # Replica 1 has no rows of each epoch's last batch, of 16.
    assert run_samples("../README.md")["batches"].tally.elements == 3 * 39 * 64


def test_the_vision_recipes_run(tmp_path, monkeypatch):
    images = pytest.importorskip("PIL.Image")
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    photo = images.fromarray(rng.integers(0, 256, (60, 80, 3), np.uint8))
    mask = images.fromarray(rng.integers(0, 3, (60, 80), np.uint8))
    for name in (
        "imagenet/train/a/",
        "imagenet/train/b/",
        "voc/JPEGImages/",
        "coco/",
        "voc/SegmentationClass/",
    ):
        Path(name).mkdir(parents=True)
        mask.save(f"{name}1.png") if "Class" in name else photo.save(f"{name}1.jpg")
    boxes = [[10, 20, 30, 40]], []
    lines = [{"file": "1.jpg", "boxes": b, "classes": [7] * len(b)} for b in boxes]
    Path("coco.jsonl").write_text("\n".join(map(json.dumps, lines)))

    names = run_samples("vision.md")

    (batch,) = names["imagenet"]
    assert batch["image"].shape == (8, 3, 176, 176)
    np.testing.assert_allclose(batch["label"][:, :2].sum(1), 1, 1e-6)
    (batch,) = names["pairs"]
    assert batch["first"].shape == batch["second"].shape == (2, 224, 224, 3)
    (batch,) = names["segmentation"]
    assert batch["mask"].shape == (1, 480, 480)
    assert {0, 1, 2} <= set(batch["mask"].flat) <= {0, 1, 2, 255}
    (batch,) = names["detection"]
    assert batch["image"].shape == (2, 1024, 1024, 3)
    assert sorted(batch["boxes_length"]) == [0, 1]
    _, _, width, height = batch["boxes"].sum((0, 1))
    assert width / height == pytest.approx(30 / 40, 0.01)
    assert len(list(names["balanced"])) == 2


def write_corpus():
    """Parquet files of random words, and a tokeniser that knows those words."""
    pyarrow = pytest.importorskip("pyarrow")
    parquet = pytest.importorskip("pyarrow.parquet")
    pytest.importorskip("tokenizers")
    words = ["<|endoftext|>", *(f"w{number}" for number in range(50))]
    model = {"type": "WordLevel", "unk_token": "w0"}
    model["vocab"] = {word: number for number, word in enumerate(words)}
    definition = {"version": "1.0", "added_tokens": [], "model": model}
    definition["pre_tokenizer"] = {"type": "WhitespaceSplit"}
    Path("tokenizer.json").write_text(json.dumps(definition))
    rng = np.random.default_rng(0)
    for name, longest in ("web/00", 100), ("crawl/01", 100), ("code/00", 1000):
        Path(name).parent.mkdir()
        lengths = rng.integers(1, longest, 300)
        texts = [" ".join(rng.choice(words[1:], length)) for length in lengths]
        parquet.write_table(pyarrow.table({"text": texts}), f"{name}.parquet")


def test_the_language_model_page_runs_from_text_to_a_verified_job(
    tmp_path, monkeypatch, tool_path
):
    monkeypatch.chdir(tmp_path)
    write_corpus()
    page = (DOCS / "language-models.md").read_text()
    aliases = f"""set -e
        python() {{ '{sys.executable}' "$@"; }}
        isofeed() {{ '{tool_path}' "$@"; }}
    """
    names, printed = {}, ""
    for language, sample in re.findall(
        r"^```(python|sh)\n(.*?)^```", page, re.M | re.S
    ):
        if language == "python":
            exec(sample, names)
        else:
            printed += subprocess.check_output(
                ["bash", "-c", aliases + sample], text=True
            )

    assert names["shares"]["code"] == pytest.approx(0.3, abs=0.01)
    assert 'history: { growth { source: "web" records: 300 until_pass:' in printed
    assert "steps: 120" in printed.rpartition("history")[2]
