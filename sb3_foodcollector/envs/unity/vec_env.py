"""Any ML-Agents player as an SB3 VecEnv."""

import os
from collections.abc import Callable
from dataclasses import fields, replace
from functools import partial
from typing import Any

from sb3_foodcollector.envs.adapter import AgentVecEnv
from sb3_foodcollector.envs.simulator.settings import Settings
from sb3_foodcollector.envs.unity import food_collector as food
from sb3_foodcollector.envs.unity.group import Players, UnityGroup
from sb3_foodcollector.envs.unity.options import Options
from sb3_foodcollector.validation import check_choice, check_names


class UnityVecEnv(AgentVecEnv):
    """One SB3 env for each agent of a Unity build, or of the Editor.

    **Observation**: a Dict of the agent's sensors, ``obs_0``, ``obs_1`` and so on, and with discrete actions also
    ``action_mask``. A single sensor with continuous actions gives a Box. Images are channels first.

    **Action**: ``Box(-1, 1)``, ``Discrete`` or ``MultiDiscrete``; a ``HybridBox`` when the scene mixes both kinds.

    **Reward**: the agent's own and its group's. An agent that asks again before the others are ready repeats its
    action, and its rewards add up.

    Food Collector has the spaces and episodes of :class:`~sb3_foodcollector.FoodCollectorVecEnv` instead, and takes
    its options too.

    :param file_name: The build. None waits for Play in the Editor.
    :param seed: Unity takes it only at launch, so seeding the env later starts the build again.
    :param food_collector: Whether to serve the scene as Food Collector. By default its name and spaces tell.
    :param options: The other fields of :class:`~sb3_foodcollector.envs.unity.options.Options`.
    """

    group: UnityGroup

    def __init__(
        self,
        file_name: str | os.PathLike[str] | None = None,
        *,
        seed: int | None = None,
        food_collector: bool | None = None,
        **options: Any,
    ) -> None:
        check_choice("food_collector", food_collector, (None, True, False))
        rule_names = [] if food_collector is False else [field.name for field in fields(Settings)]
        check_names(options, [field.name for field in fields(Options)] + rule_names + ["seed"], "UnityVecEnv")
        rules = {name: options.pop(name) for name in rule_names if name in options}
        settings, launch = Settings(**rules), Options(file_name, **options)
        parameters = {**food.parameters_for(settings), **launch.environment_parameters}
        players = Players(replace(launch, environment_parameters=parameters), seed)
        session = players.sessions[0]
        if food_collector is None:
            food_collector = bool(rules) or food.is_food_collector(session.name, session.behavior)
        self._serve(players, partial(food.FoodCollectorGroup, settings=settings) if food_collector else UnityGroup)

    def _serve(self, players: Players, make_group: Callable[[Players], UnityGroup]) -> None:
        try:
            super().__init__(make_group(players))
        except BaseException:
            players.close()
            raise

    def render(self, mode: str | None = None) -> None:
        """A player draws in its own window, so there is nothing to do."""
        if mode not in (None, "human"):
            raise ValueError("A Unity player sends no pictures of its scene. Record its window, with time_scale=1.")
