"""Writes W6's JPEGs, as class folders and as a tar.

Usage: make_photos.py FOLDER [--originals-only]

They imitate a sample of ImageNet in their sizes, bytes and samplings. Each is a
view of a photo that scikit-learn or scikit-image ships, with as much grain as
it takes to reach a drawn number of bytes. Those photos are kept in FOLDER/originals,
which a machine that lacks the two packages can be given.
"""

import functools
import io
import multiprocessing
import sys
import tarfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

COUNT = 2048
ORIGINALS = 5
# The share of the files, Pillow's name for the sampling, the quality, and the
# median bits for each pixel.
STYLES = [
    (0.77, "4:4:4", 96, 5.4),
    (0.20, "4:2:0", 85, 2.0),
    (0.01, "4:2:2", 90, 3.0),
    (0.02, "grey", 94, 3.2),
]


def write_originals(folder: Path) -> None:
    import skimage.data
    import sklearn.datasets

    photos = list(sklearn.datasets.load_sample_images().images)
    photos += [skimage.data.astronaut(), skimage.data.chelsea(), skimage.data.coffee()]
    folder.mkdir(parents=True)
    for number, photo in enumerate(photos):
        Image.fromarray(photo).save(folder / f"{number}.png")


def view_of(photo: Image.Image, size: list[int], rng: np.random.Generator) -> bytes:
    scale = min(photo.width / size[0], photo.height / size[1]) * rng.uniform(0.7, 1)
    width, height = size[0] * scale, size[1] * scale
    left, top = rng.random(2) * (photo.width - width, photo.height - height)
    view = photo.resize((size[0], size[1]), box=(left, top, left + width, top + height))
    return view.filter(ImageFilter.UnsharpMask(1, 80)).tobytes()


def make(originals: Path, number: int) -> bytes:
    rng = np.random.default_rng(number)
    style = rng.choice(len(STYLES), p=[share for share, *_ in STYLES])
    _, sampling, quality, bits = STYLES[style]
    bits *= rng.lognormal(0, 0.3)
    longer, kind = 500, rng.random()
    if kind < 0.012:
        longer, quality, bits = int(rng.uniform(1000, 2250)), 80, rng.uniform(1, 1.6)
    elif kind < 0.10:
        longer = int(rng.uniform(120, 400))
    size = [longer, int(longer * rng.choice([3 / 4, 3 / 4, 2 / 3]))]
    if rng.random() < 0.25:
        size.reverse()
    view = view_of(Image.open(originals / f"{number % ORIGINALS}.png"), size, rng)
    pixels = np.frombuffer(view, np.uint8).reshape(size[1], size[0], 3)
    grain = rng.standard_normal((size[1], size[0], 1), np.float32)
    grain = grain + 0.4 * rng.standard_normal(pixels.shape, np.float32)
    optimize = bool(rng.random() < 0.5)

    low, high = 0.0, 16.0
    for _ in range(5):
        strength = (low + high) / 2
        image = Image.fromarray((pixels + strength * grain).clip(0, 255).astype("u1"))
        file = io.BytesIO()
        if sampling == "grey":
            image.convert("L").save(file, "JPEG", quality=quality, optimize=optimize)
        else:
            image.save(
                file, "JPEG", quality=quality, optimize=optimize, subsampling=sampling
            )
        if 8 * file.tell() > bits * size[0] * size[1]:
            high = strength
        else:
            low = strength
    return file.getvalue()


def main(folder: Path, originals_only: bool) -> None:
    originals = folder / "originals"
    if not originals.exists():
        write_originals(originals)
    if originals_only:
        return
    with multiprocessing.Pool() as pool:
        files = pool.map(functools.partial(make, originals), range(COUNT), chunksize=8)
    (folder / "photos" / "all").mkdir(parents=True, exist_ok=True)
    with tarfile.open(folder / "photos.tar", "w", format=tarfile.USTAR_FORMAT) as tar:
        for number, file in enumerate(files):
            path = folder / "photos" / "all" / f"{number:04}.jpg"
            path.write_bytes(file)
            tar.add(path, path.name)
    sizes = np.array([len(file) for file in files]) / 1e3
    areas = np.array([np.prod(Image.open(io.BytesIO(f)).size) for f in files]) / 1e6
    print(
        f"{COUNT} photos: mean {sizes.mean():.0f} kB, {np.percentile(sizes, 5):.0f} to "
        f"{np.percentile(sizes, 95):.0f} from the 5th to the 95th percentile, at most "
        f"{sizes.max():.0f}; mean {areas.mean():.2f} megapixels, at most "
        f"{areas.max():.1f}"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] == ["--originals-only"])
