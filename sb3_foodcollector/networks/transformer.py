"""Transformer layers built from matmul and softmax, because Unity cannot load torch's own."""

import math

import torch as th
from torch import Tensor, nn
from torch.nn import functional as F

_FEWEST_TOKENS_TO_FUSE = 48  # Below this, torch's fused attention is the slower on a CPU.


def sinusoidal_positions(length: int, width: int) -> Tensor:
    """Shape (length, width): sines in the even columns and cosines in the odd ones."""
    columns = th.arange(width)
    angles = th.arange(length)[:, None] * 10_000 ** (-(columns - columns % 2) / width)
    return th.where(columns % 2 == 0, angles.sin(), angles.cos())


class SelfAttention(nn.Module):
    """:param causal: No token attends to a later one."""

    heads: Tensor

    def __init__(self, width: int, n_heads: int, dropout: float, causal: bool = False) -> None:
        super().__init__()
        self.causal = causal
        self.n_heads, self.head_width = n_heads, width // n_heads
        self.query, self.key, self.value, self.output = (nn.Linear(width, width) for _ in range(4))
        self.dropout = nn.Dropout(dropout)
        # Shape (n_heads, width): 1 where a column belongs to a head.
        self.register_buffer("heads", th.eye(n_heads).repeat_interleave(self.head_width, dim=1), persistent=False)

    def forward(self, tokens: Tensor, n_queries: int) -> Tensor:
        """The result for the last ``n_queries`` of ``tokens``, which has shape (batch, length, width)."""
        values = self.value(tokens)
        if int(tokens.shape[1]) == 1 and self.dropout.p == 0:  # The only weight is 1, whatever the query and the key.
            return self.output(values)
        if n_queries == int(tokens.shape[1]) >= _FEWEST_TOKENS_TO_FUSE and not th.jit.is_tracing():  # Unity lacks it.
            queries, keys, values = map(self._split_heads, (self.query(tokens), self.key(tokens), values))
            dropout = self.dropout.p * self.training
            mixed = F.scaled_dot_product_attention(queries, keys, values, dropout_p=dropout, is_causal=self.causal)
            return self.output(mixed.transpose(1, 2).flatten(2))
        weights = self.dropout(self.weights(tokens, n_queries))
        if n_queries == 1:
            return self.output((weights[:, :, 0].transpose(1, 2) @ self.heads * values).sum(dim=1, keepdim=True))
        return self.output((weights @ self._split_heads(values)).transpose(1, 2).flatten(2))

    def weights(self, tokens: Tensor, n_queries: int) -> Tensor:
        """How much each query attends to each token, with shape (batch, heads, n_queries, length)."""
        queries = self.query(tokens[:, int(tokens.shape[1]) - n_queries :]) / math.sqrt(self.head_width)
        keys = self.key(tokens)
        if n_queries == 1:  # One large product is several times faster on a CPU than a batch of tiny ones.
            return ((queries * keys) @ self.heads.T).softmax(dim=1).transpose(1, 2)[:, :, None]
        scores = self._split_heads(queries) @ self._split_heads(keys).transpose(2, 3)
        if self.causal:
            scores = scores + scores.new_full(scores.shape[2:], -math.inf).triu(tokens.shape[1] - n_queries + 1)
        return scores.softmax(dim=-1)

    def _split_heads(self, tokens: Tensor) -> Tensor:
        return tokens.reshape(-1, int(tokens.shape[1]), self.n_heads, self.head_width).transpose(1, 2)


class TransformerLayer(nn.Module):
    """Computes what ``nn.TransformerEncoderLayer`` does, for as many of the last tokens as are asked for."""

    def __init__(
        self, width: int, n_heads: int, feedforward: int, dropout: float, norm_first: bool, causal: bool = False
    ) -> None:
        super().__init__()
        self.norm_first = norm_first
        self.attention = SelfAttention(width, n_heads, dropout, causal)
        self.feedforward = nn.Sequential(
            nn.Linear(width, feedforward), nn.ReLU(), nn.Dropout(dropout), nn.Linear(feedforward, width)
        )
        self.attention_norm, self.feedforward_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, tokens: Tensor, n_queries: int) -> Tensor:
        kept = tokens[:, int(tokens.shape[1]) - n_queries :]
        if self.norm_first:
            return self.with_feedforward(kept + self.dropout(self.attention(self.attention_norm(tokens), n_queries)))
        return self.with_feedforward(self.attention_norm(kept + self.dropout(self.attention(tokens, n_queries))))

    def with_feedforward(self, tokens: Tensor) -> Tensor:
        if self.norm_first:
            return tokens + self.dropout(self.feedforward(self.feedforward_norm(tokens)))
        return self.feedforward_norm(tokens + self.dropout(self.feedforward(tokens)))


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
        positions: bool = True,
    ) -> None:
        super().__init__()
        self.register_buffer("positions", sinusoidal_positions(window, width) * positions, persistent=False)
        self.layers = nn.ModuleList(
            TransformerLayer(width, n_heads, feedforward, dropout, norm_first) for _ in range(n_layers)
        )
        self.queries_per_layer = [window] * (n_layers - 1) + [1 if pooling == "last" else window]

    def forward(self, windows: Tensor) -> Tensor:
        tokens = windows + self.positions
        for layer, n_queries in zip(self.layers, self.queries_per_layer, strict=True):
            tokens = layer(tokens, n_queries)
        return tokens[:, 0] if self.queries_per_layer[-1] == 1 else tokens.mean(dim=1)


