"""Runs a model file the way that a Unity player does."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime

from sb3_foodcollector.envs.unity.conventions import observation_name

MODEL_VERSION = 3


class OnnxModel:
    """A file from our ``export`` or from Unity's trainer.

    :param source: Its path or its content.
    :param seed: For its sampled outputs. onnxruntime has one seed for the whole process.
    """

    def __init__(self, source: str | os.PathLike[str] | bytes, seed: int | None = None) -> None:
        if seed is not None:
            onnxruntime.set_seed(seed)
        content = source if isinstance(source, bytes) else Path(source).read_bytes()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        try:
            self._session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no narrower class.
            name = "The export" if isinstance(source, bytes) else f"'{os.fspath(source)}'"
            raise ValueError(f"{name} is cut off or is not an ONNX model. Export it again. ({error})") from None
        self.input_shapes = {node.name: tuple(node.shape[1:]) for node in self._session.get_inputs()}
        self.output_names = [node.name for node in self._session.get_outputs()]

    def run(
        self, observations: Sequence[np.ndarray], allowed: np.ndarray, memory: np.ndarray | None = None
    ) -> dict[str, np.ndarray]:
        """Every output by name. Each argument has one row for each agent, and no ``memory`` means fresh episodes."""
        if memory is None:
            memory = np.zeros((len(allowed), *self.input_shapes.get("recurrent_in", ())))
        given = {observation_name(index): rows for index, rows in enumerate(observations)}
        images = (rows for rows in observations if rows.ndim == 4)  # Named so before ML-Agents 2.0.
        given |= {f"visual_observation_{index}": rows for index, rows in enumerate(images)}
        given |= {"action_masks": allowed, "recurrent_in": memory}
        feed = {name: given[name].astype(np.float32) for name in self.input_shapes}
        return dict(zip(self.output_names, self._session.run(None, feed), strict=True))
