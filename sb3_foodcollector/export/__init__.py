"""Trained models as ONNX files that a Unity player loads. Needs the ``unity`` extra."""

import sb3_foodcollector.envs.unity  # noqa: F401  It says how to install the extra.
from sb3_foodcollector.export.onnx_file import export_onnx

__all__ = ["export_onnx"]
