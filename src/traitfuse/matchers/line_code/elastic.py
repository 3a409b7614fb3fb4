"""Compare two line codes under the best smooth warp.

The reference is cut into blocks of 8×8 cells, and each block is compared with the probe at every
shift. The probe wraps round at its borders, so that all shifts are alike for a stranger. A block's
agreement is divided by its own spread over the shifts. That discounts a lone straight crease, which
fits anywhere, and keeps strangers' scores alike on sharp and blurred sensors. Dynamic programming
then picks a shift for each block, and charges for each step between neighbours.
"""

from typing import Any, NamedTuple

import numpy as np

from traitfuse.core.arrays import Array, Bytes
from traitfuse.core.compute import inlined, kernel
from traitfuse.matchers.adders import bits_in
from traitfuse.matchers.vectors import (
    SHORTS,
    aligned,
    larger,
    load,
    load_eight,
    magnitude,
    peak,
    scaled,
    shorts,
    slide,
    smaller,
    splat_eight,
    store,
    total,
)

BLOCK = 8  # cells on a block's side
BLOCK_BITS = 256  # each cell gives four of its eight orientations
UNIT = 16  # fixed-point steps in one spread; 64 blocks of the lowest agreement fit in int16
MIN_SPREAD = 5.0  # bits; a block that hardly varies with the shift is not magnified further

Shorts = Any


class Stage(NamedTuple):
    """One pass of the search. Costs and the cap are in spreads × UNIT."""

    top: int  # the first of a template's rows of cells that this stage reads
    rows: int
    gap: int  # columns between a block's cells
    shifts: int  # vertical shifts, an even number; there are always SHORTS horizontal ones
    one_step: int  # the cost when neighbouring blocks' shifts differ by one
    two_steps: int  # and by two; more is not allowed
    cap: int  # the most that one block may give, so that a shared smudge is no match
    better_half: float  # the weight of the upper or lower half alone, against the whole


@inlined
def _word(first: Any, second: Any, third: Any, fourth: Any) -> Any:
    """Four cells, giving their even and their odd orientations in turn."""
    return (first & 0x0F) | (second & 0xF0) | ((third & 0x0F) | (fourth & 0xF0)) << 8


