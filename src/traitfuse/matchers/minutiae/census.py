"""What lies around each of a print's best minutiae, as bits to vote on and as votes.

A reference sets every bit that a mate might ask for: at each spot, the bins near its ridges' flow,
and the spots near each neighbour. A probe asks for just the bin and the spots that it has.
"""

import numpy as np

from traitfuse.core.arrays import Array
from traitfuse.core.compute import inlined, kernel
from traitfuse.matchers.minutiae import layout
from traitfuse.matchers.minutiae.seeds import count_of
from traitfuse.matchers.minutiae.surroundings import MIN_CLARITY, spiral
from traitfuse.matchers.vectors import WIDTH
from traitfuse.matchers.votes import WORD

# These make the stored sketches, so changing one needs a migration.
FLOW_SPOTS, NEAR_SPOTS = spiral(32, 85.0), spiral(64, 68.0)  # radii in pixels
BINS = 8  # of the flow against the minutia's own; finer near it, where most flow lies
TOLERANCE = 0.8  # bins by which a mate's flow may miss a bin's middle
REACH = 14.0, 0.1  # pixels by which a neighbour may miss a spot, and more for each from the centre
SPREAD = 0.32  # turns by which it may miss facing the minutia's way, or the other way
STEP = 3  # pixels to a unit of place
CROWDING, COVER = 0.33, 4.0  # votes lost for each neighbour bit, and won for flow known all round

# A sketch is int32 words. The first 32 are the minutiae, and each other has a bit for each of them.
BLANK = WORD  # no bit is set, for a vote that is not cast
FLOW = BLANK + 1
NEAR = FLOW + len(FLOW_SPOTS) * BINS
LINES = NEAR + 2 * len(NEAR_SPOTS)

DIGITS = 6  # of a count of votes, and of a minutia's number
ASKING = 48  # of a probe's minutiae; the scan's time grows with them
NEIGHBOURS = 5  # the best ones have three votes each
VOTES = len(FLOW_SPOTS) + 16
FLOW_CHANCE, NEAR_CHANCE = 0.3, 0.3  # what each vote that is cast takes from a minutia's head start
HEAD = 15  # votes; the head start of a minutia that casts none
SURPLUS = 8  # added to a handicap, which may be negative


def _bin_masks() -> tuple[Array, Array]:
    """For each of 256 steps of flow, the nearest bin, and a bit for each bin within tolerance."""
    flow = (np.arange(256) + 0.5) / 128 - 1
    middles = np.arange(BINS) + 0.5
    place = (np.sign(flow) * np.abs(flow) ** 0.6 + 1) * BINS / 2
    gaps = np.abs((place[:, None] - middles + BINS / 2) % BINS - BINS / 2)
    return gaps.argmin(axis=1), (gaps < TOLERANCE) @ (1 << np.arange(BINS))


_NEAREST, _WITHIN = _bin_masks()
_NEAR_X, _NEAR_Y = NEAR_SPOTS.real.astype(np.float32), NEAR_SPOTS.imag.astype(np.float32)
_NEAR_REACH = ((REACH[0] + REACH[1] * np.abs(NEAR_SPOTS)) ** 2).astype(np.float32)
_RADIUS = float(np.abs(NEAR_SPOTS).max())


@inlined
def _minutiae(template: Array) -> tuple[Array, Array, Array]:
    """Places, angles in turns, and headings."""
    count = count_of(template)
    x, y = template[layout.X :][:count], template[layout.Y :][:count]
    turns = template[layout.ANGLE :][:count] / layout.FULL
    return (x + 1j * y) * (1 / layout.SUBPIXELS), turns, np.exp(2j * np.pi * turns)


@inlined
def _flow(template: Array, spot: complex, turn: float) -> int:
    """The ridges' direction against a minutia's, in 256 steps; -1 off the print."""
    scale, columns = 1 / max(template[layout.PITCH], 1), np.int64(template[layout.COLUMNS])
    x, y = int(spot.real * scale + 64.5) - 64, int(spot.imag * scale + 64.5) - 64
    if not (0 <= x < columns and 0 <= y < template[layout.ROWS]):
        return -1
    cell = np.int64(template[layout.CELLS + y * columns + x])
    return int(4 * (cell >> 4 & 63) + 514 - 512 * turn) & 255 if cell >> 13 >= MIN_CLARITY else -1


