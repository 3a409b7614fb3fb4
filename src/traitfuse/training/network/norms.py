"""What a stage's kernels need from its parameters, and batch normalisation's gradients."""

import numpy as np

from traitfuse.core.arrays import Floats
from traitfuse.core.compute import inlined, kernel
from traitfuse.matchers.vectors import WIDTH

EPSILON, MOMENTUM = 1e-5, 0.1  # PyTorch's


@inlined
def padded(channels: int) -> int:
    return channels + -channels % WIDTH


@kernel
def packed(taps: Floats, weights: Floats, channels: int) -> tuple[Floats, Floats]:
    """From PyTorch's flat layout to (9 or 0, inputs) and (inputs, outputs), in whole vectors."""
    count, outputs = len(taps) // channels, len(weights) // channels
    own = np.zeros((count, padded(channels)), np.float32)
    matrix = np.zeros((padded(channels), padded(outputs)), np.float32)
    for c in range(channels):
        for k in range(count):
            own[k, c] = taps[c * count + k]
        for k in range(outputs):
            matrix[c, k] = weights[k * channels + c]
    return own, matrix


@kernel
def affine(
    sums: Floats, pixels: int, gain: Floats, bias: Floats, means: Floats, variances: Floats
) -> Floats:
    """Each channel's scale and shift on this batch. It updates the running statistics too."""
    result = np.zeros((2, padded(len(gain))), np.float32)
    for c in range(len(gain)):
        mean, variance = _moments(sums, c, pixels)
        result[0, c] = gain[c] / np.sqrt(variance + EPSILON)
        result[1, c] = bias[c] - result[0, c] * mean
        means[c] += MOMENTUM * (mean - means[c])
        variances[c] += MOMENTUM * (variance * pixels / (pixels - 1) - variances[c])
    return result


@kernel
def gradients(
    sums: Floats, pixels: int, gain: Floats, d_affine: Floats, owed: Floats
) -> tuple[Floats, Floats]:
    """Those of the gain and the bias. That of the input by way of its statistics goes to `owed`."""
    d_gain, d_bias = np.empty_like(gain), d_affine[1, : len(gain)].copy()
    for c in range(len(gain)):
        mean, variance = _moments(sums, c, pixels)
        sharpness = 1 / np.sqrt(variance + EPSILON)
        d_gain[c] = (d_affine[0, c] - mean * d_bias[c]) * sharpness
        share = gain[c] * sharpness / pixels
        owed[0, c] -= share * d_gain[c] * sharpness
        owed[1, c] += share * (d_gain[c] * sharpness * mean - d_bias[c])
    return d_gain, d_bias


@inlined
def _moments(sums: Floats, c: int, pixels: int) -> tuple[float, float]:
    mean = np.float64(sums[0, c]) / pixels
    return mean, max(np.float64(sums[1, c]) / pixels - mean * mean, 0.0)
