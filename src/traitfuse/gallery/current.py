"""What a gallery knows between calls, checked against the store at the start of each."""

import threading
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from typing import TypeVar

from traitfuse.core.arrays import Array
from traitfuse.core.errors import TraitfuseError
from traitfuse.fusion.measured import measure
from traitfuse.gallery.records import to_stack
from traitfuse.gallery.shard import Finder, Shard, Workers
from traitfuse.recognizer import Recognizer
from traitfuse.storage import Edit, State, Store, Superseded, View

Result = TypeVar("Result")


@dataclass(frozen=True)
class Current:
    store: Store
    state: State
    model: Recognizer
    """As it is stored."""
    tallies: Mapping[str, Array]
    recognizer: Recognizer
    """The model on the stricter scale, and solved for these people if it is collective."""
    finder: Finder

    def reading(self) -> AbstractContextManager[View]:
        return self.store.reading(self.state.model)

    def writing(self) -> AbstractContextManager[Edit]:
        return self.store.writing(self.state.model)


class Tracker:
    def __init__(self, store: Store, cluster: Workers | None) -> None:
        self._store, self._cluster = store, cluster
        self._lock = threading.Lock()
        self._known: Current | None = None

    def run(self, work: Callable[[Current], Result]) -> Result:
        """Start again if another writer has changed what the work began from."""
        while True:
            with suppress(Superseded):
                return work(self.current())

    def current(self) -> Current:
        with self._store.reading() as view:
            if (known := self._known) and known.state == view.state:
                return known
        with self._lock, self._store.reading() as view:
            known = self._known
            if not (known and known.state == view.state):
                self._known = known = self._read(view, known)
            return known

    def forget(self, state: State) -> None:
        """Erase from memory those who were deleted by then."""
        if known := self._known:
            if known.model.collective:
                self.drop()
            with suppress(Superseded, TraitfuseError):  # the next search catches up, or fails
                known.finder.forget(state)

    def drop(self) -> None:
        known, self._known = self._known, None
        if known:
            known.finder.close()

    def _read(self, view: View, known: Current | None) -> Current:
        number = view.state.model
        if known and known.state.model == number:
            model, finder = known.model, known.finder
        else:
            model = Recognizer.from_bytes(view.model(number))
            store, cluster = self._store, self._cluster
            finder = cluster.finder(store, number) if cluster else Shard(store, number, model)
            self.drop()
        tallies = view.tallies(number)
        recognizer = solved(view, on_measured_scale(model, tallies))
        return Current(self._store, view.state, model, tallies, recognizer, finder)


def on_measured_scale(recognizer: Recognizer, tallies: Mapping[str, Array]) -> Recognizer:
    return recognizer.capped({trait: measure(counts).scale for trait, counts in tallies.items()})


def solved(view: View, recognizer: Recognizer) -> Recognizer:
    """For everyone in the view. That is never stored, so a deleted subject leaves no trace."""
    if not recognizer.collective:
        return recognizer
    names, templates = view.names(), view.templates(view.everyone())
    return recognizer.among(to_stack(templates.values()), [names[number] for number in templates])
