"""Audio, WebP, GIF and BMP against soundfile and Pillow, and the Python builders."""

import io
import json
import os
import struct
import wave
import zlib
from pathlib import Path

import numpy as np
import pytest

import isofeed
from isofeed import Dataset

SEEDS = int(os.environ.get("ISOFEED_SEEDS", "60"))


def whole_files(folder, files):
    folder.mkdir(exist_ok=True)
    for index, file in enumerate(files):
        (folder / f"{index:06}").write_bytes(file)
    return Dataset.from_files(folder, format="whole_files", feature="x")


def rows(dataset, name="x"):
    return [np.array(batch[name][0]) for batch in dataset]


def texts(dataset, name):
    return [row.tobytes().decode() for row in rows(dataset, name)]


def public(kind):
    if "ISOFEED_TEST_DATA" not in os.environ:
        pytest.skip("ISOFEED_TEST_DATA is not set")
    folder = Path(os.environ["ISOFEED_TEST_DATA"])
    lines = (folder / "SOURCES.tsv").read_text().splitlines()
    found = [line.split("\t") for line in lines if line.startswith(f"{kind}/")]
    assert found
    for cells in found:
        files = Dataset.from_files(folder / cells[0], format="whole_files", feature="x")
        yield files, json.loads(cells[-1])


def test_public_clips():
    for files, expected in public("audio"):
        dtype = "float32" if "crc32_float32" in expected else "int16"
        clips = files.audio(
            "x",
            dtype=dtype,
            sample_rate=expected["rate"],
            channels=expected["channels"],
        )
        (samples,) = rows(clips)
        assert len(samples) == expected["frames"]
        assert f"{zlib.crc32(samples):08x}" == expected[f"crc32_{dtype}"]


def test_public_images():
    for files, expected in public("images-other"):
        size = expected["height"], expected["width"]
        (pixels,) = rows(files.image("x", expected_size=size))
        assert f"{zlib.crc32(pixels):08x}" == expected["crc32_rgb"]


INTEGERS = ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "ULAW", "ALAW"]
BLOCKS = ["IMA_ADPCM", "MS_ADPCM", "GSM610"]
CLIPS = [
    *[(f, s, "FILE") for f in ("WAV", "WAVEX", "RF64") for s in INTEGERS],
    *[(f, s, "FILE") for f in ("WAV", "WAVEX", "RF64") for s in ("FLOAT", "DOUBLE")],
    *[("WAV", s, "FILE") for s in BLOCKS],
    *[("WAV", s, "BIG") for s in ("PCM_16", "PCM_24", "FLOAT")],
    *[("FLAC", s, "FILE") for s in ("PCM_S8", "PCM_16", "PCM_24")],
]


