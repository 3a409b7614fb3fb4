"""Matrix products and 3×3 filters for the kernels, on data that is small enough to stay in cache.

Arrays are float32 and indexed flat, with channels last. Widths are multiples of 16.
"""

import numpy as np

from traitfuse.core.arrays import Array, Floats
from traitfuse.core.compute import inlined, kernel
from traitfuse.matchers.vectors import WIDTH, load, splat, store


@inlined
def places(count: int, step: int) -> Array:
    """Unsigned, which spares each use a test for a negative index."""
    return (np.arange(count) * step).astype(np.uint64)


@kernel
def product(
    a: Floats, rows: Array, columns: Array, b: Floats, out: Floats, stride: int, add: bool
) -> None:
    """out[m × stride + n] = Σₖ a[rows[m] + columns[k]] × b[k, n], for rows in fours.

    The two tables make `a` a matrix, its transpose, or the windows of an image.
    """
    width = b.shape[1]
    for m in range(0, len(rows), 4):
        a0, a1, a2, a3 = rows[m], rows[m + 1], rows[m + 2], rows[m + 3]
        for n in range(0, width, WIDTH):
            at = m * stride + n
            s0 = s1 = s2 = s3 = splat(0.0)
            if add:
                s0, s1 = load(out, at), load(out, at + stride)
                s2, s3 = load(out, at + 2 * stride), load(out, at + 3 * stride)
            for k in range(len(columns)):
                row, column = load(b, k * width + n), columns[k]
                s0 += row * a[a0 + column]
                s1 += row * a[a1 + column]
                s2 += row * a[a2 + column]
                s3 += row * a[a3 + column]
            store(out, at, s0)
            store(out, at + stride, s1)
            store(out, at + 2 * stride, s2)
            store(out, at + 3 * stride, s3)


@kernel
def filtered(framed: Floats, taps: Floats, side: int, out: Floats) -> None:
    """Filter each channel of some rows, which have a one-pixel frame, by its own nine taps."""
    width = taps.shape[1]
    for y in range(len(out) // side):
        for x in range(0, side, 4):
            for c in range(0, width, WIDTH):
                s0 = s1 = s2 = s3 = splat(0.0)
                for down in range(3):
                    for across in range(3):
                        tap = load(taps, (3 * down + across) * width + c)
                        at = ((y + down) * (side + 2) + x + across) * width + c
                        s0 += tap * load(framed, at)
                        s1 += tap * load(framed, at + width)
                        s2 += tap * load(framed, at + 2 * width)
                        s3 += tap * load(framed, at + 3 * width)
                at = (y * side + x) * width + c
                store(out, at, s0)
                store(out, at + width, s1)
                store(out, at + 2 * width, s2)
                store(out, at + 3 * width, s3)


@kernel
def add_tap_gradients(framed: Floats, gradient: Floats, side: int, rows: int, out: Floats) -> None:
    """`gradient`, of what `filtered` gave, is framed too."""
    width = out.shape[1]
    for y in range(rows):
        for c in range(0, width, WIDTH):
            for down in range(3):
                to = 3 * down * width + c
                s0, s1, s2 = load(out, to), load(out, to + width), load(out, to + 2 * width)
                for x in range(side):
                    own = load(gradient, ((y + 1) * (side + 2) + x + 1) * width + c)
                    at = ((y + down) * (side + 2) + x) * width + c
                    s0 += own * load(framed, at)
                    s1 += own * load(framed, at + width)
                    s2 += own * load(framed, at + 2 * width)
                store(out, to, s0)
                store(out, to + width, s1)
                store(out, to + 2 * width, s2)
