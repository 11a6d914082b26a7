"""The commands that need Python. The isofeed tool has all the others."""

import sys

from . import tokenize_files

if __name__ == "__main__":
    if sys.argv[1:2] == ["tokenize"]:
        sys.exit(tokenize_files.main(sys.argv[2:], "python -m isofeed tokenize"))
    asked = sys.argv[1:] in (["-h"], ["--help"])
    usage = "usage: python -m isofeed tokenize [--help] ..."
    print(usage, file=sys.stdout if asked else sys.stderr)
    sys.exit(0 if asked else 2)
