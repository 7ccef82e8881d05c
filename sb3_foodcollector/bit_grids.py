"""One-hot grids in the sparse form that an env may hand out."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class BitGrids:
    """A batch of one-hot grids at one bit for each value. ``np.asarray`` and indexing give the usual uint8 arrays.

    :param bits: Shape (batch, bytes), lowest bit first, with the bytes padded to whole 64-bit words.
    :param grid_shape: (channels, height, width).
    """

    bits: np.ndarray
    grid_shape: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.bits)

    def __getitem__(self, rows: int | slice | np.ndarray) -> np.ndarray:
        values = np.unpackbits(self.bits[rows], axis=-1, count=math.prod(self.grid_shape), bitorder="little")
        return values.reshape(*values.shape[:-1], *self.grid_shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return np.asarray, (self[:],)  # A saved model holds its last observations, and must not depend on this class.
