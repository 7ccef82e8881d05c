"""Whatever can take a seat in an arena: a saved model, an ONNX file or a built-in baseline."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm

from sb3_foodcollector.common.normalization import find_normalizer
from sb3_foodcollector.common.saving import find_model_file
from sb3_foodcollector.envs.agent_group import AgentGroup
from sb3_foodcollector.envs.registry import FOOD_COLLECTOR_ID
from sb3_foodcollector.envs.simulator import scene
from sb3_foodcollector.envs.simulator.planner import Planner
from sb3_foodcollector.envs.simulator.simulator import Simulator
from sb3_foodcollector.loading import load_model
from sb3_foodcollector.spaces import ListedActions

VIEW_SHAPE = (len(scene.CHANNELS), scene.GRID, scene.GRID)


class Player(ABC):
    """Plays a batch of Food Collector agents, and keeps their memory."""

    name: str
    deterministic = True
    turn_mode = "sign"

    def take_seats(self, group: AgentGroup, seats: np.ndarray) -> None:  # noqa: B027
        """Called before play, with a flag for each of the group's agents that this player has."""

    @abstractmethod
    def act(self, views: np.ndarray, episode_start: np.ndarray) -> np.ndarray:
        """Actions with or without the laser's column."""


class RandomPlayer(Player):
    name, deterministic = "random", False

    def __init__(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)

    def act(self, views: np.ndarray, episode_start: np.ndarray) -> np.ndarray:
        return self._random.uniform(-1, 1, (len(views), 4))


class GreedyPlayer(Player):
    """Heads for the nearest food in view. With none, it goes straight on and turns away from walls. It never fires."""

    name = "greedy"

    def __init__(self) -> None:
        offsets = np.arange(scene.GRID) - (scene.GRID - 1) / 2
        self._right, self._ahead = (axis.ravel() for axis in np.meshgrid(-offsets, offsets, indexing="ij"))
        self._nearness = (1 / np.hypot(self._right, self._ahead)).astype(np.float32)
        self._in_the_way = (np.abs(self._right) < 3) & (self._ahead > 0) & (self._ahead < 10)

    def act(self, views: np.ndarray, episode_start: np.ndarray) -> np.ndarray:
        cells = views.reshape(*views.shape[:2], -1)
        target = (cells[:, scene.FOOD] * self._nearness).argmax(axis=1)
        ahead, right = self._ahead[target] * self._nearness[target], self._right[target] * self._nearness[target]
        chase = np.stack([0.6 * ahead, 0.6 * right, -np.sign(right) * (ahead < 0.9)], axis=1)
        blocked = cells[:, scene.WALL, self._in_the_way].any(axis=1)
        search = np.stack([np.where(blocked, 0.0, 1.0), np.zeros(len(views)), blocked], axis=1)
        return np.where(cells[:, scene.FOOD].any(axis=1, keepdims=True), chase, search)


class PlannerPlayer(Player):
    """Reads the simulator's state instead of the views, and searches ahead."""

    name, deterministic = "planner", False

    def __init__(self, seed: int) -> None:
        self._seed = seed

    def take_seats(self, group: AgentGroup, seats: np.ndarray) -> None:
        if not isinstance(group, Simulator):
            raise ValueError("The planner needs the whole state, which a Unity player doesn't give. Use the simulator.")
        self._planner, self._seats = Planner(group, seed=self._seed), seats

    def act(self, views: np.ndarray, episode_start: np.ndarray) -> np.ndarray:
        return self._planner.act()[self._seats]


