"""A bit code of what lies around each minutia, in that minutia's own frame.

At each of 64 spots it tells whether the print reaches there, how the ridges run, and which way any
minutia nearby points. The last part follows the cylinder code of Cappelli, Ferrara and Maltoni
(TPAMI 32, 2010).
"""

import numpy as np

from traitfuse.core.arrays import Array
from traitfuse.matchers.minutiae.layout import FLOW_PLANES, HALVES, NEIGHBOUR_PLANES, PLANES, SLOTS

RADIUS = 75.0  # pixels; wider tells more, but needs more overlap and less distortion
SPOT_REACH = (12.0, 0.08)  # pixels, and more for each pixel from the minutia
SPREAD = 0.17  # turns by which a neighbour may point away from a plane's direction
MIN_CLARITY = 2  # of 7

_GOLDEN = (np.sqrt(5) - 1) / 2


def spiral(count: int, radius: float) -> Array:
    """Spots that cover a disc evenly, as complex numbers."""
    index = np.arange(count)
    return np.asarray(radius * np.sqrt((index + 1) / count) * np.exp(2j * np.pi * _GOLDEN * index))


_INDEX = np.arange(32 * HALVES)
_SPOTS = spiral(len(_INDEX), RADIUS)


def describe(place: Array, turns: Array, cells: Array, pitch: int) -> Array:
    """The words of each half, plane and slot."""
    heading = np.exp(2j * np.pi * turns)
    spots = place[:, None] + heading[:, None] * _SPOTS
    rows, columns = cells.shape
    y, x = (np.rint(axis / pitch).astype(int) for axis in (spots.imag, spots.real))
    cell = cells[y.clip(0, rows - 1), x.clip(0, columns - 1)]
    bits = np.zeros((SLOTS, PLANES, len(_SPOTS)), bool)
    known = (cell >> 13 >= MIN_CLARITY) & (x >= 0) & (y >= 0) & (y < rows)
    bits[: len(place), 0] = known

    # Each spot has its own thresholds, so that together they resolve finer than any one of them.
    flow = ((cell >> 4 & 63) + 0.5) / 64 - 2 * turns[:, None] + _INDEX * np.sqrt(2)
    for plane in range(FLOW_PLANES):
        bits[: len(place), 1 + plane] = np.floor(2 * flow + plane / FLOW_PLANES).astype(int) & 1

    offset = (place - place[:, None]) * heading[:, None].conj()
    centre, other = np.nonzero((abs(offset) < 1.25 * RADIUS) & ~np.eye(len(place), dtype=bool))
    near = abs(offset[centre, other, None] - _SPOTS) < SPOT_REACH[0] + SPOT_REACH[1] * abs(_SPOTS)
    pair, spot = np.nonzero(near)
    centre, other = centre[pair], other[pair]
    for plane in range(NEIGHBOUR_PLANES):
        apart = turns[other] - turns[centre] - (plane + 0.5) / NEIGHBOUR_PLANES
        facing = (abs(apart - np.rint(apart)) < SPREAD) & known[centre, spot]
        bits[centre[facing], 1 + FLOW_PLANES + plane, spot[facing]] = True
    words = np.packbits(bits, axis=-1).view(np.int32)
    return np.ascontiguousarray(words.transpose(2, 1, 0))
