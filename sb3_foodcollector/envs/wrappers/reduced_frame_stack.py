"""The reduced frame stack."""

from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

from sb3_foodcollector.envs.wrappers.base import check_is_vec_env
from sb3_foodcollector.spaces import ReducedStack


class ReducedFrameStack(VecEnvWrapper):
    """Gives each RGB picture, channels first, a fourth channel: the brightness of the picture before.

    An episode's first picture gets its own brightness. A Dict's other entries are left as they are.
    """

    def __init__(self, venv: VecEnv) -> None:
        check_is_vec_env(venv, "ReducedFrameStack")
        space = venv.observation_space
        entries: dict[Any, Any] = dict(space.spaces) if isinstance(space, spaces.Dict) else {None: space}
        shapes = {key: entry.shape for key, entry in entries.items() if is_image_space(entry)}
        self._channels_last = {key: shape[0] != 3 for key, shape in shapes.items() if 3 in (shape[0], shape[2])}
        if not self._channels_last:
            raise ValueError(
                f"ReducedFrameStack needs an RGB picture of bytes from 0 to 255, and the observations are {space}. "
                "For other observations use SB3's VecFrameStack."
            )
        for key, last in self._channels_last.items():
            entries[key] = ReducedStack(*(shapes[key][:2] if last else shapes[key][1:]))
        super().__init__(venv, spaces.Dict(entries) if isinstance(space, spaces.Dict) else entries[None])
        self._previous: dict[str | None, np.ndarray] = {}

    def reset(self) -> VecEnvObs:
        observations = self.venv.reset()
        self._previous = self._brightness(observations)
        return self._stacked(observations, self._previous)

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        previous, self._previous = self._previous, self._brightness(observations)
        for env in np.flatnonzero(dones):
            if "terminal_observation" in infos[env]:
                own = {key: planes[env] for key, planes in previous.items()}
                infos[env]["terminal_observation"] = self._stacked(infos[env]["terminal_observation"], own)
            for key, planes in previous.items():
                planes[env] = self._previous[key][env]
        return self._stacked(observations, previous), rewards, dones, infos

    def _picture(self, observations: Any, key: str | None) -> np.ndarray:
        picture = observations if key is None else observations[key]
        return np.moveaxis(picture, -1, -3) if self._channels_last[key] else picture

    def _brightness(self, observations: Any) -> dict[str | None, np.ndarray]:
        return {key: ReducedStack.brightness(self._picture(observations, key)) for key in self._channels_last}

    def _stacked(self, observations: Any, brightness: dict[str | None, np.ndarray]) -> Any:
        stacks = {key: np.concatenate([self._picture(observations, key), brightness[key]], -3) for key in brightness}
        return stacks[None] if None in stacks else observations | stacks
