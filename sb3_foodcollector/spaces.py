"""What an env can declare about its spaces: the meaning of its actions, and frames that are one-hot grids.

Saved models pickle these classes by path, so they stay in this module.
"""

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


class ListedActions(spaces.Discrete):
    """A choice among listed actions of another space. Saved with a model, it says what the model's actions mean.

    :param source: The env's own action space.
    :param table: A row for each choice: the continuous axes of ``source``, then an index into each of its branches.
    """

    def __init__(self, source: spaces.Space, table: np.ndarray) -> None:
        super().__init__(len(table))
        self.source, self.table = source, table

    def __eq__(self, other: object) -> bool:
        return super().__eq__(other) and (
            not isinstance(other, ListedActions) or np.array_equal(self.table, other.table)
        )

    def __repr__(self) -> str:
        return f"ListedActions({self.table.tolist()})"

    def to_source(self, choices: np.ndarray) -> np.ndarray:
        """A batch of choices as members of ``source``."""
        rows, n_axes = self.table[choices], ActionLayout.of(self.source).continuous
        return as_members(self.source, rows[:, :n_axes], rows[:, n_axes:])

    @property
    def needs(self) -> np.ndarray:
        """For each listed action, a flag for each choice of each branch of ``source``: whether it makes that choice."""
        layout = ActionLayout.of(self.source)
        columns = self.table[:, layout.continuous :].T
        flags = [column[:, None] == np.arange(size) for column, size in zip(columns, layout.branches, strict=True)]
        return np.hstack([np.zeros((len(self.table), 0), bool), *flags])

    def allowed(self, source_masks: np.ndarray) -> np.ndarray:
        """The listed actions whose choices are all allowed. Where that is none of them, all are."""
        allowed = ~((source_masks == 0) @ self.needs.T)
        return allowed | ~allowed.any(axis=1, keepdims=True)


class ReducedStack(spaces.Box):
    """A colour frame, channels first, and as a fourth channel the brightness of the frame before."""

    BRIGHTNESS = (77, 150, 29)
    """The shares of red, green and blue in 256ths, after ITU-R BT.601."""

    def __init__(self, height: int, width: int) -> None:
        super().__init__(0, 255, (4, height, width), np.uint8)

    @classmethod
    def brightness(cls, pictures: np.ndarray) -> np.ndarray:
        """One channel for each of a batch of pictures of bytes."""
        shares = np.array(cls.BRIGHTNESS, np.uint16)[:, None, None]
        return ((pictures * shares).sum(axis=1, dtype=np.uint16, keepdims=True) >> 8).astype(np.uint8)


def as_members(space: spaces.Space, continuous: np.ndarray, choices: np.ndarray) -> np.ndarray:
    """A batch of actions of ``space``, from their continuous axes and the index chosen in each branch."""
    if isinstance(space, HybridBox):
        return space.join(continuous, choices)
    actions = np.hstack([continuous, choices]).astype(space.dtype).reshape(-1, *(space.shape or ()))
    return actions + getattr(space, "start", False)
