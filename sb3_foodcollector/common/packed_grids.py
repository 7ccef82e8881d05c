"""One-hot grids as bits, and the sums and maxima over their occupied cells."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numba
import numpy as np
import torch as th
from numba.cpython.unsafe.numbers import trailing_zeros
from torch import Tensor
from torch.nn import functional as F

from sb3_foodcollector.bit_grids import BitGrids

_compiled = numba.njit(cache=True, nogil=True)


@dataclass(frozen=True)
class PackedGrids:
    """A batch of one-hot grids, at one bit for each value.

    :param bits: Shape (batch, bytes), with the bytes padded to whole 64-bit words.
    :param grid_shape: (channels, height, width).
    """

    bits: Tensor
    grid_shape: tuple[int, ...]

    @classmethod
    def pack(cls, grids: np.ndarray | BitGrids, device: th.device) -> PackedGrids | None:
        """None if ``grids`` are not one-hot after all, as when a wrapper has changed them."""
        if isinstance(grids, BitGrids):
            return cls(th.from_numpy(grids.bits).to(device), grids.grid_shape)
        if grids.dtype != np.uint8:
            return None
        by_channel = np.ascontiguousarray(grids).reshape(len(grids), grids.shape[1], -1)
        if not _are_one_hot(by_channel):
            return None
        packed = np.packbits(by_channel.reshape(len(grids), -1), axis=1, bitorder="little")
        return cls(F.pad(th.from_numpy(packed), (0, -packed.shape[1] % 8)).to(device), grids.shape[1:])

    def dense(self) -> Tensor:
        shifts = th.arange(8, dtype=th.uint8, device=self.bits.device)
        values = (self.bits[..., None] >> shifts & 1).flatten(1)
        return values[:, : int(np.prod(self.grid_shape))].reshape(-1, *self.grid_shape)

    def for_convolution(self) -> Tensor:
        """As floats, laid out with the channels last."""
        if not self.bits.is_cpu:
            return self.dense().to(th.float32, memory_format=th.channels_last)
        channels, height, width = self.grid_shape
        grids = th.zeros(len(self.bits), height * width, channels)
        _set_ones(grids.numpy(), *(part.numpy() for part in self._ones))
        return grids.unflatten(1, (height, width)).permute(0, 3, 1, 2)

    @cached_property
    def _ones(self) -> tuple[Tensor, Tensor]:
        """The flat index of every 1, grid after grid, and where each grid's indices start and end."""
        indices, offsets = _list_ones(self.bits.numpy().view(np.uint64))
        return th.from_numpy(indices), th.from_numpy(offsets)

    def sum_rows(self, table: Tensor) -> Tensor:
        """For each grid, the sum of the rows of ``table`` at which it has a 1."""
        if not table.is_cpu:  # Listing the ones would make Python wait for the GPU, which costs more than the product.
            return self.dense().flatten(1).to(table.dtype) @ table
        indices, offsets = self._ones
        return F.embedding_bag(indices, table, offsets, mode="sum", include_last_offset=True)

    def max_rows(self, table: Tensor) -> Tensor:
        """For each grid, the maximum of 0 and the rows of ``table`` at which it has a 1."""
        return _MaxRows.apply(table, *self._ones) if table.is_cpu else self._max_rows_over_all_cells(table)

    def _max_rows_over_all_cells(self, table: Tensor) -> Tensor:
        """An empty cell gets a row of zeros, so that no shape depends on the data."""
        numbers = th.arange(1, len(table) + 1, dtype=th.int32, device=table.device).reshape(self.grid_shape)
        rows = (self.dense() * numbers).amax(dim=1).flatten(1).long()
        return F.embedding_bag(rows, F.pad(table, (0, 0, 1, 0)), mode="max").relu()


class _MaxRows(th.autograd.Function):
    """``embedding_bag(mode="max")``, which torch does not vectorise on a CPU."""

    @staticmethod
    def forward(ctx: Any, table: Tensor, indices: Tensor, offsets: Tensor) -> Tensor:
        maxima, ctx.winners = _max_rows(table.detach().contiguous().numpy(), indices.numpy(), offsets.numpy())
        ctx.n_rows = len(table)
        return th.from_numpy(maxima)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:  # type: ignore[override]
        table_gradient = gradient.new_zeros(ctx.n_rows + 1, gradient.shape[1])
        _add_to_winners(table_gradient.numpy(), ctx.winners, gradient.contiguous().numpy())
        return table_gradient[:-1], None, None


@_compiled
def _are_one_hot(grids: np.ndarray) -> bool:
    totals = np.empty(grids.shape[2], np.uint8)
    seen = np.uint8(0)
    for grid in grids:
        totals[:] = 0
        for channel in range(len(grid)):
            for cell in range(len(totals)):
                totals[cell] += grid[channel, cell]
                seen = np.uint8(seen | totals[cell] | grid[channel, cell])
    return bool(seen <= 1)


@_compiled
def _list_ones(words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count = 0
    for word in words.ravel():
        word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)  # A population count, without branches.
        word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
        word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
        count += int((word * np.uint64(0x0101010101010101)) >> np.uint64(56))
    indices, offsets = np.empty(count, np.int32), np.zeros(len(words) + 1, np.int32)
    count = 0
    for grid in range(len(words)):
        for place in range(words.shape[1]):
            word = words[grid, place]
            while word:
                indices[count] = 64 * place + np.int64(trailing_zeros(word))  # type: ignore[call-arg]
                count += 1
                word &= word - np.uint64(1)
        offsets[grid + 1] = count
    return indices, offsets


@_compiled
def _set_ones(grids: np.ndarray, indices: np.ndarray, offsets: np.ndarray) -> None:
    for grid in range(len(grids)):
        for index in indices[offsets[grid] : offsets[grid + 1]]:
            channel, cell = divmod(index, grids.shape[1])
            grids[grid, cell, channel] = 1


@_compiled
def _max_rows(table: np.ndarray, indices: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The maxima and the row that each came from. Where none is above 0, that row is one past the table's end."""
    n_grids, width = len(offsets) - 1, table.shape[1]
    maxima, winners = np.zeros((n_grids, width), table.dtype), np.full((n_grids, width), len(table), np.int32)
    for grid in range(n_grids):
        last = offsets[grid + 1] - 1
        for place in range(offsets[grid], last + 1, 4):  # Four rows for each pass over the results.
            rows = (
                indices[place],
                indices[min(place + 1, last)],
                indices[min(place + 2, last)],
                indices[min(place + 3, last)],
            )
            for column in range(width):
                best, winner = maxima[grid, column], winners[grid, column]
                for step in range(4):
                    value = table[np.uint32(rows[step]), column]
                    winner = rows[step] if value > best else winner
                    best = max(best, value)
                maxima[grid, column], winners[grid, column] = best, winner
    return maxima, winners


@_compiled
def _add_to_winners(table: np.ndarray, winners: np.ndarray, amounts: np.ndarray) -> None:
    for grid in range(len(winners)):
        for column in range(winners.shape[1]):
            table[np.uint32(winners[grid, column]), column] += amounts[grid, column]
