"""Each kind of policy as one traceable decision, made only of operators that Unity has."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch as th
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy, BaseModel, BasePolicy
from stable_baselines3.sac.policies import SACPolicy
from torch import Tensor, nn
from torch.distributions import Normal

from sb3_foodcollector.common.actions import ActionCodec
from sb3_foodcollector.common.distributions import HybridDistribution, masked_logits
from sb3_foodcollector.common.policies import MemoryPolicy
from sb3_foodcollector.sac_hybrid.policies import HybridSACPolicy
from sb3_foodcollector.spaces import ActionLayout


class Decision(NamedTuple):
    """``continuous`` is as the env gets it, and ``choices`` has a column of floats for each branch."""

    continuous: Tensor | None
    choices: list[Tensor]
    memory: Tensor | None = None


class Actor(nn.Module):
    """``forward(observations, allowed, memory, sampled)`` gives a :class:`Decision`. Subclass it for a new policy."""

    memory_size = 0

    def __init__(self, policy: Any) -> None:
        super().__init__()
        self.policy = policy
        self.layout = ActionLayout.of(policy.action_space)


class MemoryActor(Actor):
    def __init__(self, policy: MemoryPolicy) -> None:
        super().__init__(policy)
        self.memory_size = policy.memory_size

    def forward(self, observations: Any, allowed: Tensor, memory: Tensor, sampled: bool) -> Decision:
        distribution, _, state = self.policy.step_actor(observations, self.policy.state_from(memory))
        samples, decision = _decide(distribution, self.policy.action_codec, sampled)
        return decision._replace(memory=self.policy.memory_from(self.policy.after_action(state, samples)))


class HybridSACActor(Actor):
    def __init__(self, policy: HybridSACPolicy) -> None:
        super().__init__(policy)
        self.memory_size = policy.memory_size

    def forward(self, observations: Any, allowed: Tensor, memory: Tensor | None, sampled: bool) -> Decision:
        samples, decision = _decide(self.policy.distribution(observations, memory), self.policy.action_codec, sampled)
        return decision._replace(memory=self.policy.remember(memory, samples))


class GaussianActor(Actor):
    """Stock PPO or SAC on a Box. The entries of a ``HybridBox`` that stand for choices are cut into their bins."""

    def forward(self, observations: Any, allowed: Tensor, memory: None, sampled: bool) -> Decision:
        policy = self.policy
        if isinstance(policy, SACPolicy):
            mean, log_std, extra = policy.actor.get_action_dist_params(observations)
            distribution = policy.actor.action_dist.proba_distribution(mean, log_std, **extra)
        else:
            distribution = policy.get_distribution(observations)
        actions = _draw(distribution.distribution, sampled)
        low, high = (actions.new_tensor(bound.ravel()) for bound in (policy.action_space.low, policy.action_space.high))
        if policy.squash_output:
            actions = low + (actions.tanh() + 1) / 2 * (high - low)
        actions = th.min(th.max(actions, low), high)
        choices = [
            (((actions[:, column : column + 1] + 1) / 2 * size).ceil() - 1).relu()
            for column, size in enumerate(self.layout.branches, self.layout.continuous)
        ]
        return Decision(actions[:, : self.layout.continuous], choices)


class CategoricalActor(Actor):
    """Stock PPO or ``MaskablePPO`` on discrete actions."""

    def forward(self, observations: Any, allowed: Tensor, memory: None, sampled: bool) -> Decision:
        policy = self.policy
        features = BaseModel.extract_features(policy, observations, policy.pi_features_extractor)
        logits = policy.action_net(policy.mlp_extractor.forward_actor(features))
        masks = allowed if isinstance(policy, MaskableActorCriticPolicy) else None
        branches = masked_logits(by_branch(logits, self.layout.branches), masks)
        return Decision(None, [_choose(branch, sampled) for branch in branches])


def actor_for(policy: BasePolicy) -> Actor:
    if isinstance(policy, MemoryPolicy):
        return MemoryActor(policy)
    if isinstance(policy, HybridSACPolicy):
        return HybridSACActor(policy)
    if isinstance(policy, ActorCriticPolicy | MaskableActorCriticPolicy | SACPolicy) and not isinstance(
        policy, RecurrentActorCriticPolicy
    ):
        if isinstance(policy.action_space, spaces.Box):
            return GaussianActor(policy)
        if isinstance(policy.action_space, spaces.Discrete | spaces.MultiDiscrete):
            return CategoricalActor(policy)
    raise ValueError(
        f"A {type(policy).__name__} with actions {policy.action_space} cannot be exported. Export takes this package's "
        "algorithms, and stock PPO, MaskablePPO, A2C and SAC."
    )


def by_branch(columns: Tensor, branches: Sequence[int]) -> list[Tensor]:
    return [columns[:, sum(branches[:index]) : sum(branches[: index + 1])] for index in range(len(branches))]


def _decide(distribution: HybridDistribution, codec: ActionCodec, sampled: bool) -> tuple[Tensor, Decision]:
    """The distribution's sample or mode, and the decision that it stands for."""
    axes = [_draw(distribution.gaussian, sampled)] if codec.layout.continuous else []
    choices = [_choose(logits, sampled) for logits in distribution.logits]
    samples = th.cat(axes + choices, dim=1)
    return samples, Decision(codec.continuous(samples) if axes else None, choices)


def _draw(gaussian: Normal, sampled: bool) -> Tensor:
    return gaussian.loc + gaussian.scale * th.randn_like(gaussian.loc) if sampled else gaussian.loc


def _choose(logits: Tensor, sampled: bool) -> Tensor:
    return (th.multinomial(logits.softmax(dim=1), 1) if sampled else logits.argmax(dim=1, keepdim=True)).float()
