"""Behaviour figures for a Food Collector player."""

import numpy as np
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from sb3_foodcollector.envs.behaviour import behaviour_figures
from sb3_foodcollector.envs.simulator import scene

_AROUND_THE_AGENT = slice(scene.GRID // 2 - 2, scene.GRID // 2 + 2)
_TOTALS = ("food", "poison", "shots", "pinned", "pinned_spell", "longest_pinned_spell")


class ObservedBehaviour(VecEnvWrapper):
    """Estimates behaviour figures from views, actions and rewards, for a Food Collector player, which reports none.

    Food and poison that are eaten in one decision cancel out. An agent counts as pinned while a wall is next to it and
    the walls in its view stay as they were, which misses one that turns on the spot.
    """

    def __init__(self, venv: VecEnv) -> None:
        super().__init__(venv)
        self._totals = {name: np.zeros(self.num_envs, int) for name in _TOTALS}

    def reset(self) -> np.ndarray:
        views = np.asarray(self.venv.reset())
        self._walls = views[:, scene.WALL]
        for counts in self._totals.values():
            counts[:] = 0
        return views

    def step_async(self, actions: np.ndarray) -> None:
        super().step_async(actions)
        self._totals["shots"] += (np.asarray(actions)[:, 3:] > 0).any(axis=1)

    def step_wait(self) -> VecEnvStepReturn:
        views, rewards, dones, infos = self.venv.step_wait()
        totals, walls = self._totals, np.asarray(views)[:, scene.WALL]
        totals["food"] += rewards.clip(min=0).round().astype(int)
        totals["poison"] -= rewards.clip(max=0).round().astype(int)
        pinned = walls[:, _AROUND_THE_AGENT, _AROUND_THE_AGENT].any(axis=(1, 2)) & (walls == self._walls).all(
            axis=(1, 2)
        )
        totals["pinned"] += pinned
        totals["pinned_spell"] = (totals["pinned_spell"] + 1) * pinned
        totals["longest_pinned_spell"] = np.maximum(totals["longest_pinned_spell"], totals["pinned_spell"])
        self._walls = walls
        for agent in np.flatnonzero(dones):
            episode = infos[agent]["episode"]
            figures = behaviour_figures({name: counts[agent] for name, counts in totals.items()}, episode["l"])
            episode.update({name: value.item() for name, value in figures.items()})
            for counts in totals.values():
                counts[agent] = 0
        return views, rewards, dones, infos


def with_behaviour_figures(env: VecEnv) -> VecEnv:
    """A Food Collector env whose episodes have behaviour figures. The simulator counts its own, exactly."""
    return env if env.has_attr("episode_totals") else ObservedBehaviour(env)