@pytest.mark.parametrize(("kind", "subtype", "endian"), CLIPS)
def test_clips_equal_soundfile(tmp_path, kind, subtype, endian):
    soundfile = pytest.importorskip("soundfile")
    rng = np.random.default_rng(0)
    for channels in (
        [1] if subtype == "GSM610" else [1, 2, 5][: 3 - (subtype in BLOCKS)]
    ):
        files = []
        for index in range(SEEDS // 10):
            file = io.BytesIO()
            shape = int(rng.integers(1, 10 ** (1 + index % 4) * 3)), channels
            rate = int(rng.choice([8000, 22050, 48000]))
            with soundfile.SoundFile(
                file, "w", rate, channels, subtype, endian, kind
            ) as sound:
                if index % 2:
                    sound.comment = "x" * int(rng.integers(1, 1500))
                sound.write(rng.uniform(-1, 1, shape) * (index % 5 != 3))
            files.append(file.getvalue())
        data = whole_files(tmp_path / str(channels), files)
        floats = subtype in ("FLOAT", "DOUBLE")
        for dtype in ["float32"] if floats else ["int16", "int32", "float32"]:
            expected = [
                soundfile.read(io.BytesIO(file), dtype=dtype, always_2d=True)
                for file in files
            ]
            clips = data.audio("x", dtype=dtype, channels=channels)
            for ours, (theirs, _) in zip(rows(clips), expected, strict=True):
                np.testing.assert_array_equal(ours, theirs, strict=True)
        assert rows(clips, "x_sample_rate") == [rate for _, rate in expected]
        padded = next(iter(clips.padded_batch(len(files))))
        assert list(padded["x_length"]) == [len(theirs) for theirs, _ in expected]


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def random_picture(rng, mode, size=None):
    pillow = pytest.importorskip("PIL.Image")
    height, width = size or rng.integers(1, 70, 2)
    pixels = rng.integers(0, 256, (height, width, 4), np.uint8)
    pixels[: height // 3, :, 3] = 0
    picture = pillow.fromarray(pixels)
    return picture if mode == "RGBA" else picture.convert("RGB").convert(mode)


def random_webp(rng):
    picture = random_picture(rng, rng.choice(["RGB", "RGBA", "L"]))
    options = {"lossless": rng.random() < 0.5, "quality": int(rng.integers(100))}
    if rng.random() < 0.4:
        options["exif"] = exif = picture.getexif()
        exif[0x112] = int(rng.integers(1, 9))
    if rng.random() < 0.3:
        options["xmp"] = b'<x tiff:Orientation="%d"/>' % rng.integers(1, 9)
    if rng.random() < 0.4:
        second = random_picture(rng, "RGBA", picture.size[::-1])
        options |= {"save_all": True, "append_images": [second]}
    return saved(picture, "WEBP", exact=rng.random() < 0.5, **options)


def random_gif(rng):
    picture = random_picture(rng, rng.choice(["RGB", "RGBA", "L", "P", "1"]))
    options = {"interlace": rng.random() < 0.5, "comment": "x" * 300}
    if rng.random() < 0.4:
        second = random_picture(rng, "RGB", picture.size[::-1])
        options |= {"save_all": True, "append_images": [second], "loop": 0}
    file = bytearray(saved(picture, "GIF", **options))
    if rng.random() < 0.4:  # The frame then covers only a part of the canvas.
        at = file.index(struct.pack("<cHHHH", b",", 0, 0, *picture.size))
        file[at + 1 : at + 5] = struct.pack("<HH", *rng.integers(0, 5, 2))
        file[6:10] = struct.pack("<HH", *(picture.size + rng.integers(0, 9, 2)))
    return bytes(file)


def random_runs(rng, height, width, bits):
    data = b""
    for _ in range(height):
        left = width
        while left > 0 and rng.random() < 0.95:
            count = int(rng.integers(1, left + 1))
            if count < 3 or rng.random() < 0.5:
                data += bytes([count]) + rng.bytes(1)
            else:
                data += bytes([0, count]) + rng.bytes((count * bits + 15) // 16 * 2)
            left -= count
        data += b"\0\0" if left < width else b"\1\1\0\0"
    return data + b"\0\1"


def random_bmp(rng):
    if rng.random() < 0.3:
        return saved(
            random_picture(rng, rng.choice(["RGB", "RGBA", "L", "P", "1"])), "BMP"
        )
    height, width = map(int, rng.integers(1, 40, 2))
    bits, compression, masks = [
        *[(bits, 0, ()) for bits in (1, 4, 8, 16, 24, 32)],
        (8, 1, ()),
        (4, 2, ()),
        (16, 3, (0xF800, 0x7E0, 0x1F)),
        (32, 3, (0xFF000000, 0xFF0000, 0xFF00)),
    ][rng.integers(10)]
    if compression in (1, 2):
        data = random_runs(rng, height, width, bits)
    else:
        data = rng.bytes((width * bits + 31) // 32 * 4 * height)
    colors = 2**bits * (bits <= 8)
    if compression == 0 and rng.random() < 0.3:
        header = struct.pack("<IHHHH", 12, width, height, 1, bits) + rng.bytes(
            3 * colors
        )
    else:
        size = int(rng.choice([40, 108, 124]))
        height *= int(rng.choice([1, -1]))
        fields = size, width, height, 1, bits, compression, *masks
        header = struct.pack(f"<IiiHHI20x{len(masks)}I", *fields).ljust(size, b"\0")
        header += rng.bytes(4 * colors)
    return struct.pack("<2s8xI", b"BM", 14 + len(header)) + header + data


@pytest.mark.parametrize("make", [random_webp, random_gif, random_bmp])
def test_images_equal_pillow(tmp_path, make):
    pillow = pytest.importorskip("PIL.Image")
    ops = pytest.importorskip("PIL.ImageOps")
    files = [make(np.random.default_rng(seed)) for seed in range(SEEDS)]
    data = whole_files(tmp_path, files)
    crop = [isofeed.CenterCrop(6, 10)]
    for file, plain, upright, gray, cropped, cropped_later in zip(
        files,
        rows(data.image("x")),
        rows(data.image("x", apply_exif_orientation=True)),
        rows(data.image("x", grayscale=True)),
        rows(data.image("x", crop)),
        rows(data.image("x").image("x", crop)),
        strict=True,
    ):
        picture = pillow.open(io.BytesIO(file))
        assert plain.tobytes() == picture.convert("RGB").tobytes()
        assert upright.tobytes() == ops.exif_transpose(picture).convert("RGB").tobytes()
        assert gray.tobytes() == picture.convert("RGB").convert("L").tobytes()
        assert cropped.tobytes() == cropped_later.tobytes()


def test_a_manifest_of_clips(tmp_path):
    (tmp_path / "clips").mkdir()
    for name, samples in ("a", [1, 3, 5, 7]), ("b", [2, 4]), ("c", [0, 0]):
        with wave.open(str(tmp_path / f"clips/{name}.wav"), "wb") as clip:
            clip.setparams((2, 2, 8000, 0, "NONE", ""))
            clip.writeframes(np.int16(samples).tobytes())
    (tmp_path / "ids.txt").write_text("b\nc\na\n")
    files = (
        Dataset.from_files(tmp_path / "ids.txt", feature="id")
        .filter_by_value("id", one_of_text="c", negate=True)
        .read_file("id", tmp_path / "clips", output="x", suffix=".wav", version="1")
    )
    assert texts(files, "id") == ["b", "a"]
    right = files.audio("x", dtype="int16", keep_channel=1, sample_rate=8000)
    assert [list(row) for row in rows(right)] == [[4], [3, 7]]
    mean = files.audio("x", average_channels=True)
    assert [list(row * 32768) for row in rows(mean)] == [[3], [2, 6]]
    with pytest.raises(isofeed.Error, match="max_samples"):
        rows(files.audio("x", channels=2, max_samples=3))


def test_class_folders_take_classes_and_torchvisions_order(tmp_path):
    for name in "apple", "apple pie":
        (tmp_path / name).mkdir()
        (tmp_path / name / "0.jpg").write_text(name)
    data = Dataset.from_files(
        tmp_path, classes=["apple pie", "pear", "apple"], torchvision_order=True
    )
    assert texts(data, "image") == ["apple", "apple pie"]
    assert rows(data, "label") == [2, 0]


def test_filters_on_text_and_bools(tmp_path):
    (tmp_path / "a.txt").write_text("en\nde\n\nEN\nfrançais\n", encoding="utf-8")
    lines = Dataset.from_files(tmp_path / "a.txt")
    kept = lines.filter_by_value(one_of_text=["français", b"en", ""])
    assert texts(kept, "value") == ["en", "", "français"]
    flags = Dataset.from_tensor_slices(
        {"ok": np.array([True, False, True]), "i": [0, 1, 2]}
    )
    assert rows(flags.filter_by_value("ok", one_of=[True]), "i") == [0, 2]
    assert rows(flags.filter_by_value("ok", one_of=np.array([False])), "i") == [1]
    assert rows(flags.filter_by_value("ok", min=True, negate=True), "i") == [1]
