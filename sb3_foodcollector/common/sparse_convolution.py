"""A first convolution on packed one-hot grids, in which each 1 adds a row of weights to the few outputs that see it."""

from typing import Any

import numba
import numpy as np
import torch as th
from torch import Tensor, nn

from sb3_foodcollector.common.packed_grids import PackedGrids


def convolve_packed(conv: nn.Conv2d, grids: PackedGrids) -> Tensor:
    """What ``conv`` gives on the dense grids, on a CPU. It must have a bias, and no padding, dilation or groups."""
    rows = conv.weight.permute(1, 2, 3, 0).contiguous()
    return _Convolution.apply(rows, conv.bias, grids, conv.stride).permute(0, 3, 1, 2)


class _Convolution(th.autograd.Function):
    """Channels come last, in the weights and in the result."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, bias: Tensor, grids: PackedGrids, stride: tuple[int, int]) -> Tensor:
        size = grids.grid_shape[1:]
        output_size = [(n - kernel) // step + 1 for n, kernel, step in zip(size, rows.shape[1:3], stride, strict=True)]
        maps = bias.repeat(len(grids.bits), *output_size, 1)
        ctx.places, ctx.shape = (*(part.numpy() for part in grids._ones), *size, *stride), rows.shape
        _add_rows(rows.detach().numpy(), maps.numpy(), True, *ctx.places)
        return maps

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:  # type: ignore[override]
        rows, gradient = gradient.new_zeros(ctx.shape), gradient.contiguous()
        _add_rows(rows.numpy(), gradient.numpy(), False, *ctx.places)
        return rows, gradient.flatten(0, 2).sum(dim=0), None, None


@numba.njit(cache=True, nogil=True)
def _add_rows(
    rows: np.ndarray,
    maps: np.ndarray,
    to_maps: bool,
    indices: np.ndarray,
    offsets: np.ndarray,
    height: int,
    width: int,
    stride_y: int,
    stride_x: int,
) -> None:
    """For each 1 and each output that sees it, add the row of weights to the output, or else the output to the row."""
    for grid in range(len(maps)):
        for place in range(offsets[grid], offsets[grid + 1]):
            channel, cell = divmod(indices[place], height * width)
            y, x = divmod(cell, width)
            for out_y in range(max((y - rows.shape[1]) // stride_y + 1, 0), min(y // stride_y + 1, maps.shape[1])):
                for out_x in range(max((x - rows.shape[2]) // stride_x + 1, 0), min(x // stride_x + 1, maps.shape[2])):
                    row, output = rows[channel, y - out_y * stride_y, x - out_x * stride_x], maps[grid, out_y, out_x]
                    if to_maps:
                        for column in range(len(row)):
                            output[column] += row[column]
                    else:
                        for column in range(len(row)):
                            row[column] += output[column]
