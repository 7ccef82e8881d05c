"""Reports and behaviours as messages, in the form that each version of Unity's package gives them."""

import struct
import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sb3_foodcollector.envs.unity import protocol
from sb3_foodcollector.envs.unity.behavior import Action
from sb3_foodcollector.spaces import ActionLayout


@dataclass(frozen=True)
class Dialect:
    """How one version of ``com.unity.ml-agents`` writes and reads.

    :param version: 1.0 has the old action fields and says nothing of an image's axes. Before 3.0 images are declared
        channels last. From 3.0 they are declared channels first, but up to 4.0.0 uncompressed ones are not written so.
    :param compressed: Whether images travel as PNGs.
    """

    version: str = "4.0.1"
    compressed: bool = True

    @cached_property
    def _release(self) -> tuple[int, ...]:
        return protocol.release(self.version)

    @cached_property
    def _first_protocol(self) -> bool:
        return self._release < (1, 1)

    @property
    def protocol_version(self) -> str:
        return "1.0.0" if self._first_protocol else protocol.VERSION

    def write_behavior(self, message: Any, name: str, layout: ActionLayout) -> None:
        message.brain_name, message.is_training = name, True
        if not self._first_protocol:
            message.action_spec.num_continuous_actions = layout.continuous
            message.action_spec.num_discrete_actions = len(layout.branches)
            message.action_spec.discrete_branch_sizes.extend(layout.branches)
        elif layout.continuous and layout.branches:
            raise ValueError(f"Package {self.version} cannot mix continuous and discrete actions.")
        else:
            message.vector_action_size_deprecated.extend(layout.branches or [layout.continuous])
            message.vector_action_space_type_deprecated = protocol.CONTINUOUS if layout.continuous else 0

    def read_action(self, message: Any, layout: ActionLayout) -> Action:
        if not self._first_protocol:
            return Action(message.continuous_actions[:], message.discrete_actions[:])
        values = message.vector_actions_deprecated[:]
        return Action(values[: layout.continuous], [int(choice) for choice in values[layout.continuous :]])

    def write_observation(self, message: Any, values: Any) -> None:
        if isinstance(values, protocol.Observation):
            message.CopyFrom(values)
        elif values.ndim == 3:
            self._write_image(message, values)
        else:
            message.shape.extend(values.shape)
            message.float_data.data.extend(values.ravel().tolist())

    def _write_image(self, message: Any, image: np.ndarray) -> None:
        channels_last = image.transpose(1, 2, 0)
        declared_first = self._release >= (3,)
        message.shape.extend(image.shape if declared_first else channels_last.shape)
        if not self._first_protocol:
            message.dimension_properties.extend(protocol.CHANNELS_FIRST if declared_first else protocol.CHANNELS_LAST)
        if not self.compressed:
            message.float_data.data.extend((image if self._release > (4, 0, 0) else channels_last).ravel().tolist())
            return
        padding = -len(image) % 3
        if len(image) == 1:
            planes, mapping = image.repeat(3, axis=0), [0, 0, 0]
        else:
            planes = np.concatenate([image, np.zeros((padding, *image.shape[1:]), image.dtype)])
            mapping = [*range(len(image)), *[-1] * padding]
        levels = planes * np.uint8(255) if planes.dtype == np.uint8 else np.rint(planes * 255).astype(np.uint8)
        message.compression_type = protocol.PNG
        message.compressed_data = b"".join(_png(levels[first : first + 3]) for first in range(0, len(levels), 3))
        if not self._first_protocol:
            message.compressed_channel_mapping.extend(mapping)


def _png(planes: np.ndarray) -> bytes:
    """Three planes as an unfiltered PNG. Pillow would take most of the player's time."""
    _, height, width = planes.shape
    rows = np.zeros((height, 1 + 3 * width), np.uint8)
    for index, plane in enumerate(planes):
        rows[:, 1 + index :: 3] = plane
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0),
        b"IDAT" + zlib.compress(rows.data, 1),
        b"IEND",
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )
