"""Small envs for tests."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class NoiseEnv(gym.Env):
    """Random observations and rewards in any spaces. Episodes end either way, at random. Bad actions fail."""

    def __init__(self, observation_space=None, action_space=None, reward=None):
        self.observation_space = observation_space or spaces.Box(-1, 1, (3,))
        self.action_space = action_space or spaces.Box(-1, 1, (2,))
        self.reward = reward

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._observe(), {}

    def _observe(self):
        self.observation_space.seed(int(self.np_random.integers(2**31)))
        return self.observation_space.sample()

    def step(self, action):
        assert action in self.action_space, action
        reward = self.reward(action) if self.reward else self.np_random.normal()
        chance = self.np_random.random()
        return self._observe(), float(reward), chance < 0.1, chance > 0.9, {}


def aim_at_zero():
    """The best policy has no spread at all."""
    return NoiseEnv(reward=lambda action: -np.abs(action).sum())
