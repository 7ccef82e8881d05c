"""Normalises pictures by statistics of random play. They are buffers of the policy, so they go wherever it goes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch as th
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.preprocessing import preprocess_obs
from stable_baselines3.common.running_mean_std import RunningMeanStd
from torch import Tensor, nn

from sb3_foodcollector.validation import check_count

RANDOM_STEPS = 10_000


class PixelNormalizer(nn.Module):
    """Changes nothing until :func:`measure_pictures` has set it.

    :param key: The picture's entry in a Dict observation.
    """

    mean: Tensor
    std: Tensor
    measured: Tensor

    def __init__(self, shape: Sequence[int], key: str | None) -> None:
        super().__init__()
        self.key = key
        self.register_buffer("mean", th.zeros(*shape))
        self.register_buffer("std", th.ones(()))
        self.register_buffer("measured", th.zeros(()))

    def forward(self, pictures: Tensor) -> Tensor:
        return (pictures - self.mean) / self.std


def measure_pictures(model: BaseAlgorithm, steps: int) -> bool:
    """Set the normalisers that the model has not set yet. True if that took steps, after which the env needs a reset.

    The standard deviation is the mean of the pixels' own, over time.
    """
    normalizers = [part for part in model.policy.modules() if isinstance(part, PixelNormalizer) and not part.measured]
    env = model.get_env()
    if not normalizers or env is None:
        return False
    moments = {each.key: RunningMeanStd(epsilon=0, shape=tuple(each.mean.shape)) for each in normalizers}
    env.reset()
    for _ in range(math.ceil(steps / env.num_envs)):
        observations: Any = env.step(np.array([model.action_space.sample() for _ in range(env.num_envs)]))[0]
        tensors = model.policy.obs_to_tensor(observations)[0]
        seen: Any = preprocess_obs(tensors, model.observation_space, model.policy.normalize_images)
        for key, running in moments.items():
            running.update((seen if key is None else seen[key]).cpu().numpy())
    for normalizer in normalizers:
        running = moments[normalizer.key]
        std = float(np.sqrt(running.var).mean())
        normalizer.mean.copy_(th.as_tensor(running.mean))
        normalizer.std.fill_(std if std > 1e-6 else 1.0)  # Pictures that never changed say nothing of a scale.
        normalizer.measured.fill_(1)
    return True


class MeasurePictures(BaseCallback):
    """Does for another algorithm with a :class:`DashExtractor` what ``PPODash`` does by itself before it trains."""

    def __init__(self, steps: int = RANDOM_STEPS) -> None:
        super().__init__()
        check_count("steps", steps, 2)
        self.steps = steps

    def _on_training_start(self) -> None:
        if measure_pictures(self.model, self.steps):
            self.model._last_obs = self.training_env.reset()  # type: ignore[assignment]
            if (normalizer := self.model.get_vec_normalize_env()) is not None:
                self.model._last_original_obs = normalizer.get_original_obs()

    def _on_step(self) -> bool:
        return True
