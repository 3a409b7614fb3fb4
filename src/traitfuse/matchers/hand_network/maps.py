"""Compare maps, (rows, columns, dimensions), whose cells are unit vectors in steps of 1/127."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from traitfuse.core.arrays import Array, Floats

UNIT = 127  # sums of products over 32×32 cells then fit float32 exactly, in any order
NUMBERS_AT_ONCE = 2**22  # of each side; more make products a little faster, and take memory


def similarities(probes: Array, references: Array, reach: int) -> Floats:
    """The cells' mean cosine at the best shift of up to `reach` cells, probes × references.

    It is weighted by the root of the overlap, so that strangers score alike at every shift.
    """
    side, size = probes.shape[1], int(np.prod(probes.shape[1:]))
    overlaps = side - abs(np.arange(-reach, reach + 1))
    weights = (1 / (UNIT**2 * side * np.sqrt(np.outer(overlaps, overlaps)))).astype(np.float32)
    scores = np.empty((len(probes), len(references)), np.float32)
    columns = max(NUMBERS_AT_ONCE // size, 1)
    rows = max(NUMBERS_AT_ONCE // (max(size, min(columns, len(references))) * weights.size), 1)
    for top in range(0, len(probes) if len(references) else 0, rows):
        some = probes[top : top + rows].astype(np.float32)
        framed = np.pad(some, ((0, 0), (reach, reach), (reach, reach), (0, 0)))
        shifted = sliding_window_view(framed, probes.shape[1:], (1, 2, 3)).reshape(-1, size)
        for left in range(0, len(references), columns):
            others = references[left : left + columns].astype(np.float32).reshape(-1, size)
            sums = (shifted @ others.T).reshape(len(some), weights.size, len(others))
            best = (sums * weights.reshape(-1, 1)).max(axis=1)
            scores[top : top + rows, left : left + columns] = best
    return scores
