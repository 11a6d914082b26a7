"""Holds the README and the docs to the code: their samples, links and layers.

samples.py source OUT          writes a program of every page's C++ samples
samples.py run PROGRAM TOOL    runs it, and each line that calls the tool
"""

import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Its commands need what its Python samples write, so tests/python runs both.
RUN_FROM_PYTHON = "language-models.md"
PREAMBLE = """#include <isofeed/isofeed.h>

#include <filesystem>
#include <iostream>
#include <numeric>
#include <stdexcept>

void Check(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

int main(int, char** argv) {
"""


# These samples are compiled against stand-ins for the trainer's own names, and
# are not run, as they need a GPU.
GPU_PRELUDE = """return 0;
const isofeed::Dataset data = isofeed::Range(1);
const isofeed::Batch batch;
CUstream_st *stream = nullptr, *stream0 = nullptr, *stream1 = nullptr;
void *graph = nullptr, *graph_input = nullptr;
const size_t graph_input_bytes = 0;
const auto Step = [](const float*, size_t) {};
const auto cudaGraphLaunch = [](void*, CUstream_st*) {};
"""


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def write_source(path):
    text = PREAMBLE
    for page in PAGES:
        body = re.sub(r"^#include.*", "", "".join(blocks(page, "cpp")), flags=re.M)
        if page.name == "gpu.md":
            body = GPU_PRELUDE + "".join(
                "{" + re.sub("<<<.*>>>", "", code) + "}" for code in blocks(page, "cpp")
            )
        text += f'if (argv[1] == std::string("{page.name}")) {{\n{body}}}\n'
    Path(path).write_text(text + "}\n")


def check_links(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), f"{page.name} links to {target}"
        if anchor:
            titles = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.M)
            anchors = [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles]
            assert anchor in anchors, f"{page.name} links to {target}#{anchor}"


def check_layers():
    """Each folder includes only from itself, and from those that stand above it."""
    table = (ROOT / "docs/architecture.md").read_text().split("## Folders")[1]
    folders = re.findall(r"`src/(\w+)`", table.split("\n## ")[0])
    for path in (ROOT / "src").glob("*/**/*.*"):
        own = path.relative_to(ROOT / "src").parts[0]
        allowed = folders[: folders.index(own) + 1]
        if own in ("c", "cli", "python"):
            allowed = ["base", "sharding", own]
        for used in re.findall(r'#include "src/(\w+)/', path.read_text()):
            assert used in allowed, f"{path} includes from src/{used}"


def run(program, tool):
    check_layers()
    calls = 0
    for page in PAGES:
        check_links(page)
        if page.name == RUN_FROM_PYTHON:
            continue
        with tempfile.TemporaryDirectory() as folder:
            for spec in blocks(page, "textproto"):
                if name := re.match(r"# (\S+\.txtpb)\n", spec):
                    Path(folder, name[1]).write_text(spec)
            subprocess.run([program, page.name], cwd=folder, check=True)
            for line in "".join(blocks(page, "sh")).splitlines():
                words = shlex.split(line.rstrip("\\"), comments=True)
                if words[:1] in (["isofeed"], ["build/isofeed"]):
                    subprocess.run([tool, *words[1:]], cwd=folder, check=True)
                    calls += 1
    assert calls > 10, "the samples of the tool were not found"


if __name__ == "__main__":
    {"source": write_source, "run": run}[sys.argv[1]](*sys.argv[2:])
