"""The `isofeed` command: the C++ tool, and `isofeed tokenize`, which needs Python."""

import os
import signal
import sys
from pathlib import Path

from . import tokenize_files

_TOOL = Path(__file__).with_name("_tool") / "isofeed"
_MORE_HELP = "From Python's package, there is also: isofeed tokenize [--help] ...\n"


def main() -> int:
    if sys.argv[1:2] == ["tokenize"]:
        return tokenize_files.main(sys.argv[2:], "isofeed tokenize")
    if sys.argv[1:] in (["-h"], ["--help"]):
        print(_MORE_HELP, flush=True)
    if not _TOOL.exists():
        print(
            f"isofeed: {_TOOL} is missing; build the package with ISOFEED_TOOL=ON",
            file=sys.stderr,
        )
        return 2
    # Python ignores this signal, and the tool would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(_TOOL, ["isofeed", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
