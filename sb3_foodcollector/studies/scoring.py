"""Scores a run's final model, on episodes that played no part in choosing it."""

import math
from contextlib import closing
from numbers import Real
from typing import Any

import numpy as np
from rl_zoo3.exp_manager import ExperimentManager
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.utils import set_random_seed
from stable_baselines3.common.vec_env import VecEnv, sync_envs_normalization

from sb3_foodcollector.envs.registry import FOOD_COLLECTOR_ID, VEC_ENV_MAKERS
from sb3_foodcollector.evaluation.generalisation import MAX_EPISODE_STEPS, evaluate_levels, has_levels
from sb3_foodcollector.evaluation.protocol import evaluate
from sb3_foodcollector.studies.plan import MAIN_FIGURE, Run
from sb3_foodcollector.zoo.envs import evaluation_seed

_ENVS_AT_ONCE = 10


def score(run: Run, manager: ExperimentManager, model: BaseAlgorithm, episodes: int) -> tuple[dict[str, float], str]:
    """The figures, and in words where they come from."""
    seed, settings, deterministic = (run.evaluation[name] for name in ("seed", "env_kwargs", "deterministic"))
    if run.env == FOOD_COLLECTOR_ID:
        deterministic = deterministic is not False
        figures = _play_food_collector(manager, model, episodes, seed, deterministic, settings)
        wrappers = "" if manager.vec_env_wrapper is None else ", behind training's wrappers"
        where, length = f"{describe_env(run.env, settings)}, by the protocol of 'evaluate'{wrappers}", "episodes"
    else:
        seed_for_play = evaluation_seed(seed)
        set_random_seed(seed_for_play)
        with closing(_own_env(manager, model, episodes, seed_for_play)) as env:
            if has_levels(env):
                deterministic, length = bool(deterministic), "episodes on each held-back level"
                figures = evaluate_levels(model, env, episodes, seed_for_play, deterministic).figures()
            else:
                deterministic, length = (
                    manager.deterministic_eval if deterministic is None else deterministic,
                    "episodes",
                )
                per_episode = env.num_envs if run.env in VEC_ENV_MAKERS else 1  # Every agent plays every episode.
                figures = _play(model, env, episodes * per_episode, deterministic)
        where = f"{describe_env(run.env, manager.eval_env_kwargs)}, with training's options and wrappers"
    changes = "".join(f", {name}={value!r}" for name, value in settings.items())
    actions = "deterministic" if deterministic else "sampled"
    return figures, f"{where}{changes}: {episodes} {length}, seed {seed}, {actions} actions"


def describe_env(env_id: str, env_kwargs: dict[str, Any]) -> str:
    if env_id not in VEC_ENV_MAKERS:
        return env_id
    return f"{env_id} on {'a Unity player' if env_kwargs.get('file_name') else 'the built-in simulator'}"


def _play_food_collector(
    manager: ExperimentManager, model: BaseAlgorithm, episodes: int, seed: int, deterministic: bool, settings: dict
) -> dict[str, float]:
    if manager.vec_env_wrapper is not None and "laser" in manager.env_kwargs:  # The wrappers expect its action space.
        settings = {"laser": manager.env_kwargs["laser"]} | settings
    return evaluate(
        model, episodes, seed, deterministic=deterministic, wrapper=manager.vec_env_wrapper, **settings
    ).figures()


def _own_env(manager: ExperimentManager, model: BaseAlgorithm, episodes: int, seed: int) -> VecEnv:
    if manager.env_name.gym_id in VEC_ENV_MAKERS:
        n_envs = 1
    else:
        n_envs = manager.n_envs if has_levels(model.get_env()) else math.gcd(episodes, _ENVS_AT_ONCE)  # type: ignore[arg-type]
    env = manager.create_envs(n_envs, eval_env=True)
    env.seed(seed)
    if model.get_vec_normalize_env() is not None:
        sync_envs_normalization(model.get_env(), env)  # type: ignore[arg-type]
    return env


def _play(model: BaseAlgorithm, env: VecEnv, episodes: int, deterministic: bool) -> dict[str, float]:
    """The mean return and length, and the mean of every other number in ``info["episode"]``."""
    totals: dict[str, list[float]] = {}

    def note_step(step: dict[str, Any], _: dict[str, Any]) -> None:
        if step["current_lengths"][step["i"]] > MAX_EPISODE_STEPS:
            raise RuntimeError(
                f"An episode has not ended after {MAX_EPISODE_STEPS:,} steps. Give the env a time limit."
            )
        for name, value in step["info"].get("episode", {}).items():
            if name not in ("r", "l", "t") and isinstance(value, Real | np.bool_):
                totals.setdefault(name, []).append(float(value))

    returns, lengths = evaluate_policy(
        model, env, episodes, deterministic, callback=note_step, return_episode_rewards=True
    )
    played = {MAIN_FIGURE: returns, "episode_length": lengths, **totals}
    return {name: float(np.mean(values)) for name, values in played.items()}
