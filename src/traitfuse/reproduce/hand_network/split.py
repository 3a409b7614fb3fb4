"""The paper's protocol: five captures of a subject train for each one that validates."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from traitfuse.core.arrays import Array, Floats
from traitfuse.core.errors import BadInput
from traitfuse.core.pipeline import Region
from traitfuse.core.progress import Progress
from traitfuse.datasets import Capture, Dataset
from traitfuse.evaluation.protocol import Protocol
from traitfuse.matchers.hand_network.planes import stacked
from traitfuse.recognizer import Sample
from traitfuse.reproduce.hand_network.rows import Row
from traitfuse.training.fitting import located

CAPTURES_TO_ONE = 6
UNSEEN = 0.25  # of the subjects: the last, so that one person's two hands stay on one side
MIN_SUBJECTS = 8
ORDER = ("palm_vein", "palmprint", "finger_vein", "fingerprint", "face")  # as the paper adds them


class Whole(NamedTuple):
    """A capture in which every part was found."""

    capture: Capture
    samples: Sequence[Sample]


@dataclass(frozen=True)
class Split:
    name: str
    traits: Sequence[str]
    subjects: Sequence[Sequence[Whole]]
    left_out: int
    """Captures that lack a part, or are their subject's only whole one."""
    mark: str
    """Tells these images and labels from any others."""

    @classmethod
    def of(cls, dataset: Dataset, name: str, progress: Progress) -> Self:
        slots = sorted(dataset.slots, key=lambda slot: ORDER.index(slot.trait))
        found, mark = defaultdict(list), hashlib.sha256(repr(slots).encode())
        for capture, samples in zip(
            dataset.captures, located(dataset.captures, progress), strict=True
        ):
            first = {each.slot: each for each in reversed(samples) if each.region.pixels.size}
            if len(first) == len(slots):
                found[capture.subject].append(Whole(capture, [first[slot] for slot in slots]))
                mark.update(capture.name.encode(errors="replace"))
                for slot in slots:
                    mark.update(first[slot].region.pixels.tobytes())
        subjects = [own for own in found.values() if len(own) > 1]
        if len(subjects) < MIN_SUBJECTS:
            raise BadInput(
                f"this study needs {MIN_SUBJECTS} subjects with two captures of "
                f"{', '.join(map(str, slots))}, and {name} has {len(subjects)}"
            )
        traits = list(dict.fromkeys(slot.trait for slot in slots))
        left_out = len(dataset.captures) - sum(map(len, subjects))
        split = cls(name, traits, subjects, left_out, mark.hexdigest()[:16])
        split.unseen()  # so that a lack of pairs shows before any training
        return split

    @property
    def seen(self) -> int:
        return len(self.subjects) - round(UNSEEN * len(self.subjects))

    def suits(self, row: Row) -> bool:
        """An ablation needs a trait to leave out, and a stack needs two parts."""
        stacks = len(self.subjects[0][0].samples) > 1
        return (row.traits or 0) < len(self.traits) and (stacks or row.name != "stacked")

    def sides(self, subjects: int) -> tuple[list[Sequence[Whole]], list[Sequence[Whole]]]:
        """For each of the first subjects, the captures that train, and those that validate."""
        ends = [(own, max(len(own) // CAPTURES_TO_ONE, 1)) for own in self.subjects[:subjects]]
        return [own[:-end] for own, end in ends], [own[-end:] for own, end in ends]

    def unseen(self) -> tuple[list[Whole], Array, Array]:
        """The other subjects' captures, and which pairs are genuine and which are impostors.

        The pairs are those that `evaluate` takes.
        """
        wholes = {each.capture.name: each for own in self.subjects[self.seen :] for each in own}
        protocol = Protocol.of(Dataset(self.name, tuple(w.capture for w in wholes.values())), None)
        subjects, places = np.array([c.subject for c in protocol.captures]), np.arange(len(wholes))
        tried = np.outer(places >= protocol.probes.start, places < protocol.references.stop)
        tried, same = np.tril(tried, -1), subjects[:, None] == subjects
        return [wholes[capture.name] for capture in protocol.captures], tried & same, tried & ~same

    def planes(self, wholes: Sequence[Whole], traits: int | None) -> Floats:
        """Of the first so many traits."""
        taken = self.traits[:traits]
        parts = [[s.region for s in each.samples if s.slot.trait in taken] for each in wholes]
        return stacked(list(map(Region.joining, parts)), evened=False)


def flat(subjects: Sequence[Sequence[Whole]]) -> tuple[list[Whole], Array]:
    """The captures, and the number of each one's subject."""
    numbers = np.repeat(np.arange(len(subjects)), list(map(len, subjects)))
    return [each for own in subjects for each in own], numbers
