"""The generalisation protocol for any env that generates its level from the seed of ``reset``."""

from typing import Any

import gymnasium as gym
import numpy as np

from sb3_foodcollector.envs.levels import LEVEL_OPTION, Levels, Seeds


class LevelSeeds(gym.Wrapper):
    """Starts each episode from a training seed. The seed given to ``reset`` only decides which are drawn.

    ``reset(options={"level": seed})`` plays one level of your choice, and is the only way to a held-back one.
    See :class:`~sb3_foodcollector.envs.levels.Levels` for the options.
    """

    def __init__(self, env: gym.Env, train: Seeds = "0-94", held_back: Seeds = "95-99") -> None:
        if not isinstance(env, gym.Env):
            raise ValueError("LevelSeeds wraps a single Gymnasium env. In a zoo YAML, list it under env_wrapper.")
        super().__init__(env)
        self.level_seeds = Levels(train, held_back)
        self._random = np.random.default_rng()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            self._random = np.random.default_rng(seed)
        options = dict(options or {})
        level = options.pop(LEVEL_OPTION) if LEVEL_OPTION in options else self.level_seeds.draw(self._random)
        observation, info = self.env.reset(seed=level, options=options or None)
        return observation, info | {LEVEL_OPTION: level}
