"""The hybrid actor."""

from typing import NamedTuple

import torch as th
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, create_mlp
from stable_baselines3.sac.policies import LOG_STD_MAX, LOG_STD_MIN
from torch import Tensor, nn
from torch.nn import functional as F

from sb3_foodcollector.common.actions import ActionCodec
from sb3_foodcollector.common.distributions import HybridDistribution, masked_logits


class Proposal(NamedTuple):
    """Actions that gradients flow through.

    :param actions: In the critics' form. See :meth:`HybridActor.action_features`.
    :param entropies: Two columns. The continuous part's is estimated from the sample, and the discrete part's is exact.
    """

    actions: Tensor
    entropies: Tensor


class HybridActor(nn.Module):
    """An MLP, then a squashed Gaussian for the axes and a categorical for each branch. Either may be missing."""

    optimizer: th.optim.Optimizer

    def __init__(
        self,
        features_extractor: BaseFeaturesExtractor,
        input_size: int,
        codec: ActionCodec,
        net_arch: list[int],
        activation_fn: type[nn.Module],
    ) -> None:
        super().__init__()
        self.features_extractor, self.codec, layout = features_extractor, codec, codec.layout
        self.latent_pi = nn.Sequential(*create_mlp(input_size, 0, net_arch, activation_fn))
        latent_size = [input_size, *net_arch][-1]
        self.mu = nn.Linear(latent_size, layout.continuous) if layout.continuous else None
        self.log_std = nn.Linear(latent_size, layout.continuous) if layout.continuous else None
        self.logit_nets = nn.ModuleList(nn.Linear(latent_size, size) for size in layout.branches)

    def forward(self, inputs: Tensor, masks: Tensor | None) -> HybridDistribution:
        latent = self.latent_pi(inputs)
        logits = masked_logits([head(latent) for head in self.logit_nets], masks)
        if self.mu is None or self.log_std is None:
            return HybridDistribution(latent[:, :0], latent[:, :0], logits)
        log_std = self.log_std(latent).clamp(LOG_STD_MIN, LOG_STD_MAX)
        return HybridDistribution(self.mu(latent), log_std, logits, squashed=True)

    def propose(self, inputs: Tensor, masks: Tensor | None) -> Proposal:
        distribution = self(inputs, masks)
        axes = distribution.gaussian.rsample()
        # Straight-through: the critic gets a one-hot, as in the replay, and the gradient is the soft sample's.
        choices = [F.gumbel_softmax(logits, hard=True) for logits in distribution.logits]
        continuous = -distribution.continuous_log_prob(axes)
        discrete = sum((branch.entropy() for branch in distribution.categoricals), th.zeros_like(continuous))
        return Proposal(th.cat([self._as_carried_out(axes), *choices], dim=1), th.stack([continuous, discrete], dim=1))

    def action_features(self, samples: Tensor) -> Tensor:
        """The distribution's samples in the critics' form: the axes from -1 to 1, then each choice one-hot."""
        n_axes = self.codec.layout.continuous
        parts = [self._as_carried_out(samples[:, :n_axes])] if n_axes else []
        if self.codec.layout.branches:
            parts.append(self.codec.features(samples)[:, n_axes:])
        return th.cat(parts, dim=1)

    def _as_carried_out(self, axes: Tensor) -> Tensor:
        """Squashed, and stepped where there is a dead zone. The gradient passes straight through a step."""
        squashed = axes.tanh()
        if not self.codec.layout.sign_axes:
            return squashed
        return squashed + (self.codec.continuous(axes) - squashed).detach()  # Such a space is from -1 to 1 already.
