"""From a matcher's raw scores to the common scale, and from error rates to thresholds on it."""

import math
from dataclasses import dataclass
from functools import cached_property
from numbers import Real

import numpy as np

from traitfuse.core.arrays import Floats
from traitfuse.core.errors import BadInput

RESOLUTION = 1024  # steps in one unit; scores are rounded down to these, and so counted exactly
MAX_SCORE = 200.0
CAUTION = 3.0  # a fitted scale aims at this many times fewer false matches than it promises
TAIL_PAIRS = 20  # impostor pairs that must lie above a knot
MIN_IMPOSTORS = 500


@dataclass(frozen=True)
class Scale:
    """Straight lines between (raw score, score) knots. The last line runs on.

    That is an exponential tail, which is heavier than the near-Gaussian ones measured.
    """

    knots: tuple[tuple[float, float], ...]

    def __post_init__(self) -> None:
        rising = len(self.knots) > 1 and (np.diff(self.knots, axis=0) > 0).all()
        if not rising or self.knots[0][1] != 0:
            raise BadInput("a scale needs two or more rising knots, the first at score 0")

    def __call__(self, raw: Floats) -> Floats:
        return np.asarray(np.interp(raw, *self._lines))

    def raw_for(self, score: float) -> float:
        return float(np.interp(score, *self._lines[::-1]))

    @cached_property
    def _lines(self) -> Floats:
        (before, below), (last, top) = self.knots[-2:]
        end = last + (last - before) / (top - below) * MAX_SCORE, top + MAX_SCORE
        return np.transpose([*self.knots, end]).copy()

    @classmethod
    def fit(cls, impostors: Floats, stretch: float = 1.0) -> "Scale":
        """From raw scores of strangers, none of whom the matcher was fitted on.

        Beyond the data, the tail is taken to be `stretch` times as long as it looks.
        """
        if len(impostors) < MIN_IMPOSTORS:
            raise BadInput(
                f"a scale needs {MIN_IMPOSTORS} pairs of strangers, and there are "
                f"{len(impostors)}; add subjects or samples"
            )
        ordered = np.sort(impostors)[::-1].astype(float)
        top = math.log10(len(ordered) / TAIL_PAIRS / CAUTION)
        knots = [(float(np.quantile(ordered, 0.25)), 0.0)]
        for score in np.linspace(0, top, math.ceil(3 * top) + 1)[1:]:
            raw = ordered[int(len(ordered) * 10**-score / CAUTION)]
            if raw > knots[-1][0]:
                knots.append((float(raw), float(score)))
        tail = ordered[: max(len(ordered) // 200, 2 * TAIL_PAIRS)]
        decade = stretch * math.log(10) * float(tail.mean() - tail[-1])  # an exponential's raw step
        if not decade > 0:
            raise BadInput(
                "strangers' best scores are all equal: duplicate images, or unfit settings?"
            )
        return cls((*knots, (knots[-1][0] + decade, knots[-1][1] + 1)))


def rounded(scores: Floats) -> Floats:
    steps = np.floor(np.minimum(scores, MAX_SCORE) * RESOLUTION)
    return np.asarray(steps / RESOLUTION, np.float32)


def threshold(rate: float, name: str, tries: int = 1) -> float:
    """The score that any of `tries` strangers reaches with a chance of at most `rate`."""
    if not (isinstance(rate, Real) and 0 < rate < 1):
        raise BadInput(f"{name} is a fraction between 0 and 1, such as 1e-4, not {rate!r}")
    return round(math.log10(max(tries, 1)) - math.log10(rate), 6)
