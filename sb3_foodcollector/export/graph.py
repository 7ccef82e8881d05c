"""A policy with the inputs and outputs of a Unity model."""

from dataclasses import replace
from typing import Any

import torch as th
from gymnasium import spaces
from torch import Tensor, nn

from sb3_foodcollector.envs.simulator.simulator import food_collector_spaces
from sb3_foodcollector.envs.unity.conventions import observation_name
from sb3_foodcollector.envs.unity.onnx_model import MODEL_VERSION
from sb3_foodcollector.export.actors import Actor, Decision, by_branch
from sb3_foodcollector.export.inputs import SensorInput
from sb3_foodcollector.spaces import ACTION_MASK_KEY, ActionLayout, ListedActions


class UnityGraph(nn.Module):
    """A player takes either the sampled or the deterministic outputs, and the graph isn't told which.

    A policy remembers its own actions, so the memory has two halves: one for each of the two ways to play.
    The frames that a stack needs come after them.
    ``layout`` is the scene's, which for Food Collector has the laser even where the policy doesn't.
    """

    def __init__(self, actor: Actor, sensors: list[SensorInput]) -> None:
        super().__init__()
        self.actor, self.sensors = actor, sensors
        space = actor.policy.action_space
        self.listed = space if isinstance(space, ListedActions) else None
        self.layout = ActionLayout.of(space if self.listed is None else self.listed.source)
        views, actions = food_collector_spaces(laser=False)
        if self.layout == actions.layout and [sensor.space.shape for sensor in sensors] == [views.shape]:
            self.layout = replace(self.layout, branches=food_collector_spaces(laser=True)[1].layout.branches)
        self._memory_sizes = [actor.memory_size] * 2 + [sensor.stack.memory_size for sensor in sensors]
        self.memory_size = sum(self._memory_sizes)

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
        memories: list[Any] = [None] * len(self._memory_sizes)
        if self.memory_size:
            memory = given["recurrent_in"].reshape(-1, self.memory_size)
            parts = zip(by_branch(memory, self._memory_sizes), self._memory_sizes, strict=True)
            memories = [part if size else None for part, size in parts]
        stacked = [
            sensor.stack.push(sensor.convert(values), earlier)
            for sensor, values, earlier in zip(self.sensors, readings, memories[2:], strict=True)
        ]
        own_allowed = allowed if self.listed is None else _allowed_of_list(self.listed, allowed)
        observations = self._observations([frames for frames, _ in stacked], own_allowed)
        sampled = self.actor(observations, own_allowed, memories[0], True)
        likeliest = self.actor(observations, own_allowed, memories[1], False)
        outputs = self._actions(sampled, allowed) + self._actions(likeliest, allowed)
        if self.memory_size:
            # A player runs a finished agent on zeros and keeps the result, which has to be a fresh memory.
            magnitudes = [part.flatten(1).abs().sum(dim=1, keepdim=True) for part in (*readings, memory)]
            playing = sum(magnitudes[1:], magnitudes[0]).sign()
            kept = [sampled.memory, likeliest.memory, *(frames for _, frames in stacked)]
            memory = th.cat([part for part in kept if part is not None], dim=1)
            outputs.append((memory * playing).reshape(-1, 1, self.memory_size))
        return tuple(outputs)

    def _observations(self, frames: list[Tensor], allowed: Tensor | None) -> Any:
        entries: dict[Any, Any] = {sensor.key: values for sensor, values in zip(self.sensors, frames, strict=True)}
        space = self.actor.policy.observation_space
        if not isinstance(space, spaces.Dict):
            return entries[None]
        return {key: allowed if key == ACTION_MASK_KEY else entries[key] for key in space}

    def _actions(self, decision: Decision, allowed: Any) -> list[Tensor]:
        if self.listed is not None:
            decision = _looked_up(self.listed, decision.choices[0])
        outputs = [] if decision.continuous is None else [decision.continuous]
        if self.layout.branches:
            masks = by_branch(allowed, self.layout.branches)
            wishes = decision.choices or [masks[0][:, :1] * 0]
            outputs.append(th.cat([_permitted(*branch) for branch in zip(wishes, masks, strict=True)], dim=1))
        return outputs


def _allowed_of_list(listed: ListedActions, allowed: Tensor | None) -> Tensor | None:
    """:meth:`ListedActions.allowed` in Unity's operators."""
    if allowed is None or not listed.needs.size:
        return None
    possible = 1 - ((1 - allowed) @ allowed.new_tensor(listed.needs.T)).sign()
    return possible + 1 - possible.sum(dim=1, keepdim=True).sign()


def _looked_up(listed: ListedActions, choice: Tensor) -> Decision:
    n_axes = ActionLayout.of(listed.source).continuous
    rows = (1 - (choice - choice.new_tensor(range(listed.n))).abs()).relu() @ choice.new_tensor(listed.table)
    choices = [rows[:, column : column + 1] for column in range(n_axes, listed.table.shape[1])]
    return Decision(rows[:, :n_axes] if n_axes else None, choices)


def _permitted(wish: Tensor, allowed: Tensor) -> Tensor:
    """The wished choice if it is allowed, and else the first that is, as in ``UnityVecEnv``."""
    size = int(allowed.shape[1])
    choices = allowed.new_tensor(range(size))
    preference = size - choices + size * (1 - (wish - choices).abs()).relu()
    return (preference * allowed).argmax(dim=1, keepdim=True)
