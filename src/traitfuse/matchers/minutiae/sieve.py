"""Search among fingerprints: pair minutiae by a vote, and see whether the pairs agree on a pose.

That is the matcher's own first test, on 32 minutiae and for 16 references at once.
"""

from typing import NamedTuple

import numpy as np

from traitfuse.core.arrays import Array, Bytes, Floats
from traitfuse.core.compute import inlined, kernel
from traitfuse.core.pipeline import Sieve
from traitfuse.matchers.minutiae import layout
from traitfuse.matchers.minutiae.census import DIGITS, LINES, STEP, VOTES, answers, questions
from traitfuse.matchers.minutiae.glance import KEPT, ODDS, lay_pairs, measures
from traitfuse.matchers.minutiae.layout import HAS_RIDGES
from traitfuse.matchers.minutiae.patches import patches_of
from traitfuse.matchers.minutiae.seeds import concord
from traitfuse.matchers.minutiae.turns import Vector
from traitfuse.matchers.vectors import WIDTH, aligned, below, larger, load, root, splat, store
from traitfuse.matchers.votes import WORD, count, digits_of, fetch_next, keep_larger, numbers

SEEDS = 4  # poses tried for each reference; more find weaker mates, and take longer
STRICTNESS = 1.25  # against the matcher's own slack, as chance has more tries in a gallery
PER_WEIGHT, PER_MINUTIA = 0.02, 0.1  # the support that chance gives a fuller print

# Subjects who get the closer look and the matcher, up to the `USUAL` population and in proportion
# beyond it. More find weaker mates; with these, the scan and the look take about as long.
DEPTH, FINALISTS, USUAL = 5000, 110, 100_000

# The rows of the table of pairs, which has 16 references' columns for each of their minutiae.
PX, PY, RX, RY, COS, SIN, WEIGHT, PAIR = range(0, 8 * WIDTH, WIDTH)

# The next tile's lines are fetched all the while: some with each pair of a pose, the rest earlier.
LATE = 2
EARLY = LINES - LATE * SEEDS * WORD


class Probe(NamedTuple):
    template: Array
    questions: tuple[Array, Array, Array]
    patches: Floats
    scanned: dict[int, tuple[Floats, Array]]
    """By a page's `id`, the scores and the choices of partners that the scan found there."""


