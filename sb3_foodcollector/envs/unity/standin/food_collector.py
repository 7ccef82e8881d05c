"""Our simulator, behaving as Unity's scene does: only the client's reset lays the pellets out anew."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sb3_foodcollector.envs.simulator.settings import Settings
from sb3_foodcollector.envs.simulator.simulator import Simulator
from sb3_foodcollector.envs.unity.behavior import Action
from sb3_foodcollector.envs.unity.standin.scene import Report, Scene
from sb3_foodcollector.spaces import ActionLayout

_BEHAVIOR = "GridFoodCollector?team=0"
_ARENAS = 4


class FoodCollector(Scene):
    """Four arenas of ``agents`` each. ``settings`` are the simulator's."""

    def __init__(self, seed: int, agents: int = 3, **settings: Any) -> None:
        super().__init__(seed)
        self.behaviors = {_BEHAVIOR: ActionLayout(continuous=3, branches=(2,))}
        self.simulator = Simulator(_ARENAS, Settings(agents_per_arena=agents, carry_over=True, **settings), seed)
        self._score = 0.0

    def reset(self) -> list[Report]:
        self.simulator.agents["half_size"] = self.parameters.get("agent_scale", 1.0) / 2
        self._score = 0.0
        return self._report(self.simulator.reset(), np.zeros(self.simulator.n_agents))

    def step(self, actions: Mapping[int, Action]) -> list[Report]:
        rewards = self.simulator.advance(
            np.array([[*actions[agent].continuous, *actions[agent].discrete] for agent in range(len(actions))])
        )
        self._score += float(rewards.sum())
        self.statistics.append(("TotalScore", self._score))
        if not self.simulator.episode_is_over:
            return self._report(self.simulator.observe(), rewards)
        ends = self._report(self.simulator.observe(), rewards, done=True)
        return ends + self._report(self.simulator.begin_episode(fresh_pellets=False), np.zeros_like(rewards))

    def _report(self, views: np.ndarray, rewards: np.ndarray, done: bool = False) -> list[Report]:
        return [
            Report(_BEHAVIOR, agent, [view], reward, done=done, interrupted=done)
            for agent, (view, reward) in enumerate(zip(views, rewards.tolist(), strict=True))
        ]
