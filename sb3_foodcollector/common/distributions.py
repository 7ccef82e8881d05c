"""The hybrid action distribution."""

import math
from collections.abc import Sequence

import torch as th
from torch import Tensor
from torch.distributions import Categorical, Normal
from torch.nn import functional as F

_FORBIDDEN_LOGIT = -1e8


def masked_logits(logits: list[Tensor], masks: Tensor | None) -> list[Tensor]:
    """Each branch's logits, with no chance left for a choice that has a 0 in ``masks``."""
    if masks is None or not logits:
        return logits
    allowed = masks.float().split([int(branch.shape[1]) for branch in logits], dim=1)
    return [branch * mask + _FORBIDDEN_LOGIT * (1 - mask) for branch, mask in zip(logits, allowed, strict=True)]


def _draw(probabilities: Tensor) -> Tensor:
    """The draw of ``th.multinomial``, without its check, which on a GPU would turn a NaN into a lost device."""
    return (probabilities.detach() / th.empty_like(probabilities).exponential_()).argmax(dim=1)


class HybridDistribution:
    """A diagonal Gaussian and one categorical for each discrete branch, with one joint log-probability.

    An action is the Gaussian's sample, before any squashing or clipping, followed by the index chosen in each branch.
    Either part may be empty.

    :param squashed: The sample will go through tanh, so ``log_prob`` is the density of the result.
    """

    def __init__(self, mean: Tensor, log_std: Tensor, logits: Sequence[Tensor], squashed: bool = False) -> None:
        self.gaussian = Normal(mean, log_std.exp(), validate_args=False)
        self.logits = logits
        self.squashed = squashed

    @property
    def categoricals(self) -> list[Categorical]:
        return [Categorical(logits=logits, validate_args=False) for logits in self.logits]

    def sample(self) -> Tensor:
        return self._join(self.gaussian.rsample(), [_draw(branch.probs) for branch in self.categoricals])

    def mode(self) -> Tensor:
        return self._join(self.gaussian.mean, [logits.argmax(dim=1) for logits in self.logits])

    def get_actions(self, deterministic: bool = False) -> Tensor:
        return self.mode() if deterministic else self.sample()

    def continuous_log_prob(self, continuous: Tensor) -> Tensor:
        log_density = self.gaussian.log_prob(continuous)
        if self.squashed:  # log(1 - tanh(x)**2), in a form that does not round to log(0).
            log_density = log_density - 2 * (math.log(2) - continuous - F.softplus(-2 * continuous))
        return log_density.sum(dim=1)

    def log_prob(self, actions: Tensor) -> Tensor:
        n_continuous = self.gaussian.mean.shape[1]
        choices = actions[:, n_continuous:].unbind(dim=1)
        return sum(
            (branch.log_prob(choice) for branch, choice in zip(self.categoricals, choices, strict=True)),
            self.continuous_log_prob(actions[:, :n_continuous]),
        )

    def entropy(self) -> Tensor:
        """With squashing, this is the entropy before it: there is no closed form after."""
        return sum((branch.entropy() for branch in self.categoricals), self.gaussian.entropy().sum(dim=1))

    @staticmethod
    def _join(continuous: Tensor, choices: list[Tensor]) -> Tensor:
        return th.cat([continuous, *(choice[:, None].to(continuous.dtype) for choice in choices)], dim=1)
