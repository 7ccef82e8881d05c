"""A rollout buffer that stores each frame once, however many windows hold it."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any, NamedTuple

import numpy as np
import torch as th
from gymnasium import spaces
from stable_baselines3.common.buffers import RolloutBuffer
from torch import Tensor

from sb3_foodcollector.common.frames import Frames, FrameStore
from sb3_foodcollector.spaces import ActionLayout


class History(NamedTuple):
    """What a policy saw before a batch of decisions.

    :param frames: Each frame that the batch needs, once.
    :param previous_actions: For each frame, the features of the action that led to it.
    :param windows: For each decision, its rows of ``frames``, oldest first.
    """

    frames: Frames
    previous_actions: Tensor
    windows: Tensor


class Minibatch(NamedTuple):
    history: History
    actions: Tensor
    old_values: Tensor
    old_log_prob: Tensor
    advantages: Tensor
    returns: Tensor


class WindowRolloutBuffer(RolloutBuffer):
    """SB3's buffer keeps the numbers and computes the advantages. The frames are kept beside it, after the last
    ``window`` steps of the rollout before, so that windows reach across rollouts."""

    def __init__(
        self, buffer_size: int, observation_space: spaces.Space, action_space: spaces.Space, **kwargs: Any
    ) -> None:
        no_observations = spaces.Box(0, 0, (0,))
        samples = spaces.Box(-np.inf, np.inf, (ActionLayout.of(action_space).size,))
        super().__init__(buffer_size, no_observations, samples, **kwargs)

    def forget(self, window: int) -> None:
        """Drop all that is stored, and from now on keep enough for windows of this length."""
        self.window = window
        n_rows = (window + self.buffer_size) * self.n_envs
        self._frames, self._previous_actions = FrameStore(n_rows), FrameStore(n_rows)
        self._ages = th.zeros(window + self.buffer_size, self.n_envs, dtype=th.long, device=self.device)
        self.reset()

    def begin_rollout(self) -> History | None:
        """Empty the buffer, and return the history of each env's last decision if there has been one."""
        n_steps, envs = self.pos, th.arange(self.n_envs, device=self.device)
        self.reset()
        if n_steps == 0:
            return None
        kept = th.arange(n_steps * self.n_envs, (n_steps + self.window) * self.n_envs, device=self.device)
        for store in (self._frames, self._previous_actions):
            store.write(0, store.read(kept))
        self._ages = self._ages.roll(-n_steps, dims=0)
        return self._history(th.full_like(envs, -1), envs)

    def add_step(self, frames: Frames, previous_actions: Tensor, started: Tensor, *numbers: Any) -> None:
        """Store one step of every env. ``numbers`` are what SB3's ``add`` takes after the observations."""
        row = self.window + self.pos
        self._frames.write(row * self.n_envs, frames)
        self._previous_actions.write(row * self.n_envs, previous_actions)
        self._ages[row] = (self._ages[row - 1] + 1) * started[:, 0].long()
        self.add(np.empty((self.n_envs, 0)), *numbers)

    def minibatches(self, batch_size: int, by_agent: bool) -> Generator[Minibatch, None, None]:
        """One shuffled pass over the rollout.

        :param by_agent: Keep each agent's steps together, so that neighbouring windows share their frames.
        """
        if by_agent:
            order = (
                np.random.permutation(self.n_envs)[:, None] * self.buffer_size + np.arange(self.buffer_size)
            ).ravel()
        else:
            order = np.random.permutation(self.n_envs * self.buffer_size)
        columns = [
            self.to_torch(column, copy=False)
            for column in (self.actions, self.values, self.log_probs, self.advantages, self.returns)
        ]
        for indices in self.to_torch(order).split(batch_size):
            envs, steps = indices // self.buffer_size, indices % self.buffer_size
            yield Minibatch(self._history(steps, envs), *(column[steps, envs] for column in columns))

    def _history(self, steps: Tensor, envs: Tensor) -> History:
        newest = self.window + steps
        steps_back = th.arange(self.window - 1, -1, -1, device=self.device).minimum(self._ages[newest, envs][:, None])
        rows, windows = ((newest[:, None] - steps_back) * self.n_envs + envs[:, None]).unique(return_inverse=True)
        previous_actions = self._previous_actions.read(rows)
        assert isinstance(previous_actions, Tensor)
        return History(self._frames.read(rows), previous_actions, windows)
