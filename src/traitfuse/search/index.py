"""The sketches of every slot, and the search through them."""

from collections.abc import Sequence

import numpy as np

from traitfuse.core.arrays import Array, Bytes
from traitfuse.core.parts import Slot
from traitfuse.recognizer import Recognizer, Sample
from traitfuse.search.ranking import Sifted, leading, length
from traitfuse.search.table import FREE, PAGE, Table


def sketch(recognizer: Recognizer, sample: Sample) -> bytes:
    """What the index needs of a sample. If it is empty, the template is its own sketch."""
    sieve = recognizer.channel(sample.slot.trait).matcher.sieve()
    return sieve.sketch(sample.template, sample.region)


class Index:
    """Many threads may `sift` at once. The caller sees that `add` and `remove` run alone."""

    def __init__(self, recognizer: Recognizer) -> None:
        self._recognizer = recognizer
        self._tables: dict[Slot, Table] = {}

    @property
    def nbytes(self) -> int:
        return sum(table.nbytes for table in self._tables.values())

    def add(self, slot: Slot, owners: Array, sketches: Bytes) -> None:
        """One row of `sketches` for each of `owners`, who may come in any order and repeat."""
        if len(owners):
            if slot not in self._tables:
                self._tables[slot] = Table(sketches.shape[1])
            self._tables[slot].add(np.asarray(owners, np.int64), sketches)

    def remove(self, owners: Array) -> None:
        """Erase all rows of these owners, if they have any."""
        for table in self._tables.values():
            table.remove(np.asarray(owners, np.int64))

    def sift(self, samples: Sequence[Sample], population: int, wanted: int = 0) -> Sifted:
        """`population` counts the whole gallery's subjects, of whom this index may hold a part."""
        found = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.float32))]
        depth = length(population, wanted)
        for number, sample in enumerate(samples):
            if table := self._tables.get(sample.slot):
                sieve = self._recognizer.channel(sample.slot.trait).matcher.sieve()
                scores = np.concatenate(
                    [
                        sieve.score(sample.template, page[: table.size - k * PAGE])
                        for k, page in enumerate(table.pages)
                    ]
                )
                used = table.owners != FREE
                scores, owners = scores[used], table.owners[used]
                rows = leading(scores, owners, depth)
                found.append((np.full(len(rows), number), owners[rows], scores[rows]))
        numbers, owners, scores = map(np.concatenate, zip(*found, strict=True))
        return Sifted(numbers, owners, scores, scores, np.full(len(samples), depth))
