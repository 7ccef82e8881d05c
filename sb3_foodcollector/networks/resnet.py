"""The CoordConv-ResNet."""

import math
from collections.abc import Callable, Sequence

import torch as th
from torch import Tensor, nn
from torch.nn import functional as F

NORMS: dict[str | None, Callable[[int], nn.Module]] = {
    None: lambda channels: nn.Identity(),
    "batch": nn.BatchNorm2d,
    "group": lambda channels: nn.GroupNorm(math.gcd(channels, 8), channels),
}


def coordinate_planes(height: int, width: int, radial: bool) -> Tensor:
    """x and y from -1 to 1, with shape (1, planes, height, width).

    :param radial: Add the distance r from the centre, the direction (x/r, y/r) and the nearness exp(-5r).
    """
    y, x = th.meshgrid(th.linspace(-1, 1, height), th.linspace(-1, 1, width), indexing="ij")
    r = th.hypot(x, y).clamp(min=1e-6)
    return th.stack([x, y, r, x / r, y / r, th.exp(-5 * r)] if radial else [x, y])[None]


class Conv(nn.Conv2d):
    """A convolution that runs as a matrix product when it is 1x1, which takes half the time on a CPU.

    With a stride, that also avoids torch's AVX2 kernel, whose backward pass corrupts memory on a few channels, last.
    """

    def forward(self, maps: Tensor) -> Tensor:
        return self.convolve(maps, self.weight, self.bias)

    def convolve(self, maps: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        if self.kernel_size == (1, 1) and not th.jit.is_tracing():  # An exported graph gets a Conv.
            seen = maps[:, :, :: self.stride[0], :: self.stride[1]]
            return F.linear(seen.movedim(1, -1), weight.flatten(1), bias).movedim(-1, 1)
        return F.conv2d(maps, weight, bias, self.stride, self.padding)


class CoordConv(nn.Module):
    """A convolution over its input and the coordinate planes.

    The planes are the same for every sample, so their term is computed once, as a map of biases.
    """

    planes: Tensor

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        size: tuple[int, int],
        kernel_size: int,
        stride: int,
        radial: bool,
        bias: bool,
    ) -> None:
        super().__init__()
        planes = coordinate_planes(*size, radial).contiguous(memory_format=th.channels_last)
        self.register_buffer("planes", planes, persistent=False)
        self.in_channels = in_channels
        self.conv = Conv(
            in_channels + self.planes.shape[1], out_channels, kernel_size, stride, kernel_size // 2, bias=bias
        )

    def forward(self, maps: Tensor) -> Tensor:
        conv, split = self.conv, self.in_channels
        bias_map = conv.convolve(self.planes, conv.weight[:, split:], conv.bias)
        return conv.convolve(maps, conv.weight[:, :split], None) + bias_map


class ResidualBlock(nn.Module):
    """Two CoordConvs and a skip. A skip that has to change the shape is a 1x1 convolution without coordinates."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        size: tuple[int, int],
        kernel_size: int,
        stride: int,
        radial: bool,
        norm: str | None,
    ) -> None:
        super().__init__()
        self.output_size = math.ceil(size[0] / stride), math.ceil(size[1] / stride)
        make_norm, bias = NORMS[norm], norm is None
        self.main = nn.Sequential(
            CoordConv(in_channels, out_channels, size, kernel_size, stride, radial, bias),
            make_norm(out_channels),
            nn.ReLU(inplace=True),
            CoordConv(out_channels, out_channels, self.output_size, kernel_size, 1, radial, bias),
            make_norm(out_channels),
        )
        self.skip: nn.Module = nn.Identity()
        if in_channels != out_channels or stride != 1:
            self.skip = nn.Sequential(Conv(in_channels, out_channels, 1, stride, bias=False), make_norm(out_channels))

    def forward(self, maps: Tensor) -> Tensor:
        return (self.main(maps) + self.skip(maps)).relu_()


class CoordConvResNet(nn.Sequential):
    """One residual block for each entry of ``channels`` and ``strides``. It returns a map of ``output_shape``."""

    def __init__(
        self,
        input_shape: Sequence[int],
        channels: Sequence[int],
        strides: Sequence[int],
        kernel_size: int,
        radial: bool,
        norm: str | None,
    ) -> None:
        super().__init__()
        in_channels, size = input_shape[0], (input_shape[1], input_shape[2])
        for out_channels, stride in zip(channels, strides, strict=True):
            block = ResidualBlock(in_channels, out_channels, size, kernel_size, stride, radial, norm)
            self.append(block)
            in_channels, size = out_channels, block.output_size
        self.output_shape = (in_channels, *size)
