"""Seeded random tables must read as pyarrow reads them."""

import datetime
import decimal
import os
import random
import struct

import pytest
from table_reading import BAD, check_starter_spec, pa, pq, rows, write_ipc

import isofeed

NUMBERS = [
    *(
        pa.bool_(),
        pa.int8(),
        pa.int16(),
        pa.int32(),
        pa.int64(),
        pa.uint16(),
        pa.uint32(),
    ),
    *(pa.uint64(), pa.float16(), pa.float32(), pa.float64(), pa.decimal128(12, 3)),
    *(pa.date32(), pa.timestamp("us")),
]
STRINGS = [
    pa.string(),
    pa.large_string(),
    pa.binary(),
    pa.large_binary(),
    pa.string_view(),
]
is_fixed = pa.types.is_fixed_size_list


def is_list(kind):
    return pa.types.is_list(kind) or pa.types.is_large_list(kind) or is_fixed(kind)


def random_type(rng, depth=0):
    choice = rng.randrange(9 if depth < 3 else 4)
    if choice < 3:
        return rng.choice(NUMBERS)
    if choice == 3:
        return rng.choice(STRINGS)
    if choice == 4:
        return pa.dictionary(pa.int32(), pa.string()) if depth == 0 else pa.string()
    if choice == 5:
        return pa.struct({name: random_type(rng, depth + 1) for name in "ab"})
    item = random_type(rng, depth + 1)
    return (
        pa.list_(item, rng.randint(1, 3))
        if choice == 6
        else rng.choice([pa.list_, pa.large_list])(item)
    )


def random_value(rng, kind, nulls):
    if rng.random() < nulls:
        return None
    if pa.types.is_struct(kind):
        return {field.name: random_value(rng, field.type, nulls) for field in kind}
    if is_list(kind):
        count = kind.list_size if is_fixed(kind) else rng.randrange(4)
        return [random_value(rng, kind.value_type, nulls) for _ in range(count)]
    if kind not in NUMBERS:
        return "é" * rng.randrange(3) + "word" * rng.randrange(6)
    if pa.types.is_boolean(kind):
        return rng.random() < 0.5
    if pa.types.is_decimal(kind):
        return decimal.Decimal(rng.randint(-(10**11), 10**11)) / 1000
    if pa.types.is_floating(kind):
        return struct.unpack("e", struct.pack("e", rng.uniform(-100, 100)))[0]
    if pa.types.is_temporal(kind):
        return rng.randrange(50000)
    low = -(2 ** (kind.bit_width - 1)) if pa.types.is_signed_integer(kind) else 0
    return low + rng.randrange(2**kind.bit_width)


def leaves(kind, path=()):
    """For each leaf, its type and the steps to it: a field's name, or a list's type."""
    if pa.types.is_struct(kind):
        for field in kind:
            yield from leaves(field.type, (*path, field.name))
    elif is_list(kind):
        yield from leaves(kind.value_type, (*path, kind))
    else:
        yield kind, path


def plain(value):
    if isinstance(value, datetime.datetime):
        return (value - datetime.datetime(1970, 1, 1)) // datetime.timedelta(
            microseconds=1
        )
    if isinstance(value, datetime.date):
        return (value - datetime.date(1970, 1, 1)).days
    if isinstance(value, str):
        return value.encode()
    return float(value) if isinstance(value, decimal.Decimal) else value


def pick(value, path):
    """One leaf's part of a row, in its lists."""
    if value is None or not path:
        return plain(value)
    if isinstance(path[0], str):
        return pick(value[path[0]], path[1:])
    return [pick(item, path[1:]) for item in value]


def filled(value, lists, default):
    """A row's numbers with the default for nulls, or BAD where that cannot be."""
    if not lists:
        return (
            BAD
            if value is None and default is None
            else default
            if value is None
            else value
        )
    if value is None:
        return BAD
    items = [filled(item, lists[1:], default) for item in value]
    return BAD if BAD in items else items


def expected_cell(value, lists, is_text, default):
    if value is None and (is_text or (lists and not is_fixed(lists[0]))):
        return b"" if is_text else []
    if value is None and default is not None:
        for kind in reversed(lists):
            value = [value] * kind.list_size
    return value if is_text else filled(value, lists, default)


def write(rng, table, path):
    """Writes the table in a random way, and returns pyarrow's reading of it."""
    group_rows = rng.choice([7, 50, 1000])
    if path.suffix == ".parquet":
        pq.write_table(
            table,
            path,
            row_group_size=group_rows,
            compression=rng.choice(["none", "snappy", "gzip", "brotli", "zstd", "lz4"]),
            data_page_version=rng.choice(["1.0", "2.0"]),
            data_page_size=rng.choice([64, 2**20]),
            write_batch_size=rng.choice([5, 1024]),
            use_dictionary=rng.random() < 0.5,
            write_page_checksum=rng.random() < 0.5,
            write_page_index=rng.random() < 0.5,
            write_statistics=rng.random() < 0.5,
            store_schema=rng.random() < 0.7,
        )
        return pq.read_table(path)
    stream = rng.random() < 0.5
    write_ipc(
        table, path, stream, group_rows, compression=rng.choice([None, "lz4", "zstd"])
    )
    return (pa.ipc.open_stream if stream else pa.ipc.open_file)(str(path)).read_all()


@pytest.mark.parametrize("suffix", [".parquet", ".arrow"])
@pytest.mark.parametrize("seed", range(int(os.environ.get("ISOFEED_SEEDS", "25"))))
def test_a_random_table_reads_as_in_pyarrow(tmp_path, seed, suffix):
    rng = random.Random(seed)
    count, nulls = rng.randint(1, 150), rng.choice([0, 0.1])
    columns = {"id": pa.array(range(count))}
    for name in "wxyz":
        kind = random_type(rng)
        columns[name] = pa.array(
            [random_value(rng, kind, nulls) for _ in range(count)], kind
        )
    path = tmp_path / f"table{suffix}"
    try:
        table = write(rng, pa.table(columns), path)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        pytest.skip("pyarrow cannot write and read this table")

    held = []
    for field in table.schema:
        for kind, steps in leaves(field.type):
            name = ".".join(
                [field.name, *(step for step in steps if isinstance(step, str))]
            )
            lists = [step for step in steps if not isinstance(step, str)]
            is_text = kind not in NUMBERS
            io = f"io {{ access: {rng.choice(['AUTO', 'READ'])} }}"
            if (is_text and lists) or not all(map(is_fixed, lists[1:])):
                with pytest.raises(isofeed.Error, match="a batch cannot hold"):
                    rows(path, f'features {{ name: "{name}" }}')
                continue
            held.append(name)
            default = None if is_text or rng.random() < 0.5 else 0
            option = "" if default is None else f"default_value: {default}"
            found = rows(
                path, f'features {{ name: "{name}" {option} }} {io}', masked=True
            )
            values = [pick(value, steps) for value in table[field.name].to_pylist()]
            assert found[name] == [
                expected_cell(value, lists, is_text, default) for value in values
            ], name
    assert list(rows(path, masked=True)) == held
    if nulls == 0:
        check_starter_spec(tmp_path, path)
