"""All the scores of one data set, and the errors of any system among them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from traitfuse.core.arrays import Floats
from traitfuse.core.compute import in_parallel
from traitfuse.core.errors import NoTraitFound
from traitfuse.core.parts import Slot
from traitfuse.core.progress import Progress
from traitfuse.datasets import Dataset
from traitfuse.evaluation.system import MAX_RANK
from traitfuse.fusion.rules import combine
from traitfuse.metrics import Tally, cmc, mate_ranks
from traitfuse.recognizer import Recognizer
from traitfuse.reproduce.hybrid_fusion.scenarios import System, Unit, systems
from traitfuse.reproduce.hybrid_fusion.scoring import (
    DefaultScores,
    UnitScores,
    codes_of,
    default_samples,
    score_unit,
)
from traitfuse.reproduce.hybrid_fusion.split import Split
from traitfuse.training.fitting import located


class Outcome(NamedTuple):
    tally: Tally
    cmc: Floats


@dataclass(frozen=True)
class Study:
    name: str
    split: Split
    slots: list[Slot]
    units: Mapping[Unit, UnitScores]
    default: DefaultScores
    failed_images: int

    @classmethod
    def of(cls, dataset: Dataset, progress: Progress) -> Self:
        split, recognizer = Split.of(dataset), Recognizer.of()
        slots = Dataset(dataset.name, tuple(split.captures)).slots
        captures = located(split.captures, progress)
        codes = list(in_parallel(codes_of, captures))
        if not any(codes):
            raise NoTraitFound(f"{dataset.name} has no image that gives Gabor features")
        wanted = dict.fromkeys(unit for system in systems(slots) for unit in system.units)
        units = {}
        for done, unit in enumerate(wanted, 1):
            units[unit] = score_unit(unit, codes, split)
            progress("Fitting and comparing", done, len(wanted) + 1)
        samples = list(in_parallel(partial(default_samples, recognizer), captures))
        default = DefaultScores.of(recognizer, samples, split)
        progress("Fitting and comparing", len(wanted) + 1, len(wanted) + 1)
        failed = sum(len({p.slot for p in c.parts}) for c in split.captures) - sum(map(len, codes))
        return cls(dataset.name, split, slots, units, default, failed)

    def outcome(self, system: System, *, unseen: bool, default: bool = False) -> Outcome | None:
        """A pair that was tried and has no score is a rejection. None without both kinds."""
        split, units = self.split, [self.units[unit] for unit in system.units]
        if default:
            scores = self.default.fused(system.slots)
        else:
            scores = combine("sum", np.array([u.unseen if unseen else u.trained for u in units]))
        tried = split.tried(system.slots)
        if unseen:
            tried &= split.halves[split.mates, None] == split.halves
        genuine = split.mates[:, None] == np.arange(split.size)
        tally = Tally.of(scores[tried & genuine], scores[tried & ~genuine])
        if not all(tally.pairs):
            return None
        mated = (tried & genuine).any(axis=1)
        ranks = mate_ranks(np.where(tried, scores, np.nan)[mated], split.mates[mated])
        return Outcome(tally, cmc(ranks, min(MAX_RANK, split.size)))
