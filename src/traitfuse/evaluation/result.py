"""What an evaluation found."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from traitfuse import metrics
from traitfuse.core.arrays import Array, Floats
from traitfuse.core.files import PathLike
from traitfuse.datasets.scores import write_archive
from traitfuse.evaluation.counting import usual_rates
from traitfuse.evaluation.page import evaluation_page
from traitfuse.evaluation.report import Picture
from traitfuse.evaluation.system import System
from traitfuse.recognizer.acquisition import Failure


class ScoreMatrix(NamedTuple):
    probes: Sequence[str]
    references: Sequence[str]
    scores: Floats


@dataclass(frozen=True)
class TraitSystem(System):
    """One trait, or several fused."""

    images: int = 0
    failed: int = 0

    def figures(self) -> dict[str, Any]:
        return {
            **super().figures(),
            **usual_rates(self.tally),
            "images": self.images,
            "failed_images": self.failed,
            "failure_to_acquire": self.failed / self.images,
        }


@dataclass(frozen=True)
class Evaluation:
    data: str
    model: str
    pairs: str
    subjects: int
    captures: int
    systems: Mapping[str, TraitSystem]
    """Each trait and, where there are several, last "fused"."""
    subsets: Mapping[str, TraitSystem]
    """Each other choice of several traits."""
    breakdowns: Mapping[str, Any]
    failures: Sequence[Failure]
    notes: Sequence[str]
    thumbnails: Sequence[Picture]
    scores: ScoreMatrix | None
    compared: Array | None
    """Which of the kept scores are of pairs that were tried."""

    @property
    def overall(self) -> TraitSystem:
        return list(self.systems.values())[-1]

    @property
    def eer(self) -> float:
        return metrics.eer(self.overall.tally)

    def figures(self) -> dict[str, Any]:
        """What metrics.json holds."""
        return dict(self._figures)

    @cached_property
    def _figures(self) -> dict[str, Any]:
        setting = ("data", "model", "pairs", "subjects", "captures", "notes")
        systems = {name: system.figures() for name, system in self.systems.items()}
        return {
            **list(systems.values())[-1],
            **{name: getattr(self, name) for name in setting},
            "systems": systems,
            "subsets": {name: system.figures() for name, system in self.subsets.items()},
            **self.breakdowns,
            "failures": [asdict(failure) for failure in self.failures],
        }

    def save(self, folder: PathLike) -> Path:
        """Write the report, metrics.json and any kept scores. Gives the report's path."""
        if self.scores is not None:
            write_archive(Path(folder, "scores.npz"), *self.scores, self.compared)
        figures = self.figures()
        return evaluation_page(figures, self.systems, self.thumbnails).save(folder, figures)
