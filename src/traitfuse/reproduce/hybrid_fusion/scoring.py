"""Score every probe against every subject, by the paper's method and by the default recipe."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from traitfuse.core.arrays import Array, Floats
from traitfuse.core.errors import AcquisitionError
from traitfuse.core.parts import Slot
from traitfuse.matchers.gabor_fisher.codes import joined_code
from traitfuse.matchers.gabor_fisher.distances import similarities
from traitfuse.matchers.gabor_fisher.reduction import fit_projection
from traitfuse.matchers.gabor_fisher.settings import GaborFisherSettings
from traitfuse.recognizer import Recognizer, Sample, Stack
from traitfuse.recognizer.sources import Sources
from traitfuse.reproduce.hybrid_fusion.scenarios import Unit
from traitfuse.reproduce.hybrid_fusion.split import Split

# The paper names neither its kernel nor its distance. With these limits the analysis is exact.
PAPER = GaborFisherSettings(kernel="fractional-power", landmarks=4096, dimensions=1024)


class UnitScores(NamedTuple):
    """Probes × subjects, with NaN where a part is missing."""

    trained: Floats
    unseen: Floats
    """Within each half of the subjects, by a reduction that was fitted on the other half."""
    features: int
    dimensions: int


def codes_of(capture: Sequence[Sample]) -> dict[Slot, Array]:
    codes = {}
    for sample in reversed(capture):  # a slot's first image wins
        with suppress(AcquisitionError):
            codes[sample.slot] = joined_code(sample.region, PAPER.step)
    return codes


def score_unit(unit: Unit, codes: Sequence[Mapping[Slot, Array]], split: Split) -> UnitScores:
    whole = np.array([all(slot in own for slot in unit) for own in codes])
    joined = np.array(
        [np.concatenate([codes[k][slot] for slot in unit]) for k in np.flatnonzero(whole).tolist()]
    )
    subjects, enrols = split.subjects[whole], split.enrols[whole]
    rows = (np.cumsum(~split.enrols) - 1)[whole]

    def fill(scores: Floats, fitted: Array, tested: Array) -> int:
        """Each probe against each subject's mean. Gives the template's dimensions."""
        if len(set(subjects[fitted & enrols])) < 2 or not (tested & enrols).any():
            return 0
        classes = [str(subject) for subject in subjects[fitted & enrols]]
        points = fit_projection(joined[fitted & enrols], classes, PAPER)(joined)
        known, probes = np.unique(subjects[tested & enrols]), tested & ~enrols
        means = np.array([points[enrols & (subjects == own)].mean(axis=0) for own in known])
        scores[np.ix_(rows[probes], known)] = similarities(points[probes], means, PAPER)
        return int(points.shape[1])

    trained, unseen = np.full((2, len(split.mates), split.size), np.nan)
    everyone, first = np.ones(len(subjects), bool), split.halves[subjects] == 0
    dimensions = fill(trained, everyone, everyone)
    fill(unseen, first, ~first)
    fill(unseen, ~first, first)
    return UnitScores(trained, unseen, joined.shape[-1], dimensions)


@dataclass(frozen=True)
class DefaultScores:
    """As in a gallery that has enrolled the same captures."""

    recognizer: Recognizer
    by_slot: Mapping[Slot, Floats]
    sources: Sequence[Sources]
    subjects: int

    @classmethod
    def of(cls, recognizer: Recognizer, samples: Sequence[Sequence[Sample]], split: Split) -> Self:
        probes, enrolled = [], [list[Sample]() for _ in range(split.size)]
        for own, subject, enrols in zip(samples, split.subjects, split.enrols, strict=True):
            if enrols:
                enrolled[subject] += own
            else:
                probes.append(own)
        stacks = Stack.each(probes), Stack.each(enrolled)
        sources = list(map(recognizer.sources, probes))
        return cls(recognizer, recognizer.compare(*stacks), sources, split.size)

    def fused(self, slots: Sequence[Slot]) -> Floats:
        own = {slot: self.by_slot[slot] for slot in slots if slot in self.by_slot}
        if not own:
            return np.full((len(self.sources), self.subjects), np.nan)
        return self.recognizer.fuse(own, self.sources)


def default_samples(recognizer: Recognizer, capture: Sequence[Sample]) -> list[Sample]:
    samples = []
    for sample in capture:
        with suppress(AcquisitionError):
            samples.append(recognizer.encode(sample.slot, sample.region))
    return samples
