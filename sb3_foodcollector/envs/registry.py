"""Our env ids, and the VecEnv that serves all the agents of each.

The envs are imported when one is made, so that registering the ids needs neither torch nor the ``unity`` extra.
"""

from collections.abc import Callable
from dataclasses import fields
from typing import TYPE_CHECKING, Any, NoReturn

import gymnasium as gym

from sb3_foodcollector.envs.simulator.settings import MAX_AGENTS, Settings
from sb3_foodcollector.validation import check_count, check_flag

if TYPE_CHECKING:
    from sb3_foodcollector.envs.adapter import AgentVecEnv

FOOD_COLLECTOR_ID = "FoodCollector-v0"
UNITY_SCENE_ID = "UnityScene-v0"
OBSTACLE_TOWER_ID = "ObstacleTower-v0"


def make_food_collector(n_envs: int, seed: int | None = None, **options: Any) -> AgentVecEnv:
    """``n_envs`` agents in whole arenas, or one agent alone. An ``n_arenas`` option overrides ``n_envs``.

    With ``file_name`` or ``editor=True`` it is a Unity player instead, with all the agents that it has.
    """
    from sb3_foodcollector.envs.food_collector import FoodCollectorVecEnv

    if _names_a_player(options):
        options.pop("n_arenas", None)
        return _make_player({"seed": seed, **options, "food_collector": True})
    if options.keys() & {"file_name", "editor"}:  # A player's run, replayed on the simulator with file_name=None.
        from sb3_foodcollector.envs.unity.options import Options

        for name in ("editor", *(field.name for field in fields(Options))):
            options.pop(name, None)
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


def make_unity_scene(n_envs: int, seed: int | None = None, **options: Any) -> AgentVecEnv:
    """All the agents of a player, whatever ``n_envs``. Observations are a Dict, so one policy suits any scene."""
    if not _names_a_player(options):
        raise ValueError(
            f"{UNITY_SCENE_ID} needs a player. Give --env-kwargs file_name:\"'path/to/build'\", "
            "or --env-kwargs editor:True for the Unity Editor."
        )
    return _make_player({"seed": seed, "dict_observations": True, "food_collector": False, **options})


def make_obstacle_tower(n_envs: int, seed: int | None = None, **options: Any) -> AgentVecEnv:
    """``n_envs`` players, with one agent each."""
    from sb3_foodcollector.envs.unity.obstacle_tower import ObstacleTowerVecEnv

    if not _names_a_player(options):
        raise ValueError(
            f"{OBSTACLE_TOWER_ID} needs Unity's Obstacle Tower v4.1, which is not included. "
            "Give --env-kwargs file_name:\"'path/to/obstacletower'\"."
        )
    if "n_players" in options:
        raise ValueError(f"{OBSTACLE_TOWER_ID} starts one player for each env. Set n_envs, and not n_players.")
    options.pop("editor", None)
    return ObstacleTowerVecEnv(**{"seed": seed, "n_players": n_envs, **options})


def _names_a_player(options: dict[str, Any]) -> bool:
    editor, has_build = options.get("editor", False), options.get("file_name") is not None
    check_flag("editor", editor)
    if editor and has_build:
        raise ValueError(
            "Give file_name or editor:True, not both. Undo a saved one with file_name:None or editor:False."
        )
    return editor or has_build


def _make_player(options: dict[str, Any]) -> AgentVecEnv:
    from sb3_foodcollector.envs.unity import UnityVecEnv

    options.pop("editor", None)
    return UnityVecEnv(**options)


def _refuse_single_agent(**options: Any) -> NoReturn:
    raise ValueError(
        f"{UNITY_SCENE_ID} and {OBSTACLE_TOWER_ID} serve all their agents at once, so they are not Gymnasium envs. "
        "Use sb3_foodcollector.UnityVecEnv, or the zoo's commands."
    )


VEC_ENV_MAKERS: dict[str, Callable[..., AgentVecEnv]] = {
    FOOD_COLLECTOR_ID: make_food_collector,
    UNITY_SCENE_ID: make_unity_scene,
    OBSTACLE_TOWER_ID: make_obstacle_tower,
}
"""Each takes ``(n_envs, seed, **env_kwargs)``. The env that it returns may have another number of agents."""


def register_env_ids() -> None:
    gym.register(FOOD_COLLECTOR_ID, "sb3_foodcollector.envs.food_collector:FoodCollectorEnv")
    for env_id in (UNITY_SCENE_ID, OBSTACLE_TOWER_ID):
        gym.register(env_id, f"{__name__}:_refuse_single_agent")
