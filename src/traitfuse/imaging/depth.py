"""One picture from any depth: 8, 10, 12 and 16 bits must give the very same numbers."""

from collections.abc import Sequence

import cv2
import numpy as np

from traitfuse.core.arrays import Array, Picture
from traitfuse.imaging.raster import Raster

_BYTES = np.arange(256)
# What programs make of the 256 levels when they widen them: they scale, shift, or repeat bits.
WIDENINGS = np.array(
    [
        levels
        for more in (8, 6, 4, 2, 0)
        for levels in (
            np.rint(_BYTES * (2 ** (8 + more) - 1) / 255).astype(int),
            _BYTES * (2 ** (8 + more) - 1) // 255,
            _BYTES << more,
            _BYTES << more | _BYTES >> (8 - more),
        )
    ]
)


def picture(raster: Raster, size: tuple[int, int] | None) -> Picture:
    """Reduced to `size` (columns, rows), on white, grey if it has no colour, with a peak of 1."""
    colours = range(1 if raster.channels < 3 else 3)
    planes = _planes(raster, colours, size)
    grey = all(np.array_equal(planes[0], other) for other in planes[1:])
    values: Picture = np.atleast_3d(planes[0] if grey else cv2.merge(planes)).astype(np.float32)
    for alpha in _planes(raster, range(len(colours), raster.channels), size):
        if np.ptp(alpha):  # many programs fill an unused alpha with zeros
            opacity = alpha[..., None].astype(np.float32) / _white(alpha)
            values *= opacity
            values += _white(planes[0]) * (1 - opacity)
    values /= max(values.max(), 1e-12)
    return values[..., 0] if grey else values


def _planes(raster: Raster, channels: Sequence[int], size: tuple[int, int] | None) -> list[Array]:
    table = _narrowing(raster, channels) if raster.deep and channels else None
    planes = []
    for channel in channels:
        planes.append(raster.plane(channel, table))
        if size:
            planes[-1] = cv2.resize(planes[-1], size, interpolation=cv2.INTER_AREA)
    return planes


def _narrowing(raster: Raster, channels: Sequence[int]) -> Array:
    """A table that takes 16-bit values to one form, as a reduction rounds each form its own way.

    Values that were widened from 8 bits go back to those. All others are shifted up to fill 16.
    """
    used = np.zeros(2**16, bool)
    for channel in channels:
        for _, band in raster.bands(channel):
            used[band] = True
    for levels in WIDENINGS[used[WIDENINGS].sum(axis=1) == np.count_nonzero(used)][:1]:
        table = np.zeros(2**16, np.uint8)
        table[levels] = _BYTES
        return table
    return np.arange(2**16, dtype=np.uint16) << (16 - int(np.flatnonzero(used)[-1]).bit_length())


def _white(plane: Array) -> int:
    return 1 if plane.dtype.kind == "f" else int(np.iinfo(plane.dtype).max)
