"""Traces, checks and writes the file."""

import io
import os
import tempfile
import warnings
from pathlib import Path
from typing import Literal

import numpy as np
import onnx
import onnxruntime
import torch as th
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecNormalize

from sb3_foodcollector.common.frame_stack import find_frame_stack
from sb3_foodcollector.common.normalization import find_normalizer
from sb3_foodcollector.common.saving import atomic_write, find_model_file
from sb3_foodcollector.envs.unity.onnx_model import OnnxModel
from sb3_foodcollector.export.actors import actor_for
from sb3_foodcollector.export.graph import UnityGraph
from sb3_foodcollector.export.inputs import sensor_inputs
from sb3_foodcollector.export.operators import OPERATORS, OPSET
from sb3_foodcollector.export.verification import TOLERANCE, largest_difference
from sb3_foodcollector.loading import load_model


def export_onnx(
    model: BaseAlgorithm | str | os.PathLike[str],
    path: str | os.PathLike[str],
    vec_normalize: VecNormalize | str | os.PathLike[str] | Literal[False] | None = None,
) -> float:
    """Write ``model`` as a file for the Model field of Unity's Behavior Parameters.

    Nothing is written unless the file acts as the model does, to within 1e-4. Returns the largest difference found.

    :param model: A model, its ``.zip``, or ``"pretrained"``.
    :param path: Ends in ``.onnx``.
    :param vec_normalize: The observation statistics that it was trained with, or their file, which is a pickle. By
        default those of its env or of its zoo run. False leaves them out.
    """
    path = Path(path)
    if path.suffix != ".onnx" or path.is_dir():
        raise ValueError(f"'{path}' is not a name that Unity imports. Give a file name that ends in .onnx.")
    model_file = None
    if not isinstance(model, BaseAlgorithm):
        model_file = find_model_file(os.fspath(model))
        model = load_model(model_file, device="cpu")
    normalizer = find_normalizer(model, model_file, vec_normalize)
    sensors = sensor_inputs(model.observation_space, normalizer, find_frame_stack(model, model_file))
    graph = UnityGraph(actor_for(model.policy), sensors)

    was_training = model.policy.training
    try:
        with th.random.fork_rng(devices=[]):
            proto = _for_unity(_folded(_trace(graph, model.device)), graph)
        if unknown := sorted({node.op_type for node in proto.graph.node} - OPERATORS):
            raise ValueError(f"The policy needs operators that Unity lacks: {', '.join(unknown)}. Use other layers.")
        content = proto.SerializeToString()
        difference = largest_difference(OnnxModel(content), model, graph, normalizer)
    finally:
        model.policy.set_training_mode(was_training)
    if not difference <= TOLERANCE:
        raise ValueError(
            f"The exported model's actions differ from the model's by {difference:.3g}, so nothing was written. "
            "Its weights may not be finite, or a custom layer may branch on its input."
        )
    with atomic_write(path) as file:
        file.write(content)
    return difference


def _trace(graph: UnityGraph, device: th.device) -> bytes:
    examples = tuple(th.ones(2, *shape, device=device) for shape in graph.input_shapes.values())
    stream = io.BytesIO()
    with warnings.catch_warnings(), th.no_grad():
        # They are about the older exporter, the only one for this opset, and about traces, which are verified here.
        warnings.simplefilter("ignore")
        try:
            th.onnx.export(
                graph.eval(),
                examples,
                stream,  # type: ignore[arg-type]
                input_names=list(graph.input_shapes),
                output_names=list(graph.output_shapes),
                dynamic_axes={name: {0: "batch"} for name in graph.input_shapes | graph.output_shapes},
                opset_version=OPSET,
                dynamo=False,
            )
        except th.onnx.OnnxExporterError as error:
            raise ValueError(
                f"The policy has a layer that ONNX opset {OPSET} cannot express. Use other layers. "
                f"torch says: {str(error).splitlines()[0]}"
            ) from error
    return stream.getvalue()


def _folded(content: bytes) -> onnx.ModelProto:
    """With constants computed, and with one encoder for the sampled and the deterministic outputs."""
    with tempfile.TemporaryDirectory() as folder:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(Path(folder, "folded.onnx"))
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        return onnx.load(options.optimized_model_filepath)


def _for_unity(proto: onnx.ModelProto, graph: UnityGraph) -> onnx.ModelProto:
    """Declare every shape in full, and add the constants that the loader reads."""
    del proto.opset_import[:], proto.graph.value_info[:], proto.graph.input[:]
    proto.opset_import.append(onnx.helper.make_opsetid("", OPSET))
    for name, shape in graph.input_shapes.items():  # Even a sensor that the policy ignores.
        proto.graph.input.append(onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", *shape]))
    for output in proto.graph.output:
        kind, shape = output.type.tensor_type.elem_type, graph.output_shapes[output.name]
        output.CopyFrom(onnx.helper.make_tensor_value_info(output.name, kind, ["batch", *shape]))
    for name, value in graph.constants.items():
        array = np.array(value, np.float32)
        proto.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
        proto.graph.output.append(onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, array.shape))
    onnx.checker.check_model(proto, full_check=True)
    return proto
