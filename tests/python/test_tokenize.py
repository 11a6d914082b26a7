"""Dataset.tokenize, and the command that tokenises files."""

import functools
import json
import pickle
import subprocess
import sys
from pathlib import Path
from pydoc_data import topics

import numpy as np
import pytest

import isofeed
from isofeed import Dataset, Feature, tokenize_files

tokenizers = pytest.importorskip("tokenizers")

GPT2 = "openai-community/gpt2"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
# Python's reference manual, some of this project's source, and awkward cases.
TEXTS = [
    *topics.topics.values(),
    *(path.read_text() for path in sorted(Path(__file__).parent.glob("*.py"))),
    *("", " ", "\0", "a\r\nb\t", "<|endoftext|> <|im_end|>", "\ufeffnaïve café"),
    *("Привет, мир", "你好，世界", "مرحبا بالعالم", "👩‍👩‍👧 e\u0301", "9" * 5000),
]
WORDS = ["[UNK]", "<s>", "</s>", "a", "b", "c"]


@functools.cache
def published(name):
    try:
        return tokenizers.Tokenizer.from_pretrained(name)
    except Exception as error:
        pytest.skip(f"{name} cannot be had: {error}")


def own_ids(tokenizer, texts):
    encoder = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
    return [encoder.encode(text).ids for text in texts]


def small(words=WORDS, **parts):
    """A tokeniser of whole words."""
    definition = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "model": {
            "type": "WordLevel",
            "vocab": {word: number for number, word in enumerate(words)},
            "unk_token": "[UNK]",
        },
        **parts,
    }
    return tokenizers.Tokenizer.from_str(json.dumps(definition))


def template(*pieces):
    single = [
        {"Sequence" if piece == "A" else "SpecialToken": {"id": piece, "type_id": 0}}
        for piece in pieces
    ]
    return {
        "type": "TemplateProcessing",
        "single": single,
        "pair": [*single, {"Sequence": {"id": "B", "type_id": 1}}],
        "special_tokens": {
            word: {"id": word, "ids": [WORDS.index(word)], "tokens": [word]}
            for word in ("<s>", "</s>")
        },
    }


def texts(*items):
    return Dataset.from_source(
        items, features={"text": Feature("u1", [None])}, version="1"
    )


def ids_of(data, feature="text"):
    return [row.tolist() for batch in data.batch(64) for row in batch[feature]]


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ISOFEED_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("TOKENIZERS_PARALLELISM", "false")


@pytest.mark.parametrize(
    "name, end", [(GPT2, "<|endoftext|>"), (SMOLLM2, "<|im_end|>")]
)
def test_tokens_equal_the_library_s_own_and_the_tool_runs_the_job(name, end, tool):
    expected = own_ids(published(name), TEXTS)
    assert ids_of(texts(*TEXTS).tokenize("text", name)) == expected
    lines = [" ".join(text.split()) for text in topics.topics.values()]
    expected = own_ids(published(name), lines)
    Path("a.txt").write_text("\n".join(lines), encoding="utf-8")
    files = Dataset.from_files("a.txt", "web", feature="text")
    stored = files.tokenize("text", published(name), end=end).snapshot("tokens")
    assert stored.element_spec == {"text": Feature("uint16", (None,))}
    ((end_id,),) = own_ids(published(name), [end])
    assert ids_of(stored) == [[*ids, end_id] for ids in expected]

    job = stored.shuffle().pack(512).batch(8).with_seed(7)
    Path("job.txtpb").write_text(job.to_spec())
    with job.iterate(checksums="order_and_content", record_to="run.rec") as batches:
        log = isofeed.ChecksumLog("run.log", batches)
        first = next(batches)
        for batch in first, *batches:
            log.add(batch)
    del log
    assert tool("verify", "job.txtpb", "run.log") == {"status": 0}
    assert tool("verify", "job.txtpb", "run.log", "--seed", 8) != {"status": 0}
    assert tool("replay", "run.rec")["content_checksum"] == batches.tally.content
    order = tool("order", "job.txtpb", "--steps", 1)["rows"]
    assert [(int(row["row"]), row["source"], int(row["record"])) for row in order] == [
        (piece.row, "web", piece.record) for piece in first.records()
    ]


