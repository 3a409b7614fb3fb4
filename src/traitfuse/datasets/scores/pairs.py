"""The pairs that a system compared, and its scores for them."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from traitfuse.core.arrays import Array, Floats
from traitfuse.metrics import Searches, Tally


def plain_name(name: str) -> str:
    """In one Unicode form. Where a name has no slash, backslashes stand for them."""
    return unicodedata.normalize("NFC", name if "/" in name else name.replace("\\", "/"))


def repeats(keys: Array) -> bool:
    return bool((np.diff(np.sort(keys)) == 0).any())  # np.unique would hash, which is far slower


class Side(NamedTuple):
    """The probes or the references."""

    names: Sequence[str]
    """Distinct. A name's subject is the part before its first slash."""
    numbers: Array
    """Each pair's place in `names`."""

    def subjects(self, known: Sequence[str]) -> Array:
        """The place in `known` of each name's subject."""
        places = {subject: place for place, subject in enumerate(known)}
        return np.array([places[name.partition("/")[0]] for name in self.names], np.intp)


@dataclass(frozen=True)
class Pairs:
    genuine: Array
    sides: tuple[Side, Side] | None = None
    """The probes and the references, where the file names them."""

    @classmethod
    def between(cls, probes: Side, references: Side) -> Self:
        first, second = cls(np.empty(0, bool), (probes, references)).owners()
        return cls(first == second, (probes, references))

    @cached_property
    def subjects(self) -> list[str]:
        return sorted({name.partition("/")[0] for side in self.sides or () for name in side.names})

    def owners(self, known: Sequence[str] = ()) -> tuple[Array, Array]:
        """The numbers of each pair's two subjects, in `known` or else in `subjects`."""
        assert self.sides is not None
        first, second = (s.subjects(known or self.subjects)[s.numbers] for s in self.sides)
        return first, second

    @property
    def keys(self) -> Array:
        """Each pair's place in a matrix of probes × references."""
        assert self.sides is not None
        probes, references = self.sides
        return np.asarray(probes.numbers * len(references.names) + references.numbers)

    def not_enrolled(self) -> list[str]:
        """The subjects that have a probe and no reference."""
        if self.sides is None:
            return []
        probes, references = (side.subjects(self.subjects) for side in self.sides)
        return [self.subjects[number] for number in np.setdiff1d(probes, references)]

    def with_themselves(self) -> int:
        """How many pairs have one capture, such as ada/1/2, on both sides."""
        if self.sides is None or self.repeat:
            return 0
        probes, references = self.sides
        places = {name: place for place, name in enumerate(references.names) if "/" in name}
        same = np.array([places.get(name, -1) for name in probes.names])
        return int(np.sum(same[probes.numbers] == references.numbers))

    @cached_property
    def repeat(self) -> bool:
        """Whether some pair is there twice, so that names do not tell the captures apart."""
        return repeats(self.keys)


@dataclass(frozen=True)
class ScoreSet:
    name: str
    pairs: Pairs
    scores: Floats
    """Higher is more alike, and NaN is a failure."""
    distance: bool = False
    """The file held distances, and `scores` are their negatives."""

    @cached_property
    def tally(self) -> Tally:
        return Tally.of(self.scores[self.pairs.genuine], self.scores[~self.pairs.genuine])

    def searches(self) -> tuple[Searches, int] | None:
        """Each probe's search and the gallery's size, if every probe met every enrolled subject."""
        if self.pairs.sides is None:
            return None
        probes, references = self.pairs.sides
        everyone = self.pairs.subjects
        enrolled, columns = np.unique(references.subjects(everyone), return_inverse=True)
        shape = len(probes.names), len(enrolled)
        if shape[0] * shape[1] > len(self.scores) or self.pairs.repeat:
            return None
        cells = probes.numbers * shape[1] + columns[references.numbers]
        if not np.bincount(cells, minlength=shape[0] * shape[1]).all():
            return None
        best = np.full(shape, -np.inf)
        np.maximum.at(best.reshape(-1), cells, np.fmax(self.scores, -np.inf))
        best[best == -np.inf] = np.nan
        mates = np.full(len(everyone), -1)
        mates[enrolled] = np.arange(len(enrolled))
        return Searches.of(best, mates[probes.subjects(everyone)]), len(enrolled)
