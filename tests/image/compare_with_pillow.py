"""Compares decoding, EXIF orientation and resizing with Pillow's.

cmake --build build --target image_filter
python3 tests/image/compare_with_pillow.py build/tests/image_filter [IMAGE...]
"""

import argparse
import io
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps, PngImagePlugin

SIZES = [(224, 224), (1, 1), (7, 300), (97, 31), (640, 801)]
LIMITS = {"decode": 0, "orientation": 0, "resize": 2}


def difference(tool: str, spec: str, file: bytes, expected: Image.Image) -> int:
    """The largest difference, in levels, between the stage and `expected`."""
    run = subprocess.run([tool, spec], input=file, stdout=subprocess.PIPE, check=True)
    header, pixels = run.stdout.split(b"\n", 1)
    ours = np.frombuffer(pixels, np.uint8).reshape([int(n) for n in header.split()])
    theirs = np.asarray(expected, np.int16)
    return int(np.abs(ours - theirs).max()) if ours.shape == theirs.shape else 255


def cases(file: bytes) -> Iterator[tuple[str, str, Image.Image]]:
    """The kind of each comparison, its spec, and Pillow's result."""
    image = Image.open(io.BytesIO(file)).convert("RGB")
    yield "decode", "", image
    upright = ImageOps.exif_transpose(image)
    yield "orientation", "apply_exif_orientation: true", upright
    for height, width in SIZES:
        spec = f"operations {{ resize {{ height: {height} width: {width} }} }}"
        yield "resize", spec, image.resize((width, height), Image.Resampling.BILINEAR)


def noise_files() -> Iterator[bytes]:
    """Black and white noise, which is the hardest case for a resize."""
    rng = np.random.default_rng(0)
    for height, width in [(375, 500), (33, 17), (2000, 90)]:
        noise = rng.integers(0, 2, (height, width, 3), np.uint8) * np.uint8(255)
        for kind in ("PNG", "JPEG"):
            file = io.BytesIO()
            Image.fromarray(noise).save(file, kind)
            yield file.getvalue()


def turned_files() -> Iterator[bytes]:
    """Files with an orientation in each place where one can be."""
    noise = np.random.default_rng(0).integers(0, 256, (5, 7, 3), np.uint8)
    exif = Image.Exif()
    for orientation in range(1, 9):
        exif[0x112] = orientation
        xmp = f'<x tiff:Orientation="{9 - orientation}"/>'
        profile, packet = PngImagePlugin.PngInfo(), PngImagePlugin.PngInfo()
        raw = f"\nexif\n0\n{exif.tobytes().hex()}\n"
        profile.add_text("Raw profile type exif", raw, zip=orientation % 2 == 0)
        packet.add_itxt("XML:com.adobe.xmp", xmp, zip=orientation % 2 == 0)
        ways: list[tuple[str, dict[str, Any]]] = [
            ("JPEG", {"xmp": xmp.encode()}),
            ("JPEG", {"xmp": xmp.encode(), "exif": exif}),
            ("PNG", {"pnginfo": profile}),
            ("PNG", {"pnginfo": packet}),
            ("PNG", {"pnginfo": packet, "exif": exif}),
        ]
        for kind, metadata in ways:
            file = io.BytesIO()
            Image.fromarray(noise).save(file, kind, **metadata)
            yield file.getvalue()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool")
    parser.add_argument("images", nargs="*", type=Path)
    args = parser.parse_args()

    files = [*noise_files(), *turned_files()]
    files += [path.read_bytes() for path in args.images]
    worst = dict.fromkeys(LIMITS, 0)
    for file in files:
        for kind, spec, expected in cases(file):
            worst[kind] = max(worst[kind], difference(args.tool, spec, file, expected))
    for kind, limit in LIMITS.items():
        print(f"{kind}: {len(files)} images, off by {worst[kind]} (limit {limit})")
    return int(any(worst[kind] > limit for kind, limit in LIMITS.items()))


if __name__ == "__main__":
    sys.exit(main())