@inlined
def _word(template: Array, slot: int, handicap: float) -> int:
    """From the lowest bit: 8 of x, 8 of y, 7 of angle, 3 of trust (never 0), 5 of handicap."""
    unit = STEP * layout.SUBPIXELS
    x, y = template[layout.X + slot] / unit, template[layout.Y + slot] / unit
    trust = int(7.5 * np.sqrt(0.3 + 0.7 * template[layout.QUALITY + slot] / layout.FULL))
    place, angle = int(min(x, 255.0)) | int(min(y, 255.0)) << 8, template[layout.ANGLE + slot] / 512
    return place | int(angle) << 16 | trust << 23 | min(int(handicap + SURPLUS + 0.5), 31) << 26


@kernel
def answers(template: Array) -> Array:
    """A reference's sketch."""
    lines, near = np.zeros(LINES, np.int32), np.empty((2, len(NEAR_SPOTS)), np.int32)
    places, turns, headings = _minutiae(template)
    for slot in range(min(len(places), WORD)):
        known = 0
        for k, spot in enumerate(FLOW_SPOTS):
            flow = _flow(template, places[slot] + headings[slot] * spot, turns[slot])
            known += flow >= 0
            bins = _WITHIN[flow] if flow >= 0 else -(k & 1)  # off the print, half the votes pass
            for b in range(BINS):
                lines[FLOW + k * BINS + b] |= (bins >> b & 1) << slot
        near[:] = 0
        for other in range(len(places)):
            offset = (places[other] - places[slot]) * headings[slot].conjugate()
            if other != slot and offset.real**2 + offset.imag**2 < (1.3 * _RADIUS) ** 2:
                x, y = np.float32(offset.real), np.float32(offset.imag)
                for back in range(2):
                    if abs((turns[other] - turns[slot] + 0.5 * back + 0.5) % 1 - 0.5) < SPREAD:
                        for k in range(len(NEAR_SPOTS)):
                            dx, dy = _NEAR_X[k] - x, _NEAR_Y[k] - y
                            near[back, k] |= dx * dx + dy * dy < _NEAR_REACH[k]
        for k, bit in enumerate(near.ravel()):
            lines[NEAR + k] |= bit << slot
        lines[slot] = _word(template, slot, CROWDING * near.sum() - COVER * known / len(FLOW_SPOTS))
    return lines


@kernel
def questions(template: Array) -> tuple[Array, Array, Array]:
    """For each of a probe's minutiae: its votes, its head start, and its word."""
    places, turns, headings = _minutiae(template)
    count = min(len(places), ASKING)
    votes, heads = np.full((count, VOTES), BLANK, np.uint16), np.empty(count, np.int64)
    words = np.zeros(layout.SLOTS, np.int32)
    for slot in range(count):
        cast = 0
        for k, spot in enumerate(FLOW_SPOTS):
            flow = _flow(template, places[slot] + headings[slot] * spot, turns[slot])
            if flow >= 0:
                votes[slot, cast] = FLOW + k * BINS + _NEAREST[flow]
                cast += 1
        flows = cast
        for other in range(len(places)):
            offset = (places[other] - places[slot]) * headings[slot].conjugate()
            if other != slot and abs(offset) < _RADIUS and cast < flows + 3 * NEIGHBOURS:
                gaps = (_NEAR_X - offset.real) ** 2 + (_NEAR_Y - offset.imag) ** 2
                first = NEAR + len(NEAR_SPOTS) * ((headings[other] / headings[slot]).real < 0)
                votes[slot, cast : cast + 2] = first + gaps.argmin()
                gaps[gaps.argmin()] = np.inf
                votes[slot, cast + 2] = first + gaps.argmin()
                cast += 3
        heads[slot] = round(HEAD - FLOW_CHANCE * flows - NEAR_CHANCE * (cast - flows))
        words[slot] = _word(template, slot, 0.0)
    return votes * np.uint16(WIDTH), heads, words
