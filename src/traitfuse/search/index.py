"""The sketches of every slot, and the search through them."""

from collections.abc import Sequence

import numpy as np

from traitfuse.core.arrays import Array, Bytes, Floats
from traitfuse.core.parts import Slot
from traitfuse.core.pipeline import Sieve
from traitfuse.recognizer import Recognizer, Sample
from traitfuse.search.ranking import Sifted, leading
from traitfuse.search.table import FREE, Table


def sketch(recognizer: Recognizer, sample: Sample) -> bytes:
    """What the index needs of a sample. If it is empty, the template is its own sketch."""
    return _sieve(recognizer, sample.slot).sketch(sample.template)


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
                self._tables[slot] = Table(_sieve(self._recognizer, slot), sketches.shape[1])
            self._tables[slot].add(np.asarray(owners, np.int64), sketches)

    def remove(self, owners: Array) -> None:
        """Erase all rows of these owners, if they have any."""
        for slot, table in list(self._tables.items()):
            table.remove(np.asarray(owners, np.int64))
            if table.empty:
                del self._tables[slot]

    def sift(self, samples: Sequence[Sample], population: int, wanted: int = 0) -> Sifted:
        """`population` counts the whole gallery's subjects, of whom this index may hold a part."""
        found = [(np.empty(0, np.int64),) * 2 + (np.empty(0, np.float32),) * 2]
        quotas = np.empty((len(samples), 2), np.int64)
        for number, sample in enumerate(samples):
            sieve = _sieve(self._recognizer, sample.slot)
            depth, finalists = sieve.quotas(sample.template, population)
            finalists += min(wanted, population)
            depth += finalists
            quotas[number] = depth, finalists
            if table := self._tables.get(sample.slot):
                owners, first, second = _best(table, sample, population, depth, finalists)
                found.append((np.full(len(owners), number), owners, first, second))
        numbers, owners, first, second = map(np.concatenate, zip(*found, strict=True))
        return Sifted(numbers, owners, first, second, quotas)


def _best(
    table: Table, sample: Sample, population: int, depth: int, finalists: int
) -> tuple[Array, Floats, Floats]:
    """Owners and their two scores. A stage that the whole population would pass is skipped."""
    probe = table.sieve.prepare(sample.template, population) if finalists < population else None
    if depth < population:
        first = table.scan(probe)
        rows = np.sort(leading(first, table.owners, depth))
    else:
        first, rows = np.zeros(table.size, np.float32), np.arange(table.size)
    rows = rows[table.owners[rows] != FREE]
    second = table.look(probe, rows) if finalists < min(depth, population) else first[rows]
    return table.owners[rows], first[rows], second


def _sieve(recognizer: Recognizer, slot: Slot) -> Sieve:
    return recognizer.channel(slot.trait).matcher.sieve()
