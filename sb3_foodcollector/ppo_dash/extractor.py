"""The paper's encoder. Saved models may pickle this class by path."""

from collections.abc import Sequence
from typing import Any

import torch as th
from gymnasium import spaces
from stable_baselines3.common.preprocessing import get_flattened_obs_dim
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

from sb3_foodcollector.ppo_dash.normalization import PixelNormalizer
from sb3_foodcollector.spaces import ACTION_MASK_KEY
from sb3_foodcollector.validation import MAX_WIDTH, check_count, check_fits_memory, check_flag

PAPER_WIDTH = 512
PAPER_CONVOLUTIONS = ((32, 8, 4), (64, 4, 2), (32, 3, 1))
_SMALL_CONVOLUTIONS = ((32, 3, 2), (32, 3, 1))
MAX_CONVOLUTIONS = 16
_BYTES_PER_WEIGHT = 16  # With its gradient and the optimiser's two moments.


class DashExtractor(BaseFeaturesExtractor):
    """Each picture goes through convolutions and a linear layer. A Dict's other entries join the result as they are.

    Where there is no picture, the entries go through the linear layer.

    :param features_dim: Outputs of the linear layer.
    :param convolutions: The channels, kernel size and stride of each. By default the paper's; for a picture under 36
        pixels two of 3x3, and for one under 7 none.
    :param normalize: Take a per-pixel mean from each picture, and divide by one standard deviation.
    """

    def __init__(
        self,
        observation_space: spaces.Space,
        features_dim: int = PAPER_WIDTH,
        convolutions: Sequence[Sequence[int]] | None = None,
        normalize: bool = True,
    ) -> None:
        check_count("features_dim", features_dim, 1, MAX_WIDTH)
        check_flag("normalize", normalize)
        if convolutions is not None:
            _check_convolutions(convolutions)
        entries = _entries(
            observation_space.spaces if isinstance(observation_space, spaces.Dict) else observation_space
        )
        pictures = {key: space for key, space in entries.items() if _is_picture(space)}
        self._picture_keys = list(pictures)
        self._vector_keys = [key for key in entries if key not in (*pictures, ACTION_MASK_KEY)]
        n_numbers = sum(get_flattened_obs_dim(entries[key]) for key in self._vector_keys)
        super().__init__(observation_space, len(pictures) * features_dim + n_numbers if pictures else features_dim)
        self.encoders = nn.ModuleList(
            nn.Sequential(
                PixelNormalizer(space.shape, key) if normalize else nn.Identity(),
                *_picture_layers(space.shape, convolutions, features_dim),
            )
            for key, space in pictures.items()
        )
        self.vector_encoder = (
            nn.Identity() if pictures else nn.Sequential(nn.Linear(n_numbers, features_dim), nn.ReLU())
        )
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear):
                nn.init.orthogonal_(layer.weight, nn.init.calculate_gain("relu"))
                nn.init.zeros_(layer.get_parameter("bias"))

    def forward(self, observations: Tensor | dict[str, Tensor]) -> Tensor:
        entries = _entries(observations)
        features = [encode(entries[key]) for key, encode in zip(self._picture_keys, self.encoders, strict=True)]
        if self._vector_keys:
            features.append(self.vector_encoder(th.cat([entries[key].flatten(1) for key in self._vector_keys], dim=1)))
        return th.cat(features, dim=1)


def _entries(observation: Any) -> dict[str | None, Any]:
    return dict(observation) if isinstance(observation, dict) else {None: observation}


def _is_picture(space: spaces.Space) -> bool:
    return isinstance(space, spaces.Box) and len(space.shape) == 3


def _check_convolutions(convolutions: Any) -> None:
    if not isinstance(convolutions, list | tuple) or not all(
        isinstance(layer, list | tuple) and len(layer) == 3 for layer in convolutions
    ):
        raise ValueError(
            f"convolutions must list [channels, kernel, stride] for each layer, as [[16, 3, 2]], not {convolutions}."
        )
    check_count("The number of convolutions", len(convolutions), 0, MAX_CONVOLUTIONS)
    for layer in convolutions:
        for name, value in zip(("channels", "kernel", "stride"), layer, strict=True):
            check_count(f"A convolution's {name}", value, 1, MAX_WIDTH)


def _picture_layers(
    shape: Sequence[int], convolutions: Sequence[Sequence[int]] | None, features_dim: int
) -> list[nn.Module]:
    channels, height, width = shape
    if convolutions is None:
        side = min(height, width)
        convolutions = PAPER_CONVOLUTIONS if side >= 36 else _SMALL_CONVOLUTIONS if side >= 7 else ()
    layers: list[nn.Module] = []
    for outputs, kernel, stride in convolutions:
        if kernel > min(height, width):
            raise ValueError(
                f"Pictures of shape {tuple(shape)}, read as channels first, are too small for the convolutions "
                f"{convolutions}. Give smaller ones in features_extractor_kwargs, as convolutions: [[16, 3, 2]]."
            )
        check_fits_memory(channels * outputs * kernel**2 * _BYTES_PER_WEIGHT, "A convolution", "Make it smaller.")
        layers += [nn.Conv2d(channels, outputs, kernel, stride), nn.ReLU()]
        channels, height, width = outputs, (height - kernel) // stride + 1, (width - kernel) // stride + 1
    n_inputs = channels * height * width
    check_fits_memory(n_inputs * features_dim * _BYTES_PER_WEIGHT, "The linear layer", "Use larger strides.")
    return [*layers, nn.Flatten(), nn.Linear(n_inputs, features_dim), nn.ReLU()]
