"""Optimisers. Saved models may pickle these classes by path."""

import math
from collections.abc import Iterable
from typing import Any

import torch as th
from torch import Tensor

_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_ITERATIONS = 5
_FEWEST_ROWS = 8  # Thinner matrices are output heads, which have to be able to stay small.
_UPDATE_SIZE = 0.7  # In learning rates. Output heads, which Adam moves, need smaller steps than the layers below them.


def orthogonalized(matrix: Tensor) -> Tensor:
    """``matrix`` with its singular values all brought near 1, by Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalized(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = th.addmm(matrix, th.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix


class Muon(th.optim.Adam):
    """Muon (Jordan et al., 2024) for weight matrices and convolutions, and Adam for the other parameters.

    A matrix moves along its orthogonalised momentum, scaled so that one learning rate serves both.
    ``torch.optim.Muon`` takes only 2-D parameters and works in bfloat16, which most CPUs emulate.
    """

    def __init__(self, params: Iterable[Tensor], lr: float, momentum: float = 0.95, eps: float = 1e-5) -> None:
        matrices: list[Tensor] = []
        others: list[Tensor] = []
        for parameter in params:
            is_matrix = parameter.ndim > 1 and min(parameter.flatten(1).shape) >= _FEWEST_ROWS
            (matrices if is_matrix else others).append(parameter)
        groups: list[dict[str, Any]] = [{"params": others}, {"params": matrices, "momentum": momentum}]
        super().__init__(groups, lr, eps=eps, fused=True)

    @th.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        group = self.param_groups[1]
        for matrix in group["params"]:
            if matrix.grad is None:
                continue
            state = self.state[matrix]
            if not state:
                state.update(step=th.zeros(()), average=th.zeros_like(matrix))  # Adam expects a step when loading.
            state["average"].lerp_(matrix.grad, 1 - group["momentum"])
            direction = orthogonalized(matrix.grad.lerp(state["average"], group["momentum"]).flatten(1))
            size = group["lr"] * _UPDATE_SIZE * math.sqrt(max(direction.shape))
            matrix.sub_(direction.reshape(matrix.shape), alpha=size)
            matrix.grad = None  # So that Adam passes over it.
        super().step()


OPTIMIZERS: dict[str, type[th.optim.Optimizer]] = {"adam": th.optim.Adam, "muon": Muon}
"""Names that may stand for a class in ``policy_kwargs``."""
