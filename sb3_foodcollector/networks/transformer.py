"""Transformer layers built from matmul and softmax, because Unity cannot load torch's own."""

from __future__ import annotations

import math

import torch as th
from torch import Tensor, nn


def sinusoidal_positions(length: int, width: int) -> Tensor:
    """Shape (length, width): sines in the even columns and cosines in the odd ones."""
    columns = th.arange(width)
    angles = th.arange(length)[:, None] * 10_000 ** (-(columns - columns % 2) / width)
    return th.where(columns % 2 == 0, angles.sin(), angles.cos())


class SelfAttention(nn.Module):
    def __init__(self, width: int, n_heads: int, dropout: float) -> None:
        super().__init__()
        self.n_heads, self.head_width = n_heads, width // n_heads
        self.query, self.key, self.value, self.output = (nn.Linear(width, width) for _ in range(4))
        self.softmax = nn.Softmax(dim=-1)  # A module, so that a forward hook can read the attention weights.
        self.dropout = nn.Dropout(dropout)

    def forward(self, tokens: Tensor, n_queries: int) -> Tensor:
        """The result for the last ``n_queries`` of ``tokens``, which has shape (batch, length, width)."""
        length = int(tokens.shape[1])
        if length == 1 and self.dropout.p == 0:  # The only weight is 1, whatever the query and the key.
            return self.output(self.value(tokens))
        queries = self._split_heads(self.query(tokens[:, length - n_queries :]), n_queries)
        keys, values = self._split_heads(self.key(tokens), length), self._split_heads(self.value(tokens), length)
        weights = self.dropout(self.softmax(queries @ keys.transpose(2, 3) / math.sqrt(self.head_width)))
        return self.output((weights @ values).transpose(1, 2).reshape(-1, n_queries, self.n_heads * self.head_width))

    def _split_heads(self, tokens: Tensor, length: int) -> Tensor:
        return tokens.reshape(-1, length, self.n_heads, self.head_width).transpose(1, 2)


class TransformerLayer(nn.Module):
    """Computes what ``nn.TransformerEncoderLayer`` does, for as many of the last tokens as are asked for."""

    def __init__(self, width: int, n_heads: int, feedforward: int, dropout: float, norm_first: bool) -> None:
        super().__init__()
        self.norm_first = norm_first
        self.attention = SelfAttention(width, n_heads, dropout)
        self.feedforward = nn.Sequential(
            nn.Linear(width, feedforward), nn.ReLU(), nn.Dropout(dropout), nn.Linear(feedforward, width)
        )
        self.attention_norm, self.feedforward_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, tokens: Tensor, n_queries: int) -> Tensor:
        kept = tokens[:, int(tokens.shape[1]) - n_queries :]
        if self.norm_first:
            kept = kept + self.dropout(self.attention(self.attention_norm(tokens), n_queries))
            return kept + self.dropout(self.feedforward(self.feedforward_norm(kept)))
        kept = self.attention_norm(kept + self.dropout(self.attention(tokens, n_queries)))
        return self.feedforward_norm(kept + self.dropout(self.feedforward(kept)))


class TemporalTransformer(nn.Module):
    """Pools windows of tokens, oldest first, from (batch, window, width) to (batch, width).

    :param pooling: ``"last"`` takes the newest token's output, and ``"mean"`` the mean of all.
    """

    positions: Tensor

    def __init__(
        self,
        window: int,
        width: int,
        n_layers: int,
        n_heads: int,
        feedforward: int,
        dropout: float,
        norm_first: bool,
        pooling: str,
    ) -> None:
        super().__init__()
        self.register_buffer("positions", sinusoidal_positions(window, width), persistent=False)
        self.layers = nn.ModuleList(
            TransformerLayer(width, n_heads, feedforward, dropout, norm_first) for _ in range(n_layers)
        )
        self.queries_per_layer = [window] * (n_layers - 1) + [1 if pooling == "last" else window]

    def forward(self, windows: Tensor) -> Tensor:
        tokens = windows + self.positions
        for layer, n_queries in zip(self.layers, self.queries_per_layer, strict=True):
            tokens = layer(tokens, n_queries)
        return tokens.mean(dim=1)
