"""One slot's sketches, in pages that are never moved or copied."""

import mmap
from array import array
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from traitfuse.core.arrays import Array, Bytes, Floats
from traitfuse.core.compute import cores, in_parallel
from traitfuse.core.errors import BadInput
from traitfuse.core.pipeline import Sieve

PAGE = 16384  # rows, and one thread's task. The system lends a page's memory as it is written
SHARE = 512  # rows of a closer look that are worth another thread
LINE = 64  # bytes of a cache line, on which a page starts
FREE = -1  # the owner of a row that is not in use


class Table:
    def __init__(self, sieve: Sieve, length: int) -> None:
        self.sieve, self.length = sieve, length
        self.pages: list[Bytes] = []
        self.size = 0
        """Rows that are or have been in use."""
        self._owners = np.empty(0, np.int64)
        self._free = array("q")

    @property
    def owners(self) -> Array:
        return self._owners[: self.size]

    @property
    def nbytes(self) -> int:
        return self.size * self.length + self._owners.nbytes

    @property
    def empty(self) -> bool:
        return len(self._free) == self.size

    def add(self, owners: Array, sketches: Bytes) -> None:
        if sketches.shape != (len(owners), self.length):
            raise BadInput(f"the index takes one sketch of {self.length} bytes for each owner")
        if owners.min() < 0:
            raise BadInput("owners are numbered from 0")
        reused = [self._free.pop() for _ in range(min(len(owners), len(self._free)))]
        start, self.size = self.size, self.size + len(owners) - len(reused)
        rows = np.concatenate([np.sort(np.array(reused, int)), np.arange(start, self.size)])
        while len(self.pages) * PAGE < self.size:
            self.pages.append(self._new_page().reshape(PAGE, -1))
        if len(self._owners) < self.size:
            self._owners = np.pad(self._owners, (0, self.size * 9 // 8 - len(self._owners)))
        self._owners[rows] = owners
        for page, places, run in self._by_page(rows):
            self.sieve.lay(page, places, np.array(sketches[run], np.uint8, order="C"))

    def remove(self, owners: Array) -> None:
        rows = np.flatnonzero(np.isin(self.owners, owners[owners != FREE], kind="sort"))
        for page, places, _ in self._by_page(rows):
            self.sieve.lay(page, places, np.zeros((len(places), self.length), np.uint8))
        self._owners[rows] = FREE
        self._free.extend(rows.tolist())

    def scan(self, probe: Any) -> Floats:
        """The first score of each row. Those of free rows are the lowest."""
        counts = [min(PAGE, self.size - start) for start in range(0, self.size, PAGE)]
        scores = _joined(
            partial(self.sieve.scan, probe), list(zip(self.pages, counts, strict=True))
        )
        scores[np.array(self._free)] = -np.inf
        return scores

    def look(self, probe: Any, rows: Array) -> Floats:
        """The second score of some rising rows."""
        shares = np.array_split(rows, min(cores(), len(rows) // SHARE + 1))
        tasks = [(page, places) for own in shares for page, places, _ in self._by_page(own)]
        return _joined(partial(self.sieve.look, probe), tasks)

    def _new_page(self) -> Bytes:
        """NumPy asks for huge pages, which scan faster but would cost a small table megabytes."""
        size = PAGE * self.length
        if not self.pages:
            return np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), np.uint8)
        room = np.zeros(size + LINE, np.uint8)
        return room[-room.ctypes.data % LINE :][:size]

    def _by_page(self, rows: Array) -> Iterator[tuple[Bytes, Array, slice]]:
        """Each page that has some of these rising rows, their places in it, and which they are."""
        ends = np.searchsorted(rows, np.arange(len(self.pages) + 1) * PAGE)
        for page in np.flatnonzero(np.diff(ends)).tolist():
            run = slice(ends[page], ends[page + 1])
            yield self.pages[page], rows[run] - page * PAGE, run


def _joined(score: Callable[..., Floats], tasks: Sequence[tuple[Any, ...]]) -> Floats:
    found = in_parallel(lambda task: score(*task), tasks)
    return np.concatenate([np.empty(0), *found], dtype=np.float32)
