"""CSV and TSV as programs and people save them."""

import csv
import gzip
import random
import re

import pytest
from table_reading import (
    BAD,
    check_starter_spec,
    dataset,
    failure,
    rows,
    run_spec,
    spec,
)

import isofeed

CLEAN = (
    "id,score,ok,text\n1,0.5,true,plain\n"
    '2,-1e3,False,"two\nlines, ""quoted"""\n3,7,TRUE,\n'
)
VALUES = {
    "id": [1, 2, 3],
    "score": [0.5, -1000, 7],
    "ok": [True, False, True],
    "text": [b"plain", b'two\nlines, "quoted"', b""],
}
SEMICOLONS = CLEAN.replace(",", ";").replace("lines;", "lines,")
CSV = "format: CSV "


def saved(folder, text, name="a.csv"):
    (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return folder / name


def ends(end):
    return CLEAN.replace("\n", end).replace(f"two{end}", "two\n")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        ends("\r\n"),
        ends("\r"),
        CLEAN[:-1],
        "\n \n" + ends("\n\n") + " \t\n",
        CLEAN.replace(",score,", ", score ,").replace(",0.5,", ", 0.5 ,"),
        gzip.compress(CLEAN.encode()),
    ],
)
def test_a_variant_gives_the_clean_result(tmp_path, text):
    assert rows(saved(tmp_path, text), CSV) == VALUES


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SEMICOLONS, 'separated by ";"'),
        (SEMICOLONS.replace(";", "\t"), 'separated by "\\t"'),
        ("Results\n" + CLEAN, "title above"),
        ("\nResults,,,\r\n,,,\r\n\r\n" + CLEAN, "title above"),
        ("sep=;\n" + SEMICOLONS, "title above"),
    ],
)
def test_a_variant_names_its_cause_and_the_fix_works(tmp_path, text, cause):
    path = saved(tmp_path, text)
    message = failure(path, CSV)
    assert cause in message
    advice = eval("isofeed." + re.search(r"csv=(CsvOptions\(.*?\))", message)[1])
    assert len(isofeed.Dataset.from_files(path, format="csv", csv=advice)) == 3
    message = run_spec(tmp_path, spec(path, CSV)).stderr
    assert rows(path, CSV + re.search("`(csv {.*?})`", message)[1]) == VALUES
    check_starter_spec(tmp_path, path, "--format", "csv")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN + "4,5\n", 'line 6 has 2 cells, but the first row has 4: "4,5"'),
        (
            CLEAN + '4,5,true,"cut\n5,6,true,x\n',
            "line 6 opens a quotation mark that is never closed",
        ),
        (CLEAN.encode("utf-16"), "save it as UTF-8"),
        (
            CLEAN.replace("plain", "café").encode("latin-1"),
            'record 0: column "text" holds',
        ),
        ("a,a\n1,2\n", 'several columns are called "a"'),
    ],
)
def test_a_fault_is_named(tmp_path, text, cause):
    assert cause in failure(saved(tmp_path, text), CSV)


def test_a_row_has_a_limit(tmp_path):
    assert "limit of 64 MiB" in failure(
        saved(tmp_path, 'a,b\n1,"' + "x" * (65 << 20)), CSV
    )


def test_options(tmp_path):
    path = saved(tmp_path, 'a;b\n1,5;"x\n')
    dialect = 'separator: ";" no_quotes: true'
    assert "decimal_comma=True" in failure(path, CSV + f"csv {{ {dialect} }}")
    assert rows(path, CSV + f"csv {{ {dialect} decimal_comma: true }}") == {
        "a": [1.5],
        "b": [b'"x'],
    }
    path = saved(tmp_path, "1\tx, y\n2\tz\n")
    assert rows(path, "format: TSV csv { no_header: true }") == {
        "0": [1, 2],
        "1": [b"x, y", b"z"],
    }
    assert "give one ASCII character" in failure(path, CSV + 'csv { separator: "ab" }')


def test_without_a_format_it_is_still_lines(tmp_path):
    path = saved(tmp_path, "a,b\n1,2\n")
    assert list(rows(path).values()) == [[b"a,b", b"1,2"]]
    assert "format" in failure(path, 'features { name: "a" }')


def test_a_header_in_another_case_is_named(tmp_path):
    saved(tmp_path, CLEAN)
    saved(tmp_path, CLEAN.replace("score", "Score"), "b.csv")
    assert 'b.csv: has no column "score", but has "Score"' in failure(tmp_path, CSV)


def test_types_follow_from_every_row_of_every_file(tmp_path, capfd):
    saved(tmp_path, "a,b,c,d\n" + "1,007,,1\n" * 300_000)
    saved(tmp_path, f"d,c,b,a\n{2**64 - 1},3,oops,0.5\n", "b.csv")
    last = dataset(tmp_path, CSV).skip(300_000).batch(1)
    batch = next(iter(last))
    assert [batch["a"][0], bytes(batch["b"][0]), batch["c"][0], batch["d"][0]] == [
        0.5,
        b"oops",
        3,
        2**64 - 1,
    ]
    assert (
        'b.csv: record 0: column "b" holds "oops", so it is read as text'
        in capfd.readouterr().err
    )


def test_declared_features_and_nulls(tmp_path):
    path = saved(tmp_path, "zip,n\n007,1\n010,\n011,NA\n012,x\n")
    options = (
        CSV
        + 'features { name: "zip" dtype: UINT8 shape: -1 } '
        + 'features { name: "n" dtype: INT8 default_value: -1 }'
    )
    assert rows(path, options, masked=True) == {
        "zip": [b"007", b"010", b"011", BAD],
        "n": [1, -1, -1, BAD],
    }
    assert 'record 3: feature "n: int8[]" has the text "x"' in failure(path, options)


@pytest.mark.parametrize("access", ["AUTO", "READ"])
def test_a_large_file_reads_as_in_pythons_csv(tmp_path, access):
    rng = random.Random(0)
    pieces = ["word ", ",", '"', "\n", "\r\n", "é", "x" * 300]
    texts = [
        "t" + "".join(rng.choices(pieces, k=rng.randrange(20))) for _ in range(8000)
    ]
    texts[4000] = "long\n" * 600_000
    numbers = [rng.uniform(-1, 1) * 10.0 ** rng.randint(-300, 300) for _ in texts]
    with open(tmp_path / "a.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "x"), *zip(texts, numbers, strict=True)])
    found = rows(tmp_path / "a.csv", CSV + f"io {{ access: {access} }}")
    assert found == {"text": [text.encode() for text in texts], "x": numbers}
