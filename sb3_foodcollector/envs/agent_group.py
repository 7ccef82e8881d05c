"""What a back end provides, so that one adapter can turn it into a VecEnv."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from gymnasium import spaces

Observations = np.ndarray | dict[str, np.ndarray]
"""One row for each agent."""


@dataclass
class GroupStep:
    """The outcome of one decision. Every array has one row for each agent, and later steps leave it alone.

    :param observations: What each agent sees now. One whose episode has ended sees the start of its next.
    :param final_observations: The last observations of the episodes that have ended. Other rows are not read.
    :param statistics: Named totals of the episodes that have ended. Other rows are not read.
    :param infos: Named numbers for each agent's ``info``.
    """

    observations: Observations
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    final_observations: Observations | None = None
    statistics: Mapping[str, np.ndarray] = field(default_factory=dict)
    infos: Mapping[str, np.ndarray] = field(default_factory=dict)


class AgentGroup(ABC):
    """A fixed number of like agents that decide together. Each starts its next episode by itself."""

    n_agents: int
    observation_space: spaces.Space
    action_space: spaces.Space

    render_modes: tuple[str, ...] = ()
    decisions_per_second: int = 10

    @property
    def env_settings(self) -> dict[str, Any]:
        """The options that define the task, as JSON values. Models are saved with them."""
        return {}

    @abstractmethod
    def reset(self, seed: int | None = None) -> Observations:
        """Start a new episode for every agent. Without a seed, the random stream goes on."""

    @abstractmethod
    def step(self, actions: np.ndarray) -> GroupStep:
        """Carry out one decision. ``actions`` are finite and have the right shape."""

    def draw(self, agent: int) -> np.ndarray:
        """An RGB picture of the place where ``agent`` plays."""
        raise NotImplementedError(f"{type(self).__name__} cannot be drawn.")

    def draw_scene(self) -> np.ndarray:
        """One RGB picture of the whole scene."""
        return self.draw(0)

    def close(self) -> None:  # noqa: B027
        """Free what the group holds. A second call does nothing."""


def as_json_values(settings: Any) -> dict[str, Any]:
    """A dataclass's fields, with no NumPy number or range among them."""
    return {name: np.asarray(value).tolist() for name, value in asdict(settings).items()}


def select_agent(observations: Observations, agent: int) -> Observations:
    """One agent's row."""
    if isinstance(observations, dict):
        return {key: rows[agent] for key, rows in observations.items()}
    return observations[agent]


def checked_actions(actions: Any, shape: tuple[int, ...]) -> np.ndarray:
    """``actions`` as an array, once it is known to be finite and of this shape."""
    actions = np.asarray(actions)
    if actions.shape != shape:
        raise ValueError(f"Actions must have shape {shape}, not {actions.shape}. See the env's action_space.")
    if not np.isfinite(actions).all():
        place = np.argwhere(~np.isfinite(actions))[0].tolist()
        raise ValueError(
            f"Actions hold NaN or infinity, first at index {place}. Check the policy's weights and inputs."
        )
    return actions
