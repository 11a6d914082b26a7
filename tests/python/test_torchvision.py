"""The image operations against torchvision's, with given and with drawn parameters."""

import os
from pathlib import Path

import numpy as np
import pytest

import isofeed
from isofeed import Dataset

torch = pytest.importorskip("torch")
torchvision = pytest.importorskip("torchvision")
Image = pytest.importorskip("PIL.Image")
v2 = pytest.importorskip("torchvision.transforms.v2")
F = v2.functional
tv_tensors = torchvision.tv_tensors
MODES = {mode.value.replace("-", "_"): mode for mode in v2.InterpolationMode}


@pytest.fixture(scope="module")
def photos():
    if "ISOFEED_TEST_DATA" not in os.environ:
        pytest.skip("ISOFEED_TEST_DATA is not set")
    folder = Path(os.environ["ISOFEED_TEST_DATA"], "images")
    names = "flower.jpg", "hopper.jpg", "coffee.png", "camera.png"
    return [np.atleast_3d(np.array(Image.open(folder / name))) for name in names]


def to_torch(pixels):
    return torch.from_numpy(np.ascontiguousarray(pixels)).permute(2, 0, 1)


def ours(pixels, operations, count=1):
    data = Dataset.from_tensor_slices({"x": pixels[None]}).repeat(count)
    return next(iter(data.image("x", operations).batch(count)))["x"]


def levels_apart(pixels, operation, theirs):
    expected = theirs(to_torch(pixels)).permute(1, 2, 0).numpy()
    return np.abs(ours(pixels, [operation])[0].astype(int) - expected)


def adjusted(name, amount, mode):
    """What torchvision's policies do for one of their choices."""
    if name == "hue":
        return lambda image: F.adjust_hue(image, amount)
    theirs = {"saturation": "Color"}.get(name, name.title().replace("_", ""))
    if name in ("brightness", "contrast", "saturation", "sharpness"):
        amount -= 1
    magnitude = amount / 255 if name == "solarize" else amount
    apply = v2.RandAugment()._apply_image_or_video_transform
    return lambda image: apply(image, theirs, magnitude, MODES[mode], {"others": None})


