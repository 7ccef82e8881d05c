"""PPO Dash's protocol: the same number of episodes on held-back levels and on training levels."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import torch as th
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnv, sync_envs_normalization

from sb3_foodcollector.envs.levels import LEVEL_OPTION
from sb3_foodcollector.evaluation.statistics import mean_interval
from sb3_foodcollector.validation import check_count

EPISODES_PER_LEVEL = 5
MAX_EPISODES_PER_LEVEL = 10_000
MAX_EPISODE_STEPS = 100_000
SIDES = ("train", "held_back")
_FIGURE_NAMES = {"r": "return", "l": "episode_length"}


@dataclass
class LevelEvaluation:
    """
    :param seeds: The levels that were played on each of ``SIDES``.
    :param results: For each side, the ``return`` and the env's other episode figures, of shape (levels, episodes).
    """

    seeds: dict[str, list[int]]
    results: dict[str, dict[str, np.ndarray]]
    deterministic: bool

    @property
    def names(self) -> list[str]:
        return list(self.results["held_back"])

    @property
    def episodes(self) -> int:
        return self.results["held_back"]["return"].shape[1]

    def means(self) -> dict[str, float]:
        return {f"{name}_{side}": float(self.results[side][name].mean()) for name in self.names for side in SIDES}

    def figures(self) -> dict[str, float]:
        """The mean return of the mean, worst and best held-back level, then each figure on each side."""
        by_level = self.results["held_back"]["return"].mean(axis=1)
        scores = {"J_mean": by_level.mean(), "J_min": by_level.min(), "J_max": by_level.max()}
        return {name: float(value) for name, value in scores.items()} | self.means()

    def intervals(self) -> dict[str, tuple[float, float]]:
        """95% intervals over levels: the episodes of one level are not independent."""
        return {
            f"{name}_{side}": mean_interval(self.results[side][name].mean(axis=1))
            for name in self.names
            for side in SIDES
            if len(self.seeds[side]) > 1
        }

    def to_json(self) -> dict[str, Any]:
        about = {"episodes_per_level": self.episodes, "seeds": self.seeds, "deterministic": self.deterministic}
        return self.figures() | {"intervals": self.intervals()} | about


def has_levels(env: VecEnv) -> bool:
    return env.has_attr("level_seeds")


def evaluate_levels(
    model: BaseAlgorithm, env: VecEnv, episodes: int = EPISODES_PER_LEVEL, seed: int = 42, deterministic: bool = False
) -> LevelEvaluation:
    """Play ``episodes`` on each held-back level, and on as many of the training levels, counted from the first.

    :param env: Built like the training env, but not that env, which must never see a held-back level.
    """
    check_count("episodes", episodes, 1, MAX_EPISODES_PER_LEVEL)
    check_count("seed", seed, 0)
    if not has_levels(env):
        raise ValueError("This env holds no levels back. Wrap it in LevelSeeds, or use ObstacleTower-v0.")
    if model.env is not None and env.unwrapped is model.env.unwrapped:
        raise ValueError("That is the env that the model trains in. Build a second one for the held-back levels.")
    levels = env.get_attr("level_seeds", 0)[0]
    seeds = {"train": list(levels.train[: len(levels.held_back)]), "held_back": list(levels.held_back)}
    schedule = [level for side in SIDES for level in seeds[side] for _ in range(episodes)]
    played: list[dict[str, float]] = []
    with th.random.fork_rng():
        th.manual_seed(seed)
        for start in range(0, len(schedule), env.num_envs):
            played += _play_round(model, env, schedule[start : start + env.num_envs], deterministic)
    n_train = len(seeds["train"]) * episodes
    names = [name for name in played[0] if all(name in episode for episode in played)]
    results = {
        side: {name: np.array([episode[name] for episode in own]).reshape(-1, episodes) for name in names}
        for side, own in zip(SIDES, (played[:n_train], played[n_train:]), strict=True)
    }
    return LevelEvaluation(seeds, results, deterministic)


def _play_round(model: BaseAlgorithm, env: VecEnv, levels: list[int], deterministic: bool) -> list[dict[str, float]]:
    """One episode on each level, side by side."""
    env.set_options([{LEVEL_OPTION: level} for level in levels] + [{}] * (env.num_envs - len(levels)))
    observations: Any = env.reset()
    state, dones = None, np.ones(env.num_envs, bool)
    finished: dict[int, dict[str, float]] = {}
    for _ in range(MAX_EPISODE_STEPS):
        actions, state = model.predict(observations, state, dones, deterministic)
        observations, _, dones, infos = env.step(actions)
        for index in np.flatnonzero(dones[: len(levels)]).tolist():
            finished.setdefault(index, _episode_figures(infos[index]))
        if len(finished) == len(levels):
            return [finished[index] for index in range(len(levels))]
    raise RuntimeError(f"An episode has not ended after {MAX_EPISODE_STEPS:,} steps. Give the env a time limit.")


def _episode_figures(info: dict[str, Any]) -> dict[str, float]:
    if "episode" not in info:
        raise ValueError("The env reports no episode returns. Build it with make_vec_env, or wrap it in VecMonitor.")
    return {
        _FIGURE_NAMES.get(name, name): float(value)
        for name, value in info["episode"].items()
        if name != "t" and isinstance(value, Real | np.bool_)
    }


class LevelsCallback(BaseCallback):
    """Logs ``levels/return_train`` beside ``levels/return_held_back``, and so each other figure. It chooses nothing.

    :param env: As for :func:`evaluate_levels`.
    :param eval_freq: Steps of the training VecEnv between evaluations. The last is at the end of training.
    """

    def __init__(self, env: VecEnv, eval_freq: int) -> None:
        super().__init__()
        check_count("eval_freq", eval_freq, 1)
        self.env, self.eval_freq = env, eval_freq

    def _on_step(self) -> bool:
        if self.n_calls % self.eval_freq == 0:
            self._evaluate()
        return True

    def _on_training_end(self) -> None:
        if self.num_timesteps >= self.model._total_timesteps:  # A run that was told to stop has to stop at once.
            self._evaluate()

    def _evaluate(self) -> None:
        if self.model.get_vec_normalize_env() is not None:
            sync_envs_normalization(self.training_env, self.env)
        for name, value in evaluate_levels(self.model, self.env).means().items():
            self.logger.record(f"levels/{name}", value)
        self.logger.dump(self.num_timesteps)