class ModelPlayer(Player):
    """
    :param behind_wrapper: The env has the wrapper that the model was trained with, so the two have the same spaces.
    """

    def __init__(self, source: BaseAlgorithm | str | Path, deterministic: bool, behind_wrapper: bool = False) -> None:
        self.model = source if isinstance(source, BaseAlgorithm) else load_model(source)
        self.name = type(source).__name__ if isinstance(source, BaseAlgorithm) else str(source)
        self.deterministic = deterministic
        space = self.model.action_space
        self._listed = space if isinstance(space, ListedActions) and not behind_wrapper else None
        if not behind_wrapper:
            actions = space if self._listed is None else self._listed.source
            _check_shapes(self.name, self.model.observation_space.shape, actions.shape)
        self.turn_mode = (getattr(self.model, "env_settings", None) or {}).get("turn_mode", "sign")
        file = None if isinstance(source, BaseAlgorithm) else find_model_file(source)
        self._normalizer = find_normalizer(self.model, file)
        self._state: Any = None

    def act(self, views: np.ndarray, episode_start: np.ndarray) -> np.ndarray:
        observations = views if self._normalizer is None else self._normalizer.normalize_obs(views)
        actions, self._state = self.model.predict(observations, self._state, episode_start, self.deterministic)
        return actions if self._listed is None else self._listed.to_source(actions)


class OnnxPlayer(Player):
    """Runs a policy file as a Unity player would. Files from before ML-Agents 2.0 can only sample their actions."""

    def __init__(self, path: str | Path, deterministic: bool, seed: int) -> None:
        from sb3_foodcollector.envs.unity.onnx_model import OnnxModel  # Only such a player pays for onnxruntime.

        self.name = str(path)
        self._model = OnnxModel(path, seed)
        inputs, outputs = self._model.input_shapes, self._model.output_names
        views = "obs_0" if "obs_0" in inputs else "visual_observation_0"
        if "continuous_actions" not in outputs or inputs.keys() - {"action_masks", "recurrent_in"} != {views}:
            raise ValueError(
                f"'{path}' is not a Food Collector policy in Unity's form. Make one with sb3-foodcollector export."
            )
        _check_shapes(self.name, inputs[views], (3,))
        self.deterministic = deterministic and "deterministic_continuous_actions" in outputs
        self._random = np.random.default_rng(seed)
        self._memory: np.ndarray | None = None

    def act(self, views: np.ndarray, episode_start: np.ndarray) -> np.ndarray:
        memory = None if self._memory is None else self._memory * ~episode_start[:, None, None]
        result = self._model.run([views], np.ones((len(views), 2)), memory)
        self._memory = result.get("recurrent_out")
        prefix = "deterministic_" if self.deterministic else ""
        fire = result.get(f"{prefix}discrete_actions", np.zeros((len(views), 0)))
        if fire.shape[1] == 2:  # Log-probabilities.
            fire = self._random.random((len(views), 1)) < np.exp(fire[:, 1:])
        return np.hstack([result[f"{prefix}continuous_actions"], fire])


PlayerSource = BaseAlgorithm | str | Path


def make_player(source: PlayerSource, deterministic: bool, seed: int) -> Player:
    """``source`` is ``"random"``, ``"greedy"``, ``"planner"``, a model, or the path of a model or an ONNX file."""
    if source == "random":
        return RandomPlayer(seed)
    if source == "planner":
        return PlannerPlayer(seed)
    if source == "greedy":
        return GreedyPlayer()
    if not isinstance(source, BaseAlgorithm) and Path(source).suffix.lower() == ".onnx":
        return OnnxPlayer(source, deterministic, seed)
    return ModelPlayer(source, deterministic)


def _check_shapes(name: str, observation_shape: tuple[int, ...] | None, action_shape: tuple[int, ...] | None) -> None:
    if observation_shape != VIEW_SHAPE or action_shape not in ((3,), (4,)):
        raise ValueError(
            f"'{name}' takes observations of shape {observation_shape} and gives actions of shape {action_shape}, "
            f"but Food Collector's are {VIEW_SHAPE} and (4,) or (3,). Use a model trained on {FOOD_COLLECTOR_ID}. "
            "One that has held-back levels is evaluated from its zoo run's folder."
        )
