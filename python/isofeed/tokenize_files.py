"""Turns files of text into a snapshot of tokens, which any trainer then opens.

    python -m isofeed tokenize 'web/*.parquet' --tokenizer openai-community/gpt2 \\
        --end '<|endoftext|>' --output web-tokens

Each line, JSON line or row of a table is a document, and becomes the feature
"tokens". Run it again to go on after a crash, or to add new files.
"""

import argparse
import re
import sys
from collections.abc import Sequence

from . import _tokenizer
from ._dataset import Dataset
from ._errors import Error

_FAILED = 2
_INTERRUPTED = 130
_HAS_NO_FIELDS = "`features` does not apply to the format lines"
# The library's advice, in the words of this command.
_AS_FLAGS = {
    "`features`": "--field",
    "name its feature with `feature`": "leave it out",
    "a mask_bad_records stage": "--max-bad-records N",
    "`format`": "--format",
    "check `paths`": "check the paths",
}


def _token(text: str) -> _tokenizer.Token:
    return int(text) if text.isdecimal() else text


def _parser(prog: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog, description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="files, folders or globs")
    add("--tokenizer", required=True, help="a tokenizer.json, or a name on the Hub")
    add("--output", required=True, metavar="DIR", help="the folder of the snapshot")
    add("--field", help="the JSON field or the column (default: text)")
    add("--format", help="such as lines, jsonl or parquet (default: from the content)")
    add("--begin", type=_token, metavar="TOKEN", help="put before each document")
    add("--end", type=_token, metavar="TOKEN", help="put after each; a number is an id")
    add("--no-special-tokens", action="store_true", help="leave out those like [CLS]")
    add("--dtype", help="default: the narrowest that holds every id")
    add("--max-bad-records", type=int, default=0, metavar="N", help="leave out up to N")
    add("--threads", type=int, default=0, metavar="N", help="default: every core")
    add("--task", type=int, metavar="I", help="do only this share, counted from 0")
    add("--tasks", type=int, metavar="N", help="how many shares there are")
    add(
        "--launched",
        action="store_true",
        help="take both from torchrun, mpirun, srun or a Slurm array",
    )
    return parser


def _snapshot(flags: argparse.Namespace, field: str | None) -> Dataset:
    """`field` is None for lines of plain text."""
    texts = Dataset.from_files(
        flags.paths,
        format=flags.format,
        feature=None if field else "tokens",
        features=[field] if field else (),
    )
    if flags.max_bad_records:
        texts = texts.mask_bad_records(flags.max_bad_records)
    tokens = texts.tokenize(
        field or "tokens",
        flags.tokenizer,
        begin=flags.begin,
        end=flags.end,
        add_special_tokens=not flags.no_special_tokens,
        dtype=flags.dtype,
    )
    if field not in (None, "tokens"):
        tokens = tokens.rename(field, "tokens")
    return tokens.snapshot(flags.output)


def _run(flags: argparse.Namespace) -> str:
    """Returns what to tell the user."""
    _tokenizer.leave_threads_to_the_pipeline()
    task, tasks = flags.task, flags.tasks
    if task is None and not flags.launched:
        task, tasks = 0, 1
    options = {"task": task, "tasks": tasks, "threads": flags.threads}
    try:
        complete = _snapshot(flags, flags.field or "text").prepare(**options)
    except Error as error:
        # Asking for the format beforehand would have each task index all files.
        if flags.field or _HAS_NO_FIELDS not in str(error):
            raise
        complete = _snapshot(flags, None).prepare(**options)
    if not complete:
        return "this task is done; the task that ends last finishes the snapshot"
    stored = Dataset.from_files(flags.output)
    dtype = stored.element_spec["tokens"].dtype
    return f"{flags.output}: {len(stored)} documents, as {dtype} tokens"


def main(argv: Sequence[str] | None = None, prog: str = "isofeed-tokenize") -> int:
    """Returns the exit status."""
    parser = _parser(prog)
    flags = parser.parse_args(argv)
    if (flags.task is None) != (flags.tasks is None):
        parser.error("give both --task and --tasks, or neither")
    if flags.launched and flags.task is not None:
        parser.error("give --launched or --task, not both")
    if flags.max_bad_records < 0:
        parser.error(f"--max-bad-records is {flags.max_bad_records}; use 0 or more")
    try:
        print(_run(flags))
    except (Error, ImportError) as error:
        message = re.sub(r"^spec: stages\[\d+\] \(\w+\): ", "", str(error))
        message = re.sub(r'format="(\w+)"', r"--format \1", message)
        for phrase, flag in _AS_FLAGS.items():
            message = message.replace(phrase, flag)
        print(f"isofeed: {message}", file=sys.stderr)
        return _FAILED
    except KeyboardInterrupt:
        print("isofeed: interrupted; run it again to go on", file=sys.stderr)
        return _INTERRUPTED
    return 0


if __name__ == "__main__":
    sys.exit(main())
