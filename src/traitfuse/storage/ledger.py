"""What can be done with a gallery without its model. It starts without the matchers' libraries."""

from pathlib import Path
from typing import Self

from traitfuse.core.errors import UnknownSubject
from traitfuse.core.files import PathLike
from traitfuse.core.parts import TRAIT_NAMES, check_count, checked_name, natural
from traitfuse.core.progress import Progress, silent
from traitfuse.storage import audit
from traitfuse.storage.audit import Event
from traitfuse.storage.store import Store
from traitfuse.storage.viewing import State


class Ledger:
    def __init__(self, store: Store) -> None:
        self.store = store

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.store.close()

    @property
    def created(self) -> bool:
        """Whether opening it made the gallery."""
        return self.store.created

    @property
    def key_file(self) -> Path:
        return self.store.keys.path

    def subjects(
        self, *, containing: str = "", start: int = 0, limit: int | None = None
    ) -> dict[str, dict[str, int]]:
        """Subjects in natural order, each with the number of samples of each part."""
        with self.store.reading() as view:
            names, wanted = view.names(), containing.casefold()
            found = [number for number, name in names.items() if wanted in name.casefold()]
            chosen = sorted(found, key=lambda number: natural(names[number]))[start:][:limit]
            counts = view.counts(chosen)
        return {
            names[n]: {str(slot): k for slot, k in counts[n].items() if slot.trait in TRAIT_NAMES}
            for n in chosen
        }

    def delete(self, subject: str, *, actor: str = "") -> None:
        """When this returns, nothing of the subject is left in the file or its journal."""
        with self.store.writing() as edit:
            if number := edit.delete(checked_name(subject)):
                audit.log(edit.connection, "delete", actor, [(number, "done")])
        self.store.database.settle(erase=True)  # also what an interrupted delete has left
        if not number:
            raise UnknownSubject(f"{subject!r} is not enrolled")
        self._forget(edit.state)

    def audit(
        self, *, subject: str | None = None, before: int | None = None, limit: int = 100
    ) -> list[Event]:
        """The newest entries first. `before` is an entry's id."""
        check_count(limit, "limit")
        with self.store.reading() as view:
            return audit.read(view, subject and checked_name(subject), before, limit)

    def rekey(self, *, actor: str = "", progress: Progress = silent) -> None:
        """Seal everything under a new key, which is added to the key file."""
        from traitfuse.storage.rekey import rekey

        rekey(self.store, actor, progress)

    def backup(self, target: PathLike, *, actor: str = "", progress: Progress = silent) -> str:
        """Copy the gallery to a new file or an empty database. It needs the same key file."""
        from traitfuse.storage.backup import backup

        return backup(self.store, target, actor, progress)

    def _forget(self, state: State) -> None:
        """Erase from memory those who were deleted by then."""
