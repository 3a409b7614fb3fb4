"""A stricter scale, from the scores that a gallery's own strangers get on the model's.

Scores are kept as counts of 256 levels, which are finest near 0.
"""

import math
from typing import NamedTuple

import numpy as np

from traitfuse.core.arrays import Array, Bytes, Floats
from traitfuse.fusion.scale import TAIL_PAIRS, Scale

STEPS = 32  # levels to each doubling of 1 + score
EDGES = 2.0 ** (np.arange(257) / STEPS) - 1
MIN_PAIRS = 45  # those of ten people
TAIL_SHARE = 0.005  # of many pairs, the best that show how the tail runs on
SURPRISE = 7.0  # nats; with less, chance would often tighten a sound scale
CAUTION = 2.0  # a broken promise is mended to this many times fewer false matches
CHANCE = 0.01  # a score that any of the pairs reaches more rarely is one person enrolled twice


class Measurement(NamedTuple):
    pairs: int
    set_aside: int
    """Pairs so far above the others that they are taken for duplicates, and not counted."""
    rates: dict[int, float]
    """The share of the counted pairs that reach the model's scores 2, 3 and 4."""
    scale: Scale | None
    """From the model's score to the measured one. None while the model's promise holds."""


def levels(scores: Floats) -> Bytes:
    return np.asarray(STEPS * np.log2(1 + np.clip(scores, 0, EDGES[-2])), np.uint8)


def measure(counts: Array) -> Measurement:
    pairs = int(counts.sum())
    kept = _strangers(counts) if pairs >= MIN_PAIRS else counts
    above = _above(kept)
    rates = {s: float(np.interp(s, EDGES, above) / max(above[0], 1)) for s in (2, 3, 4)}
    scale = _scale(above) if pairs >= MIN_PAIRS and _broken(above) else None
    return Measurement(pairs, pairs - int(above[0]), rates, scale)


def _above(counts: Array) -> Array:
    """How many scores reach each edge."""
    return np.append(np.cumsum(counts[::-1])[::-1], 0)


def _broken(above: Array) -> bool:
    """Whether more pairs reach some score than it promises, by the Chernoff bound on a Poisson.

    High scores count only once many pairs should reach them, or a few duplicates would do.
    """
    tested = (EDGES >= 1) & (max(3, math.log10(above[0] / 10)) >= EDGES)
    promised = above[0] * 10.0 ** -EDGES[tested]
    seen = np.maximum(above[tested], promised)
    return bool((seen * np.log(seen / promised) - seen + promised).max() > SURPRISE)


def _strangers(counts: Array) -> Array:
    """Without the scores that lie apart from the rest. A tail is followed as far as it leads."""
    above = _above(counts)
    median = EDGES[np.argmax(above <= above[0] / 2)]
    reach = max(math.log10(above[0] / CHANCE), 2 * median)
    while True:
        kept = np.where(EDGES[:-1] <= reach, counts, 0)
        start, count, decade = _tail(_above(kept))
        reach = max(reach, EDGES[start] + decade * math.log10(count / CHANCE))
        if counts[EDGES[:-1] <= reach].sum() == kept.sum():
            return kept


def _tail(above: Array) -> tuple[int, int, float]:
    """The level where the best scores start, their number, and the step that leaves a tenth.

    The step is an exponential's, made longer by one standard error.
    """
    wanted = min(max(TAIL_SHARE * above[0], TAIL_PAIRS), above[0] / 2)
    start = int(np.flatnonzero(above >= wanted)[-1])
    count = int(above[start])
    excess = np.trapezoid(above[start:], EDGES[start:]) / count
    return start, count, float(math.log(10) * excess * (1 + 1 / math.sqrt(count)))


def _scale(above: Array) -> Scale:
    start, count, decade = _tail(above)
    knots = [(0.0, 0.0)]
    for edge, reaching in zip(EDGES[1 : start + 1], above[1:], strict=False):
        score = math.log10(above[0] / reaching / CAUTION)
        if score > knots[-1][1]:
            knots.append((float(edge), score))
    last = math.log10(above[0] / count / CAUTION)
    return Scale((*knots, (float(EDGES[start]) + decade, max(last, 0) + 1)))
