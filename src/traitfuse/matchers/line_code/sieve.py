"""Search among line codes: a vote on everyone's broad strokes, then the matcher's coarse stage."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from traitfuse.core.arrays import Array, Bytes, Floats
from traitfuse.core.compute import kernel
from traitfuse.core.pipeline import Sieve
from traitfuse.matchers.line_code.elastic import BLOCK, cut, warp_cut
from traitfuse.matchers.line_code.encoding import (
    DIRECTIONS,
    DISCOUNT,
    QUALITY,
    REVERSIBLE,
    discounted,
)
from traitfuse.matchers.line_code.strokes import PITCH, ballot, strokes
from traitfuse.matchers.vectors import WIDTH, aligned, load, real, splat, store
from traitfuse.matchers.votes import WORD, count, fetch_next, keep_larger, numbers

if TYPE_CHECKING:
    from traitfuse.matchers.line_code.matcher import LineCode

LANES = WORD * WIDTH  # references in a tile
DIGITS = 8

# The poses that are tried, and each part's votes in each pose, for a thousand subjects and for a
# million. The scan's time grows with their product, and it finds weaker and more warped mates.
POSES, VOTES = (120, 44), (240, 160)
ROLLING = 1.75, 1.4  # for what may roll, as a finger: times the poses, and their reach up and down

# Subjects who get the closer look and the matcher. More find weaker mates, and take longer.
CLEAR_DEPTH, CLEAR_FINALISTS = 1500, 32
FAINT_DEPTH, FAINT_FINALISTS = 10_000, 300
FAINT, CLEAR = 0.80, 0.84  # a probe's qualities
FADING = 20_000, 1_000_000  # populations between which speed takes over from a faint probe's needs
FINGER_SHARE = 0.2  # of those needs; a finger's veins are broad, and the scan seldom loses them


class Probe(NamedTuple):
    cells: Bytes
    votes: Callable[[int], Array]
    """The ballot of the probe as it lies (0) or reversed (1), made when it is first needed."""


class LineSieve(Sieve):
    """A sketch is the strokes' signs, the coarse stage's blocks, and the notes that it needs."""

    matcher: "LineCode"

    def sketch(self, template: Bytes) -> bytes:
        cells = self.matcher.cells(template[None])[0].copy()
        signs = np.packbits(strokes(self._fine(cells), PITCH) > 0, bitorder="little")
        notes = cells[-1, REVERSIBLE : DISCOUNT + 1]
        return b"".join(part.tobytes() for part in (signs, cut(cells, self.matcher.coarse), notes))

    def lay(self, page: Bytes, places: Array, sketches: Bytes) -> None:
        tiles, blocks, notes = self._sections(page)
        head = tiles.shape[1] // 8
        _scatter(tiles, places, sketches[:, :head].copy().view(np.int32))
        blocks.reshape(len(page), -1).view(np.uint8)[places] = sketches[:, head:-2]
        notes[places] = sketches[:, -2:]

    def quotas(self, template: Bytes, population: int) -> tuple[int, int]:
        """A faint probe gets more, as both stages rank its mate worse."""
        quality = self.matcher.cells(template[None])[0, -1, QUALITY] / 255
        share = np.interp(quality, (FAINT, CLEAR), (1, 0))
        share *= np.interp(np.log(max(population, 1)), np.log(FADING), (1, 0))
        share *= FINGER_SHARE if self.matcher.settings.better_half else 1
        reach, usual = 2 * population**0.5, super().quotas(template, population)[1]
        return (
            int(max(300 + reach, CLEAR_DEPTH, share * FAINT_DEPTH)),
            int(max(usual, CLEAR_FINALISTS, share * min(reach, FAINT_FINALISTS))),
        )

    def prepare(self, template: Bytes, population: int) -> Probe:
        cells = self.matcher.cells(template[None])
        both = np.concatenate([cells, self.matcher.reversed(cells)])
        poses, votes = (int(np.interp(np.log10(population), (3, 6), v)) for v in (POSES, VOTES))
        more, tall = ROLLING if self.matcher.settings.better_half else (1, 1)
        effort = round(poses * more), votes - votes % 16, tall
        return Probe(both, cache(lambda end: ballot(self._fine(both[end]), *effort)))

    def scan(self, probe: Probe, page: Bytes, count: int) -> Floats:
        tiles, _, notes = self._sections(page)
        tiles = tiles[: -(-count // LANES)]
        scores = _tally(tiles, probe.votes(0))[:count]
        if (either_end := self._either_end(probe, notes[:count])).any():
            np.maximum(scores, _tally(tiles, probe.votes(1))[:count], out=scores, where=either_end)
        return scores

    def look(self, probe: Probe, page: Bytes, places: Array) -> Floats:
        _, blocks, notes = self._sections(page)
        blocks, notes, stage = blocks[places], notes[places], self.matcher.coarse
        scores = warp_cut(probe.cells[0], blocks, stage)
        if (turned := self._either_end(probe, notes)).any():
            scores[turned] = np.fmax(
                scores[turned], warp_cut(probe.cells[1], blocks[turned], stage)
            )
        return discounted(scores, probe.cells[0, -1, DISCOUNT], notes[:, 1])

    def _either_end(self, probe: Probe, notes: Bytes) -> Array:
        return np.asarray(notes[:, 0] | probe.cells[0, -1, REVERSIBLE], bool)

    def _fine(self, cells: Bytes) -> Bytes:
        return cells[: self.matcher.coarse.top]

    def _sections(self, page: Bytes) -> tuple[Array, Array, Bytes]:
        """A page holds tiles of strokes, then rows of blocks, then rows of notes."""
        rows, columns = (side // 2 for side in self.matcher.settings.shape)
        lines, flat = rows * columns // PITCH**2 * DIRECTIONS, page.reshape(-1)
        first, last = len(page) * lines // 8, -2 * len(page)
        return (
            flat[:first].view(np.int32).reshape(-1, lines, WIDTH),
            flat[first:last].view(np.int16).reshape(len(page), rows // 16, columns // 16, 2, BLOCK),
            flat[last:].reshape(-1, 2),
        )


@kernel
def _scatter(tiles: Array, places: Array, words: Array) -> None:
    """Write each row's bits down its lane, for all the rows at once that share a bit of a word."""
    turned, mask = np.zeros((words.shape[1], WIDTH), np.int32), np.zeros(WIDTH, np.int32)
    for row, place in enumerate(places):
        mask[place % WIDTH] = 1 << (place // WIDTH % WORD)
        for k in range(words.shape[1]):
            turned[k, place % WIDTH] = words[row, k]
        if row + 1 == len(places) or places[row + 1] // WIDTH != place // WIDTH:
            tile, lanes = tiles[place // LANES], load(mask, 0)
            for line in range(len(tile)):
                new = splat(0) - (load(turned, line // WORD * WIDTH) >> line % WORD & 1)
                old = load(tile, line * WIDTH)
                store(tile, line * WIDTH, old ^ (lanes & (old ^ new)))
            mask[:] = 0


@kernel
def _tally(tiles: Array, votes: Array) -> Floats:
    """For each reference, the sum over the parts of the most votes in any pose."""
    parts, poses, size = votes.shape
    flat, best = votes.ravel(), aligned(DIGITS * WIDTH, np.int32)
    scores, share = np.zeros((len(tiles), LANES), np.float32), -(-tiles.shape[1] // (parts * poses))
    for t in range(len(tiles)):
        tile, own = tiles[t], scores[t]
        for part in range(parts):
            best[:] = 0
            for pose in range(part * poses, (part + 1) * poses):
                fetch_next(tile, pose * share, share)
                keep_larger(best, count(tile, flat, pose * size, size, -1, 0), 0)
            for bit in range(WORD):
                store(own, bit * WIDTH, load(own, bit * WIDTH) + real(numbers(best, DIGITS, bit)))
    return scores.ravel()