class MinutiaeSieve(Sieve):
    """A sketch is the answers to votes, then what the closer look keeps."""

    def sketch(self, template: Bytes) -> bytes:
        row = template.copy().view(np.uint16)
        lines = answers(row)
        return b"".join(part.tobytes() for part in (lines, lines[:WORD], row[: layout.CODES]))

    def lay(self, page: Bytes, places: Array, sketches: Bytes) -> None:
        tiles, kept = _sections(page)
        tiles[places // WIDTH, :, places % WIDTH] = sketches.view(np.int32)[:, :LINES]
        kept[places] = sketches.view(np.uint16)[:, -KEPT:]

    def quotas(self, template: Bytes, population: int) -> tuple[int, int]:
        scale = max(population / USUAL, 1)
        return int(DEPTH * scale), int(FINALISTS * scale)

    def prepare(self, template: Bytes, population: int) -> Probe:
        row = template.copy().view(np.uint16)
        return Probe(row, questions(row), patches_of(row), {})

    def scan(self, probe: Probe, page: Bytes, count: int) -> Floats:
        scores, choices = _supports(_sections(page)[0][: -(-count // WIDTH)], *probe.questions)
        probe.scanned[id(page)] = scores, choices
        return scores[:count]

    def look(self, probe: Probe, page: Bytes, places: Array) -> Floats:
        tiles, kept = _sections(page)
        scores, choices = probe.scanned.get(id(page)) or _supports(
            tiles[: places[-1] // WIDTH + 1], *probe.questions
        )
        found = measures(probe.template, probe.questions[2], probe.patches, kept, choices, places)
        terms = np.column_stack([np.ones(len(places), np.float32), scores[places], found])
        ridges = probe.template[HAS_RIDGES] & kept[places, 2 * WORD + HAS_RIDGES] & 1
        return np.asarray((terms * ODDS[ridges]).sum(axis=1))


def _sections(page: Bytes) -> tuple[Array, Array]:
    """Tiles, whose lines have one word of each of 16 sketches; then rows for the closer look."""
    flat, end = page.reshape(-1), 4 * LINES * len(page)
    return (
        flat[:end].view(np.int32).reshape(-1, LINES, WIDTH),
        flat[end:].view(np.uint16).reshape(-1, KEPT),
    )


@kernel
def _supports(tiles: Array, votes: Array, heads: Array, words: Array) -> tuple[Floats, Array]:
    """Each reference's score, and for each tile the digits of its minutiae's choices."""
    flat, bests = votes.ravel(), aligned(len(tiles) * 2 * DIGITS * WIDTH, np.int32)
    bests = bests.reshape(len(tiles), 2 * DIGITS, WIDTH)
    choices, partners = aligned(WORD * WIDTH, np.int32), aligned(WORD * WIDTH, np.int32)
    pairs, seeds = aligned(WORD * PAIR, np.float32), aligned(SEEDS * PAIR, np.float32)
    scores, share = np.empty(len(tiles) * WIDTH, np.float32), -(-EARLY // max(len(votes), 1))
    for t in range(len(tiles)):
        tile, best = tiles[t], bests[t]
        best[:] = 0
        for slot in range(len(votes)):
            fetch_next(tile, slot * share, share)
            won = count(tile, flat, slot * VOTES, VOTES, 0, heads[slot])
            keep_larger(best, digits_of(slot)[:DIGITS] + won[:DIGITS], DIGITS)
        for slot in range(WORD):
            store(choices, slot * WIDTH, numbers(best, 2 * DIGITS, slot))
        for lane in range(WORD * WIDTH):
            partners[lane] = words[choices[lane] & (1 << DIGITS) - 1]
        chance = _pair_up(tile, choices, partners, pairs)
        store(scores, t * WIDTH, _best_support(pairs, seeds, tile) - chance)
    return scores, bests


@inlined
def _pair_up(tile: Array, choices: Array, partners: Array, pairs: Floats) -> Vector:
    """Fill the table of pairs. Returns the support that chance would give."""
    chance = splat(0.0)
    for slot in range(WORD):
        at = slot * WIDTH
        ends = load(partners, at), load(tile, at), load(choices, at)
        weight, trust = lay_pairs(pairs, slot * PAIR, WIDTH, ends, STEP * STRICTNESS, 0.5)
        chance += PER_WEIGHT * weight + PER_MINUTIA * below(0.0, trust)
    return chance


@inlined
def _heaviest(pairs: Floats, seeds: Floats) -> None:
    """For each reference, the heaviest of every `SEEDS`th pair."""
    seeds[:] = 0
    for slot in range(WORD):
        at, own = slot * PAIR, slot % SEEDS * PAIR
        heavier = below(load(seeds, own + WEIGHT), load(pairs, at + WEIGHT))
        for row in range(0, PAIR, WIDTH):
            old = load(seeds, own + row)
            store(seeds, own + row, old - heavier * old + heavier * load(pairs, at + row))


@inlined
def _best_support(pairs: Floats, seeds: Floats, tile: Array) -> Vector:
    best = splat(0.0)
    _heaviest(pairs, seeds)
    for number in range(SEEDS):
        seed = seeds[number * PAIR :]
        px, py, rx, ry = load(seed, PX), load(seed, PY), load(seed, RX), load(seed, RY)
        cos, sin, support = load(seed, COS), load(seed, SIN), load(seed, WEIGHT)
        for slot in range(WORD):
            at = slot * PAIR
            fetch_next(tile, EARLY + LATE * (number * WORD + slot), LATE)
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
