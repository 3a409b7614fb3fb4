"""Any number of distractors, each spliced from the templates of two real strangers.

A distractor is a function of its number, so a million of them need not be kept.
"""

import numba
import numpy as np

from traitfuse.matchers.minutiae import layout

ROLL = 3  # cells by which each side of a line code may move


class LineCrowd:
    """The left of one line code and the right of another, cut anywhere but in the outer eighths."""

    def __init__(self, matcher, sources, size):
        cells, rng = matcher.cells(sources), np.random.default_rng(0)
        rolled = np.stack([cells] * (2 * ROLL + 1))
        for k, each in enumerate(rolled):
            each[:, :-1] = np.roll(each[:, :-1], k - ROLL, axis=2)
        self._cells, columns = rolled.reshape(-1, *cells.shape[1:]), cells.shape[2]
        self._pairs = rng.integers(len(self._cells), size=(size, 2))
        self._cuts = rng.integers(columns // 8, 7 * columns // 8, size)

    def __call__(self, numbers):
        return _splice_lines(self._cells, self._pairs[numbers], self._cuts[numbers])


@numba.njit(nogil=True)
def _splice_lines(cells, pairs, cuts):
    made = np.empty((len(pairs), *cells.shape[1:]), np.uint8)
    for k in range(len(pairs)):
        for y in range(cells.shape[1]):
            left, right, row = cells[pairs[k, 0], y], cells[pairs[k, 1], y], made[k, y]
            for x in range(len(row)):
                row[x] = left[x] if x < cuts[k] else right[x]
    return made.reshape(len(pairs), -1)


class PrintCrowd:
    """One print, with another of its sensor laid over it beyond a line, on up to half its area.

    Ridges, minutiae and their codes all come along. Every sensor has an equal share.
    """

    def __init__(self, sensors, size):
        self._prints, rng = np.concatenate(sensors).view(np.uint16), np.random.default_rng(0)
        sensor = np.repeat(np.arange(len(sensors)), [len(each) for each in sensors])
        odds = 1 / np.bincount(sensor)[sensor]
        first = rng.choice(len(sensor), size, p=odds / odds.sum())
        kinds, second = 1000 * sensor + self._prints[:, layout.PITCH], first.copy()
        for kind in np.unique(kinds):  # grids of one pitch
            own = kinds[first] == kind
            second[own] = rng.choice(np.flatnonzero(kinds == kind), own.sum())
        self._pairs, self._cuts = np.c_[first, second], np.exp(2j * np.pi * rng.random(size))
        self._cuts *= rng.uniform(0.01, 0.3, size)
        self._moves, self.sensors = rng.integers(-2, 3, (size, 2)), sensor[first]

    def __call__(self, numbers):
        choices = self._pairs[numbers], self._cuts[numbers], self._moves[numbers]
        return _splice_prints(self._prints, *choices).view(np.uint8)


@numba.njit(nogil=True)
def _splice_prints(prints, pairs, cuts, moves):
    made = np.zeros((len(pairs), layout.LENGTH), np.uint16)
    for k, row in enumerate(made):
        both = prints[pairs[k, 0]], prints[pairs[k, 1]]
        columns, rows = [int(p[layout.COLUMNS]) for p in both], [int(p[layout.ROWS]) for p in both]
        dx = (columns[0] - columns[1]) // 2 + moves[k, 0]
        dy = (rows[0] - rows[1]) // 2 + moves[k, 1]
        middle, unit = complex(columns[0], rows[0]) / 2, layout.SUBPIXELS * both[0][layout.PITCH]
        cut = cuts[k] / abs(cuts[k])
        middle += cuts[k].conjugate() * min(columns[0], rows[0])
        row[: layout.X] = both[0][: layout.X]
        for y in range(rows[0]):
            for x in range(columns[0] - 1):
                at = layout.CELLS + y * columns[0] + x
                if ((complex(x, y) - middle) * cut).real < 0:
                    row[at] = both[0][at]
                elif 0 <= x - dx < columns[1] and 0 <= y - dy < rows[1]:
                    row[at] = both[1][layout.CELLS + (y - dy) * columns[1] + x - dx]
        count = 0
        for slot in range(layout.SLOTS):
            for side, source in enumerate(both):
                x = source[layout.X + slot] / unit + side * dx
                y = source[layout.Y + slot] / unit + side * dy
                shown = (((complex(x, y) - middle) * cut).real >= 0) == side
                inside = 0 <= x < columns[0] and 0 <= y < rows[0]
                if slot < source[layout.COUNT] and shown and inside and count < layout.SLOTS:
                    row[layout.X + count], row[layout.Y + count] = x * unit, y * unit
                    row[layout.ANGLE + count] = source[layout.ANGLE + slot]
                    row[layout.QUALITY + count] = source[layout.QUALITY + slot]
                    for at in range(layout.CODES, layout.LENGTH, 2 * layout.SLOTS):
                        row[at + 2 * count] = source[at + 2 * slot]
                        row[at + 2 * count + 1] = source[at + 2 * slot + 1]
                    count += 1
        row[layout.COUNT] = count
    return made
