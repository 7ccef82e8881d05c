"""Ties a policy's weights so that it plays a mirrored game with mirrored actions.

Hidden units come in pairs, and each of a pair does for the mirror image what the other does for the frame. A weight
then has one twin, equal to it up to a sign. Twins start equal and get the same gradient, so every step teaches both
sides, and the network stays an ordinary one that costs no more to run.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import torch as th
from torch import Tensor, nn

from sb3_foodcollector.common.extractors import ResNetExtractor
from sb3_foodcollector.common.memory import WindowMemory
from sb3_foodcollector.common.policies import MemoryPolicy
from sb3_foodcollector.networks.resnet import CoordConv
from sb3_foodcollector.networks.transformer import SelfAttention, sinusoidal_positions
from sb3_foodcollector.validation import check_choice

_REMEDY = "Or set mirror_axes to None (null in a YAML file)."


@th.no_grad()
def tie_mirror_weights(policy: MemoryPolicy, axes: Sequence[int]) -> None:
    """:param axes: The continuous axes that change sign when a grid's rows are reversed."""
    _check(policy, axes)
    outputs, inputs = _ends(policy, axes)
    for layer in policy.modules():
        if isinstance(layer, nn.Linear | nn.Conv2d | nn.LayerNorm):
            for name, weights in layer.named_parameters():
                rows = outputs[layer] if layer in outputs else _pairs(len(weights))
                if name == "bias" or weights.ndim == 1:
                    _tie(weights, rows, th.ones(1, 1))
                else:
                    _tie(weights, rows, inputs[layer] if layer in inputs else _pairs(weights.shape[1]))
        elif isinstance(layer, WindowMemory) and layer.transformer.positions.any():
            positions = sinusoidal_positions(layer.window, layer.output_size // 2)
            layer.transformer.positions = positions.repeat_interleave(2, dim=1)


def _check(policy: MemoryPolicy, axes: Sequence[int]) -> None:
    for extractor in (policy.pi_features_extractor, policy.vf_features_extractor):
        if not (isinstance(extractor, ResNetExtractor) and extractor.has_table):
            raise ValueError(f"mirror_axes needs ResNets with 1x1 kernels, max pooling and no norm. {_REMEDY}")
    if not isinstance(axes, list | tuple) or not policy.action_codec.layout.continuous:
        raise ValueError(f"mirror_axes must be a list of the actions' continuous axes, not {axes!r}. {_REMEDY}")
    for axis in axes:
        check_choice("An entry of mirror_axes", axis, range(policy.action_codec.layout.continuous))
    for layer in policy.modules():
        if isinstance(layer, SelfAttention):
            _pairs(layer.head_width)


def _pairs(size: int) -> Tensor:
    """What mirroring does to a hidden layer, as a matrix."""
    if size % 2:
        raise ValueError(f"mirror_axes needs layers and heads of an even size, and one has {size}. {_REMEDY}")
    return th.eye(size)[th.arange(size) ^ 1]


def _ends(policy: MemoryPolicy, axes: Sequence[int]) -> tuple[dict[nn.Module, Tensor], dict[nn.Module, Tensor]]:
    """What mirroring does to the outputs and the inputs that are not all hidden units, by their layer."""
    signs = th.ones(policy.action_codec.n_features)
    signs[list(axes)] = -1
    with_velocity = th.cat([signs, signs[: policy.previous_action_size - len(signs)]])
    heads = filter(None, [policy.value_net, policy.auxiliary_value_net, *policy.logit_nets])
    outputs: dict[nn.Module, Tensor] = {head: th.eye(len(head.get_parameter("bias"))) for head in heads}
    assert policy.mean_net is not None
    outputs[policy.mean_net] = signs[: policy.mean_net.out_features].diag()

    inputs: dict[nn.Module, Tensor] = {}
    for extractor in (policy.pi_features_extractor, policy.vf_features_extractor):
        convs = [layer for layer in extractor.modules() if isinstance(layer, CoordConv)]
        channels = th.eye(convs[0].in_channels)
        for conv in convs:
            planes = (conv.planes * conv.planes.flip(2)).sum(dim=(0, 2, 3)).sign().diag()
            inputs[conv.conv] = th.block_diag(channels if conv is convs[0] else _pairs(conv.in_channels), planes)
        skip = extractor.get_submodule("resnet.0.skip")
        if not isinstance(skip, nn.Sequential):
            raise ValueError(f"mirror_axes needs a first block that changes the number of channels. {_REMEDY}")
        inputs[skip[0]] = channels
    for memory in (policy.actor_memory, policy.critic_memory):
        if isinstance(memory, WindowMemory) and memory.takes_action:
            n_features = memory.projection.get_parameter("weight").shape[1] - len(with_velocity)
            inputs[memory.projection] = th.block_diag(_pairs(n_features), with_velocity.diag())
    return outputs, inputs


def _tie(weights: Tensor, rows: Tensor, columns: Tensor) -> None:
    twins = (rows.abs().argmax(dim=1)[:, None] * len(columns) + columns.abs().argmax(dim=1)).flatten()
    signs = th.outer(rows.sum(dim=1), columns.sum(dim=1)).flatten()
    flat = weights.flatten()
    # Copying one twin over the other keeps the initial spread, which their mean would shrink.
    copied = th.where(twins < th.arange(len(twins)), signs * flat[twins], flat)
    weights.copy_(_mean_of_twins(twins, signs, copied).view_as(weights))
    weights.register_hook(partial(_mean_of_twins, twins, signs))


def _mean_of_twins(twins: Tensor, signs: Tensor, values: Tensor) -> Tensor:
    mirrored = values.take(twins.to(values.device)) * signs.to(values.device)
    return (values + mirrored.view_as(values)) / 2
