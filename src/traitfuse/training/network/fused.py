"""The kernels as steps of PyTorch's autograd, for training on a CPU."""

import math
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from traitfuse.core.arrays import Floats
from traitfuse.core.compute import cores
from traitfuse.training.network import kernels, norms

SHARES = 8  # of a batch, at most; more keep more cores busy, and each has its own sums to add up


Spare: TypeAlias = defaultdict[tuple[int, int], list[Floats]]
"""Arrays of each shape to use again, as fresh memory costs a tenth of the time."""


class Stage(NamedTuple):
    gain: Tensor
    bias: Tensor
    taps: Tensor | None
    weights: Tensor
    running: Sequence[Tensor | None]
    """Batch normalisation's running mean and variance."""
    pool: bool


class _Map:
    """Channels that stages write and read, with their statistics over the batch."""

    def __init__(self, pixels: int, channels: int, spare: Spare) -> None:
        self.shape, self.channels, self.spare = (pixels, norms.padded(channels)), channels, spare
        self.values, self.gradient = self.array(), np.empty((0, 0), np.float32)
        self.sums, self.owed = np.zeros((2, 2, self.shape[1]), np.float32)
        """Of the values and their squares, and as in `stage_backward`."""

    def array(self) -> Floats:
        spare = self.spare[self.shape]  # PyTorch's memory starts on a cache line
        return spare.pop() if spare else torch.zeros(self.shape, dtype=torch.float32).numpy()

    def release(self) -> None:
        self.spare[self.shape] += self.values, self.gradient


class _Run:
    """One stage on one batch."""

    def __init__(self, stage: Stage, source: _Map, target: _Map, at: int, side: int) -> None:
        self.stage, self.source, self.target = stage, source, target
        self.images, (pixels, _) = source.shape[0] // side**2, source.shape
        self.gain, bias, *running = map(_array, (stage.gain, stage.bias, *stage.running))
        affine = norms.affine(source.sums, pixels, self.gain, bias, *running)
        taps = np.empty(0, np.float32) if stage.taps is None else _array(stage.taps).ravel()
        taps, weights = norms.packed(taps, _array(stage.weights).ravel(), len(bias))
        self.given = source.values, affine, taps, weights, target.values, at, side
        (sums,) = _shared(kernels.stage_forward, self.images, *self.given)
        target.sums[:, at : at + len(stage.weights)] = sums[:, : len(stage.weights)]

    def backward(self) -> list[Tensor]:
        """The gradients of the stage's parameters."""
        source, target, (outputs, channels) = self.source, self.target, self.stage.weights.shape[:2]
        if not (add := source.gradient.size > 0):
            source.gradient = source.array()
        given = *self.given, target.gradient, target.owed, source.gradient, add
        affine, taps, weights = _shared(kernels.stage_backward, self.images, *given)
        gradients = [*norms.gradients(source.sums, source.shape[0], self.gain, affine, source.owed)]
        if len(taps):
            gradients.append(taps[:, :channels].T.copy().reshape(channels, 1, 3, 3))
        gradients.append(weights[:channels, :outputs].T.copy().reshape(outputs, channels, 1, 1))
        return [torch.from_numpy(each) for each in gradients]


class _Block(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, stages: Sequence[Stage], spare: Spare, *_: Tensor) -> Tensor:
        images, channels, side = x.shape[:3]
        pixels, grown = images * side * side, sum(len(stage.weights) for stage in stages[1::2])
        result = shared = _Map(pixels, channels + grown, spare)
        given = _maps(shared.values[:, :channels], images).copy_(x).permute(0, 2, 3, 1)
        sums = given.sum((0, 1)), given.square().sum((0, 1))
        shared.sums[:, :channels] = _array(torch.stack(sums).sum(1))
        ctx.runs, ctx.shape = [], x.shape
        for narrow, grow in zip(stages[::2], stages[1::2], strict=False):
            middle = _Map(pixels, len(narrow.weights), spare)
            ctx.runs.append(_Run(narrow, shared, middle, 0, side))
            ctx.runs.append(_Run(grow, middle, shared, channels, side))
            channels += len(grow.weights)
        if len(stages) % 2:
            result = _Map(pixels // (4 if stages[-1].pool else 1), len(stages[-1].weights), spare)
            ctx.runs.append(_Run(stages[-1], shared, result, 0, side))
        return _maps(result.values[:, : result.channels], images).clone()

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        (images, channels), gradients = ctx.shape[:2], list[Tensor]()
        shared, result = ctx.runs[0].source, ctx.runs[-1].target
        result.gradient = result.array()
        _maps(result.gradient[:, : result.channels], images).copy_(dy)
        while ctx.runs:
            run = ctx.runs.pop()
            gradients[:0] = run.backward()
            if run.target is not shared:
                run.target.release()
        slope, offset = torch.from_numpy(shared.owed[:, :channels, None, None])
        x, dx = (_maps(each[:, :channels], images) for each in (shared.values, shared.gradient))
        dx = torch.addcmul(dx, x, slope).add_(offset)
        shared.release()
        return dx, None, None, *gradients


def block(x: Tensor, stages: Sequence[Stage], spare: Spare) -> Tensor:
    """Each two stages are a dense layer that adds 16 channels. An odd last one reads them all."""
    parameters = [each for stage in stages for each in stage[:4] if each is not None]
    return torch.as_tensor(_Block.apply(x, stages, spare, *parameters))  # type: ignore[no-untyped-call]


class _Windows(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weights: Tensor, *given: Any) -> Tensor:
        ctx.given, ctx.shape = given, weights.shape
        y = np.empty((len(weights), len(given[1]), weights.shape[2]), np.float32)
        _shared(kernels.windows_forward, len(y), *given, _array(weights), y)
        return torch.from_numpy(y)

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        gradient = np.zeros(ctx.shape, np.float32)
        _shared(kernels.windows_backward, len(dy), *ctx.given, _array(dy.contiguous()), gradient)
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
    y = _Windows.apply(own, _array(framed.flatten(1)), corners, window)  # type: ignore[no-untyped-call]
    return torch.as_tensor(y).view(images, side // 2, side // 2, filters).permute(0, 3, 1, 2)


def _shared(kernel: Callable[..., Any], images: int, *given: Any) -> list[Floats]:
    """Run a kernel on this process's share of the cores, and add up what it gives."""
    count = min(max(cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1)), 1), SHARES)
    ends = [images * k // count for k in range(count + 1)]
    others = [_pool().submit(kernel, *given, *ends[k : k + 2]) for k in range(1, count)]
    results = [kernel(*given, *ends[:2]), *(each.result() for each in others)]
    return [sum(each[1:], each[0]) for each in zip(*results, strict=True)]


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(SHARES)


def _array(tensor: Any) -> Floats:
    return cast(Floats, tensor.numpy(force=True))


def _maps(values: Floats, images: int) -> Tensor:
    side = math.isqrt(len(values) // images)
    return torch.from_numpy(values).view(images, side, side, -1).permute(0, 3, 1, 2)