def test_every_way_to_give_a_tokenizer_gives_one_version(tmp_path):
    tokenizer = small()
    tokenizer.save("tokenizer.json")
    forms = [tokenizer, "tokenizer.json", tmp_path / "tokenizer.json", tmp_path]
    if hasattr(tokenizer, "compile"):
        forms.append(tokenizer.compile())
    source = texts("a b")
    assert len({source.tokenize("text", form).to_spec() for form in forms}) == 1
    assert ids_of(pickle.loads(pickle.dumps(source.tokenize("text", tokenizer)))) == [
        [3, 4]
    ]


def test_a_fast_tokenizer_of_transformers():
    transformers = pytest.importorskip("transformers")
    published(SMOLLM2)
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMOLLM2)
    expected = tokenizer(TEXTS)["input_ids"]
    tokenizer("It leaves its truncation switched on.", truncation=True, max_length=2)
    assert ids_of(texts(*TEXTS).tokenize("text", tokenizer)) == expected


@pytest.mark.parametrize(
    "tokenizer, options",
    [(small(WORDS[::-1]), {}), (small(), {"end": 2}), (small(), {"dtype": "int32"})],
)
def test_another_tokenizer_makes_a_snapshot_stale(tokenizer, options):
    source = texts("a b")
    assert source.tokenize("text", small()).snapshot("tokens").prepare()
    with pytest.raises(isofeed.FailedPreconditionError, match="stale"):
        source.tokenize("text", tokenizer, **options).snapshot("tokens").prepare()


def test_the_tokenizer_s_truncation_and_padding_are_not_applied():
    truncation = {"max_length": 2, "strategy": "LongestFirst", "stride": 0}
    padding = {"strategy": {"Fixed": 2}, "direction": "Right", "pad_id": 0}
    padding.update(pad_type_id=0, pad_token="[UNK]")
    tokenizer = small(truncation={**truncation, "direction": "Right"}, padding=padding)
    assert ids_of(texts("a b c", "a").tokenize("text", tokenizer)) == [[3, 4, 5], [3]]
    assert own_ids(tokenizer, ["a b c", "a"]) == [[3, 4], [3, 0]]


@pytest.mark.parametrize(
    "pieces, options, expected",
    [
        (["A"], {"begin": "<s>", "end": 2}, [1, 3, 2]),
        (["<s>", "A", "</s>"], {}, [1, 3, 2]),
        (["<s>", "A", "</s>"], {"begin": "<s>", "end": "</s>"}, [1, 3, 2]),
        (["<s>", "A", "</s>"], {"add_special_tokens": False, "end": 2}, [3, 2]),
        (["<s>", "A"], {"end": "<s>"}, [1, 3, 1]),
        (["A", "</s>"], {"begin": "</s>", "end": "</s>"}, [2, 3, 2]),
    ],
)
def test_begin_and_end_tokens_come_once(pieces, options, expected):
    data = texts("a", "").tokenize(
        "text", small(post_processor=template(*pieces)), **options
    )
    assert ids_of(data) == [expected, [number for number in expected if number != 3]]


@pytest.mark.parametrize(
    "size, dtype",
    [(256, "uint8"), (257, "uint16"), (65536, "uint16"), (65537, "uint32")],
)
def test_the_dtype_is_the_narrowest_that_fits(size, dtype):
    tokenizer = small(["[UNK]", *map(str, range(1, size))])
    data = texts(str(size - 1)).tokenize("text", tokenizer)
    assert (data.element_spec["text"].dtype, ids_of(data)) == (dtype, [[size - 1]])


def test_datasets_with_different_tokenizers_combine():
    first, second = (
        texts("a").tokenize("text", small(w)) for w in (WORDS, WORDS[::-1])
    )
    both = Dataset.from_source(["a"], "other", features=["text"]).tokenize(
        "text", small()
    )
    assert ids_of(second.concatenate(both)) == [[2], [3]]
    assert ids_of(first.concatenate(both)) == [[3], [3]]


def test_text_that_is_not_utf8_is_a_bad_record():
    Path("a.txt").write_bytes(b"a\nb caf\xe9\nc\n")
    data = Dataset.from_files("a.txt", feature="text").tokenize("text", small())
    message = r"record 1 of .*a\.txt.*not UTF-8: it has 0xe9 at byte 5"
    with pytest.raises(isofeed.DataLossError, match=message):
        data.snapshot("tokens").prepare()
    assert ids_of(data.snapshot("tokens").mask_bad_records(1)) == [[3], [5]]