@pytest.mark.parametrize(
    ("name", "amounts", "levels"),
    [
        ("brightness", [0.01, 0.6, 1.99], 1),
        ("contrast", [0.01, 0.6, 1.99], 1),
        ("saturation", [0, 0.6, 1.99], 2),
        ("sharpness", [0.01, 0.6, 1.99], 1),
        ("hue", [-0.5, -0.1, 0.03, 0.4], 1),
        ("posterize", [2, 5, 8], 0),
        ("solarize", [0, 127.5, 255], 0),
        ("auto_contrast", [0], 1),
        ("equalize", [0], 0),
        ("translate_x", [-31, 7], 0),
        ("translate_y", [-31, 7], 0),
    ],
)
def test_adjustments(photos, name, amounts, levels):
    for photo in [*photos, photos[0] // 3 + 40]:
        for amount in amounts:
            theirs = adjusted(name, amount, "nearest")
            apart = levels_apart(photo, isofeed.Adjust(name, amount), theirs)
            assert apart.max() <= levels, amount


@pytest.mark.parametrize(
    ("name", "amount"),
    [("shear_x", 0.297), ("shear_y", -0.99), ("rotate", 31.5), ("rotate", -135)],
)
def test_shears_and_turns(photos, name, amount):
    for photo in photos:
        smooth, nearest = (
            levels_apart(
                photo,
                isofeed.Adjust(name, amount, 1, mode),
                adjusted(name, amount, mode),
            )
            for mode in ("bilinear", "nearest")
        )
        assert smooth.max() <= 1
        # Halfway between two pixels, torchvision's rounding errors choose one.
        assert (nearest > 0).mean() < 0.005


@pytest.mark.parametrize("size", [(224, 224), (97, 811), (700, 53)])
@pytest.mark.parametrize(
    ("mode", "levels"),
    [("nearest", 0), ("nearest_exact", 0), ("bicubic", 2), ("bilinear", 2)],
)
def test_resizes(photos, size, mode, levels):
    for photo in photos:
        apart = levels_apart(
            photo, isofeed.Resize(*size, mode), v2.Resize(size, MODES[mode])
        )
        assert apart.max() <= levels


def test_grey_blur_and_solarising(photos):
    for photo in photos:
        channels = photo.shape[2]
        grey = v2.Grayscale(channels)
        assert levels_apart(photo, isofeed.RandomGrayscale(1), grey).max() <= 1
        solarize = v2.RandomSolarize(99, 1)
        assert levels_apart(photo, isofeed.RandomSolarize(99, 1), solarize).max() == 0
        for size, sigma in (23, 2), (23, 0.1), (5, 0.8), (63, 20):
            blur = isofeed.GaussianBlur(size, sigma, sigma)
            assert levels_apart(photo, blur, v2.GaussianBlur(size, sigma)).max() <= 1


def distance(first, second):
    """Kolmogorov and Smirnov's, scaled so that 2.2 is passed once in 8,000 tries."""
    first, second = np.sort(first), np.sort(second)
    both = np.concatenate([first, second])
    below = [np.searchsorted(s, both, "right") / len(s) for s in (first, second)]
    return np.abs(below[0] - below[1]).max() / np.sqrt(1 / len(first) + 1 / len(second))


def traits(images, original):
    """Numbers that between them show every drawn parameter."""
    images = images.astype(float)
    changed = (np.abs(images - original) > 3).any(3)
    yield from np.moveaxis(images.mean((1, 2)), 1, 0)
    yield images.std((1, 2, 3))
    yield np.abs(np.diff(images, axis=1)).mean((1, 2, 3))
    yield from (changed.any(axis).sum(1) for axis in (1, 2))
    yield from (changed.any(axis).argmax(1) for axis in (1, 2))
    yield images[:, :8, :8].mean((1, 2, 3))


def most_distance(operation, transform, count=2500):
    y, x = np.mgrid[:40, :48]
    picture = np.stack([40 + 4 * x, 200 - 3 * y, 60 + x * y % 7 * 20], 2).astype("u1")
    torch.manual_seed(0)
    theirs = [transform(to_torch(picture)).permute(1, 2, 0) for _ in range(count)]
    pairs = zip(
        traits(ours(picture, [operation], count), picture),
        traits(torch.stack(theirs).numpy(), picture),
        strict=True,
    )
    # The noise hides differences of one level between outcomes that often recur.
    noise = np.random.default_rng(0).normal
    return max(
        distance(a + noise(0, 3, count), b + noise(0, 3, count)) for a, b in pairs
    )


@pytest.mark.parametrize(
    ("operation", "transform"),
    [
        (isofeed.ColorJitter(0.4, 0.5, 0.6, 0.2), v2.ColorJitter(0.4, 0.5, 0.6, 0.2)),
        (isofeed.RandomGrayscale(), v2.RandomGrayscale()),
        (isofeed.GaussianBlur(9), v2.GaussianBlur(9)),
        (isofeed.RandomSolarize(), v2.RandomSolarize(128)),
        (isofeed.RandomErasing(), v2.RandomErasing()),
        (isofeed.RandAugment(), v2.RandAugment()),
        (isofeed.TrivialAugment(), v2.TrivialAugmentWide()),
        (isofeed.RandomFlip(vertical=True), v2.RandomVerticalFlip()),
    ],
    ids=lambda value: type(value).__name__,
)
def test_draws_have_torchvisions_distribution(operation, transform):
    assert most_distance(operation, transform) < 2.2


def test_that_check_notices_other_parameters():
    assert most_distance(isofeed.RandAugment(magnitude=14), v2.RandAugment()) > 2.2
    assert most_distance(isofeed.RandomErasing(max_area=0.2), v2.RandomErasing()) > 2.2


@pytest.mark.parametrize(
    ("method", "alpha"), [("MixUp", 0.2), ("MixUp", 3.0), ("CutMix", 1.0)]
)
def test_mixing_has_torchvisions_shares_and_pixels(method, alpha):
    images = np.stack([np.zeros((3, 20, 30), "f4"), np.ones((3, 20, 30), "f4")])
    torch.manual_seed(0)
    transform = getattr(v2, method)(alpha=alpha, num_classes=2)
    theirs = [
        transform(torch.tensor(images), torch.arange(2))[1][0, 1] for _ in range(2500)
    ]
    data = (
        Dataset.from_tensor_slices({"x": images, "y": [0, 1]}).repeat(2500).batch(5000)
    )
    (batch,) = data.mix_pairs("x", "y", 2, **{f"{method.lower()}_alpha": alpha})
    shares = batch["y"][:, 1]
    assert distance(shares[::2].round(4), np.float32(theirs).round(4)) < 2.2
    np.testing.assert_allclose(batch["x"].mean((1, 2, 3)), shares, atol=1e-5)
    np.testing.assert_allclose(shares[::2] + shares[1::2], 1, atol=1e-6)


@pytest.mark.parametrize("xywh", [False, True])
def test_masks_boxes_and_key_points_follow_as_in_torchvision(xywh):
    rng = np.random.default_rng(0)
    size = 75, 101
    row = {
        "x": rng.integers(0, 256, (*size, 3), np.uint8),
        "mask": rng.integers(0, 3, size, np.uint8),
        "boxes": np.float32([[3, 4, 50, 60], [0, 0, 101, 75], [9, 20, 31, 47]]),
        "points": rng.integers(0, 75, (5, 2)).astype(np.float32),
    }
    data = Dataset.from_tensor_slices({k: v[None] for k, v in row.items()}).repeat(100)
    (batch,) = data.image(
        "x",
        [isofeed.RandomResizedCrop(48, 131), isofeed.RandomFlip()],
        masks=["mask"],
        boxes=isofeed.ImageBoxes("boxes", xywh),
        key_points=["points"],
        crop_feature="crop",
        flip_feature="flip",
    ).batch(100)
    originals = {
        "mask": tv_tensors.Mask(row["mask"]),
        "boxes": tv_tensors.BoundingBoxes(
            row["boxes"], format="XYWH" if xywh else "XYXY", canvas_size=size
        ),
        "points": tv_tensors.KeyPoints(row["points"], canvas_size=size),
    }
    assert 20 < batch["flip"][:, 0].sum() < 80
    for i, (left, top, right, bottom) in enumerate(batch["crop"].astype(int).tolist()):
        for name, original in originals.items():
            moved = F.resized_crop(
                original, top, left, bottom - top, right - left, [48, 131]
            )
            moved = F.horizontal_flip(moved) if batch["flip"][i, 0] else moved
            np.testing.assert_allclose(batch[name][i], moved, rtol=0, atol=1e-4)
            is_whole = (moved == moved.round()).numpy() & (not xywh)
            assert (batch[name][i] == moved.numpy())[is_whole].all()


def test_sizes_and_padding_follow_torchvisions_rules():
    picture = np.full((30, 70, 3), 9, np.uint8)
    for length, longest in (20, 40), (45, 101), (10, 300):
        theirs = F.resize(to_torch(picture), [length], max_size=longest)
        resized = ours(picture, [isofeed.ResizeShorterSide(length, longest)])
        assert resized.shape[1:3] == theirs.shape[1:]
    crops = ours(picture, [isofeed.RandomCrop(34, 50, pad_if_needed=True)], 200)
    assert set((crops[:, :, 0, 0] > 0).argmax(1)) == set(range(5))
