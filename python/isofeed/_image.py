"""The options of Dataset.image. docs/images.md defines each to the pixel.

None stands for the default, which is torchvision's.
"""

import dataclasses
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from . import _spec

Interpolation = Literal["bilinear", "nearest", "nearest_exact", "bicubic"]
Adjustment = Literal[
    "brightness",
    "contrast",
    "saturation",
    "sharpness",
    "hue",
    "posterize",
    "solarize",
    "auto_contrast",
    "equalize",
    "shear_x",
    "shear_y",
    "translate_x",
    "translate_y",
    "rotate",
]


@dataclass(frozen=True)
class Resize:
    """Bilinear and antialiased by default, as is every resize."""

    height: int
    width: int
    interpolation: Interpolation | None = None


@dataclass(frozen=True)
class ResizeShorterSide:
    """Keeps the aspect ratio, and shrinks further if the other side is too long."""

    length: int
    max_longer_side: int | None = None
    interpolation: Interpolation | None = None


@dataclass(frozen=True)
class RandomResize:
    """ResizeShorterSide, to a random length from min_length to below max_length."""

    min_length: int
    max_length: int
    max_longer_side: int | None = None
    interpolation: Interpolation | None = None


@dataclass(frozen=True)
class CenterCrop:
    """Pads a smaller image with zeros."""

    height: int
    width: int


@dataclass(frozen=True)
class RandomCrop:
    """Adds `padding` zeros on every side, then crops at a random place."""

    height: int
    width: int
    padding: int = 0
    pad_if_needed: bool | None = None


@dataclass(frozen=True)
class RandomResizedCrop:
    """Crops a random box and resizes it, with torchvision's rule and defaults."""

    height: int
    width: int
    min_area: float | None = None
    max_area: float | None = None
    min_aspect: float | None = None
    max_aspect: float | None = None
    interpolation: Interpolation | None = None


@dataclass(frozen=True)
class RandomFlip:
    """Swaps left and right, or else top and bottom, by default half of the time."""

    probability: float | None = None
    vertical: bool | None = None


@dataclass(frozen=True)
class PadTo:
    """Adds zeros below and to the right. A larger image is a bad record."""

    height: int
    width: int


@dataclass(frozen=True)
class Adjust:
    """One change by a given amount, such as Adjust("rotate", 30)."""

    adjustment: Adjustment
    amount: float = 0
    probability: float | None = None
    interpolation: Literal["nearest", "bilinear"] | None = None


@dataclass(frozen=True)
class ColorJitter:
    """Each factor is within the given distance of 1, and the hue within that of 0."""

    brightness: float = 0
    contrast: float = 0
    saturation: float = 0
    hue: float = 0
    probability: float | None = None


@dataclass(frozen=True)
class RandomGrayscale:
    """Keeps the number of channels. The default probability is 0.1."""

    probability: float | None = None


@dataclass(frozen=True)
class GaussianBlur:
    """By default it always blurs, with a sigma from 0.1 to 2."""

    kernel_size: int
    min_sigma: float | None = None
    max_sigma: float | None = None
    probability: float | None = None


@dataclass(frozen=True)
class RandomSolarize:
    """Inverts the values from `threshold` up, by default from 128, half of the time."""

    threshold: int | None = None
    probability: float | None = None


@dataclass(frozen=True)
class RandomErasing:
    """Overwrites a random box with one value, one for each channel, or noise."""

    probability: float | None = None
    min_area: float | None = None
    max_area: float | None = None
    min_aspect: float | None = None
    max_aspect: float | None = None
    value: Sequence[int] | int = ()
    noise: bool = False


@dataclass(frozen=True)
class RandAugment:
    """Makes `count` random adjustments, by default 2 of the strength 9 in 31 bins."""

    count: int | None = None
    magnitude: int | None = None
    bins: int | None = None
    interpolation: Literal["nearest", "bilinear"] | None = None


@dataclass(frozen=True)
class TrivialAugment:
    """One random adjustment of a random strength, as TrivialAugmentWide makes."""

    bins: int | None = None
    interpolation: Literal["nearest", "bilinear"] | None = None


@dataclass(frozen=True)
class ImageMask:
    """A class or a depth for each pixel: an array, or a PNG that is read as it is."""

    feature: str
    fill: float = 0
    sixteen_bits: bool = False


@dataclass(frozen=True)
class ImageBoxes:
    """float32 left, top, right and bottom, or with `xywh` the width and the height."""

    feature: str
    xywh: bool = False


@dataclass(frozen=True)
class ImageKeyPoints:
    """float32 x and y. In a mirrored image, point i is the former flip_order[i]."""

    feature: str
    visibility: bool = False
    flip_order: Sequence[int] = ()


ImageOperation = (
    Resize
    | ResizeShorterSide
    | RandomResize
    | CenterCrop
    | RandomCrop
    | RandomResizedCrop
    | RandomFlip
    | PadTo
    | Adjust
    | ColorJitter
    | RandomGrayscale
    | GaussianBlur
    | RandomSolarize
    | RandomErasing
    | RandAugment
    | TrivialAugment
)
_Follower = TypeVar("_Follower", ImageMask, ImageBoxes, ImageKeyPoints)


def _to_fields(operation: ImageOperation) -> dict[str, object]:
    if not isinstance(operation, ImageOperation):
        raise TypeError(f"{operation!r} is not an image operation, such as Resize")
    kind = re.sub("(?<=.)(?=[A-Z])", "_", type(operation).__name__).lower()
    fields = dataclasses.asdict(operation)
    for name in fields.keys() & {"interpolation", "adjustment"}:
        fields[name] = _spec.enum(fields[name])
    return {kind: fields}


def operation_fields(operations: Iterable[ImageOperation]) -> list[dict[str, object]]:
    return [_to_fields(operation) for operation in operations]


def follower_fields(
    kind: type[_Follower], given: Iterable[str | _Follower] | _Follower
) -> list[dict[str, object]]:
    """A name stands for a follower with its defaults."""
    listed = (
        [given] if isinstance(given, str) or not isinstance(given, Iterable) else given
    )
    return [
        dataclasses.asdict(kind(one) if isinstance(one, str) else one) for one in listed
    ]
