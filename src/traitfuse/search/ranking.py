"""Choose the best owners, in a way that does not depend on how they are spread over indexes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from traitfuse.core.arrays import Array, Floats


class Sifted(NamedTuple):
    """The best rows of one index, for each of a probe's samples."""

    samples: Array
    """For each row, the number of the sample that it was compared with."""
    owners: Array
    first: Floats
    """The score in the scan of all rows."""
    second: Floats
    """The score in the closer look at the best of them."""
    quotas: Array
    """For each sample, how many of the whole gallery's owners pass on each of the two scores."""


def shortlist(sifted: Sequence[Sifted], population: int, wanted: int = 0) -> Array:
    """The sorted owners that any sample found in any index: `wanted` or more, if there are any.

    Every index must have been sifted with the same samples, `population` and `wanted`.
    """
    found = [np.empty(0, np.int64)]
    if sifted:
        samples, owners, first, second, _ = map(np.concatenate, zip(*sifted, strict=True))
        for sample, (depth, finalists) in enumerate(sifted[0].quotas.tolist()):
            rows = np.flatnonzero(samples == sample)
            if finalists < population:
                if depth < population:
                    rows = rows[leading(first[rows], owners[rows], depth)]
                    # The closer look may miss what the scan saw, so the scan's very best go on too.
                    ahead = leading(first[rows], owners[rows], (finalists + 1) // 2)
                    found.append(owners[rows[ahead]])
                rows = rows[leading(second[rows], owners[rows], max(finalists, wanted))]
            found.append(owners[rows])
    return np.unique(np.concatenate(found))


def leading(scores: Floats, owners: Array, count: int) -> Array:
    """The rows that rank no lower than the best row of the `count`th owner.

    Rows rank by score and then by owner. Those that lead the whole also lead any part of it.
    """
    if len(scores) <= count:
        return np.arange(len(scores))
    reach = count
    while True:
        least = np.partition(scores, -reach)[-reach]
        rows = np.flatnonzero(scores >= least)
        rows = rows[np.lexsort((owners[rows], -scores[rows]))]
        firsts = np.unique(owners[rows], return_index=True)[1]
        if len(firsts) >= count:
            last = rows[np.partition(firsts, count - 1)[count - 1]]
            tied = (scores[rows] == scores[last]) & (owners[rows] <= owners[last])
            return rows[: np.flatnonzero(tied)[-1] + 1]
        if reach == len(scores):
            return rows
        reach = min(3 * reach, len(scores))
