"""The network's first convolution as kernels, for training on a CPU."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from traitfuse.core.arrays import Array, Floats
from traitfuse.core.compute import kernel
from traitfuse.training.network.products import product
from traitfuse.training.network.running import array_of, on_cores

RUN = 128  # windows in one product; more fall out of the first-level cache


@kernel
def _forward(
    x: Floats, corners: Array, window: Array, weights: Floats, y: Floats, first: int, last: int
) -> tuple[()]:
    """A convolution in which each image has its own weights."""
    for image in range(first, last):
        product(x[image], corners, window, weights[image], y[image].reshape(-1), y.shape[2], False)
    return ()


@kernel
def _backward(
    x: Floats, corners: Array, window: Array, dy: Floats, d_weights: Floats, first: int, last: int
) -> tuple[()]:
    for image in range(first, last):
        out = d_weights[image].reshape(-1)
        for k in range(0, len(corners), RUN):
            some = corners[k : k + RUN]
            product(x[image], window, some, dy[image, k:], out, dy.shape[2], True)
    return ()


class _Windows(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weights: Tensor, *given: Any) -> Tensor:
        ctx.given, ctx.shape = given, weights.shape
        y = np.empty((len(weights), len(given[1]), weights.shape[2]), np.float32)
        on_cores(_forward, len(y), *given, array_of(weights), y)
        return torch.from_numpy(y)

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        gradient = np.zeros(ctx.shape, np.float32)
        on_cores(_backward, len(dy), *ctx.given, array_of(dy.contiguous()), gradient)
        return torch.from_numpy(gradient), None, None, None


def first_convolution(x: Tensor, gains: Tensor, weights: Tensor) -> Tensor:
    """7×7 with stride 2, of x × gains, for a multiple of 8 filters.

    The gains go into each image's weights, so that nothing needs the gradient of the image.
    Two pixels are made at once, from a window of 7×9, which fills a vector with 8 filters.
    """
    (images, channels, side, _), filters = x.shape, len(weights)
    framed = functional.pad(x.permute(0, 2, 3, 1), (0, 0, 3, 3, 3, 3)).contiguous()
    index = np.arange(framed[0].numel(), dtype=np.uint64).reshape(framed.shape[1:])
    corners, window = index[:side:2, :side:4, 0].ravel(), index[:7, :9].ravel()
    pair = torch.cat([functional.pad(weights, sides) for sides in ((0, 2), (2, 0))])
    own = (pair.permute(2, 3, 1, 0) * gains.view(images, 1, 1, channels, 1)).flatten(1, 3)
    spare = -len(window) % 4
    own, window = functional.pad(own, (0, 0, 0, spare)).contiguous(), np.pad(window, (0, spare))
    y = _Windows.apply(own, array_of(framed.flatten(1)), corners, window)  # type: ignore[no-untyped-call]
    return torch.as_tensor(y).view(images, side // 2, side // 2, filters).permute(0, 3, 1, 2)
