"""Everything that can be changed in one transaction."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, bindparam, delete, func, insert, select, update

from traitfuse.core.errors import GalleryError
from traitfuse.storage.schema import attempts, changes, header, models, records, subjects, tallies
from traitfuse.storage.seals import name_place, record_place
from traitfuse.storage.viewing import (
    COUNT_BYTES,
    TALLY,
    Record,
    View,
    samples_in,
    sealed_rows,
    tally_of,
)

SEALED_COLUMNS = ("impostors", "sketch", "template", "region")

_RENAME = update(subjects).where(subjects.c.id == bindparam("number"))
_BLANK = update(records).values({column: None for column in records.c if not column.primary_key})


class Edit(View):
    def enrol(self, given: Mapping[str, Sequence[Record]]) -> dict[str, int]:
        """Add records, to new subjects or old ones. Gives the subjects' numbers."""
        known = self.numbers(list(given))
        had = {number: count for number, _, count in self.people(list(known.values()))}
        last = self.connection.scalar(select(func.max(subjects.c.id))) or 0
        new = {name: n for n, name in enumerate((n for n in given if n not in known), last + 1)}
        numbers, rows = known | new, {}
        for name, number in numbers.items():
            mark, count = self.seals.mark(name), had.get(number, 0) + samples_in(given[name])
            sealed = self.seals.seal(count.to_bytes(COUNT_BYTES) + name.encode(), name_place(mark))
            rows[name] = {"mark": mark, "name": sealed}
        self._many(insert(subjects), [{"id": n, **rows[name]} for name, n in new.items()])
        self._many(
            _RENAME, [{"number": n, "name": rows[name]["name"]} for name, n in known.items()]
        )
        if known and self.state.next_model:  # so that the upgrade comes back to them
            theirs = records.c.subject.in_(known.values())
            self._blank(theirs, records.c.model == self.state.next_model)
        self.put(self.state.model, [(numbers[name], name, own) for name, own in given.items()])
        self._note(numbers.values(), len(new))
        return numbers

    def put(self, model: int, given: Iterable[tuple[int, str, Sequence[Record]]]) -> None:
        """Add records of a model, each with its subject's number and name."""
        rows, scores = [], []
        for number, name, own in given:
            mark = self.seals.mark(name)
            for record in own:
                row: dict[str, Any] = {"subject": number, "model": model, **record.slot._asdict()}
                for column in SEALED_COLUMNS:
                    data, place = getattr(record, column), (mark, column, model, *record.slot)
                    row[column] = (
                        data if data is None else self.seals.seal(data, record_place(*place))
                    )
                rows.append(row)
                scores.append((model, record.slot.trait, record.impostors or b""))
        self._many(insert(records), rows)
        self._tally(scores, 1)

    def delete(self, name: str) -> int | None:
        """Gives the number that the subject had. It works on damaged records too."""
        self.connection.execute(delete(attempts).where(attempts.c.key == self.seals.mark(name)))
        if number := self.numbers([name]).get(name):
            self._blank(records.c.subject == number)
            self._many(_RENAME, [{"number": number, "mark": None, "name": None}])
            self._note([number], -1)
        return number

    def add_model(self, data: bytes) -> int:
        number: int = (self.connection.scalar(select(func.max(models.c.id))) or 0) + 1
        sealed = self.seals.seal(data, self.seals.model_place(number))
        self.connection.execute(insert(models).values(id=number, data=sealed))
        return number

    def sweep(self, after: int, count: int) -> int | None:
        """Blank what unused models left among some records. Gives where to go on, until done."""
        used = [self.state.model, self.state.next_model or self.state.model]
        some = records.c.id > after, records.c.id <= after + count
        self.connection.execute(_BLANK.where(*some, records.c.model.not_in(used)))
        if after + count < (self.connection.scalar(select(func.max(records.c.id))) or 0):
            return after + count
        self.connection.execute(delete(tallies).where(tallies.c.model.not_in(used)))
        self.connection.execute(delete(models).where(models.c.id < self.state.model))
        return None

    def set(self, **fields: Any) -> None:
        """Change the gallery's `state`."""
        self.connection.execute(update(header), fields)
        self.state = self.state._replace(**fields)

    def _blank(self, *which: ColumnElement[bool]) -> None:
        scores = []
        query = sealed_rows(records.c.impostors).where(*which, records.c.impostors.is_not(None))
        for row in self.connection.execute(query).all():
            with suppress(GalleryError):
                scores.append((row.model, row.trait, self.opened(row, "impostors", row.impostors)))
        self._tally(scores, -1)
        self.connection.execute(_BLANK.where(*which))

    def _tally(self, scores: Sequence[tuple[int, str, bytes]], sign: int) -> None:
        for model in {model for model, _, own in scores if own}:
            old = self.tallies(model)
            for trait in {trait for each, trait, own in scores if own and each == model}:
                levels = b"".join(own for *place, own in scores if place == [model, trait])
                step = sign * tally_of(levels)
                counts = np.maximum(old.get(trait, 0) + step, 0).astype(TALLY).tobytes()
                sealed = self.seals.seal(counts, self.seals.tally_place(model, trait))
                there = update(tallies).where(tallies.c.model == model, tallies.c.trait == trait)
                new = insert(tallies).values(model=model, trait=trait)
                self.connection.execute(there if trait in old else new, {"counts": sealed})

    def _note(self, numbers: Iterable[int], growth: int) -> None:
        revision = self.state.revision
        rows = [{"revision": k, "subject": n} for k, n in enumerate(numbers, revision + 1)]
        self._many(insert(changes), rows)
        self.set(revision=revision + len(rows), subjects=self.state.subjects + growth)

    def _many(self, statement: Any, rows: Sequence[Mapping[str, Any]]) -> None:
        if rows:
            self.connection.execute(statement, rows)
