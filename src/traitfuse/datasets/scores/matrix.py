"""Labelled matrices: a row for each probe, and a column for each reference."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from traitfuse.core.arrays import Array, Floats
from traitfuse.core.errors import BadInput
from traitfuse.datasets.scores.cells import Numbers
from traitfuse.datasets.scores.pairs import Pairs, Side, plain_name
from traitfuse.datasets.table import filled, split_rows

SUMMARIES = {"total", "totals", "sum", "mean", "average"}


def read_matrix(text: str, numbers: Numbers, separator: str, start: int) -> tuple[Pairs, Floats]:
    """The references are named on line `start`."""
    rows = (row for row in split_rows(numbers.path, text, separator) if row[0] >= start)
    _, header = next(rows, (0, [""]))
    header = filled(header)
    if "" in header[1:] or len(header) < 2:
        raise numbers.error(start, "a column of the matrix has no name")
    probes, scores, width = list[str](), [], len(header)
    for line, cells in rows:
        if cells[:width] == header:
            continue
        if len(cells) < width or any(cells[width:]):
            raise numbers.error(line, f"{len(cells)} cells under {width} columns")
        if not cells[0]:
            raise numbers.error(line, "the row has no name")
        probes.append(cells[0])
        scores.append(numbers.read(cells[1:width], [line] * (width - 1)))
    if not scores:
        raise numbers.error(start, "no scores follow")
    return from_matrix(str(numbers.path), probes, header[1:], np.stack(scores))


def from_matrix(
    place: str,
    probes: Sequence[str],
    references: Sequence[str],
    scores: Floats,
    compared: Array | None = None,
) -> tuple[Pairs, Floats]:
    """Without `compared`, every gap is a failure, except a whole triangle or diagonal of them."""
    names = [list(map(plain_name, side)) for side in (probes, references)]
    for side, kind in zip(names, ("row", "column"), strict=True):
        for name, times in Counter(side).most_common(1):
            if times > 1:
                raise BadInput(f"{place}: {times} {kind}s of the matrix are named {name[:40]!r}")
    for name in set(names[0]) ^ set(names[1]):
        if name.casefold() in SUMMARIES:
            raise BadInput(f"{place}: {name!r} seems to sum up the scores; remove it")
    if compared is None:
        compared = np.ones(scores.shape, bool)
        if names[0] == names[1]:
            lower = np.tri(len(scores), k=-1, dtype=bool)
            for area in (lower, lower.T, np.eye(len(scores), dtype=bool)):
                if np.isnan(scores[area]).all():
                    compared &= ~area
    sides = map(Side, names, np.nonzero(compared))
    return Pairs.between(*sides), scores[compared].astype(float)
