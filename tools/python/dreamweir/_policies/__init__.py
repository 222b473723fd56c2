"""Reads an export, and runs the ONNX graphs in it."""
