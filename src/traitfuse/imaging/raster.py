"""Decoded pixels, handed out in bands so that a large photo is never held twice."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from traitfuse.core.arrays import Array
from traitfuse.core.errors import BadImage
from traitfuse.core.limits import MAX_PIXELS, MIN_SIDE

BAND = 2**20  # pixels; larger bands take more memory, and smaller ones more calls
ROUNDING = 0.02  # of a 16-bit level; twice what float32 loses of one


@dataclass(frozen=True)
class Raster:
    stored: tuple[int, int]
    """Rows and columns, before the orientation is applied."""
    channels: int
    """Grey or RGB, and then any alpha."""
    band: Callable[[int, slice], Array]
    """Some rows of one channel: uint8, uint16, or float32 from 0 to 1."""
    orientation: int = 1
    """As in EXIF."""
    dpi: float | None = None
    """What a tag claims."""
    deep: bool = False
    """The bands are uint16."""

    @classmethod
    def of(cls, array: Array, orientation: int = 1, dpi: float | None = None) -> Self:
        if array.ndim not in (2, 3) or (array.ndim == 3 and not 1 <= array.shape[2] <= 4):
            raise BadImage(f"an image array is rows × columns [× channels], not {array.shape}")
        check_size(array.shape[1], len(array))
        pixels, kind = np.atleast_3d(array), _kind(array)

        def band(channel: int, rows: slice) -> Array:
            values = pixels[rows, :, channel]
            return _levels(values) if kind is None else values.astype(kind, copy=False)

        rows, columns, channels = pixels.shape
        return cls((rows, columns), channels, band, orientation, dpi, kind in (None, "=u2"))

    @property
    def shape(self) -> tuple[int, int]:
        """Upright."""
        return self.stored[::-1] if self.orientation > 4 else self.stored

    def bands(self, channel: int) -> Iterator[tuple[slice, Array]]:
        for rows in _rows(*self.stored):
            yield rows, self.band(channel, rows)

    def plane(self, channel: int, table: Array | None = None) -> Array:
        """One whole channel, upright, with its values looked up in `table`."""
        upright = None
        for rows, band in self.bands(channel):
            values = band if table is None else table[band]
            if len(values) == self.stored[0] and self.orientation == 1:
                return np.ascontiguousarray(values)
            upright = np.empty(self.shape, values.dtype) if upright is None else upright
            self._as_stored(upright)[rows] = values
        assert upright is not None
        return upright

    def _as_stored(self, upright: Array) -> Array:
        view = upright.T if self.orientation > 4 else upright
        view = view[::-1] if self.orientation in (3, 4, 6, 7) else view
        return view[:, ::-1] if self.orientation in (2, 3, 7, 8) else view


def check_size(columns: int, rows: int) -> None:
    if columns * rows > MAX_PIXELS:
        raise BadImage(f"{columns}×{rows} is more than the limit of {MAX_PIXELS:,} pixels")
    if min(columns, rows) < MIN_SIDE:
        raise BadImage(f"{columns}×{rows} pixels is too small; each side needs {MIN_SIDE}")


def _rows(rows: int, columns: int) -> Iterator[slice]:
    step = BAND // columns + 1
    return (slice(top, min(top + step, rows)) for top in range(0, rows, step))


def _kind(array: Array) -> str | None:
    """The bands' type. None for floats that were made from 8 or 16 bits, which get those back."""
    if array.dtype.kind == "u" and array.itemsize <= 2:
        return f"=u{array.itemsize}"
    if array.dtype.kind == "f" and array.min() >= 0 and array.max() <= 1:
        bands = (array[rows].astype(np.float32) for rows in _rows(*array.shape[:2]))
        whole = all(np.abs(band * 65535 - _levels(band)).max() < ROUNDING for band in bands)
        return None if whole else "=f4"
    raise BadImage(
        f"the range of these {array.dtype} pixels is unclear; "
        "give uint8, uint16, or floats from 0 to 1"
    )


def _levels(shares: Array) -> Array:
    return np.asarray(np.rint(shares.astype(np.float32) * 65535), np.uint16)
