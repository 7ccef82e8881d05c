"""Small envs for tests."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from sb3_foodcollector.spaces import ActionLayout, HybridBox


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


class PickAndAim(gym.Env):
    """Each step shows one of three doors and a mark. The right door pays 1 less the aim's miss, and others nothing.

    So the best return is 1 a step, and a policy that always takes one door gets at most a third of that.
    """

    best_return = 5
    observation_space = spaces.Box(-1, 1, (4,))
    action_space = HybridBox(ActionLayout(continuous=1, branches=(3,)))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self._deal(), {}

    def _deal(self):
        self.door, self.mark = self.np_random.integers(3), self.np_random.uniform(-0.8, 0.8)
        return np.array([*np.eye(3)[self.door], self.mark], np.float32)

    def step(self, action):
        (aim,), (door,) = self.action_space.split(action)
        reward = float(door == self.door) * (1 - abs(aim - self.mark))
        self.steps += 1
        return self._deal(), float(reward), False, self.steps == self.best_return, {}
