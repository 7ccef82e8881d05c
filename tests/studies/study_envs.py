"""Envs whose returns are known in advance. Studies load this module through ``gym_packages``."""

import gymnasium as gym
import numpy as np


class Paying(gym.Env):
    """Pays ``pay`` at each of ``length`` steps. The run whose first reset has ``bad_seed`` fails."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (1,))
    action_space = gym.spaces.Discrete(2)
    seeds = []  # noqa: RUF012

    def __init__(self, pay=1.0, length=4, bad_seed=None):
        self.pay, self.length, self.bad_seed = pay, length, bad_seed

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            self.seeds.append(seed)
            if seed == self.bad_seed:
                raise ZeroDivisionError("this <b>seed</b> is bad")
        self.steps = 0
        return np.full(1, 100, np.float32), {}

    def step(self, action):
        self.steps += 1
        return np.full(1, 100, np.float32), self.pay, self.steps == self.length, False, {"won": True}


gym.register("Paying-v0", Paying)
