"""A dense block's kernels as one step of PyTorch's autograd, for training on a CPU."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor

from traitfuse.core.arrays import Floats
from traitfuse.training.network import kernels, norms
from traitfuse.training.network.running import array_of, on_cores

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
        self.gain, bias, *running = map(array_of, (stage.gain, stage.bias, *stage.running))
        affine = norms.affine(source.sums, pixels, self.gain, bias, *running)
        taps = np.empty(0, np.float32) if stage.taps is None else array_of(stage.taps).ravel()
        taps, weights = norms.packed(taps, array_of(stage.weights).ravel(), len(bias))
        self.given = source.values, affine, taps, weights, target.values, at, side
        (sums,) = on_cores(kernels.stage_forward, self.images, *self.given)
        target.sums[:, at : at + len(stage.weights)] = sums[:, : len(stage.weights)]

    def backward(self) -> list[Tensor]:
        """The gradients of the stage's parameters."""
        source, target, (outputs, channels) = self.source, self.target, self.stage.weights.shape[:2]
        if not (add := source.gradient.size > 0):
            source.gradient = source.array()
        given = *self.given, target.gradient, target.owed, source.gradient, add
        affine, taps, weights = on_cores(kernels.stage_backward, self.images, *given)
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
        shared.sums[:, :channels] = array_of(torch.stack(sums).sum(1))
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


def _maps(values: Floats, images: int) -> Tensor:
    side = math.isqrt(len(values) // images)
    return torch.from_numpy(values).view(images, side, side, -1).permute(0, 3, 1, 2)
