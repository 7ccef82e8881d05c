"""The two entropy temperatures."""

import math
from collections.abc import Sequence

import torch as th
from torch import Tensor, nn


def _initial_value(name: str, setting: str | float) -> float:
    is_learned = str(setting).startswith("auto")
    try:
        value = 1.0 if setting == "auto" else float(str(setting).removeprefix("auto_"))
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf or (is_learned and value == 0):
        raise ValueError(f"{name} must be a number of at least 0, 'auto', or like 'auto_0.1', not {setting!r}.")
    return value


class Temperatures(nn.Module):
    """The weights of some entropies. Each is fixed, or learned so that its entropy meets a target.

    :param settings: By the option's name: a number, ``"auto"``, or ``"auto_"`` and an initial value.
    """

    initial: Tensor
    is_learned: Tensor
    targets: Tensor

    def __init__(self, settings: dict[str, str | float], targets: Sequence[float]) -> None:
        super().__init__()
        for name, values in (
            ("initial", [_initial_value(*setting) for setting in settings.items()]),
            ("is_learned", [str(setting).startswith("auto") for setting in settings.values()]),
            ("targets", targets),
        ):
            self.register_buffer(name, th.tensor(values), persistent=False)
        self.logs = nn.Parameter(self.initial.clamp(min=1e-12).log())

    def forward(self) -> Tensor:
        return th.where(self.is_learned, self.logs.detach().exp(), self.initial)

    def loss(self, entropies: Tensor) -> Tensor:
        """``entropies`` has a column for each temperature."""
        return (self.logs * (entropies.detach().mean(dim=0) - self.targets) * self.is_learned).sum()
