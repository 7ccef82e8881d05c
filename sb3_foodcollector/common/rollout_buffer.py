"""Rollout buffers that store each frame once, however many windows hold it."""

import math
from collections.abc import Generator
from typing import NamedTuple

import numpy as np
import torch as th
from gymnasium import spaces
from torch import Tensor

from sb3_foodcollector.common.frames import Frames, FrameStore
from sb3_foodcollector.spaces import ActionLayout


class Sequences(NamedTuple):
    """Says that a history's frames are consecutive steps, of shape (time, sequences) before they were flattened.

    :param started: Of that shape and 1. It is 0 where an episode begins.
    :param actor: The state of the actor's memory before each sequence. ``critic`` is the same for the critic.
    """

    started: Tensor
    actor: Tensor
    critic: Tensor


class History(NamedTuple):
    """What a policy saw before a batch of decisions.

    :param frames: Each frame that the batch needs, once.
    :param previous_actions: For each frame, the features of the action that led to it.
    :param windows: For each decision, its rows of ``frames``, oldest first.
    """

    frames: Frames
    previous_actions: Tensor
    windows: Tensor
    sequences: Sequences | None = None


class Minibatch(NamedTuple):
    history: History
    actions: Tensor
    old_values: Tensor
    old_log_prob: Tensor
    advantages: Tensor
    returns: Tensor


class WindowRolloutBuffer:
    """Stands in for SB3's ``RolloutBuffer``, with all of a rollout in tensors on the policy's device.

    The frames come after the last ``window`` steps of the rollout before, so that windows reach across rollouts.
    A rollout may be shorter than ``buffer_size``: ``pos`` is its length.
    Nothing is allocated until :meth:`forget` is called, so loading a model only to play costs no memory here.
    """

    def __init__(
        self,
        buffer_size: int,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        device: th.device,
        gamma: float,
        gae_lambda: float,
        n_envs: int,
    ) -> None:
        self.buffer_size, self.n_envs, self.device = buffer_size, n_envs, device
        self.gamma, self.gae_lambda = gamma, gae_lambda
        self.action_size = ActionLayout.of(action_space).size
        self.pos = 0

    def forget(self, window: int) -> None:
        """Drop all that is stored, and from now on keep enough for windows of this length."""
        self.window = window
        n_rows = (window + self.buffer_size) * self.n_envs
        self._frames, self._previous_actions = FrameStore(n_rows), FrameStore(n_rows)
        self._ages = th.zeros(window + self.buffer_size, self.n_envs, dtype=th.long, device=self.device)
        self.actions = th.zeros(self.buffer_size, self.n_envs, self.action_size, device=self.device)
        columns = th.zeros(6, self.buffer_size, self.n_envs, device=self.device)
        self.rewards, self.dones, self.values, self.log_probs, self.advantages, self.returns = columns
        self.pos = 0

    def begin_rollout(self) -> History | None:
        """Empty the buffer, and return the history of each env's last decision if there has been one."""
        n_steps, envs = self.pos, th.arange(self.n_envs, device=self.device)
        self.pos = 0
        if n_steps == 0:
            return None
        kept = th.arange(n_steps * self.n_envs, (n_steps + self.window) * self.n_envs, device=self.device)
        for store in (self._frames, self._previous_actions):
            store.write(0, store.read(kept))
        self._ages = self._ages.roll(-n_steps, dims=0)
        return self._history(th.full_like(envs, -1), envs)

    def add_decision(
        self,
        frames: Frames,
        previous_actions: Tensor,
        started: Tensor,
        actions: Tensor,
        values: Tensor,
        log_probs: Tensor,
    ) -> None:
        """Store what every env's agent saw and chose. :meth:`add_outcome` completes the step."""
        row = self.window + self.pos
        self._frames.write(row * self.n_envs, frames)
        self._previous_actions.write(row * self.n_envs, previous_actions)
        self._ages[row] = (self._ages[row - 1] + 1) * started[:, 0].long()
        self.actions[self.pos], self.values[self.pos], self.log_probs[self.pos] = actions, values.flatten(), log_probs

    def add_outcome(self, rewards: np.ndarray, dones: np.ndarray) -> None:
        self.rewards[self.pos], self.dones[self.pos] = th.tensor(rewards), th.tensor(dones)
        self.pos += 1

    def compute_returns_and_advantage(self, last_values: Tensor) -> None:
        """Generalised advantage estimation. ``last_values`` are those of the observations after the last step."""
        rewards, dones, values, advantages = (
            column[: self.pos] for column in (self.rewards, self.dones, self.values, self.advantages)
        )
        discounts = self.gamma * (1 - dones)
        advantages[:] = rewards + discounts * th.cat([values[1:], last_values.reshape(1, -1)]) - values
        for step in reversed(range(self.pos - 1)):
            advantages[step] += self.gae_lambda * discounts[step] * advantages[step + 1]
        self.returns[: self.pos] = advantages + values

    def minibatches(self, batch_size: int, by_agent: bool) -> Generator[Minibatch]:
        """One shuffled pass over the rollout.

        :param by_agent: Keep each agent's steps together, so that neighbouring windows share their frames.
        """
        if by_agent:
            order = (np.random.permutation(self.n_envs)[:, None] * self.pos + np.arange(self.pos)).ravel()
        else:
            order = np.random.permutation(self.n_envs * self.pos)
        columns = self.actions, self.values, self.log_probs, self.advantages, self.returns
        for indices in th.as_tensor(order, device=self.device).split(batch_size):
            envs, steps = indices // self.pos, indices % self.pos
            yield Minibatch(self._history(steps, envs), *(column[steps, envs] for column in columns))

    def _history(self, steps: Tensor, envs: Tensor) -> History:
        newest = self.window + steps
        steps_back = th.arange(self.window - 1, -1, -1, device=self.device).minimum(self._ages[newest, envs][:, None])
        rows, windows = ((newest[:, None] - steps_back) * self.n_envs + envs[:, None]).unique(return_inverse=True)
        previous_actions = self._previous_actions.read(rows)
        assert isinstance(previous_actions, Tensor)
        return History(self._frames.read(rows), previous_actions, windows)


