"""Agents that aren't being trained, and follow a given model."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from sb3_foodcollector.envs.unity.behavior import Action, Behavior
from sb3_foodcollector.envs.unity.conventions import observation_name
from sb3_foodcollector.envs.unity.onnx_model import OnnxModel


class Follower:
    """Samples each agent's actions from ``model``, and keeps a memory for each until its episode ends.

    :param model: The path of an ``.onnx`` file, or an object with SB3's ``predict`` and ``observation_space``.
    """

    def __init__(self, name: str, behavior: Behavior, model: Any) -> None:
        self._behavior = behavior
        self._model: Any
        self._memories: dict[int, Any] = {}
        if isinstance(model, str | os.PathLike):
            self._model, self._decide = OnnxModel(model), self._run_file
            fits = self._file_fits()
        else:
            self._model, self._decide = model, self._predict
            observations = behavior.observation_space(isinstance(model.observation_space, spaces.Dict))
            fits = (model.observation_space, model.action_space) == (observations, behavior.action_space)
        if not fits:
            raise ValueError(
                f"The model for {name!r} does not fit it: its agents observe {behavior.observation_space()} "
                f"and act in {behavior.action_space}. Give a model that was trained on this behaviour."
            )

    def _file_fits(self) -> bool:
        sensors, layout = self._behavior.sensors, self._behavior.layout
        offered = {observation_name(index): sensor.shape for index, sensor in enumerate(sensors)}
        offered["action_masks"] = (sum(layout.branches),)
        if any(
            offered.get(name) != shape for name, shape in self._model.input_shapes.items() if name != "recurrent_in"
        ):
            return False
        outputs = self._model.run(
            [np.zeros((1, *sensor.shape)) for sensor in sensors], np.ones((1, sum(layout.branches)))
        )
        return tuple(map(len, _action(outputs))) == (layout.continuous, len(layout.branches))

    def forget(self) -> None:
        self._memories.clear()

    def answer(self, reports: Sequence[Any]) -> list[Action]:
        """An action for each of ``reports`` that asks for one."""
        actions = []
        for report in reports:
            memory = self._memories.pop(report.id, None)
            if not report.done:
                action, self._memories[report.id] = self._decide(report, memory)
                actions.append(action)
        return actions

    def _run_file(self, report: Any, memory: Any) -> tuple[Action, Any]:
        arrays = [rows / 255 if rows.dtype == np.uint8 else rows for rows in self._behavior.read_sensors([report])]
        outputs = self._model.run(arrays, self._behavior.allowed([report]), memory)
        return _action(outputs), outputs.get("recurrent_out")

    def _predict(self, report: Any, memory: Any) -> tuple[Action, Any]:
        observations = self._behavior.observe([report], self._model.observation_space)
        actions, memory = self._model.predict(observations, memory, np.array([memory is None]))
        return self._behavior.split(actions)[0], memory


def check_model(name: str, model: Any) -> None:
    """Refuse what a behaviour cannot follow, before a player is started."""
    if hasattr(model, "predict"):
        return
    if not isinstance(model, str | os.PathLike) or Path(model).suffix != ".onnx":
        raise ValueError(
            f"others[{name!r}] must be an .onnx file or a loaded model, not {model!r}. "
            "Make the file with: sb3-foodcollector export MODEL.zip OUT.onnx"
        )
    if not Path(model).is_file():
        raise FileNotFoundError(f"others[{name!r}] is {os.fspath(model)!r}, and there is no such file.")


def _action(outputs: dict[str, np.ndarray]) -> Action:
    return Action(
        *(outputs[name][0].tolist() if name in outputs else [] for name in ("continuous_actions", "discrete_actions"))
    )
