"""From a distribution's sample to what an env takes."""

import numpy as np
import torch as th
from gymnasium import spaces
from torch import Tensor, nn

from sb3_foodcollector.spaces import ActionLayout, as_members
from sb3_foodcollector.validation import check_number


class ActionCodec(nn.Module):
    """Turns the samples of a :class:`HybridDistribution` into the actions that are carried out.

    :param squash: Bound continuous axes with tanh instead of clipping them.
    :param dead_zone: On an axis that counts only by sign, send 0 for values smaller than this and else 1 or -1.
        Without it a policy could never hold such an axis still. None sends the value as it is.
    """

    low: Tensor
    high: Tensor
    is_sign_axis: Tensor

    def __init__(self, space: spaces.Space, squash: bool, dead_zone: float | None) -> None:
        super().__init__()
        if dead_zone is not None:
            check_number("dead_zone", dead_zone, 0, 0.99)
        self.space, self.squash, self.dead_zone = space, squash, dead_zone
        self.layout = ActionLayout.of(space)
        n_axes = self.layout.continuous
        box = space if isinstance(space, spaces.Box) else spaces.Box(0, 0, (0,))
        low, high = box.low.ravel()[:n_axes], box.high.ravel()[:n_axes]
        if squash and not (np.isfinite(low).all() and np.isfinite(high).all()):
            raise ValueError(f"squash_output needs finite action bounds, and the space is {space}.")
        is_sign_axis = np.isin(np.arange(n_axes), self.layout.sign_axes)
        for name, values in (("low", low), ("high", high), ("is_sign_axis", is_sign_axis)):
            self.register_buffer(name, th.tensor(values, dtype=th.float32), persistent=False)

    @property
    def n_features(self) -> int:
        return self.layout.continuous + sum(self.layout.branches)

    def continuous(self, samples: Tensor) -> Tensor:
        """The continuous axes as the env gets them."""
        axes = samples[:, : self.layout.continuous]
        if self.squash:
            axes = self.low + (axes.tanh() + 1) / 2 * (self.high - self.low)
        axes = th.min(th.max(axes, self.low), self.high)
        if self.dead_zone is not None and self.layout.sign_axes:
            stepped = axes.sign() * (axes.abs() - self.dead_zone).relu().sign()
            axes = stepped * self.is_sign_axis + axes * (1 - self.is_sign_axis)
        return axes

    def features(self, samples: Tensor) -> Tensor:
        """An action as a network's input: the continuous axes as carried out, then each choice one-hot."""
        parts = [self.continuous(samples)] if self.layout.continuous else []
        for column, size in enumerate(self.layout.branches, self.layout.continuous):
            distances = samples[:, column : column + 1] - th.arange(size, dtype=samples.dtype, device=samples.device)
            parts.append((1 - distances.abs()).relu())
        return th.cat(parts, dim=1)

    def to_env(self, samples: Tensor) -> np.ndarray:
        """A batch of members of the action space."""
        continuous = self.continuous(samples).cpu().numpy()
        choices = samples[:, self.layout.continuous :].cpu().numpy()
        return as_members(self.space, continuous, choices)
