"""A Food Collector player, with the simulator's spaces and episodes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sb3_foodcollector.envs.agent_group import GroupStep, Observations, as_json_values
from sb3_foodcollector.envs.simulator.settings import MAX_AGENTS_PER_ARENA, Settings
from sb3_foodcollector.envs.simulator.simulator import food_collector_spaces
from sb3_foodcollector.envs.unity.behavior import Behavior
from sb3_foodcollector.envs.unity.group import Players, UnityGroup

BEHAVIOR = "GridFoodCollector"
ARENAS = 4


def has_food_collector_spaces(behavior: Behavior) -> bool:
    views, actions = food_collector_spaces(laser=True)
    shapes = [sensor.shape for sensor in behavior.sensors]
    return shapes == [views.shape] and behavior.layout == replace(actions.layout, sign_axes=())


def is_food_collector(name: str, behavior: Behavior) -> bool:
    return name.startswith(BEHAVIOR) and has_food_collector_spaces(behavior)


def read_views(behavior: Behavior, reports: Sequence[Any]) -> np.ndarray:
    return (behavior.read_sensors(reports)[0] > 0).view(np.uint8)


def parameters_for(settings: Settings) -> dict[str, float]:
    """The environment parameters that give a player these settings. Refuses those that it cannot be given."""
    for name in ("n_food", "n_poison"):
        if getattr(settings, name) != getattr(Settings, name):
            raise ValueError(
                f"A player's {name} is part of its build. Leave it out, or set it to {getattr(Settings, name)}."
            )
    if settings.episode_length > Settings.episode_length or (
        settings.carry_over and settings.episode_length < Settings.episode_length
    ):
        raise ValueError(
            f"A player ends its episodes after {Settings.episode_length:,} decisions. episode_length can only shorten "
            "them, and only with carry_over=False."
        )
    scaled = ("agent_scale", "laser_length")
    return {name: getattr(settings, name) for name in scaled if getattr(settings, name) != getattr(Settings, name)}


class FoodCollectorGroup(UnityGroup):
    """Each episode starts with a reset, which lays out fresh pellets, unless ``settings.carry_over``."""

    def __init__(self, players: Players, settings: Settings) -> None:
        super().__init__(players)
        if not has_food_collector_spaces(self.behavior):
            raise ValueError(
                f"{players.sessions[0].name!r} is not the grid Food Collector: it observes {self.observation_space} "
                f"and acts in {self.action_space}. Use UnityScene-v0 for other scenes."
            )
        per_arena = len(players.sessions[0].roster.seats) // ARENAS
        self.settings = replace(settings, agents_per_arena=min(max(per_arena, 1), MAX_AGENTS_PER_ARENA))
        self.observation_space, self.action_space = food_collector_spaces(settings.laser, settings.turn_mode)
        self._decisions = 0

    @property
    def env_settings(self) -> dict[str, Any]:
        """The simulator's own, so that a model runs on either."""
        return as_json_values(self.settings)

    def reset(self, seed: int | None = None) -> Observations:
        self._decisions = 0
        return super().reset(seed)

    def step(self, actions: np.ndarray) -> GroupStep:
        step = super().step(actions if self.settings.laser else np.pad(actions, ((0, 0), (0, 1))))
        self._decisions += 1
        ended = step.terminated | step.truncated
        if self.settings.carry_over or not (ended.any() or self._decisions >= self.settings.episode_length):
            return step
        final: Any = step.observations
        if ended.any():
            final[ended] = step.final_observations[ended]  # type: ignore[index]
        return GroupStep(self.reset(), step.rewards, step.terminated, ~step.terminated, final)

    def _observe(self, reports: Sequence[Any]) -> np.ndarray:
        return read_views(self.behavior, reports)
