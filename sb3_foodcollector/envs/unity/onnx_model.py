"""Runs a model file the way that a Unity player does."""

from __future__ import annotations

import os
from collections.abc import Sequence

import numpy as np
import onnxruntime

MODEL_VERSION = 3


class OnnxModel:
    """A file from our ``export`` or from Unity's trainer, of model version 3 (ML-Agents 2.0 and later)."""

    def __init__(self, source: str | os.PathLike[str] | bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        self._session = onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
        self.input_shapes = {node.name: tuple(node.shape[1:]) for node in self._session.get_inputs()}
        self._outputs = [node.name for node in self._session.get_outputs()]

    def run(
        self, observations: Sequence[np.ndarray], allowed: np.ndarray, memory: np.ndarray | None = None
    ) -> dict[str, np.ndarray]:
        """Every output by name. Each argument has one row for each agent, and no ``memory`` means fresh episodes."""
        if memory is None:
            memory = np.zeros((len(allowed), *self.input_shapes.get("recurrent_in", ())))
        given = {f"obs_{index}": rows for index, rows in enumerate(observations)}
        given |= {"action_masks": allowed, "recurrent_in": memory}
        feed = {name: given[name].astype(np.float32) for name in self.input_shapes}
        return dict(zip(self._outputs, self._session.run(None, feed), strict=True))
