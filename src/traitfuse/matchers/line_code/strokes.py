"""A line code's broad strokes: few bits, which survive a shift of a few pixels."""

from functools import lru_cache

import numpy as np

from traitfuse.core.arrays import Array, Bytes
from traitfuse.core.compute import kernel
from traitfuse.matchers.line_code.encoding import BIT_DIRECTIONS, DIRECTIONS
from traitfuse.matchers.vectors import SHORTS, WIDTH, load, shorts, store

# These make the stored sketches, so changing one needs a migration.
PITCH = 4  # cells between a reference's strokes
SIDE = 8  # cells on a side of a stroke's window
ACROSS, ALONG = 0.85, 3.0  # its σ in cells; wider forgives a shift, and keeps less detail
KINSHIP = 2, 1  # the weight of a direction's own bit, and of each next direction's

PART = 32  # cells on a side of the parts that shift on their own
ODD, DIAGONAL = 6, 3  # how much less a shift adds if it is odd on one axis, or on both
LINE_BITS = 12  # enough to number the strokes of the largest region


def _weights() -> tuple[Array, Array]:
    """For each byte, what it says for each direction; and each direction's window."""
    bits = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
    signs = 2 * bits[:, np.argsort(BIT_DIRECTIONS)].astype(int) - 1
    said = KINSHIP[0] * signs + KINSHIP[1] * (np.roll(signs, 1, 1) + np.roll(signs, -1, 1))
    said = 3 * said - signs.sum(axis=1, keepdims=True)  # less most of what all directions share
    y, x = np.indices((SIDE, SIDE))[..., None] - (SIDE - 1) / 2
    angles = np.pi * np.arange(DIRECTIONS) / DIRECTIONS
    u, v = y * np.cos(angles) + x * np.sin(angles), x * np.cos(angles) - y * np.sin(angles)
    window = np.rint(16 * np.exp(-0.5 * ((u / ACROSS) ** 2 + (v / ALONG) ** 2)))
    return np.array(said, np.int16, order="C"), window.astype(np.int16)


_SAID, _WINDOW = _weights()


def strokes(fine: Bytes, pitch: int) -> Array:
    """How strongly a line runs in each direction: rows × columns × directions, `pitch` apart."""
    return _filtered(fine, _SAID.view(np.int64), _WINDOW, pitch)


@kernel
def _filtered(fine: Bytes, said: Array, window: Array, pitch: int) -> Array:
    rows, columns, margin = *fine.shape, (SIDE - PITCH) // 2
    wide = np.zeros((rows + SIDE, columns + SIDE, 2), np.int64)  # a cell's shorts in two moves
    for y in range(rows):
        target = wide[y + margin, margin:]
        for x in range(columns):
            target[x, 0], target[x, 1] = said[fine[y, x], 0], said[fine[y, x], 1]
    cells, sums = wide.view(np.int16), np.empty(SHORTS, np.int16)
    found = np.empty((rows // pitch, columns // pitch, DIRECTIONS), np.int16)
    for y in range(rows // pitch):
        for x in range(columns // pitch):
            total = shorts(0)
            for k in range(SIDE):
                at = ((y * pitch + k) * (columns + SIDE) + x * pitch) * DIRECTIONS
                total += load(cells, at) * load(window, 2 * k * SHORTS)
                total += load(cells, at + SHORTS) * load(window, (2 * k + 1) * SHORTS)
            store(sums, 0, total)
            for d in range(DIRECTIONS):
                found[y, x, d] = sums[d] + sums[d + 8] + sums[d + 16] + sums[d + 24]
    return found


def ballot(fine: Bytes, poses: int, size: int, tall: float) -> Array:
    """A probe's votes, parts × poses × size: its strongest strokes, for and against in turn.

    The poses reach `tall` times as far up and down as sideways.
    """
    places, lines = _places(fine.shape, poses, tall)
    field = np.append(strokes(fine, 1), np.zeros((1, DIRECTIONS), np.int16)).reshape(-1, DIRECTIONS)
    ranked = (field.astype(np.int32) << LINE_BITS).take(places, axis=0) | lines
    ranked = np.sort(ranked.reshape(len(places), poses, -1))
    votes = np.stack([ranked[..., -size // 2 :], ranked[..., : size // 2]], axis=-1)
    return np.asarray((votes & (1 << LINE_BITS) - 1) * WIDTH, np.uint16).reshape(-1, poses, size)


@lru_cache(maxsize=16)
def _places(shape: tuple[int, int], poses: int, tall: float) -> tuple[Array, Array]:
    """For each part and pose, the probe's cell under each stroke, or -1; and the strokes' lines."""
    rows, columns = shape
    down, across = (max(side // PART, 1) for side in shape)
    parts = down, -1, across, columns // PITCH // across
    grid = (
        np.arange(rows * columns // PITCH**2)
        .reshape(parts)
        .swapaxes(1, 2)
        .reshape(down * across, 1, -1)
    )
    dy, dx = _shifts(tall)[:, :poses, None]
    y, x = PITCH * (grid // (columns // PITCH)) + dy, PITCH * (grid % (columns // PITCH)) + dx
    places = np.where((y >= 0) & (y < rows) & (x >= 0) & (x < columns), y * columns + x, -1)
    return places, (grid[..., None] * DIRECTIONS + np.arange(DIRECTIONS)).astype(np.int32)


def _shifts(tall: float) -> Array:
    """Shifts in cells, the most useful first: near ones, and those two cells apart."""
    y, x = np.mgrid[-16:17, -16:17].reshape(2, -1)
    crowding = np.choose(y % 2 + x % 2, [1, ODD, DIAGONAL])
    far = ((y / tall) ** 2 + x**2 + 4) * crowding
    return np.stack([y, x])[:, np.argsort(far, kind="stable")]
