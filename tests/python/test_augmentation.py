"""Masks from files, views, repeats, mixed pairs and sampling, and their mistakes."""

import collections
import io

import numpy as np
import pytest

import isofeed
from isofeed import Dataset, Feature

Image = pytest.importorskip("PIL.Image")
BYTES = Feature("uint8", (None,))


def encoded(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return np.frombuffer(file.getvalue(), np.uint8)


def files(**cells):
    return Dataset.from_source([cells], features=dict.fromkeys(cells, BYTES))


def with_palette(values):
    image = Image.fromarray(values)
    image.putpalette([200, 0, 0, 0, 200, 0, 0, 0, 200])
    return image


CLASSES = np.random.default_rng(0).integers(0, 3, (21, 34), np.uint8)
DEPTHS = np.random.default_rng(0).integers(0, 2**16, (21, 34), np.uint16)
PHOTO = encoded(Image.fromarray(CLASSES * 100).convert("RGB"))


@pytest.mark.parametrize(
    ("file", "values"),
    [
        (encoded(with_palette(CLASSES)), CLASSES),
        (encoded(with_palette(CLASSES), bits=2, transparency=0), CLASSES),
        (encoded(Image.fromarray(CLASSES).convert("LA")), CLASSES),
        (encoded(Image.fromarray(CLASSES > 0)), CLASSES > 0),
        (encoded(Image.fromarray(DEPTHS)), DEPTHS),
    ],
)
def test_a_png_mask_keeps_its_values_and_is_padded_with_its_fill(file, values):
    mask = isofeed.ImageMask("mask", fill=300, sixteen_bits=True)
    expected = np.pad(values.astype(int), ((0, 3), (0, 6)), constant_values=300)
    for feature in "x", "mask":
        (row,) = files(x=PHOTO, mask=file).image(
            feature, [isofeed.PadTo(24, 40)], masks=mask
        )
        assert row["mask"].dtype == np.uint16
        np.testing.assert_array_equal(row["mask"][0], expected)


def test_a_mask_stays_on_its_image_through_two_stages():
    first = [
        isofeed.RandomResize(10, 60, interpolation="nearest"),
        isofeed.RandomFlip(),
    ]
    second = [isofeed.RandomCrop(25, 25, pad_if_needed=True)]
    data = files(x=PHOTO, mask=encoded(with_palette(CLASSES))).repeat(50)
    (batch,) = (
        data.image("x", first, masks="mask").image("x", second, masks="mask").batch(50)
    )
    np.testing.assert_array_equal(batch["x"][..., 0], batch["mask"] * 100)
    assert len({mask.tobytes() for mask in batch["mask"]}) > 40


@pytest.mark.parametrize(
    ("file", "words"),
    [
        (encoded(Image.fromarray(DEPTHS)), "16-bit.*sixteen_bits"),
        (PHOTO, "holds colours"),
        (encoded(Image.fromarray(CLASSES), "JPEG"), "not a PNG"),
        (encoded(Image.fromarray(CLASSES.T)), "34 high.*21 high.*exif"),
        (encoded(Image.fromarray(CLASSES))[:-60], "truncated|decode"),
    ],
)
def test_a_mask_that_would_be_misread_is_a_bad_record(file, words):
    with pytest.raises(isofeed.DataLossError, match=f'feature "mask".*({words})'):
        list(files(x=PHOTO, mask=file).image("x", masks=["mask"]))


def test_key_points_swap_sides_and_vanish_outside_the_crop():
    points = np.float32([[[1, 5, 2], [20, 6, 2]]])
    data = Dataset.from_tensor_slices({"x": CLASSES[None], "points": points})
    follower = isofeed.ImageKeyPoints("points", visibility=True, flip_order=[1, 0])
    (row,) = data.image(
        "x", [isofeed.CenterCrop(21, 20), isofeed.RandomFlip(1)], key_points=follower
    )
    assert row["points"][0].tolist() == [[6, 6, 2], [25, 5, 0]]


def test_views_replace_the_feature_and_draw_apart():
    crop = [isofeed.RandomCrop(8, 8)]
    views = {"a": crop, "b": crop, "whole": []}
    (batch,) = files(x=PHOTO).repeat(20).image("x", views=views).batch(20)
    assert list(batch) == ["a", "b", "whole", "whole_shape"]
    assert (batch["a"] != batch["b"]).any((1, 2, 3)).sum() > 17
    windows = np.lib.stride_tricks.sliding_window_view(CLASSES * 100, (8, 8))
    assert all((windows == view[..., 0]).all((2, 3)).any() for view in batch["b"])


def test_each_copy_of_a_row_has_draws_of_its_own():
    data = Dataset.range(5).repeat_each(2, window=3)
    (batch,) = data.map(lambda _, rng: {"draw": rng.bits32()}).batch(10)
    assert batch["value"].tolist() == [0, 1, 2, 0, 1, 2, 3, 4, 3, 4]
    assert len(set(batch["draw"])) == 10


def mixed_rows(data, replicas, **options):
    parts = [
        next(data.iterate(replica=r, replicas=replicas, **options))
        for r in range(replicas)
    ]
    return np.concatenate([part["y"] for part in parts])


def test_a_row_whose_partner_is_bad_or_masked_stays_as_it_is():
    rows = Dataset.from_tensor_slices(
        {"x": np.zeros(6, "f4"), "y": [0, 1, 9, 3, 4, 5]}, "rows"
    )
    data = rows.mask_bad_records(1).batch(6).mix_pairs("x", "y", 6, mixup_alpha=5)
    for replicas in 1, 2, 6:
        labels = mixed_rows(data, replicas, masked_records=[("rows", 5)])
        assert (labels > 0).sum(1).tolist() == [2, 2, 0, 1, 1, 0]


def test_one_replicas_recording_cannot_mix_with_anothers_row(tmp_path):
    rows = Dataset.from_tensor_slices({"x": np.zeros(6, "f4"), "y": np.arange(6)})
    data = rows.batch(6).mix_pairs("x", "y", 6, mixup_alpha=1)
    expected = mixed_rows(data, 2, record_to=tmp_path / "{replica}")
    for replica in range(2):
        list(
            data.iterate(replica=replica, replicas=2, record_to=tmp_path / str(replica))
        )
    with pytest.raises(isofeed.Error, match="row 3.*merge"):
        next(data.iterate(replica=0, replicas=2, replay=tmp_path / "0"))
    merged = isofeed.Recording.merge([tmp_path / "0", tmp_path / "1"], tmp_path / "all")
    np.testing.assert_array_equal(mixed_rows(data, 3, replay=merged), expected)


LABELS = Dataset.from_tensor_slices(
    {"y": [0] * 900 + [1] * 100 + [3] * 25, "n": np.arange(1025)}
)


@pytest.mark.parametrize(
    ("options", "counts"),
    [
        ({"count": 300}, [100, 100, 0, 100]),
        ({"count": 450, "power": 0.5}, [300, 100, 0, 50]),
        ({"count": 400, "weights": [1, 0, 7, 3]}, [100, 0, 0, 300]),
    ],
)
def test_classes_get_their_shares_and_no_row_repeats_before_its_class_has(
    options, counts
):
    first, second = LABELS.sample_by_class("y", **options).batch(999).iterate(epochs=2)
    assert np.bincount(first["y"]).tolist() == counts
    repeats = collections.Counter(first["n"][first["y"] == 3])
    assert set(repeats.values()) == {counts[3] // 25}
    assert set(first["n"]) != set(second["n"])


def test_rows_come_in_proportion_to_their_weights():
    weights = np.float32([0, 1, 2.5, 0.5])
    data = (
        Dataset.from_tensor_slices({"w": weights})
        .enumerate()
        .sample_by_weight("w", count=80)
    )
    (batch,) = data.batch(80)
    assert np.bincount(batch["index"]).tolist() == [0, 20, 50, 10]


def test_sampling_class_folders_reads_no_image(tmp_path):
    for name in "a/1", "a/2", "b/1":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / f"{name}.jpg").write_bytes(b"no image")
    data = Dataset.from_files(tmp_path).image("image").sample_by_class("label", count=4)
    assert len(list(data.iterate_order())) == 4


PIXELS = Dataset.from_tensor_slices(
    {"x": np.zeros((2, 8, 8, 3), "u1"), "y": [0, -1], "b": [[0, 0, 1, 1]] * 2}
)


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: PIXELS.image("x", [isofeed.GaussianBlur(4)]), "kernel_size is 4.*odd"),
        (lambda: PIXELS.image("x", [isofeed.ColorJitter(hue=0.6)]), "hue is 0.6.*0.5"),
        (lambda: PIXELS.image("x", [isofeed.Adjust("posterize", 9)]), "amount is 9.*8"),
        (lambda: PIXELS.image("x", [isofeed.RandAugment(bins=5)]), "magnitude is 9.*4"),
        (
            lambda: PIXELS.image("x", [isofeed.RandAugment(interpolation="bicubic")]),
            "NEAREST",
        ),
        (
            lambda: PIXELS.image("x", [isofeed.RandomErasing(value=[1, 2])]),
            "2 values for 3",
        ),
        (lambda: PIXELS.image("x", [isofeed.PadTo(4, 9)]), "pad_to is 4 high.*resize"),
        (
            lambda: PIXELS.image("x", [isofeed.RandAugment()], crop_feature="c"),
            "cannot follow",
        ),
        (lambda: PIXELS.image("x", boxes="b"), "not float32; cast"),
        (lambda: PIXELS.image("x", masks="y"), "is not a mask"),
        (lambda: PIXELS.image("x", views={"y": []}), '"y", which is taken'),
        (lambda: PIXELS.mix_pairs("x"), "mixup_alpha is 0"),
        (lambda: PIXELS.mix_pairs("x", "y", mixup_alpha=1), "classes is 0"),
        (lambda: PIXELS.mix_pairs("b", mixup_alpha=1), "cannot be mixed.*cast"),
        (
            lambda: PIXELS.mix_pairs("x", mixup_alpha=1).select("x"),
            "before it",
        ),
        (lambda: PIXELS.shuffle().sample_by_class("y"), "place of a shuffle"),
        (lambda: PIXELS.sample_by_class("y"), "record 1.*class is -1"),
        (lambda: PIXELS.sample_by_weight("y"), "record 1.*weight is -1"),
        (lambda: PIXELS.repeat_each(0), "count is 0"),
    ],
)
def test_bad_parameters_are_refused_when_the_pipeline_is_built(build, words):
    with pytest.raises(isofeed.Error, match=words):
        len(build())
