"""Batches of observations in the form that policies take, and their storage."""

from collections.abc import Callable
from typing import Any

import torch as th
from gymnasium import spaces
from stable_baselines3.common.utils import obs_as_tensor
from torch import Tensor

from sb3_foodcollector.common.packed_grids import PackedGrids
from sb3_foodcollector.spaces import ACTION_MASK_KEY, OneHotGrid
from sb3_foodcollector.validation import check_fits_memory

Frames = Tensor | dict[str, Tensor] | PackedGrids


def to_frames(observations: Any, space: spaces.Space, device: th.device) -> Frames:
    """Pack a batch of observations if their space declares one-hot grids and they still are such."""
    packed = PackedGrids.pack(observations, device) if isinstance(space, OneHotGrid) else None
    return packed or obs_as_tensor(observations, device)


def unpacked(frames: Frames) -> Tensor | dict[str, Tensor]:
    return frames.dense() if isinstance(frames, PackedGrids) else frames


def action_masks(frames: Frames) -> Tensor | None:
    return frames.get(ACTION_MASK_KEY) if isinstance(frames, dict) else None


def count_frames(frames: Frames) -> int:
    return len(next(iter(_parts(frames).values())))


def frame_bytes(frames: Frames) -> int:
    """The size of one of them."""
    return sum(part[0].nbytes for part in _parts(frames).values())


def map_frames(function: Callable[[Any], Any], frames: Frames) -> Frames:
    """Apply ``function`` to each tensor that ``frames`` are made of."""
    return _from_parts({key: function(part) for key, part in _parts(frames).items()}, frames)


def copy_frames(target: Frames, source: Frames) -> None:
    for key, part in _parts(source).items():
        _parts(target)[key].copy_(part)


def _parts(frames: Frames) -> dict[str, Tensor]:
    if isinstance(frames, dict):
        return frames
    return {"": frames.bits if isinstance(frames, PackedGrids) else frames}


def _from_parts(parts: dict[str, Tensor], like: Frames) -> Frames:
    if isinstance(like, dict):
        return parts
    return PackedGrids(parts[""], like.grid_shape) if isinstance(like, PackedGrids) else parts[""]


class FrameStore:
    """Holds ``capacity`` frames, each once, in the form and on the device of the first that are written."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._frames: Frames | None = None

    def write(self, where: int | Tensor, frames: Frames) -> None:
        """``where`` is the first of consecutive rows, or a row for each frame."""
        if self._frames is None:
            self._frames = self._allocate(frames)
        if isinstance(self._frames, PackedGrids) and isinstance(frames, Tensor):  # A wrapper began to change them.
            self._frames = self._allocate(frames).copy_(self._frames.dense())
        stored = _parts(self._frames)
        rows = where if isinstance(where, Tensor) else slice(where, where + count_frames(frames))
        for key, part in _parts(frames if isinstance(self._frames, PackedGrids) else unpacked(frames)).items():
            stored[key][rows] = part.to(stored[key].dtype)

    def read(self, rows: Tensor) -> Frames:
        assert self._frames is not None
        return map_frames(lambda part: part.index_select(0, rows), self._frames)

    def head(self, n_rows: int) -> Frames:
        """The first frames, without a copy."""
        assert self._frames is not None
        return map_frames(lambda part: part[:n_rows], self._frames)

    def _allocate(self, like: Frames) -> Any:
        n_bytes = self.capacity * frame_bytes(like)
        check_fits_memory(n_bytes, f"Storing {self.capacity:,} frames", "Use fewer envs or fewer steps.")
        return map_frames(lambda part: part.new_zeros(self.capacity, *part.shape[1:]), like)
