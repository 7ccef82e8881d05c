"""Frame stacks inside the graph, with the earlier frames in Unity's recurrent memory."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch as th
from gymnasium import spaces
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.vec_env.stacked_observations import StackedObservations
from torch import Tensor

from sb3_foodcollector.common.frame_stack import FrameStack
from sb3_foodcollector.spaces import ReducedStack

Stacker = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From a batch of frames, and where episodes start, to what the policy sees."""


class Stack:
    """No stack: the policy sees the newest frame alone."""

    memory_size = 0

    def __init__(self, frame_space: spaces.Box) -> None:
        self.frame_space = frame_space

    def push(self, frames: Tensor, memory: Any) -> tuple[Tensor, Tensor | None]:
        """What the policy sees, and the next memory. A memory of zeros starts an episode."""
        return frames, None

    def as_in_training(self, n_agents: int) -> Stacker:
        """The same in NumPy, to check the graph against."""
        return lambda frames, starts: frames


class WholeFrames(Stack):
    """``VecFrameStack``: the oldest frame first, and zeros before an episode's start."""

    def __init__(self, space: spaces.Box, n_stack: int, channels_first: bool) -> None:
        self._n_stack, self._channels_first = n_stack, channels_first
        axis = 0 if channels_first else len(space.shape) - 1
        self._dim, self._size = axis + 1, space.shape[axis] // n_stack
        if self._size * n_stack != space.shape[axis]:
            raise ValueError(f"The run stacked {n_stack} frames, and the model's shape {space.shape} is no such stack.")
        low, high = (bound.take(range(self._size), axis) for bound in (space.low, space.high))
        super().__init__(spaces.Box(low, high, dtype=space.dtype.type))
        self._older_shape = (*space.shape[:axis], space.shape[axis] - self._size, *space.shape[axis + 1 :])
        self.memory_size = math.prod(self._older_shape)

    def push(self, frames: Tensor, memory: Any) -> tuple[Tensor, Tensor | None]:
        stacked = th.cat([memory.reshape(-1, *self._older_shape), frames], dim=self._dim)
        kept = stacked[:, self._size :] if self._channels_first else stacked[..., self._size :]
        return stacked, kept.flatten(1)

    def as_in_training(self, n_agents: int) -> Stacker:
        order = "first" if self._channels_first else "last"
        stack = StackedObservations(n_agents, self._n_stack, self.frame_space, order)
        return lambda frames, starts: stack.update(frames, starts, [{"terminal_observation": row} for row in frames])[0]


class PreviousBrightness(Stack):
    """``ReducedFrameStack``. The memory is the brightness plus 1, so that a black frame is not taken for none."""

    def __init__(self, space: ReducedStack) -> None:
        super().__init__(spaces.Box(0, 255, (3, *space.shape[1:]), np.uint8))
        self.memory_size = math.prod(space.shape[1:])

    def push(self, frames: Tensor, memory: Any) -> tuple[Tensor, Tensor | None]:
        shares = frames.new_tensor(ReducedStack.BRIGHTNESS).reshape(1, 3, 1, 1) / 256
        brightness = ((frames + 0.5).floor() * shares).sum(dim=1, keepdim=True).floor()
        remembered = memory.reshape(-1, 1, *self.frame_space.shape[1:])
        previous = remembered - 1 + (1 - remembered.sign()) * (brightness + 1)
        return th.cat([frames, previous], dim=1), brightness.flatten(1) + 1

    def as_in_training(self, n_agents: int) -> Stacker:
        last = np.zeros((n_agents, *self.frame_space.shape), np.uint8)

        def stack(frames: np.ndarray, starts: np.ndarray) -> np.ndarray:
            last[starts] = frames[starts]
            stacked = np.concatenate([frames, ReducedStack.brightness(last)], axis=1)
            last[:] = frames
            return stacked

        return stack


def stack_for(key: str | None, space: spaces.Box, frame_stack: FrameStack) -> Stack:
    """For the entry of the model's observations that has this key and space."""
    if frame_stack.get("n_stack", 1) == 1:
        return PreviousBrightness(space) if isinstance(space, ReducedStack) else Stack(space)
    order = frame_stack.get("channels_order")
    # A picture is stacked along its channels, which SB3 then moves to the front if they are not there.
    first = is_image_space(space) or (order.get(key) if isinstance(order, dict) else order) == "first"
    return WholeFrames(space, frame_stack["n_stack"], first)
