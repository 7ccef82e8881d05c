"""Trained models as ONNX files that a Unity player loads."""

from sb3_foodcollector.export.onnx_file import export_onnx

__all__ = ["export_onnx"]
