"""A policy with the inputs and outputs of a Unity model."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import torch as th
from gymnasium import spaces
from torch import Tensor, nn

from sb3_foodcollector.envs.simulator.simulator import food_collector_spaces
from sb3_foodcollector.envs.unity.behavior import observation_name
from sb3_foodcollector.envs.unity.onnx_model import MODEL_VERSION
from sb3_foodcollector.export.actors import Actor, Decision, by_branch
from sb3_foodcollector.export.inputs import SensorInput
from sb3_foodcollector.spaces import ACTION_MASK_KEY


class UnityGraph(nn.Module):
    """A player takes either the sampled or the deterministic outputs, and the graph isn't told which.

    A policy remembers its own actions, so the memory has two halves: one for each of the two ways to play.
    ``layout`` is the scene's, which for Food Collector has the laser even where the policy doesn't.
    """

    def __init__(self, actor: Actor, sensors: list[SensorInput]) -> None:
        super().__init__()
        self.actor, self.sensors, self.layout = actor, sensors, actor.layout
        views, actions = food_collector_spaces(laser=False)
        if actor.layout == actions.layout and actor.policy.observation_space.shape == views.shape:
            self.layout = replace(actor.layout, branches=food_collector_spaces(laser=True)[1].layout.branches)
        self.memory_size = 2 * actor.memory_size

    @property
    def input_shapes(self) -> dict[str, tuple[int, ...]]:
        shapes = {observation_name(index): sensor.space.shape for index, sensor in enumerate(self.sensors)}
        if self.layout.branches:
            shapes["action_masks"] = (sum(self.layout.branches),)
        if self.memory_size:
            shapes["recurrent_in"] = (1, self.memory_size)
        return shapes

    @property
    def output_shapes(self) -> dict[str, tuple[int, ...]]:
        sizes = {"continuous_actions": self.layout.continuous, "discrete_actions": len(self.layout.branches)}
        shapes: dict[str, tuple[int, ...]] = {
            prefix + name: (size,) for prefix in ("", "deterministic_") for name, size in sizes.items() if size
        }
        return shapes | ({"recurrent_out": (1, self.memory_size)} if self.memory_size else {})

    @property
    def constants(self) -> dict[str, Any]:
        constants: dict[str, Any] = {"version_number": [MODEL_VERSION], "memory_size": [self.memory_size]}
        if self.layout.continuous:
            constants["continuous_action_output_shape"] = [self.layout.continuous]
        if self.layout.branches:
            constants["discrete_action_output_shape"] = [self.layout.branches]
        return constants

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        given = dict(zip(self.input_shapes, tensors, strict=True))
        readings, allowed = tensors[: len(self.sensors)], given.get("action_masks")
        observations = self._observations(readings, allowed)
        memories: list[Any] = [None, None]
        if self.memory_size:
            memory = given["recurrent_in"].reshape(-1, self.memory_size)
            memories = by_branch(memory, [self.actor.memory_size] * 2)
        sampled = self.actor(observations, allowed, memories[0], True)
        likeliest = self.actor(observations, allowed, memories[1], False)
        outputs = self._actions(sampled, allowed) + self._actions(likeliest, allowed)
        if self.memory_size:
            # A player runs a finished agent on zeros and keeps the result, which has to be a fresh memory.
            magnitudes = [part.flatten(1).abs().sum(dim=1, keepdim=True) for part in (*readings, memory)]
            playing = sum(magnitudes[1:], magnitudes[0]).sign()
            outputs.append(
                (th.cat([sampled.memory, likeliest.memory], dim=1) * playing).reshape(-1, 1, self.memory_size)
            )
        return tuple(outputs)

    def _observations(self, readings: tuple[Tensor, ...], allowed: Tensor | None) -> Any:
        entries: dict[Any, Any] = {
            sensor.key: sensor.convert(values) for sensor, values in zip(self.sensors, readings, strict=True)
        }
        space = self.actor.policy.observation_space
        if not isinstance(space, spaces.Dict):
            return entries[None]
        return {key: allowed if key == ACTION_MASK_KEY else entries[key] for key in space}

    def _actions(self, decision: Decision, allowed: Any) -> list[Tensor]:
        outputs = [] if decision.continuous is None else [decision.continuous]
        if self.layout.branches:
            masks = by_branch(allowed, self.layout.branches)
            wishes = decision.choices or [masks[0][:, :1] * 0]
            outputs.append(th.cat([_permitted(*branch) for branch in zip(wishes, masks, strict=True)], dim=1))
        return outputs


def _permitted(wish: Tensor, allowed: Tensor) -> Tensor:
    """The wished choice if it is allowed, and else the first that is, as in ``UnityVecEnv``."""
    size = int(allowed.shape[1])
    choices = allowed.new_tensor(range(size))
    preference = size - choices + size * (1 - (wish - choices).abs()).relu()
    return (preference * allowed).argmax(dim=1, keepdim=True)
