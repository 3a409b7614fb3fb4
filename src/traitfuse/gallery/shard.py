"""An index in memory that follows the store's changes."""

from collections.abc import Sequence
from typing import Protocol, TypeAlias

import numpy as np

from traitfuse.core.compute import in_parallel
from traitfuse.core.sharing import SharedLock
from traitfuse.core.spreading import Spreader
from traitfuse.recognizer import Recognizer, Sample
from traitfuse.search import Index, Sifted
from traitfuse.storage import State, Store

SUBJECTS_A_READ = 1024  # a long read would keep a delete from emptying the journal

Probes: TypeAlias = Sequence[Sequence[Sample]]


class Finder(Protocol):
    """The index of a whole gallery under one model, wherever it is kept."""

    def refresh(self, state: State) -> None:
        """Load the index, or bring it up to that state at least."""

    def forget(self, state: State) -> None:
        """Drop the subjects who are deleted by then, if the index is loaded."""

    def sift(self, probes: Probes, state: State, wanted: int) -> Sequence[Sequence[Sifted]]:
        """For each probe, what every shard found. Raises `SearchUnavailable` if one cannot say."""

    def close(self) -> None: ...


class Workers(Spreader, Protocol):
    """A cluster."""

    def finder(self, store: Store, number: int) -> Finder:
        """For the store's model of that number."""


class Shard:
    """The subjects whose numbers leave the remainder `part` when divided by `parts`."""

    def __init__(
        self, store: Store, number: int, model: Recognizer, part: int = 0, parts: int = 1
    ) -> None:
        self._store, self._number, self._model, self._share = store, number, model, (part, parts)
        self._lock, self.index = SharedLock(), Index(model)
        self._revision: int | None = None

    @property
    def revision(self) -> int:
        with self._lock.reading():
            return -1 if self._revision is None else self._revision

    def close(self) -> None:
        """The index goes with its last reference."""

    def refresh(self, state: State) -> None:
        if self._revision != state.revision:
            with self._lock.writing():
                self._catch_up()

    def forget(self, state: State) -> None:
        if self._revision is not None:
            self.refresh(state)

    def sift(self, probes: Probes, state: State, wanted: int) -> list[list[Sifted]]:
        def one(samples: Sequence[Sample]) -> list[Sifted]:
            while True:
                self.refresh(state)
                with self._lock.reading():
                    if self._revision is not None:  # or another thread's load has just failed
                        return [self.index.sift(samples, state.subjects, wanted)]

        return list(in_parallel(one, probes))

    def _catch_up(self) -> None:
        """Whoever changes meanwhile has a later revision, and is read again the next time."""
        part, parts = self._share
        with self._store.reading(self._number) as view:
            revision = view.state.revision
            if self._revision is None or self._revision > revision:  # an older copy was restored
                self.index, numbers = Index(self._model), view.everyone()
            else:
                numbers = view.changed(self._revision)
        numbers = [number for number in numbers if number % parts == part]
        loaded, self._revision = self._revision is not None, None
        if loaded and numbers:
            self.index.remove(np.array(numbers))
        for start in range(0, len(numbers), SUBJECTS_A_READ):
            with self._store.reading(self._number) as view:
                found = view.sketches(numbers[start : start + SUBJECTS_A_READ])
            for slot, (owners, own) in found.items():
                sketches = np.frombuffer(b"".join(own), np.uint8).reshape(len(own), -1)
                self.index.add(slot, np.array(owners), sketches)
        self._revision = revision
