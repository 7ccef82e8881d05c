"""A behaviour's spaces, and the translation between its messages and SB3's arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from sb3_foodcollector.envs.agent_group import Observations
from sb3_foodcollector.envs.unity import protocol
from sb3_foodcollector.envs.unity.conventions import observation_name
from sb3_foodcollector.envs.unity.sensor import Sensor
from sb3_foodcollector.spaces import ACTION_MASK_KEY, ActionLayout, HybridBox


class Action(NamedTuple):
    """One agent's action, as Unity takes it."""

    continuous: Sequence[float]
    discrete: Sequence[int]


def read_layout(brain: Any) -> ActionLayout:
    """From a behaviour's brain parameters. Before protocol 1.3 it had one kind of action, in other fields."""
    declared, sizes = brain.action_spec, tuple(brain.vector_action_size_deprecated)
    if declared.num_continuous_actions or declared.num_discrete_actions:
        return ActionLayout(declared.num_continuous_actions, tuple(declared.discrete_branch_sizes))
    if brain.vector_action_space_type_deprecated == protocol.CONTINUOUS:
        return ActionLayout(continuous=sum(sizes))
    return ActionLayout(branches=sizes)


class Behavior:
    """
    :param brain: Its brain parameters.
    :param example: The message of one of its agents.
    :param package_version: Of the player's ``com.unity.ml-agents``.
    """

    def __init__(self, brain: Any, example: Any, package_version: str) -> None:
        self.layout = read_layout(brain)
        self.sensors = [Sensor(observation, package_version) for observation in example.observations]
        self.idle = Action([0.0] * self.layout.continuous, [0] * len(self.layout.branches))
        self._hybrid = HybridBox(self.layout)

    @property
    def action_space(self) -> spaces.Space:
        continuous, branches = self.layout.continuous, self.layout.branches
        if not branches:
            return spaces.Box(-1, 1, (continuous,), np.float32)
        if continuous:
            return self._hybrid
        return spaces.Discrete(branches[0]) if len(branches) == 1 else spaces.MultiDiscrete(list(branches))

    def observation_space(self, always_dict: bool = False) -> spaces.Space:
        """Whether a scene masks its choices can't be known beforehand, so any that has choices gets the mask."""
        entries: dict[str, spaces.Space] = {
            observation_name(index): sensor.space for index, sensor in enumerate(self.sensors)
        }
        if self.layout.branches:
            # Not a Box, which VecNormalize would silently normalise.
            entries[ACTION_MASK_KEY] = spaces.MultiBinary(sum(self.layout.branches))
        elif len(entries) == 1 and not always_dict:
            return self.sensors[0].space
        return spaces.Dict(entries)

    def read_sensors(self, reports: Sequence[Any]) -> list[np.ndarray]:
        return [
            sensor.read([report.observations[index] for report in reports]) for index, sensor in enumerate(self.sensors)
        ]

    def observe(self, reports: Sequence[Any], space: spaces.Space) -> Observations:
        """The agents' observations, in one of the forms of :meth:`observation_space`."""
        arrays = self.read_sensors(reports)
        if not isinstance(space, spaces.Dict):
            return arrays[0]
        entries = {observation_name(index): array for index, array in enumerate(arrays)}
        if self.layout.branches:
            entries[ACTION_MASK_KEY] = self.allowed(reports).astype(np.int8)
        return entries

    def allowed(self, reports: Sequence[Any]) -> np.ndarray:
        """One flag for each agent and choice. Unity sends the opposite, or nothing when all are allowed."""
        forbidden = np.zeros((len(reports), sum(self.layout.branches)), bool)
        for row, report in zip(forbidden, reports, strict=True):
            row[:] = report.action_mask[:] or False
        return ~forbidden

    def split(self, actions: np.ndarray) -> list[Action]:
        """Rows of the action space, one for each agent."""
        rows = actions.reshape(len(actions), self.layout.size)
        if self.layout.continuous:
            continuous, choices = self._hybrid.split(rows)
        else:
            continuous, choices = rows[:, :0], rows.astype(int)
            if (choices != rows).any() or (choices < 0).any() or (choices >= self.layout.branches).any():
                raise ValueError(f"Actions must be choices of {self.action_space}, not {actions.tolist()}.")
        return list(map(Action, continuous.tolist(), choices.tolist(), strict=True))
