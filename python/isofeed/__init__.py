"""An input pipeline whose batches are the same for any thread or replica count.

    data = isofeed.Dataset.from_files("train/*.npy").shuffle().batch(256)
    for batch in data.iterate(seed=42, epochs=10):
        step(batch["value"])

The batches are those that the C++ library and the isofeed tool deliver.
"""

from importlib import import_module as _import_module
from types import ModuleType as _ModuleType

from ._batch import Batch, Ragged, RecordRef, SourceTally, Tally, Tensor
from ._checkpoint import CheckpointInfo, inspect_checkpoint
from ._core import Rng, cuda_device_count
from ._core import version as _version
from ._dataset import Dataset
from ._errors import (
    DataLossError,
    Error,
    FailedPreconditionError,
    InvalidArgumentError,
    NotFoundError,
)
from ._forensics import (
    Fault,
    FileInfo,
    RecordOrigin,
    Sighting,
    SourceInfo,
    Verdict,
    inspect,
)
from ._image import (
    Adjust,
    CenterCrop,
    ColorJitter,
    GaussianBlur,
    ImageBoxes,
    ImageKeyPoints,
    ImageMask,
    PadTo,
    RandAugment,
    RandomCrop,
    RandomErasing,
    RandomFlip,
    RandomGrayscale,
    RandomResize,
    RandomResizedCrop,
    RandomSolarize,
    Resize,
    ResizeShorterSide,
    TrivialAugment,
)
from ._iterator import ChecksumLog, Iterator
from ._launch import Launch, discover_launch
from ._prepare import PrepareProgress
from ._recording import Difference, Recording
from ._schema import CsvOptions, Feature, FileFeature
from ._sequences import ContextParallel, Labels

__version__ = _version()

__all__ = [
    "Adjust",
    "Batch",
    "CenterCrop",
    "CheckpointInfo",
    "ChecksumLog",
    "ColorJitter",
    "ContextParallel",
    "CsvOptions",
    "DataLossError",
    "Dataset",
    "Difference",
    "Error",
    "FailedPreconditionError",
    "Fault",
    "Feature",
    "FileFeature",
    "FileInfo",
    "GaussianBlur",
    "ImageBoxes",
    "ImageKeyPoints",
    "ImageMask",
    "InvalidArgumentError",
    "Iterator",
    "Labels",
    "Launch",
    "NotFoundError",
    "PadTo",
    "PrepareProgress",
    "Ragged",
    "RandAugment",
    "RandomCrop",
    "RandomErasing",
    "RandomFlip",
    "RandomGrayscale",
    "RandomResize",
    "RandomResizedCrop",
    "RandomSolarize",
    "RecordOrigin",
    "RecordRef",
    "Recording",
    "Resize",
    "ResizeShorterSide",
    "Rng",
    "Sighting",
    "SourceInfo",
    "SourceTally",
    "Tally",
    "Tensor",
    "TrivialAugment",
    "Verdict",
    "cuda_device_count",
    "discover_launch",
    "inspect",
    "inspect_checkpoint",
]

# Each of these imports its framework, so it is loaded on first use.
_GLUE = ("accelerate", "jax", "keras", "torch", "transformers")


def __getattr__(name: str) -> _ModuleType:
    if name not in _GLUE:
        raise AttributeError(f"module 'isofeed' has no attribute {name!r}")
    return _import_module(f".{name}", __name__)
