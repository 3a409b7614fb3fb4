"""Search among fingerprints: pair minutiae by a vote, and see whether the pairs agree on a pose.

That is the matcher's own first test, on 32 minutiae and for 16 references at once.
"""

from typing import Any

import numpy as np

from traitfuse.core.arrays import Array, Bytes, Floats
from traitfuse.core.compute import inlined, kernel
from traitfuse.core.pipeline import Sieve
from traitfuse.matchers.minutiae.census import HEAD, LINES, STEP, SURPLUS, VOTES, answers, questions
from traitfuse.matchers.minutiae.seeds import concord
from traitfuse.matchers.minutiae.turns import Vector, cosine, sine
from traitfuse.matchers.vectors import WIDTH, below, larger, load, real, root, splat, store
from traitfuse.matchers.votes import WORD, count, digits_of, fetch_next, keep_larger, numbers

DIGITS = 6  # of a count of votes, and of a minutia's number
SEEDS = 4  # poses tried for each reference; more find weaker mates, and take longer
LENIENCE = 3  # votes under chance that still give a pair some weight
STRICTNESS = 1.25  # against the matcher's own slack, as chance has more tries in a gallery
PER_WEIGHT, PER_MINUTIA = 0.02, 0.1  # the support that chance gives a fuller print

# The rows of the table of pairs, which has 16 references' columns for each of their minutiae.
PX, PY, RX, RY, COS, SIN, WEIGHT, PAIR = range(0, 8 * WIDTH, WIDTH)


class MinutiaeSieve(Sieve):
    def sketch(self, template: Bytes) -> bytes:
        return answers(template.copy().view(np.uint16)).tobytes()

    def lay(self, page: Bytes, places: Array, sketches: Bytes) -> None:
        _tiles(page)[places // WIDTH, :, places % WIDTH] = sketches.view(np.int32)

    def finalists(self, population: int) -> int:
        """There is no closer look, so the matcher gets more."""
        return 24 + int(0.8 * population**0.5)

    def prepare(self, template: Bytes, population: int) -> tuple[Array, Array, Array]:
        return questions(template.copy().view(np.uint16))

    def scan(self, probe: Any, page: Bytes, count: int) -> Floats:
        return _supports(_tiles(page)[: -(-count // WIDTH)], *probe)[:count]


def _tiles(page: Bytes) -> Array:
    """A tile's line has one word of each of 16 sketches."""
    return page.view(np.int32).reshape(len(page) // WIDTH, LINES, WIDTH)


@kernel
def _supports(tiles: Array, votes: Array, heads: Array, words: Array) -> Floats:
    flat, best = votes.ravel(), np.empty(2 * DIGITS * WIDTH, np.int32)
    choices, partners = np.empty(WORD * WIDTH, np.int32), np.empty(WORD * WIDTH, np.int32)
    pairs, seed = np.empty(WORD * PAIR, np.float32), np.empty(PAIR, np.float32)
    scores = np.empty(len(tiles) * WIDTH, np.float32)
    for t in range(len(tiles)):
        tile = tiles[t]
        best[:] = 0
        for slot in range(len(votes)):
            fetch_next(tile, slot, len(votes))
            won = count(tile, flat, slot * VOTES, VOTES, 0, heads[slot])
            keep_larger(best, digits_of(slot)[:DIGITS] + won[:DIGITS], DIGITS)
        for slot in range(WORD):
            store(choices, slot * WIDTH, numbers(best, 2 * DIGITS, slot))
        for lane in range(WORD * WIDTH):
            partners[lane] = words[choices[lane] & (1 << DIGITS) - 1]
        chance = _pair_up(tile, choices, partners, pairs)
        store(scores, t * WIDTH, _best_support(pairs, seed) - chance)
    return scores


@inlined
def _pair_up(tile: Array, choices: Array, partners: Array, pairs: Floats) -> Vector:
    """Fill the table of pairs. Returns the support that chance would give."""
    chance = splat(0.0)
    for slot in range(WORD):
        ours, theirs, at = load(partners, slot * WIDTH), load(tile, slot * WIDTH), slot * PAIR
        for row, word in ((PX, ours), (PY, ours >> 8), (RX, theirs), (RY, theirs >> 8)):
            store(pairs, at + row, real(word & 255) * (STEP * STRICTNESS))
        turn = real((theirs >> 16) - (ours >> 16) & 127) * (1 / 128)
        store(pairs, at + COS, 0.5 * cosine(turn))
        store(pairs, at + SIN, 0.5 * sine(turn))
        won = real((load(choices, slot * WIDTH) >> DIGITS) - (theirs >> 26))
        trust = real(ours >> 23 & 7) * real(theirs >> 23 & 7) * (1 / 49)
        weight = larger(won + (SURPLUS + LENIENCE - HEAD), 0.0) * trust
        store(pairs, at + WEIGHT, weight)
        chance += PER_WEIGHT * weight + PER_MINUTIA * below(0.0, trust)
    return chance


@inlined
def _heaviest(pairs: Floats, first: int, seed: Floats) -> None:
    """For each reference, copy the heaviest of every `SEEDS`th pair to `seed`."""
    seed[:] = 0
    for at in range(first * PAIR, WORD * PAIR, SEEDS * PAIR):
        heavier = below(load(seed, WEIGHT), load(pairs, at + WEIGHT))
        for row in range(0, PAIR, WIDTH):
            old = load(seed, row)
            store(seed, row, old - heavier * old + heavier * load(pairs, at + row))


@inlined
def _best_support(pairs: Floats, seed: Floats) -> Vector:
    best = splat(0.0)
    for first in range(SEEDS):
        _heaviest(pairs, first, seed)
        px, py, rx, ry = load(seed, PX), load(seed, PY), load(seed, RX), load(seed, RY)
        cos, sin, support = load(seed, COS), load(seed, SIN), load(seed, WEIGHT)
        for at in range(0, WORD * PAIR, PAIR):
            support += load(pairs, at + WEIGHT) * concord(
                px - load(pairs, at + PX),
                py - load(pairs, at + PY),
                rx - load(pairs, at + RX),
                ry - load(pairs, at + RY),
                cos + load(pairs, at + COS),
                sin + load(pairs, at + SIN),
            )
        best = larger(best, support * load(seed, WEIGHT))
    return root(best)
