"""PPO's loss."""

from dataclasses import dataclass

import torch as th
from torch import Tensor
from torch.nn import functional as F

from sb3_foodcollector.common.distributions import HybridDistribution
from sb3_foodcollector.common.rollout_buffer import Minibatch


@dataclass(frozen=True)
class PPOLoss:
    """The fields are PPO's options of the same names, with schedules already evaluated."""

    clip_range: float
    clip_range_vf: float | None
    max_log_ratio: float | None
    normalize_advantage: bool
    ent_coef: float
    vf_coef: float

    def __call__(
        self, distribution: HybridDistribution, values: Tensor, auxiliary_values: Tensor | None, batch: Minibatch
    ) -> dict[str, Tensor]:
        """``loss``, which is ``actor_loss`` plus ``critic_loss``, and what is logged beside it under SB3's names."""
        advantages = batch.advantages
        if self.normalize_advantage and len(advantages) > 1:
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)

        log_ratio = distribution.log_prob(batch.actions) - batch.old_log_prob
        if self.max_log_ratio is not None:  # A collapsed Gaussian would overflow exp.
            log_ratio = log_ratio.clamp(-self.max_log_ratio, self.max_log_ratio)
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - self.clip_range, 1 + self.clip_range)
        policy_loss = -th.min(ratio * advantages, clipped * advantages).mean()

        values = values.flatten()
        if self.clip_range_vf is not None:
            values = batch.old_values + (values - batch.old_values).clamp(-self.clip_range_vf, self.clip_range_vf)
        value_loss = F.mse_loss(values, batch.returns)
        auxiliary_loss = 0 if auxiliary_values is None else F.mse_loss(auxiliary_values.flatten(), batch.returns)

        entropy = distribution.entropy().mean()
        actor_loss = policy_loss - self.ent_coef * entropy + self.vf_coef * auxiliary_loss
        critic_loss = self.vf_coef * value_loss
        return {
            "loss": actor_loss + critic_loss,
            "actor_loss": actor_loss,
            "critic_loss": critic_loss,
            "policy_gradient_loss": policy_loss,
            "value_loss": value_loss,
            "entropy_loss": -entropy,
            "entropy": entropy,
            "approx_kl": (ratio - 1 - log_ratio).mean(),
            "clip_fraction": (ratio != clipped).float().mean(),
        }
