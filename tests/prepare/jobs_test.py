"""Preparing in several processes. Usage: jobs_test.py TOOL COUNTING_JOB [TEST...]"""

import ast
import collections
import json
import os
import struct
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

TOOL = JOB = ""
FILES, LINES = 9, 1500
SPEC = """
stages { files { paths: "text" } }
stages { snapshot { path: "%s" } }
stages { pack { length: 8 } }
"""


class JobCase(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        (self.folder / "text").mkdir()
        for file in range(FILES):
            lines = range(file * LINES, (file + 1) * LINES)
            (self.folder / f"text/{file}.txt").write_text(
                "".join(f"{n}\n" for n in lines)
            )

    def call(self, *words, ok=True, **variables):
        environment = {**os.environ, "ISOFEED_CACHE_DIR": "cache", **variables}
        result = subprocess.run(
            words,
            cwd=self.folder,
            env=environment,
            capture_output=True,
            text=True,
            timeout=200,
        )
        self.assertEqual(result.returncode == 0, ok, result.stderr)
        return result.stdout + result.stderr

    def files_in(self, name):
        folder = self.folder / name
        return {
            p.relative_to(folder): p.read_bytes()
            for p in folder.rglob("*")
            if p.is_file()
        }

    def spec(self, name):
        (self.folder / f"{name}.txtpb").write_text(SPEC % name)
        return f"{name}.txtpb"


class Tasks(JobCase):
    def test_tasks_and_arrays_make_the_same_snapshot(self):
        self.assertIn("prepared", self.call(TOOL, "prepare", self.spec("alone")))
        for task in (1, 2, 0):
            said = self.call(
                TOOL, "prepare", self.spec("tasks"), "--task", str(task), "--tasks", "3"
            )
            self.assertIn("prepared" if task == 0 else "ends last", said)
        array = {
            "SLURM_ARRAY_TASK_MIN": "10",
            "SLURM_ARRAY_TASK_MAX": "30",
            "SLURM_ARRAY_TASK_STEP": "20",
            "SLURM_ARRAY_TASK_COUNT": "2",
        }
        for task, parts in (("30", 4), ("10", 9)):
            self.call(
                TOOL,
                "prepare",
                self.spec("array"),
                "--launched",
                SLURM_ARRAY_TASK_ID=task,
                **array,
            )
            self.assertEqual(len(list(self.folder.glob("array/parts/*"))), parts)
        self.assertEqual(self.files_in("tasks"), self.files_in("alone"))
        self.assertEqual(self.files_in("array"), self.files_in("alone"))

    def test_bad_tasks_are_refused(self):
        spec = self.spec("out")
        self.assertIn(
            "task 3 of 3",
            self.call(TOOL, "prepare", spec, "--task", "3", "--tasks", "3", ok=False),
        )
        self.assertIn(
            "--tasks", self.call(TOOL, "prepare", spec, "--task", "0", ok=False)
        )
        self.assertIn(
            "--array=0-63",
            self.call(
                TOOL, "prepare", spec, "--launched", ok=False, SLURM_ARRAY_TASK_ID="5"
            ),
        )

    def test_the_layout_is_plain_npy(self):
        self.call(TOOL, "prepare", self.spec("out"))
        manifest = json.loads((self.folder / "out/manifest.json").read_text())
        column = manifest["columns"][0]
        part = self.folder / "out/parts" / manifest["parts"][1]["folder"]
        offsets = (part / column["offsets"]).read_bytes()
        header = ast.literal_eval(offsets[10:4096].decode())
        self.assertEqual((header["descr"], header["shape"]), ("<i8", (LINES + 1,)))
        start, end = struct.unpack_from("<2q", offsets, 4096 + 8 * 7)
        values = (part / column["values"]).read_bytes()[4096:]
        self.assertEqual(int(values[start:end]), LINES + 7)


class Mpi(JobCase):
    def ranks(self, *words, ok=True):
        launcher = [
            os.environ["MPIRUN"],
            "--allow-run-as-root",
            "--oversubscribe",
            "-np",
            "3",
        ]
        return self.call(*launcher, *words, ok=ok)

    def test_a_map_runs_once_for_each_record_through_a_kill(self):
        self.ranks(JOB, "prepare", "out", str(4 * LINES + LINES // 2), ok=False)
        finished = len(list(self.folder.glob("out/parts/*/part.json")))
        self.assertTrue(0 < finished < FILES, finished)
        before = (self.folder / "calls").read_text().split()
        self.ranks(JOB, "prepare", "out")
        rows = self.call(JOB, "train", "out")
        calls = [int(line) for line in (self.folder / "calls").read_text().split()]
        self.assertEqual(set(calls), set(range(FILES * LINES)))
        self.assertEqual(len(calls) - len(before), (FILES - finished) * LINES)
        repeated = {
            n // LINES for n, count in collections.Counter(calls).items() if count > 1
        }
        self.assertLessEqual(len(repeated), 3, "each rank had one part in progress")

        by_tool = json.loads(
            self.call(TOOL, "run", "job.txtpb", "--epochs", "2", "--json")
        )
        self.assertEqual(by_tool["elements"], int(rows))
        self.call(JOB, "prepare", "alone")
        self.assertEqual(self.files_in("out"), self.files_in("alone"))

    def test_the_tool_prepares_as_ranks(self):
        self.call(TOOL, "prepare", self.spec("alone"))
        for flag in ("--mpi", "--launched"):
            self.ranks(TOOL, "prepare", self.spec(flag[2:]), flag)
            self.assertEqual(self.files_in(flag[2:]), self.files_in("alone"))


if __name__ == "__main__":
    TOOL, JOB = sys.argv.pop(1), sys.argv.pop(1)
    unittest.main()
