"""A replay buffer that hands out chunks of one agent's steps. Its pickles name these classes by path."""

from typing import Any, NamedTuple

import numpy as np
import torch as th
from gymnasium import spaces
from stable_baselines3.common.buffers import BaseBuffer, ReplayBuffer
from stable_baselines3.common.vec_env import VecNormalize
from stable_baselines3.common.vec_env.util import dict_to_obs, obs_space_info
from torch import Tensor

from sb3_foodcollector.common.frames import Frames, FrameStore, frame_bytes, map_frames, to_frames, unpacked
from sb3_foodcollector.spaces import ActionLayout
from sb3_foodcollector.validation import check_fits_memory

_HOST = th.device("cpu")


class States(NamedTuple):
    """Frames, and for each the actions that led to it, oldest first. Those before an episode's start are zeros."""

    frames: Frames
    history: Tensor


class Chunks(NamedTuple):
    """A batch of chunks. Prefix i of one is worth ``returns[:, i]`` plus ``discounts[:, i]`` times its end's value.

    :param starts: The state before each chunk.
    :param actions: Shape (batch, length, action features).
    :param exists: Shape (batch, length). False for the prefixes that a chunk is too short to have.
    :param ends: The states that the returns lead to, batch * length of them.
    """

    starts: States
    actions: Tensor
    exists: Tensor
    returns: Tensor
    discounts: Tensor
    ends: States


