"""The matcher of one trait or one join, with the scale for its scores."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from traitfuse.core.arrays import Floats
from traitfuse.core.errors import BadInput
from traitfuse.core.pipeline import Matcher
from traitfuse.fusion.evidence import any_of
from traitfuse.fusion.scale import Scale
from traitfuse.matchers import MATCHERS, PRESETS
from traitfuse.recognizer.joins import Join
from traitfuse.recognizer.recipe import ChannelRecipe
from traitfuse.recognizer.samples import Rows


@dataclass(frozen=True)
class Channel:
    kind: str
    """The matcher's name."""
    matcher: Matcher
    scale: Scale | None
    """None until it is trained, where the settings are not the measured ones."""
    join: Join | None = None
    measured: Scale | None = None
    """A gallery's own measurement, from score to score. It is never saved."""

    @classmethod
    def of(cls, trait: str, recipe: ChannelRecipe, join: Join | None = None) -> Self:
        (kind, matcher), preset = recipe.matcher_for(trait), PRESETS[trait]
        measured = matcher.settings == MATCHERS[preset.matcher](preset.settings, {}).settings
        knots = recipe.knots or (preset.knots if measured else None)
        return cls(kind, matcher, Scale(knots) if knots else None, join)

    def score(self, probes: Rows, references: Rows, shape: tuple[int, int]) -> Floats:
        """Owners × owners. An owner's several samples count as one try."""
        if self.scale is None:
            raise BadInput("a recipe with its own settings has no scale yet; train it first")
        scores = self.scale(self.matcher.compare(probes.templates, references.templates))
        if self.measured:
            scores = np.minimum(scores, self.measured(scores))
        (rows, row_starts), (columns, column_starts) = probes.firsts(), references.firsts()
        if scores.shape != (len(rows), len(columns)):
            scores = any_of(
                scores, lambda v: np.add.reduceat(np.add.reduceat(v, row_starts), column_starts, 1)
            )
        if scores.shape == shape:
            return scores
        everyone = np.full(shape, np.nan)
        everyone[np.ix_(rows, columns)] = scores
        return everyone
