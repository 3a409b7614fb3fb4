"""Acquired parts, one by one and stacked for comparison."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from traitfuse.core.arrays import Array, Bytes
from traitfuse.core.parts import Slot
from traitfuse.core.pipeline import Region


class Sample(NamedTuple):
    slot: Slot
    template: Bytes
    region: Region


class Rows(NamedTuple):
    """One slot's templates, with the rising number of each one's owner."""

    templates: Bytes
    owners: Array

    def firsts(self) -> tuple[Array, Array]:
        """The distinct owners, and the row at which each starts."""
        starts = np.flatnonzero(np.concatenate([[True], self.owners[1:] != self.owners[:-1]]))
        return self.owners[starts], starts


@dataclass(frozen=True)
class Stack:
    """The templates of `size` owners, who are captures or subjects."""

    size: int
    slots: Mapping[Slot, Rows]

    @classmethod
    def of(cls, owners: Iterable[Iterable[tuple[Slot, Bytes]]]) -> Self:
        found: dict[Slot, list[tuple[Bytes, int]]] = defaultdict(list)
        size = 0
        for size, templates in enumerate(owners, 1):
            for slot, template in templates:
                found[slot].append((template, size - 1))
        slots = {
            slot: Rows(np.stack([t for t, _ in rows]), np.array([owner for _, owner in rows]))
            for slot, rows in sorted(found.items())
        }
        return cls(size, slots)

    @classmethod
    def each(cls, owners: Iterable[Iterable[Sample]]) -> Self:
        return cls.of([(sample.slot, sample.template) for sample in own] for own in owners)

    @classmethod
    def one(cls, samples: Iterable[Sample]) -> Self:
        return cls.each([samples])

    def between(self, start: int, stop: int) -> Self:
        """A run of owners, without a copy of their templates."""
        slots = {}
        for slot, (templates, owners) in self.slots.items():
            first, last = np.searchsorted(owners, [start, stop])
            if first < last:
                slots[slot] = Rows(templates[first:last], owners[first:last] - start)
        return type(self)(min(stop, self.size) - start, slots)