class ChunkTransformer(nn.Module):
    """Reads a state and a chunk of actions, and gives a vector for each prefix of the chunk.

    The state is the first token. Attention is causal, so no action reaches the vector of a shorter prefix.
    """

    positions: Tensor

    def __init__(
        self, state_size: int, action_size: int, chunk_length: int, width: int, n_layers: int, n_heads: int
    ) -> None:
        super().__init__()
        self.state_projection, self.action_projection = nn.Linear(state_size, width), nn.Linear(action_size, width)
        self.register_buffer("positions", sinusoidal_positions(chunk_length, width), persistent=False)
        self.layers = nn.ModuleList(
            TransformerLayer(width, n_heads, 2 * width, 0.0, norm_first=True, causal=True) for _ in range(n_layers)
        )

    def forward(self, states: Tensor, actions: Tensor) -> Tensor:
        """From (batch, state_size) and (batch, length, action_size) to (batch, length, width)."""
        length = actions.shape[1]
        state = self.state_projection(states)[:, None]
        # With the state added to every token, attention need not first learn to fetch it.
        tokens = th.cat([state, state + self.action_projection(actions) + self.positions[:length]], dim=1)
        for layer in self.layers[:-1]:
            tokens = layer(tokens, length + 1)
        return self.layers[-1](tokens, length)


class SpatialTransformer(nn.Module):
    """Pools the cells of a feature map, from (batch, n_tokens, token_size) to (batch, width), through a class token.

    :param pooling: ``"class"`` takes the class token's output. ``"mean"`` has no class token and averages the cells.
    :param class_only: Only the class token attends. The cells stay as they came.
    :param positions: Add a learned position to each cell.
    """

    def __init__(
        self,
        n_tokens: int,
        token_size: int,
        width: int,
        n_layers: int = 2,
        n_heads: int = 2,
        pooling: str = "class",
        class_only: bool = False,
        positions: bool = True,
    ) -> None:
        super().__init__()
        if pooling not in ("class", "mean") or (class_only and pooling == "mean"):
            raise ValueError(f"The attention's pooling must be 'class', or without class_only 'mean', not {pooling!r}.")
        if n_layers < 1 or n_heads < 1 or width % n_heads:
            raise ValueError(f"The attention needs n_layers of at least 1, and n_heads that divides {width}.")
        self.class_only = class_only
        self.projection = nn.Linear(token_size, width)
        self.positions = nn.Parameter(th.randn(n_tokens, width) / 2) if positions else None
        self.class_token = nn.Parameter(th.zeros(width)) if pooling == "class" else None
        self.layers = nn.ModuleList(TransformerLayer(width, n_heads, 2 * width, 0.0, True) for _ in range(n_layers))

    @th.no_grad()
    def start_attending_to(self, interest: Tensor) -> None:
        """Initialise every query to prefer cells by ``interest``, which is at most 1. Without positions, none can.

        Attention that starts evenly spread averages the few cells that matter with many empty ones, and learns slowly.
        """
        if self.positions is not None:
            self.positions.mul_(0.3)
        for attention in (module for module in self.modules() if isinstance(module, SelfAttention)):
            attention.query.bias.normal_(0, 2)  # The same strong query from every token.
            attention.query.weight *= 0.1
            attention.output.weight *= 3
            if self.positions is not None:
                best_match = attention.key.weight.T @ attention.query.bias
                self.positions.add_(1.5 * interest[:, None] * best_match / best_match.std())

    def forward(self, cells: Tensor) -> Tensor:
        cells = self.projection(cells)
        if self.positions is not None:
            cells = cells + self.positions
        if self.class_token is None:
            for layer in self.layers:
                cells = layer(cells, int(cells.shape[1]))
            return cells.mean(dim=1)
        tokens = th.cat([cells, 0 * cells[:, :1] + self.class_token], dim=1)
        for layer in self.layers[:-1]:
            tokens = (
                th.cat([cells, layer(tokens, 1)], dim=1) if self.class_only else layer(tokens, int(tokens.shape[1]))
            )
        return self.layers[-1](tokens, 1)[:, 0]
