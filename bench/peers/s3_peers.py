"""W9 for other loaders: `write PEER FOLDER`, or `run PEER VARIANT CACHE`.

Each reads, as the only replica, a data set that is the size of one replica's share.
That spares it every byte of the other replicas. `run` prints seconds and records.
"""

import importlib
import json
import os
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

RECORD_BYTES = 110_000
RECORDS_IN_SHARD = 600
OWN_SHARDS = 16
BATCH = 64
MODULES = {
    "mosaic": "streaming",
    "litdata": "litdata",
    "webdataset": "webdataset",
    "zephon": "zephon",
}


def multiply_shard(folder: Path, list_key: str, entry_of: Any) -> None:
    """Turns a data set of one shard into one of many links to it."""
    index = json.loads((folder / "index.json").read_text())
    (first,) = index[list_key]
    shards = []
    for number in range(OWN_SHARDS):
        shard = json.loads(json.dumps(first))
        entry, key = entry_of(shard)
        original = entry[key]
        stem, suffix = original.rsplit("0.", 1)
        entry[key] = f"{stem}{number}.{suffix}"
        if number > 0:
            os.link(folder / original, folder / entry[key])
        shards.append(shard)
    (folder / "index.json").write_text(json.dumps({**index, list_key: shards}))


def write(peer: str, bucket: Path) -> None:
    records = [{"bin": os.urandom(RECORD_BYTES)} for _ in range(RECORDS_IN_SHARD)]
    if peer in ("mosaic", "zephon") and not (bucket / "mds").exists():
        from streaming import MDSWriter

        with MDSWriter(out=str(bucket / "mds"), columns={"bin": "bytes"}) as writer:
            for record in records:
                writer.write(record)
        multiply_shard(bucket / "mds", "shards", lambda s: (s["raw_data"], "basename"))
    if peer == "litdata" and not (bucket / "lit").exists():
        from litdata.streaming import Cache

        cache = Cache(str(bucket / "lit"), chunk_size=RECORDS_IN_SHARD)
        for number, record in enumerate(records):
            cache[number] = record
        cache.done()
        cache.merge()
        multiply_shard(bucket / "lit", "chunks", lambda s: (s, "filename"))


def sizes_of(rows: list[dict[str, bytes]]) -> list[int]:
    # Workers hand over no payloads, which is in the peers' favour.
    return [len(row["bin"]) for row in rows]


def batches(peer: str, workers: int, ahead: int, cache: str) -> Iterable[list[int]]:
    from torch.utils.data import DataLoader

    if peer == "zephon":
        from zephon import Pipeline
        from zephon.io import Dataset
        from zephon.work import StaticMixtureWorkSource

        source = StaticMixtureWorkSource(
            [Dataset.from_path("d", "s3://b/mds", fmt="mds")],
            {"d": 1.0},
            chunk_size=960,
            shuffle_within_shard=True,
        )
        pipeline = Pipeline(source)
        if ahead > 0:
            pipeline = pipeline.prefetch(buffer_size=ahead, parallelism=workers)
        pipeline = pipeline.batch(BATCH).options(
            io_options={"cache": {"enabled": True, "root": cache}}
        )
        return (sizes_of([r.payload for r in batch.records]) for batch in pipeline)
    data: Any
    if peer == "mosaic":
        from streaming import StreamingDataset

        data = StreamingDataset(
            remote="s3://b/mds",
            local=cache,
            shuffle=True,
            batch_size=BATCH,
            predownload=ahead,
            shuffle_block_size=4 * RECORDS_IN_SHARD,
            num_canonical_nodes=4,
        )
    elif peer == "litdata":
        import litdata

        # Its fastest client refuses plain HTTP, and it has no public option for that.
        litdata.streaming.downloader._OBSTORE_CLIENT_OPTIONS["allow_http"] = True
        data = litdata.StreamingDataset(
            "s3://b/lit", cache_dir=cache, shuffle=True, max_pre_download=ahead
        )
        return litdata.StreamingDataLoader(
            data, batch_size=BATCH, num_workers=workers, collate_fn=sizes_of
        )
    else:
        import webdataset

        folder = f"{os.environ['AWS_ENDPOINT_URL']}/b/photos"
        urls = [f"{folder}/{number:05}.tar" for number in range(OWN_SHARDS)]
        data = webdataset.WebDataset(urls, shardshuffle=OWN_SHARDS).shuffle(ahead)
    return DataLoader(data, BATCH, num_workers=workers, collate_fn=sizes_of)


def main() -> None:
    mode, peer, *rest = sys.argv[1:]
    if mode == "write":
        write(peer, Path(rest[0]))
        return
    for module in ("torch", "boto3", MODULES[peer]):
        importlib.import_module(module)
    workers, ahead = map(int, rest[0].split(","))
    start = time.perf_counter()
    sizes = [size for batch in batches(peer, workers, ahead, rest[1]) for size in batch]
    seconds = time.perf_counter() - start
    assert set(sizes) == {RECORD_BYTES}
    print(seconds, len(sizes))


if __name__ == "__main__":
    main()