DROPOUT = {"type": "BPE", "vocab": {"a": 0}, "merges": [], "dropout": 0.5}


@pytest.mark.parametrize(
    "tokenizer, options, message",
    [
        ("missing/tokenizer.json", {}, "there is no such file"),
        (Path("missing"), {}, "there is no such file"),
        (__file__, {}, "is not a tokenizer.json"),
        (small(), {"end": "<eos>"}, "'<eos>' is not in the vocabulary"),
        (small(), {"begin": -1}, "-1 is not in the vocabulary"),
        (small(), {"end": 300, "dtype": "int8"}, "up to 300; use uint16"),
        (small(), {"dtype": "float32"}, "float32 cannot hold"),
        (small(model=DROPOUT), {}, "dropout"),
    ],
)
def test_a_mistake_is_named(tokenizer, options, message):
    with pytest.raises(isofeed.Error, match=message):
        texts("a").tokenize("text", tokenizer, **options)


def test_a_feature_that_is_not_text_is_named():
    with pytest.raises(isofeed.Error, match='"value" holds int64 values'):
        list(Dataset.range(3).tokenize("value", small()))
    fixed = Dataset.from_tensor_slices(
        {"text": np.frombuffer(b"a bc a", "u1").reshape(2, 3)}
    )
    assert ids_of(fixed.tokenize("text", small())) == [[3, 4], [5, 3]]


def command(*arguments):
    small().save("small.json")
    flags = ["--tokenizer", "small.json", "--output", "tokens"]
    return tokenize_files.main([*flags, *map(str, arguments)])


def stored_ids():
    return ids_of(Dataset.from_files("tokens"), "tokens")


@pytest.mark.parametrize("field", ["text", "body"])
@pytest.mark.parametrize("kind", ["jsonl", "parquet"])
def test_the_command_reads_fields_and_columns(kind, field):
    rows = [{"id": 7, field: "a\nb"}, {"id": 8, field: "c"}]
    if kind == "jsonl":
        Path("a.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    else:
        pyarrow = pytest.importorskip("pyarrow")
        parquet = pytest.importorskip("pyarrow.parquet")
        parquet.write_table(pyarrow.Table.from_pylist(rows), "a.parquet")
    if field != "text":
        assert command(f"a.{kind}") == 2
    assert command(f"a.{kind}", *(["--field", field] if field != "text" else [])) == 0
    assert stored_ids() == [[3, 4], [5]]


def test_the_command_divides_among_tasks_and_takes_new_files(tool, capsys):
    for word in "ab":
        Path(f"{word}.txt").write_text(f"{word} c\n" * 3)
    assert command("*.txt", "--end", "</s>", "--task", 1, "--tasks", 2) == 0
    assert "the task that ends last" in capsys.readouterr().out
    assert command("*.txt", "--end", 2, "--task", 0, "--tasks", 2) == 0
    assert capsys.readouterr().out == "tokens: 6 documents, as uint8 tokens\n"
    Path("c.txt").write_text("c")
    assert command("*.txt", "--end", 2, "--launched") == 0
    assert stored_ids() == 3 * [[3, 5, 2]] + 3 * [[4, 5, 2]] + [[5, 2]]
    spec = 'stages { files { paths: "tokens" } } stages { pack { length: 5 } }'
    Path("job.txtpb").write_text(spec)
    assert tool("run", "job.txtpb")["elements"] == 4


def test_the_command_s_advice_works(capsys):
    Path("a.txt").write_bytes(b"a\n\xff\n")
    assert command("a.txt", "--field", "body") == 2
    assert "--field does not apply to the format lines" in capsys.readouterr().err
    assert command("a.txt") == 2
    assert "(--max-bad-records N would leave" in capsys.readouterr().err
    assert command("a.txt", "--max-bad-records", 1) == 0
    assert stored_ids() == [[3]]


def test_the_command_runs_as_a_module():
    small().save("small.json")
    Path("a.txt").write_text("a b\n")
    flags = ["a.txt", "--tokenizer", "small.json", "--output", "tokens", "--begin", "1"]
    subprocess.run([sys.executable, "-m", "isofeed", "tokenize", *flags], check=True)
    assert stored_ids() == [[1, 3, 4]]