class SequenceRolloutBuffer(WindowRolloutBuffer):
    """For a recurrent memory. Each agent's rollout is cut into sequences, and a minibatch is made of whole ones."""

    sequence_length: int

    def forget(self, window: int) -> None:
        super().forget(window)
        n_rows = math.ceil(self.buffer_size / self.sequence_length) * self.n_envs
        self._memories = FrameStore(n_rows)

    def add_memories(self, actor: Tensor, critic: Tensor) -> None:
        """The states from which the coming decision is made. They are kept if it begins a sequence."""
        index, offset = divmod(self.pos, self.sequence_length)
        if offset == 0:
            self._memories.write(index * self.n_envs, {"actor": actor, "critic": critic})

    def minibatches(self, batch_size: int, by_agent: bool) -> Generator[Minibatch]:
        n_sequences = math.ceil(self.pos / self.sequence_length) * self.n_envs
        order = th.as_tensor(np.random.permutation(n_sequences), device=self.device)
        offsets = th.arange(self.sequence_length, device=self.device)[:, None]
        columns = self.actions, self.values, self.log_probs, self.advantages, self.returns
        for chosen in order.tensor_split(min(math.ceil(self.pos * self.n_envs / batch_size), n_sequences)):
            steps, envs = chosen // self.n_envs * self.sequence_length + offsets, chosen % self.n_envs
            # An agent's last sequence may be short. It is padded with its last step, and the padding decides nothing.
            decisions = (steps < self.pos).flatten().nonzero()
            rows = (steps.clamp(max=self.pos - 1) * self.n_envs + envs).flatten()
            frame_rows = rows + self.window * self.n_envs
            started = self._ages.flatten()[frame_rows].sign().float().reshape(*steps.shape, 1)
            previous_actions, memories = self._previous_actions.read(frame_rows), self._memories.read(chosen)
            assert isinstance(previous_actions, Tensor)
            assert isinstance(memories, dict)
            history = History(
                self._frames.read(frame_rows), previous_actions, decisions, Sequences(started, **memories)
            )
            rows = rows[decisions[:, 0]]
            yield Minibatch(history, *(column.flatten(0, 1).index_select(0, rows) for column in columns))
