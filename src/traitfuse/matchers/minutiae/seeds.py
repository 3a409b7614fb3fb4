"""The cheap test: pair minutiae by their codes, and see whether the pairs agree on a pose."""

import numpy as np

from traitfuse.core.arrays import Array, Floats
from traitfuse.core.compute import inlined, kernel
from traitfuse.matchers.adders import bits_in
from traitfuse.matchers.minutiae import layout
from traitfuse.matchers.minutiae.layout import PLANES, SLOTS
from traitfuse.matchers.minutiae.turns import Vector, cosine, sine
from traitfuse.matchers.vectors import (
    WIDTH,
    below,
    floor,
    gather,
    larger,
    load,
    load_eight,
    prefetch,
    ramp,
    real,
    root,
    splat,
    splat_eight,
    store,
)

FLOW_WEIGHT = 1.1  # of the ridge flow, against the neighbouring minutiae
FLOW_CHANCE = 0.6  # bits that may differ at a spot before it counts against the pair
CAUTION = 14.0  # neighbour bits; keeps sparse surroundings from matching by luck
SLACK, STRETCH = 14.0, 0.17  # pixels that two pairs may disagree by, and more for each between them
TWIST = 0.65  # radians
DOUBT = 0.3  # the weight left to a pair of the lowest quality
STEPS = 256  # to a likeness of 1

# The rows of a table of pairs, which has a column for each of the reference's minutiae.
PX, PY, RX, RY, COS, SIN, WEIGHT, SUPPORT = range(0, 8 * SLOTS, SLOTS)
TABLE = 8 * SLOTS


@inlined
def count_of(template: Array) -> int:
    return min(int(np.int64(template[layout.COUNT])), SLOTS)


@inlined
def _bits(probe_codes: Array, slot: int, reference_codes: Array, first: int, half: int) -> Vector:
    """For half of the spots: those known, and where the flow differs, neighbours meet, or not."""
    at = layout.CODES // 2 + half * PLANES * SLOTS
    k, f0, f1, f2, n0, n1, n2, n3 = load_eight(reference_codes, at + first, SLOTS)
    j, g0, g1, g2, m0, m1, m2, m3 = splat_eight(probe_codes, at + slot, SLOTS)
    known = k & j
    return (
        known,
        ((f0 ^ g0) & known, (f1 ^ g1) & known, (f2 ^ g2) & known),
        (n0 & m0, n1 & m1, n2 & m2, n3 & m3),
        ((n0 ^ m0) & known, (n1 ^ m1) & known, (n2 ^ m2) & known, (n3 ^ m3) & known),
    )


@inlined
def likeness(probe_codes: Array, slot: int, reference_codes: Array, first: int) -> Vector:
    """How alike one minutia's surroundings are to those of 16 others."""
    a = _bits(probe_codes, slot, reference_codes, first, 0)
    b = _bits(probe_codes, slot, reference_codes, first, 1)
    spots, flow = bits_in((a[0], b[0])), bits_in(a[1] + b[1])
    shared, apart = bits_in(a[2] + b[2]), bits_in(a[3] + b[3])
    both = real(shared + shared)
    flow_gain = (FLOW_CHANCE * real(spots) - real(flow)) * (FLOW_WEIGHT / 128)
    return both / (both + real(apart) + CAUTION) + flow_gain


@kernel
def propose(
    probe: Array, probe_codes: Array, reference: Array, reference_codes: Array, pairs: Floats
) -> None:
    """Give each reference minutia its likest partner and the others' support."""
    count = count_of(reference)
    for first in range(0, count, WIDTH):
        best = splat(0.0)
        for slot in range(count_of(probe)):
            steps = floor(likeness(probe_codes, slot, reference_codes, first) * STEPS)
            best = larger(best, steps * SLOTS + slot)
        steps = floor(best * (1 / SLOTS))
        partner = best - steps * SLOTS
        turn = load(reference, layout.ANGLE + first) - gather(probe, partner + layout.ANGLE)
        store(pairs, PX + first, gather(probe, partner + layout.X) * (1 / layout.SUBPIXELS))
        store(pairs, PY + first, gather(probe, partner + layout.Y) * (1 / layout.SUBPIXELS))
        store(pairs, RX + first, load(reference, layout.X + first) * (1 / layout.SUBPIXELS))
        store(pairs, RY + first, load(reference, layout.Y + first) * (1 / layout.SUBPIXELS))
        store(pairs, COS + first, cosine(turn * (1 / layout.FULL)))
        store(pairs, SIN + first, sine(turn * (1 / layout.FULL)))
        ours, theirs = (
            gather(probe, partner + layout.QUALITY),
            load(reference, layout.QUALITY + first),
        )
        trust = DOUBT + (1 - DOUBT) / layout.FULL * root(ours * theirs)
        store(pairs, WEIGHT + first, steps * (1 / STEPS) * trust * below(ramp() + first, count))
    add_support(pairs, count, None)


@inlined
def add_support(pairs: Floats, count: int, coming: Array | None) -> None:
    """Fill in each pair's support. `coming` is fetched meanwhile, a line at a time."""
    for first in range(0, count, WIDTH):
        support = splat(0.0)
        for other in range(count):
            if coming is not None:
                prefetch(coming, (first // WIDTH * count + other) * WIDTH)
            support += agreement(pairs, other, first) * pairs[WEIGHT + other]
        weight = load(pairs, WEIGHT + first)
        store(pairs, SUPPORT + first, root((support + weight) * weight))


@inlined
def strongest(pairs: Floats, count: int) -> int:
    best, support = 0, np.float32(-1)
    for pair in range(count):
        if pairs[SUPPORT + pair] > support:
            best, support = pair, pairs[SUPPORT + pair]
    return best


@inlined
def agreement(pairs: Floats, one: int, first: int) -> Vector:
    """From 0 to 1, how nearly one pair and each of 16 others imply the same pose."""
    px, py = load(pairs, PX + first) - pairs[PX + one], load(pairs, PY + first) - pairs[PY + one]
    rx, ry = load(pairs, RX + first) - pairs[RX + one], load(pairs, RY + first) - pairs[RY + one]
    cos = 0.5 * (load(pairs, COS + first) + pairs[COS + one])
    sin = 0.5 * (load(pairs, SIN + first) + pairs[SIN + one])
    return concord(px, py, rx, ry, cos, sin)


@inlined
def concord(px: Vector, py: Vector, rx: Vector, ry: Vector, cos: Vector, sin: Vector) -> Vector:
    """The same, from the step between two pairs in each print and the mean of their turns."""
    dx, dy = cos * px - sin * py - rx, sin * px + cos * py - ry
    span = px * px + py * py
    miss = (dx * dx + dy * dy) / (SLACK**2 + STRETCH**2 * span)
    # The mean of two unit vectors shortens as they part.
    twist = (1.0 - cos * cos - sin * sin) * (4 / TWIST**2)
    return larger(1.0 - miss - twist, 0.0) * below(0.0, span)