class ChunkReplayBuffer(ReplayBuffer):
    """Each agent has a ring of slots. A slot holds a frame and, once it is known, the step that was taken from it.

    A step's next frame is in the next slot, so each frame is stored once. An agent's newest frame and the last of a
    truncated episode have no step, and that is what ends a chunk. All is kept in the host's memory, which is claimed
    only by the first ``add``.

    :param buffer_size: Slots of all agents together.
    :param history_length: Earlier actions that are part of a state.
    """

    def __init__(
        self,
        buffer_size: int,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        device: th.device | str = "auto",
        n_envs: int = 1,
        optimize_memory_usage: bool = False,  # SB3 passes it. There is no wasteful mode to turn off.
        history_length: int = 0,
    ) -> None:
        # ReplayBuffer's own constructor would allocate every frame twice.
        BaseBuffer.__init__(self, buffer_size, observation_space, action_space, device, n_envs)
        self.optimize_memory_usage, self.handle_timeout_termination = False, True
        self.history_length = history_length
        # The spare slots are for the newest frame, a truncated episode's last, and the oldest step's history.
        self.buffer_size = max(buffer_size // n_envs, 1) + 2 + history_length
        layout = ActionLayout.of(action_space)
        self._slot_type = np.dtype(
            [
                ("action", np.float32, (layout.continuous + sum(layout.branches),)),
                ("reward", np.float32),
                ("n_earlier", np.int16),  # Steps of this episode before it, up to history_length.
                ("has_step", bool),
                ("terminated", bool),
            ]
        )
        self.reset()

    def reset(self) -> None:
        self._frames = FrameStore(self.buffer_size * self.n_envs)
        self._slots = np.zeros(0, self._slot_type)
        self._agents = np.arange(self.n_envs)
        self._heads = np.zeros(self.n_envs, int)  # Each agent's write position. It counts on past the ring's end.
        self._in_episode = np.zeros(self.n_envs, bool)
        self.n_added = 0

    @property
    def n_bytes(self) -> int:
        """The memory that it takes once in use."""
        _, shapes, dtypes = obs_space_info(self.observation_space)
        blank = dict_to_obs(self.observation_space, {key: np.zeros((1, *shapes[key]), dtypes[key]) for key in shapes})
        per_slot = frame_bytes(to_frames(blank, self.observation_space, _HOST)) + self._slot_type.itemsize
        return self._frames.capacity * per_slot

    def check_fits_memory(self) -> None:
        check_fits_memory(self.n_bytes, f"A replay buffer of {self._frames.capacity:,} frames", "Lower buffer_size.")

    def size(self) -> int:
        """The steps that can be sampled."""
        return int(self._slots["has_step"].sum())

    def add(
        self, obs: Any, next_obs: Any, action: np.ndarray, reward: np.ndarray, done: np.ndarray, infos: list[dict]
    ) -> None:
        """As in SB3, but ``action`` is in the critic's form. ``obs`` is read only where an episode begins."""
        if not self.n_added:
            self.check_fits_memory()
            self._slots = np.zeros(self._frames.capacity, self._slot_type)
        if len(beginners := np.flatnonzero(~self._in_episode)):
            self._write_frames(beginners, obs, n_earlier=0)
        done = np.asarray(done, bool)
        truncated = np.zeros_like(done)
        truncated[done] = [infos[agent].get("TimeLimit.truncated", False) for agent in np.flatnonzero(done)]

        rows, slots = self._rows(self._agents, self._heads), self._slots
        slots["action"][rows], slots["reward"][rows] = action, reward
        slots["has_step"][rows], slots["terminated"][rows] = True, done & ~truncated
        self._heads += 1
        self._write_frames(self._agents, next_obs, np.minimum(slots["n_earlier"][rows] + 1, self.history_length))
        # Nothing reads the frame after a termination, so the next episode may begin in its slot.
        self._heads += truncated
        self._in_episode = ~done
        self.n_added += self.n_envs

    def truncate_episodes(self) -> None:
        """The next ``add`` will not follow on from the last, as after a reset of the env."""
        self._heads += self._in_episode
        self._in_episode[:] = False

    def _rows(self, agents: np.ndarray, positions: np.ndarray) -> np.ndarray:
        return positions % self.buffer_size * self.n_envs + agents

    def _write_frames(self, agents: np.ndarray, observations: Any, n_earlier: np.ndarray | int) -> None:
        frames = to_frames(observations, self.observation_space, _HOST)
        rows = self._rows(agents, self._heads[agents])
        self._frames.write(th.from_numpy(rows), map_frames(lambda part: part[th.from_numpy(agents)], frames))
        self._slots["n_earlier"][rows] = n_earlier
        # The oldest steps go too, since a part of their history is about to be overwritten.
        lost = self._heads[agents, None] + np.arange(self.history_length + 1)
        self._slots["has_step"][self._rows(agents[:, None], lost)] = False

    def current_history(self) -> Tensor:
        """Each agent's last actions, for the decision that it is about to make."""
        if not self.n_added:
            return th.zeros(self.n_envs, self.history_length * self._slot_type["action"].shape[0], device=self.device)
        return self.to_torch(self._history(self._agents, self._heads) * self._in_episode[:, None], copy=False)

    def _history(self, agents: np.ndarray, positions: np.ndarray) -> np.ndarray:
        ages = np.arange(self.history_length, 0, -1)
        actions = self._slots.take(self._rows(agents[:, None], positions[:, None] - ages))["action"]
        in_episode = ages <= self._slots["n_earlier"][self._rows(agents, positions), None]
        return (actions * in_episode[..., None]).reshape(len(agents), -1)

    def sample(self, batch_size: int, env: VecNormalize | None = None) -> Any:
        raise NotImplementedError("This buffer hands out chunks. Call chunks(draw(batch_size), length, gamma).")

    @property
    def _n_used_rows(self) -> int:
        return min(int(self._heads.max()) + 1, self.buffer_size) * self.n_envs

    def draw(self, batch_size: int) -> np.ndarray:
        """The rows of steps, drawn uniformly."""
        if not self.n_added:
            raise ValueError("The replay buffer is empty. Collect some steps first.")
        rows = np.empty(0, int)
        while len(rows) < batch_size:
            candidates = np.random.randint(self._n_used_rows, size=2 * batch_size)
            rows = np.append(rows, candidates[self._slots["has_step"][candidates]])
        return rows[:batch_size]

    def chunks(
        self, rows: np.ndarray, length: int, gamma: float, n_steps: int = 1, env: VecNormalize | None = None
    ) -> Chunks:
        """The chunks of up to ``length`` actions that begin at ``rows``.

        :param n_steps: As in SB3: each prefix's return takes in this many rewards less one beyond its own, if it can.
        :param env: Normalises frames and rewards, which are stored as the env gave them.
        """
        positions, agents = np.divmod(rows, self.n_envs)
        offsets = np.arange(length + n_steps - 1)
        steps = self._slots.take(self._rows(agents[:, None], positions[:, None] + offsets))
        follows = steps["has_step"].copy()
        follows[:, 1:] &= ~steps["terminated"][:, :-1]
        n_available = np.logical_and.accumulate(follows, axis=1).sum(axis=1, keepdims=True)
        horizons = np.minimum(offsets[:length] + n_steps, n_available)

        rewards = self._normalize_reward(steps["reward"], env)
        returns = np.take_along_axis(np.cumsum(rewards * gamma**offsets, axis=1), horizons - 1, axis=1)
        discounts = gamma**horizons * ~np.take_along_axis(steps["terminated"], horizons - 1, axis=1)
        return Chunks(
            starts=self._states(agents, positions, env),
            actions=self.to_torch(steps["action"][:, :length].copy(), copy=False),
            exists=self.to_torch(offsets[:length] < n_available),
            returns=self.to_torch(returns.astype(np.float32)),
            discounts=self.to_torch(discounts.astype(np.float32)),
            ends=self._states(agents.repeat(length), (positions[:, None] + horizons).ravel(), env),
        )

    def _states(self, agents: np.ndarray, positions: np.ndarray, env: VecNormalize | None) -> States:
        frames = self._frames.read(th.from_numpy(self._rows(agents, positions)))
        if env is not None and env.norm_obs:
            arrays: Any = map_frames(Tensor.numpy, unpacked(frames))
            frames = to_frames(env.normalize_obs(arrays), self.observation_space, _HOST)
        history = self.to_torch(self._history(agents, positions), copy=False)
        return States(map_frames(lambda part: part.to(self.device), frames), history)

    def __getstate__(self) -> dict[str, Any]:
        """Only the slots in use, and as arrays, which pickle writes without a copy."""
        frames = map_frames(Tensor.numpy, self._frames.head(self._n_used_rows)) if self.n_added else None
        return vars(self) | {"_frames": frames, "_slots": self._slots[: self._n_used_rows], "device": _HOST}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._frames = FrameStore(self.buffer_size * self.n_envs)
        if self.n_added:
            self.check_fits_memory()
            self._frames.write(0, map_frames(th.from_numpy, state["_frames"]))
            self._slots = np.zeros(self._frames.capacity, self._slot_type)
            self._slots[: len(state["_slots"])] = state["_slots"]
