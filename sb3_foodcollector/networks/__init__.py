"""Plain torch modules. All of them export to ONNX at opset 9."""
