"""Feature extractors: each encodes one frame. Saved models may pickle these classes by path."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import torch as th
from gymnasium import spaces
from stable_baselines3.common.preprocessing import get_flattened_obs_dim
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, CombinedExtractor, FlattenExtractor, NatureCNN
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector

from sb3_foodcollector.common.packed_grids import PackedGrids
from sb3_foodcollector.networks.resnet import NORMS, Conv, CoordConvResNet, coordinate_planes
from sb3_foodcollector.networks.transformer import SpatialTransformer
from sb3_foodcollector.spaces import OneHotGrid
from sb3_foodcollector.validation import check_choice, check_count, check_flag, check_names, check_number, option_names

_FIRST_LAYER_GAIN = 2.5


class GridAwareExtractor(BaseFeaturesExtractor):
    """An extractor that has a faster way to the same features for packed one-hot grids."""

    @abstractmethod
    def forward_packed(self, grids: PackedGrids) -> Tensor: ...


class LinearExtractor(GridAwareExtractor):
    """One linear layer on the flattened frame, and by default a ReLU."""

    def __init__(self, observation_space: spaces.Space, features_dim: int = 64, relu: bool = True) -> None:
        check_count("features_dim", features_dim, 1)
        super().__init__(observation_space, features_dim)
        linear = nn.Linear(get_flattened_obs_dim(observation_space), features_dim)
        # Stored with a row for each input, so that a sparse frame is a sum of whole rows.
        self.weight, self.bias = nn.Parameter(linear.weight.detach().T.contiguous()), linear.bias
        self.activation = nn.ReLU() if relu else nn.Identity()

    def forward(self, frames: Tensor) -> Tensor:
        return self.activation(th.addmm(self.bias, frames.flatten(1), self.weight))

    def forward_packed(self, grids: PackedGrids) -> Tensor:
        return self.activation(grids.sum_rows(self.weight) + self.bias)


class ResNetExtractor(GridAwareExtractor):
    """A CoordConv-ResNet, then pooling to a vector.

    The defaults depend on the space. A one-hot grid gets 1x1 kernels and a maximum over its occupied cells. A cell's
    features then depend only on its channel and place, so they are looked up in a table that is computed once for each
    set of weights. Any other image gets strided 3x3 kernels and a linear layer.

    :param features_dim: Size of the result.
    :param channels: Width of each residual block.
    :param strides: Stride of each block. By default 1 with max pooling, else 2.
    :param kernel_size: An odd number.
    :param norm: ``"batch"``, ``"group"`` or None.
    :param radial: Give the convolutions distance, direction and nearness planes beside x and y.
    :param pooling: ``"max"`` over the cells that are not all zero, which needs strides of 1; ``"flatten"`` and a
        linear layer; or ``"attention"``, a transformer over the map's cells.
    :param attention_kwargs: Options of that :class:`~sb3_foodcollector.networks.transformer.SpatialTransformer`.
    :param centred_attention: Start that attention on the middle of the map, for a sensor that is centred on its agent.
    :param input_gain: Multiply the first convolution's initial weights for the frame by this. On a frame that is nearly
        empty, the coordinate planes otherwise drown what it shows.
    """

    def __init__(
        self,
        observation_space: spaces.Space,
        features_dim: int = 128,
        channels: Sequence[int] | None = None,
        strides: Sequence[int] | None = None,
        kernel_size: int | None = None,
        norm: str | None = None,
        radial: bool = True,
        pooling: str | None = None,
        attention_kwargs: dict[str, Any] | None = None,
        centred_attention: bool = False,
        input_gain: float = 1.0,
    ) -> None:
        check_count("features_dim", features_dim, 1)
        check_flag("centred_attention", centred_attention)
        check_number("input_gain", input_gain, 1e-3, 1e3)
        super().__init__(observation_space, features_dim)
        shape = observation_space.shape
        if shape is None or len(shape) != 3:
            raise ValueError(
                f"CnnPolicy needs observations of shape (channels, height, width), not {observation_space}. "
                "Use MlpPolicy, or MultiInputPolicy for a Dict."
            )
        self.pooling = pooling or ("max" if isinstance(observation_space, OneHotGrid) else "flatten")
        by_cell = self.pooling == "max"
        channels = channels or ((48,) if by_cell else (16, 32, 32))
        strides = strides or [1 if by_cell else 2] * len(channels)
        kernel_size = kernel_size or (1 if by_cell else 3)
        check_choice("pooling", self.pooling, ("max", "flatten", "attention"))
        check_choice("norm", norm, NORMS)
        check_choice("kernel_size", kernel_size, (1, 3, 5, 7))
        if len(strides) != len(channels) or (by_cell and set(strides) != {1}):
            raise ValueError(
                f"strides={strides} needs one entry for each of channels={channels}, all 1 with max pooling."
            )

        self.resnet = CoordConvResNet(shape, channels, strides, kernel_size, radial, norm)
        self.head = self._make_head(attention_kwargs or {})
        if norm is None:  # torch's own initialisation shrinks the signal at every layer, and nothing here restores it.
            for layer in self.modules():
                if isinstance(layer, nn.Conv2d):
                    nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
        self.has_table = by_cell and kernel_size == 1 and norm is None
        first_weights = next(self.resnet.parameters()).data
        first_weights[:, : shape[0]] *= input_gain
        if self.has_table:  # A steep first layer tells nearby cells apart from the start.
            first_weights *= _FIRST_LAYER_GAIN
        if centred_attention:
            if not isinstance(self.head, SpatialTransformer):
                raise ValueError("centred_attention needs pooling='attention'. Drop one of the two.")
            distances = coordinate_planes(*self.resnet.output_shape[1:], radial=True)[0, 2].flatten()
            self.head.start_attending_to((1 - 2 * distances).clamp(min=-0.3))
        self._cached: tuple[Tensor, Tensor] | None = None

    def _make_head(self, attention_kwargs: dict[str, Any]) -> nn.Module:
        channels, height, width = self.resnet.output_shape
        if self.pooling == "max":
            return Conv(channels, self.features_dim, 1)
        if self.pooling == "flatten":
            return nn.Linear(channels * height * width, self.features_dim)
        check_names(
            attention_kwargs, option_names(SpatialTransformer) - {"n_tokens", "token_size", "width"}, "attention_kwargs"
        )
        return SpatialTransformer(height * width, channels, self.features_dim, **attention_kwargs)

    def forward(self, frames: Tensor) -> Tensor:
        maps = self.resnet(frames)
        if maps.requires_grad and maps.is_cpu and maps.is_contiguous(memory_format=th.channels_last):
            # A gradient in the other layout would send the last block down torch's slowest paths.
            maps.register_hook(lambda gradient: gradient.contiguous(memory_format=th.channels_last))
        if self.pooling == "flatten":
            return self.head(maps.flatten(1)).relu()
        if self.pooling == "attention":
            return self.head(maps.flatten(2).transpose(1, 2))
        occupied = frames.abs().sum(dim=1, keepdim=True).sign()
        return (self.head(maps).relu() * occupied).flatten(2).amax(dim=2)

    def forward_packed(self, grids: PackedGrids) -> Tensor:
        if not self.has_table:
            return self(grids.for_convolution())
        if th.is_grad_enabled() or not grids.bits.is_cpu:  # A GPU makes the table sooner than it reports a comparison.
            return grids.max_rows(self._table(grids.grid_shape[0]))
        # Comparing the weights is cheap, and no way of changing them can leave a stale table.
        weights = parameters_to_vector(self.parameters())
        if self._cached is None or not th.equal(self._cached[0], weights):
            self._cached = weights, self._table(grids.grid_shape[0])
        return grids.max_rows(self._cached[1])

    def _table(self, n_channels: int) -> Tensor:
        """The features of every (channel, cell) pair: the network's answer to frames that one channel fills."""
        device = next(self.parameters()).device
        filled = th.eye(n_channels, device=device)[:, :, None, None]  # The first bias map spreads it over the cells.
        with th.autocast(device.type, enabled=False):  # predict() shares the cached table with training.
            maps = self.head(self.resnet(filled))
        return maps.permute(0, 2, 3, 1).reshape(-1, self.features_dim)


EXTRACTORS: dict[str, type[BaseFeaturesExtractor]] = {
    "resnet": ResNetExtractor,
    "linear": LinearExtractor,
    "flatten": FlattenExtractor,
    "nature_cnn": NatureCNN,
    "combined": CombinedExtractor,
}
"""Names that may stand for a class in ``policy_kwargs``, since a YAML file cannot hold a class."""
