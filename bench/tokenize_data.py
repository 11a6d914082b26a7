"""Makes W7's Parquet files from the text in some of Debian 12's packages.

That is two dictionaries, the manuals of Perl, Python and Linux, and then the source
of Linux until there is enough. No document occurs twice.
"""

# mypy: disable-error-code="import-not-found, import-untyped"

import gzip
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

PACKAGES = ("dict-gcide", "dict-wn", "perl-doc", "python3.11-doc", "linux-source-6.1")
FILES = 8
TOTAL_BYTES = 256_000_000
DOCUMENT_BYTES = 4000


def texts_in(root: Path) -> Iterator[bytes]:
    for path in sorted(root.rglob("*.dict.dz")):
        yield gzip.decompress(path.read_bytes())
    for path in sorted([*root.rglob("*.pod"), *root.rglob("*.rst.txt")]):
        yield path.read_bytes()
    (source,) = root.rglob("linux-source-*.tar.xz")
    with tarfile.open(source, "r|xz") as archive:
        for member in archive:
            # Drivers and architectures are full of tables that a program wrote.
            is_wanted = member.name.endswith((".rst", ".txt", ".yaml", ".c", ".h"))
            if is_wanted and member.name.split("/")[1] not in ("arch", "drivers"):
                file = archive.extractfile(member) if member.isfile() else None
                yield file.read() if file else b""


def documents_in(root: Path) -> list[str]:
    documents: dict[str, None] = {}
    total = 0
    for text in texts_in(root):
        start = 0
        while start < len(text):
            end = text.find(b"\n", start + DOCUMENT_BYTES) + 1 or len(text)
            document = text[start:end].decode(errors="ignore")
            if document not in documents:
                documents[document] = None
                total += end - start
            if total >= TOTAL_BYTES:
                return list(documents)
            start = end
    raise SystemExit(f"the packages hold only {total} bytes of text")


def make(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(
            ["apt-get", "-qq", "download", *PACKAGES], cwd=scratch, check=True
        )
        for package in Path(scratch).glob("*.deb"):
            subprocess.run(["dpkg-deb", "-x", package, "root"], cwd=scratch, check=True)
        documents = documents_in(Path(scratch, "root"))
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(FILES):
        table = pa.table({"text": documents[number::FILES]})
        path = folder / f"{number}.parquet"
        pq.write_table(table, path, row_group_size=1000, compression="snappy")
