"""Compare codes of regions that may lie the other way round, as a finger with no clear taper."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from traitfuse.core.arrays import Array, Floats


class BothWays(NamedTuple):
    given: Array
    turned: Array
    reversible: Array
    """Which rows of `turned` count."""


def either_way(
    compare: Callable[[Array, Array], Floats], probes: BothWays, references: BothWays
) -> Floats:
    """Each pair's best score: as given, or with one side turned."""
    scores, rows, columns = (
        compare(probes.given, references.given),
        probes.reversible,
        references.reversible,
    )
    scores[rows] = np.fmax(scores[rows], compare(probes.turned[rows], references.given))
    others = compare(probes.given, references.turned[columns])
    scores[:, columns] = np.fmax(scores[:, columns], others)
    return scores