@inlined
def _probe_words(cells: Bytes, stage: Stage) -> Array:
    """The word that starts at each cell, with a wrapped margin for the shifts."""
    rows, columns = cells.shape
    words = np.empty((rows + stage.shifts, columns + SHORTS), np.int16)
    row = np.empty(3 * columns, np.uint8)  # three times over, so that no index has to wrap
    at, gap = columns - SHORTS // 2, stage.gap
    a, b, c, d = row[at:], row[at + gap :], row[at + 2 * gap :], row[at + 3 * gap :]
    for y in range(len(words)):
        source, target = cells[(y - stage.shifts // 2) % rows], words[y]
        for start in range(0, len(row), columns):
            copy = row[start:]
            for x in range(columns):
                copy[x] = source[x]
        for x in range(len(target)):
            target[x] = _word(a[x], b[x], c[x], d[x])
    return words


@inlined
def _reference_words(cells: Bytes, gap: int, blocks: Array) -> None:
    """Cut the cells into `blocks`, each two columns of eight words."""
    for row in range(blocks.shape[0]):
        for k in range(BLOCK):
            source = cells[row * BLOCK + k]
            for half in range(2 * blocks.shape[1]):
                own = source[half * 4 * gap :]
                word = _word(own[0], own[gap], own[2 * gap], own[3 * gap])
                blocks[row, half // 2, half % 2, k] = word


@inlined
def _differences(words: Array, at: int, column: tuple[Shorts, ...]) -> Shorts:
    own = load_eight(words, at, words.shape[1])
    top = own[0] ^ column[0], own[1] ^ column[1], own[2] ^ column[2], own[3] ^ column[3]
    rest = own[4] ^ column[4], own[5] ^ column[5], own[6] ^ column[6], own[7] ^ column[7]
    return bits_in(top + rest)


@inlined
def _agreement(
    words: Array, start: int, reference: Array, stage: Stage, block: Array
) -> tuple[float, float]:
    """Fill `block` with the bits in agreement beyond chance. Return their mean and spread."""
    half, stride = 4 * stage.gap, words.shape[1]
    left, right = splat_eight(reference, 0, 1), splat_eight(reference, BLOCK, 1)
    chance, sums, magnitudes = shorts(BLOCK_BITS // 2), shorts(0), shorts(0)
    for shift in range(0, stage.shifts, 2):  # two rows at once share most of their loads
        at = start + shift * stride
        upper = chance - _differences(words, at, left)
        lower = chance - _differences(words, at + stride, left)
        upper -= _differences(words, at + half, right)
        lower -= _differences(words, at + stride + half, right)
        store(block, shift * SHORTS, upper)
        store(block, (shift + 1) * SHORTS, lower)
        sums += upper + lower
        magnitudes += magnitude(upper) + magnitude(lower)
    share = 1 / (stage.shifts * SHORTS)
    return total(sums) * share, max(total(magnitudes) * share, MIN_SPREAD)


@inlined
def _weigh(block: Array, spread: float, stage: Stage) -> None:
    gain, cap = shorts(int(1024 * UNIT / spread)), shorts(stage.cap)
    for at in range(0, len(block), SHORTS):
        store(block, at, smaller(scaled(load(block, at), gain), cap))


@inlined
def _sideways(row: Shorts, one_step: Shorts, two_steps: Shorts) -> Shorts:
    near = larger(slide(row, 1), slide(row, -1)) - one_step
    far = larger(slide(row, 2), slide(row, -2)) - two_steps
    return larger(row, larger(near, far))


@inlined
def _link(source: Array, target: Array, stage: Stage) -> None:
    """Add to each of the target's shifts the best that the source offers from nearby ones."""
    one_step, two_steps, last = (
        shorts(stage.one_step),
        shorts(stage.two_steps),
        len(source) - SHORTS,
    )
    before = above = here = _sideways(load(source, 0), one_step, two_steps)
    below = _sideways(load(source, SHORTS), one_step, two_steps)
    for at in range(0, len(source), SHORTS):
        after = _sideways(load(source, min(at + 2 * SHORTS, last)), one_step, two_steps)
        near, far = larger(above, below) - one_step, larger(before, after) - two_steps
        store(target, at, load(target, at) + larger(here, larger(near, far)))
        before, above, here, below = above, here, below, after


@inlined
def _gather(chain: Array, end: int, stage: Stage) -> None:
    """Link a row of blocks from both its ends in to the block at `end`."""
    for k in range(end):
        _link(chain[k], chain[k + 1], stage)
    for k in range(len(chain) - 1, end, -1):
        _link(chain[k], chain[k - 1], stage)


@inlined
def _peak(block: Array) -> float:
    best = load(block, 0)
    for at in range(SHORTS, len(block), SHORTS):
        best = larger(best, load(block, at))
    return float(peak(best) / UNIT)


@inlined
def _best_warp(words: Array, reference: Array, stage: Stage, work: Array, spreads: Array) -> float:
    """A block's mean agreement, in spreads, less the warp's cost.

    Blocks are linked as a comb: each row's two arms run in to a spine down the middle.
    """
    down, across = reference.shape[:2]
    row, spine = work[:across], work[across:]
    half, upper, lower = down // 2, 0.0, 0.0
    for y in range(down):
        for x in range(across):
            start = BLOCK * (y * words.shape[1] + x * stage.gap)
            mean, spreads[x] = _agreement(words, start, reference[y, x], stage, row[x])
            if y < half:
                upper -= mean / spreads[x]
            else:
                lower -= mean / spreads[x]
        for x in range(across):
            _weigh(row[x], spreads[x], stage)
        _gather(row, across // 2, stage)
        for at in range(0, work.shape[1], SHORTS):
            store(spine[y], at, load(row[across // 2], at))
    _gather(spine[:half], half - 1, stage)
    _gather(spine[half:], 0, stage)
    better = max(upper + _peak(spine[half - 1]), lower + _peak(spine[half]))
    _link(spine[half - 1], spine[half], stage)
    whole = upper + lower + _peak(spine[half])
    return float((whole + stage.better_half * (2 * better - whole)) / (down * across))


@inlined
def _working_room(across: int, stage: Stage) -> tuple[Array, Array]:
    size = (across + stage.rows // BLOCK) * stage.shifts * SHORTS
    return aligned(size, np.int16).reshape(-1, stage.shifts * SHORTS), np.empty(across)


@kernel
def cut(cells: Bytes, stage: Stage) -> Array:
    """All that a stage reads of a reference: its blocks, each two columns of eight words."""
    across = cells.shape[1] // (BLOCK * stage.gap)
    blocks = np.empty((stage.rows // BLOCK, across, 2, BLOCK), np.int16)
    _reference_words(cells[stage.top : stage.top + stage.rows], stage.gap, blocks)
    return blocks


@kernel
def warp_cut(probe: Bytes, blocks: Array, stage: Stage) -> Array:
    """Score one probe's cells against references that are already `cut`."""
    words = _probe_words(probe[stage.top : stage.top + stage.rows], stage)
    work, spreads = _working_room(blocks.shape[2], stage)
    scores = np.empty(len(blocks), np.float32)
    for r in range(len(blocks)):
        scores[r] = _best_warp(words, blocks[r], stage, work, spreads)
    return scores


@kernel
def warp_scores(probes: Bytes, references: Bytes, wanted: Array, stage: Stage) -> Array:
    """Score each probe's cells against each reference's, where `wanted`; NaN elsewhere."""
    count, own = len(references), slice(stage.top, stage.top + stage.rows)
    across = references.shape[2] // (BLOCK * stage.gap)
    blocks = np.empty((count, stage.rows // BLOCK, across, 2, BLOCK), np.int16)
    for r in range(count):
        if wanted[:, r].any():
            _reference_words(references[r, own], stage.gap, blocks[r])
    work, spreads = _working_room(across, stage)
    scores = np.full(wanted.shape, np.nan, np.float32)
    for p in range(len(probes)):
        if wanted[p].any():
            words = _probe_words(probes[p, own], stage)
            for r in range(count):
                if wanted[p, r]:
                    scores[p, r] = _best_warp(words, blocks[r], stage, work, spreads)
    return scores
