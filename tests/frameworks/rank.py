"""One process of a job. Usage: rank.py FRAMEWORK FOLDER STOP...

It trains without a break, and then with a break after each STOP steps. A module
with_FRAMEWORK has `train`, which adds each step's rows to `seen`, saves after `stop`
steps, goes on from the step `resume`, and returns the weights.
"""

import importlib
import json
import os
import sys
from pathlib import Path

framework, folder, *stops = sys.argv[1:]
train = importlib.import_module(f"with_{framework}").train
place = {
    "rank": int(os.environ.get("RANK", "0")),
    "ranks": int(os.environ.get("WORLD_SIZE", "1")),
}
results = {}
for stop in 0, *map(int, stops):
    own = Path(folder) / str(stop)
    own.mkdir(exist_ok=True)
    before, after = [], []
    if stop:
        train(own, before, stop=stop, resume=None, **place)
    weights = train(own, after, stop=None, resume=stop, **place)
    results[stop] = {"seen": before + after, "weights": weights}
(Path(folder) / f"rank{place['rank']}.json").write_text(json.dumps(results))
if (torch := sys.modules.get("torch")) and torch.distributed.is_initialized():
    # Gloo aborts if Python exits while its thread still frees a collective's tensors.
    torch.distributed.barrier()
    os._exit(0)
