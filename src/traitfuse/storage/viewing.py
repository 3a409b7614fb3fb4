"""Everything that can be read in one transaction. Subjects go by their numbers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from sqlalchemy import BindParameter, Column, Connection, Select, bindparam, exists, func, select

from traitfuse.core.arrays import Array
from traitfuse.core.errors import GalleryError
from traitfuse.core.keys import WrongKey
from traitfuse.core.parts import TRAIT_NAMES, Slot
from traitfuse.storage.schema import changes, models, records, subjects, tallies
from traitfuse.storage.seals import Seals, name_place, record_place

IDS_A_QUERY = 2000  # far below either database's limit on parameters
COUNT_BYTES = 4  # a sealed name starts with its subject's number of samples
TALLY = np.dtype("<i8")

Templates: TypeAlias = dict[int, list[tuple[Slot, bytes]]]


class State(NamedTuple):
    revision: int
    model: int
    next_model: int | None
    sketched: bool
    subjects: int


class Record(NamedTuple):
    slot: Slot
    template: bytes
    region: bytes
    sketch: bytes = b""
    """Written with the record, but read only by `View.sketches`."""
    impostors: bytes | None = None
    """A byte for each score against a stranger, read only as `View.tallies`."""


def sealed_rows(*columns: Column[Any]) -> Select[*tuple[Any, ...]]:
    """Records with what `View.opened` needs, then with the columns."""
    own = records.c
    query = select(own.subject, subjects.c.mark, own.model, own.trait, own.position, *columns)
    return query.join_from(records, subjects, own.subject == subjects.c.id)


def _of_subjects(*columns: Column[Any]) -> Select[*tuple[Any, ...]]:
    return sealed_rows(*columns, records.c.id).where(_THEIRS, _OF_MODEL)


# Made once, as building a statement takes longer than running it.
_IDS: BindParameter[Any] = bindparam("ids", expanding=True)
_THEIRS, _OF_MODEL = records.c.subject.in_(_IDS), records.c.model == bindparam("model")
_MARKED = select(subjects.c.mark, subjects.c.id).where(subjects.c.mark.in_(_IDS))
_NAMES = select(subjects).where(subjects.c.mark.is_not(None))
_SOME_NAMES = _NAMES.where(subjects.c.id.in_(_IDS))
_RECORDS = _of_subjects(records.c.template, records.c.region)
_TEMPLATES, _SKETCHES = _of_subjects(records.c.template), _of_subjects(records.c.sketch)
_CHANGED = select(changes.c.subject).where(changes.c.revision > bindparam("since"))
_TALLIES = select(tallies).where(tallies.c.model == bindparam("model"))
_PANEL = (
    sealed_rows(records.c.template)
    .where(_OF_MODEL, records.c.impostors.is_not(None))
    .where(records.c.trait == bindparam("trait"), records.c.position == bindparam("position"))
    .order_by(records.c.id.desc())
    .limit(bindparam("count"))
)


class View:
    def __init__(self, connection: Connection, seals: Seals, state: State) -> None:
        self.connection, self.seals, self.state = connection, seals, state

    def numbers(self, names: Sequence[str]) -> dict[str, int]:
        """Of those who are enrolled."""
        marked = {self.seals.mark(name): name for name in names}
        return {marked[mark]: number for mark, number in self._each(_MARKED, list(marked))}

    def names(self, numbers: Sequence[int] | None = None) -> dict[int, str]:
        """Of those who are still enrolled; of everyone for None."""
        return {number: name for number, name, _ in self.people(numbers)}

    def people(self, numbers: Sequence[int] | None) -> Iterator[tuple[int, str, int]]:
        """Each one's number, name and count of samples."""
        rows = self.connection.execute(_NAMES) if numbers is None else None
        for number, mark, sealed in rows or self._each(_SOME_NAMES, numbers or []):
            data = self.unsealed(sealed, name_place(mark), f"the name of subject {number}")
            yield number, data[COUNT_BYTES:].decode(), int.from_bytes(data[:COUNT_BYTES])

    def everyone(self, lacking_model: int | None = None) -> list[int]:
        query = select(subjects.c.id).where(subjects.c.mark.is_not(None)).order_by(subjects.c.id)
        if lacking_model is not None:
            theirs = records.c.subject == subjects.c.id, records.c.model == lacking_model
            query = query.where(~exists().where(*theirs))
        return list(self.connection.scalars(query))

    def having(self, model: int, numbers: Sequence[int]) -> set[int]:
        """Which of a few subjects have records of that model."""
        query = select(records.c.subject).where(_THEIRS, _OF_MODEL)
        return set(self.connection.scalars(query, {"ids": numbers, "model": model}))

    def changed(self, since: int) -> list[int]:
        """Who was enrolled, added to or deleted after that revision."""
        if since >= self.state.revision:
            return []
        return sorted(set(self.connection.scalars(_CHANGED, {"since": since})))

    def records(self, numbers: Sequence[int]) -> dict[int, list[Record]]:
        """In the order of enrolment. A lost one is an error, as fewer traits would then do."""
        found: dict[int, list[Record]] = defaultdict(list)
        for row in self._in_order(_RECORDS, numbers):
            data = self.opened(row, "template", row[5]), self.opened(row, "region", row[6])
            found[row[0]].append(Record(Slot(*row[3:5]), *data))
        for number, name, count in self.people(numbers):
            if samples_in(found[number]) != count:
                raise GalleryError(f"the records of {name!r} were altered or moved: some are lost")
        return dict(found)

    def templates(self, numbers: Sequence[int]) -> Templates:
        found = defaultdict(list)
        for row in self._in_order(_TEMPLATES, numbers):
            found[row[0]].append((Slot(*row[3:5]), self.opened(row, "template", row[5])))
        return dict(found)

    def sketches(self, numbers: Sequence[int]) -> dict[Slot, tuple[list[int], list[bytes]]]:
        """For each slot, the sketches' subjects and the sketches."""
        found: dict[tuple[str, str], tuple[list[int], list[bytes]]] = defaultdict(lambda: ([], []))
        for row in self._each(_SKETCHES, numbers):
            owners, own = found[row[3:5]]
            owners.append(row[0])
            own.append(self.opened(row, "sketch", row[5]))
        return {Slot(*slot): own for slot, own in found.items()}

    def panel(self, slot: Slot, model: int, count: int) -> list[bytes]:
        """One template each, of the last subjects to be enrolled in the slot, newest last."""
        rows = self.connection.execute(_PANEL, {"model": model, "count": count, **slot._asdict()})
        return [self.opened(row, "template", row[5]) for row in reversed(rows.all())]

    def counts(self, numbers: Sequence[int]) -> dict[int, dict[Slot, int]]:
        """How many records each subject has in each slot."""
        place = records.c.subject, records.c.trait, records.c.position
        query = select(*place, func.count()).where(_THEIRS, _OF_MODEL).group_by(*place)
        found: dict[int, dict[Slot, int]] = defaultdict(dict)
        for number, trait, position, count in sorted(self._each(query, numbers)):
            found[number][Slot(trait, position)] = count
        return found

    def samples(self) -> dict[Slot, int]:
        """How many records each slot has."""
        place = records.c.trait, records.c.position
        query = select(*place, func.count()).where(_OF_MODEL).group_by(*place)
        rows = self.connection.execute(query, {"model": self.state.model})
        return {Slot(trait, position): count for trait, position, count in sorted(rows)}

    def tallies(self, model: int) -> dict[str, Array]:
        """For each trait, how often each byte stands in its records' `impostors`."""
        found = {}
        for _, trait, sealed in self.connection.execute(_TALLIES, {"model": model}):
            data = self.unsealed(sealed, self.seals.tally_place(model, trait), "a score tally")
            found[trait] = np.frombuffer(data, TALLY)
        return found

    def model(self, number: int) -> bytes:
        sealed = self.connection.scalar(select(models.c.data).where(models.c.id == number))
        return self.unsealed(sealed, self.seals.model_place(number), "the model")

    def opened(self, row: Sequence[Any], column: str, sealed: bytes) -> bytes:
        """A value of a row of `sealed_rows`."""
        number, mark, model, trait, position = row[:5]
        try:
            return self.seals.keys.unseal(
                sealed, record_place(mark, column, model, trait, position)
            )
        except (GalleryError, TypeError) as cause:
            who = self.names([number]).get(number)
            raise self._altered(f"the {Slot(trait, position)} of {who!r}", cause) from None

    def unsealed(self, sealed: Any, place: bytes, what: str) -> bytes:
        try:
            return self.seals.keys.unseal(sealed, place)
        except GalleryError as cause:
            raise self._altered(what, cause) from None

    def _altered(self, what: str, cause: Exception) -> GalleryError:
        other = f", or its key is not in {self.seals.keys.path}" * isinstance(cause, WrongKey)
        return GalleryError(f"a record was damaged, altered or moved{other} ({what})")

    def _in_order(self, query: Select[*tuple[Any, ...]], numbers: Sequence[int]) -> list[Any]:
        """Sorted here, as the database would copy the large values to sort them."""
        return sorted(self._each(query, numbers), key=lambda row: (row[0], row[-1]))

    def _each(self, query: Select[*tuple[Any, ...]], ids: Sequence[Any]) -> Iterator[Any]:
        for start in range(0, len(ids), IDS_A_QUERY):
            given = {"ids": ids[start : start + IDS_A_QUERY], "model": self.state.model}
            yield from self.connection.execute(query, given).all()


def tally_of(impostors: bytes) -> Array:
    """How often each byte stands in them."""
    return np.bincount(np.frombuffer(impostors, np.uint8), minlength=256)


def samples_in(own: Sequence[Record]) -> int:
    """Without the records of joins, which one model makes and another does not."""
    return sum(record.slot.trait in TRAIT_NAMES for record in own)
