"""Stages that read and decode files. docs/media.md has the details."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from . import _spec
from ._pipeline import Pipeline
from ._recording import Path
from ._schema import DType

if TYPE_CHECKING:
    from typing_extensions import Self


class MediaStages(Pipeline):
    def read_file(
        self,
        feature: str,
        folder: Path,
        *,
        output: str = "",
        suffix: str = "",
        version: str = "",
    ) -> Self:
        """Reads the file whose path `feature` holds, as in a manifest.

        Args:
            feature: Holds each row's path.
            folder: The paths start here, and may not lead out of it.
            output: The feature that gets the bytes, by default `feature` itself.
            suffix: Added to each path, such as ".wav".
            version: Any text that changes whenever a file does. With one, the
                lengths and verdicts that follow from the files are stored.
        """
        return self._then(
            "read_file",
            feature=feature,
            folder=folder,
            root=os.getcwd(),
            output=output,
            suffix=suffix,
            version=version,
        )

    def audio(
        self,
        feature: str = "",
        *,
        dtype: DType = None,
        sample_rate: int | None = None,
        channels: int | None = None,
        keep_channel: int | None = None,
        average_channels: bool = False,
        max_samples: int | None = None,
    ) -> Self:
        """Decodes a WAV or FLAC feature to its samples. Nothing is resampled.

        Clips must be mono, unless one of the three options for channels is given.

        Args:
            feature: Holds the bytes of each file.
            dtype: int16, int32, or by default float32.
            sample_rate: That of every clip. Without it, any will do, and the stage
                adds it as "FEATURE_sample_rate".
            channels: Every clip has this many, which become the last extent.
            keep_channel: Keeps only this channel, counted from 0.
            average_channels: Gives the mean of the channels.
            max_samples: Of one clip, in all its channels. The default is 2**28.
        """
        return self._then(
            "audio",
            feature=feature,
            dtype=_spec.dtype(dtype),
            sample_rate=sample_rate,
            channels=channels,
            keep_channel=keep_channel,
            average_channels=average_channels,
            max_samples=max_samples,
        )
