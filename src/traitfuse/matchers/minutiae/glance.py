"""A search's closer look: the matcher's later stages in brief, from the pairs that the votes gave.

Weak mates have the right pose but few pairs to show for it, so it is the ridges that tell them.
"""

import numpy as np

from traitfuse.core.arrays import Array, Floats
from traitfuse.core.compute import inlined, kernel
from traitfuse.matchers.minutiae import layout
from traitfuse.matchers.minutiae.census import DIGITS, HEAD, STEP, SURPLUS
from traitfuse.matchers.minutiae.layout import HAS_RIDGES, SLOTS
from traitfuse.matchers.minutiae.overlap import exposed
from traitfuse.matchers.minutiae.pairing import SPACE, grow, plant
from traitfuse.matchers.minutiae.patches import ROOM, ridge_measures
from traitfuse.matchers.minutiae.seeds import (
    SUPPORT,
    TABLE,
    WEIGHT,
    add_support,
    count_of,
    strongest,
)
from traitfuse.matchers.minutiae.turns import Vector, cosine, sine
from traitfuse.matchers.vectors import (
    WIDTH,
    aligned,
    larger,
    load,
    prefetch,
    real,
    splat,
    store,
    total,
)
from traitfuse.matchers.votes import WORD

LENIENCE = 3  # votes under chance that still give a pair some weight
KEPT = 2 * WORD + layout.CODES  # uint16 of a reference: its minutiae's words, then its template

# The log odds of a mate, without ridges and with them on both sides. They come from logistic
# regression of mates, whole and half covered, against the strangers whom the scan favours.
ODDS = np.array(
    [
        (0.138, -1.95),  # a constant
        (0.515, 0.101),  # the scan's score
        (-0.35, 0.044),  # the seed's support
        (-0.17, -0.284),  # the pairs' mean weight
        (-0.0077, -0.069),  # the reference's minutiae
        (-0.354, -0.106),  # minutiae that pair up
        (1.47, 0.799),  # their fit
        (7.97, 4.12),  # their fit, over the next
        (-2.34, -2.55),  # the root of the minutiae that ought to pair
        (0, 1.79),  # how steady the ridges' lag is
        (0, 1.01),  # how near to none
        (0, -71.5),  # the difference of their frequencies
        (0, -0.012),  # the root of the overlap
    ],
    np.float32,
).T
MEASURES = ODDS.shape[1] - 2


@inlined
def lay_pairs(
    pairs: Floats, at: int, gap: int, ends: tuple[Vector, ...], unit: float, length: float
) -> tuple[Vector, Vector]:
    """Write 16 pairs in rows `gap` apart, in the matcher's order. Gives their weight and trust.

    `ends` are the two minutiae's words and the choice that joined them. A step of place counts as
    `unit`, and a turn is a vector of that `length`.
    """
    ours, theirs, choice = ends
    for row, word in enumerate((ours, ours >> 8, theirs, theirs >> 8)):
        store(pairs, at + row * gap, real(word & 255) * unit)
    turn = real((theirs >> 16) - (ours >> 16) & 127) * (1 / 128)
    store(pairs, at + 4 * gap, length * cosine(turn))
    store(pairs, at + 5 * gap, length * sine(turn))
    won = real((choice >> DIGITS) - (theirs >> 26))
    trust = real(ours >> 23 & 7) * real(theirs >> 23 & 7) * (1 / 49)
    weight = larger(won + (SURPLUS + LENIENCE - HEAD), 0.0) * trust
    store(pairs, at + 6 * gap, weight)
    return weight, trust


@inlined
def _propose(digits: Array, words: Array, theirs: Array, room: Array, pairs: Floats) -> float:
    """The matcher's table of pairs, from one reference's choices. Gives their total weight."""
    weights = splat(0.0)
    for first in range(0, WORD, WIDTH):
        choice = splat(0)
        for k in range(2 * DIGITS - 1, -1, -1):
            choice = choice + choice + (splat(digits[k]) >> load(room, first) & 1)
        store(room, WORD, choice & (1 << DIGITS) - 1)
        for lane in range(WORD, WORD + WIDTH):
            room[lane] = words[np.uintp(room[lane])]
        ends = load(room, WORD), load(theirs, first), choice
        weights += lay_pairs(pairs, first, SLOTS, ends, float(STEP), 1.0)[0]
    return total(weights)  # type: ignore[no-any-return]


@kernel
def measures(
    probe: Array, words: Array, patches: Floats, kept: Array, choices: Array, places: Array
) -> Floats:
    """For the references at some places: the last terms of `ODDS`, in their strongest pose."""
    found, wholes = np.zeros((len(places), MEASURES), np.float32), kept.view(np.int32)
    pairs, anchors = aligned(TABLE, np.float32), aligned(TABLE, np.float32)
    space, room = aligned(max(SPACE, ROOM), np.float32), np.arange(WORD + WIDTH, dtype=np.int32)
    pairs[:], anchors[:], space[:] = 0, 0, 0
    for k, place in enumerate(places):
        reference, own = kept[place, 2 * WORD :], found[k]
        coming = places[min(k + 1, len(places) - 1)]
        for digit in range(2 * DIGITS):
            prefetch(choices, (coming // WIDTH * 2 * DIGITS + digit) * WIDTH)
        voters = max(min(count_of(reference), WORD), 1)
        digits = choices[place // WIDTH, :, place % WIDTH]
        usual = _propose(digits, words, wholes[place], room, pairs) / voters
        add_support(pairs, WORD, wholes[coming])
        seed = strongest(pairs, voters)
        own[0], own[1], own[2] = pairs[SUPPORT + seed], usual, count_of(reference)
        count = plant(pairs, voters, seed, anchors, space)
        for one in range(count):
            anchors[WEIGHT + one] *= 1 / WORD  # as the matcher's are, which end near 1
        count = grow(probe, reference, anchors, count, space)
        fit = 0.0
        for one in range(count):
            fit += anchors[WEIGHT + one] ** 2 * anchors[SUPPORT + one]
        if probe[HAS_RIDGES] and reference[HAS_RIDGES]:
            shown = ridge_measures(patches, reference, anchors, count, space, own[7:])
        else:
            shown = exposed(probe, reference, anchors, count, False)
            shown += exposed(reference, probe, anchors, count, True)
        own[3], own[4], own[5], own[6] = count, fit, fit / np.sqrt(shown + 4), np.sqrt(shown + 4)
    return found
