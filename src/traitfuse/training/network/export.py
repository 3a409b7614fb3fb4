"""Write a trained network as ONNX, in the form that ONNX Runtime runs fastest.

Channels are padded with zeros to whole vectors, so that its blocked layout holds from end to end.
A bottleneck takes in the normalisation after it, and a transition pools before it mixes.
"""

import numpy as np
from torch import nn

from traitfuse.core.arrays import Array, Floats
from traitfuse.core.weights.network import INPUT, Graph
from traitfuse.matchers.hand_network.planes import SIDE
from traitfuse.training.network.densenet import Stage
from traitfuse.training.network.embedder import FLAT, Embedder
from traitfuse.training.network.norms import padded
from traitfuse.training.network.running import array_of


def exported(network: Embedder) -> dict[str, Array]:
    """The matcher's state: a graph from one image's planes to a map of unit vectors."""
    graph, body, x = Graph(), network.body, INPUT
    if network.pooled:
        ones = np.ones(body.first.in_channels, np.float32)
        x = graph.step("InstanceNormalization", x, ones, 0 * ones, epsilon=FLAT)
    if body.attention:
        mix = array_of(body.attention.mix.weight)
        means = graph.step("Reshape", graph.step("GlobalAveragePool", INPUT), np.array([1, 1, -1]))
        gains = graph.step("Sigmoid", graph.step("Conv", means, mix, pads=[mix.size // 2] * 2))
        x = graph.step("Mul", x, graph.step("Reshape", gains, np.array([1, -1, 1, 1])))
    x = graph.step("Relu", _convolved(graph, x, body.first, None, body.norm))
    x = graph.step("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    used = _used(body.first)
    for block in body.blocks:
        for narrow, grow in zip(block.stages[::2], block.stages[1::2], strict=False):
            y = _activated(graph, x, narrow.norm, used)
            y = _convolved(graph, y, narrow.mix, used, grow.norm)
            y = _mixed(graph, graph.step("Relu", y), grow, _used(narrow.mix))
            x, used = graph.step("Concat", x, y, axis=1), np.r_[used, _used(grow.mix)]
        if len(block.stages) % 2:
            end = block.stages[-1]
            x, used = _mixed(graph, _activated(graph, x, end.norm, used), end, used), _used(end.mix)
    if network.pooled:
        x = graph.step("GlobalAveragePool", _activated(graph, x, network.norm, used))
    else:
        x = _normalised(graph, x, network.norm, used)
    x = graph.step("Gather", x, np.flatnonzero(used), axis=1)
    x = graph.step("LpNormalization", graph.step("Transpose", x, perm=[0, 2, 3, 1]), axis=3)
    side = 1 if network.pooled else SIDE >> len(body.blocks) + 1
    shape = [side, side, network.width]
    model = graph.model(x, [1, body.first.in_channels, SIDE, SIDE], [1, *shape])
    return {"onnx": np.frombuffer(model, np.uint8), "shape": np.array(shape)}


def _mixed(graph: Graph, x: str, stage: Stage, used: Array) -> str:
    """A stage, after its activation."""
    if stage.depthwise:
        taps = _spread(array_of(stage.depthwise.weight), used)
        x = graph.step("Conv", x, taps, pads=[1] * 4, group=len(used))
    if stage.pool:
        x = graph.step("AveragePool", x, kernel_shape=[2, 2], strides=[2, 2])
    return _convolved(graph, x, stage.mix, used)


def _convolved(
    graph: Graph, x: str, layer: nn.Conv2d, used: Array | None, norm: nn.BatchNorm2d | None = None
) -> str:
    weights = array_of(layer.weight)
    scale, shift = _affine(norm) if norm else (np.float32(1), np.zeros(len(weights), np.float32))
    weights = _spread(weights * np.reshape(scale, (-1, 1, 1, 1)), _used(layer))
    if used is not None:
        weights = _spread(weights.swapaxes(0, 1), used).swapaxes(0, 1)
    attributes = {"strides": layer.stride, "pads": layer.padding * 2}
    return graph.step("Conv", x, weights, _spread(shift, _used(layer)), **attributes)


def _normalised(graph: Graph, x: str, norm: nn.BatchNorm2d, used: Array) -> str:
    scale, shift = (_spread(each, used) for each in _affine(norm))
    return graph.step("Conv", x, scale.reshape(-1, 1, 1, 1), shift, group=len(used))


def _activated(graph: Graph, x: str, norm: nn.BatchNorm2d, used: Array) -> str:
    return graph.step("Relu", _normalised(graph, x, norm, used))


def _affine(norm: nn.BatchNorm2d) -> tuple[Floats, Floats]:
    gain, bias = (array_of(norm.weight), array_of(norm.bias)) if norm.affine else (1, 0)
    scale = gain / np.sqrt(array_of(norm.running_var) + np.float32(norm.eps))
    return scale, bias - scale * array_of(norm.running_mean)


def _used(layer: nn.Conv2d) -> Array:
    """Which channels of its padded output are real."""
    return np.arange(padded(layer.out_channels)) < layer.out_channels


def _spread(values: Floats, used: Array) -> Floats:
    spread = np.zeros((len(used), *values.shape[1:]), np.float32)
    spread[used] = values
    return spread
