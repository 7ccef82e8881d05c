"""The two kinds of critic. Each values every prefix of a chunk of actions; a one-step critic's chunks have one."""

from collections.abc import Iterable

import torch as th
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, create_mlp
from torch import Tensor, nn

from sb3_foodcollector.networks.transformer import ChunkTransformer


class OneStepQ(nn.Module):
    """An MLP over a state and one action."""

    def __init__(self, state_size: int, action_size: int, net_arch: list[int], activation_fn: type[nn.Module]) -> None:
        super().__init__()
        self.mlp = nn.Sequential(*create_mlp(state_size + action_size, 1, net_arch, activation_fn))

    def forward(self, states: Tensor, actions: Tensor) -> Tensor:
        return self.mlp(th.cat([states, actions[:, 0]], dim=1))


class TransformerQ(nn.Module):
    """A causal transformer over a state and a chunk of actions, then an MLP on each action's token."""

    def __init__(self, transformer: ChunkTransformer, net_arch: list[int], activation_fn: type[nn.Module]) -> None:
        super().__init__()
        self.transformer = transformer
        self.mlp = nn.Sequential(*create_mlp(transformer.positions.shape[1], 1, net_arch, activation_fn))

    def forward(self, states: Tensor, actions: Tensor) -> Tensor:
        return self.mlp(self.transformer(states, actions)).squeeze(2)


class Critics(nn.Module):
    """Q-networks on one extractor."""

    optimizer: th.optim.Optimizer

    def __init__(self, features_extractor: BaseFeaturesExtractor, q_networks: Iterable[nn.Module]) -> None:
        super().__init__()
        self.features_extractor = features_extractor
        self.q_networks = nn.ModuleList(q_networks)

    def forward(self, states: Tensor, actions: Tensor) -> Tensor:
        """From (batch, state size) and (batch, length, action size) to (networks, batch, length)."""
        return th.stack([network(states, actions) for network in self.q_networks])

    def lowest(self, states: Tensor, actions: Tensor) -> Tensor:
        """The lowest of the networks' values for one action in each state."""
        return self(states, actions[:, None])[:, :, 0].min(dim=0).values
