"""Reward shaping that only the learner sees."""

from collections.abc import Mapping
from numbers import Real

import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper, VecMonitor, is_vecenv_wrapped
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

from sb3_foodcollector.envs.wrappers.base import check_is_vec_env
from sb3_foodcollector.validation import check_names, check_number

GAME_OVER = "game_over"
PAPER_BONUSES = {"time_left_at_exit": 1.0, "puzzle": 0.9, "time_pickup": 0.1, GAME_OVER: -1.0}
"""For Obstacle Tower, whose own reward for a puzzle is 0.1."""

REPLAY_MARK = "is_for_replay"
"""An env with this attribute is not shaped. The zoo's ``enjoy`` adds up the rewards that it gets."""

_LARGEST_BONUS = 1e9


class ShapedRewards(VecEnvWrapper):
    """Adds bonuses to the rewards. Episode returns are counted beneath it, so logs and evaluations stay unshaped.

    :param bonuses: For each event, what one of it adds. An event is a number that every step's ``info`` has, or
        ``game_over``: the episode ends on a step that earned nothing. By default the paper's, for Obstacle Tower.
    """

    def __init__(self, venv: VecEnv, bonuses: Mapping[str, float] = PAPER_BONUSES) -> None:
        check_is_vec_env(venv, "ShapedRewards")
        if not isinstance(bonuses, Mapping):
            raise ValueError(f"bonuses must name events, as in {{{GAME_OVER}: -1}}, not {bonuses!r}.")
        for name, bonus in bonuses.items():
            check_number(f"The bonus for {name!r}", bonus, -_LARGEST_BONUS, _LARGEST_BONUS)
        is_monitored = is_vecenv_wrapped(venv, VecMonitor) or all(venv.env_is_wrapped(Monitor))
        super().__init__(venv if is_monitored else VecMonitor(venv))
        self._bonuses = {} if hasattr(venv, REPLAY_MARK) else dict(bonuses)

    def reset(self) -> VecEnvObs:
        return self.venv.reset()

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        shaped = rewards.copy()
        for name, bonus in self._bonuses.items():
            shaped += bonus * (dones & (rewards <= 0) if name == GAME_OVER else _counts(name, infos))
        return observations, shaped, dones, infos


def _counts(event: str, infos: list[dict]) -> np.ndarray:
    for info in infos:
        if event not in info:
            known = [name for name, value in info.items() if isinstance(value, Real | np.bool_)]
            check_names([event], {*known, GAME_OVER}, "For ShapedRewards' bonuses, this env")
    return np.array([info[event] for info in infos], np.float32)
