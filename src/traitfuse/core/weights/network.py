"""Assemble layers into an ONNX graph, and run it with ONNX Runtime."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from traitfuse.core.arrays import Array, Floats
from traitfuse.core.extras import require
from traitfuse.core.weights.dlib import MEAN_COLOUR, Layer

INPUT = "image"
OPSET, IR_VERSION = 13, 8  # old enough for every ONNX Runtime that the extra allows
ERRORS_ONLY = 3


class Network:
    """Safe between threads. Each run stays on its caller's thread, without the GIL."""

    def __init__(self, model: bytes) -> None:
        onnxruntime = _runtime()
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = ERRORS_ONLY
        options.enable_cpu_mem_arena = False  # it would keep the memory of the largest picture
        options.enable_mem_pattern = False  # it would keep a plan for each size of picture
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        ends = *self._session.get_inputs(), *self._session.get_outputs()
        self.shapes = tuple(end.shape for end in ends)
        """Of the input and the output."""

    def run(self, batch: Floats) -> Floats:
        return np.asarray(self._session.run(None, {INPUT: batch})[0])

    def __call__(self, image: Array) -> Floats:
        """From a grey or RGB image of 0 to 255, to (channels, rows, columns)."""
        planes = np.atleast_3d(image).transpose(2, 0, 1)
        centred = np.subtract(planes, MEAN_COLOUR[:, None, None], dtype=np.float32, order="C")
        centred /= 256
        return np.asarray(self.run(centred[None])[0])


class Graph:
    """Each step takes the names of its inputs, and returns that of its output."""

    def __init__(self) -> None:
        require("face", "a face")  # before any download
        import onnx

        self._onnx = onnx
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def step(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"step{len(self._nodes)}"
        self._nodes.append(self._onnx.helper.make_node(operator, names, [output], **attributes))
        return output

    def convolve(self, source: str, layer: Layer) -> str:
        strides, pads = [layer.stride] * 2, [layer.padding] * 4
        return self.step("Conv", source, layer.filters, layer.biases, strides=strides, pads=pads)

    def network(self, output: str) -> Network:
        return Network(self.model(output, [1, 3, "rows", "columns"], None))

    def model(self, output: str, takes: Sequence[int | str], gives: Sequence[int] | None) -> bytes:
        """An ONNX file, with the shapes of its input and output."""
        helper, real = self._onnx.helper, self._onnx.TensorProto.FLOAT
        image = helper.make_tensor_value_info(INPUT, real, takes)
        result = helper.make_tensor_value_info(output, real, gives)
        graph = helper.make_graph(self._nodes, "network", [image], [result], self._constants)
        opsets = [helper.make_opsetid("", OPSET)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
        return bytes(model.SerializeToString())

    def _constant(self, values: Array) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(self._onnx.numpy_helper.from_array(values, name))
        return name


def _runtime() -> Any:
    # ONNX Runtime reports its use to its makers, unless this is set before it loads.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime  # type: ignore[import-untyped]

    return onnxruntime
