"""A one-layer temporal transformer on a CPU, with each frame's key and value made once however many windows hold it.

A token is a frame's vector plus a position's, and LayerNorm centres and scales it. Centring is linear, so a key or a
value is the frame's share plus the position's share, times one scale for that pair.
"""

import math
from typing import Any

import numba
import numpy as np
import torch as th
from torch import Tensor

from sb3_foodcollector.networks.transformer import TemporalTransformer

_compiled = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})


def can_share_frames(transformer: TemporalTransformer, tokens: Tensor, windows: Tensor) -> bool:
    layer: Any = transformer.layers[0]
    is_plain = transformer.queries_per_layer == [1] and layer.norm_first and layer.dropout.p == 0
    scales_fit = len(tokens) <= len(windows) * tokens.shape[1]  # In the room that the windows would take.
    return is_plain and scales_fit and windows.shape[1] > 1 and tokens.is_cpu and not th.is_autocast_enabled("cpu")


def transform_windows(transformer: TemporalTransformer, tokens: Tensor, windows: Tensor) -> Tensor:
    """``transformer(tokens[windows])``, where :func:`can_share_frames`."""
    layer: Any = transformer.layers[0]
    attention, norm = layer.attention, layer.attention_norm
    newest = tokens.index_select(0, windows[:, -1]) + transformer.positions[-1]
    queries = attention.query(norm(newest)) / math.sqrt(attention.head_width)

    frames, places = (part - part.mean(dim=1, keepdim=True) for part in (tokens, transformer.positions))
    squares = frames.square().sum(dim=1, keepdim=True) + places.square().sum(dim=1) + frames @ (2 * places.T)
    scales = (squares.relu() / tokens.shape[1] + norm.eps).rsqrt()
    weights = (th.cat([attention.key.weight, attention.value.weight]) * norm.weight).T
    mixed = _Attend.apply(queries, frames @ weights, places @ weights, scales, windows, attention.n_heads)
    # What all of a window's keys have in common changes no weight, and the weights sum to 1.
    return layer.with_feedforward(newest + attention.output(mixed + attention.value(norm.bias)))


class _Attend(th.autograd.Function):
    """A row of ``frames`` or ``places`` is a share of a key and then a share of a value."""

    @staticmethod
    def forward(
        ctx: Any, queries: Tensor, frames: Tensor, places: Tensor, scales: Tensor, windows: Tensor, n_heads: int
    ) -> Tensor:
        inputs = [part.detach().contiguous() for part in (queries, frames, places, scales)]
        # Heads get an axis, and so do the key and the value.
        shapes = [
            (len(queries), n_heads, -1),
            *((len(part), 2, n_heads, -1) for part in (frames, places)),
            scales.shape,
        ]
        ctx.inputs, ctx.shapes, ctx.windows = inputs, shapes, windows.contiguous().numpy()
        query_rows, frame_rows, place_rows, scale_rows = _arrays(inputs, shapes)
        ctx.products = _key_products(query_rows, frame_rows, place_rows, ctx.windows)
        window_scales = scales[windows, th.arange(windows.shape[1])].T[:, :, None]
        ctx.weights = (th.from_numpy(ctx.products) * window_scales).softmax(dim=0).numpy()
        return th.from_numpy(_mix_values(frame_rows, place_rows, scale_rows, ctx.windows, ctx.weights)).flatten(1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:  # type: ignore[override]
        totals = [th.zeros_like(part) for part in ctx.inputs]
        (by_head,) = _arrays([gradient.contiguous()], ctx.shapes[:1])
        inputs, outputs = _arrays(ctx.inputs, ctx.shapes), _arrays(totals, ctx.shapes)
        _add_gradients(inputs, outputs, ctx.windows, ctx.products, ctx.weights, by_head)
        return *totals, None, None


def _arrays(tensors: list[Tensor], shapes: list[Any]) -> tuple[np.ndarray, ...]:
    return tuple(tensor.numpy().reshape(shape) for tensor, shape in zip(tensors, shapes, strict=True))


@_compiled
def _key_products(queries: np.ndarray, frames: np.ndarray, places: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """Each query times each key of its window before that is scaled, with shape (window, decisions, heads)."""
    products = np.empty((windows.shape[1], *queries.shape[:2]), queries.dtype)
    for row in range(len(windows)):
        for age in range(windows.shape[1]):
            frame = np.uint64(windows[row, age])
            for head in range(queries.shape[1]):
                total = np.float32(0)
                for i in range(queries.shape[2]):
                    total += queries[row, head, i] * (frames[frame, 0, head, i] + places[age, 0, head, i])
                products[age, row, head] = total
    return products


@_compiled
def _mix_values(
    frames: np.ndarray, places: np.ndarray, scales: np.ndarray, windows: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    mixed = np.zeros((len(windows), *frames.shape[2:]), frames.dtype)
    for row in range(len(windows)):
        for age in range(windows.shape[1]):
            frame = np.uint64(windows[row, age])
            for head in range(mixed.shape[1]):
                share = weights[age, row, head] * scales[frame, age]
                for i in range(mixed.shape[2]):
                    mixed[row, head, i] += share * (frames[frame, 1, head, i] + places[age, 1, head, i])
    return mixed


@_compiled
def _add_gradients(
    inputs: tuple[np.ndarray, ...],
    totals: tuple[np.ndarray, ...],
    windows: np.ndarray,
    products: np.ndarray,
    weights: np.ndarray,
    gradient: np.ndarray,
) -> None:
    queries, frames, places, scales = inputs
    to_queries, to_frames, to_places, to_scales = totals
    by_share = np.empty(windows.shape[1], gradient.dtype)
    for row in range(len(windows)):
        for head in range(queries.shape[1]):
            expected = np.float32(0)
            for age in range(windows.shape[1]):
                frame, total = np.uint64(windows[row, age]), np.float32(0)
                for i in range(queries.shape[2]):
                    total += gradient[row, head, i] * (frames[frame, 1, head, i] + places[age, 1, head, i])
                by_share[age] = total
                expected += weights[age, row, head] * scales[frame, age] * total
            for age in range(windows.shape[1]):
                frame, weight = np.uint64(windows[row, age]), weights[age, row, head]
                scale = scales[frame, age]
                by_score = weight * (scale * by_share[age] - expected)  # Softmax's derivative.
                to_scales[frame, age] += weight * by_share[age] + by_score * products[age, row, head]
                by_product, share = by_score * scale, weight * scale
                # A loop that writes to one array is vectorised, and one that writes to several is not.
                for i in range(queries.shape[2]):
                    to_queries[row, head, i] += by_product * (frames[frame, 0, head, i] + places[age, 0, head, i])
                for totals_of_rows, index in ((to_frames, frame), (to_places, np.uint64(age))):
                    for i in range(queries.shape[2]):
                        totals_of_rows[index, 0, head, i] += by_product * queries[row, head, i]
                    for i in range(queries.shape[2]):
                        totals_of_rows[index, 1, head, i] += share * gradient[row, head, i]
