"""One slot's sketches, in pages that are never moved or copied."""

from collections.abc import Iterator

import numpy as np

from traitfuse.core.arrays import Array, Bytes
from traitfuse.core.errors import BadInput

PAGE = 16384  # rows, and one thread's task. The system lends a page's memory as it is written
FREE = -1  # the owner of a row that is not in use


class Table:
    def __init__(self, length: int) -> None:
        self.length = length
        self.pages: list[Bytes] = []
        self.size = 0
        """Rows that are or have been in use."""
        self._owners = np.empty(0, np.int64)
        self._free: list[int] = []

    @property
    def owners(self) -> Array:
        return self._owners[: self.size]

    @property
    def nbytes(self) -> int:
        return self.size * self.length + self._owners.nbytes

    def add(self, owners: Array, sketches: Bytes) -> None:
        if sketches.shape != (len(owners), self.length):
            raise BadInput(f"the index takes one sketch of {self.length} bytes for each owner")
        if owners.min() < 0:
            raise BadInput("owners are numbered from 0")
        reused = [self._free.pop() for _ in range(min(len(owners), len(self._free)))]
        start, self.size = self.size, self.size + len(owners) - len(reused)
        rows = np.concatenate([np.sort(np.array(reused, int)), np.arange(start, self.size)])
        while len(self.pages) * PAGE < self.size:
            self.pages.append(np.zeros((PAGE, self.length), np.uint8))
        if len(self._owners) < self.size:
            self._owners = np.pad(self._owners, (0, self.size * 9 // 8 - len(self._owners)))
        self._owners[rows] = owners
        for page, places, run in self._by_page(rows):
            self.pages[page][places] = sketches[run]

    def remove(self, owners: Array) -> None:
        rows = np.flatnonzero(np.isin(self.owners, owners[owners != FREE], kind="sort"))
        for page, places, _ in self._by_page(rows):
            self.pages[page][places] = 0
        self._owners[rows] = FREE
        self._free += rows.tolist()

    def _by_page(self, rows: Array) -> Iterator[tuple[int, Array, slice]]:
        """Each page that has some of these rising rows, their places in it, and which they are."""
        ends = np.searchsorted(rows, np.arange(len(self.pages) + 1) * PAGE)
        for page in np.flatnonzero(np.diff(ends)).tolist():
            run = slice(ends[page], ends[page + 1])
            yield page, rows[run] - page * PAGE, run
