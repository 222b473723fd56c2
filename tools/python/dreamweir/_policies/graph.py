"""Runs one of an export's graphs, which common/onnx/policy_model.h describes."""

from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from dreamweir._arrays import Arrays
from dreamweir._policies.exports import Export
from dreamweir._protocol import v1

STATE = "state/"
# By their numbers in ONNX.
_DTYPES = {
    1: "float32",
    2: "uint8",
    6: "int32",
    7: "int64",
    9: "bool",
    10: "float16",
    11: "float64",
}


class PolicyGraph:
    def __init__(self, export: Export, name: str) -> None:
        # It takes a while to load, and an environment's process has no use for it.
        import onnxruntime

        try:
            model = v1.OnnxModel.FromString(export.weights[name].tobytes())
            # The fields that could name a file or another library are not in the schema.
            model.DiscardUnknownFields()
            for weight in model.graph.initializers:
                if not weight.HasField("data"):
                    weight.data = export.weights[weight.name].tobytes()
            self._inputs = {port.name: _type_of(port) for port in model.graph.inputs}
        except (DecodeError, KeyError) as error:
            raise ValueError(
                f"{export.path} is damaged: its {name} cannot be read: {error}"
            ) from None
        self._outputs = [port.name for port in model.graph.outputs]
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Other threads would not survive a fork.
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )

    def initial_state(self) -> Arrays:
        return {
            name.removeprefix(STATE): np.zeros(shape, dtype)
            for name, (shape, dtype) in self._inputs.items()
            if name.startswith(STATE)
        }

    def run(self, given: Arrays, count: int, random: np.random.Generator) -> Arrays:
        """Takes a batch of each input but the noise. Those that the graph lacks are ignored."""
        feed = {
            name: random.standard_normal((count, *shape), np.float32)
            if name == "noise"
            else np.asarray(given[name], dtype)
            for name, (shape, dtype) in self._inputs.items()
        }
        return dict(zip(self._outputs, self._session.run(None, feed), strict=True))


def _type_of(port: Any) -> tuple[list[int], str]:
    tensor = port.type.tensor
    return [axis.length for axis in tensor.shape.axes[1:]], _DTYPES[tensor.data_type]
