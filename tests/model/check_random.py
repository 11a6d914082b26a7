#!/usr/bin/env python3
"""Compares the model with the tool on seeded random specs."""

import argparse
import collections
import itertools
import json
import math
import pathlib
import random
import re
import struct
import subprocess
import sys
import tempfile

import fixtures
import job
import spec
from rows import Visit
from values import DTYPES

from pipeline import Builder

HUGE = 10**12 + 1


def write_megatron(folder, name):
    count = fixtures.SOURCES[name][0]
    documents = [fixtures.read(name, r).to_bytes() for r in range(count)]
    sizes = [len(document) for document in documents]
    (folder / f"{name}.bin").write_bytes(b"".join(documents))
    (folder / f"{name}.idx").write_bytes(
        b"MMIDIDX\0\0"
        + struct.pack("<QBQQ", 1, 4, count, count + 1)
        + struct.pack(f"<{count}i", *(size // 4 for size in sizes))
        + struct.pack(f"<{count}q", *itertools.accumulate(sizes[:-1], initial=0))
        + struct.pack(f"<{count + 1}q", *range(count + 1))
    )


def stage(kind, fields=""):
    return f"stages {{ {kind} {{ {fields} }} }}\n"


def size_of(text):
    return Builder().build(spec.parse(text).all("stages")).walk(Visit(0, 0)).size


class Generator(random.Random):
    """Makes specs. Inputs of one `documents` flag have one schema."""

    def maybe(self, text):
        return text if self.random() < 0.4 else ""

    def source(self, documents):
        if documents:
            name = self.choice(["docs", "notes", "notes"])
            return stage(
                "files", f'name: "{name}" paths: "{name}.idx" feature: "value"'
            )
        count = self.choice([0, 1, 2, 7, 30, 100, 256, 257, 1000, HUGE])
        return stage("range", f"count: {count} " + self.maybe(f'name: "é{count}"'))

    def weights(self, count):
        weights = [self.choice([0, 1, 1, 0.3, 7.5, 0.01]) for _ in range(count)]
        return weights if any(weights) else self.weights(count)

    def combination(self, documents, depth):
        count = self.randint(1, 4)
        inputs = [self.chain(documents, depth - 1) for _ in range(count)]
        listing = "".join(f"inputs {{\n{each}}}\n" for each in inputs)
        stop = f"stop_on_empty_dataset: {self.choice(['true', 'false', 'false'])} "
        pick = self.randrange(6)
        if pick == 0 and all(size_of(each) < math.inf for each in inputs[:-1]):
            return stage("concatenate", listing)
        # The model walks these two from their start.
        short = all(size_of(each) < 5000 for each in inputs)
        if pick == 1 and short:
            cycle, block = self.randint(0, 5), self.randint(1, 4)
            lengths = f"cycle_length: {cycle} block_length: {block}"
            return stage("interleave", listing + lengths)
        if pick == 2 and short:
            choices = self.choices(range(count), k=self.randint(1, 9))
            rounds = self.choice(["", "repeat {}", "repeat { count: 5 }"])
            fields = f"{listing} choices: {choices} {rounds} {self.maybe(stop)}"
            return stage("choose_from_datasets", fields)
        fields = stop + self.maybe('name: "m" ')
        # The model walks this one from its start too.
        if documents and short and self.random() < 0.4:
            fields += 'weight_by_length: "value"\n'
        else:
            fields += self.maybe(f"window: {self.choice([1, 5, 64, 300])}\n")
        for each, weight in zip(inputs, self.weights(count), strict=True):
            fields += f"inputs {{ weight: {weight}\n{each}}}\n"
        for start in sorted(self.sample(range(1, 120), self.choice([0, 0, 1, 3]))):
            fields += f"phases {{ start: {start} weights: {self.weights(count)} }}\n"
        return stage("sample_from_datasets", fields)

    def order_stage(self, text, documents):
        size = size_of(text)
        some = self.choice([1, 2, 3, 9, 50])
        choices = [
            stage("take", f"count: {self.choice([0, 5, 40, 300, 300, 10**9])}"),
            stage("skip", f"count: {some}"),
            stage("shard", f"count: {some} index: {self.randrange(some)}"),
        ]
        if size < 10**15:
            block = f"block: {some} " + self.maybe(f"window: {self.randint(50, 400)}")
            parts = f"weights: [1, 0.3, 2] part: {self.randrange(3)} seed: {some}"
            choices += [
                stage("shuffle"),
                stage("shuffle", self.maybe("fixed: true ") + self.maybe('name: "s"')),
                stage("shuffle", block),
                stage("repeat", f"count: {self.randint(0, 3)}"),
            ]
            if not re.search("shuffle|repeat|sample", text):
                choices.append(stage("split", parts))
        if size < 2000 and str(HUGE) not in text:
            test = "min_length: 3 max_length: 33" if documents else "min: 2 max: 200"
            choices.append(stage("filter", test + self.maybe(" negate: true")))
        return self.choice(choices)

    def chain(self, documents, depth):
        combine = depth > 0 and self.random() < 0.6
        text = self.combination(documents, depth) if combine else self.source(documents)
        for _ in range(self.randrange(3)):
            text += self.order_stage(text, documents)
        # The model cannot tell that rounds will pass no row for ever.
        if "filter" not in text and self.random() < 0.15:
            text += stage("repeat")
        return text

    def batch(self, kind, fields):
        remainder = self.choice(["KEEP", "PAD", "DROP"])
        if kind in ("batch", "padded_batch"):
            for epoch, step in (0, 2), (0, 7), (1, 0), (3, 4):
                start = f"epoch: {epoch} start_step: {step}"
                fields += self.maybe(
                    f" phases {{ {start} size: {self.randint(1, 20)} }}"
                )
        return stage(kind, f"{fields} remainder: {remainder}")

    def numbers(self):
        text = self.chain(False, 2)
        text += self.maybe(stage("cast", f"dtype: {self.choice(DTYPES)}"))
        if self.random() < 0.2:
            other = self.chain(self.random() < 0.5, 1) + stage("rename", 'name: "b"')
            text = stage("zip", f"inputs {{\n{text}}} inputs {{\n{other}}}")
        text += self.maybe(stage("enumerate", self.maybe("start: -5")))
        return text + self.batch("batch", f"size: {self.choice([1, 7, 32])}")

    def documents(self):
        text = self.chain(True, 1)
        size = f"size: {self.choice([1, 3, 8])} "
        padding = self.maybe("padding { value: -1 } ") + self.maybe("multiple: 8")
        pick = self.randrange(6)
        if pick == 0 and self.random() < 0.5:
            budget = f"budget: {self.choice([40, 100, 700])} "
            budget += f"window: {self.choice([1, 16, 1100])} "
            budget += self.maybe("max_rows: 9 ") + self.choice(
                [padding, "ragged: true"]
            )
            return text + stage("batch_by_length", budget)
        if pick == 0:
            return text + self.batch("padded_batch", size + padding)
        if pick == 1:
            buckets = "boundaries: [5, 20, 44] batch_sizes: [4, 7, 3, 1] "
            buckets += self.choice([padding, "pad_to_boundary: true"])
            return text + self.batch("bucket_by_sequence_length", buckets)
        if size_of(text) > 5000:
            text += stage("take", "count: 700")
        if not re.search("shuffle|repeat|sample", text):
            text += self.maybe(stage("enumerate"))
        fields = 'features: "value" '
        if pick > 2:
            fields += f"length: {self.choice([7, 32, 50])} "
            fields += self.maybe("labels {} ") + self.maybe("cu_seqlens: true ")
        if pick > 3:
            policy = self.choice(["SPLIT", "TRUNCATE", "DROP"])
            fields += f"method: BEST_FIT long_documents: {policy} "
            fields += self.maybe(f"window: {self.choice([1, 16, 100])}")
        text += stage("pack" if pick > 2 else "unbatch", fields)
        text += self.choice(
            ["", "", stage("skip", "count: 3"), stage("repeat", "count: 2")]
        )
        return text + self.batch("batch", size)

    def job(self):
        text = self.documents() if self.random() < 0.4 else self.numbers()
        replicas = self.choice([1, 1, 2, 5])
        # Lanes refuse these stages, or some places for them.
        if not re.search("bucket|by_length|interleave|choose|enumerate", text):
            text = self.maybe(f"lanes: {self.choice([2, 3, 8])}\n") + text
        if '"notes"' in text and "split" not in text and self.random() < 0.5:
            until = (
                f"until_epoch: {self.choice([0, 1, 3])} until_pass: {self.randrange(3)}"
            )
            growth = f'source: "notes" records: {self.randint(30, 90)} {until}'
            text += f"history {{ growth {{ {growth} }} }}\n"
        return f"seed: {self.getrandbits(64)}\n{text}", {
            "epoch": self.choice([0, 0, 3]),
            "epochs": self.choice([1, 2]),
            "start_step": self.choice([0, 0, 0, 2]),
            "steps": 25,
            "replicas": replicas,
            "replica": self.randrange(replicas),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100)
    arguments = parser.parse_args()

    agreed = differed = 0
    refusals = collections.Counter()
    with tempfile.TemporaryDirectory() as temporary:
        folder = pathlib.Path(temporary)
        write_megatron(folder, "docs")
        write_megatron(folder, "notes")
        for seed in range(arguments.first, arguments.first + arguments.count):
            text, options = Generator(seed).job()
            (folder / "spec").write_text(text, encoding="utf-8")
            flags = [f"--{k.replace('_', '-')}={v}" for k, v in options.items()]
            command = [arguments.tool, "run", folder / "spec", "--json", *flags]
            done = subprocess.run(command, capture_output=True, timeout=60)
            # A lane without rows to repeat fails only where it is read.
            if done.returncode == 0 and "lanes" in text:
                command.remove(f"--replica={options['replica']}")
                command.remove(f"--start-step={options['start_step']}")
                whole = subprocess.run(command, capture_output=True, timeout=60)
                done = whole if whole.returncode == 2 else done
            if done.returncode == 2:
                reason = done.stderr.decode().strip().rpartition("): ")[2]
                refusals[re.sub(r"\d+", "N", reason)] += 1
                continue
            output = json.loads(done.stdout) if done.returncode == 0 else {}
            checksums = output.get("order_checksum"), output.get("content_checksum")
            expected = job.run(text, **options)
            if checksums == expected:
                agreed += 1
                continue
            differed += 1
            print(f"seed {seed}: the tool gives {checksums}, the model {expected}")
            print(*flags, done.stderr.decode(), f"\n{text}")
    print(f"{agreed} agree, {differed} differ, {refusals.total()} were refused")
    for reason, count in refusals.most_common():
        print(f"{count:6} {reason}")
    # Some random specs are invalid, but most must run.
    return 0 if differed == 0 and agreed >= 0.8 * arguments.count else 1


if __name__ == "__main__":
    sys.exit(main())
