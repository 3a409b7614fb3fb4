"""The network's convolutions, forward and backward, one image at a time.

A stage is batch normalisation, ReLU, a depthwise 3×3 filter if it has taps, and a 1×1 convolution.
With taps and a smaller output than input, it also pools 2×2: before the 1×1, which is the same as
after it at a quarter of the work. Fused, it reads its input once and writes its output once.

Maps are (pixels, channels), with the pixels of all images end to end, and each call takes the
images from `first` to `last`.
"""

import numpy as np

from traitfuse.core.arrays import Floats
from traitfuse.core.compute import inlined, kernel
from traitfuse.matchers.vectors import WIDTH, aligned, below, larger, load, splat, store
from traitfuse.training.network.products import add_tap_gradients, filtered, places, product

BAND = 64  # pixels at a time, in an even number of rows; more fall out of the first-level cache


@kernel
def stage_forward(
    x: Floats,
    affine: Floats,
    taps: Floats,
    weights: Floats,
    y: Floats,
    at: int,
    side: int,
    first: int,
    last: int,
) -> tuple[Floats]:
    """Write the channels of `y` from `at` on. Gives their sums, and those of their squares."""
    (width, outputs), stride, shrink = weights.shape, y.shape[1], len(x) // len(y)
    framed, active = _frame_for(taps, side), _band(side, width)
    sums, made = np.zeros((2, outputs), np.float32), len(active) // shrink
    rows, columns = places(made, width), places(width, 1)
    for start in range(first * side * side, last * side * side, len(active)):
        _inputs(x, start, affine, taps, side, shrink, framed, active)
        out = y.reshape(-1)[start // shrink * stride + at :]
        product(active.reshape(-1), rows, columns, weights, out, stride, False)
        for c in range(0, outputs, WIDTH):
            total = squares = splat(0.0)
            for pixel in range(made):
                value = load(out, pixel * stride + c)
                total += value
                squares += value * value
            _add(sums, c, total, squares)
    return (sums,)


@kernel
def stage_backward(
    x: Floats,
    affine: Floats,
    taps: Floats,
    weights: Floats,
    y: Floats,
    at: int,
    side: int,
    dy: Floats,
    owed: Floats,
    dx: Floats,
    add: bool,
    first: int,
    last: int,
) -> tuple[Floats, Floats, Floats]:
    """Gives the gradients of `affine`, `taps` and `weights`, and writes or adds that of `x`.

    The gradient of `y` is dy + owed[0] × y + owed[1]. What is owed comes by way of the batch's
    statistics, so it is known only after the whole batch, and is cheapest added here.
    """
    (width, outputs), area, shrink = weights.shape, side * side, len(x) // len(y)
    framed, back, active = _frame_for(taps, side), _frame_for(taps, side), _band(side, width)
    own, flat = _scratch(len(active) // shrink, outputs), active.reshape(-1)
    d_affine, d_taps, d_weights = np.zeros_like(affine), np.zeros_like(taps), np.zeros_like(weights)
    turned, transposed = taps[::-1].copy(), weights.T.copy()
    channels, pixels = places(width, 1), places(len(own), width)
    rows, columns = places(len(own), outputs), places(outputs, 1)
    for image in range(first * area, last * area, area):
        for start in range(image, image + area, len(active)):
            _inputs(x, start, affine, taps, side, shrink, framed, active)
            _settle(y[start // shrink :], dy[start // shrink :], at, owed, own)
            product(flat, channels, pixels, own, d_weights.reshape(-1), outputs, True)
            product(own.reshape(-1), rows, columns, transposed, flat, width, False)
            if len(taps):
                _unpool(active, side, shrink, back[_row(start, side) :])
            else:
                _unactivate(x[start:], affine, active, dx[start:], add, d_affine)
        for start in range(image, image + area if len(taps) else 0, len(active)):
            top = _row(start, side)
            add_tap_gradients(framed[top:], back[top:], side, len(active) // side, d_taps)
            filtered(back[top:], turned, side, active)
            _unactivate(x[start:], affine, active, dx[start:], add, d_affine)
    return d_affine, d_taps, d_weights


@inlined
def _scratch(pixels: int, width: int) -> Floats:
    zeros = aligned(pixels * width, np.float32)
    zeros[:] = 0
    return zeros.reshape(pixels, width)  # type: ignore[no-any-return]


@inlined
def _add(sums: Floats, c: int, upper: Floats, lower: Floats) -> None:
    store(sums, c, load(sums, c) + upper)
    store(sums, sums.shape[1] + c, load(sums, sums.shape[1] + c) + lower)


@inlined
def _band(side: int, width: int) -> Floats:
    return _scratch(min(side * side, BAND), width)


@inlined
def _frame_for(taps: Floats, side: int) -> Floats:
    return _scratch((side + 2) ** 2 if len(taps) else 0, taps.shape[1])


@inlined
def _row(pixel: int, side: int) -> int:
    """Where the framed row above a pixel's row starts."""
    return pixel // side % side * (side + 2)


@kernel
def _inputs(
    x: Floats,
    start: int,
    affine: Floats,
    taps: Floats,
    side: int,
    shrink: int,
    framed: Floats,
    out: Floats,
) -> None:
    """All of a stage but its 1×1 convolution, for the band from the pixel `start` on.

    An image's bands come in order, so the frame is filled only as far as this one needs.
    """
    if not len(taps):
        _activate(x[start:], affine, out)
        return
    width, top, rows = out.shape[1], start // side % side, len(out) // side
    for row in range(top + 1 if top else 0, min(top + rows + 1, side)):
        inside = (row + 1) * (side + 2) + 1
        _activate(x[start + (row - top) * side :], affine, framed[inside : inside + side])
    filtered(framed[_row(start, side) :], taps, side, out)
    for row in range(rows // 2 if shrink > 1 else 0):
        for k in range(side // 2):
            upper, lower = 2 * (row * side + k) * width, (2 * (row * side + k) + side) * width
            for c in range(0, width, WIDTH):
                total = load(out, upper + c) + load(out, upper + width + c)
                total += load(out, lower + c) + load(out, lower + width + c)
                store(out, (row * side // 2 + k) * width + c, total * 0.25)


@inlined
def _activate(x: Floats, affine: Floats, out: Floats) -> None:
    (count, width), stride = out.shape, x.shape[1]
    for start in range(0, count, 4):
        for c in range(0, width, WIDTH):
            scale, shift = load(affine, c), load(affine, width + c)
            for k in range(4):
                value = load(x, (start + k) * stride + c) * scale + shift
                store(out, (start + k) * width + c, larger(value, 0.0))


@kernel
def _unpool(gradient: Floats, side: int, shrink: int, framed: Floats) -> None:
    """Back through the pooling, if there is one, and into a frame."""
    width, step, share = gradient.shape[1], int(shrink > 1), splat(1 / shrink)
    for row in range(len(gradient) // side):
        for c in range(0, width, WIDTH):
            for k in range(side):
                own = load(gradient, ((row >> step) * (side >> step) + (k >> step)) * width + c)
                store(framed, ((row + 1) * (side + 2) + k + 1) * width + c, own * share)


@kernel
def _settle(y: Floats, dy: Floats, at: int, owed: Floats, out: Floats) -> None:
    (count, width), stride = out.shape, y.shape[1]
    for start in range(0, count, 4):
        for c in range(0, width, WIDTH):
            slope, offset = load(owed, at + c), load(owed, stride + at + c)
            for k in range(4):
                place = (start + k) * stride + at + c
                debt = load(y, place) * slope + offset
                store(out, (start + k) * width + c, load(dy, place) + debt)


@kernel
def _unactivate(
    x: Floats, affine: Floats, gradient: Floats, dx: Floats, add: bool, d_affine: Floats
) -> None:
    """Back through the ReLU, the scale and the shift."""
    (area, width), stride = gradient.shape, x.shape[1]
    for start in range(0, area, 4):
        for c in range(0, width, WIDTH):
            scale, shift = load(affine, c), load(affine, width + c)
            d_scale = d_shift = splat(0.0)
            for k in range(4):
                place = (start + k) * stride + c
                value = load(x, place)
                own = load(gradient, (start + k) * width + c)
                own *= below(0.0, value * scale + shift)
                d_scale += own * value
                d_shift += own
                store(dx, place, own * scale + load(dx, place) if add else own * scale)
            _add(d_affine, c, d_scale, d_shift)
