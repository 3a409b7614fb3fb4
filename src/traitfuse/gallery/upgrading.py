"""Encode a gallery's regions again for another model, while it goes on serving under the old one.

The new records are written beside the old, in batches that a later run does not repeat. One commit
then changes the model, and the old records are erased.
"""

from collections.abc import Mapping, Sequence

from traitfuse.core.compute import in_parallel
from traitfuse.core.errors import AcquisitionError, BadInput, GalleryError
from traitfuse.core.parts import TRAIT_NAMES
from traitfuse.core.progress import Progress
from traitfuse.gallery.current import solved
from traitfuse.gallery.recording import panels, records_of
from traitfuse.gallery.records import to_sample
from traitfuse.recognizer import Recognizer, Sample
from traitfuse.storage import Edit, Record, Store, Superseded, View, audit

SUBJECTS_A_COMMIT = 64
RECORDS_A_SWEEP = 1024


def upgrade(store: Store, model: Recognizer, actor: str, progress: Progress) -> int:
    """Gives how many subjects this run encoded."""
    done = 0
    if job := _Job.start(store, model):
        try:
            job.run(actor, progress)
        except Superseded:  # another run ended first
            return job.done + upgrade(store, model, actor, progress)
        done = job.done
    after: int | None = 0
    while after is not None:
        with store.writing() as edit:
            after = edit.sweep(after, RECORDS_A_SWEEP)
    store.database.settle()
    return done


def same_model(stored: bytes, model: Recognizer) -> bool:
    """Read and written again, as an earlier release may have spelt the same model otherwise."""
    data = model.to_bytes()
    return data == stored or data == Recognizer.from_bytes(stored).to_bytes()


class _Job:
    def __init__(self, edit: Edit, store: Store, model: Recognizer, unchanged: bool) -> None:
        self._store, self._model, self._unchanged = store, model, unchanged
        self._old, self._new, self.done = edit.state.model, edit.state.next_model or 0, 0

    @classmethod
    def start(cls, store: Store, model: Recognizer) -> "_Job | None":
        """Resume an upgrade to this model, or begin one. One to any other model is given up."""
        with store.reading() as view:
            for slot in view.samples():
                if slot.trait in TRAIT_NAMES:
                    model.channel(slot.trait)
        with store.writing() as edit:
            state = edit.state
            unchanged = same_model(edit.model(state.model), model)
            if unchanged and state.sketched:
                edit.set(next_model=None)
                return None
            if not (state.next_model and same_model(edit.model(state.next_model), model)):
                edit.set(next_model=edit.add_model(model.to_bytes()))
            return cls(edit, store, model, unchanged)

    def run(self, actor: str, progress: Progress) -> None:
        while True:  # a subject who gains samples meanwhile is done again
            with self._store.reading(self._old) as view:
                waiting, total = view.everyone(lacking_model=self._new), view.state.subjects
            if len(waiting) < SUBJECTS_A_COMMIT:
                break
            for start in range(0, len(waiting), SUBJECTS_A_COMMIT):
                self._batch(waiting[start : start + SUBJECTS_A_COMMIT])
                progress("Encoding", total - len(waiting) + start, total)
        with self._store.writing(self._old) as edit:
            self._check(edit)
            waiting = edit.everyone(lacking_model=self._new)
            self._put(edit, self._encoded(edit, waiting))
            edit.set(model=self._new, next_model=None, sketched=True)
            solved(edit, self._model)  # raises if a collective matcher cannot hold them all
            audit.log(edit.connection, "upgrade", actor, [(None, "done")])
        progress("Encoding", total, total)

    def _batch(self, numbers: Sequence[int]) -> None:
        with self._store.reading(self._old) as view:
            revision, encoded = view.state.revision, self._encoded(view, numbers)
        with self._store.writing(self._old) as edit:
            self._check(edit)
            stale = {*edit.changed(revision), *edit.having(self._new, numbers)}
            self._put(edit, [each for each in encoded if each[0] not in stale])

    def _check(self, edit: Edit) -> None:
        if edit.state.next_model != self._new:
            raise GalleryError("another upgrade of this gallery has begun, so this one stopped")

    def _put(self, edit: Edit, encoded: Sequence[tuple[int, str, Sequence[Record]]]) -> None:
        edit.put(self._new, encoded)
        self.done += len(encoded)

    def _encoded(self, view: View, numbers: Sequence[int]) -> list[tuple[int, str, list[Record]]]:
        names, stored = view.names(numbers), view.records(numbers)
        samples = list(in_parallel(lambda n: self._samples(names, n, stored[n]), stored))
        slots = [{sample.slot for sample in own} for own in samples]
        earlier = panels(view, self._new, set().union(*slots))
        records = records_of(self._model, samples, slots, earlier)
        return [(n, names[n], own) for n, own in zip(stored, records, strict=True)]

    def _samples(
        self, names: Mapping[int, str], number: int, own: Sequence[Record]
    ) -> list[Sample]:
        old, model = list(map(to_sample, own)), self._model
        if self._unchanged:
            return old
        try:
            parts = [model.encode(s.slot, s.region) for s in old if s.slot.trait in TRAIT_NAMES]
            return model.with_joins(parts)
        except (AcquisitionError, BadInput) as cause:
            raise BadInput(
                f"the new model cannot take a sample of {names[number]!r}: {cause}. The gallery "
                "keeps its old model; delete that subject, and run the upgrade again"
            ) from None
