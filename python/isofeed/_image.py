"""The operations of Dataset.image. docs/images.md defines each to the pixel."""

import dataclasses
import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Resize:
    """Bilinear and antialiased, as is every resize."""

    height: int
    width: int


@dataclass(frozen=True)
class ResizeShorterSide:
    """Keeps the aspect ratio."""

    length: int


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


@dataclass(frozen=True)
class RandomResizedCrop:
    """Crops a random box and resizes it, with torchvision's rule and defaults."""

    height: int
    width: int
    min_area: float | None = None
    max_area: float | None = None
    min_aspect: float | None = None
    max_aspect: float | None = None


@dataclass(frozen=True)
class RandomFlip:
    """Swaps left and right, by default half of the time."""

    probability: float | None = None


ImageOperation = (
    Resize
    | ResizeShorterSide
    | CenterCrop
    | RandomCrop
    | RandomResizedCrop
    | RandomFlip
)


def to_fields(operation: ImageOperation) -> dict[str, object]:
    if not isinstance(operation, ImageOperation):
        raise TypeError(f"{operation!r} is not an image operation, such as Resize")
    kind = re.sub("(?<=.)(?=[A-Z])", "_", type(operation).__name__).lower()
    return {kind: dataclasses.asdict(operation)}
