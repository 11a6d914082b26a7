"""Each method builds the stage that it names, with all its arguments."""

import pickle
import struct
import zlib

import numpy as np
import pytest

import isofeed
from isofeed import Dataset, Feature, FileFeature, InvalidArgumentError


def values(dataset, feature="value", **options):
    return [x for batch in dataset.iterate(**options) for x in batch[feature].tolist()]


def png(pixels):
    def chunk(data):
        return (
            struct.pack(">I", len(data) - 4)
            + data
            + struct.pack(">I", zlib.crc32(data))
        )

    height, width, _ = pixels.shape
    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels))
    chunks = [b"IHDR" + header, b"IDAT" + rows, b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks))


def test_slices_and_repeats():
    data = Dataset.range(-2, 3)
    assert values(data.skip(1).take(2).repeat(2)) == [-1, 0, -1, 0]
    assert values(data.take(-1).concatenate(Dataset.range(1))) == [-2, -1, 0, 1, 2, 0]
    assert values(data.skip(-1)) == values(Dataset.range(5, 2)) == []
    assert values(data.repeat(-1).prefetch(2), steps=6) == [-2, -1, 0, 1, 2, -2]


def test_shuffle_is_new_in_each_epoch_unless_fixed():
    data = Dataset.range(100)
    both = values(data.shuffle(), epochs=2)
    assert sorted(both[:100]) == sorted(both[100:]) == list(range(100))
    assert both[:100] != both[100:]
    assert both[:100] == values(data.shuffle(10)) != values(data.shuffle(), seed=1)
    assert values(data.shuffle().with_seed(1)) == values(data.shuffle(), seed=1)
    fixed = values(data.shuffle(reshuffle_each_iteration=False), epochs=2)
    assert fixed[:100] == fixed[100:]
    blocks = values(data.shuffle(block=10, window=10))
    assert len({x // 10 for x in blocks[:10]}) == 1


@pytest.mark.filterwarnings("error")
def test_a_second_plain_loop_over_a_shuffle_is_warned_of():
    for same in Dataset.range(9), ONE.shuffle(reshuffle_each_iteration=False):
        assert len(list(same)) == len(list(same))
    data = Dataset.range(9).shuffle()
    next(iter(data))
    assert len(list(data)) == 9
    with pytest.warns(UserWarning, match="iterate\\(epochs"):
        iter(data)
    assert len(list(pickle.loads(pickle.dumps(data)))) == 9


def test_epochs_of_none_are_one_and_of_minus_one_endless():
    assert len(values(ONE, epochs=None)) == 1
    assert len(values(ONE, epochs=-1, steps=5)) == 5


def test_remainders_and_lengths():
    data = Dataset.range(10)
    assert [batch.rows for batch in data.batch(4)] == [4, 4, 2]
    assert (len(data.batch(4)), len(data.batch(4, drop_remainder=True))) == (3, 2)
    last = list(data.batch(4, pad_remainder=True))[-1]
    assert last.mask.tolist() == [True, True, False, False]
    assert (last.step, last.global_rows) == (2, 2)
    assert data.repeat().cardinality() == -1
    with pytest.raises(TypeError, match="never ends"):
        len(data.repeat())


def test_mixture_weights_and_phases():
    a = Dataset.range(1, name="a").repeat()
    b = Dataset.range(1, 2, name="b").repeat()
    mixed = Dataset.sample_from_datasets(
        [a, b], np.array([3, 1]), window=4, phases={8: [0, 1]}
    )
    assert [sum(x) for x in np.split(np.array(values(mixed.take(12))), 3)] == [1, 1, 4]
    short = [Dataset.range(2, name="a"), b]
    assert len(Dataset.sample_from_datasets(short, stop_on_empty_dataset=True)) < 1100


def test_zip_takes_datasets_or_a_tuple():
    x = Dataset.from_tensor_slices({"x": [1, 2, 3]}, "x")
    for zipped in Dataset.zip(x, Dataset.range(2)), Dataset.zip((x, Dataset.range(2))):
        assert (values(zipped, "x"), values(zipped)) == ([1, 2], [0, 1])


@pytest.mark.parametrize(
    "dtype", ["?", "u1", "i1", "u2", "i2", "u4", ">i4", "u8", "i8", "f2", "f4", "f8"]
)
def test_arrays_of_every_type_and_order(dtype):
    array = np.arange(24).reshape(2, 3, 4).astype(dtype).T
    (batch,) = Dataset.from_tensor_slices(array).batch(4)
    assert batch["value"].dtype.name == array.dtype.name
    np.testing.assert_array_equal(batch["value"], array)


def test_cast_and_normalize():
    pixels = np.arange(12, dtype=np.uint8).reshape(1, 2, 2, 3)
    data = Dataset.from_tensor_slices((pixels, [7])).cast(np.int16, feature="1")
    data = data.normalize("0", scale=2, mean=[0, 1, 2], stddev=4, channels_first=True)
    assert data.element_spec == {
        "0": Feature("float32", (3, 2, 2)),
        "1": Feature("int16", ()),
    }
    expected = (pixels * 2.0 - [0, 1, 2]) / 4
    assert values(data, "0") == expected.transpose(0, 3, 1, 2).tolist()


def test_images():
    pixels = np.arange(72, dtype=np.uint8).reshape(4, 6, 3)
    data = Dataset.from_source([png(pixels)])
    flipped = data.image("value", [isofeed.CenterCrop(2, 2), isofeed.RandomFlip(1)])
    assert values(flipped) == [pixels[1:3, 3:1:-1].tolist()]
    for operation, size in [
        (isofeed.Resize(3, 5), (3, 5)),
        (isofeed.ResizeShorterSide(2), (2, 3)),
        (isofeed.RandomCrop(5, 7, padding=1), (5, 7)),
        (isofeed.RandomResizedCrop(2, 1, min_area=0.5), (2, 1)),
    ]:
        gray = data.image("", [operation], grayscale=True, expected_size=(4, 6))
        assert next(iter(gray))["value"].shape == (1, *size, 1)
    with pytest.raises(isofeed.DataLossError, match="max_pixels"):
        list(data.image(max_pixels=5))


def test_files_start_at_the_folder_where_they_were_named(tmp_path, monkeypatch):
    name = 'é "quoted".npy'
    np.save(tmp_path / name, np.arange(3))
    np.arange(7, dtype=np.uint16).tofile(tmp_path / "t.bin")
    monkeypatch.chdir(tmp_path)
    files = Dataset.from_files(name, feature="x", format="npy", access="read")
    tokens = Dataset.from_tokens(["*.bin"], length=3, stride=2, dtype="uint16")
    monkeypatch.chdir("/")
    assert values(files, "x") == [0, 1, 2]
    assert values(tokens, "tokens") == [[0, 1, 2], [2, 3, 4], [4, 5, 6]]


def test_file_features(tmp_path):
    np.savez(tmp_path / "a.npz", x=np.arange(2), y=np.arange(2) + 5)
    renamed = Dataset.from_files(tmp_path, features={"z": FileFeature(key="y")})
    assert values(renamed, "z") == [5, 6]
    assert list(Dataset.from_files(tmp_path, features=["x"]).element_spec) == ["x"]


def test_a_spec_can_be_parsed_extended_combined_and_pickled():
    data = Dataset.range(9, name="} seed: 1").shuffle()
    parsed = Dataset.parse_spec(data.with_seed(3).to_spec())
    assert values(parsed.take(4)) == values(data, seed=3)[:4]
    assert "seed: 3" in parsed.concatenate(parsed).to_spec()
    assert values(pickle.loads(pickle.dumps(parsed))) == values(parsed)


ONE = Dataset.range(1)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: ONE.take(-2), "take.*count: -2"),
        (lambda: ONE.batch(2.5), "batch.*size: 2.5"),
        (lambda: ONE.batch(2, True, pad_remainder=True), "not both"),
        (lambda: len(ONE.batch(2).shuffle()), "shuffle.*move it before batch"),
        (lambda: ONE.cast("complex64"), "complex64 is not supported"),
        (lambda: Dataset.from_files("x", format="hdf5"), "HDF5"),
        (lambda: Dataset.from_tensor_slices(["a"]), "use from_source"),
        (lambda: Dataset.sample_from_datasets([ONE], [1, 2]), "2 weights for 1"),
        (lambda: Dataset.zip(ONE.with_seed(1), ONE.with_seed(2)), "seeds 1 and 2"),
        (
            lambda: Dataset.zip(*map(Dataset.from_tensor_slices, [[1], [2]])),
            'two different sources are named "arrays"',
        ),
        (lambda: Dataset.zip(ONE.with_seed(1), ONE), "seeds 1 and 0"),
        (lambda: Dataset.zip(ONE.with_lanes(2), ONE), "lanes 2 and 1"),
        (lambda: ONE.shuffle(1), "buffer_size is 1"),
        (lambda: ONE.iterate(threads=-1), "threads is -1"),
        (lambda: ONE.iterate(device="tpu"), "device is 'tpu'"),
        (lambda: ONE.iterate(checksums=True), "checksums is True"),
        (lambda: ONE.iterate(replica=2, replicas=2), "replica"),
        (lambda: next(ONE.iterate(replicas=2)), "2 replicas"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises(InvalidArgumentError, match=message):
        mistake()


def test_other_kinds_of_error(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        list(Dataset.from_files(tmp_path / "absent.npy"))
    with pytest.raises(TypeError, match="no option epoch"):
        ONE.iterate(epoch=1)
    with pytest.raises(TypeError, match=r"call Dataset\.zip"):
        ONE.zip(ONE)


def documents(*lengths):
    rows = [{"ids": np.arange(1, n + 1), "n": n} for n in lengths]
    features = {"ids": Feature("int32", (None,)), "n": Feature("int64")}
    known = {"lengths": {"ids": lengths}, "version": str(lengths)}
    return Dataset.from_source(rows, features=features, **known)


def test_interleave_and_choose():
    a, b = Dataset.range(3, name="a"), Dataset.range(10, 13, name="b")
    assert values(Dataset.interleave([a, b], block_length=2)) == [0, 1, 10, 11, 2, 12]
    assert values(Dataset.interleave([a, b], cycle_length=1)) == [0, 1, 2, 10, 11, 12]
    assert values(Dataset.choose_from_datasets([a, b], np.array([1, 0]))) == [10, 0]
    chosen = Dataset.choose_from_datasets([a, b], [0, 0, 1], repeat=-1)
    assert values(chosen) == [0, 1, 10, 2]
    chosen = Dataset.choose_from_datasets([a, b], [0, 0, 1], False, repeat=3)
    assert values(chosen) == [0, 1, 10, 2, 11, 12]


def test_shard_split_enumerate_select_rename_and_cache():
    data = Dataset.range(10)
    assert values(data.cache(max_bytes=2**20).shard(4, 1)) == [1, 5, 9]
    train, test = data.split([0.8, 0.2], seed=1)
    assert (len(test), sorted(values(train) + values(test))) == (2, values(data))
    numbered = data.skip(8).enumerate(5).rename("index", "i").select("i")
    assert (list(numbered.element_spec), values(numbered, "i")) == (["i"], [5, 6])


def test_filters(tmp_path):
    data = documents(1, 2, 3, 4)
    assert values(data.filter_by_length("ids", 2, 3), "n") == [2, 3]
    assert values(data.filter_by_value("n", min=2, max=3, negate=True), "n") == [1, 4]
    assert values(data.filter_by_value("n", one_of=[4]), "n") == [4]

    seen = []

    def odd(row):
        seen.append(list(row))
        return row["n"] % 2

    for _ in range(2):
        kept = data.filter(odd, inputs="n", cache_file=tmp_path / "odd", version="1")
        assert values(kept, "n", epochs=2) == [1, 3, 1, 3]
    assert seen == [["n"]] * 4
    with pytest.raises(isofeed.Error, match="returned None"):
        list(data.filter(lambda row: None))


def test_pack():
    data = documents(2, 4, 1)
    packed = data.pack(3, "ids", pad_values=-1)
    assert values(packed, "ids") == [[1, 2, 1], [2, 3, 4], [1, -1, -1]]
    assert values(packed, "segment_ids") == [[1, 1, 2], [1, 1, 1], [1, 0, 0]]
    fitted = data.pack(3, "ids", method="best_fit", long_documents="drop", window=3)
    assert [sorted(row) for row in values(fitted, "ids")] == [[1, 1, 2]]


def test_unbatch_and_flat_map():
    assert values(documents(2, 1).unbatch("ids"), "n") == [2, 2, 1]
    counted = Dataset.range(1, 4).flat_map(lambda row, _: np.arange(row["value"]))
    assert values(counted) == [0, 0, 1, 0, 1, 2]


def test_padded_and_bucketed_batches():
    data = documents(1, 3, 2)
    assert values(data.padded_batch(2), "ids") == [[1, 0, 0], [1, 2, 3], [1, 2]]
    assert values(data.padded_batch(2, 4, 9, True), "ids")[1:] == [[1, 2, 3, 9]]
    rounded = data.padded_batch(3, padding_values={"ids": 7}, multiple=2)
    assert values(rounded, "ids")[0] == [1, 7, 7, 7]
    assert values(rounded, "ids_length") == [1, 3, 2]
    bucketed = data.bucket_by_sequence_length(
        "ids", [3, 6], [2, 1, 1], pad_to_bucket_boundary=True
    )
    assert [b["ids"].tolist() for b in bucketed] == [
        [[1, 2, 3, 0, 0]],
        [[1, 0], [1, 2]],
    ]


def test_lanes_are_those_of_the_spec():
    plain = Dataset.range(100).shuffle().batch(8)
    written = Dataset.parse_spec("lanes: 4 " + plain.to_spec())
    assert values(plain.with_lanes(4)) == values(written) != values(plain)
