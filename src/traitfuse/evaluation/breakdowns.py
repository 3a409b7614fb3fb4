"""Errors by the manifest's extra columns, and by the quality of the images."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from traitfuse import metrics
from traitfuse.core.arrays import Array, Floats
from traitfuse.core.parts import natural
from traitfuse.evaluation.counting import Counts, bins, usual_rates
from traitfuse.gallery.decision import USUAL_THRESHOLD

MAX_VALUES = 12  # of one column; more leave too few pairs in each
QUALITY_STEPS = 50
MAX_DISCARDED = 0.5
ACROSS, OTHERS, BLANK = "(two different values)", "(other values)", "(blank)"


class ByColumn:
    """The pairs whose two captures share each value, and last those whose values differ."""

    def __init__(self, values: Sequence[str]) -> None:
        groups = _grouped([value or BLANK for value in values])
        places = {name: place for place, name in enumerate(dict.fromkeys(sorted(groups, key=_up)))}
        self._names, self._groups = [*places, ACROSS], np.array([places[name] for name in groups])
        self._counts = Counts(len(self._names))

    def add(self, scores: Floats, genuine: Array, probes: Array, references: Array) -> None:
        first, second = self._groups[probes], self._groups[references]
        groups = np.where(first == second, first, len(self._names) - 1)
        self._counts.add(bins(scores), genuine, groups)

    def figures(self) -> dict[str, dict[str, Any]]:
        tallies = {name: self._counts.tally(group) for group, name in enumerate(self._names)}
        return {
            name: {
                "eer": metrics.eer(tally) if all(tally.pairs) else None,
                **usual_rates(tally),
                "genuine": tally.pairs[0],
                "impostor": tally.pairs[1],
            }
            for name, tally in tallies.items()
            if any(tally.pairs)
        }


def _grouped(values: Sequence[str]) -> list[str]:
    """Many numbers become four ranges. Of many words, the commonest stay."""
    counts = Counter(values)
    if len(counts) <= MAX_VALUES:
        return list(values)
    try:
        numbers = np.array([np.nan if value == BLANK else value for value in values], float)
    except ValueError:
        common = {value for value, times in counts.most_common(MAX_VALUES) if times > 1}
        return [value if value in common else OTHERS for value in values]
    known = np.isfinite(numbers)
    quartiles = np.quantile(numbers[known] if known.any() else [0], [0.25, 0.5, 0.75])
    quarters = np.where(known, np.searchsorted(quartiles, numbers), -1)
    ranges = {q: numbers[quarters == q] for q in np.unique(quarters[known])}
    names = {q: f"{own.min():g} to {own.max():g}" for q, own in ranges.items()}
    return [names.get(quarter, BLANK) for quarter in quarters]


def _up(name: str) -> tuple[bool, object]:
    return name in (OTHERS, BLANK), natural(name)


class ByQuality:
    """The FNMR of one trait as its poorest genuine pairs are set aside. Failures go first."""

    def __init__(self, qualities: Floats) -> None:
        known = np.fmax(qualities, -1)
        steps = np.quantile(known, np.arange(QUALITY_STEPS) / QUALITY_STEPS)
        self._levels = np.searchsorted(steps, known)
        self._counts = np.zeros((2, QUALITY_STEPS + 1), np.int64)  # accepted, rejected

    def add(self, scores: Floats, genuine: Array, probes: Array, references: Array) -> None:
        poorer = np.minimum(self._levels[probes[genuine]], self._levels[references[genuine]])
        rejected = ~(scores[genuine] >= USUAL_THRESHOLD)
        np.add.at(self._counts, (rejected.astype(int), poorer), 1)

    def figures(self) -> dict[str, list[float]]:
        counts = self._counts[:, self._counts.any(axis=0)]
        left = np.cumsum(counts[:, ::-1], axis=1)[:, ::-1]
        discarded = 1 - left.sum(axis=0) / max(counts.sum(), 1)
        shown = discarded <= MAX_DISCARDED
        fnmr = left[1] / left.sum(axis=0)
        return {"discarded": discarded[shown].tolist(), "fnmr_at_score_4": fnmr[shown].tolist()}
