"""A GRU that restarts where episodes begin. Its weights and results are those of ``torch.nn.GRU``."""

from typing import Any

import torch as th
from torch import Tensor, nn


class GRU(nn.Module):
    """The input's share of the gates, :attr:`input_gates`, is a layer apart: it needs no loop over time."""

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.input_gates = nn.Linear(input_size, 3 * hidden_size)
        self.hidden_gates = nn.Linear(hidden_size, 3 * hidden_size)
        for layer in (self.input_gates, self.hidden_gates):
            nn.init.orthogonal_(layer.weight)
            nn.init.zeros_(layer.bias)

    def step(self, input_gates: Tensor, hidden: Tensor) -> Tensor:
        """The next hidden state, from operators that Unity has."""
        hidden_gates, size = self.hidden_gates(hidden), self.hidden_gates.in_features
        gates = (input_gates[:, : 2 * size] + hidden_gates[:, : 2 * size]).sigmoid()
        candidate = (input_gates[:, 2 * size :] + gates[:, :size] * hidden_gates[:, 2 * size :]).tanh()
        return candidate + gates[:, size:] * (hidden - candidate)

    def unroll(self, input_gates: Tensor, hidden: Tensor, kept: Tensor) -> Tensor:
        """The hidden state after each step of sequences of shape (time, batch, ...).

        :param kept: Shape (time, batch, 1). 0 clears the hidden state before that step, and 1 keeps it.
        """
        weight, bias = self.hidden_gates.weight, self.hidden_gates.bias
        with th.autocast(hidden.device.type, enabled=False):
            return _Unroll.apply(input_gates.to(weight.dtype), hidden.to(weight.dtype), kept, weight, bias)


class _Unroll(th.autograd.Function):
    """Autograd would run some 30 small operations a step. Here all that is not sequential is outside the loops."""

    @staticmethod
    def forward(
        context: Any, input_gates: Tensor, hidden: Tensor, kept: Tensor, weight: Tensor, bias: Tensor
    ) -> Tensor:
        size, transposed = hidden.shape[1], weight.T.contiguous()
        before, after, candidates = (hidden.new_empty(len(kept), *hidden.shape) for _ in range(3))
        gates = bias.expand_as(input_gates).clone()
        gates[..., : 2 * size] += input_gates[..., : 2 * size]
        resets, updates, recalled = gates.split(size, dim=2)
        parts = gates, gates[..., : 2 * size], resets, updates, recalled, input_gates[..., 2 * size :]
        for keep, old, new, candidate, *step in zip(kept, before, after, candidates, *parts, strict=True):
            all_gates, both_switches, reset, update, recall, offered = step
            all_gates.addmm_(th.mul(hidden, keep, out=old), transposed)
            both_switches.sigmoid_()
            th.addcmul(offered, reset, recall, out=candidate).tanh_()
            hidden = th.lerp(candidate, old, update, out=new)
        context.save_for_backward(gates, before, candidates, kept, weight)
        return after

    @staticmethod
    def backward(context: Any, output_gradients: Tensor) -> tuple[Tensor | None, ...]:
        gates, before, candidates, kept, weight = context.saved_tensors
        resets, updates, recalled = gates.chunk(3, dim=2)
        # The derivatives of a step's output by what went into each gate.
        by_candidate = (1 - updates) * (1 - candidates * candidates)
        by_recall = by_candidate * resets
        by_update = (before - candidates) * updates * (1 - updates)
        gate_gradients = th.stack([by_recall * recalled * (1 - resets), by_update, by_recall], dim=2)

        totals, carried = output_gradients.clone(), th.zeros_like(before[0])
        steps = zip(totals, totals[:, :, None], gate_gradients, gate_gradients.flatten(2), updates, kept, strict=True)
        for total, total_for_each_gate, gradient, flat_gradient, update, keep in reversed(list(steps)):
            total += carried
            gradient *= total_for_each_gate
            carried = (total * update).addmm_(flat_gradient, weight).mul_(keep)

        rows = gate_gradients.flatten(2).flatten(0, 1)
        weight_gradient, bias_gradient = rows.T @ before.flatten(0, 1), rows.sum(dim=0)
        gate_gradients[:, :, 2] = by_candidate * totals
        return gate_gradients.flatten(2), carried, None, weight_gradient, bias_gradient
