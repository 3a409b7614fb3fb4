"""Count scores as they come, so that memory does not grow with the number of pairs."""

from typing import Any

import numpy as np

from traitfuse import metrics
from traitfuse.core.arrays import Array, Floats
from traitfuse.fusion.scale import MAX_SCORE, RESOLUTION
from traitfuse.gallery.decision import USUAL_THRESHOLD

BINS = int(MAX_SCORE * RESOLUTION) + 2  # one for each score there can be, after one for failures
BIN_SCORES = np.r_[-np.inf, np.arange(BINS - 1) / RESOLUTION]
# Intervals are found at these scores, which lie closest where impostors are many.
RESAMPLED_AT = np.unique(np.round(np.linspace(0, 5, 501) ** 2 * RESOLUTION)) / RESOLUTION


def bins(scores: Floats) -> Array:
    return np.asarray(np.fmax(scores * RESOLUTION + 1, 0), np.intp)


class Counts:
    """Exact tallies of scores on the common scale, for each of some groups of pairs."""

    def __init__(self, groups: int = 1) -> None:
        self._counts = np.zeros((groups, 2, BINS), np.int64)

    def add(self, bins: Array, genuine: Array, groups: Array | int = 0) -> None:
        np.add.at(self._counts.reshape(-1), (2 * groups + ~genuine) * BINS + bins, 1)

    def tally(self, group: int = 0) -> metrics.Tally:
        used = np.flatnonzero(self._counts[group].any(axis=0))
        return metrics.Tally(BIN_SCORES[used], *self._counts[group][:, used])


def usual_rates(tally: metrics.Tally) -> dict[str, Any]:
    """At a gallery's default threshold. Each needs only its own kind of pair."""
    (genuine, impostor), accepted = tally.pairs, tally.scores >= USUAL_THRESHOLD
    return {
        "fmr_at_score_4": int(tally.impostor[accepted].sum()) / impostor if impostor else None,
        "fnmr_at_score_4": int(tally.genuine[~accepted].sum()) / genuine if genuine else None,
    }
