"""Our env ids, and the VecEnv that serves all the agents of each."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import gymnasium as gym

from sb3_foodcollector.envs.adapter import AgentVecEnv
from sb3_foodcollector.envs.food_collector import FoodCollectorVecEnv
from sb3_foodcollector.envs.simulator.settings import MAX_AGENTS, Settings
from sb3_foodcollector.validation import check_count

FOOD_COLLECTOR_ID = "FoodCollector-v0"


def make_food_collector(n_envs: int, seed: int | None = None, **options: Any) -> AgentVecEnv:
    """``n_envs`` agents in whole arenas, or one agent alone. An ``n_arenas`` option overrides ``n_envs``."""
    check_count("n_envs", n_envs, 1, MAX_AGENTS)
    if n_envs == 1:
        return FoodCollectorVecEnv(**{"seed": seed, **options, "n_arenas": 1, "agents_per_arena": 1})
    if "n_arenas" not in options:
        per_arena = Settings(
            agents_per_arena=options.get("agents_per_arena", Settings.agents_per_arena)
        ).agents_per_arena
        options["n_arenas"], spare = divmod(n_envs, per_arena)
        if spare:
            raise ValueError(
                f"n_envs={n_envs} does not fill whole arenas of {per_arena} agents. "
                f"Use a multiple of {per_arena}, such as {n_envs - spare + per_arena}, or set n_arenas."
            )
    return FoodCollectorVecEnv(**{"seed": seed, **options})


VEC_ENV_MAKERS: dict[str, Callable[..., AgentVecEnv]] = {FOOD_COLLECTOR_ID: make_food_collector}
"""Each takes ``(n_envs, seed, **env_kwargs)``. The env that it returns may have another number of agents."""


def register_env_ids() -> None:
    gym.register(FOOD_COLLECTOR_ID, "sb3_foodcollector.envs.food_collector:FoodCollectorEnv")
