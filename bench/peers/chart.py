"""Draws compare.py's medians. Usage: chart SVG < JSON"""

import json
import sys

import matplotlib.pyplot as plt
from matplotlib.ticker import EngFormatter

TITLES = {
    "W1": "shuffled order",
    "W2": "mixed arrays",
    "W3": "TFRecord",
    "W4": "token windows",
    "W5": "JPEG",
    "W7": "tokenising, bytes",
    "W8": "Parquet",
    "W9": "S3",
    "W10": "a PyTorch dataset",
}


def draw(medians: dict[str, dict[str, float]], path: str) -> None:
    plt.rcParams.update(
        {"svg.fonttype": "none", "svg.hashsalt": "isofeed", "font.size": 9}
    )
    columns = min(len(medians), 5)
    rows = -(-len(medians) // columns)
    figure, panels = plt.subplots(
        rows,
        columns,
        figsize=(2.3 * columns, 2.1 * rows),
        squeeze=False,
        layout="constrained",
    )
    for unused in panels.flat[len(medians) :]:
        unused.remove()
    for panel, (name, rates) in zip(panels.flat, medians.items(), strict=False):
        loaders = sorted(
            (loader for loader in rates if loader not in ("bare", "limit")),
            key=rates.__getitem__,
        )
        colours = [
            "#1f6feb" if loader == "isofeed" else "#9aa4af" for loader in loaders
        ]
        bars = panel.barh(loaders, [rates[loader] for loader in loaders], color=colours)
        panel.bar_label(
            bars,
            [EngFormatter(places=1, sep="")(rates[loader]) for loader in loaders],
            padding=2,
        )
        panel.set(
            title=f"{name}: {TITLES[name]}",
            xticks=[],
            xlim=(0, 1.6 * rates[loaders[-1]]),
        )
        panel.spines[["top", "right", "bottom"]].set_visible(False)
    figure.supxlabel("elements a second; each loader's best variant", fontsize=9)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    draw(json.load(sys.stdin), sys.argv[1])
