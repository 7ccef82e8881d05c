"""One of an agent's observations: its space, and how its messages become arrays."""

import math
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from sb3_foodcollector.envs.unity import UnityError, protocol
from sb3_foodcollector.envs.unity.png import read_pngs

_SMALLEST_CNN_INPUT = 36


class Sensor:
    """Images are handed out channels first, whichever way the player sends them.

    PNGs that SB3 can take as images are bytes from 0 to 255. All else is float32, as Unity's own inference sees it.

    :param example: One of the sensor's messages.
    :param package_version: Of the player's ``com.unity.ml-agents``.
    """

    def __init__(self, example: Any, package_version: str) -> None:
        self.name: str = example.name
        self.shape = tuple(example.shape)
        self.compressed = len(self.shape) == 3 and example.compression_type == protocol.PNG
        self._written_channels_last = False
        if len(self.shape) == 3:
            declared_first = tuple(example.dimension_properties) == protocol.CHANNELS_FIRST
            if not declared_first:
                self.shape = (self.shape[2], *self.shape[:2])
            # Packages 3.0 to 4.0.0 declare the channels first, and still write them last.
            self._written_channels_last = not declared_first or protocol.release(package_version) <= (4, 0, 0)
        self._mapping = np.array(example.compressed_channel_mapping, int)
        # SB3 takes an image's shortest axis for its channels.
        self.is_picture = self.compressed and min(self.shape[1:]) >= max(_SMALLEST_CNN_INPUT, self.shape[0])

    @property
    def space(self) -> spaces.Box:
        if self.is_picture:
            return spaces.Box(0, 255, self.shape, np.uint8)
        low, high = (0, 1) if self.compressed else (-np.inf, np.inf)
        return spaces.Box(low, high, self.shape, np.float32)

    def read(self, messages: Sequence[Any]) -> np.ndarray:
        """A new array with one row for each message."""
        try:
            if not self.compressed:
                return self._read_floats(messages)
            levels = self._read_levels(messages)
        except (ValueError, IndexError, struct.error) as error:
            raise UnityError(f"Cannot read the observation {self.name!r} of shape {self.shape}: {error}.") from None
        if not self.is_picture:
            return levels.astype(np.float32) / 255
        return levels if levels.dtype == np.uint8 else np.rint(levels).astype(np.uint8)

    def _read_floats(self, messages: Sequence[Any]) -> np.ndarray:
        size = math.prod(self.shape)
        for message in messages:
            if len(message.float_data.data) != size:
                raise ValueError(f"an agent sent {len(message.float_data.data)} values")
        # The field is packed, so its bytes end with the floats themselves. Reading them one by one is far slower.
        packed = bytearray().join(message.float_data.SerializeToString()[-4 * size :] for message in messages)
        values = np.frombuffer(packed, "<f4")
        if not np.isfinite(values).all():
            raise ValueError("it holds NaN or infinity. Check what the scene gives this sensor")
        if self._written_channels_last:
            return values.reshape(len(messages), *self.shape[1:], -1).transpose(0, 3, 1, 2).copy()
        return values.reshape(len(messages), *self.shape)

    def _read_levels(self, messages: Sequence[Any]) -> np.ndarray:
        channels, height, width = self.shape
        pngs = zip(*(read_pngs(message.compressed_data, height, width) for message in messages), strict=True)
        planes = [
            plane
            for pixels in pngs
            for plane in np.frombuffer(b"".join(pixels), np.uint8)
            .reshape(len(messages), height, width, -1)
            .transpose(3, 0, 1, 2)
        ]
        # Before protocol 1.2 there was no mapping: a grey image is the mean, and otherwise padding comes last.
        mapping = self._mapping if len(self._mapping) else np.arange(len(planes)) * (channels > 1)
        sources = [[planes[index] for index in np.flatnonzero(mapping == channel)] for channel in range(channels)]
        if not all(sources):
            raise ValueError(f"its PNGs have {len(planes)} channels, mapped as {mapping.tolist()}")
        return np.stack([own[0] if len(own) == 1 else np.mean(own, axis=0, dtype=np.float32) for own in sources], 1)
