"""What an env can declare about its spaces: the meaning of its actions, and frames that are one-hot grids.

Saved models pickle these classes by path, so they stay in this module.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

ACTION_MASK_KEY = "action_mask"
"""In a Dict observation, the entry with one flag for each choice of each discrete branch. 1 means allowed."""


@dataclass(frozen=True)
class ActionLayout:
    """The parts of an action.

    :param continuous: Number of continuous axes. They come first.
    :param branches: Number of choices in each discrete branch.
    :param sign_axes: The continuous axes of which only the sign counts.
    """

    continuous: int = 0
    branches: tuple[int, ...] = ()
    sign_axes: tuple[int, ...] = ()

    @property
    def size(self) -> int:
        """Entries in one action: one for each axis and one for each branch."""
        return self.continuous + len(self.branches)

    @classmethod
    def of(cls, space: spaces.Space) -> ActionLayout:
        """The layout that ``space`` declares, or else the one that its type implies."""
        match space:
            case HybridBox():
                return space.layout
            case spaces.Box():
                return cls(continuous=int(np.prod(space.shape)))
            case spaces.Discrete():
                return cls(branches=(int(space.n),))
            case spaces.MultiDiscrete():
                return cls(branches=tuple(space.nvec.ravel().tolist()))
            case spaces.MultiBinary():
                return cls(branches=(2,) * int(np.prod(space.shape)))
        raise ValueError(
            f"{space} is not supported as an action space. Use Box, Discrete, MultiDiscrete or MultiBinary."
        )


class HybridBox(spaces.Box):
    """Continuous axes and discrete branches in one ``Box(-1, 1)``, so that stock algorithms run on it too.

    A branch's entry is cut into equal bins, one for each choice. With two choices, above 0 means the second.
    """

    def __init__(self, layout: ActionLayout) -> None:
        super().__init__(-1.0, 1.0, (layout.size,), np.float32)
        self.layout = layout

    def split(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The continuous axes of ``actions``, clipped to the box, and the index chosen in each branch."""
        actions = np.clip(actions, -1, 1)
        sizes = np.array(self.layout.branches, int)
        choices = np.ceil((actions[..., self.layout.continuous :].astype(float) + 1) / 2 * sizes) - 1
        return actions[..., : self.layout.continuous], choices.clip(min=0).astype(int)

    def join(self, continuous: np.ndarray, choices: np.ndarray) -> np.ndarray:
        """The inverse of :meth:`split`."""
        last_choices = np.maximum(np.array(self.layout.branches) - 1, 1)
        return np.concatenate([continuous, 2 * choices / last_choices - 1], axis=-1, dtype=np.float32)


class OneHotGrid(spaces.Box):
    """Frames of shape (channels, height, width) in which a cell has a 1 in at most one channel.

    This declaration lets a policy store frames as bits and compute only on the occupied cells.
    """

    def __init__(self, shape: tuple[int, int, int]) -> None:
        super().__init__(0, 1, shape, np.uint8)
