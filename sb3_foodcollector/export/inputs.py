"""From what Unity's sensors give to what the policy was trained on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.vec_env import VecNormalize
from torch import Tensor

from sb3_foodcollector.common.frame_stack import FrameStack, has_reduced_stack
from sb3_foodcollector.envs.unity.conventions import observation_name
from sb3_foodcollector.export.stacks import Stack, stack_for
from sb3_foodcollector.spaces import ACTION_MASK_KEY


@dataclass(frozen=True)
class SensorInput:
    """
    :param key: Its entry in a Dict observation.
    :param space: Of one of its frames.
    :param scale: 255 for a picture, which Unity gives from 0 to 1 and the env gave as bytes.
    :param normalization: The mean, the standard deviation and the bound of ``VecNormalize``.
    :param stack: What is then made of it and of earlier frames.
    """

    key: str | None
    space: spaces.Box
    scale: float
    normalization: tuple[np.ndarray, np.ndarray, float] | None
    stack: Stack

    def convert(self, values: Tensor) -> Tensor:
        if self.scale != 1:
            values = values * self.scale
        if self.normalization is None:
            return values
        mean, std, bound = self.normalization
        return ((values - values.new_tensor(mean)) / values.new_tensor(std)).clamp(-bound, bound)


def sensor_inputs(space: spaces.Space, normalizer: VecNormalize | None, frame_stack: FrameStack) -> list[SensorInput]:
    """In the order of Unity's sensors."""
    if frame_stack.get("reduced") and not has_reduced_stack(space):
        raise ValueError(
            "A ReducedFrameStack beneath another stack or VecNormalize cannot be exported. Train with it outermost."
        )
    entries: dict[Any, Any] = {None: space}
    if isinstance(space, spaces.Dict):
        keys = [observation_name(index) for index in range(len(space.keys() - {ACTION_MASK_KEY}))]
        entries = {key: space.spaces.get(key) for key in keys}
    if not all(isinstance(entry, spaces.Box) and 1 <= len(entry.shape) <= 3 for entry in entries.values()):
        raise ValueError(
            f"Unity cannot give observations of {space}. Its sensors give a Box of 1 to 3 axes, or a Dict of such "
            "named obs_0, obs_1 and so on. Train the model on UnityVecEnv or on the simulator."
        )
    return [_sensor_input(key, stack_for(key, entry, frame_stack), normalizer) for key, entry in entries.items()]


def _sensor_input(key: str | None, stack: Stack, normalizer: VecNormalize | None) -> SensorInput:
    space = stack.frame_space
    if normalizer is None or (key is not None and key not in (normalizer.norm_obs_keys or ())):
        return SensorInput(key, space, 255 if is_image_space(space) else 1, None, stack)
    moments: Any = normalizer.obs_rms[key] if isinstance(normalizer.obs_rms, dict) and key else normalizer.obs_rms
    if getattr(moments, "mean", np.empty(0)).shape != space.shape:
        raise ValueError(
            f"These VecNormalize statistics are not for the model's frames, of shape {space.shape}. "
            "Frames that were stacked before they were normalised cannot be exported: use the zoo's frame_stack."
        )
    # VecNormalize declares a picture anew, as floats within its bound.
    was_picture = len(space.shape) == 3 and (space.low == -normalizer.clip_obs).all()
    std = np.sqrt(moments.var + normalizer.epsilon)
    return SensorInput(key, space, 255 if was_picture else 1, (moments.mean, std, normalizer.clip_obs), stack)
