"""Writes the workloads' files into a folder. Usage: make_data FOLDER"""

import gzip
import sys
from pathlib import Path

import numpy as np
import skimage.data
import sklearn.datasets
import tensorflow as tf
from PIL import Image

FASHION = Path("/usr/share/datasets/fashion-mnist")


def write_fashion(folder: Path) -> None:
    pixels = gzip.decompress((FASHION / "train-images-idx3-ubyte.gz").read_bytes())
    classes = gzip.decompress((FASHION / "train-labels-idx1-ubyte.gz").read_bytes())
    images = np.frombuffer(pixels[16:], np.uint8).reshape(-1, 28, 28)
    labels = np.frombuffer(classes[8:], np.uint8).astype(np.int64)
    np.save(folder / "fashion_x.npy", images)
    np.save(folder / "fashion_y.npy", labels)
    for shard, rows in enumerate(np.array_split(np.arange(len(labels)), 8)):
        with tf.io.TFRecordWriter(str(folder / f"fashion-{shard}.tfrecord")) as writer:
            for row in rows:
                example = tf.train.Example()
                features = example.features.feature
                features["image"].bytes_list.value[:] = [images[row].tobytes()]
                features["label"].int64_list.value[:] = [labels[row]]
                writer.write(example.SerializeToString())


def write_photos(folder: Path, rng: np.random.Generator) -> None:
    """Random 4:3 views of the photos that scikit-learn and scikit-image ship."""
    originals = [
        *sklearn.datasets.load_sample_images().images,
        skimage.data.stereo_motorcycle()[0],
    ]
    originals += [
        getattr(skimage.data, name)()
        for name in ("astronaut", "chelsea", "coffee", "rocket")
    ]
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(2000):
        photo = Image.fromarray(originals[number % len(originals)])
        unit = min(photo.width / 4, photo.height / 3) * rng.uniform(0.6, 1)
        left, top = rng.random(2) * (photo.width - 4 * unit, photo.height - 3 * unit)
        view = photo.resize(
            (500, 375), box=(left, top, left + 4 * unit, top + 3 * unit)
        )
        view.save(folder / f"{number:04}.jpg", quality=90)


if __name__ == "__main__":
    target, generator = Path(sys.argv[1]), np.random.default_rng(0)
    target.mkdir(parents=True, exist_ok=True)
    write_fashion(target)
    write_photos(target / "jpeg" / "photos", generator)
    for index in range(3):
        generator.integers(50_257, size=1 << 27, dtype=np.uint16).tofile(
            target / f"tokens{index}.bin"
        )
    (target / "complete").touch()
