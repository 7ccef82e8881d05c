"""An exported file against the model's own ``predict``."""

from typing import Any

import numpy as np
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecNormalize

from sb3_foodcollector.envs.unity.conventions import first_allowed
from sb3_foodcollector.envs.unity.onnx_model import OnnxModel
from sb3_foodcollector.export.graph import UnityGraph
from sb3_foodcollector.export.inputs import SensorInput
from sb3_foodcollector.spaces import ACTION_MASK_KEY, HybridBox, OneHotGrid

TOLERANCE = 1e-4
_AGENTS, _DECISIONS = 3, 24


def largest_difference(
    exported: OnnxModel, model: BaseAlgorithm, graph: UnityGraph, normalizer: VecNormalize | None
) -> float:
    """Between the deterministic actions of the two, on random observations and masks, across an episode's end."""
    rng = np.random.default_rng(0)
    layout, space = graph.layout, model.observation_space
    memory: Any = None
    state, differences = None, []
    stacks = [sensor.stack.as_in_training(_AGENTS) for sensor in graph.sensors]
    for decision in range(_DECISIONS):
        starts = np.full(_AGENTS, decision == 0)
        if decision == _DECISIONS // 2 and memory is not None:
            starts[0], memory[0] = True, 0
        readings = [_random_readings(sensor, rng) for sensor in graph.sensors]
        # A policy that never saw a mask would remember a choice that the mask had overruled.
        allowed = _random_masks(layout.branches, rng) | (not isinstance(space, spaces.Dict))
        outputs = exported.run(
            [rows / sensor.scale for rows, sensor in zip(readings, graph.sensors, strict=True)], allowed, memory
        )
        memory = outputs.get("recurrent_out")

        entries: dict[Any, Any] = {sensor.key: rows for sensor, rows in zip(graph.sensors, readings, strict=True)}
        if normalizer is not None:
            plain: Any = entries.get(None, entries)
            entries = _by_key(normalizer.normalize_obs(plain))
        entries = {
            sensor.key: stack(entries[sensor.key], starts) for sensor, stack in zip(graph.sensors, stacks, strict=True)
        }
        own_allowed = (
            allowed if graph.listed is None else graph.listed.allowed(allowed[:, : graph.listed.needs.shape[1]])
        )
        observations: Any = entries.get(None)
        if isinstance(space, spaces.Dict):
            observations = {
                key: own_allowed.astype(np.int8) if key == ACTION_MASK_KEY else entries[key] for key in space
            }
        masks: Any = {"action_masks": own_allowed} if isinstance(model, MaskablePPO) else {}
        actions, state = model.predict(observations, state, starts, deterministic=True, **masks)
        if graph.listed is not None:
            actions = graph.listed.to_source(actions)
        for name, expected in _as_outputs(actions.reshape(_AGENTS, -1), allowed, model, graph).items():
            differences.append(np.abs(outputs[f"deterministic_{name}_actions"] - expected).max())
    return float(np.max(differences))


def _by_key(observations: Any) -> dict[Any, Any]:
    return observations if isinstance(observations, dict) else {None: observations}


def _as_outputs(actions: np.ndarray, allowed: np.ndarray, model: BaseAlgorithm, graph: UnityGraph) -> dict[str, Any]:
    layout = graph.layout
    continuous, choices = actions[:, : layout.continuous], actions[:, layout.continuous :].astype(int)
    space = model.action_space if graph.listed is None else graph.listed.source
    if isinstance(space, HybridBox):
        continuous, choices = space.split(actions)
    outputs: dict[str, Any] = {"continuous": continuous} if layout.continuous else {}
    if layout.branches:
        outputs["discrete"] = [
            first_allowed(wishes.tolist() or [0], (~mask).tolist(), layout.branches)
            for wishes, mask in zip(choices, allowed, strict=True)
        ]
    return outputs


def _random_readings(sensor: SensorInput, rng: np.random.Generator) -> np.ndarray:
    """As the env would give them."""
    space = sensor.space
    shape = (_AGENTS, *space.shape)
    if isinstance(space, OneHotGrid):
        cells = rng.integers(20 * shape[1], size=(_AGENTS, 1, *shape[2:]))
        return (cells == np.arange(shape[1])[:, None, None]).astype(space.dtype)
    if sensor.normalization is not None:
        return rng.normal(*sensor.normalization[:2], shape).astype(np.float32)
    if sensor.scale != 1:
        return rng.integers(256, size=shape, dtype=np.uint8)
    return rng.normal(size=shape).clip(space.low, space.high).astype(space.dtype)


def _random_masks(branches: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    draws = [rng.random((_AGENTS, size)) for size in branches]
    return np.hstack([np.empty((_AGENTS, 0), bool), *(draw >= draw.max(1, keepdims=True) / 2 for draw in draws)])
