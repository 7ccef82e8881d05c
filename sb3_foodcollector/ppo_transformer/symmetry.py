"""Ties a policy's weights so that it plays a mirrored or a turned game with actions that are moved alike.

Hidden units come in sets, with one unit for each image of a frame: two with the mirror, and eight with quarter turns
too. Each does for its image what the others do for theirs. A weight then has twins, equal to it up to a sign. Twins
start equal and get the same gradient, so every step teaches all images, and the network stays an ordinary one that
costs no more to run.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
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


@dataclass(frozen=True)
class _Image:
    """One way to move a frame, and as matrices what it does to an action's features and to one set of hidden units."""

    move: Callable[[Tensor], Tensor]
    action: Tensor
    unit_set: Tensor

    def hidden(self, size: int) -> Tensor:
        return th.block_diag(*[self.unit_set] * _count_sets(size, len(self.unit_set)))

    def planes(self, planes: Tensor) -> Tensor:
        """Each coordinate plane becomes another, or its negative."""
        before, after = planes[0, :, None].flatten(2), self.move(planes).flatten(2)
        same, opposite = ((before - sign * after).abs().amax(dim=2) < 1e-4 for sign in (1, -1))
        return same.float() - opposite.float()


@th.no_grad()
def tie_weights(policy: MemoryPolicy, mirror_axes: Sequence[int], quarter_turns: bool) -> None:
    """:param mirror_axes: The continuous axes that change sign when a grid's rows are reversed."""
    _check(policy, mirror_axes, quarter_turns)
    n_turns = 4 if quarter_turns else 1
    images = [
        _image(policy, mirror_axes, turns, mirrored, n_turns) for turns in range(n_turns) for mirrored in (False, True)
    ]
    ends = [_ends(policy, image) for image in images]
    for layer in policy.modules():
        if isinstance(layer, nn.Linear | nn.Conv2d | nn.LayerNorm):
            for weights in layer.parameters():
                _tie(weights, [_sides(layer, weights, image, *end) for image, end in zip(images, ends, strict=True)])
        elif isinstance(layer, SelfAttention):
            _count_sets(layer.head_width, len(images))
        elif isinstance(layer, WindowMemory) and layer.transformer.positions.any():
            positions = sinusoidal_positions(layer.window, layer.output_size // 2)
            fastest = positions[:, : _count_sets(layer.output_size, len(images))]
            layer.transformer.positions = fastest.repeat_interleave(len(images), dim=1)
    n_axes = len(policy.log_std)
    _tie(policy.log_std, [(image.action[:n_axes, :n_axes].abs(), th.ones(1, 1)) for image in images])


def _check(policy: MemoryPolicy, axes: Sequence[int], quarter_turns: bool) -> None:
    for extractor in (policy.pi_features_extractor, policy.vf_features_extractor):
        if not (isinstance(extractor, ResNetExtractor) and extractor.has_table):
            raise ValueError(f"mirror_axes needs ResNets with 1x1 kernels, max pooling and no norm. {_REMEDY}")
    if not isinstance(axes, list | tuple) or not policy.action_codec.layout.continuous:
        raise ValueError(f"mirror_axes must be a list of the actions' continuous axes, not {axes!r}. {_REMEDY}")
    for axis in axes:
        check_choice("An entry of mirror_axes", axis, range(policy.action_codec.layout.continuous))
    _, height, width = policy.observation_space.shape or ()
    if quarter_turns and (height != width or 0 in axes or 1 not in axes):
        raise ValueError(
            "quarter_turns needs a square grid, and axes that begin forward and right, so that mirror_axes has 1 and "
            f"not 0. The grid is {height} x {width} and mirror_axes is {axes}. Set quarter_turns to False."
        )


def _count_sets(size: int, n_images: int) -> int:
    if size % n_images:
        need = "mirror_axes needs" if n_images == 2 else "quarter_turns needs"
        raise ValueError(f"{need} layers and heads whose sizes divide by {n_images}, and one has {size}. {_REMEDY}")
    return size // n_images


def _image(policy: MemoryPolicy, axes: Sequence[int], turns: int, mirrored: bool, n_turns: int) -> _Image:
    """First mirrored, then turned. A quarter turn takes what was ahead to the right."""
    action = th.eye(policy.action_codec.n_features)
    if mirrored:
        action[list(axes)] *= -1
    for _ in range(turns):
        action[:2] = th.stack([-action[1], action[0]])
    # A set's units are in the order of the images, and each passes to the one that its own image becomes.
    new_turns = [(turns - own if mirrored else turns + own) % n_turns for own in range(n_turns)]
    units = [2 * new + (side ^ mirrored) for new in new_turns for side in (0, 1)]
    return _Image(
        lambda maps: (maps.flip(2) if mirrored else maps).rot90(turns, (2, 3)), action, th.eye(len(units))[:, units]
    )


def _ends(policy: MemoryPolicy, image: _Image) -> tuple[dict[nn.Module, Tensor], dict[nn.Module, Tensor]]:
    """What an image does to the outputs and the inputs that are not all hidden units, by their layer."""
    heads = filter(None, [policy.value_net, policy.auxiliary_value_net, *policy.logit_nets])
    outputs: dict[nn.Module, Tensor] = {head: th.eye(len(head.get_parameter("bias"))) for head in heads}
    assert policy.mean_net is not None
    n_axes, n_velocities = policy.mean_net.out_features, policy.previous_action_size - len(image.action)
    outputs[policy.mean_net] = image.action[:n_axes, :n_axes]

    inputs: dict[nn.Module, Tensor] = {}
    for extractor in (policy.pi_features_extractor, policy.vf_features_extractor):
        convs = [layer for layer in extractor.modules() if isinstance(layer, CoordConv)]
        channels = th.eye(convs[0].in_channels)
        for conv in convs:
            maps = channels if conv is convs[0] else image.hidden(conv.in_channels)
            inputs[conv.conv] = th.block_diag(maps, image.planes(conv.planes))
        skip = extractor.get_submodule("resnet.0.skip")
        if not isinstance(skip, nn.Sequential):
            raise ValueError(f"mirror_axes needs a first block that changes the number of channels. {_REMEDY}")
        inputs[skip[0]] = channels
    for memory in (policy.actor_memory, policy.critic_memory):
        if isinstance(memory, WindowMemory) and memory.takes_action:
            features = image.hidden(memory.projection.get_parameter("weight").shape[1] - policy.previous_action_size)
            inputs[memory.projection] = th.block_diag(
                features, image.action, image.action[:n_velocities, :n_velocities]
            )
    return outputs, inputs


def _sides(
    layer: nn.Module, weights: Tensor, image: _Image, outputs: dict[nn.Module, Tensor], inputs: dict[nn.Module, Tensor]
) -> tuple[Tensor, Tensor]:
    """What an image does to the rows and to the columns of some of a layer's weights."""
    rows = outputs[layer] if layer in outputs else image.hidden(len(weights))
    if weights.ndim == 1:
        return rows, th.ones(1, 1)
    return rows, inputs[layer] if layer in inputs else image.hidden(weights.shape[1])


def _tie(weights: Tensor, sides: list[tuple[Tensor, Tensor]]) -> None:
    twins = th.stack([(a.abs().argmax(dim=1)[:, None] * len(b) + b.abs().argmax(dim=1)).flatten() for a, b in sides])
    all_signs = th.stack([th.outer(a.sum(dim=1), b.sum(dim=1)).flatten() for a, b in sides])
    firsts = twins.amin(dim=0)
    signs = (all_signs * (twins == firsts)).sum(dim=0).sign()  # 0 for a weight that has to be its own negative.
    # Copying the first twin over the others keeps the initial spread, which their mean would shrink.
    weights.copy_((weights.take(firsts) * signs).view_as(weights))
    weights.register_hook(partial(_mean_of_twins, firsts, signs, signs / firsts.bincount()[firsts]))


def _mean_of_twins(firsts: Tensor, signs: Tensor, shares: Tensor, gradient: Tensor) -> Tensor:
    firsts, signs, shares = (part.to(gradient.device) for part in (firsts, signs, shares))
    means = gradient.new_zeros(len(firsts)).index_add_(0, firsts, gradient.flatten() * shares)
    return (means.take(firsts) * signs).view_as(gradient)
