#!/usr/bin/env python3
"""Compares isofeed with real tf.data. It needs TensorFlow.

It checks that outputs.inc holds what tf.data gives for cases.py, that the test
program gets the same from isofeed, and that docs/tf-data.md has every method.
"""

import argparse
import difflib
import pathlib
import re
import subprocess
import sys

import tensorflow as tf
from cases import all_cases

HERE = pathlib.Path(__file__).resolve().parent
ROOT = HERE.parent.parent
HEADER = """\
// What tf.data gives, as written by `compare.py --update`. Do not edit.
//
// A case is "== NAME", a spec, and a line "> " for each batch.
"""


def describe(name, tensor):
    text = f"{name} {tensor.dtype.name}"
    if isinstance(tensor, tf.RaggedTensor):
        text += f" offsets({','.join(map(str, tensor.row_splits.numpy()))})"
        tensor = tensor.values
    text += f" [{','.join(map(str, tensor.shape))}]"
    # Floats are shown by their bits.
    values = tensor.numpy().reshape(-1)
    if tensor.dtype.is_floating:
        return text + "".join(f" {x:x}" for x in values.view(f"u{values.itemsize}"))
    return text + "".join(f" {int(x)}" for x in values)


def outputs(cases):
    lines = []
    for name, case in cases.items():
        lines.append(f"== {name}\n{case.spec}")
        for batch in case.dataset:
            features = (describe(*feature) for feature in sorted(batch.items()))
            lines.append(f"> {' | '.join(features)}\n")
        lines.append("\n")
    return f'{HEADER}R"(\n{"".join(lines)})"\n'


def undocumented_methods():
    page = (ROOT / "docs" / "tf-data.md").read_text()
    first_cells = " ".join(re.findall(r"^\| ([^|]*) \|", page, flags=re.MULTILINE))
    methods = [name for name in dir(tf.data.Dataset) if not name.startswith("_")]
    return [name for name in methods if f"`{name}`" not in first_cells]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=pathlib.Path, default=ROOT / "build")
    parser.add_argument("--update", action="store_true", help="rewrite outputs.inc")
    arguments = parser.parse_args()

    cases = all_cases()
    fresh, stored = outputs(cases), HERE / "outputs.inc"
    if arguments.update:
        stored.write_text(fresh)
    changes = list(
        difflib.unified_diff(
            stored.read_text().splitlines(),
            fresh.splitlines(),
            "outputs.inc",
            "tf.data",
            lineterm="",
        )
    )
    print(f"TensorFlow {tf.__version__}, {len(cases)} cases", *changes, sep="\n")
    missing = undocumented_methods()
    print(
        "Methods that docs/tf-data.md lacks:", ", ".join(missing) or "none", flush=True
    )

    build = ["cmake", "--build", arguments.build, "--target", "tf_data_test"]
    subprocess.run(build, check=True)
    test = subprocess.run([arguments.build / "tests/tf_data_test", "--gtest_brief=1"])
    return 1 if changes or missing or test.returncode else 0


if __name__ == "__main__":
    sys.exit(main())
