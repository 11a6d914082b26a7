"""The isofeed tool as a user runs it. Usage: tool_test.py TOOL [TEST...]"""

import json
import lzma
import os
import pty
import random
import resource
import select
import shutil
import signal
import struct
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

TOOL = ""
STORED = Path(__file__).resolve().parent / "stored"
MIX = """
seed: 42
stages { sample_from_datasets {
  inputs { weight: 0.7  stages { range { name: "a" count: 1000 } }
           stages { shuffle {} }  stages { repeat {} } }
  inputs { weight: 0.3  stages { range { name: "b" count: 300 } }
           stages { shuffle {} } }
} }
stages { batch { size: 50 } }
"""
KEYS = ("steps", "elements", "order_checksum", "content_checksum")


def totals(output):
    return {key: json.loads(output)[key] for key in KEYS}


def wait_for(path, process):
    while not path.exists() and process.poll() is None:
        time.sleep(0.001)


def wait_for_a_step(log, process):
    wait_for(log, process)
    while "\nstep\t" not in log.read_text() and process.poll() is None:
        time.sleep(0.001)


class ToolCase(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        (self.folder / "mix").write_text(MIX)

    def call(self, line, status=0, launcher=(), **options):
        result = subprocess.run(
            [*launcher, TOOL, *line.split()],
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=200,
            **options,
        )
        self.assertEqual(result.returncode, status, f"{line}: {result.stderr}")
        return result

    def totals(self, line, **options):
        return totals(self.call(line + " --json", **options).stdout)

    def start(self, line, launcher=(), stderr=subprocess.DEVNULL):
        process = subprocess.Popen(
            [*launcher, TOOL, *line.split()],
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
            stderr=stderr,
            # Tests that run in the background would pass on an ignored SIGINT.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        self.addCleanup(process.wait)
        self.addCleanup(process.terminate)
        return process


class Commands(ToolCase):
    def test_order_lists_rows_in_global_order(self):
        lines = self.call("order mix --steps 3 --replicas 4").stdout.splitlines()
        self.assertEqual(lines[0], "epoch\tstep\treplica\trow\tsource\trecord\tpass")
        rows = [line.split("\t") for line in lines[1:]]
        places = [(int(row[1]), int(row[3])) for row in rows]
        self.assertEqual(places, [(s, r) for s in range(3) for r in range(50)])
        own = self.call("order mix --start-step 2 --steps 1 --replicas 4 --replica 1")
        self.assertEqual(own.stdout.splitlines()[1:], lines[1 + 113 : 1 + 126])

    def test_replicas_add_up_to_one_checksum(self):
        whole = self.totals("run mix --steps 30 --threads 1")
        split = json.loads(self.call("run mix --steps 30 --replicas 3 --json").stdout)
        self.assertEqual({key: split[key] for key in KEYS}, whole)
        for lane in (slice(0, 16), slice(16, 32)):
            parts = [int(one["order_checksum"][lane], 16) for one in split["replicas"]]
            self.assertEqual(sum(parts) % 2**64, int(whole["order_checksum"][lane], 16))
        planned = self.totals("checksum mix --steps 30 --replicas 3 --replica 2")
        self.assertEqual(
            planned["order_checksum"], split["replicas"][2]["order_checksum"]
        )
        self.assertNotEqual(self.totals("run mix --steps 30 --seed 0"), whole)

    def test_record_replay_merge_and_diff(self):
        whole = self.totals("record mix --steps 30 -o whole")
        self.assertEqual(self.totals("replay whole --replicas 7 --threads 3"), whole)
        for rank in range(2):
            self.call(
                f"record mix --steps 30 -o r{{replica}} --replicas 2 --replica {rank}"
            )
        self.call("merge r0 r1 -o merged")
        self.call("diff merged whole")
        self.call("record mix --steps 30 --skip 4-5 -o skipped")
        self.assertIn("step 4", self.call("diff whole skipped", status=1).stdout)
        self.assertEqual(
            self.call("order whole").stdout, self.call("order mix --steps 30").stdout
        )

    def test_locate_export_and_import(self):
        (self.folder / "one").write_text(
            "stages { range { count: 9 } } stages { batch { size: 2 } }"
        )
        (self.folder / "list").write_text("8\n3\n8\n")
        self.call("import one list -o listed")
        seen = self.call("locate listed 8").stdout.splitlines()
        self.assertEqual(seen[1:], ["0\t0\t0\t0\t0", "0\t1\t0\t0\t1"])
        self.call("export listed -o order.npy")
        self.assertEqual(
            json.loads(self.call("inspect order.npy --json").stdout)["records"], 3
        )

    def test_import_refuses_what_is_no_list_of_indices(self):
        header = "{'descr': '<i8', 'fortran_order': False, 'shape': (0,)}".ljust(117)
        (self.folder / "none.npy").write_bytes(
            b"\x93NUMPY\x01\x00\x76\x00" + header.encode() + b"\n"
        )
        (self.folder / "one").write_text("stages { range { count: 9 } }")
        for path, part in {
            "none.npy": "no indices",
            "/dev/zero": "not an index",
            ".": "cannot read",
        }.items():
            result = self.call(f"import one {path} -o listed", status=2)
            self.assertIn(part, result.stderr)
        self.assertFalse((self.folder / "listed").exists())

    def test_import_never_flattens_a_table_in_silence(self):
        def npy(shape):
            header = f"{{'descr': '|u1', 'fortran_order': False, 'shape': {shape}}}"
            start = b"\x93NUMPY\x01\x00\x76\x00" + header.ljust(117).encode()
            return start + b"\n" + bytes(range(8))

        def read(content, status=0):
            (self.folder / "list").write_bytes(content)
            return self.call("import one list -o listed", status=status).stderr

        (self.folder / "one").write_text(
            "stages { range { count: 9 } } stages { batch { size: 4 } }"
        )
        for table in (
            b"0 8\n1 3\n",
            b"0, 8\r1, 3",
            b"0,8\n",
            b"1 2 3\n4 5 6",
            npy((4, 2)),
        ):
            self.assertIn("columns", read(table, status=2))
        self.assertIn("one dimension", read(npy((2, 2, 2)), status=2))
        self.assertIn("UTF-16", read("8\n".encode("utf-16"), status=2))
        for batches in (b"1 2 3\n4\n", npy((2, 4))):
            self.assertIn("row by row", read(batches))
        for plain in (
            b"8\r3\r",
            b"8, 3, 1\r\n\r\n",
            npy((8,)),
            npy((8, 1)),
            npy((1, 8)),
        ):
            self.assertEqual(read(plain), "")

    def test_a_spec_may_end_its_lines_in_any_way(self):
        lines = [
            "stages { range { count: 9 } }",
            "# Three.",
            "stages { batch { size: 3 } }",
        ]
        for end in ("\r", "\r\n"):
            (self.folder / "spec").write_bytes((end.join(lines) + "\n").encode())
            self.assertEqual(self.totals("run spec")["steps"], 3)
            (self.folder / "spec").write_bytes(end.join([*lines, "oops: 1"]).encode())
            self.assertIn("spec:4:", self.call("run spec", status=2).stderr)

    def test_the_current_folder_need_not_be_utf8(self):
        self.folder /= os.fsdecode(b"caf\xe9")
        self.folder.mkdir()
        (self.folder / "notes.txt").write_text("one\ntwo\n")
        (self.folder / "spec").write_text('stages { files { paths: "notes.txt" } }')
        self.assertEqual(
            self.totals("record spec -o order"), self.totals("replay order")
        )

    def test_inspect_prints_a_starter_spec_that_runs(self):
        (self.folder / "notes.txt").write_text("one\ntwo\nthree")
        info = json.loads(self.call("inspect notes.txt --json").stdout)
        self.assertEqual((info["format"], info["records"]), ("lines", 3))
        self.assertIn("value", json.dumps(info["features"]))
        (self.folder / "spec").write_text(self.call("inspect notes.txt --spec").stdout)
        self.assertEqual(self.totals("run spec")["elements"], 3)
        self.assertIn("absent", self.call("inspect absent", status=2).stderr)

    def starter(self, line):
        """What inspect says, once its starter spec has run over all the records."""
        info = json.loads(self.call(f"inspect {line} --json").stdout)
        self.assertEqual(info["spec"], self.call(f"inspect {line} --spec").stdout)
        (self.folder / "spec").write_text(info["spec"])
        return info, self.totals("run spec")["elements"]

    def test_inspect_lists_the_fields_of_jsonl(self):
        lines = b'{"id": 1, "m": {"s": 0.5}, "t": ["a"]}\n{"id": 2, "o": [{}]}\n'
        (self.folder / "a.jsonl.xz").write_bytes(lzma.compress(lines))
        info, rows = self.starter("a.jsonl.xz")
        self.assertEqual(([f["name"] for f in info["features"]], rows), (["value"], 2))
        self.assertIn("--format jsonl", info["notes"][0])
        info, rows = self.starter("a.jsonl.xz --format jsonl")
        names = [f["name"] for f in info["features"]]
        self.assertEqual((names, rows), (["id", "m.s", "t", "t.lengths"], 2))
        self.assertIn('"o"', info["notes"][0])
        (self.folder / "b.jsonl").write_text("[1]\n[2]\n")
        self.assertEqual(self.starter("b.jsonl --format jsonl")[1], 2)

    def test_inspect_describes_llmc_shards(self):
        for name in ("0.bin", "1.bin"):
            header = struct.pack("<3i", 20240520, 1, 2100).ljust(1024, b"\0")
            (self.folder / name).write_bytes(header + bytes(4200))
        info, rows = self.starter("*.bin")
        self.assertEqual(
            (info["format"], info["files"], info["records"], rows),
            ("llm.c", 2, 4200, 4),
        )
        self.assertEqual(info["features"][0]["dtype"], "uint16")

    def test_inspect_shows_options_that_are_not_features(self):
        (self.folder / "a.tfrecord").write_bytes(
            bytes.fromhex("000000000000000029039807d8ea82a2")
        )
        self.assertIn(
            "options:\n  raw: true", self.call("inspect a.tfrecord --raw").stdout
        )
        self.assertIn(
            "parallel_folders", self.call("inspect a --format x", status=2).stderr
        )

    def test_the_advice_for_an_unsorted_tar_works(self):
        (self.folder / "d").mkdir()
        names = [f"d/{key}.{field}" for field in ("src", "tgt") for key in range(4)]
        for name in names:
            (self.folder / name).write_text(name)
        subprocess.run(["tar", "cf", "a.tar", *names], cwd=self.folder, check=True)
        self.assertIn("4 of 8 samples", self.starter("a.tar")[0]["notes"][0])
        subprocess.run(
            ["tar", "--sort=name", "-cf", "a.tar", "d"], cwd=self.folder, check=True
        )
        info, rows = self.starter("a.tar")
        self.assertEqual((info["notes"], rows), ([], 4))

    def test_a_checkpoint_or_a_recording_cannot_be_a_url(self):
        for line in "run mix --checkpoint s3://b/x", "record mix -o s3://b/x":
            self.assertIn("on a disk", self.call(f"{line} --steps 1", status=2).stderr)

    def test_inspect_describes_checkpoints_and_recordings(self):
        self.call("record mix --start-step 2 --steps 3 -o order --checkpoint saved")
        self.assertEqual(
            self.call("inspect saved --details").stdout,
            "format: checkpoint\nseed: 42\nsteps: 3\nepoch: 0\nstep: 5\n"
            "mixture_rows: [250]\nsource a: 108 records\nsource b: 42 records\n",
        )
        saved = json.loads(self.call("inspect saved --json").stdout)
        self.assertEqual(
            (saved["mixture_rows"], saved["sources"]["b"], saved["history"]),
            ([250], {"records": 42, "tokens": 0}, ""),
        )
        self.assertEqual(
            json.loads(self.call("inspect order --json").stdout),
            {"paths": ["order"], "format": "recording", "steps": 3, "complete": True},
        )
        both = self.call("inspect order saved --json").stdout.splitlines()
        self.assertEqual(
            [json.loads(line)["format"] for line in both], ["recording", "checkpoint"]
        )
        self.assertIn("not data", self.call("inspect saved --spec", status=2).stderr)
        os.truncate(self.folder / "saved", 30)
        self.assertIn("cut short", self.call("inspect saved", status=2).stderr)

    def test_verify_exits_by_its_verdict(self):
        self.call("run mix --steps 9 --replicas 2 --log log")
        self.call("verify mix log")
        early = self.call("verify mix log --steps 999", status=1)
        self.assertIn("stop before", early.stdout)
        self.assertIn("not a spec", self.call("verify log log", status=2).stderr)
        self.assertIn(
            "seed 42, not 1", self.call("verify mix log --seed 1", status=1).stdout
        )

    def test_a_lone_process_in_a_slurm_script_is_the_only_replica(self):
        script = {**os.environ, "SLURM_NTASKS": "4", "SLURM_PROCID": "0"}
        self.assertEqual(
            self.totals("run mix --steps 2 --launched", env=script)["elements"], 100
        )
        torchrun = {**os.environ, "WORLD_SIZE": "2", "RANK": "1", "LOCAL_RANK": "1"}
        self.assertEqual(
            self.totals("run mix --steps 2 --launched", env=torchrun)["elements"], 50
        )

    def test_bad_usage_exits_2_and_says_why(self):
        (self.folder / "bad").write_text("stages { rnage {} }")
        for line, part in {
            "": "--version",
            "frobnicate": "frobnicate",
            "run": "SPEC",
            "run absent": "absent",
            "run bad": "bad:1:",
            "run mix": "--steps",
            "run mix --steps -1": "-1",
            "run mix --steps 1 --replicas 0": "--replicas",
            "run mix --steps 1 --replicas 2 --replica 2": "no replica 2",
            "run mix --steps 1 --device cuda:99": "GPU 99",
            "run mix --steps 1 --skip 5-1": "--skip",
            "run mix --steps 1 --resume mix": "checkpoint",
            "record mix --steps 1 -o mix": "not a recording",
            "replay mix": "recording",
            "locate mix c:1 --steps 1": '"a", "b"',
        }.items():
            result = self.call(line, status=2)
            self.assertIn(part, result.stderr, line)
            self.assertEqual(result.stdout, "")

    def test_a_refused_run_keeps_the_older_recording(self):
        whole = self.totals("record mix --steps 3 -o order")
        self.assertIn("--steps", self.call("record mix -o order", status=2).stderr)
        for flag in (
            "--log absent/file",
            "--checkpoint absent/file",
            "--checkpoint both --log both",
        ):
            # A run that looked at the path only when it saves would never end.
            line = f"record mix --steps {10**15} -o order --checkpoint-every {10**15}"
            if "--checkpoint" not in flag:
                line += " --checkpoint saved"
            self.assertIn(flag.split()[1], self.call(f"{line} {flag}", status=2).stderr)
        self.assertEqual(self.totals("replay order"), whole)
        self.call("record mix -o new", status=2)
        self.assertFalse((self.folder / "new").exists())
        (self.folder / "absent").mkdir()
        self.call("record mix --steps 3 -o order --log absent/file")

    def first_progress(self, line):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.start(line, stderr=theirs)
        os.close(theirs)
        self.assertTrue(select.select([ours], [], [], 60)[0], "nothing was shown")
        return os.read(ours, 200).decode()

    def test_a_terminal_gets_a_progress_bar(self):
        shown = self.first_progress("run mix --steps 1000000000")
        self.assertRegex(shown, r"\[ +\] +0% +step \d+")

    def test_a_progress_bar_does_not_wait_for_a_scanned_epoch(self):
        (self.folder / "long").write_text(
            "stages { range { count: 1000 } }"
            "stages { repeat { count: 1000000000000 } }"
            "stages { filter { min: 5 } }"
        )
        self.assertRegex(self.first_progress("run long"), r"^\rstep \d+")


class Crashes(ToolCase):
    def check_prefix(self):
        """The recording replays some whole steps, and says that it is cut."""
        result = self.call("replay order --json", status=2)
        self.assertIn("incomplete", result.stderr)
        seen = totals(result.stdout)
        self.assertEqual(seen, self.totals(f"run mix --steps {seen['steps']}"))
        planned = self.totals("checksum order", status=2)
        self.assertEqual(planned, {**seen, "content_checksum": None})
        return seen["steps"]

    def test_kill_at_random_moments(self):
        saving = (
            "record mix -o order --checkpoint saved --log log --checkpoint-every 70"
        )
        chance = random.Random(1)
        for attempt in range(6):
            (self.folder / "saved").unlink(missing_ok=True)
            resume = " --resume previous" if attempt else ""
            process = self.start(
                f"{saving} --steps 1000000000 --replicas {1 + attempt % 3}{resume}"
            )
            wait_for(self.folder / "saved", process)
            time.sleep(chance.uniform(0, 0.03))
            process.kill()
            self.assertEqual(process.wait(), -signal.SIGKILL)
            steps = self.check_prefix()
            (self.folder / "saved").rename(self.folder / "previous")
        whole = self.totals(f"run mix --steps {steps + 9}")
        self.assertEqual(
            self.totals(f"{saving} --steps {steps + 9} --resume previous"), whole
        )
        self.assertEqual(self.totals("replay order"), whole)
        self.call("verify mix log")

    def test_a_signal_saves_the_checkpoint(self):
        job = "record mix -o order --log log --checkpoint saved "
        job += f"--checkpoint-every {10**15}"
        for number in (signal.SIGTERM, signal.SIGINT):
            (self.folder / "log").unlink(missing_ok=True)
            process = self.start(f"{job} --steps {10**15}")
            wait_for_a_step(self.folder / "log", process)
            process.send_signal(number)
            self.assertEqual(process.wait(60), -number)
            steps = json.loads(self.call("inspect saved --json").stdout)["steps"]
            self.assertEqual(self.check_prefix(), steps)
            self.assertEqual(
                self.totals(f"{job} --steps {steps + 9} --resume saved"),
                self.totals(f"run mix --steps {steps + 9}"),
            )
            self.call("verify mix log")

    def test_a_log_that_fails_later_keeps_the_older_recording(self):
        def small_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

        whole = self.totals("record mix --steps 3 -o order")
        result = self.call(
            "record mix --steps 9000 -o order --log log",
            status=2,
            preexec_fn=small_files,
        )
        self.assertIn("log: cannot write", result.stderr)
        self.assertEqual(self.totals("replay order"), whole)

    def test_a_failed_write(self):
        def small_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

        result = self.call(
            "record mix --steps 9000 -o order", status=2, preexec_fn=small_files
        )
        self.assertIn("order: cannot write", result.stderr)
        self.assertGreater(self.check_prefix(), 0)


class Show(ToolCase):
    def test_a_step_of_packed_rows(self):
        (self.folder / "lines").write_text("abc\nde\nfghij\n")
        (self.folder / "packed").write_text(
            'stages { files { name: "text" paths: "lines" format: LINES } }'
            "stages { pack { length: 4 labels {} cu_seqlens: true } }"
            "stages { batch { size: 2 remainder: PAD } }"
        )
        self.assertEqual(
            self.call("show packed --feature labels --values 3 --rows 1").stdout,
            "epoch 0, step 0, replica 0: 2 of 2 rows\n"
            "cu_seqlens: 0 3 4 ... 2 more\n"
            "max_seqlen: 3\n"
            "row 0: text:0[0:3] text:1[0:1]\n"
            "  labels int64[4]: 98 99 -100 ... 1 more\n"
            "... 1 more rows\n",
        )
        last = self.call("show packed --step 1 --replicas 2").stdout
        self.assertIn("row 0: text:2[3:5]\n  value int64[4]: 105 106 0 0\n", last)
        self.assertIn("replica 1: 0 of 1 rows", last)
        self.assertIn("row 1: (padding)\n", last)
        self.assertIn("no step 2", self.call("show packed --step 2", 2).stderr)

    def test_a_checkpoint_and_a_recording_show_the_same_step(self):
        self.call("record mix --steps 9 -o order")
        self.call("run mix --steps 7 --checkpoint saved")
        step = self.call("show mix --step 7").stdout
        self.assertIn("epoch 0, step 7", step)
        self.assertEqual(self.call("show mix --resume saved").stdout, step)
        self.assertEqual(self.call("show order --step 7").stdout, step)

    def test_text_is_quoted_and_cannot_command_the_terminal(self):
        (self.folder / "lines").write_bytes("caf\u00e9\x1b[2J\u009b\nx\n".encode())
        (self.folder / "text").write_text(
            'stages { files { paths: "lines" format: LINES } }'
            "stages { padded_batch { size: 2 } }"
        )
        shown = self.call("show text --mask 1", encoding="utf-8").stdout
        self.assertIn('uint8[11]: "caf\u00e9\\x1b[2J\\xc2\\x9b"\n', shown)
        self.assertIn("row 1: files:1 (masked)\n", shown)

    def test_a_picture(self):
        (self.folder / "pixels").write_bytes(bytes(range(120)))
        (self.folder / "images").write_text(
            'stages { files { paths: "pixels" format: FIXED_LENGTH '
            'features { name: "image" dtype: UINT8 shape: [4, 5] } } }'
            "stages { batch { size: 6 } }"
        )
        self.call("show images --picture step.png")
        png = (self.folder / "step.png").read_bytes()
        self.assertEqual(struct.unpack(">II", png[16:24]), (3 * 7 - 2, 2 * 6 - 2))
        self.assertIn("PNG", self.call("show images --picture mix", 2).stderr)
        self.assertEqual((self.folder / "mix").read_text(), MIX)
        refused = self.call("show mix --picture step.png", 2).stderr
        self.assertIn("with an image stage", refused)


class StoredFiles(ToolCase):
    """Files of format version 1, which every later release must open whole."""

    def test_they_give_what_they_gave(self):
        expected = totals((STORED / "expected.json").read_text())
        spec = STORED / "spec.txtpb"
        self.assertEqual(
            self.totals(f"run {spec} --epochs 2 --resume {STORED}/checkpoint-1"),
            expected,
        )
        self.assertEqual(self.totals(f"replay {STORED}/recording-1"), expected)
        self.assertIn(
            expected["content_checksum"],
            self.call(f"verify {spec} {STORED}/log-1").stdout,
        )

    def test_those_of_a_changed_job_on_a_snapshot_do_too(self):
        # Opening the spec may add to its prepared_dir, so the test takes a copy.
        shutil.copytree(STORED, self.folder / "stored")
        job = "stored/0.2"
        expected = totals((self.folder / job / "expected.json").read_text())
        self.assertEqual(
            self.totals(f"run {job}/spec.txtpb --steps 12 --resume {job}/checkpoint-1"),
            expected,
        )
        self.assertEqual(self.totals(f"replay {job}/recording-1"), expected)
        self.assertIn(
            expected["content_checksum"],
            self.call(f"verify {job}/spec.txtpb {job}/log-1 --steps 12").stdout,
        )

    def test_a_stored_snapshot_is_not_made_again(self):
        shutil.copytree(STORED, self.folder / "stored")
        parts = self.folder / "stored/0.2/snapshot/parts"
        before = {path: path.stat().st_mtime_ns for path in parts.rglob("*.npy")}
        self.call("prepare stored/0.2/snapshot.txtpb")
        self.assertEqual(len(before), 3)
        self.assertEqual(
            {path: path.stat().st_mtime_ns for path in parts.rglob("*.npy")}, before
        )


class Mpi(ToolCase):
    def mpirun(self, ranks):
        flags = (
            "--allow-run-as-root --oversubscribe --bind-to none --mca btl self,vader"
        )
        return [os.environ["MPIRUN"], *flags.split(), "-n", str(ranks)]

    def test_one_checksum_on_any_ranks(self):
        whole = self.totals("run mix --steps 200")
        for ranks in (1, 2, 3):
            self.assertEqual(
                self.totals("run mix --steps 200 --mpi", launcher=self.mpirun(ranks)),
                whole,
            )

    def test_killed_and_resumed_on_other_ranks(self):
        job = "record mix --mpi -o order{replica} --log log{replica} "
        job += "--checkpoint saved --checkpoint-every 100"
        process = self.start(f"{job} --steps 1000000000", self.mpirun(3))
        wait_for(self.folder / "saved", process)
        for thread in Path(f"/proc/{process.pid}/task").iterdir():
            for rank in (thread / "children").read_text().split():
                os.kill(int(rank), signal.SIGKILL)
        self.assertNotEqual(process.wait(), 0)
        steps = self.totals("run mix --steps 0 --resume saved")["steps"] + 250
        whole = self.totals(f"run mix --steps {steps}")
        self.assertEqual(
            self.totals(
                f"{job} --steps {steps} --resume saved", launcher=self.mpirun(2)
            ),
            whole,
        )
        self.assertIn(
            whole["order_checksum"], self.call("verify mix log0 log1 log2").stdout
        )
        self.call("merge order0 order1 order2 -o merged")
        self.assertEqual(self.totals(f"replay merged --steps {steps}"), whole)

    def test_a_signal_to_one_rank_saves_the_job(self):
        job = "run mix --mpi --log log{replica} --checkpoint saved "
        job += f"--checkpoint-every {10**15}"
        process = self.start(f"{job} --steps {10**15}", self.mpirun(3))
        wait_for_a_step(self.folder / "log2", process)
        ranks = [
            int(rank)
            for thread in Path(f"/proc/{process.pid}/task").iterdir()
            for rank in (thread / "children").read_text().split()
        ]
        # A rank handles signals from its first step on.
        for rank in range(2):
            wait_for_a_step(self.folder / f"log{rank}", process)
        os.kill(max(ranks), signal.SIGTERM)
        self.assertNotEqual(process.wait(60), 0)
        steps = json.loads(self.call("inspect saved --json").stdout)["steps"]
        self.call(f"verify mix log0 log1 log2 --steps {steps}")
        self.assertEqual(
            self.totals(f"run mix --steps {steps + 9} --resume saved"),
            self.totals(f"run mix --steps {steps + 9}"),
        )

    def test_two_replicas_of_two_peers_verify_and_resume_on_other_ranks(self):
        job = "record mix --mpi -o order{replica} --log log{replica}-{peer} "
        job += "--checkpoint saved"
        self.assertEqual(
            self.totals(f"{job} --peers 2 --steps 40", launcher=self.mpirun(4)),
            self.totals("run mix --steps 40"),
        )
        whole = self.totals("run mix --steps 70")
        self.assertEqual(
            self.totals(
                f"{job} --peers 3 --steps 70 --resume saved", launcher=self.mpirun(3)
            ),
            whole,
        )
        logs = "log0-0 log0-1 log0-2 log1-0 log1-1"
        verdict = self.call(f"verify mix {logs} --steps 70").stdout
        self.assertIn(f"elements: {whole['elements']}\n", verdict)
        self.assertIn(whole["content_checksum"], verdict)
        self.call("merge order0 order1 -o merged")
        self.assertEqual(self.totals("replay merged"), whole)

    def test_peers_that_differ_are_named(self):
        # The changed token lies outside the bytes that fingerprints sample.
        tokens = bytearray(random.Random(1).randbytes(1 << 20))
        for copy in "good", "bad":
            (self.folder / f"{copy}.bin").write_bytes(tokens)
            (self.folder / copy).write_text(
                f'stages {{ tokens {{ paths: "{copy}.bin" length: 512 dtype: UINT16 '
                "labels {} } } stages { batch { size: 8 } }"
            )
            tokens[8192 * 30 + 5000] ^= 1
        flags = "--mpi --peers 2 --log log{replica}-{peer}"
        first = [*self.mpirun(3), TOOL, *f"run good {flags} : -n 1".split()]
        result = self.call(f"run bad {flags}", status=2, launcher=first)
        self.assertIn(
            "ranks 2 and 3 are peers of replica 1, but got other bytes", result.stderr
        )
        for how in "", "--order-only":
            verdict = self.call(f"verify good log0-0 log0-1 log1-0 log1-1 {how}", 1)
            self.assertIn("replica 1, peer 1, epoch 0, step 30: ", verdict.stdout)
            self.assertIn("it got other bytes than peer 0", verdict.stdout)

    def test_peers_must_divide_the_ranks(self):
        job = "run mix --steps 5 --mpi --peers 2"
        result = self.call(job, status=2, launcher=self.mpirun(3))
        self.assertIn("--peers is 2, but the job has 3 ranks", result.stderr)

    def test_ranks_that_differ_stop_at_once(self):
        first = [
            *self.mpirun(1),
            TOOL,
            *["run", "mix", "--steps", "5", "--mpi", ":", "-n", "1"],
        ]
        result = self.call("run mix --steps 5 --mpi --seed 1", status=2, launcher=first)
        self.assertIn("rank 1 has another seed", result.stderr)


if __name__ == "__main__":
    TOOL = os.path.abspath(sys.argv.pop(1))
    unittest.main()
